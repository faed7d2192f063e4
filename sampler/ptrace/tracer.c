#include "ptrace/tracer.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "capture/permissions.h"
#include "capture/thread.h"
#include "fireside/base/units.h"
#include "ptrace/breakpoints.h"
#include "ptrace/syscall_log.h"
#include "ptrace/ticks.h"

#define MAX_SLEEP_NS (10 * NS_PER_MS)
#define DETACH_DEADLINE_NS NS_PER_SECOND
#define SPIN_NS (30 * NS_PER_US)

enum {
    // No PTRACE_O_EXITKILL: the target must outlive a recorder that is killed.
    OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
              PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC,
    SYSCALL_STOP = SIGTRAP | 0x80,
    MAX_SPIN_REST = 127,
};

struct stop {
    pid_t tid;
    int wait_status;
};

struct tracer {
    const struct capture_plan *plan;
    struct tracee_table tracees;
    struct ticker ticker;
    struct breakpoints breakpoints;
    VEC(struct stop) stops;
    int spin_rest, spins_to_skip;
    bool is_detaching;

    pthread_t thread;
    sem_t attached;
    struct error *refusal;
    atomic_bool should_stop;
};

static void remove_tracee(struct tracer *tracer, struct tracee *tracee)
{
    ticks_note_vanished_stack(&tracer->ticker, tracee);
    tracee_remove(&tracer->tracees, tracee);
}

/** Whether the thread would come to harm if the tracer were to vanish now. */
static bool depends_on_tracer(const struct tracee *tracee)
{
    return tracee->ticks.state != THREAD_ZOMBIE &&
           (tracee->has_breakpoints || tracee->is_interrupted || tracee->restart.done_bytes);
}

/** True if it was detached. `thread` is null at a stop where its call cannot be changed. */
static bool try_to_detach(struct tracer *tracer, struct tracee *tracee,
                          struct stopped_thread *thread, int signal)
{
    pid_t tid = tracee->task.tid;
    if (thread)
        restart_cancel(&tracee->restart, thread);
    // The trap of a breakpoint that it has already hit would kill it, and must be taken first.
    if (tracee->has_breakpoints && procfs_signal_is_pending(tid, SIGTRAP))
        return false;
    breakpoints_clear(tracee);
    if (tracee->restart.phase) {
        tracee_interrupt(tracee);
        return false;
    }
    syscall_log_finish(&tracer->tracees, tracee);
    remove_tracee(tracer, tracee);
    ptrace(PTRACE_DETACH, tid, NULL, (long)signal);
    return true;
}

static void resume(struct tracer *tracer, struct tracee *tracee, struct stopped_thread *thread,
                   int signal)
{
    if (tracer->is_detaching && try_to_detach(tracer, tracee, thread, signal))
        return;
    breakpoints_update(&tracer->breakpoints, tracee);
    bool watches_calls =
        (tracer->plan->options->syscalls && tracer->tracees.has_program) || tracee->restart.phase;
    tracee->last_stop_was_exit &= watches_calls;
    ptrace(watches_calls ? PTRACE_SYSCALL : PTRACE_CONT, tracee->task.tid, NULL, (long)signal);
}

/** On failure the thread has been killed, and its end will be reported next. */
static bool read_thread(const struct tracee *tracee, struct stopped_thread *thread)
{
    thread->tid = tracee->task.tid;
    return cpu_read_thread(thread->tid, &thread->registers, &thread->call);
}

static void handle_syscall_entry(struct tracer *tracer, struct tracee *tracee,
                                 struct stopped_thread *thread)
{
    tracee->call.may_be_disturbed = tracee->is_interrupted;
    restart_at_entry(&tracee->restart, thread);
    bool is_logged = tracer->plan->options->syscalls && !tracer->is_detaching &&
                     !(tracee->restart.phase == RESTART_IN_CALL && tracee->restart.done_bytes);
    if (is_logged)
        syscall_log_entry(&tracer->tracees, tracee, thread->call.number, &thread->registers);
    else if (tracee->restart.phase == RESTART_IN_CALL) // It is not stopped again until it returns.
        tracee_read_stack(&tracer->tracees, tracee, &thread->registers);
    ticks_note_stop(&tracer->ticker, tracee, is_logged ? NULL : thread);
}

