#include "ptrace/ticks.h"

#include <time.h>
#include <unistd.h>

#include "fireside/base/units.h"

#define WATCH_INTERVAL_NS (5 * NS_PER_MS)
// In a process with many threads, those long asleep are asked only when its CPU time shows that one
// has run, and otherwise now and then.
#define DORMANT_AFTER_NS (50 * NS_PER_MS)
#define DORMANT_POLL_NS (250 * NS_PER_MS)
enum { FEW_THREADS = 8 };
// Ticks on one stack share a row, for longer when there are many threads.
#define MIN_ROW_NS (10 * NS_PER_MS)
#define MAX_ROW_NS (500 * NS_PER_MS)
#define ROW_NS_PER_THREAD (500 * NS_PER_US)
#define STUCK_AFTER_NS (100 * NS_PER_MS)

/** What /proc/PID/task/TID/syscall says. */
struct activity {
    bool is_running;
    struct syscall_registers call;
    uint64_t sp, pc; // 0 if they cannot be read.
};

void ticker_init(struct ticker *ticker, struct tracee_table *tracees)
{
    const struct capture_plan *plan = tracees->plan;
    *ticker = (struct ticker){ .tracees = tracees, .takes_samples = plan->clock == ENGINE_PTRACE };
    ticker->interval_ns = ticker->takes_samples ? plan->options->interval_ns : WATCH_INTERVAL_NS;
    ticker->last_tick_ns = clock_now_ns();
    ticker->next_tick_ns = ticker->last_tick_ns + ticker->interval_ns;
}

static bool is_wall(const struct ticker *ticker)
{
    return ticker->tracees->plan->options->mode == MODE_WALL;
}

bool ticker_counts_cpu_time(const struct ticker *ticker)
{
    return ticker->takes_samples && !is_wall(ticker);
}

static struct slice read_from_start(int fd, char *buffer, size_t size)
{
    ssize_t length = pread(fd, buffer, size, 0);
    return (struct slice){ buffer, (size_t)MAX(length, 0) };
}

/** All zeros on a kernel that keeps no such figures. */
static struct schedule read_schedule(const struct tracee *tracee)
{
    char buffer[96];
    struct slice text = read_from_start(tracee->ticks.schedule_fd, buffer, sizeof buffer);
    struct schedule schedule = { 0 };
    parse_integer(slice_take_word(&text), 0, INT64_MAX, &schedule.runtime_ns);
    parse_integer(slice_take_word(&text), 0, INT64_MAX, &schedule.queued_ns);
    parse_integer(slice_take_word(&text), 0, INT64_MAX, &schedule.timeslices);
    return schedule;
}

static void keep_schedule(struct tracee *tracee, struct schedule schedule)
{
    tracee->process->polled_runtime_ns += schedule.runtime_ns - tracee->ticks.schedule.runtime_ns;
    tracee->ticks.schedule = schedule;
}

/** The file holds "running", or "NUMBER ARGUMENT... SP PC", or "-1 SP PC" outside any call. */
static struct activity read_activity(const struct tracee *tracee)
{
    char buffer[256];
    struct slice text = read_from_start(tracee->ticks.syscall_fd, buffer, sizeof buffer);
    struct activity activity = { .call.number = -1 };
    if (!text.length || slice_starts_with(text, "running")) {
        activity.is_running = text.length || procfs_stat(tracee->task.tid).state == 'R';
        return activity;
    }
    parse_integer(slice_take_word(&text), 0, INT32_MAX, &activity.call.number);
    for (size_t i = 0; text.length; i++) {
        struct slice word = slice_take_word(&text);
        uint64_t value;
        if (!slice_take_hex(&word, &value))
            break;
        if (i < COUNT_OF(activity.call.arguments))
            activity.call.arguments[i] = value;
        activity.sp = activity.pc;
        activity.pc = value;
    }
    return activity;
}

