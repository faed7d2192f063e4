// What a futex call and the memory around its word say about a lock. It knows the layouts of
// glibc's mutex and rwlock from this machine's own headers.
#pragma once

#include "fireside/profile/locks.h"
#include "unwind/cpu.h"

struct futex_wait {
    uint64_t address; // 0 if the call is no wait on a futex.
    uint32_t value;   // What the word held when the thread went to sleep.
    bool is_timed, is_shared;
    /**
     * The lock whose owner could be read, if the call is one that glibc makes for that kind. Idle
     * waits can look the same, so only the waiter's stack or a true owner proves it.
     */
    enum lock_kind guess;
};

struct futex_wait futex_wait_of(const struct syscall_registers *call);
/** Where the lock starts, if it is of that kind. */
uint64_t futex_lock_address(const struct futex_wait *wait, enum lock_kind kind);
/** For a wait on an rwlock: whether it is a writer's, for readers to leave. */
bool futex_awaits_readers(const struct futex_wait *wait);

struct lock_state {
    enum { HELD_BY_NOBODY, HELD_BY_OWNER, HELD_BY_READERS, HELD_UNREADABLE } held_by;
    pid_t owner; // In the process's own namespace.
};

/** Reads the lock that `wait->guess` says it is, through any thread of the process. */
struct lock_state futex_read_lock(pid_t tid, const struct futex_wait *wait);
