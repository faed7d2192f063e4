// What a stop can do to a system call. Most calls either finish or are restarted by the kernel, and
// need nothing from here. The others fail with EINTR, or return having done part of their work.
#pragma once

#include "unwind/cpu.h"

/** A system call that a thread is in, or is returning from. */
struct thread_call {
    pid_t pid, tid;
    struct syscall_registers call;
};

/** A call that does some of what another left undone. */
struct call_remainder {
    struct syscall_registers call;
    int64_t size;         // Its result if it does all that it is asked.
    uint64_t length_addr; // If set, its result adds to the number here, and not to the other's.
};

enum { TIMEOUT_UNKNOWN = -1 };

/** Whether the call is known to fail with EINTR only because a signal is pending. */
bool call_is_known_to_wait(int64_t number);
/** Whether the result could be that of a call that was cut short. It asks the kernel nothing. */
bool call_may_be_incomplete(const struct syscall_registers *call);
/** False if the call did all that it would have done with no signal pending. */
bool call_find_remainder(const struct thread_call *in, struct call_remainder *out);

/** A time-out that would start again with the call: 0 for none, or TIMEOUT_UNKNOWN. */
int64_t call_timeout_ns(const struct thread_call *in);
/** What it returns when that has passed. */
int64_t call_timeout_result(int64_t number);

/** Whether the kernel hides an ignored signal from this call, with no help. */
bool call_is_restarted_by_kernel(int64_t number);
/**
 * Whether a thread asleep in this call has done none of its work, so that it can start again. Only
 * calls that are listed can: a thread in any other is never woken.
 */
bool call_can_start_again(const struct thread_call *in);
/** Whether it is brief, but runs the scheduler, so that a tracer with no CPU gets one there. */
bool call_only_invites_switch(int64_t number);
bool call_always_sleeps(int64_t number);
/** Whether it is a call that does little but wait, and is not known to have been told not to. */
bool call_may_have_waited(const struct syscall_registers *call);
/** Whether a call that a stop has broken into will return at once when it starts again. */
bool call_has_no_time_left(const struct thread_call *in);