/** Gives ticks to the stack that the tracee has now. */
static void credit(struct ticker *ticker, struct tracee *tracee, int64_t count, bool waiting)
{
    if (!count)
        return;
    int64_t now_ns = clock_now_ns();
    if (tracee->row.waiting != waiting)
        tracee_flush_row(ticker->tracees, tracee);
    if (!tracee->row.count)
        tracee->row.time_ns = now_ns;
    tracee->row.count += count;
    tracee->row.waiting = waiting;
    int64_t row_ns = (int64_t)ticker->tracees->all.count * ROW_NS_PER_THREAD;
    if (now_ns - tracee->row.time_ns >= MIN(MAX(row_ns, MIN_ROW_NS), MAX_ROW_NS))
        tracee_flush_row(ticker->tracees, tracee);
}

static void credit_pending(struct ticker *ticker, struct tracee *tracee, bool waiting)
{
    struct tick_state *ticks = &tracee->ticks;
    int64_t *pending = waiting ? &ticks->pending_waiting : &ticks->pending_running;
    credit(ticker, tracee, *pending, waiting);
    *pending = 0;
}

/** Gives the present stack the CPU time since the thread's last sample. */
static void credit_cpu_time(struct ticker *ticker, struct tracee *tracee)
{
    struct tick_state *ticks = &tracee->ticks;
    int64_t unsampled_ns = ticks->schedule.runtime_ns - ticks->sampled_runtime_ns;
    int64_t count = MAX((unsampled_ns + ticker->interval_ns - 1) / ticker->interval_ns, 0);
    if (!ticks->schedule.timeslices)
        count = 1;
    ticks->sampled_runtime_ns += count * ticker->interval_ns;
    ticker->ticks_taken += count;
    credit(ticker, tracee, count, false);
    tracee_flush_row(ticker->tracees, tracee);
}

/** Whether the tracer saw it enter a system call that it is still in, and so knows its stack. */
static bool is_in_watched_call(const struct tracee *tracee)
{
    return tracee->call.phase == CALL_ENTERED || tracee->restart.phase == RESTART_IN_CALL;
}

static void poll_running(struct ticker *ticker, struct tracee *tracee, int64_t wall_ticks)
{
    struct tick_state *ticks = &tracee->ticks;
    ticks->state = THREAD_UNKNOWN;
    ticks->resumes_sleep = false;
    if (!ticker->takes_samples)
        return;
    ticks->pending_running += wall_ticks;
    if (!is_in_watched_call(tracee))
        tracee_interrupt(tracee);
    else if (is_wall(ticker))
        credit_pending(ticker, tracee, false);
    else
        credit_cpu_time(ticker, tracee);
}

/** False if the thread woke meanwhile, so that what was read may be of two different stacks. */
static bool read_sleeping_stack(struct ticker *ticker, struct tracee *tracee,
                                const struct activity *activity)
{
    struct registers registers = { 0 };
    if (activity->sp)
        cpu_registers_from_sp_pc(activity->sp, activity->pc, &registers);
    tracee_read_stack(ticker->tracees, tracee, &registers);
    if (read_schedule(tracee).timeslices == tracee->ticks.schedule.timeslices)
        return true;
    tracee->frames.count = 0;
    tracee->end = STACK_CUT_UNREADABLE;
    return false;
}

