#include "ptrace/system_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "fireside/base/old_glibc.h"
#include "fireside/base/units.h"
#include "process/process_memory.h"

// From the kernel's own headers.
#define PAGE_BYTES getpagesize()
#define MAX_RW_COUNT (INT_MAX & -PAGE_BYTES)

/** How a call that can return part of the way through is told what to do. */
enum shape {
    SHAPE_WHOLE,    // It cannot.
    SHAPE_BUFFER,   // By an address, which a length follows.
    SHAPE_VECTOR,   // By an array of struct iovec, and its length.
    SHAPE_MESSAGE,  // By a struct msghdr.
    SHAPE_MESSAGES, // By an array of struct mmsghdr, and its length.
    SHAPE_COPY,     // By a length; the kernel moves the offsets on.
    SHAPE_EVENTS,   // As io_getevents is.
    SHAPE_RING,     // As io_uring_enter is.
};

enum direction { DIRECTION_NONE, DIRECTION_IN, DIRECTION_OUT };
enum timeout { TIMEOUT_NONE, TIMEOUT_MILLISECONDS, TIMEOUT_TIMESPEC, TIMEOUT_SOCKET, TIMEOUT_RING };

/** The numbers are those of arguments. For `flags` and `offset`, 0 means that there is none. */
struct known_call {
    const char *name;
    enum shape shape;
    enum direction direction;
    unsigned data, flags, offset, descriptor;
    enum timeout timeout;
    unsigned timeout_argument;
    int timeout_errno;
};

#define TRANSFER(call, form, way, ...)                                                             \
    {                                                                                              \
        call, SHAPE_##form, DIRECTION_##way, .timeout = TIMEOUT_SOCKET, .timeout_errno = EAGAIN,   \
                                             __VA_ARGS__                                           \
    }
#define TIMED(call, form, argument, number)                                                        \
    {                                                                                              \
        call, .timeout = TIMEOUT_##form, .timeout_argument = (argument), .timeout_errno = (number) \
    }

static const struct known_call known_calls[] = {
    TRANSFER("read", BUFFER, IN, .data = 1),
    TRANSFER("write", BUFFER, OUT, .data = 1),
    TRANSFER("pread64", BUFFER, IN, .data = 1, .offset = 3),
    TRANSFER("pwrite64", BUFFER, OUT, .data = 1, .offset = 3),
    TRANSFER("recvfrom", BUFFER, IN, .data = 1, .flags = 3),
    TRANSFER("sendto", BUFFER, OUT, .data = 1, .flags = 3),
    TRANSFER("readv", VECTOR, IN, .data = 1),
    TRANSFER("writev", VECTOR, OUT, .data = 1),
    TRANSFER("preadv", VECTOR, IN, .data = 1, .offset = 3),
    TRANSFER("pwritev", VECTOR, OUT, .data = 1, .offset = 3),
    TRANSFER("preadv2", VECTOR, IN, .data = 1, .offset = 3),
    TRANSFER("pwritev2", VECTOR, OUT, .data = 1, .offset = 3),
    TRANSFER("recvmsg", MESSAGE, IN, .data = 1, .flags = 2),
    TRANSFER("sendmsg", MESSAGE, OUT, .data = 1, .flags = 2),
    TRANSFER("recvmmsg", MESSAGES, IN, .data = 1, .flags = 3),
    TRANSFER("sendmmsg", MESSAGES, OUT, .data = 1, .flags = 3),
    TRANSFER("sendfile", COPY, OUT, .data = 3),
    TRANSFER("copy_file_range", COPY, OUT, .data = 4, .descriptor = 2),
    TRANSFER("splice", COPY, OUT, .data = 4, .flags = 5, .descriptor = 2),
    TRANSFER("accept", WHOLE, IN),
    TRANSFER("accept4", WHOLE, IN),
    { "connect", SHAPE_WHOLE, DIRECTION_OUT, .timeout = TIMEOUT_SOCKET,
      .timeout_errno = EINPROGRESS },
    { "getrandom", .shape = SHAPE_BUFFER },
    { "io_getevents", SHAPE_EVENTS, .timeout = TIMEOUT_TIMESPEC, .timeout_argument = 4 },
    { "io_pgetevents", SHAPE_EVENTS, .timeout = TIMEOUT_TIMESPEC, .timeout_argument = 4 },
    { "io_uring_enter", SHAPE_RING, .timeout = TIMEOUT_RING, .timeout_errno = ETIME },
    TIMED("epoll_wait", MILLISECONDS, 3, 0),
    TIMED("epoll_pwait", MILLISECONDS, 3, 0),
    TIMED("epoll_pwait2", TIMESPEC, 3, 0),
    TIMED("rt_sigtimedwait", TIMESPEC, 2, EAGAIN),
    TIMED("semtimedop", TIMESPEC, 3, EAGAIN),
    TIMED("semop", NONE, 0, 0),
};

