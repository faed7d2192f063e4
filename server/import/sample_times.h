// Times as other tools write them.
#pragma once

#include "fireside/base/units.h"
#include "fireside/profile/builder.h"

/** a + b, held within PROFILE_MAX_VALUE of 0 so that any two results can be subtracted. */
static inline int64_t time_add(int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        sum = a < 0 ? INT64_MIN : INT64_MAX;
    return MAX(-PROFILE_MAX_VALUE, MIN(sum, PROFILE_MAX_VALUE));
}

/** Sets the header's "start" from nanoseconds since 1970, if that is what they seem to be. */
void header_set_start(struct profile *profile, int64_t epoch_ns);

/** The number of samples and the time that they stand for. */
struct sampled_metrics {
    metric_id samples, time;
};
struct sampled_metrics sampled_metrics_add(struct builder *builder, struct slice time_name);

struct timed_sample {
    int64_t time, count;
    stack_id stack;
    bool waiting;
};
typedef VEC(struct timed_sample) timed_samples;

/**
 * Adds one thread's samples, which it sorts. Each lasts until the next, and the last for the usual
 * gap or until `end`, if that is sooner. The header's interval is set to that gap.
 */
void timed_samples_add(timed_samples *samples, struct builder *builder, thread_id thread,
                       struct sampled_metrics metrics, int64_t end);
