// The files of a report under one query, with their functions matched by name.
#pragma once

#include "analysis/selection.h"
#include "cli/command.h"

struct runs {
    string_list paths;            // Every file that was read.
    VEC(struct selection *) each; // One for each path, or a single one for their sum.
    struct source *sources;       // The same, numbered as `subjects` is.
    const struct subjects *subjects;

    struct subjects matched, groups; // Private.
};

/** Reads the operands, files or folders of them. If `merge` is set, they are summed. */
MUST_USE struct error *runs_load(struct runs *runs, const struct arguments *arguments,
                                 struct query *query, bool merge);
/** Makes files or modules the subjects. */
void runs_group(struct runs *runs, enum grouping grouping);
void runs_deinit(struct runs *runs);
DEFINE_AUTO_IN_PLACE(struct runs, runs_deinit)
