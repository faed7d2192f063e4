#include "ptrace/ticks.h"

#include <time.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "ptrace/locks.h"
#include "ptrace/syscall_log.h"

#define WATCH_INTERVAL_NS (5 * NS_PER_MS)
// In a process with many threads, those long asleep are asked only when its CPU time shows that one
// has run, and otherwise now and then.
#define DORMANT_AFTER_NS (50 * NS_PER_MS)
#define DORMANT_POLL_NS (250 * NS_PER_MS)
enum { FEW_THREADS = 8 };
#define MAX_ROUND_COST_NS (10 * NS_PER_MS)
#define STUCK_AFTER_NS (100 * NS_PER_MS)

// A call is watched now and then, to find threads that make long ones. That shifts the samples
// around it, so it is done ever more rarely.
#define MIN_NS_PER_WATCHED_CALL (10 * NS_PER_MS)
#define MAX_NS_PER_WATCHED_CALL (250 * NS_PER_MS)
enum { MAX_SAVED_CREDIT = 4 };
// A thread that has run for less is still starting up, or still on its way out of a sleep.
#define BRIEF_RUN_NS (100 * NS_PER_US)
#define MAX_START_ERROR_NS (10 * NS_PER_MS)
#define NAMING_AGE_NS (100 * NS_PER_MS)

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
    return ticker->takes_samples && ticker->tracees->plan->options->mode == MODE_WALL;
}

struct schedule schedule_read(const struct tracee *tracee)
{
    char buffer[96];
    struct slice text = tracee_read_file(tracee, FILE_SCHEDULE, buffer, sizeof buffer);
    struct schedule schedule = { 0 };
    parse_integer(slice_take_word(&text), 0, INT64_MAX, &schedule.runtime_ns);
    parse_integer(slice_take_word(&text), 0, INT64_MAX, &schedule.queued_ns);
    parse_integer(slice_take_word(&text), 0, INT64_MAX, &schedule.timeslices);
    return schedule;
}

static void keep_schedule(struct ticker *ticker, struct tracee *tracee, struct schedule schedule)
{
    int64_t ran_ns = schedule.runtime_ns - tracee->ticks.schedule.runtime_ns;
    if (ran_ns < 0)
        return;
    tracee->process->polled_runtime_ns += ran_ns;
    ticker->balance_ns += ran_ns;
    tracee->ticks.schedule = schedule;
}

