// Tables of a comparison other than its functions': groups, callers and callees.
#pragma once

#include "analysis/diff/comparison.h"

struct change_row {
    subject_id subject;
    struct change cost[COST_KIND_COUNT];
};
typedef VEC(struct change_row) change_rows;

void rows_of_functions(const struct comparison *comparison, const subject_list *functions,
                       change_rows *out);
/** A row for each file or module that has a cost, whose subjects go in `groups`. */
void rows_of_groups(const struct comparison *comparison, enum grouping grouping,
                    struct subjects *groups, change_rows *out);
/** Who calls the marked functions, and whom they call (see costs.h), the largest change first. */
void rows_of_neighbours(const struct comparison *comparison, const uint8_t *marks,
                        change_rows *callers, change_rows *callees);
/** The cost of the marked functions together in each run. The caller frees it. */
ALLOCATES struct cost *runs_of_marked(const struct comparison *comparison, const uint8_t *marks);
/** Those that changed, then the rest, the largest move first. */
void rows_rank(change_rows *rows, enum cost_kind kind);
