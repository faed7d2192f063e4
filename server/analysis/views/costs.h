// Costs by subject over a whole selection. A sample counts once in a total, however deep the
// recursion. For a plain selection of a call-graph profile, totals and edges are the file's exact
// ones.
#pragma once

#include "analysis/selection.h"

struct cost_row {
    subject_id subject;
    struct cost cost;
    int64_t
        calls; // 0 if unknown. Counted over the whole run, so known only without a sample filter.
};

typedef VEC(struct cost_row) cost_rows;

/** A row for each of `subject_count` subjects, in that order. Row 0 is the root. */
void costs_by_subject(const struct source *source, uint32_t subject_count, cost_rows *out);

enum row_order {
    ROWS_BY_SELF,
    ROWS_BY_TOTAL,
    ROWS_BY_CALLS,
    ROWS_BY_SELF_PER_CALL,
    ROWS_BY_TOTAL_PER_CALL,
    ROWS_BY_NAME,
    ROWS_BY_MODULE,
    ROW_ORDER_COUNT
};
extern const char *const row_order_names[ROW_ORDER_COUNT];

struct row_key {
    const struct subject *subject;
    double self, total, calls;
};
/** The order of every table of functions. Ties go by self cost, total cost, then name. */
int row_compare(struct row_key a, struct row_key b, enum row_order order);
/** Drops the root and the rows with no cost and no calls, and sorts the rest. */
void costs_rank(cost_rows *rows, const struct subjects *subjects, enum row_order order);
/** Each subject's self weight in any metric, over the selection's samples. The caller frees it. */
ALLOCATES int64_t *self_by_subject(const struct source *source, uint32_t subject_count,
                                   metric_id metric);
/** Rows whose totals say only whether a subject has a cost, which takes far less time to find. */
void costs_present(const struct source *source, uint32_t subject_count, cost_rows *out);
/** As costs_of_marked, but with no self cost, so that a match's callees need no look. */
struct cost costs_total_of_marked(const struct source *source, const uint8_t *marks);
/** The cost of the marked subjects together, each sample counted once. */
struct cost costs_of_marked(const struct source *source, const uint8_t *marks);

/** Whether the file's own inclusive costs describe the selection, in place of its stacks'. */
bool costs_have_exact_edges(const struct selection *selection);
/** Adds a row of the profile's `edges` to a call whose sampled cost is already in `cost`. */
void costs_add_counted_edge(const struct selection *selection, uint32_t row, struct cost *cost,
                            int64_t *calls);

/**
 * Who calls the marked subjects and whom they call, heaviest first. `total` is the cost that passes
 * along that edge, and `self` the part of it that ends in the callee. The root is never listed.
 */
struct neighbours {
    cost_rows callers, callees;
};

void neighbours_find(const struct source *source, const struct subjects *subjects,
                     const uint8_t *marks, struct neighbours *out);
void neighbours_deinit(struct neighbours *neighbours);
DEFINE_AUTO_IN_PLACE(struct neighbours, neighbours_deinit)