static void poll_sleeping(struct ticker *ticker, struct tracee *tracee,
                          const struct activity *activity, int64_t new_timeslices,
                          int64_t wall_ticks)
{
    struct tick_state *ticks = &tracee->ticks;
    if (!activity->sp && procfs_stat(tracee->task.tid).state == 'Z') {
        ticks->state = THREAD_ZOMBIE;
        return;
    }
    // A call that was restarted takes one timeslice to fall asleep again, in the same place.
    bool is_same_sleep = (ticks->resumes_sleep || !ticks->schedule.timeslices) &&
                         new_timeslices <= 1 && activity->sp == ticks->sleep_sp &&
                         activity->pc == ticks->sleep_pc;
    if (!is_same_sleep)
        ticks->asleep_since_ns = ticks->polled_at_ns;
    ticks->state = THREAD_ASLEEP;
    ticks->resumes_sleep = false;
    ticks->sleep_sp = activity->sp;
    ticks->sleep_pc = activity->pc;
    if (!is_wall(ticker))
        return;
    ticks->pending_waiting += wall_ticks;
    if (!is_same_sleep && !is_in_watched_call(tracee)) {
        if (!read_sleeping_stack(ticker, tracee, activity)) {
            ticks->state = THREAD_UNKNOWN;
            return;
        }
        bool start_is_known = ticks->was_polled || ticker->tracees->plan->is_launched;
        if (tracee->end == STACK_CUT_NO_REGISTER &&
            call_can_be_interrupted(&activity->call, start_is_known)) {
            ticks->was_interrupted_asleep = true;
            tracee_interrupt(tracee);
            return;
        }
    }
    credit_pending(ticker, tracee, true);
}

/** The stop has not come: the thread awaits a CPU, or is in a sleep that nothing can break. */
static void poll_interrupted(struct ticker *ticker, struct tracee *tracee, int64_t wall_ticks)
{
    struct tick_state *ticks = &tracee->ticks;
    bool is_stuck = procfs_stat(tracee->task.tid).state == 'D';
    ticks->was_stuck |= is_stuck;
    *(is_stuck || ticks->was_interrupted_asleep ? &ticks->pending_waiting
                                                : &ticks->pending_running) += wall_ticks;
    if (!is_stuck || ticks->pending_waiting * ticker->interval_ns < STUCK_AFTER_NS)
        return;
    struct activity activity = read_activity(tracee);
    if (!activity.is_running && read_sleeping_stack(ticker, tracee, &activity))
        credit_pending(ticker, tracee, true);
}

/**
 * A tracer that is late gets the CPU when the thread falls asleep, so what it finds then is no
 * guide to the ticks that it missed. The scheduler's figures are. Returns how many it has placed.
 */
static int64_t credit_missed_ticks(struct ticker *ticker, struct tracee *tracee, int64_t missed,
                                   struct schedule before)
{
    struct tick_state *ticks = &tracee->ticks;
    bool was_waiting = ticks->state == THREAD_ASLEEP || ticks->resumes_sleep;
    int64_t busy_ns = ticks->schedule.runtime_ns - before.runtime_ns;
    if (!was_waiting)
        busy_ns += ticks->schedule.queued_ns - before.queued_ns;
    int64_t busy = MIN(busy_ns / ticker->interval_ns, missed);
    if (ticks->state == THREAD_UNKNOWN)
        return 0;
    if (!was_waiting) {
        credit(ticker, tracee, busy, false);
        return busy;
    }
    credit(ticker, tracee, missed - busy, true);
    ticks->pending_running += busy;
    return missed;
}

static void poll_thread(struct ticker *ticker, struct tracee *tracee, int64_t wall_ticks)
{
    struct tick_state *ticks = &tracee->ticks;
    struct schedule before = ticks->schedule, schedule = read_schedule(tracee);
    int64_t new_timeslices = schedule.timeslices - before.timeslices;
    keep_schedule(tracee, schedule);
    if (tracee->is_interrupted) {
        if (wall_ticks)
            poll_interrupted(ticker, tracee, wall_ticks);
        return;
    }
    ticks->polled_at_ns = clock_now_ns();
    if (ticks->state != THREAD_UNKNOWN && schedule.timeslices && !new_timeslices) {
        credit(ticker, tracee, wall_ticks, ticks->state == THREAD_ASLEEP || ticks->resumes_sleep);
        return;
    }
    if (wall_ticks > 1 && schedule.timeslices)
        wall_ticks -= credit_missed_ticks(ticker, tracee, wall_ticks - 1, before);
    struct activity activity = read_activity(tracee);
    if (activity.is_running)
        poll_running(ticker, tracee, wall_ticks);
    else
        poll_sleeping(ticker, tracee, &activity, new_timeslices, wall_ticks);
    ticks->was_polled = true;
}

