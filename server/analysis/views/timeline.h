// A selection in time order, at the level of detail that fits a number of pixels.
#pragma once

#include "analysis/selection.h"

/** Nanoseconds since the profile began, divided into `steps`. */
struct time_window {
    int64_t start, end;
    uint32_t steps;
};

/** As "worker (1234)". The caller frees it. */
ALLOCATES char *profile_thread_label(const struct profile *profile, thread_id thread);
/** The time between samples, or 0 if it is unknown. */
int64_t profile_interval_ns(const struct profile *profile);
/** When the last sample or span ends. */
int64_t timeline_duration(const struct profile *profile);
/** How long a sample lasts: its time where that is a metric, else the sampling interval. */
struct sample_clock {
    const int64_t *durations;
    int64_t interval;
};
struct sample_clock sample_clock_of(const struct profile *profile);
/** The same, by the selection's metric if that is a time. */
struct sample_clock sample_clock_for(const struct selection *selection);

static inline int64_t sample_duration(struct sample_clock clock, uint32_t sample)
{
    return clock.durations && clock.durations[sample] ? clock.durations[sample] : clock.interval;
}

/** Whether a sample that the selection keeps was taken while its thread waited. */
static inline bool sample_waits(const struct selection *selection, uint32_t sample)
{
    subject_id leaf = selection->tree.function[selection_node(selection, sample)];
    return selection->profile->samples.waiting[sample] ||
           selection->subjects.at[leaf].kind == KIND_WAITING;
}

struct chart_box {
    int64_t start, end;
    uint32_t depth; // From 0.
    subject_id subject;
    bool inlined, waiting;
    bool ends_start_up; // The start-up frames above it were left out.
};
typedef VEC(struct chart_box) chart_boxes;

/** One thread's flame chart. Where samples crowd a step, one stands for them all. */
void timeline_chart(const struct selection *selection, thread_id thread, struct time_window window,
                    uint32_t max_depth, bool folds_start_up, chart_boxes *out);

struct chart_state {
    int64_t start, end;
    bool waiting;
    int64_t gaps_ns; // Within it, too short to draw.
};
typedef VEC(struct chart_state) chart_states;

/** When a thread ran and when it waited, from every sample. Within a step the two may overlap. */
void timeline_states(const struct selection *selection, thread_id thread, struct time_window window,
                     chart_states *out);

struct chart_span {
    int64_t start, end;
    uint32_t row;   // The first of the profile's spans that it stands for.
    uint32_t count; // Spans too short to tell apart are joined.
    uint32_t depth; // Of nesting; system calls lie below regions.
};
typedef VEC(struct chart_span) chart_spans;

void timeline_spans(const struct profile *profile, thread_id thread, struct time_window window,
                    chart_spans *out);

/** Spans of one name together. */
struct span_summary {
    string_id name;
    int64_t count, errors, total_ns, min_ns, max_ns;
};
typedef VEC(struct span_summary) span_summaries;

/** The spans of a kind that pass the query's thread, range and region filters, longest first. */
void spans_summarise(const struct profile *profile, const struct query *query, enum span_kind kind,
                     span_summaries *out);
