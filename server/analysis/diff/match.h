// Decides which functions of different runs are the same function.
#pragma once

#include "analysis/diff/statistics.h"
#include "analysis/subject.h"
#include "fireside/base/vec.h"

struct matching {
    struct subjects subjects; // Under normalised names, and in their places in the latest run.
    subject_id **subject_of;  // For each run, and each of its own subjects.
    size_t run_count;
    string_list strings;
};

/** `runs` has a table for each run of the design; their strings must outlive the matching. */
void matching_create(const struct design *design, const struct subjects *const *runs,
                     struct matching *out);
void matching_deinit(struct matching *matching);
DEFINE_AUTO_IN_PLACE(struct matching, matching_deinit)
