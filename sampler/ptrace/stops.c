#include "ptrace/stops.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>

#include "fireside/base/units.h"
#include "ptrace/sigtrap.h"
#include "ptrace/syscall_log.h"

enum { SYSCALL_STOP = SIGTRAP | 0x80, MOST_CALLS_IN_HANDLER = 256 };

void stops_forget(struct stop_handler *handler, struct tracee *tracee)
{
    handler->unkept_deadlines += tracee->restart.unkept_deadlines;
    ticks_settle(&handler->ticker, tracee);
    tracee_remove(&handler->tracees, tracee);
}

/**
 * Detaching marks a stopped thread as having a signal pending. That would break a call that it is
 * about to enter, so none may be left to stop at an entry.
 */
bool stops_needs_tracer(const struct tracee *tracee)
{
    const struct call_state *call = &tracee->call;
    return tracee->ticks.state != THREAD_ZOMBIE &&
           (tracee->has_breakpoints || tracee->is_interrupted ||
            restart_needs_tracer(&tracee->restart) ||
            (call->is_inside ? call->may_be_disturbed : call->is_watched));
}

static bool logs_calls(const struct stop_handler *handler)
{
    const struct tracee_table *table = &handler->tracees;
    return table->plan->options->syscalls && table->has_program && !table->is_detaching;
}

/** A child is detached after its parent, so that child_exit.h still times its SIGCHLD. */
static bool waits_for_parent(const struct stop_handler *handler, const struct tracee *tracee)
{
    if (!handler->detaches_in_order)
        return false;
    vec_each (other, &handler->tracees.all)
        if ((*other)->task.pid == tracee->process->parent && (*other)->is_seized &&
            (*other)->ticks.state != THREAD_ZOMBIE)
            return true;
    return false;
}

/** True if it was detached. */
static bool try_to_detach(struct stop_handler *handler, struct tracee *tracee, int signal)
{
    pid_t tid = tracee->task.tid;
    // The trap of a breakpoint that it has already hit would kill it, and must be taken first.
    uint64_t pending = procfs_signals(tid).pending;
    if (tracee->has_breakpoints && pending & signal_bit(SIGTRAP))
        return false;
    breakpoints_clear(tracee);
    if (tracee->call.is_inside || restart_needs_tracer(&tracee->restart) ||
        waits_for_parent(handler, tracee))
        return false;
    // A signal that it ignores may have broken its call, which is repaired at that signal's stop.
    if (!signal && pending && !tracee->call.was_stopped)
        return false;
    stops_forget(handler, tracee);
    ptrace(PTRACE_DETACH, tid, NULL, (long)signal);
    return true;
}

/** `thread` is null unless it is between calls, with no signal to deliver. */
static void resume(struct stop_handler *handler, struct tracee *tracee,
                   const struct stopped_thread *thread, int signal)
{
    struct call_state *call = &tracee->call;
    if (handler->tracees.is_detaching && try_to_detach(handler, tracee, signal))
        return;
    breakpoints_update(&handler->breakpoints, tracee, thread);
    handler->has_deadlines |= tracee->restart.phase && tracee->restart.deadline_ns;
    call->is_watched = logs_calls(handler) || tracee->restart.phase || call->is_inside ||
                       call->credit > 0 || tracee->has_breakpoints || tracee->needs_breakpoints ||
                       handler->tracees.is_detaching;
    call->has_left &= call->is_watched;
    ptrace(call->is_watched ? PTRACE_SYSCALL : PTRACE_CONT, tracee->task.tid, NULL, (long)signal);
}

static bool read_stop(const struct tracee *tracee, bool is_at_call, struct stopped_thread *thread)
{
    const struct call_state *call = &tracee->call;
    return stopped_thread_read(tracee->task.pid, tracee->task.tid, is_at_call,
                               call->is_inside || call->has_left ? &call->last : NULL, thread);
}

