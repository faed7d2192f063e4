// Two sets of runs under one query: their functions matched, and each one's change judged. A
// comparison never changes, so any number of threads may read it.
#pragma once

#include "analysis/diff/measures.h"
#include "analysis/diff/metric.h"
#include "analysis/match.h"
#include "analysis/selection.h"
#include "analysis/statistics/statistics.h"

enum cost_kind { COST_SELF, COST_TOTAL, COST_KIND_COUNT };
enum presence { PRESENCE_NEITHER, PRESENCE_REMOVED, PRESENCE_ADDED, PRESENCE_BOTH };

/** What the function at the other end of a move is to this one. */
enum move_kind { MOVE_WITH_CALLEE, MOVE_WITH_CALLER, MOVE_WITH_SIBLING };

struct function_change {
    struct change cost[COST_KIND_COUNT];
    enum presence presence;
    double moved[COST_KIND_COUNT]; // The part of each change that only came from, or went to, other
                                   // functions. Not negative.
    subject_id moved_with;         // The function at the other end, if any cost moved; else 0.
    enum move_kind move;
    subject_id renamed_from; // The base's subject, which is left with no cost; or 0.
};

struct comparison {
    struct diff_metric metric;
    struct matching matching;
    struct noise_model model;
    size_t run_count;
    struct source *sources; // For each run. In a graph of them, a width is base + new.
    double *factors;        // For each run, what a weight of 1 is in the metric's unit.
    bool weights_are_samples;

    char *scope;  // What the query's filters kept, in words; or null.
    bool is_part; // They left samples out.
    measure_list measures;
    bool whole_is_covered; // A measure says what the metric's total does, and better.

    struct change whole;
    struct function_change *functions;         // For each matched subject; row 0 is the whole.
    struct readings readings[COST_KIND_COUNT]; // A row for each matched subject.
    double family[COST_KIND_COUNT];            // See change_judge.
    double box_family;                         // The same for the totals of all boxes.

    string_list notices; // Parts of the query that name nothing in any run.
    string_list caveats; // Sentences about the runs.
    char *first_clause;  // Of the verdict; or null.
    atomic_uint references;
};

struct comparison *comparison_retain(struct comparison *comparison);
void comparison_release(struct comparison *comparison);
DEFINE_AUTO(struct comparison, comparison_release)

static inline const struct subjects *comparison_subjects(const struct comparison *comparison)
{
    return &comparison->matching.subjects;
}

/** One run's cost of anything, as the statistics want it. */
struct reading comparison_reading(const struct comparison *comparison, size_t run, struct cost cost,
                                  enum cost_kind kind);
/** Judges anything that has a cost in each run, as one of a family (see change_judge). */
struct change comparison_judge(const struct comparison *comparison, const struct cost *costs,
                               enum cost_kind kind, double family);
/** Whether something with this total cost is on each side. */
enum presence presence_of(const struct change *total);
/** "both", "added" or "removed". */
const char *presence_name(enum presence presence);

typedef VEC(subject_id) subject_list;

/** The functions that have a cost: those that changed, the renamed, then the rest, the largest move
 * first. */
void comparison_rank(const struct comparison *comparison, enum cost_kind kind, subject_list *out);
/** The function's verdict on what is left of its change without the cost that only moved. */
enum verdict comparison_net_verdict(const struct comparison *comparison, subject_id subject,
                                    enum cost_kind kind);