static bool is_dormant(const struct tracee *tracee, int64_t now_ns)
{
    const struct tick_state *ticks = &tracee->ticks;
    return tracee->process->thread_count > FEW_THREADS && ticks->state == THREAD_ASLEEP &&
           !tracee->is_interrupted && now_ns - ticks->asleep_since_ns > DORMANT_AFTER_NS &&
           now_ns - ticks->polled_at_ns < DORMANT_POLL_NS;
}

/** The CPU time of a process that has many threads; otherwise 0. */
static int64_t read_process_clock(const struct traced_process *process)
{
    clockid_t clock;
    if (process->thread_count <= FEW_THREADS || clock_getcpuclockid(process->pid, &clock) != 0)
        return 0;
    return clock_read_ns(clock);
}

/** Whether the process used CPU time that the threads which were polled do not account for. */
static bool has_unpolled_time(const struct traced_process *process)
{
    return !process->clock_ns ||
           process->clock_ns - process->polled_runtime_ns > process->unpolled_runtime_ns;
}

static void poll_all(struct ticker *ticker, int64_t wall_ticks, int64_t now_ns)
{
    struct tracee_table *table = ticker->tracees;
    vec_each (process, &table->processes)
        (*process)->clock_ns = read_process_clock(*process);
    AUTO(vec_deinit) VEC(struct tracee *) dormant = { 0 };
    vec_each (tracee, &table->all) {
        if (is_dormant(*tracee, now_ns))
            vec_push(&dormant, *tracee);
        else if ((*tracee)->ticks.state != THREAD_ZOMBIE)
            poll_thread(ticker, *tracee, wall_ticks);
    }
    vec_each (process, &table->processes)
        (*process)->has_unpolled_time = has_unpolled_time(*process);
    vec_each (tracee, &dormant) {
        if ((*tracee)->process->has_unpolled_time)
            poll_thread(ticker, *tracee, wall_ticks);
        else
            credit(ticker, *tracee, wall_ticks, true);
    }
    vec_each (process, &table->processes)
        if ((*process)->has_unpolled_time)
            (*process)->unpolled_runtime_ns =
                read_process_clock(*process) - (*process)->polled_runtime_ns;
}

void ticker_run(struct ticker *ticker)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns < ticker->next_tick_ns)
        return;
    int64_t count = (now_ns - ticker->last_tick_ns) / ticker->interval_ns;
    ticker->last_tick_ns += count * ticker->interval_ns;
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    poll_all(ticker, is_wall(ticker) ? count : 0, now_ns);
    // With thousands of threads a round outlasts the interval. Rest, and let ticks be merged.
    int64_t cost_ns = MIN(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns, MIN_ROW_NS);
    ticker->next_tick_ns = MAX(ticker->last_tick_ns + ticker->interval_ns, now_ns + 2 * cost_ns);
}

void ticker_finish(struct ticker *ticker)
{
    if (ticker->stray_ticks > MAX(ticker->ticks_taken / 20, 10))
        ticker->tracees->plan->observer->lost_samples += ticker->stray_ticks;
    if (ticker->ticks_merged > MAX(ticker->ticks_taken / 4, 50))
        observer_warn(ticker->tracees->plan->observer,
                      "ptrace could not stop every thread at every tick: %.0f%% of the samples "
                      "repeat the stack of a later one; totals are right, but shares are rougher",
                      100.0 * (double)ticker->ticks_merged / (double)ticker->ticks_taken);
}

void ticks_begin(struct tracee *tracee)
{
    keep_schedule(tracee, read_schedule(tracee));
    tracee->ticks.sampled_runtime_ns = tracee->ticks.schedule.runtime_ns;
}