/** The kernel restarts these itself, and keeps their deadlines. */
static const char *const restarted_calls[] = {
    "clock_nanosleep", "fcntl",        "flock",  "futex",    "futex_waitv",
    "mq_timedreceive", "mq_timedsend", "msgrcv", "msgsnd",   "nanosleep",
    "pause",           "poll",         "ppoll",  "pselect6", "restart_syscall",
    "rt_sigsuspend",   "select",       "wait4",  "waitid",
};

static const struct known_call *find_call(int64_t number)
{
    const char *name = cpu_syscall_name(number);
    for (size_t i = 0; name && i < COUNT_OF(known_calls); i++)
        if (strcmp(known_calls[i].name, name) == 0)
            return &known_calls[i];
    return NULL;
}

bool call_is_known_to_wait(int64_t number)
{
    return find_call(number);
}

static bool peek(const struct thread_call *in, uint64_t runtime_addr, void *out, size_t size)
{
    return read_process_memory(in->tid, runtime_addr, out, size) == size;
}

static char *descriptor_path(const struct thread_call *in, unsigned argument)
{
    return mem_format("/proc/%d/fd/%d", in->tid, (int)in->call.arguments[argument]);
}

/** Its mode is 0 if it is closed. */
static struct stat file_of(const struct thread_call *in, unsigned argument)
{
    AUTO(free) char *path = descriptor_path(in, argument);
    struct stat file;
    return stat(path, &file) == 0 ? file : (struct stat){ 0 };
}

/** It needs Linux 5.6, and a container may deny it. */
static bool read_socket_option(const struct thread_call *in, unsigned argument, int option,
                               void *out, socklen_t size)
{
    AUTO(close) int process = (int)syscall(SYS_pidfd_open, in->pid, 0);
    AUTO(close) int copy =
        (int)syscall(SYS_pidfd_getfd, process, (int)in->call.arguments[argument], 0);
    return copy >= 0 && getsockopt(copy, SOL_SOCKET, option, out, &size) == 0;
}

static bool is_stream(const struct thread_call *in)
{
    int type;
    if (read_socket_option(in, 0, SO_TYPE, &type, sizeof type))
        return type == SOCK_STREAM;
    AUTO(free) char *path = descriptor_path(in, 0);
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strstr(protocol, "TCP") || strstr(protocol, "STREAM");
}

/** /dev/zero, /dev/full, /dev/random and /dev/urandom. */
static bool is_endless_device(struct stat file)
{
    unsigned number = minor(file.st_rdev);
    return S_ISCHR(file.st_mode) && major(file.st_rdev) == 1 && number >= 5 && number <= 9;
}

static uint64_t flags_of(const struct known_call *kind, const struct syscall_registers *call)
{
    return kind->flags ? call->arguments[kind->flags] : 0;
}

/** Whether a transfer of bytes goes on until it has moved them all, or a signal is pending. */
static bool moves_everything(const struct known_call *kind, const struct thread_call *in)
{
    uint64_t flags = flags_of(kind, &in->call);
    if (!kind->direction)
        return true;
    if (kind->flags && kind->direction == DIRECTION_IN)
        return (flags & (MSG_WAITALL | MSG_DONTWAIT | MSG_OOB)) == MSG_WAITALL && is_stream(in);
    if (kind->direction == DIRECTION_IN) // Those look for a signal only after a page or a buffer.
        return (kind->shape == SHAPE_VECTOR || in->call.result % PAGE_BYTES == 0) &&
               is_endless_device(file_of(in, 0));
    struct stat file = file_of(in, 0);
    return !(flags & MSG_DONTWAIT) && !S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode);
}

