#include "capture/event_weights.h"

#include <math.h>

#include "fireside/base/units.h"

#define RESCALE_INTERVAL_NS (100 * NS_PER_MS)

void event_weights_init(struct event_weights *weights, const struct capture_plan *plan,
                        struct perf_counters *counters)
{
    *weights = (struct event_weights){ .plan = plan, .counters = counters };
    for (size_t i = 0; i < SOURCE_EVENTS + plan->events.count; i++)
        vec_push(&weights->sources, (struct source_weight){ .scale = 1 });
}

void event_weights_deinit(struct event_weights *weights)
{
    vec_deinit(&weights->sources);
}

double multiplexing_scale(uint64_t running_ns, uint64_t total_ns)
{
    // Counters start and are read one after another, so their times always differ a little.
    double slack_ns = 0.01 * (double)total_ns + 2 * NS_PER_MS;
    if (!running_ns || (double)running_ns + slack_ns >= (double)total_ns)
        return 1;
    return (double)total_ns / (double)running_ns;
}

/**
 * A counter's own "time enabled" includes the time that its thread spent on other CPUs. The clock
 * never has to take turns, so its running time is the whole.
 */
static void rescale(struct event_weights *weights)
{
    uint64_t total_ns = perf_counters_total(weights->counters, SOURCE_CLOCK).running_ns;
    for (uint32_t source = SOURCE_EVENTS; source < weights->sources.count; source++) {
        if (weights->plan->events.at[source - SOURCE_EVENTS].type == PERF_TYPE_SOFTWARE)
            continue;
        uint64_t running_ns = perf_counters_total(weights->counters, source).running_ns;
        weights->sources.at[source].scale = multiplexing_scale(running_ns, total_ns);
    }
}

static void describe(const struct event_weights *weights, uint32_t source, uint64_t occurrences,
                     struct observation *seen)
{
    seen->kind = source == SOURCE_CALLS ? OBSERVED_CALLS : OBSERVED_EVENTS;
    seen->number = (int64_t)source - SOURCE_EVENTS;
    seen->count = llround((double)occurrences * weights->sources.at[source].scale);
}

void event_weights_weigh(struct event_weights *weights, uint32_t source, struct observation *seen)
{
    uint64_t period = 1;
    if (source >= SOURCE_EVENTS) {
        period = weights->plan->events.at[source - SOURCE_EVENTS].period;
        if (seen->time_ns - weights->scaled_at_ns > RESCALE_INTERVAL_NS) {
            weights->scaled_at_ns = seen->time_ns;
            rescale(weights);
        }
    }
    weights->sources.at[source].sampled += period;
    describe(weights, source, period, seen);
}

static void warn_of_event(const struct event_weights *weights, uint32_t source, uint64_t count)
{
    struct observer *observer = weights->plan->observer;
    const struct event *event = &weights->plan->events.at[source - SOURCE_EVENTS];
    const struct source_weight *weight = &weights->sources.at[source];
    if (!count)
        observer_warn(observer, "no %s were counted while the program ran", event->name);
    else if (!weight->sampled)
        observer_warn(observer,
                      "%s %s were too few for a sample, which is taken every %s; use --event "
                      "%s/period=1/",
                      format_count((int64_t)count).text, event->name,
                      format_count((int64_t)event->period).text, event->name);
    else if (weight->scale > 1)
        observer_warn(observer,
                      "%s was multiplexed: it had a counter %.0f%% of the time, and is scaled up",
                      event->name, 100 / weight->scale);
}

void event_weights_finish(struct event_weights *weights, struct task_identity target,
                          int64_t end_ns, bool lost_samples)
{
    if (weights->plan->events.count)
        rescale(weights);
    for (uint32_t source = SOURCE_CALLS; source < weights->sources.count; source++) {
        uint64_t count = perf_counters_total(weights->counters, source).count;
        uint64_t sampled = weights->sources.at[source].sampled;
        if (source >= SOURCE_EVENTS)
            warn_of_event(weights, source, count);
        if (!lost_samples || count <= sampled)
            continue;
        struct observation rest = { .task = target, .time_ns = end_ns };
        describe(weights, source, count - sampled, &rest);
        observer_report(weights->plan->observer, &rest,
                        (struct unwound_stack){ .end = STACK_CUT_UNREADABLE });
    }
}
