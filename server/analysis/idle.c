#include "analysis/idle.h"

#include "fireside/base/map.h"
#include "fireside/profile/header.h"
#include "fireside/profile/locks.h"

// Without their leading underscores, which vary with the system and the tool.
static const char blocking_calls[] =
    // macOS
    "mach_msg_trap mach_msg2_trap mach_msg_overwrite_trap mach_wait_until psynch_cvwait "
    "psynch_mutexwait psynch_rw_rdlock psynch_rw_wrlock semwait_signal semaphore_wait_trap "
    "semaphore_timedwait_trap semaphore_wait_signal_trap semaphore_timedwait_signal_trap "
    "workq_kernreturn start_wqthread ulock_wait ulock_wait2 kevent kevent64 kevent_id kevent_qos "
    "swtch_pri syscall_thread_switch select$DARWIN_EXTSN select_nocancel wait4_nocancel "
    "sigsuspend_nocancel semwait_signal_nocancel "
    // Linux and POSIX
    "select pselect poll ppoll epoll_wait epoll_pwait epoll_pwait2 accept accept4 wait4 waitpid "
    "waitid pause sigwait sigsuspend sigtimedwait nanosleep clock_nanosleep futex_wait "
    "futex_abstimed_wait_common futex_abstimed_wait_common64 futex_wait_cancelable lll_lock_wait "
    "pthread_cond_wait pthread_cond_timedwait "
    // Windows and runtimes
    "NtWaitForSingleObject NtWaitForMultipleObjects NtWaitForAlertByThreadId NtDelayExecution "
    "NtRemoveIoCompletion NtWaitForWorkViaWorkerFactory ZwWaitForSingleObject runtime.gopark";

static const char idle_loops[] =
    "(idle) cpu_idle cpu_idle_loop do_idle cpuidle_idle_call cpuidle_enter_state default_idle "
    "intel_idle mwait_idle poll_idle native_safe_halt pv_native_safe_halt xen_safe_halt "
    "arch_cpu_idle cpu_startup_entry cpu_idle_mwait machine_idle processor_idle i86_mwait "
    "mach_cpu_idle";

/** Without the parts that vary with the system and the tool. */
static struct slice bare_name(struct slice name)
{
    slice_take_prefix(&name, "__GI_");
    while (slice_take_prefix(&name, "_"))
        continue;
    slice_take_suffix(&name, "_[k]");
    return slice_take_until(&name, '@'); // A symbol's version.
}

static void add_names(struct map *known, const char *names, enum idleness idleness)
{
    struct slice rest = slice_of(names);
    for (struct slice name; (name = slice_take_word(&rest)).length;)
        *map_slot(known, hash_bytes(name.at, name.length)) = idleness;
}

/** In such a profile a sample in poll() is real work, or is marked as waiting by the recorder. */
static bool knows_what_ran(const struct profile *profile)
{
    static const char *const formats[] = { "perf", "perf-data", "callgrind", "gprof" };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(header_text(profile, "source_format"), formats[i]) == 0)
            return true;
    return strcmp(header_text(profile, "mode"), "cpu") == 0;
}

uint8_t *idleness_of_functions(const struct profile *profile)
{
    AUTO(map_deinit) struct map known = { 0 };
    add_names(&known, idle_loops, IDLE_LOOP);
    if (!knows_what_ran(profile))
        add_names(&known, blocking_calls, IDLE_CALL);
    uint8_t *idleness = NEW_ARRAY(uint8_t, profile->functions.count);
    for (function_id f = 1; f < profile->functions.count; f++) {
        struct slice name = bare_name(profile_slice(profile, profile->functions.name[f]));
        const uint64_t *found = map_find(&known, hash_bytes(name.at, name.length));
        idleness[f] = found ? (uint8_t)*found : NOT_IDLE;
    }
    return idleness;
}

uint8_t *idleness_of_stacks(const struct profile *profile)
{
    const struct stack_table *stacks = &profile->stacks;
    AUTO(free) uint8_t *of_function = idleness_of_functions(profile);
    if (*header_text(profile, "engine"))
        memset(of_function, NOT_IDLE, profile->functions.count); // A recording's samples say so.
    uint8_t *idleness = NEW_ARRAY(uint8_t, stacks->count);
    for (stack_id s = 1; s < stacks->count; s++) {
        function_id function = stacks->function[s];
        uint8_t above = idleness[stacks->parent[s]];
        bool inherits = above == IDLE_LOOP || profile->functions.flags[function] & FUNCTION_KERNEL;
        idleness[s] = MAX(of_function[function], inherits ? above : NOT_IDLE);
    }
    return idleness;
}

/** Whatever waits below a lock, or below a call that takes one, is contention. */
bool *stacks_taking_locks(const struct profile *profile)
{
    AUTO(free) bool *is_lock = NEW_ARRAY(bool, profile->functions.count);
    for (function_id f = 1; f < profile->functions.count; f++) {
        struct slice name = profile_slice(profile, profile->functions.name[f]), lock;
        is_lock[f] = lock_taken_by(name) || lock_of_frame_name(name, &lock);
    }
    const struct stack_table *stacks = &profile->stacks;
    bool *takes_lock = NEW_ARRAY(bool, stacks->count);
    for (stack_id s = 1; s < stacks->count; s++)
        takes_lock[s] = takes_lock[stacks->parent[s]] || is_lock[stacks->function[s]];
    return takes_lock;
}
