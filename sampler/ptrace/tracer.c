#include "ptrace/tracer.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/permissions.h"
#include "capture/thread.h"
#include "fireside/base/units.h"
#include "ptrace/attach.h"
#include "ptrace/child_exit.h"
#include "ptrace/locks.h"
#include "ptrace/stops.h"
#include "ptrace/syscall_log.h"

#define MAX_SLEEP_NS (10 * NS_PER_MS)
#define LINGER_AFTER_NS NS_PER_SECOND
#define DETACH_ONE_BY_ONE_NS (750 * NS_PER_MS)
#define LINGERING_POLL_NS (10 * NS_PER_MS)
#define HELD_CHILD_POLL_NS (200 * NS_PER_US)
#define SPIN_NS (30 * NS_PER_US)
// Roughly what the stops of a thread that starts and ends cost the program.
#define THREAD_COST_NS (100 * NS_PER_US)

enum { MAX_SPIN_REST = 127, ROUNDS_BETWEEN_REAPS = 16 };

struct stop {
    pid_t tid;
    int status;
};

struct tracer {
    const struct capture_plan *plan;
    struct stop_handler handler;
    VEC(struct stop) stops;
    struct held_child held;
    int spin_rest, spins_to_skip, rounds;
    int64_t start_ns;

    pthread_t thread;
    sem_t attached;
    struct error *refusal;
    struct queue new_processes; // Of pid_t.
    atomic_bool should_stop, has_new_processes;
};

/**
 * Takes the stops that are waiting, and says whether there was any. All are taken before one is
 * handled, because waitid always looks at the threads in the same order and would starve the last.
 */
static bool collect_stops(struct tracer *tracer)
{
    // Each thread has one stop at most, and only a stop of another kind can tell of a new thread.
    for (size_t syscall_stops = 0; syscall_stops < MAX(tracer->handler.tracees.all.count, 1);) {
        siginfo_t info = { 0 };
        if (waitid(P_ALL, 0, &info, WSTOPPED | WNOHANG | __WALL) != 0 || !info.si_pid)
            break;
        syscall_stops += info.si_status == (SIGTRAP | 0x80);
        if (info.si_code == CLD_TRAPPED)
            vec_push(&tracer->stops, (struct stop){ info.si_pid, info.si_status });
    }
    return tracer->stops.count;
}

static void handle_stop_of(struct tracer *tracer, pid_t tid)
{
    collect_stops(tracer);
    vec_each (stop, &tracer->stops) {
        if (stop->tid == tid) {
            stop->tid = 0;
            stops_handle(&tracer->handler, tid, stop->status);
        }
    }
}

/** A zombie is looked at before it is reaped, for its last CPU time. Says whether there was one. */
static bool reap_ended(struct tracer *tracer)
{
    const struct capture_plan *plan = tracer->plan;
    for (bool found = false;; found = true) {
        siginfo_t info = { 0 };
        // A tracer is told of stops whether or not it asks.
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || !info.si_pid ||
            info.si_code == CLD_TRAPPED)
            return found;
        struct tracee *tracee = tracee_find(&tracer->handler.tracees, info.si_pid);
        pid_t parent = tracee && tracee->task.pid == info.si_pid ? tracee->process->parent : 0;
        if (parent &&
            !child_may_be_reaped(&tracer->held, &tracer->handler.tracees, tracee->process))
            return found;
        if (tracee)
            stops_forget(&tracer->handler, tracee);
        vec_each (stop, &tracer->stops)
            stop->tid = stop->tid == info.si_pid ? 0 : stop->tid;
        if (parent && tracer->held.resumes_first)
            handle_stop_of(tracer, tracer->held.resumes_first);
        int wait_status;
        struct rusage usage;
        if (wait4(info.si_pid, &wait_status, __WALL, &usage) == plan->pid &&
            !plan->observer->lingers) {
            plan->observer->has_wait_status = true;
            plan->observer->wait_status = wait_status;
            plan->observer->usage = usage;
        }
        if (parent) // It hears of the exit only now.
            stops_catch_woken_threads(&tracer->handler, parent, SIGCHLD);
    }
}