int64_t ticks_asleep_since(struct tracee *tracee)
{
    struct tick_state *ticks = &tracee->ticks;
    bool was_asleep = (ticks->state == THREAD_ASLEEP || ticks->resumes_sleep) &&
                      read_schedule(tracee).timeslices - ticks->schedule.timeslices <= 1;
    if (!was_asleep) {
        ticks->asleep_since_ns = clock_now_ns();
        ticks->sleep_sp = 0;
    }
    return ticks->asleep_since_ns;
}

void ticks_note_stop(struct ticker *ticker, struct tracee *tracee,
                     const struct stopped_thread *thread)
{
    struct tick_state *ticks = &tracee->ticks;
    bool was_asked_for = tracee->is_interrupted && ticker->takes_samples;
    bool is_in_call = thread && thread->call.number >= 0;
    tracee->is_interrupted = false;
    ticks->state = THREAD_UNKNOWN;
    ticks->resumes_sleep = is_in_call && result_asks_for_restart(thread->call.result);
    if (!was_asked_for && !ticks->resumes_sleep)
        return;
    keep_schedule(tracee, read_schedule(tracee));
    if (!was_asked_for)
        return;
    if (thread) {
        tracee_read_stack(ticker->tracees, tracee, &thread->registers);
        ticks->state = THREAD_STOPPED;
        ticks->sleep_sp = thread->registers.value[cpu.sp];
        ticks->sleep_pc = thread->registers.value[cpu.pc];
    }
    int64_t taken_before = ticker->ticks_taken;
    if (!is_wall(ticker))
        credit_cpu_time(ticker, tracee);
    if (!ticks->was_interrupted_asleep)
        credit_pending(ticker, tracee, false);
    if (ticks->was_interrupted_asleep || ticks->was_stuck)
        credit_pending(ticker, tracee, true);
    ticks->was_interrupted_asleep = ticks->was_stuck = false;
    if (thread && !is_in_call) // However long a system call ran, its stack was the same.
        ticker->ticks_merged += MAX(ticker->ticks_taken - taken_before - 1, 0);
}

/** Settles the ticks that no stop has given a stack, and returns how many they are. */
static int64_t take_stackless_ticks(const struct ticker *ticker, struct tick_state *ticks)
{
    int64_t unsampled_ns = MAX(ticks->schedule.runtime_ns - ticks->sampled_runtime_ns, 0);
    int64_t count = is_wall(ticker) ? ticks->pending_running + ticks->pending_waiting
                                    : unsampled_ns / ticker->interval_ns;
    ticks->pending_running = ticks->pending_waiting = 0;
    ticks->sampled_runtime_ns += count * ticker->interval_ns;
    return ticker->takes_samples ? count : 0;
}

void ticks_note_vanished_stack(struct ticker *ticker, struct tracee *tracee)
{
    struct observer *observer = ticker->tracees->plan->observer;
    struct observation seen = { .kind = OBSERVED_KERNEL_TICKS,
                                .task = tracee->task,
                                .time_ns = clock_now_ns(),
                                .count = take_stackless_ticks(ticker, &tracee->ticks) };
    if (seen.count && tracee->is_interrupted) // It was in the kernel, or it would have stopped.
        observer_report(observer, &seen, (struct unwound_stack){ 0 });
    else if (seen.count > 2)
        observer->lost_samples += seen.count;
    else if (!is_wall(ticker)) // One or two are only rounding, unless many threads have them.
        ticker->stray_ticks += seen.count;
    tracee->is_interrupted = false;
    tracee->ticks.state = THREAD_UNKNOWN;
}

void ticks_note_exit_stop(struct ticker *ticker, struct tracee *tracee)
{
    keep_schedule(tracee, read_schedule(tracee));
    tracee->is_interrupted = false;
    ticks_note_vanished_stack(ticker, tracee);
}