/** The rest of the buffer in which the first `done` bytes of the vector end. */
static bool find_in_vector(const struct thread_call *in, uint64_t vector_addr, uint64_t count,
                           uint64_t done, struct iovec *out)
{
    struct iovec vector[IOV_MAX];
    if (count > IOV_MAX || !peek(in, vector_addr, vector, count * sizeof *vector))
        return false;
    for (size_t i = 0; i < count; done -= vector[i++].iov_len) {
        if (done < vector[i].iov_len) {
            *out = (struct iovec){ (char *)vector[i].iov_base + done, vector[i].iov_len - done };
            return true;
        }
    }
    return false;
}

/** Vectors go on one buffer at a time, so that none of the program's memory need be changed. */
static void transfer_buffer(const struct known_call *kind, struct iovec buffer, int64_t done,
                            struct call_remainder *out)
{
    bool reads = kind->direction == DIRECTION_IN;
    struct syscall_registers *call = &out->call;
    uint64_t fd = call->arguments[0], last = flags_of(kind, call);
    int64_t number = reads ? SYS_read : SYS_write;
    if (kind->flags) {
        number = reads ? SYS_recvfrom : SYS_sendto;
        last = (last & ~(uint64_t)MSG_FASTOPEN) | (reads ? 0 : MSG_NOSIGNAL);
    } else if (kind->offset && (int64_t)call->arguments[kind->offset] >= 0) {
        number = reads ? SYS_pread64 : SYS_pwrite64;
        last = call->arguments[kind->offset] + (uint64_t)done;
    }
    out->size = (int64_t)MIN(buffer.iov_len, (uint64_t)(MAX_RW_COUNT - done));
    *call = (struct syscall_registers){ number, .arguments = { fd, (uintptr_t)buffer.iov_base,
                                                               (uint64_t)out->size, last } };
}

static bool rest_of_bytes(const struct known_call *kind, const struct thread_call *in,
                          struct call_remainder *out)
{
    const uint64_t *data = &in->call.arguments[kind->data], done = (uint64_t)in->call.result;
    struct iovec buffer = { (void *)(uintptr_t)(data[0] + done), data[1] - done };
    struct msghdr message = { .msg_iov = (void *)(uintptr_t)data[0], .msg_iovlen = data[1] };
    if (kind->shape == SHAPE_MESSAGE && !peek(in, data[0], &message, sizeof message))
        return false;
    // Control data ends a read early, and a plain read of the rest would drop any that is to come.
    if (kind->direction == DIRECTION_IN && message.msg_control)
        return false;
    bool has_more = kind->shape == SHAPE_BUFFER ? done < data[1]
                                                : find_in_vector(in, (uintptr_t)message.msg_iov,
                                                                 message.msg_iovlen, done, &buffer);
    if (!has_more || done >= MAX_RW_COUNT || !moves_everything(kind, in))
        return false;
    if (kind->direction) {
        transfer_buffer(kind, buffer, in->call.result, out);
    } else {
        out->size = (int64_t)MIN(buffer.iov_len, MAX_RW_COUNT - done);
        out->call.arguments[kind->data] += done;
        out->call.arguments[kind->data + 1] = (uint64_t)out->size;
    }
    return true;
}

static bool rest_of_messages(const struct known_call *kind, const struct thread_call *in,
                             struct call_remainder *out)
{
    const uint64_t *arguments = in->call.arguments, done = (uint64_t)in->call.result;
    uint64_t next_addr = arguments[1] + done * sizeof(struct mmsghdr);
    bool sends = kind->direction == DIRECTION_OUT;
    struct timespec left = { .tv_sec = 1 };
    if (!sends && arguments[4])
        peek(in, arguments[4], &left, sizeof left);
    if (flags_of(kind, &in->call) & (MSG_DONTWAIT | MSG_WAITFORONE) ||
        !(left.tv_sec | left.tv_nsec))
        return false;
    // On a stream, the last message that was counted may have gone only in part.
    struct mmsghdr last;
    struct iovec buffer;
    if (sends && peek(in, next_addr - sizeof last, &last, sizeof last) &&
        find_in_vector(in, (uintptr_t)last.msg_hdr.msg_iov, last.msg_hdr.msg_iovlen, last.msg_len,
                       &buffer)) {
        transfer_buffer(kind, buffer, last.msg_len, out);
        out->length_addr = next_addr - sizeof last + offsetof(struct mmsghdr, msg_len);
        return true;
    }
    out->size = (int64_t)MIN((uint32_t)arguments[2], sends ? IOV_MAX : INT_MAX) - (int64_t)done;
    out->call.arguments[1] = next_addr;
    out->call.arguments[2] = (uint64_t)out->size;
    return out->size > 0;
}