/** Says whether there was any stop or exit to handle. */
static bool handle_waiting(struct tracer *tracer, bool stops_often)
{
    bool has_stops = tracer->stops.count || collect_stops(tracer);
    bool should_reap = !has_stops || !stops_often || ++tracer->rounds % ROUNDS_BETWEEN_REAPS == 0;
    bool has_exits = should_reap && reap_ended(tracer);
    vec_each (stop, &tracer->stops)
        if (stop->tid)
            stops_handle(&tracer->handler, stop->tid, stop->status);
    tracer->stops.count = 0;
    return has_stops || has_exits;
}

static void await_stop(const struct tracer *tracer, int64_t deadline_ns)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    int64_t wait_ns =
        MIN(deadline_ns - clock_now_ns(), tracer->held.pid ? HELD_CHILD_POLL_NS : MAX_SLEEP_NS);
    if (wait_ns > 0)
        sigtimedwait(&children, NULL, &(struct timespec){ .tv_nsec = wait_ns });
}

/**
 * Waking from idle costs more than most system calls take, so the next stop is watched for briefly.
 * That only delays a tracee that needs this CPU, so each miss doubles the rest before the next try.
 */
static bool spin_for_stop(struct tracer *tracer)
{
    if (tracer->spins_to_skip-- > 0)
        return false;
    bool found = false;
    for (int64_t end_ns = clock_now_ns() + SPIN_NS; !found && clock_now_ns() < end_ns;)
        found = collect_stops(tracer);
    tracer->spin_rest = found ? 0 : MIN(2 * tracer->spin_rest + 1, MAX_SPIN_REST);
    tracer->spins_to_skip = tracer->spin_rest / 2;
    return found;
}

/** For a process that is running, and has been attached. */
static struct error *set_breakpoints(struct tracer *tracer, pid_t pid)
{
    AUTO(vec_deinit) address_list addresses = { 0 };
    TRY(breakpoints_install(&tracer->handler.breakpoints, pid, &addresses));
    vec_each (tracee, &tracer->handler.tracees.all) {
        struct traced_process *process = (*tracee)->process;
        if (process->pid != pid || !addresses.count)
            continue;
        vec_resize(&process->breakpoints, addresses.count);
        memcpy(process->breakpoints.at, addresses.at, addresses.count * sizeof *addresses.at);
        (*tracee)->needs_breakpoints = (*tracee)->wants_stop = true;
    }
    return NULL;
}

static void attach_newcomers(struct tracer *tracer)
{
    struct tracee_table *table = &tracer->handler.tracees;
    while (table->woken.count) {
        struct tracee *tracee = tracee_find(table, vec_pop(&table->woken));
        if (tracee && !tracee->is_seized && !attach_woken_thread(table, tracee))
            stops_forget(&tracer->handler, tracee);
    }
    if (!atomic_exchange(&tracer->has_new_processes, false))
        return;
    AUTO(batch_deinit) struct batch batch = { 0 };
    queue_take(&tracer->new_processes, &batch);
    for (const pid_t *pid; (pid = batch_next(&batch));) {
        int failure = attach_process(table, *pid);
        if (failure)
            process_log_refuse(tracer->plan->processes, *pid, failure);
        else if (tracer->plan->options->counted_functions.count)
            error_free(set_breakpoints(tracer, *pid));
    }
}

static void trace_until_stopped(struct tracer *tracer)
{
    const struct capture_plan *plan = tracer->plan;
    struct stop_handler *handler = &tracer->handler;
    bool stops_often = plan->options->syscalls ||
                       (plan->options->counted_functions.count && !plan->count_breakpoint);
    while (!tracer->should_stop) {
        bool was_busy = handle_waiting(tracer, stops_often);
        if (handler->tracees.has_program)
            ticker_run(&handler->ticker);
        attach_newcomers(tracer);
        stops_enforce_deadlines(handler);
        bool expects_stop = (was_busy && stops_often) || handler->ticker.has_interrupted;
        if (!(expects_stop && spin_for_stop(tracer)))
            await_stop(tracer,
                       handler->tracees.has_program ? handler->ticker.next_tick_ns : INT64_MAX);
    }
}

