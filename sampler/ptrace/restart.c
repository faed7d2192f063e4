#include "ptrace/restart.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "fireside/base/units.h"
#include "fireside/base/vec.h"

// From the kernel's errno.h. With ERESTARTNOHAND a call starts again unless a signal handler runs,
// in which case it fails with EINTR, just as it would have without a tracer.
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };
enum { BELOW_RED_ZONE_BYTES = 256, MEMORY_DEVICES = 1 };

enum timeout_kind { TIMEOUT_NONE, TIMEOUT_MILLISECONDS, TIMEOUT_TIMESPEC };

enum transfer_kind {
    TRANSFER_NONE,
    TRANSFER_ALL,         // It moves every byte unless a signal comes.
    TRANSFER_FROM_DEVICE, // The same, if it reads /dev/zero or its like.
    TRANSFER_SCATTERED,   // The same, but it cannot be made to go on.
    TRANSFER_IF_WAITALL,  // Like the last, if `argument` holds MSG_WAITALL.
};

/** The calls that signal(7) says the kernel does not always restart, and those that stop short. */
static const struct fragile_call {
    const char *name;
    enum timeout_kind timeout;
    enum transfer_kind transfer;
    unsigned argument; // The time-out, the flags, or the buffer that its length follows.
} fragile_calls[] = {
    { "epoll_wait", TIMEOUT_MILLISECONDS, .argument = 3 },
    { "epoll_pwait", TIMEOUT_MILLISECONDS, .argument = 3 },
    { "epoll_pwait2", TIMEOUT_TIMESPEC, .argument = 3 },
    { "rt_sigtimedwait", TIMEOUT_TIMESPEC, .argument = 2 },
    { "semtimedop", TIMEOUT_TIMESPEC, .argument = 3 },
    { "io_getevents", TIMEOUT_TIMESPEC, .argument = 4 },
    { "write", .transfer = TRANSFER_ALL, .argument = 1 },
    { "sendto", .transfer = TRANSFER_ALL, .argument = 1 },
    { "getrandom", .transfer = TRANSFER_ALL, .argument = 0 },
    { "recvfrom", .transfer = TRANSFER_IF_WAITALL, .argument = 3 },
    { "recvmsg", .transfer = TRANSFER_IF_WAITALL, .argument = 2 },
    { "read", .transfer = TRANSFER_FROM_DEVICE, .argument = 1 },
    { "writev", .transfer = TRANSFER_SCATTERED },
    { "sendmsg", .transfer = TRANSFER_SCATTERED },
    { "sendmmsg", .transfer = TRANSFER_SCATTERED },
    { "sendfile", .transfer = TRANSFER_SCATTERED },
    { "recvmmsg", .transfer = TRANSFER_SCATTERED },
    { "io_uring_enter", .transfer = TRANSFER_SCATTERED },
    { .name = "readv" },
    { .name = "accept" },
    { .name = "accept4" },
    { .name = "connect" },
    { .name = "semop" },
};

static const struct fragile_call *find_fragile(const struct syscall_registers *call)
{
    const char *name = cpu_syscall_name(call->number);
    for (size_t i = 0; name && i < COUNT_OF(fragile_calls); i++)
        if (strcmp(fragile_calls[i].name, name) == 0)
            return &fragile_calls[i];
    return NULL;
}

static bool has_timeout(const struct fragile_call *kind, const struct syscall_registers *call)
{
    uint64_t value = call->arguments[kind->argument];
    return kind->timeout == TIMEOUT_MILLISECONDS ? (int)value > 0 : kind->timeout && value;
}

