// The tracer's clock. At each tick it asks /proc what every thread is doing. One that is running is
// stopped for its stack. One that is asleep is left alone: its stack is read once, where it lies,
// and holds until the thread next gets a CPU. So is one that was seen to enter a system call, and
// a thread that makes few calls is watched at each of them for that reason.
#pragma once

#include "ptrace/tracee.h"

struct ticker {
    struct tracee_table *tracees;
    bool takes_samples; // Otherwise it only follows sleeps, and stops the threads that want a stop.
    bool has_interrupted; // The last ticker_run asked a thread to stop for a sample.
    int64_t interval_ns;
    int64_t last_tick_ns, next_tick_ns;
    int64_t ticks_taken, ticks_merged; // Of CPU time; and those that had no stop of their own.
    int64_t ticks_drawn;               // Those without one that went to a call which let it run.
    int64_t balance_ns;                // The CPU time of all threads, less that of all ticks.
};

/** What /proc/PID/task/TID/syscall says. */
struct activity {
    bool is_running;
    struct thread_call in;
    uint64_t sp, pc; // 0 if they cannot be read.
};

struct activity activity_read(const struct tracee *tracee);
/** All zeros if the thread has gone, or on a kernel that keeps no such figures. */
struct schedule schedule_read(const struct tracee *tracee);

void ticker_init(struct ticker *ticker, struct tracee_table *tracees);
/** Does nothing before `next_tick_ns`. */
void ticker_run(struct ticker *ticker);
/** It takes no more samples, and warns if it could not keep up. */
void ticker_finish(struct ticker *ticker);

/** Starts a thread's account, so that the CPU time that it has had so far is left out. */
void ticks_begin(struct tracee *tracee);
/** When a thread that has just stopped went to sleep; now, if it was not asleep there. */
int64_t ticks_asleep_since(const struct tracee *tracee, const struct stopped_thread *thread);
/** Call it at every stop, once restart.h has had its say. At a call's entry, `thread` is null. */
void ticks_note_stop(struct ticker *ticker, struct tracee *tracee,
                     const struct stopped_thread *thread);
/** Reports the thread's time since its last sample as unsampled. A zombie can still be asked. */
void ticks_settle(struct ticker *ticker, struct tracee *tracee);