static void finish_reporting(struct tracer *tracer)
{
    struct stop_handler *handler = &tracer->handler;
    struct observer *observer = tracer->plan->observer;
    handle_waiting(tracer, false);
    vec_each (tracee, &handler->tracees.all) {
        syscall_log_finish(&handler->tracees, *tracee);
        ticks_settle(&handler->ticker, *tracee);
        handler->unkept_deadlines += (*tracee)->restart.unkept_deadlines;
    }
    ticker_finish(&handler->ticker);
    handler->tracees.is_detaching = true;
    if (handler->threads_started > 100 &&
        handler->threads_started * THREAD_COST_NS > (clock_now_ns() - tracer->start_ns) / 20)
        observer_warn(
            observer,
            "ptrace stopped each of %s threads and processes as it started, which slowed the "
            "program and adds to the time in clone and fork; the perf engine stops none",
            format_count(handler->threads_started).text);
    if (handler->unkept_deadlines)
        observer_warn(observer,
                      "a socket's time-out started again %s times, as the kernel would not let it "
                      "be read (that needs Linux 5.6, and in Docker --cap-add SYS_PTRACE)",
                      format_count(handler->unkept_deadlines).text);
    struct error *absence = tracer->refusal ? NULL : breakpoints_check_found(&handler->breakpoints);
    if (absence)
        observer_fail(observer, absence);
}

/** Has each thread that still needs the tracer stopped, once that is safe. Says whether any does.
 */
static bool request_last_stops(struct tracee_table *table, bool wants_all)
{
    bool is_needed = false;
    vec_each (each, &table->all) {
        struct tracee *tracee = *each;
        if (!stops_needs_tracer(tracee) &&
            !(wants_all && tracee->is_seized && tracee->ticks.state != THREAD_ZOMBIE))
            continue;
        is_needed = true;
        tracee->wants_stop = tracee->has_breakpoints || !tracee->call.is_inside || wants_all;
    }
    return is_needed;
}

/** A signal that a thread ignores may have woken it, and its stop may be yet to come. */
static bool has_signal_on_its_way(const struct tracee_table *table)
{
    vec_each (each, &table->all) {
        const struct tracee *tracee = *each;
        if (tracee->is_seized && !tracee->is_listening &&
            procfs_signals(tracee->task.tid).pending &&
            strchr("RSt", procfs_stat(tracee->task.tid).state ?: 'X'))
            return true;
    }
    return false;
}

/** By the kernel's account, which holds whatever the tracer's own table says. */
static bool traces_nothing(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 && errno == ECHILD;
}

/** Only threads that would miss the tracer are stopped. The rest never notice that it has gone. */
static void detach_all(struct tracer *tracer)
{
    struct stop_handler *handler = &tracer->handler;
    struct observer *observer = tracer->plan->observer;
    int64_t linger_at_ns = clock_now_ns() + LINGER_AFTER_NS;
    int64_t patience_ends_ns = clock_now_ns() + DETACH_ONE_BY_ONE_NS;
    for (;;) {
        // An ignored signal in the tracer's last instant would break a call, so where they are
        // being sent, threads are detached one by one while they are stopped.
        bool wants_all = handler->saw_ignored_signal && !observer->target_will_be_ended &&
                         clock_now_ns() < patience_ends_ns;
        handler->detaches_in_order = wants_all;
        bool was_busy = handle_waiting(tracer, false);
        if (!request_last_stops(&handler->tracees, wants_all) && !was_busy && !tracer->held.pid &&
            !has_signal_on_its_way(&handler->tracees) && !collect_stops(tracer))
            break;
        if (!linger_at_ns && traces_nothing())
            break;
        if (linger_at_ns && clock_now_ns() > linger_at_ns) {
            if (observer->target_will_be_ended)
                break;
            linger_at_ns = 0;
            handler->ticker.interval_ns = LINGERING_POLL_NS;
            observer->lingers = true;
        }
        ticker_run(&handler->ticker);
        handler->tracees.woken.count = 0;
        stops_enforce_deadlines(handler);
        if (!was_busy && !tracer->stops.count)
            await_stop(tracer, handler->ticker.next_tick_ns);
    }
}

