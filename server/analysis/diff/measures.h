// What is known of each run besides its samples: elapsed time, CPU time, peak memory, and how long
// its regions lasted.
#pragma once

#include "analysis/statistics/statistics.h"
#include "fireside/base/vec.h"
#include "fireside/profile/profile.h"

enum measure_kind { MEASURE_ELAPSED, MEASURE_CPU, MEASURE_MEMORY, MEASURE_REGION };

struct measure_rule {
    const char *name, *label, *unit;
    double alpha;        // All regions share theirs.
    double least_change; // Less than this comes and goes with how a process happens to start.
};
/** For each kind. */
extern const struct measure_rule measure_rules[];

struct measure {
    enum measure_kind kind;
    char *name;  // For programs: "elapsed", "cpu", "memory" or "region:NAME".
    char *label; // For people: "CPU time", "region NAME".
    const char *unit;
    struct reading *row;
    struct total_test test;
    struct change change;
    bool counts; // It speaks of what the comparison is about, and not of more.
};

static inline const char *measure_region(const struct measure *measure)
{
    return measure->name + strlen(measure_rules[MEASURE_REGION].name);
}

/** Those that every run has, in the order of their kinds; regions that changed come first. */
typedef VEC(struct measure) measure_list;

/** `runs` has one profile for each run of the design. What only some runs have adds to `caveats`.
 */
void measures_judge(const struct design *design, struct profile *const *runs, measure_list *out,
                    string_list *caveats);
void measures_deinit(measure_list *measures);
DEFINE_AUTO_IN_PLACE(measure_list, measures_deinit)
/** The first of that kind, or null. */
const struct measure *measures_find(const measure_list *measures, enum measure_kind kind);

/** A run's elapsed time, or 0 unless a command was started and ran to its own end. */
int64_t profile_elapsed_ns(const struct profile *profile);

/** `compare` gives both runs of a round one value of this label. */
#define ROUND_LABEL "round"
/** Whether the runs are the rounds of one `compare`, in the same order on both sides. */
bool runs_are_paired(const struct design *design, struct profile *const *runs);
