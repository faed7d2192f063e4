// The files of a report under one query, with their functions matched.
#pragma once

#include "analysis/match.h"

struct runs {
    string_list paths;            // Every file that was read.
    VEC(struct selection *) each; // One for each path, or a single one for their sum.
    struct source *sources;       // The same, numbered as `subjects` is.
    const struct subjects *subjects;

    // Private.
    struct matching matching;
    struct subjects groups;
    VEC(subject_id *) grouped;
};

/** Follows the filling of `paths` and `each`. If `merge` is set, the runs are summed. */
MUST_USE struct error *runs_finish(struct runs *runs, const struct query *query, bool merge);
/** Makes files or modules the subjects. */
void runs_group(struct runs *runs, enum grouping grouping);
void runs_deinit(struct runs *runs);
DEFINE_AUTO_IN_PLACE(struct runs, runs_deinit)