/** The file holds "running", or "NUMBER ARGUMENT... SP PC", or "-1 SP PC" outside any call. */
struct activity activity_read(const struct tracee *tracee)
{
    char buffer[256];
    struct slice text = tracee_read_file(tracee, FILE_SYSCALL, buffer, sizeof buffer);
    struct activity activity = { .in = { tracee->task.pid, tracee->task.tid, .call.number = -1 } };
    if (!text.length || slice_starts_with(text, "running")) {
        activity.is_running = text.length || procfs_stat(tracee->task.tid).state == 'R';
        return activity;
    }
    parse_integer(slice_take_word(&text), 0, INT32_MAX, &activity.in.call.number);
    for (size_t i = 0; text.length; i++) {
        struct slice word = slice_take_word(&text);
        uint64_t value;
        if (!slice_take_hex(&word, &value))
            break;
        if (i < COUNT_OF(activity.in.call.arguments))
            activity.in.call.arguments[i] = value;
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
    bool is_marked = waiting || tracee->ticks.stack_is_of_wait;
    if (tracee->row.waiting != is_marked)
        tracee_flush_row(ticker->tracees, tracee);
    if (!tracee->row.count)
        tracee->row.time_ns = now_ns;
    tracee->row.count += count;
    tracee->row.waiting = is_marked;
    if (waiting)
        lock_watch_note_waiting(ticker->tracees->locks, tracee, count);
    if (now_ns - tracee->row.time_ns >= tracee_table_row_ns(ticker->tracees))
        tracee_flush_row(ticker->tracees, tracee);
}

static void credit_pending(struct ticker *ticker, struct tracee *tracee, bool waiting)
{
    struct tick_state *ticks = &tracee->ticks;
    int64_t *pending = waiting ? &ticks->pending_waiting : &ticks->pending_running;
    credit(ticker, tracee, *pending, waiting);
    *pending = 0;
}

/**
 * Gives the present stack the CPU time since the thread's last sample. Part of a tick is rounded up
 * only while the ticks of all threads are behind their CPU time, so the total is never too high.
 */
static void credit_cpu_time(struct ticker *ticker, struct tracee *tracee)
{
    struct tick_state *ticks = &tracee->ticks;
    int64_t unsampled_ns = MAX(ticks->schedule.runtime_ns - ticks->sampled_runtime_ns, 0);
    int64_t interval_ns = ticker->interval_ns, count = unsampled_ns / interval_ns;
    count += unsampled_ns % interval_ns >= MIN(BRIEF_RUN_NS, interval_ns / 2) &&
             ticker->balance_ns - count * interval_ns >= interval_ns / 2;
    if (!ticks->schedule.timeslices)
        count = 1;
    ticks->sampled_runtime_ns += count * interval_ns;
    ticker->balance_ns -= count * interval_ns;
    ticker->ticks_taken += count;
    credit(ticker, tracee, count, false);
    tracee_flush_row(ticker->tracees, tracee);
}

static void interrupt_for_sample(struct ticker *ticker, struct tracee *tracee)
{
    tracee_interrupt(tracee);
    tracee->ticks.awaits_sample = tracee->is_interrupted;
    ticker->has_interrupted |= tracee->is_interrupted;
}

/**
 * A sleep that began and ended between two ticks shows only as a thread that is ready to run. A
 * call that may return at once counts if that is where the thread was last seen asleep.
 */
static void note_sampled_call(struct ticker *ticker, struct tracee *tracee,
                              const struct syscall_registers *call,
                              const struct registers *registers)
{
    const struct sleep *last = &tracee->ticks.sleep;
    bool slept_here = last->sp == registers->value[cpu.sp] && last->pc == registers->value[cpu.pc];
    tracee->ticks.stack_is_of_wait =
        is_wall(ticker) && call->number >= 0 &&
        (call_always_sleeps(call->number) || (slept_here && call_may_have_waited(call)));
}

static void poll_running(struct ticker *ticker, struct tracee *tracee, int64_t wall_ticks)
{
    struct tick_state *ticks = &tracee->ticks;
    ticks->state = THREAD_UNKNOWN;
    ticks->resumes_sleep = false;
    ticks->pending_running += wall_ticks;
    lock_watch_note_call(ticker->tracees->locks, tracee, NULL);
    // It is still where a watched call stopped it, which is no guide to where its time went.
    if (ticks->call_stop_timeslices && ticks->call_stop_timeslices == ticks->schedule.timeslices)
        return;
    if (!tracee->call.is_inside) {
        if (tracee->restart.phase) // It is about to enter a call.
            return;
        if (ticker->takes_samples)
            interrupt_for_sample(ticker, tracee);
        else if (tracee->wants_stop)
            tracee_interrupt(tracee);
    } else if (ticker->takes_samples) {
        tracee_watch_calls(tracee); // Its next calls may be long too.
        tracee_read_call_stack(ticker->tracees, tracee);
        note_sampled_call(ticker, tracee, &tracee->call.last, &tracee->call.registers);
        size_t in_registers = cpu.link_register ? 2 : 1;
        if (tracee->end == STACK_CUT_UNREADABLE && tracee->frames.count <= in_registers)
            return; // Its memory has gone, in exit or exec.
        if (is_wall(ticker))
            credit_pending(ticker, tracee, false);
        else
            credit_cpu_time(ticker, tracee);
    }
}

/** It is not asleep, but at a stop that the tracer has yet to take. */
static void poll_stopped_at_call(struct tracee *tracee, int64_t wall_ticks)
{
    tracee->ticks.state = THREAD_UNKNOWN;
    tracee->ticks.pending_running += wall_ticks;
}

/** False if the thread woke meanwhile, so that what was read may be of two different stacks. */
static bool read_sleeping_stack(struct ticker *ticker, struct tracee *tracee,
                                const struct activity *activity)
{
    struct tick_state *ticks = &tracee->ticks;
    struct registers registers = { 0 };
    if (activity->sp)
        cpu_registers_from_sp_pc(activity->sp, activity->pc, &registers);
    tracee_read_stack(ticker->tracees, tracee, &registers);
    if (tracee->end == STACK_CUT_NO_REGISTER) {
        // With the same calls in the same place on the stack, the frame pointer is the same too.
        size_t bytes = tracee->frames.count * sizeof *tracee->frames.at;
        ticks->sleep.stack_key = hash_combine(hash_bytes(tracee->frames.at, bytes), activity->sp);
        const uint64_t *frame_pointer = map_find(&ticks->frame_pointers, ticks->sleep.stack_key);
        if (frame_pointer) {
            registers.value[cpu.fp] = *frame_pointer;
            registers.known |= UINT64_C(1) << cpu.fp;
            tracee_read_stack(ticker->tracees, tracee, &registers);
        }
    }
    if (schedule_read(tracee).timeslices == ticks->schedule.timeslices)
        return true;
    tracee->frames.count = 0;
    tracee->end = STACK_CUT_UNREADABLE;
    return false;
}

/** Whether a sleeping thread can be stopped, and never know. */
static bool can_be_woken(const struct tracee *tracee, const struct activity *activity)
{
    if (tracee->is_listening)
        return true;
    if (!tracee->is_seized || !activity->sp || tracee->restart.phase ||
        !call_can_start_again(&activity->in))
        return false;
    int64_t timeout_ns = call_timeout_ns(&activity->in);
    bool start_is_known = tracee->ticks.sleep.start_is_known || tracee->call.is_inside;
    return !timeout_ns || (start_is_known && timeout_ns != TIMEOUT_UNKNOWN);
}

/** Once in each sleep, for a thread that wants a stop. */
static void consider_stop(struct ticker *ticker, struct tracee *tracee)
{
    struct activity activity = activity_read(tracee);
    tracee->ticks.sleep.was_considered_for_stop = true;
    if (activity.is_running)
        return;
    if (can_be_woken(tracee, &activity)) {
        tracee_interrupt(tracee);
        tracee->ticks.was_interrupted_asleep = tracee->is_interrupted;
    } else if (ticker->tracees->plan->options->syscalls && !tracee->call.is_watched &&
               activity.sp && !tracee->logged.phase &&
               read_sleeping_stack(ticker, tracee, &activity)) {
        syscall_log_found_waiting(tracee, activity.in.call.number);
    }
}

static void poll_sleeping(struct ticker *ticker, struct tracee *tracee,
                          const struct activity *activity, bool may_be_same_sleep,
                          int64_t wall_ticks)
{
    struct tick_state *ticks = &tracee->ticks;
    if (!activity->sp && procfs_stat(tracee->task.tid).state == 'Z') {
        ticks->state = THREAD_ZOMBIE;
        return;
    }
    bool is_same_sleep =
        may_be_same_sleep && activity->sp == ticks->sleep.sp && activity->pc == ticks->sleep.pc;
    if (!is_same_sleep) {
        lock_watch_note_call(ticker->tracees->locks, tracee, &activity->in.call);
        int64_t now_ns = clock_now_ns();
        ticks->sleep =
            (struct sleep){ .sp = activity->sp,
                            .pc = activity->pc,
                            .since_ns = now_ns,
                            .start_is_known = now_ns - ticks->polled_at_ns < MAX_START_ERROR_NS };
    }
    ticks->sleep.schedule = ticks->schedule;
    ticks->state = THREAD_ASLEEP;
    ticks->resumes_sleep = false;
    if (!is_wall(ticker))
        return;
    ticks->pending_waiting += wall_ticks;
    if (tracee->call.is_inside) {
        tracee_read_call_stack(ticker->tracees, tracee);
    } else if (!is_same_sleep) {
        if (!read_sleeping_stack(ticker, tracee, activity)) {
            ticks->state = THREAD_UNKNOWN;
            return;
        }
        if (tracee->end == STACK_CUT_NO_REGISTER && can_be_woken(tracee, activity)) {
            interrupt_for_sample(ticker, tracee);
            ticks->was_interrupted_asleep = tracee->is_interrupted;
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
    ticks->awaits_sample = true;
    *(is_stuck || ticks->was_interrupted_asleep ? &ticks->pending_waiting
                                                : &ticks->pending_running) += wall_ticks;
    if (!is_stuck || ticks->pending_waiting * ticker->interval_ns < STUCK_AFTER_NS)
        return;
    struct activity activity = activity_read(tracee);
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

static void look_at_thread(struct ticker *ticker, struct tracee *tracee, int64_t wall_ticks)
{
    struct tick_state *ticks = &tracee->ticks;
    struct schedule before = ticks->schedule, schedule = schedule_read(tracee);
    int64_t new_timeslices = schedule.timeslices - before.timeslices;
    if (new_timeslices && tracee->logged.phase == CALL_FOUND_WAITING)
        syscall_log_finish(ticker->tracees, tracee);
    if (new_timeslices && !tracee->is_seized)
        vec_push(&ticker->tracees->woken, tracee->task.tid);
    keep_schedule(ticker, tracee, schedule);
    if (tracee->is_interrupted) {
        if (wall_ticks)
            poll_interrupted(ticker, tracee, wall_ticks);
        return;
    }
    if (ticks->state != THREAD_UNKNOWN && schedule.timeslices && !new_timeslices) {
        credit(ticker, tracee, wall_ticks, ticks->state == THREAD_ASLEEP || ticks->resumes_sleep);
        return;
    }
    if (wall_ticks > 1 && schedule.timeslices)
        wall_ticks -= credit_missed_ticks(ticker, tracee, wall_ticks - 1, before);
    struct activity activity = activity_read(tracee);
    // A call that was restarted takes one timeslice to fall asleep again, in the same place.
    bool may_be_same_sleep = (ticks->resumes_sleep || !schedule.timeslices) && new_timeslices <= 1;
    if (activity.is_running)
        poll_running(ticker, tracee, wall_ticks);
    else if (is_wall(ticker) && tracee->call.is_watched &&
             procfs_stat(tracee->task.tid).state == 't' && !tracee->is_listening)
        poll_stopped_at_call(tracee, wall_ticks);
    else
        poll_sleeping(ticker, tracee, &activity, may_be_same_sleep, wall_ticks);
}

static void poll_thread(struct ticker *ticker, struct tracee *tracee, int64_t wall_ticks)
{
    struct tick_state *ticks = &tracee->ticks;
    int64_t now_ns = clock_now_ns();
    look_at_thread(ticker, tracee, wall_ticks);
    ticks->polled_at_ns = now_ns;
    if (tracee->wants_stop && !tracee->is_interrupted && ticks->state == THREAD_ASLEEP &&
        !ticks->sleep.was_considered_for_stop)
        consider_stop(ticker, tracee);
    if (tracee->logged.phase && now_ns - tracee->started_ns < NAMING_AGE_NS)
        tracee_refresh_name(ticker->tracees, tracee, false);
}

static bool is_dormant(const struct tracee *tracee, int64_t now_ns)
{
    const struct tick_state *ticks = &tracee->ticks;
    return tracee->process->thread_count > FEW_THREADS && ticks->state == THREAD_ASLEEP &&
           !tracee->is_interrupted &&
           (!tracee->wants_stop || ticks->sleep.was_considered_for_stop) &&
           now_ns - ticks->sleep.since_ns > DORMANT_AFTER_NS &&
           now_ns - ticks->polled_at_ns < DORMANT_POLL_NS;
}

/** The CPU time of a process that has many threads; otherwise 0. */
static int64_t read_process_clock(const struct traced_process *process)
{
    return process->thread_count > FEW_THREADS ? process_cpu_ns(process->pid) : 0;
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

static bool has_present_stack(const struct tracee *tracee)
{
    const struct tick_state *ticks = &tracee->ticks;
    if (tracee->is_interrupted || ticks->state == THREAD_ZOMBIE)
        return false;
    if (tracee->call.is_inside) // It cannot leave the call without a stop.
        return tracee->call.has_stack;
    return ticks->state != THREAD_UNKNOWN &&
           schedule_read(tracee).timeslices == ticks->schedule.timeslices;
}

void ticker_run(struct ticker *ticker)
{
    int64_t now_ns = clock_now_ns();
    ticker->has_interrupted = false;
    if (now_ns < ticker->next_tick_ns)
        return;
    int64_t count = (now_ns - ticker->last_tick_ns) / ticker->interval_ns;
    ticker->last_tick_ns += count * ticker->interval_ns;
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    poll_all(ticker, is_wall(ticker) ? count : 0, now_ns);
    lock_watch_end_tick(ticker->tracees->locks, has_present_stack);
    // With thousands of threads a round outlasts the interval. Rest, and let ticks be merged.
    int64_t cost_ns = MIN(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns, MAX_ROUND_COST_NS);
    ticker->next_tick_ns = MAX(ticker->last_tick_ns + ticker->interval_ns, now_ns + 2 * cost_ns);
}

void ticker_finish(struct ticker *ticker)
{
    lock_watch_finish(ticker->tracees->locks);
    ticker->takes_samples = false;
    ticker->interval_ns = NS_PER_MS;
    ticker->next_tick_ns = 0;
    if (ticker->ticks_merged > MAX(ticker->ticks_taken / 4, 50))
        observer_warn(ticker->tracees->plan->observer,
                      "ptrace could not stop every thread at every tick: %.0f%% of the samples "
                      "repeat the stack of a later one; totals are right, but shares are rougher",
                      100.0 * (double)ticker->ticks_merged / (double)ticker->ticks_taken);
    if (ticker->ticks_drawn > MAX(ticker->ticks_taken / 20, 10))
        observer_warn(ticker->tracees->plan->observer,
                      "ptrace had to wait for a CPU, and got one where the program read its CPU "
                      "time or yielded: about %.0f%% of the samples are in those calls, but belong "
                      "to the code before them; lower --rate, or use the perf engine",
                      100.0 * (double)ticker->ticks_drawn / (double)ticker->ticks_taken);
}

void ticks_begin(struct tracee *tracee)
{
    struct schedule schedule = schedule_read(tracee);
    tracee->process->polled_runtime_ns += schedule.runtime_ns - tracee->ticks.schedule.runtime_ns;
    tracee->ticks.schedule = schedule;
    tracee->ticks.sampled_runtime_ns = schedule.runtime_ns;
}

int64_t ticks_asleep_since(const struct tracee *tracee, const struct stopped_thread *thread)
{
    const struct sleep *sleep = &tracee->ticks.sleep;
    if (sleep->sp != thread->registers.value[cpu.sp] ||
        sleep->pc != thread->registers.value[cpu.pc])
        return clock_now_ns();
    // The tracer may have taken its CPU once, on its way out.
    struct schedule now = schedule_read(tracee);
    bool has_only_woken =
        now.timeslices - sleep->schedule.timeslices <= 1 + (thread->in.call.result > 0) &&
        now.runtime_ns - sleep->schedule.runtime_ns <= 2 * BRIEF_RUN_NS;
    return has_only_woken ? sleep->since_ns : clock_now_ns();
}

static void note_stopped_stack(struct ticker *ticker, struct tracee *tracee,
                               const struct stopped_thread *thread)
{
    struct tick_state *ticks = &tracee->ticks;
    const uint64_t *registers = thread->registers.value;
    tracee_read_stack(ticker->tracees, tracee, &thread->registers);
    ticks->state = THREAD_STOPPED;
    if (ticks->was_interrupted_asleep && registers[cpu.sp] == ticks->sleep.sp &&
        registers[cpu.pc] == ticks->sleep.pc)
        *map_slot(&ticks->frame_pointers, ticks->sleep.stack_key) = registers[cpu.fp];
}

static void take_sample(struct ticker *ticker, struct tracee *tracee,
                        const struct stopped_thread *thread)
{
    struct tick_state *ticks = &tracee->ticks;
    if (thread) {
        note_stopped_stack(ticker, tracee, thread);
        note_sampled_call(ticker, tracee, &thread->in.call, &thread->registers);
    } else {
        tracee_read_call_stack(ticker->tracees, tracee);
        ticks->stack_is_of_wait = false; // It has only just entered the call.
    }
    lock_watch_note_sample(ticker->tracees->locks, tracee);
    int64_t taken_before = ticker->ticks_taken, now_ns = clock_now_ns();
    if (!is_wall(ticker))
        credit_cpu_time(ticker, tracee);
    if (!ticks->was_interrupted_asleep)
        credit_pending(ticker, tracee, false);
    if (ticks->was_interrupted_asleep || ticks->was_stuck)
        credit_pending(ticker, tracee, true);
    if (thread && thread->in.call.number < 0) // However long a call ran, its stack was the same.
        ticker->ticks_merged += MAX(ticker->ticks_taken - taken_before - 1, 0);
    else if (thread && call_only_invites_switch(thread->in.call.number))
        ticker->ticks_drawn += MAX(ticker->ticks_taken - taken_before - 1, 0);
    if (now_ns - ticks->credited_at_ns >= ticks->credit_interval_ns) {
        ticks->credit_interval_ns = MIN(MAX(2 * ticks->credit_interval_ns, MIN_NS_PER_WATCHED_CALL),
                                        MAX_NS_PER_WATCHED_CALL);
        ticks->credited_at_ns = now_ns;
        tracee->call.credit = MIN(tracee->call.credit + 1, MAX_SAVED_CREDIT);
    }
}

void ticks_note_stop(struct ticker *ticker, struct tracee *tracee,
                     const struct stopped_thread *thread)
{
    struct tick_state *ticks = &tracee->ticks;
    bool is_sample = ticks->awaits_sample && ticker->takes_samples;
    ticks->state = THREAD_UNKNOWN;
    ticks->resumes_sleep =
        thread && thread->in.call.number >= 0 && !tracee->restart.does_remainder &&
        result_asks_for_restart(thread->in.call.result) && !call_has_no_time_left(&thread->in);
    if (ticks->resumes_sleep)
        lock_watch_note_call(ticker->tracees->locks, tracee, &thread->in.call);
    if (is_sample || ticks->resumes_sleep)
        keep_schedule(ticker, tracee, schedule_read(tracee));
    if (is_sample)
        take_sample(ticker, tracee, thread);
    else if (ticks->resumes_sleep && is_wall(ticker))
        tracee_read_stack(ticker->tracees, tracee, &thread->registers);
    bool logs_calls = ticker->tracees->plan->options->syscalls;
    ticks->stop_timeslices = is_sample    ? ticks->schedule.timeslices
                             : logs_calls ? 0
                                          : schedule_read(tracee).timeslices;
    if (!is_sample && tracee->call.is_watched && ticker->takes_samples && !logs_calls)
        ticks->call_stop_timeslices = ticks->stop_timeslices;
    ticks->awaits_sample = ticks->was_interrupted_asleep = ticks->was_stuck = false;
    ticks->may_have_been_woken = false;
    tracee->is_interrupted = tracee->wants_stop = tracee->is_listening = false;
}

void ticks_settle(struct ticker *ticker, struct tracee *tracee)
{
    struct tick_state *ticks = &tracee->ticks;
    if (!ticker->takes_samples)
        return;
    keep_schedule(ticker, tracee, schedule_read(tracee));
    lock_watch_note_call(ticker->tracees->locks, tracee, NULL);
    struct observation rest = { .kind = OBSERVED_UNSAMPLED, .time_ns = clock_now_ns() };
    rest.duration_ns = is_wall(ticker)
                           ? (ticks->pending_running + ticks->pending_waiting) * ticker->interval_ns
                           : ticks->schedule.runtime_ns - ticks->sampled_runtime_ns;
    ticks->pending_running = ticks->pending_waiting = 0;
    ticks->sampled_runtime_ns = ticks->schedule.runtime_ns;
    ticks->state = THREAD_UNKNOWN;
    tracee_flush_row(ticker->tracees, tracee);
    if (rest.duration_ns)
        tracee_report(ticker->tracees, tracee, &rest);
}