bool result_asks_for_restart(int64_t result)
{
    return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

bool call_can_be_interrupted(const struct syscall_registers *call, bool start_is_known)
{
    const struct fragile_call *kind = find_fragile(call);
    if (!kind)
        return true;
    if (kind->transfer == TRANSFER_IF_WAITALL)
        return !(call->arguments[kind->argument] & MSG_WAITALL);
    return kind->transfer != TRANSFER_SCATTERED && (start_is_known || !has_timeout(kind, call));
}

static bool is_memory_device(pid_t tid, uint64_t fd)
{
    AUTO(free) char *path = mem_format("/proc/%d/fd/%d", tid, (int)fd);
    struct stat file;
    return stat(path, &file) == 0 && S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES;
}

bool call_came_back_short(pid_t tid, const struct syscall_registers *call)
{
    const struct fragile_call *kind = call->result > 0 ? find_fragile(call) : NULL;
    if (!kind || !kind->transfer || (uint64_t)call->result >= call->arguments[kind->argument + 1])
        return false;
    return kind->transfer == TRANSFER_ALL ||
           (kind->transfer == TRANSFER_FROM_DEVICE && is_memory_device(tid, call->arguments[0]));
}

static void await_restart(struct restart *restart, const struct stopped_thread *thread)
{
    restart->phase = RESTART_AWAITED;
    restart->original = thread->call;
    restart->sp = thread->registers.value[cpu.sp];
    restart->pc = thread->registers.value[cpu.pc];
}

static void retry_after_eintr(struct restart *restart, struct stopped_thread *thread,
                              int64_t since_ns)
{
    const struct fragile_call *kind =
        thread->call.result == -EINTR ? find_fragile(&thread->call) : NULL;
    if (!kind)
        return;
    thread->call.result = -ERESTARTNOHAND;
    cpu_write_syscall(thread->tid, &thread->call);
    if (has_timeout(kind, &thread->call) && !restart->done_bytes) {
        await_restart(restart, thread);
        restart->since_ns = since_ns;
    }
}

static struct syscall_registers rest_of_transfer(const struct restart *restart)
{
    struct syscall_registers rest = restart->original;
    unsigned buffer = find_fragile(&rest)->argument;
    rest.arguments[buffer] += (uint64_t)restart->done_bytes;
    rest.arguments[buffer + 1] -= (uint64_t)restart->done_bytes;
    rest.result = -ERESTARTNOHAND;
    return rest;
}

/** Puts the original arguments back, with the result of both attempts together. */
static void conclude(struct restart *restart, struct stopped_thread *thread)
{
    int64_t result = thread->call.result;
    thread->call = restart->original;
    thread->call.result = restart->done_bytes ? restart->done_bytes + MAX(result, 0) : result;
    cpu_write_syscall(thread->tid, &thread->call);
    restart->phase = RESTART_NONE;
    restart->done_bytes = 0;
}

static bool is_at_same_call(const struct restart *restart, const struct stopped_thread *thread)
{
    return thread->call.number == restart->original.number &&
           thread->registers.value[cpu.sp] == restart->sp &&
           thread->registers.value[cpu.pc] == restart->pc;
}

void restart_cancel(struct restart *restart, struct stopped_thread *thread)
{
    if (restart->phase != RESTART_AWAITED)
        return;
    if (!restart->done_bytes)
        restart->phase = RESTART_NONE;
    else if (is_at_same_call(restart, thread) && thread->call.result == -ERESTARTNOHAND)
        conclude(restart, thread);
}

void restart_at_stop(struct restart *restart, struct stopped_thread *thread, bool is_signal,
                     int64_t since_ns)
{
    if (restart->done_bytes && is_signal) { // A real signal does cut a transfer short.
        restart_cancel(restart, thread);
    } else if (!restart->phase && !is_signal && call_came_back_short(thread->tid, &thread->call)) {
        await_restart(restart, thread);
        restart->done_bytes = thread->call.result;
        thread->call = rest_of_transfer(restart);
        cpu_write_syscall(thread->tid, &thread->call);
    } else {
        retry_after_eintr(restart, thread, since_ns);
    }
}

/** The rest goes in the unused part of the thread's stack, as its own time-out may be constant. */
static uint64_t shorten_timespec(const struct stopped_thread *thread, uint64_t address,
                                 int64_t spent_ns)
{
    struct timespec left;
    struct iovec here = { &left, sizeof left }, there = { (void *)(uintptr_t)address, sizeof left };
    if (process_vm_readv(thread->tid, &here, 1, &there, 1, 0) != sizeof left ||
        left.tv_sec > INT32_MAX)
        return address;
    int64_t left_ns = MAX(left.tv_sec * NS_PER_SECOND + left.tv_nsec - spent_ns, 0);
    left = (struct timespec){ left_ns / NS_PER_SECOND, left_ns % NS_PER_SECOND };
    uint64_t spare = thread->registers.value[cpu.sp] - BELOW_RED_ZONE_BYTES;
    there.iov_base = (void *)(uintptr_t)spare;
    return process_vm_writev(thread->tid, &here, 1, &there, 1, 0) == sizeof left ? spare : address;
}

void restart_at_entry(struct restart *restart, struct stopped_thread *thread)
{
    if (restart->phase != RESTART_AWAITED)
        return;
    if (restart->done_bytes) { // A handler that came too late to cancel it makes its calls first.
        struct syscall_registers rest = rest_of_transfer(restart);
        if (is_at_same_call(restart, thread) &&
            memcmp(rest.arguments, thread->call.arguments, sizeof rest.arguments) == 0)
            restart->phase = RESTART_IN_CALL;
        return;
    }
    restart->phase = is_at_same_call(restart, thread) ? RESTART_IN_CALL : RESTART_NONE;
    if (!restart->phase)
        return;
    const struct fragile_call *kind = find_fragile(&thread->call);
    uint64_t *timeout = &thread->call.arguments[kind->argument];
    int64_t spent_ns = clock_now_ns() - restart->since_ns;
    *timeout = kind->timeout == TIMEOUT_MILLISECONDS
                   ? (uint64_t)MAX((int)*timeout - spent_ns / NS_PER_MS, 0)
                   : shorten_timespec(thread, *timeout, spent_ns);
    cpu_write_syscall(thread->tid, &thread->call);
}

void restart_at_exit(struct restart *restart, struct stopped_thread *thread, int64_t since_ns)
{
    if (restart->phase == RESTART_IN_CALL) {
        since_ns = restart->since_ns;
        conclude(restart, thread);
    }
    retry_after_eintr(restart, thread, since_ns);
}
