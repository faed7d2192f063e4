#include "import/perf/metrics.h"

static bool is_clock(struct slice name)
{
    return slice_starts_with(name, "cpu-clock") || slice_starts_with(name, "task-clock");
}

static struct perf_event add_metrics(struct perf_events *events, const struct perf_heading *heading)
{
    struct builder *builder = events->builder;
    struct slice name = heading->event;
    if (!name.length || slice_is(name, "samples"))
        name = SLICE("period");
    AUTO(free) char *records =
        mem_format(heading->has_period ? "%.*s samples" : "%.*s", SLICE_ARGS(name));
    struct perf_event event = {
        .name = builder_string(builder, heading->event),
        .records = builder_metric(builder, slice_of(events->count ? records : "samples"),
                                  UNIT_SAMPLES, BASIS_COUNTED),
        .periods = METRIC_NONE,
    };
    if (heading->has_period) {
        const char *unit = is_clock(name) ? UNIT_NANOSECONDS : UNIT_COUNT;
        event.periods = builder_metric(builder, name, unit, BASIS_SCALED);
        if (builder->profile->metrics[event.periods].basis == BASIS_SCALED)
            builder->profile->metrics[event.periods].counts = event.records;
    }
    return event;
}

struct perf_event perf_events_find(struct perf_events *events, const struct perf_heading *heading)
{
    struct builder *builder = events->builder;
    string_id name = builder_string(builder, heading->event);
    if (!events->count)
        events->first_period = heading->period;
    else if (name == events->at[0].name && heading->period != events->first_period)
        events->first_period = -1;
    for (size_t i = 0; i < events->count; i++)
        if (events->at[i].name == name)
            return events->at[i];
    // Two for this event, one for the rest, and one for perf_events_finish.
    if (builder->profile->metric_count + 4 <= PROFILE_MAX_METRICS &&
        events->count < COUNT_OF(events->at)) {
        struct perf_event event = add_metrics(events, heading);
        return events->at[events->count++] = event;
    }
    events->has_overflowed = true;
    metric_id others = builder_metric(builder, SLICE("other events"), UNIT_SAMPLES, BASIS_COUNTED);
    return (struct perf_event){ name, others, METRIC_NONE };
}

void perf_events_finish(struct perf_events *events)
{
    struct profile *profile = events->builder->profile;
    if (!events->count)
        return;
    struct perf_event first = events->at[0];
    AUTO(free) char *name = mem_strdup(profile_text(profile, first.name));
    if (*name)
        header_set_text(profile, "event", slice_of(name));
    if (is_clock(slice_of(name)) && events->first_period > 0)
        header_set_integer(profile, "interval_ns", events->first_period);
    else if (events->first_period > 0)
        header_set_integer(profile, "period", events->first_period);
    if (first.periods != METRIC_NONE && events->first_period < 0) {
        profile->default_metric = first.periods;
        header_set_flag(profile, "uneven_periods");
    }
    // Among several events, the first must be there under its name too.
    if (events->count > 1 && *name && profile_find_metric(profile, name) == METRIC_NONE) {
        metric_id copy =
            builder_metric(events->builder, slice_of(name), UNIT_SAMPLES, BASIS_COUNTED);
        for (uint32_t i = 0; i < profile->samples.count; i++)
            profile->samples.weight[copy][i] = profile->samples.weight[first.records][i];
    }
    if (events->has_overflowed)
        header_warn(profile,
                    "only the first %zu events have metrics of their own; the rest are "
                    "counted together as 'other events'",
                    events->count);
}