static bool read_thread(const struct tracee *tracee, struct stopped_thread *thread)
{
    return read_stop(tracee, false, thread);
}

/**
 * Where the kernel forgets calls, a thread that is back from a handler looks as if it had just left
 * the call that the signal broke. So it is watched until it has returned, and made another.
 */
static void await_sigreturn(struct tracee *tracee)
{
    tracee->call.awaits_sigreturn = true;
    tracee->call.credit = MOST_CALLS_IN_HANDLER; // It may leave by longjmp instead.
}

static void note_entry(struct stop_handler *handler, struct tracee *tracee,
                       const struct stopped_thread *thread)
{
    struct call_state *call = &tracee->call;
    call->is_inside = true;
    call->has_left = call->was_stopped = false;
    call->may_be_disturbed = tracee->is_interrupted;
    call->has_stack = false;
    call->registers = thread->registers;
    call->last = thread->in.call;
    call->entered_ns = clock_now_ns();
    call->credit -= call->credit > 0;
    restart_at_entry(&tracee->restart);
    if (logs_calls(handler) && !tracee->restart.does_remainder)
        syscall_log_entry(&handler->tracees, tracee, thread->in.call.number);
}

/** A transfer's time-out starts again whenever it makes progress, so only its last sleep counts. */
static struct wait_start find_wait_start(const struct tracee *tracee,
                                         const struct stopped_thread *thread)
{
    const struct call_state *call = &tracee->call;
    bool was_seen = call->is_inside || call->has_left;
    if (was_seen && thread->in.call.result <= 0)
        return (struct wait_start){ call->entered_ns, true };
    int64_t asleep_ns = ticks_asleep_since(tracee, thread);
    return (struct wait_start){ MAX(asleep_ns, was_seen ? call->entered_ns : 0), false };
}

static void handle_syscall_exit(struct stop_handler *handler, struct tracee *tracee,
                                struct stopped_thread *thread)
{
    struct call_state *call = &tracee->call;
    bool was_disturbed = call->may_be_disturbed || tracee->is_interrupted;
    if (tracee->restart.phase || call_may_be_incomplete(&thread->in.call)) {
        struct wait_start start = { call->entered_ns, true };
        if (was_disturbed || tracee->restart.phase || !call->is_inside)
            start = find_wait_start(tracee, thread);
        restart_at_exit(&tracee->restart, thread, was_disturbed, start);
    }
    if (!tracee->restart.does_remainder)
        syscall_log_exit(&handler->tracees, tracee, thread->in.call.result);
    ticks_note_stop(&handler->ticker, tracee, thread);
    if (!call->is_inside)
        call->entered_ns = clock_now_ns();
    call->is_inside = call->may_be_disturbed = false;
    call->has_left = true;
    call->last = thread->in.call;
    if (call->awaits_sigreturn && thread->in.call.number < 0) {
        call->awaits_sigreturn = false;
        tracee_watch_calls(tracee);
    }
    if (tracee->has_breakpoints)
        sigtrap_note_call_exit(tracee, thread);
    resume(handler, tracee, thread, 0);
}

/** Entries and exits alternate, so the kernel is asked only when one may have been missed. */
static bool is_at_entry(const struct tracee *tracee, const struct stopped_thread *thread)
{
    if (tracee->call.is_inside || tracee->call.has_left)
        return tracee->call.has_left;
    struct __ptrace_syscall_info info = { 0 };
    if (ptrace(PTRACE_GET_SYSCALL_INFO, tracee->task.tid, sizeof info, &info) > 0)
        return info.op == PTRACE_SYSCALL_INFO_ENTRY;
    return thread->in.call.result == -ENOSYS; // Before Linux 5.3, only this preset result tells.
}

