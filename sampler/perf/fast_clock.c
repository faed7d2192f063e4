#include "perf/fast_clock.h"

#include "fireside/base/units.h"

#define WINDOW_NS (100 * NS_PER_MS)
#define MIN_PERIOD_NS (50 * NS_PER_US)
// A thread that is this young has a short stack, and the rings must hold many more of them.
enum { STACK_BYTES = 16 << 10, BRIEF_INTERVALS = 2, INTERVALS_TO_START = 3 };

void fast_clock_init(struct fast_clock *clock, struct perf_counters *counters)
{
    const struct capture_plan *plan = counters->plan->capture;
    int64_t interval_ns = plan->options->interval_ns, period_ns = interval_ns / FAST_CLOCK_FACTOR;
    int64_t max_rate = procfs_kernel_setting("perf_event_max_sample_rate", INT32_MAX);
    *clock = (struct fast_clock){ .counters = counters, .interval_ns = interval_ns };
    clock->is_possible = plan->clock == ENGINE_PERF && period_ns >= MIN_PERIOD_NS &&
                         max_rate > 3 * NS_PER_SECOND / period_ns / 2;
}

bool fast_clock_note_exit(struct fast_clock *clock, int64_t runtime_ns)
{
    if (!clock->is_possible || runtime_ns > BRIEF_INTERVALS * clock->interval_ns)
        return false;
    clock->brief_ns += runtime_ns;
    return clock->brief_ns > INTERVALS_TO_START * clock->interval_ns &&
           clock->brief_ns > clock->ticks * clock->interval_ns / 4;
}

bool fast_clock_start(struct fast_clock *clock, pid_t tid)
{
    struct event event = clock_event;
    event.kind = COUNTER_FAST_CLOCK;
    event.period = (uint64_t)clock->interval_ns / FAST_CLOCK_FACTOR;
    event.stack_bytes = STACK_BYTES;
    clock->is_on = true;
    return perf_counters_add_to_thread(clock->counters, &event, tid) == 0;
}

bool fast_clock_stop_if_idle(struct fast_clock *clock, int64_t time_ns)
{
    if (time_ns - clock->window_start_ns < MAX(WINDOW_NS, 100 * clock->interval_ns))
        return false;
    bool stops = clock->is_on && clock->brief_ns < clock->ticks * clock->interval_ns / 10;
    clock->window_start_ns = time_ns;
    clock->brief_ns = clock->ticks = 0;
    if (stops) {
        perf_counters_close(clock->counters, COUNTER_FAST_CLOCK);
        clock->is_on = false;
    }
    return stops;
}

bool fast_clock_keeps_tick(struct fast_clock *clock, bool is_fast)
{
    // The choice within each group varies, or it could beat with threads that are all alike.
    uint64_t position = is_fast ? clock->position++ : 0;
    bool keeps = !is_fast || position % FAST_CLOCK_FACTOR ==
                                 hash_u64(position / FAST_CLOCK_FACTOR) % FAST_CLOCK_FACTOR;
    clock->ticks += keeps;
    return keeps;
}
