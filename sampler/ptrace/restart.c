#include "ptrace/restart.h"

#include <errno.h>

#include "fireside/base/units.h"
#include "process/process_memory.h"

// A time-out may always end this late, as the kernel rounds it up and then has to find a CPU.
#define USUAL_LATENESS_NS (2 * NS_PER_MS)
#define TIMEOUT_SLACK_NS (15 * NS_PER_MS)

static void set_result(struct stopped_thread *thread, int64_t result)
{
    thread->in.call.result = result;
    cpu_write_result(thread->in.tid, &thread->in.call);
}

/** False if the call's time is up. */
static bool set_deadline(struct restart *restart, const struct stopped_thread *thread,
                         struct wait_start start)
{
    int64_t timeout_ns = call_timeout_ns(&thread->in), now_ns = clock_now_ns();
    bool was_cut = thread->in.call.result == -EINTR;
    // An earlier call would have timed out by now, so this is a new one.
    if (was_cut && !start.is_certain && now_ns > start.time_ns + timeout_ns)
        start.time_ns = now_ns;
    restart->since_ns = start.time_ns;
    restart->deadline_ns = timeout_ns > 0 ? start.time_ns + timeout_ns : 0;
    restart->late_ns = now_ns - start.time_ns;
    restart->unkept_deadlines +=
        was_cut && timeout_ns == TIMEOUT_UNKNOWN && restart->late_ns > USUAL_LATENESS_NS;
    // A transfer that timed out looks like one that was cut short. Its wait is seen to begin a
    // little after it did, and may end a tick early.
    return !restart->deadline_ns ||
           now_ns + (was_cut ? 0 : MIN(TIMEOUT_SLACK_NS, timeout_ns / 2)) < restart->deadline_ns;
}

static void start_again(struct restart *restart, struct stopped_thread *thread,
                        struct wait_start start)
{
    bool has_time = set_deadline(restart, thread, start);
    set_result(thread, has_time ? -ERESTARTNOHAND : call_timeout_result(thread->in.call.number));
    // A kernel that has forgotten the call cannot make it fail if a handler is to run first.
    if (has_time && (restart->deadline_ns || cpu.forgets_calls))
        restart->phase = RESTART_AWAITED;
}

static bool start_remainder(struct restart *restart, struct stopped_thread *thread,
                            struct wait_start start)
{
    pid_t tid = thread->in.tid;
    if (!call_find_remainder(&thread->in, &restart->remainder) ||
        !set_deadline(restart, thread, start) ||
        !cpu_save_registers(tid, &thread->in.call, &restart->saved))
        return false;
    restart->original = thread->in.call;
    restart->phase = RESTART_AWAITED;
    restart->does_remainder = true;
    return cpu_rewind_syscall(tid, &restart->remainder.call, thread->registers.value[cpu.pc]);
}

bool restart_repair(struct restart *restart, struct stopped_thread *thread, struct wait_start start)
{
    if (restart->phase || !call_may_be_incomplete(&thread->in.call))
        return false;
    if (thread->in.call.result > 0)
        return start_remainder(restart, thread, start);
    start_again(restart, thread, start);
    return true;
}

/** Puts the registers back, with the result of all the parts together. */
static void conclude_remainder(struct restart *restart, struct stopped_thread *thread, int64_t done)
{
    pid_t tid = thread->in.tid;
    uint32_t length;
    uint64_t length_addr = restart->remainder.length_addr;
    if (length_addr && read_process_memory(tid, length_addr, &length, sizeof length))
        write_thread_memory(tid, length_addr, &(uint32_t){ length + (uint32_t)done },
                            sizeof length);
    cpu_restore_registers(tid, &restart->saved);
    cpu_read_thread(tid, false, NULL, &thread->registers, NULL);
    thread->in.call = restart->original;
    set_result(thread, restart->original.result + (length_addr ? 0 : done));
    restart->does_remainder = false;
}

void restart_at_entry(struct restart *restart)
{
    if (restart->phase)
        restart->phase = RESTART_IN_CALL;
}

void restart_at_exit(struct restart *restart, struct stopped_thread *thread, bool was_disturbed,
                     struct wait_start start)
{
    int64_t result = thread->in.call.result;
    if (restart->phase && result <= 0)
        start = (struct wait_start){ restart->since_ns, true };
    restart->phase = RESTART_NONE;
    if (restart->does_remainder) {
        bool was_woken = result == -EINTR || result_asks_for_restart(result);
        was_disturbed =
            was_woken || (result > 0 && (was_disturbed || result >= restart->remainder.size));
        if (result >= restart->remainder.size)
            start.time_ns = clock_now_ns();
        conclude_remainder(restart, thread, MAX(result, 0));
    } else if (!was_disturbed) {
        // A signal may have woken it, and then been taken by another thread with no stop in this
        // one.
        was_disturbed = call_is_known_to_wait(thread->in.call.number);
    }
    if (was_disturbed)
        restart_repair(restart, thread, start);
}

void restart_cancel(struct restart *restart, struct stopped_thread *thread)
{
    if (restart->does_remainder)
        conclude_remainder(restart, thread, 0);
    else if (restart->phase)
        set_result(thread, -EINTR);
    restart->phase = RESTART_NONE;
}

bool restart_needs_tracer(const struct restart *restart)
{
    return restart->phase && (restart->does_remainder ||
                              (restart->deadline_ns && restart->late_ns > USUAL_LATENESS_NS));
}