static void handle_syscall(struct stop_handler *handler, struct tracee *tracee)
{
    struct stopped_thread thread;
    if (!read_stop(tracee, true, &thread))
        return;
    if (!is_at_entry(tracee, &thread)) {
        handle_syscall_exit(handler, tracee, &thread);
        return;
    }
    note_entry(handler, tracee, &thread);
    ticks_note_stop(&handler->ticker, tracee, NULL);
    resume(handler, tracee, NULL, 0);
}

/** The kernel drops these unless the thread is traced. */
static bool is_ignored(struct signal_sets signals, int signal)
{
    uint64_t by_default =
        signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH);
    return (signals.ignored | (by_default & ~signals.caught)) & signal_bit(signal);
}

void stops_catch_woken_threads(struct stop_handler *handler, pid_t pid, int signal)
{
    const struct tracee *first = tracee_find(&handler->tracees, pid);
    if (!first || first->process->thread_count == 1 || !is_ignored(procfs_signals(pid), signal))
        return;
    vec_each (each, &handler->tracees.all) {
        struct tracee *tracee = *each;
        if (tracee->process != first->process || tracee->call.is_watched ||
            tracee->is_interrupted || !activity_read(tracee).is_running)
            continue;
        tracee_interrupt(tracee);
        tracee->ticks.may_have_been_woken = true;
    }
}

static void handle_signal(struct stop_handler *handler, struct tracee *tracee, int signal)
{
    struct stopped_thread thread;
    if (!read_thread(tracee, &thread))
        return;
    if (sigtrap_is_breakpoint(tracee, &thread, &signal)) {
        ticks_note_stop(&handler->ticker, tracee, &thread);
        int fault = breakpoints_step_past(tracee);
        breakpoints_hit(&handler->breakpoints, &handler->tracees, tracee, &thread);
        signal = signal ?: fault;
        resume(handler, tracee, signal ? NULL : &thread, signal);
        return;
    }
    bool may_be_broken = tracee->restart.phase || call_may_be_incomplete(&thread.in.call);
    bool is_harmless = (may_be_broken || !handler->saw_ignored_signal) &&
                       is_ignored(procfs_signals(tracee->task.tid), signal);
    handler->saw_ignored_signal |= is_harmless;
    if (may_be_broken && !is_harmless)
        restart_cancel(&tracee->restart, &thread);
    else if (may_be_broken && !tracee->call.was_stopped &&
             restart_repair(&tracee->restart, &thread, find_wait_start(tracee, &thread)))
        tracee_watch_calls(tracee);
    if (handler->saw_ignored_signal && signal != SIGCHLD) // That one is known of sooner.
        stops_catch_woken_threads(handler, tracee->task.pid, signal);
    syscall_log_signal(&handler->tracees, tracee);
    ticks_note_stop(&handler->ticker, tracee, &thread);
    if (cpu.forgets_calls && !is_harmless && thread.in.call.number >= 0)
        await_sigreturn(tracee);
    if (tracee->has_breakpoints)
        sigtrap_note_delivery(tracee, signal);
    resume(handler, tracee, NULL, signal);
}

static void repair_after_interrupt(struct tracee *tracee, struct stopped_thread *thread)
{
    // An interrupt that came after the call's exit was seen cannot have changed its result.
    if (thread->in.call.number < 0 || tracee->call.was_stopped ||
        (tracee->call.has_left && tracee->is_interrupted))
        return;
    bool was_running = tracee->is_interrupted && !tracee->ticks.was_interrupted_asleep;
    bool was_broken = result_asks_for_restart(thread->in.call.result);
    if (call_may_be_incomplete(&thread->in.call)) {
        struct wait_start start = find_wait_start(tracee, thread);
        // It was awake, so unless a signal woke it, this is a call that it has only just entered.
        if (was_running && thread->in.call.result < 0 && !tracee->ticks.may_have_been_woken &&
            !procfs_signals(tracee->task.tid).pending)
            start.time_ns = clock_now_ns();
        was_broken = restart_repair(&tracee->restart, thread, start);
    }
    if (was_broken && was_running)
        tracee_watch_calls(tracee);
}

