// The tracer's clock. At each tick it asks /proc what every thread is doing. One that is running is
// stopped for its stack. One that is asleep is left alone: its stack is read once, where it lies,
// and holds until the thread next gets a CPU.
#pragma once

#include "ptrace/tracee.h"

struct ticker {
    struct tracee_table *tracees;
    bool takes_samples; // Otherwise it only notes when threads go to sleep, for restart.h.
    int64_t interval_ns;
    int64_t last_tick_ns, next_tick_ns;
    int64_t ticks_taken, ticks_merged; // Of CPU time; and those that had no stop of their own.
    int64_t stray_ticks;               // Those that ended threads left unsampled, one or two each.
};

void ticker_init(struct ticker *ticker, struct tracee_table *tracees);
/** Whether it needs to hear of each thread's end through ticks_note_exit_stop. */
bool ticker_counts_cpu_time(const struct ticker *ticker);
/** Does nothing before `next_tick_ns`. */
void ticker_run(struct ticker *ticker);
/** Warns if it could not keep up. */
void ticker_finish(struct ticker *ticker);

/** Starts a thread's account, so that the CPU time that it has had so far is left out. */
void ticks_begin(struct tracee *tracee);
/** When a thread that has just stopped went to sleep; now, if it was not asleep. */
int64_t ticks_asleep_since(struct tracee *tracee);
/**
 * Call it at every stop, once restart.h has had its say. `thread` is null if the tracee's stack is
 * that of this stop already.
 */
void ticks_note_stop(struct ticker *ticker, struct tracee *tracee,
                     const struct stopped_thread *thread);
/** The thread has exited or called exec, so the ticks that await its stack will never have it. */
void ticks_note_vanished_stack(struct ticker *ticker, struct tracee *tracee);
/** The thread has stopped on its way out, which is the last chance to read its CPU time. */
void ticks_note_exit_stop(struct ticker *ticker, struct tracee *tracee);
