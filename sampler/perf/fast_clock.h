// Each new thread's counter starts with a whole interval to go, so a thread that lives for less is
// never sampled. While such threads take much of the time, whoever starts them gets a second,
// faster clock, which they inherit. One of its ticks in each so many is kept, and weighs a whole
// interval.
#pragma once

#include "perf/counters.h"

enum { FAST_CLOCK_FACTOR = 8 };

struct fast_clock {
    struct perf_counters *counters;
    bool is_possible, is_on;
    int64_t interval_ns;                      // Of the ordinary clock.
    int64_t window_start_ns, brief_ns, ticks; // What has been seen lately.
    uint64_t position;
};

void fast_clock_init(struct fast_clock *clock, struct perf_counters *counters);
/** A thread has ended, having run for that long. Says whether its like need the fast clock. */
bool fast_clock_note_exit(struct fast_clock *clock, int64_t runtime_ns);
/** Gives it to the threads and processes that this one starts from now on. */
bool fast_clock_start(struct fast_clock *clock, pid_t tid);
/** True if it has just been stopped, everywhere, since it is no longer needed. */
bool fast_clock_stop_if_idle(struct fast_clock *clock, int64_t time_ns);
/** Whether to keep a tick of either clock. */
bool fast_clock_keeps_tick(struct fast_clock *clock, bool is_fast);
