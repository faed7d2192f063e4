#include "ptrace/child_exit.h"

#include <signal.h>

#include "fireside/base/units.h"
#include "ptrace/ticks.h"

// A thread that stops at each call may do so at any instant, so it is given this long to sleep.
#define MAX_PARENT_RUN_NS (500 * NS_PER_US)
#define MAX_HOLD_NS NS_PER_SECOND

static bool has_child(const struct tracee *tracee, pid_t child)
{
    AUTO(vec_deinit) pid_list children = { 0 };
    procfs_list_children(tracee->task.pid, tracee->task.tid, &children);
    return pid_list_has(&children, child);
}

/** Null unless it is traced and has other threads beside it. */
static struct tracee *find_parent_thread(const struct tracee_table *table,
                                         const struct traced_process *child)
{
    struct traced_process *parent = tracee_find_process(table, child->parent);
    if (!parent || procfs_stat(parent->pid).thread_count <= 1)
        return NULL;
    struct tracee *last = tracee_find(table, parent->forking_tid);
    if (last && has_child(last, child->pid))
        return last;
    vec_each (tracee, &table->all) {
        if ((*tracee)->process == parent && has_child(*tracee, child->pid)) {
            parent->forking_tid = (*tracee)->task.tid;
            return *tracee;
        }
    }
    return NULL;
}

static bool can_take_signal_asleep(struct tracee *parent)
{
    struct activity activity = activity_read(parent);
    if (activity.is_running)
        return false;
    if (parent->call.is_watched || call_is_restarted_by_kernel(activity.in.call.number))
        return procfs_stat(parent->task.tid).state != 't';
    // The signal would break this call anyway. Once repaired, it cannot end without a stop.
    tracee_watch_calls(parent);
    tracee_interrupt(parent);
    parent->ticks.was_interrupted_asleep = parent->is_interrupted;
    return false;
}

static bool can_take_signal(struct held_child *held, struct tracee *parent)
{
    struct schedule schedule = schedule_read(parent);
    char state = procfs_stat(parent->task.tid).state;
    bool stays_awake = schedule.runtime_ns - held->parent_runtime_ns > MAX_PARENT_RUN_NS;
    if (parent->is_interrupted)
        return false;
    if (state == 't' && parent->call.is_watched && stays_awake)
        held->resumes_first = parent->task.tid;
    if (state == 't')
        return held->resumes_first;
    if (state != 'R')
        return can_take_signal_asleep(parent);
    // Until it has had a CPU again, it counts as having the signal that its last stop was for.
    return !schedule.timeslices || (schedule.timeslices != parent->ticks.stop_timeslices &&
                                    (!parent->call.is_watched || stays_awake));
}

/** Then none can leave a call without a stop. */
static bool are_all_watched(const struct tracee_table *table, const struct traced_process *process)
{
    vec_each (tracee, &table->all)
        if ((*tracee)->process == process && !(*tracee)->call.is_watched)
            return false;
    return !table->is_detaching;
}

/**
 * The thread that forked may stop just as the signal is sent, and another then wakes. Its call can
 * be repaired only if it is traced. Says whether all are, and has the rest seized.
 */
static bool seize_sleepers(struct tracee_table *table, const struct traced_process *process)
{
    bool are_all_seized = true;
    vec_each (tracee, &table->all) {
        if ((*tracee)->process == process && !(*tracee)->is_seized && !table->is_detaching) {
            vec_push(&table->woken, (*tracee)->task.tid);
            are_all_seized = false;
        }
    }
    return are_all_seized;
}

static bool should_hold(struct held_child *held, struct tracee_table *table,
                        const struct traced_process *child)
{
    struct tracee *parent = find_parent_thread(table, child);
    if (!parent || !parent->is_seized || parent->is_listening ||
        are_all_watched(table, parent->process))
        return false;
    // One that is caught or blocked does the same with no tracer, and with SIG_IGN none is sent.
    struct signal_sets signals = procfs_signals(parent->task.tid);
    if ((signals.caught | signals.blocked | signals.ignored) & signal_bit(SIGCHLD))
        return false;
    if (held->pid != child->pid)
        *held = (struct held_child){ .pid = child->pid,
                                     .since_ns = clock_now_ns(),
                                     .parent_runtime_ns = schedule_read(parent).runtime_ns };
    return clock_now_ns() - held->since_ns < MAX_HOLD_NS &&
           (!seize_sleepers(table, parent->process) || signals.pending ||
            !can_take_signal(held, parent));
}

bool child_may_be_reaped(struct held_child *held, struct tracee_table *table,
                         const struct traced_process *child)
{
    held->resumes_first = 0;
    if (!should_hold(held, table, child))
        held->pid = 0;
    return !held->pid;
}
