// How much each sample of an event or a breakpoint stands for. A CPU with more events than counters
// multiplexes them, and a sample then also stands for the time when its event was not counted.
#pragma once

#include "perf/counters.h"

/** One event, or one breakpoint. */
struct event_account {
    uint32_t kind;
    code_address address; // Of a breakpoint.
    uint64_t period;
    double scale;
    uint64_t sampled; // Occurrences that samples have stood for, unscaled.
    double given;     // What they have been weighed as, in all.
    metric_id metric; // Of an event.
    size_t cpu_count; // How many CPUs have a hardware event.
};

struct event_weights {
    const struct perf_plan *plan;
    struct perf_counters *counters;
    VEC(struct event_account) accounts; // The plan's events, in order, and then breakpoints.
    int64_t first_sample_ns, scaled_at_ns;
};

void event_weights_init(struct event_weights *weights, struct perf_counters *counters);
void event_weights_deinit(struct event_weights *weights);

/** Sets the kind, number and count of a sample from any counter but the clock's. */
void event_weights_weigh(struct event_weights *weights, const struct perf_counter *counter,
                         struct observation *seen);
/** How many more samples the events and breakpoints have been due than have been weighed. */
int64_t event_weights_missing(const struct event_weights *weights);
/**
 * Warns of events that were multiplexed or gave no sample. If samples were lost, what they stood
 * for is reported under "[cut]", so that the totals are right.
 */
void event_weights_finish(struct event_weights *weights, struct task_identity target,
                          int64_t end_ns, bool lost_samples);

/** The factor for an event that was counted for `running_ns` of the target's `total_ns`. */
double multiplexing_scale(uint64_t running_ns, uint64_t total_ns);