/** A copy into a pipe stops when that is full, and one out of a pipe when it is empty. */
static bool rest_of_copy(const struct known_call *kind, const struct thread_call *in,
                         struct call_remainder *out)
{
    out->size = (int64_t)MIN(in->call.arguments[kind->data], MAX_RW_COUNT) - in->call.result;
    out->call.arguments[kind->data] = (uint64_t)out->size;
    if (kind->flags)
        out->call.arguments[kind->flags] |= SPLICE_F_NONBLOCK;
    return out->size > 0 && !S_ISFIFO(file_of(in, kind->descriptor).st_mode);
}

static bool rest_of_events(const struct thread_call *in, struct call_remainder *out)
{
    uint64_t *arguments = out->call.arguments, done = (uint64_t)in->call.result;
    out->size = (int64_t)(arguments[1] -= done);
    arguments[2] -= done;
    arguments[3] += done * sizeof(struct io_event);
    return out->size > 0;
}

/** It has submitted all, and says so whether or not its wait was cut short. */
static bool rest_of_ring_wait(const struct thread_call *in, struct call_remainder *out)
{
    const uint64_t *arguments = in->call.arguments;
    out->call.arguments[1] = 0;
    out->size = INT64_MAX;
    return in->call.result == (uint32_t)arguments[1] && (uint32_t)arguments[2] &&
           arguments[3] & IORING_ENTER_GETEVENTS;
}

bool call_may_be_incomplete(const struct syscall_registers *call)
{
    if (call->number < 0 || call->result <= 0)
        return call->number >= 0 && call->result == -EINTR && call->number != SYS_close;
    const struct known_call *kind = find_call(call->number);
    return kind && kind->shape &&
           (kind->shape != SHAPE_BUFFER ||
            (uint64_t)call->result < call->arguments[kind->data + 1]);
}

bool call_find_remainder(const struct thread_call *in, struct call_remainder *out)
{
    const struct known_call *kind = in->call.result > 0 ? find_call(in->call.number) : NULL;
    *out = (struct call_remainder){ .call = in->call };
    if (!kind)
        return false;
    if (kind->direction == DIRECTION_IN && flags_of(kind, &in->call) & MSG_PEEK)
        return false; // The same bytes would come again.
    switch (kind->shape) {
    case SHAPE_BUFFER:
    case SHAPE_VECTOR:
    case SHAPE_MESSAGE:
        return rest_of_bytes(kind, in, out);
    case SHAPE_MESSAGES:
        return rest_of_messages(kind, in, out);
    case SHAPE_COPY:
        return rest_of_copy(kind, in, out);
    case SHAPE_EVENTS:
        return rest_of_events(in, out);
    case SHAPE_RING:
        return rest_of_ring_wait(in, out);
    default:
        return false;
    }
}

