#include "perf/kernel_time.h"

#include "fireside/base/units.h"

#define MAX_JITTER_NS (80 * NS_PER_US)
#define MAX_TIMER_DELAY_NS (50 * NS_PER_MS)

void kernel_time_deinit(struct kernel_time *time)
{
    vec_deinit(&time->timeslices);
}

static struct timeslice *timeslice_of(struct kernel_time *time, size_t cpu_index)
{
    if (cpu_index >= time->timeslices.count)
        vec_resize(&time->timeslices, cpu_index + 1);
    return &time->timeslices.at[cpu_index];
}

static int64_t period_of(const struct kernel_time *time, const struct thread_clock *thread)
{
    return thread->period_ns ?: time->period_ns;
}

static void add_time(struct kernel_time *time, struct thread_clock *thread, int64_t ns)
{
    thread->unticked_ns += ns;
    time->all.unticked_ns += ns;
}

static void tick(struct kernel_time *time, struct thread_clock *thread, int64_t time_ns)
{
    if (!time->listener)
        return;
    add_time(time, thread, -period_of(time, thread));
    time->listener(time->context, thread, time_ns);
}

/** Moves the timeslice on to `time_ns`, with `missed` ticks spread evenly over the time between. */
static void advance(struct kernel_time *time, struct timeslice *timeslice, int64_t time_ns,
                    int64_t missed)
{
    int64_t elapsed_ns = MAX(time_ns - timeslice->since_ns, 0);
    add_time(time, timeslice->thread, elapsed_ns);
    timeslice->thread->runtime_ns += elapsed_ns;
    for (int64_t i = 1; i <= missed; i++)
        tick(time, timeslice->thread, timeslice->since_ns + elapsed_ns / (missed + 1) * i);
    timeslice->since_ns = time_ns;
}

/** The ticks that must have been due in a stretch, allowing for a timer that is a little late. */
static int64_t ticks_due(int64_t period_ns, int64_t elapsed_ns)
{
    return (elapsed_ns - MAX(period_ns / 8, MIN(MAX_JITTER_NS, period_ns / 2))) / period_ns;
}

void kernel_time_enter(struct kernel_time *time, size_t cpu_index, struct thread_clock *thread,
                       int64_t time_ns)
{
    struct timeslice *timeslice = timeslice_of(time, cpu_index);
    // Its leaving another CPU may have been lost, and that is told only once the ring has room.
    if (thread->last_cpu != cpu_index && time->timeslices.at[thread->last_cpu].thread == thread)
        kernel_time_reset_cpu(time, thread->last_cpu);
    thread->last_cpu = cpu_index;
    if (timeslice->thread != thread)
        *timeslice = (struct timeslice){ .thread = thread, .since_ns = time_ns };
    thread->cpus |= UINT64_C(1) << cpu_index % 64;
    time->all.cpus |= thread->cpus;
}

/** Whether two samples are a whole number of periods apart, as those of a punctual timer are. */
static bool is_in_step(const struct kernel_time *time, int64_t gap_ns)
{
    int64_t off_ns = gap_ns % time->period_ns;
    return MIN(off_ns, time->period_ns - off_ns) <= MIN(MAX_JITTER_NS, time->period_ns / 2);
}

/**
 * A timer that fires in the kernel keeps its beat. One that is held up, as when a hypervisor takes
 * the CPU away, fires off the beat, and the time that it missed was never the thread's.
 */
static bool was_timer_delayed(const struct kernel_time *time, const struct timeslice *timeslice,
                              int64_t time_ns)
{
    return timeslice->earlier_ns && !timeslice->thread->period_ns &&
           time_ns - timeslice->since_ns < MAX_TIMER_DELAY_NS &&
           !is_in_step(time, time_ns - timeslice->since_ns) &&
           !is_in_step(time, time_ns - timeslice->earlier_ns);
}

void kernel_time_sample(struct kernel_time *time, size_t cpu_index, struct thread_clock *thread,
                        int64_t time_ns)
{
    kernel_time_enter(time, cpu_index, thread, time_ns);
    struct timeslice *timeslice = timeslice_of(time, cpu_index);
    int64_t previous_ns = timeslice->has_sample ? timeslice->since_ns : 0;
    int64_t gap_ns = time_ns - timeslice->since_ns, period_ns = period_of(time, thread);
    int64_t missed =
        timeslice->has_sample ? (gap_ns - period_ns / 2) / period_ns : ticks_due(period_ns, gap_ns);
    if (was_timer_delayed(time, timeslice, time_ns)) {
        timeslice->since_ns += MAX(gap_ns / period_ns - 1, 0) * period_ns;
        missed = 0;
    }
    advance(time, timeslice, time_ns, missed);
    add_time(time, thread, -period_ns);
    timeslice->earlier_ns = previous_ns;
    timeslice->has_sample = true;
}

/** Each CPU has its own timer, and each timer may hold up to a period that is not yet due. */
static bool is_overdue(const struct kernel_time *time, const struct thread_clock *clock)
{
    return clock->unticked_ns > period_of(time, clock) * __builtin_popcountll(clock->cpus);
}

void kernel_time_leave(struct kernel_time *time, size_t cpu_index, int64_t time_ns)
{
    struct timeslice *timeslice = timeslice_of(time, cpu_index);
    if (!timeslice->thread)
        return;
    int64_t elapsed_ns = time_ns - timeslice->since_ns,
            period_ns = period_of(time, timeslice->thread);
    advance(time, timeslice, time_ns, ticks_due(period_ns, elapsed_ns));
    // A timeslice shorter than a period may hide a tick, which only the running total shows. The
    // kernel may hand a running timer from one thread to the next, so the total of all must agree.
    if (is_overdue(time, timeslice->thread) && is_overdue(time, &time->all))
        tick(time, timeslice->thread, time_ns - MIN(elapsed_ns, period_ns) / 2);
    timeslice->thread = NULL;
}

void kernel_time_reset_cpu(struct kernel_time *time, size_t cpu_index)
{
    timeslice_of(time, cpu_index)->thread = NULL;
}

int64_t kernel_time_exit(struct kernel_time *time, struct thread_clock *thread, int64_t time_ns)
{
    for (size_t i = 0; i < time->timeslices.count; i++)
        if (time->timeslices.at[i].thread == thread)
            kernel_time_leave(time, i, time_ns);
    time->all.unticked_ns -= thread->unticked_ns;
    // Any more than its timers can hold is of samples that went missing in some other way.
    return MIN(thread->unticked_ns, time->period_ns * __builtin_popcountll(thread->cpus));
}