static struct error *attach(struct tracer *tracer)
{
    const struct capture_plan *plan = tracer->plan;
    AUTO(vec_deinit) pid_list attached = { 0 };
    for (size_t i = 0; i < plan->pids.count; i++) {
        pid_t pid = plan->pids.at[i];
        int failure = attach_process(&tracer->handler.tracees, pid);
        if (failure && capture_plan_needs(plan, i, attached.count)) {
            struct restrictions restrictions = restrictions_read(plan->is_launched ? 0 : pid);
            return explain_ptrace_refusal(&restrictions, failure);
        }
        if (failure)
            process_log_refuse(plan->processes, pid, failure);
        else
            vec_push(&attached, pid);
    }
    if (plan->is_launched || !plan->options->counted_functions.count)
        return NULL;
    tracer->handler.breakpoints.processes_left = attached.count;
    vec_each (pid, &attached)
        TRY(set_breakpoints(tracer, *pid));
    return NULL;
}

static void *run_tracer(void *argument)
{
    struct tracer *tracer = argument;
    thread_request_low_latency();
    tracer->refusal = attach(tracer);
    tracer->start_ns = clock_now_ns();
    ticker_init(&tracer->handler.ticker, &tracer->handler.tracees);
    bool is_attached = !tracer->refusal;
    sem_post(&tracer->attached);
    if (is_attached)
        trace_until_stopped(tracer);
    finish_reporting(tracer);
    detach_all(tracer);
    return NULL;
}

struct error *tracer_start(const struct capture_plan *plan, struct tracer **out)
{
    struct tracer *tracer = NEW(struct tracer);
    tracer->plan = tracer->handler.breakpoints.plan = plan;
    tracee_table_init(&tracer->handler.tracees, plan);
    if (plan->options->locks)
        tracer->handler.tracees.locks = lock_watch_create(&tracer->handler.tracees);
    queue_init(&tracer->new_processes, SIZE_MAX);
    sem_init(&tracer->attached, 0, 0);
    struct error *error = thread_start(&tracer->thread, "tracer", run_tracer, tracer);
    if (!error) {
        TEMP_FAILURE_RETRY(sem_wait(&tracer->attached));
        error = tracer->refusal;
    }
    if (error)
        tracer_destroy(tracer);
    else
        *out = tracer;
    return error;
}

void tracer_add_process(struct tracer *tracer, pid_t pid)
{
    *(pid_t *)queue_reserve(&tracer->new_processes, sizeof pid, false) = pid;
    queue_commit(&tracer->new_processes);
    tracer->has_new_processes = true;
}

void tracer_stop(struct tracer *tracer)
{
    tracer->should_stop = true;
    pthread_kill(tracer->thread, SIGCHLD);
    while (tracer->thread && !tracer->plan->observer->lingers) {
        int64_t until_ns = clock_read_ns(CLOCK_REALTIME) + MAX_SLEEP_NS;
        struct timespec until = { until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND };
        if (pthread_timedjoin_np(tracer->thread, NULL, &until) == 0)
            tracer->thread = 0;
    }
}

void tracer_destroy(struct tracer *tracer)
{
    if (tracer->thread)
        pthread_join(tracer->thread, NULL);
    tracer->handler.tracees.is_detaching = true;
    breakpoints_deinit(&tracer->handler.breakpoints);
    tracee_table_deinit(&tracer->handler.tracees);
    lock_watch_destroy(tracer->handler.tracees.locks);
    queue_deinit(&tracer->new_processes);
    vec_deinit(&tracer->stops);
    free(tracer);
}