static int64_t timespec_ns(const struct thread_call *in, uint64_t runtime_addr)
{
    struct timespec time;
    if (!runtime_addr || !peek(in, runtime_addr, &time, sizeof time) || time.tv_sec > INT32_MAX)
        return 0;
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static int64_t socket_timeout_ns(const struct known_call *kind, const struct thread_call *in)
{
    unsigned argument = kind->descriptor;
    int option = kind->direction == DIRECTION_IN ? SO_RCVTIMEO : SO_SNDTIMEO;
    if (kind->shape == SHAPE_COPY && kind->flags && S_ISSOCK(file_of(in, 0).st_mode)) {
        argument = 0;
        option = SO_RCVTIMEO;
    }
    struct timeval time;
    if (!S_ISSOCK(file_of(in, argument).st_mode))
        return 0;
    if (!read_socket_option(in, argument, option, &time, sizeof time))
        return TIMEOUT_UNKNOWN;
    return time.tv_sec > INT32_MAX ? 0 : time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

static int64_t ring_timeout_ns(const struct thread_call *in)
{
    enum { ABSOLUTE_TIMER = 1 << 5 }; // IORING_ENTER_ABS_TIMER, since Linux 6.12.
    struct io_uring_getevents_arg extra;
    const uint64_t *arguments = in->call.arguments;
    bool has_extra =
        (arguments[3] & (IORING_ENTER_EXT_ARG | ABSOLUTE_TIMER)) == IORING_ENTER_EXT_ARG;
    return has_extra && peek(in, arguments[4], &extra, sizeof extra) ? timespec_ns(in, extra.ts)
                                                                     : 0;
}

int64_t call_timeout_ns(const struct thread_call *in)
{
    const struct known_call *kind = find_call(in->call.number);
    switch (kind ? kind->timeout : TIMEOUT_NONE) {
    case TIMEOUT_MILLISECONDS:
        return MAX((int)in->call.arguments[kind->timeout_argument], 0) * NS_PER_MS;
    case TIMEOUT_TIMESPEC:
        return timespec_ns(in, in->call.arguments[kind->timeout_argument]);
    case TIMEOUT_SOCKET:
        return socket_timeout_ns(kind, in);
    case TIMEOUT_RING:
        return ring_timeout_ns(in);
    default:
        return 0;
    }
}

int64_t call_timeout_result(int64_t number)
{
    const struct known_call *kind = find_call(number);
    return kind ? -kind->timeout_errno : -EINTR;
}

bool call_only_invites_switch(int64_t number)
{
    return number == SYS_clock_gettime || number == SYS_getrusage || number == SYS_times ||
           number == SYS_sched_yield;
}

bool call_always_sleeps(int64_t number)
{
    return number == SYS_nanosleep || number == SYS_clock_nanosleep;
}

/** The calls that wait for descriptors, and which of their arguments is the time-out. */
static const struct polling_call {
    const char *name;
    unsigned timeout;
    bool is_pointer; // To two words, which the kernel may count down; otherwise it is milliseconds.
} polling_calls[] = {
    { "epoll_wait", 3, false }, { "epoll_pwait", 3, false }, { "epoll_pwait2", 3, true },
    { "poll", 2, false },       { "ppoll", 2, true },        { "select", 4, true },
    { "pselect6", 4, true },
};

static const struct polling_call *find_polling_call(int64_t number)
{
    const char *name = cpu_syscall_name(number);
    for (size_t i = 0; name && i < COUNT_OF(polling_calls); i++)
        if (strcmp(polling_calls[i].name, name) == 0)
            return &polling_calls[i];
    return NULL;
}

bool call_has_no_time_left(const struct thread_call *in)
{
    const struct polling_call *kind = find_polling_call(in->call.number);
    if (!kind)
        return false;
    uint64_t timeout = in->call.arguments[kind->timeout], words[2];
    return kind->is_pointer
               ? timeout && peek(in, timeout, words, sizeof words) && !(words[0] | words[1])
               : !(int)timeout;
}

bool call_may_have_waited(const struct syscall_registers *call)
{
    const struct polling_call *kind = find_polling_call(call->number);
    return kind ? kind->is_pointer || (int)call->arguments[kind->timeout]
                : call->number == SYS_futex;
}

bool call_is_restarted_by_kernel(int64_t number)
{
    const char *name = cpu_syscall_name(number);
    for (size_t i = 0; name && i < COUNT_OF(restarted_calls); i++)
        if (strcmp(restarted_calls[i], name) == 0)
            return true;
    return false;
}

bool call_can_start_again(const struct thread_call *in)
{
    if (call_is_restarted_by_kernel(in->call.number))
        return true;
    const struct known_call *kind = find_call(in->call.number);
    if (!kind)
        return in->call.number < 0; // As in a page fault.
    uint64_t flags = flags_of(kind, &in->call);
    switch (kind->shape) {
    case SHAPE_WHOLE:
        return true;
    case SHAPE_BUFFER:
    case SHAPE_VECTOR:
    case SHAPE_MESSAGE:
        return kind->direction == DIRECTION_IN && !(flags & MSG_WAITALL);
    case SHAPE_MESSAGES:
        return kind->direction == DIRECTION_IN && flags & MSG_WAITFORONE;
    case SHAPE_EVENTS:
        return in->call.arguments[1] <= 1;
    case SHAPE_RING:
        return !(uint32_t)in->call.arguments[1];
    default:
        return false;
    }
}