static void handle_syscall_exit(struct tracer *tracer, struct tracee *tracee,
                                struct stopped_thread *thread)
{
    restart_at_exit(&tracee->restart, thread, tracee->call.start_ns);
    bool was_logged = tracee->call.phase == CALL_ENTERED;
    syscall_log_exit(&tracer->tracees, tracee, thread->call.result);
    ticks_note_stop(&tracer->ticker, tracee, was_logged ? NULL : thread);
    // A transfer can be made to go on only from a stop of the other kind.
    if (tracee->call.may_be_disturbed && call_came_back_short(thread->tid, &thread->call))
        tracee_interrupt(tracee);
    tracee->call.may_be_disturbed = false;
}

/** Entries and exits take turns, so the kernel is asked only when one may have been missed. */
static bool is_at_entry(const struct tracee *tracee, const struct stopped_thread *thread)
{
    if (tracee->call.phase == CALL_ENTERED || tracee->restart.phase == RESTART_IN_CALL)
        return false;
    if (tracee->last_stop_was_exit)
        return true;
    struct __ptrace_syscall_info info = { 0 };
    if (ptrace(PTRACE_GET_SYSCALL_INFO, thread->tid, sizeof info, &info) > 0)
        return info.op == PTRACE_SYSCALL_INFO_ENTRY;
    return thread->call.result == -ENOSYS; // Before Linux 5.3, only this preset result tells.
}

static void handle_syscall(struct tracer *tracer, struct tracee *tracee)
{
    struct stopped_thread thread;
    if (!read_thread(tracee, &thread))
        return;
    tracee->last_stop_was_exit = !is_at_entry(tracee, &thread);
    if (tracee->last_stop_was_exit)
        handle_syscall_exit(tracer, tracee, &thread);
    else
        handle_syscall_entry(tracer, tracee, &thread);
    resume(tracer, tracee, NULL, 0);
}

static bool is_breakpoint(const struct tracee *tracee, int signal)
{
    siginfo_t info;
    return signal == SIGTRAP && tracee->has_breakpoints &&
           ptrace(PTRACE_GETSIGINFO, tracee->task.tid, NULL, &info) == 0 &&
           info.si_code == TRAP_HWBKPT;
}

/** A signal is about to be delivered, or the thread was interrupted, or its process is stopping. */
static void handle_pause(struct tracer *tracer, struct tracee *tracee, int signal, bool is_delivery)
{
    struct stopped_thread thread;
    if (!read_thread(tracee, &thread))
        return;
    if (is_delivery)
        syscall_log_signal(&tracer->tracees, tracee);
    restart_at_stop(&tracee->restart, &thread, is_delivery, ticks_asleep_since(tracee));
    ticks_note_stop(&tracer->ticker, tracee, &thread);
    if (is_delivery && is_breakpoint(tracee, signal)) {
        breakpoints_hit(&tracer->breakpoints, &tracer->tracees, tracee, &thread.registers);
        signal = 0;
    }
    bool is_job_control = !is_delivery && signal != SIGTRAP;
    if (is_job_control && !tracer->is_detaching) {
        tracee->ticks.state = THREAD_UNKNOWN;
        ptrace(PTRACE_LISTEN, thread.tid, NULL, NULL); // It stays stopped until SIGCONT.
    } else {
        resume(tracer, tracee, &thread, is_delivery ? signal : 0);
    }
}

static pid_t event_tid(pid_t tid)
{
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
    return (pid_t)message;
}

static void handle_exec(struct tracer *tracer, pid_t pid)
{
    bool is_first = !tracer->tracees.has_program;
    struct tracee *tracee = tracee_note_exec(&tracer->tracees, pid, event_tid(pid));
    struct stopped_thread thread;
    if (is_first) {
        ticker_init(&tracer->ticker, &tracer->tracees);
        ticks_begin(tracee);
        if (tracer->plan->options->syscalls &&
            read_thread(tracee, &thread)) // The first call is this exec.
            syscall_log_entry(&tracer->tracees, tracee, thread.call.number, &thread.registers);
    }
    if (tracer->plan->options->counted_functions.count)
        breakpoints_await_entry(tracee);
    ticks_note_vanished_stack(&tracer->ticker, tracee);
    resume(tracer, tracee, NULL, 0);
}