/** It was interrupted, or has just started, or its process has been stopped or continued. */
static void handle_pause(struct stop_handler *handler, struct tracee *tracee, int signal)
{
    struct stopped_thread thread;
    if (!read_thread(tracee, &thread))
        return;
    bool is_job_control = signal != SIGTRAP;
    if (is_job_control) {
        restart_cancel(&tracee->restart, &thread);
        tracee->call.was_stopped = true;
        tracee_watch_calls(tracee); // The next entry ends `was_stopped`.
    }
    repair_after_interrupt(tracee, &thread);
    ticks_note_stop(&handler->ticker, tracee, &thread);
    if (!is_job_control)
        sigtrap_note_pause(tracee, &thread);
    if (is_job_control && !handler->tracees.is_detaching) {
        tracee->ticks.state = THREAD_UNKNOWN;
        tracee->is_listening = true;
        ptrace(PTRACE_LISTEN, tracee->task.tid, NULL, NULL); // It stays stopped until SIGCONT.
    } else {
        resume(handler, tracee, &thread, 0);
    }
}

static pid_t event_tid(pid_t tid)
{
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
    return (pid_t)message;
}

static void handle_exec(struct stop_handler *handler, pid_t pid)
{
    struct tracee_table *table = &handler->tracees;
    bool is_first = !table->has_program;
    struct tracee *tracee = tracee_note_exec(table, pid, event_tid(pid));
    struct stopped_thread thread;
    if (is_first) {
        ticker_init(&handler->ticker, table);
        if (logs_calls(handler) && read_thread(tracee, &thread)) // The first call is this exec.
            note_entry(handler, tracee, &thread);
    }
    if (table->plan->options->counted_functions.count && !table->is_detaching)
        breakpoints_await_entry(tracee);
    ticks_settle(&handler->ticker, tracee);
    tracee->is_interrupted = tracee->ticks.awaits_sample = false;
    resume(handler, tracee, NULL, 0);
}

static void handle_clone(struct stop_handler *handler, struct tracee *parent)
{
    // The child's own first stop may have come already, and it may even have ended since.
    pid_t child = event_tid(parent->task.tid);
    if (!tracee_find(&handler->tracees, child) && !procfs_has_ended(child))
        tracee_adopt(&handler->tracees, child)->is_interrupted = true; // While its parent is known.
    handler->threads_started++;
    struct stopped_thread thread;
    if (!read_thread(parent, &thread))
        return;
    ticks_note_stop(&handler->ticker, parent, parent->call.is_inside ? NULL : &thread);
    resume(handler, parent, NULL, 0);
}

void stops_handle(struct stop_handler *handler, pid_t tid, int status)
{
    int event = status >> 8, signal = status & 0xff;
    if (event == PTRACE_EVENT_EXEC) {
        handle_exec(handler, tid);
        return;
    }
    struct tracee *tracee = tracee_adopt(&handler->tracees, tid);
    if (tracee->logged.phase == CALL_FOUND_WAITING)
        syscall_log_finish(&handler->tracees, tracee);
    if (signal == SYSCALL_STOP)
        handle_syscall(handler, tracee);
    else if (event == PTRACE_EVENT_STOP)
        handle_pause(handler, tracee, signal);
    else if (event)
        handle_clone(handler, tracee);
    else
        handle_signal(handler, tracee, signal);
}

void stops_enforce_deadlines(struct stop_handler *handler)
{
    if (!handler->has_deadlines)
        return;
    handler->has_deadlines = false;
    int64_t now_ns = clock_now_ns();
    vec_each (tracee, &handler->tracees.all) {
        const struct restart *restart = &(*tracee)->restart;
        if (!restart->phase || !restart->deadline_ns)
            continue;
        handler->has_deadlines = true;
        if (restart->phase == RESTART_IN_CALL && now_ns >= restart->deadline_ns)
            tracee_interrupt(*tracee);
    }
}
