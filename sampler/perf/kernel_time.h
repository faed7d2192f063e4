// Finds the ticks of the clock that fell in the kernel, which perf drops without a word when it may
// sample only user mode. The records of context switches say when each thread was on a CPU; a tick
// that was due then, and brought no sample, was in the kernel. Pure arithmetic.
#pragma once

#include "fireside/base/vec.h"

/** Kept by the caller for each thread, zeroed at first. */
struct thread_clock {
    int64_t period_ns; // Of its clock, if that is not the usual one.
    int64_t runtime_ns;
    int64_t unticked_ns; // Its time on a CPU, less a period for each tick.
    uint64_t cpus;       // A bit for each CPU that it has been on.
    size_t last_cpu;
};

typedef void kernel_tick_listener(void *context, struct thread_clock *thread, int64_t time_ns);

/** A stretch in which one thread has a CPU. */
struct timeslice {
    struct thread_clock *thread; // Null if the CPU runs something else.
    int64_t since_ns;            // The timeslice's last sample, or else its start.
    int64_t earlier_ns;          // The sample before that one, or 0.
    bool has_sample;
};

/** Set the first three fields and zero the rest. */
struct kernel_time {
    int64_t period_ns;
    kernel_tick_listener *listener; // Null where perf samples the kernel too.
    void *context;

    struct thread_clock all;
    VEC(struct timeslice) timeslices;
};

void kernel_time_deinit(struct kernel_time *time);

/** The thread is on that CPU. It does nothing if that is known. */
void kernel_time_enter(struct kernel_time *time, size_t cpu_index, struct thread_clock *thread,
                       int64_t time_ns);
void kernel_time_sample(struct kernel_time *time, size_t cpu_index, struct thread_clock *thread,
                        int64_t time_ns);
void kernel_time_leave(struct kernel_time *time, size_t cpu_index, int64_t time_ns);
/** Records were lost on that CPU, so a missing sample says nothing. */
void kernel_time_reset_cpu(struct kernel_time *time, size_t cpu_index);
/** The thread has ended, and its clock may be freed. Returns what it ran after its last tick. */
int64_t kernel_time_exit(struct kernel_time *time, struct thread_clock *thread, int64_t time_ns);