static void handle_clone(struct tracer *tracer, struct tracee *parent)
{
    // The child's own first stop may have come already, and it may even have ended since.
    pid_t child = event_tid(parent->task.tid);
    if (tracer->plan->options->counted_functions.count && !tracer->is_detaching &&
        procfs_stat(child).state)
        tracee_adopt(&tracer->tracees, child); // While its parent's breakpoints are known.
    struct stopped_thread thread;
    if (!read_thread(parent, &thread))
        return;
    ticks_note_stop(&tracer->ticker, parent, parent->call.phase == CALL_ENTERED ? NULL : &thread);
    resume(tracer, parent, NULL, 0);
}

static void handle_exit_stop(struct tracer *tracer, struct tracee *tracee)
{
    ticks_note_exit_stop(&tracer->ticker, tracee);
    resume(tracer, tracee, NULL, 0);
}

static void handle_end(struct tracer *tracer, pid_t tid, int wait_status)
{
    if (tid == tracer->plan->pid) {
        tracer->plan->observer->has_wait_status = true;
        tracer->plan->observer->wait_status = wait_status;
    }
    struct tracee *tracee = tracee_find(&tracer->tracees, tid);
    if (tracee)
        remove_tracee(tracer, tracee);
}

static void handle(struct tracer *tracer, pid_t tid, int wait_status)
{
    int event = wait_status >> 16, signal = WSTOPSIG(wait_status);
    if (!WIFSTOPPED(wait_status))
        handle_end(tracer, tid, wait_status);
    else if (event == PTRACE_EVENT_EXEC)
        handle_exec(tracer, tid);
    else if (signal == SYSCALL_STOP)
        handle_syscall(tracer, tracee_adopt(&tracer->tracees, tid));
    else if (event == PTRACE_EVENT_EXIT)
        handle_exit_stop(tracer, tracee_adopt(&tracer->tracees, tid));
    else if (event && event != PTRACE_EVENT_STOP)
        handle_clone(tracer, tracee_adopt(&tracer->tracees, tid));
    else
        handle_pause(tracer, tracee_adopt(&tracer->tracees, tid), signal, !event);
}

/**
 * Takes the stops that are waiting, and says whether there was any. All are taken before one is
 * handled, because waitpid always looks at the threads in the same order and would starve the last.
 */
static bool collect_stops(struct tracer *tracer)
{
    struct stop stop;
    // Each thread has one stop at most, and only a stop of another kind can tell of a new thread.
    for (size_t syscall_stops = 0; syscall_stops < MAX(tracer->tracees.all.count, 1);) {
        struct rusage usage;
        stop.tid = wait4(-1, &stop.wait_status, __WALL | WNOHANG, &usage);
        if (stop.tid <= 0)
            break;
        if (stop.tid == tracer->plan->pid)
            tracer->plan->observer->usage = usage;
        syscall_stops += WIFSTOPPED(stop.wait_status) && WSTOPSIG(stop.wait_status) == SYSCALL_STOP;
        vec_push(&tracer->stops, stop);
    }
    return tracer->stops.count;
}

/** Says whether there was any stop to handle. */
static bool handle_waiting(struct tracer *tracer)
{
    if (!tracer->stops.count && !collect_stops(tracer))
        return false;
    vec_each (stop, &tracer->stops)
        handle(tracer, stop->tid, stop->wait_status);
    tracer->stops.count = 0;
    return true;
}

static void await_stop(int64_t deadline_ns)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    int64_t wait_ns = MIN(deadline_ns - clock_now_ns(), MAX_SLEEP_NS);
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

static void trace_until_stopped(struct tracer *tracer)
{
    const struct capture_plan *plan = tracer->plan;
    bool stops_often = plan->options->syscalls ||
                       (plan->options->counted_functions.count && !plan->count_breakpoint);
    while (!tracer->should_stop) {
        bool was_busy = handle_waiting(tracer);
        if (tracer->tracees.has_program)
            ticker_run(&tracer->ticker);
        if (!(was_busy && stops_often && spin_for_stop(tracer)))
            await_stop(tracer->tracees.has_program ? tracer->ticker.next_tick_ns : INT64_MAX);
    }
}

