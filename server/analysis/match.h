// Decides which functions of different runs are the same function.
#pragma once

#include "analysis/selection.h"

struct matching {
    struct subjects subjects; // Under normalised names, with the latest run's files and lines.
    subject_id **subject_of;  // For each run, and each of its own subjects.
    size_t run_count;
    string_list strings;
};

/**
 * Sets each run's `subject_of`; their profiles must outlive the matching. The first `base_count`
 * runs are of one build and the rest of another. With 0, each may be of its own, and a name that
 * all runs spell alike stays as it is.
 */
void matching_create(struct source *runs, size_t count, size_t base_count, struct matching *out);
/** Like subjects_resolve, but any build's form of the name will do. */
MUST_USE struct error *matching_resolve(const struct subjects *matched, const char *reference,
                                        bool lenient, uint8_t *marks);
void matching_deinit(struct matching *matching);
DEFINE_AUTO_IN_PLACE(struct matching, matching_deinit)
