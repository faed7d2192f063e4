#include "ptrace/attach.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "ptrace/ticks.h"

static bool seize(struct tracee *tracee)
{
    // No PTRACE_O_EXITKILL: the target must outlive a recorder that is killed.
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                   PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
    return tracee->is_seized = ptrace(PTRACE_SEIZE, tracee->task.tid, NULL, options) == 0;
}

static bool should_wait(const struct tracee *tracee)
{
    struct activity activity = activity_read(tracee);
    return activity.sp && tracee->ticks.schedule.timeslices && call_timeout_ns(&activity.in) &&
           !procfs_status_number(tracee->task.tid, "TracerPid", 0);
}

/** 0, or the errno. */
static int attach_thread(struct tracee_table *table, pid_t tid)
{
    struct tracee *tracee = tracee_adopt(table, tid);
    ticks_begin(tracee);
    tracee->wants_stop =
        !table->plan->is_launched && (table->plan->options->syscalls || tracee->needs_breakpoints);
    if (should_wait(tracee)) {
        tracee->is_seized = false;
        procfs_list_children(tracee->task.pid, tid, &tracee->earlier_children);
    } else if (!seize(tracee)) {
        int failure = errno;
        tracee_remove(table, tracee);
        return failure;
    }
    return 0;
}

int attach_process(struct tracee_table *table, pid_t pid)
{
    AUTO(vec_deinit) pid_list tids = { 0 };
    int failure = ESRCH;
    bool has_any = false;
    // A thread that starts meanwhile is seized with its parent, or on the next look.
    for (bool found_more = true; found_more;) {
        found_more = false;
        procfs_list_threads(pid, &tids);
        vec_each (tid, &tids) {
            if (!tracee_find(table, *tid)) {
                int refusal = attach_thread(table, *tid);
                failure = refusal ?: failure;
                found_more |= !refusal;
            }
            has_any |= tracee_find(table, *tid) != NULL;
        }
    }
    // One that was forked by a tracee is traced already, and its first stop is on its way.
    return has_any || procfs_status_number(pid, "TracerPid", 0) == gettid() ? 0 : failure;
}

static void attach_children(struct tracee_table *table, pid_t pid, pid_t tid,
                            const pid_list *earlier)
{
    AUTO(vec_deinit) pid_list children = { 0 };
    procfs_list_children(pid, tid, &children);
    vec_each (child, &children)
        if (!pid_list_has(earlier, *child) && attach_process(table, *child) == 0)
            attach_children(table, *child, *child, &(pid_list){ 0 });
}

bool attach_woken_thread(struct tracee_table *table, struct tracee *tracee)
{
    pid_t pid = tracee->task.pid;
    if (!seize(tracee))
        return false;
    if (procfs_executable_id(pid) != tracee->process->executable_id)
        tracee = tracee_note_exec(table, pid, tracee->task.tid);
    if ((size_t)procfs_stat(pid).thread_count != tracee->process->thread_count)
        attach_process(table, pid);
    attach_children(table, pid, tracee->task.tid, &tracee->earlier_children);
    return true;
}