/** Only threads that would miss the tracer are stopped. The rest never notice that it has gone. */
static void detach_all(struct tracer *tracer)
{
    struct tracee_table *table = &tracer->tracees;
    tracer->is_detaching = true;
    int64_t deadline_ns = clock_now_ns() + DETACH_DEADLINE_NS;
    for (bool is_needed = true; is_needed && clock_now_ns() < deadline_ns;) {
        is_needed = handle_waiting(tracer);
        bool is_idle = !is_needed;
        vec_each (tracee, &table->all) {
            if (depends_on_tracer(*tracee)) {
                tracee_interrupt(*tracee);
                is_needed = true;
            }
        }
        if (is_needed && is_idle)
            await_stop(deadline_ns);
    }
    while (table->all.count) {
        syscall_log_finish(table, vec_last(&table->all));
        remove_tracee(tracer, vec_last(&table->all));
    }
}

/** 0, or the errno. A thread that starts meanwhile is seized with its parent, or on the next look.
 */
static int seize_all(struct tracer *tracer)
{
    AUTO(vec_deinit) pid_list tids = { 0 };
    long options = OPTIONS | (ticker_counts_cpu_time(&tracer->ticker) ? PTRACE_O_TRACEEXIT : 0);
    int failure = ESRCH;
    for (bool found_more = true; found_more;) {
        found_more = false;
        procfs_list_threads(tracer->plan->pid, &tids);
        vec_each (tid, &tids) {
            if (tracee_find(&tracer->tracees, *tid))
                continue;
            if (ptrace(PTRACE_SEIZE, *tid, NULL, options) != 0) {
                failure = errno;
                continue;
            }
            ticks_begin(tracee_adopt(&tracer->tracees, *tid));
            found_more = true;
        }
    }
    return tracer->tracees.all.count ? 0 : failure;
}

static struct error *attach(struct tracer *tracer)
{
    const struct capture_plan *plan = tracer->plan;
    int failure = seize_all(tracer);
    if (failure) {
        struct restrictions restrictions = restrictions_read(plan->is_launched ? 0 : plan->pid);
        return explain_ptrace_refusal(&restrictions, failure);
    }
    if (plan->is_launched)
        return NULL;
    struct traced_process *process = tracer->tracees.processes.at[0];
    if (plan->options->counted_functions.count)
        TRY(breakpoints_install(&tracer->breakpoints, plan->pid, &process->breakpoints));
    vec_each (tracee, &tracer->tracees.all) {
        (*tracee)->needs_breakpoints = process->breakpoints.count;
        if (plan->options->syscalls || process->breakpoints.count)
            tracee_interrupt(*tracee);
    }
    return NULL;
}

static void *run_tracer(void *argument)
{
    struct tracer *tracer = argument;
    thread_request_low_latency();
    tracee_table_init(&tracer->tracees, tracer->plan);
    ticker_init(&tracer->ticker, &tracer->tracees);
    bool is_attached = !(tracer->refusal = attach(tracer));
    sem_post(&tracer->attached);
    if (is_attached)
        trace_until_stopped(tracer);
    detach_all(tracer);
    ticker_finish(&tracer->ticker);
    struct error *absence = breakpoints_check_found(&tracer->breakpoints);
    if (absence)
        observer_fail(tracer->plan->observer, absence);
    breakpoints_deinit(&tracer->breakpoints);
    tracee_table_deinit(&tracer->tracees);
    vec_deinit(&tracer->stops);
    return NULL;
}

struct error *tracer_start(const struct capture_plan *plan, struct tracer **out)
{
    AUTO(free) struct tracer *tracer = NEW(struct tracer);
    tracer->plan = plan;
    tracer->breakpoints = (struct breakpoints){ .plan = plan };
    sem_init(&tracer->attached, 0, 0);
    TRY(thread_start(&tracer->thread, "tracer", run_tracer, tracer));
    TEMP_FAILURE_RETRY(sem_wait(&tracer->attached));
    if (tracer->refusal) {
        pthread_join(tracer->thread, NULL);
        return tracer->refusal;
    }
    *out = TAKE(tracer);
    return NULL;
}

void tracer_stop(struct tracer *tracer)
{
    tracer->should_stop = true;
    pthread_kill(tracer->thread, SIGCHLD);
    pthread_join(tracer->thread, NULL);
    free(tracer);
}
