#include "ptrace/futex.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "process/process_memory.h"

enum {
    LOCK_PI_WITH_CLOCK = 13, // FUTEX_LOCK_PI2, from Linux 5.14.
    MUTEX_HAS_WAITERS = 2,
    MUTEX_KIND_BITS = 0x3ff,    // Above them lies a priority ceiling.
    MUTEX_KIND_CEILING = 0x40,  // Such a mutex keeps its ceiling in the word, too.
    MUTEX_OWNER_IN_WORD = 0x30, // Robust, or inheriting priority.
    RWLOCK_AWAITS_READERS = 2,  // The values of an rwlock's two futexes.
    RWLOCK_AWAITS_WRITER = 3,
    RWLOCK_WRITE_PHASE = 1, // In `__readers`, below the count.
    RWLOCK_READER_SHIFT = 3,
};

struct futex_wait futex_wait_of(const struct syscall_registers *call)
{
    uint32_t operation = (uint32_t)call->arguments[1], command = operation & FUTEX_CMD_MASK;
    bool inherits = command == FUTEX_LOCK_PI || command == LOCK_PI_WITH_CLOCK;
    if (call->number != SYS_futex ||
        (!inherits && command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET))
        return (struct futex_wait){ 0 };
    struct futex_wait wait = { call->arguments[0], inherits ? 0 : (uint32_t)call->arguments[2],
                               .is_timed = call->arguments[3],
                               .is_shared = !(operation & FUTEX_PRIVATE_FLAG) };
    // A robust mutex's word is its owner's id and a flag. Rust parks a thread on -1.
    bool is_robust = (wait.value & ~FUTEX_TID_MASK) == FUTEX_WAITERS;
    bool may_be_mutex =
        (command == FUTEX_WAIT || wait.is_timed) && (wait.value == MUTEX_HAS_WAITERS || is_robust);
    if (wait.address % _Alignof(pthread_mutex_t) == 0 && (inherits || may_be_mutex))
        wait.guess = LOCK_MUTEX;
    else if (command == FUTEX_WAIT_BITSET && wait.value == RWLOCK_AWAITS_WRITER)
        wait.guess = LOCK_RWLOCK;
    return wait;
}

uint64_t futex_lock_address(const struct futex_wait *wait, enum lock_kind kind)
{
    // Readers that give way to a waiting writer sleep on the count, which comes first.
    if (kind != LOCK_RWLOCK || wait->value > RWLOCK_AWAITS_WRITER)
        return wait->address;
    // The lock is aligned, and its two futexes are neighbours.
    return wait->address - (wait->address % _Alignof(pthread_rwlock_t)
                                ? offsetof(pthread_rwlock_t, __data.__writers_futex)
                                : offsetof(pthread_rwlock_t, __data.__wrphase_futex));
}

bool futex_awaits_readers(const struct futex_wait *wait)
{
    return wait->value == RWLOCK_AWAITS_READERS;
}

static struct lock_state held_by(pid_t owner)
{
    return (struct lock_state){ owner > 0 ? HELD_BY_OWNER : HELD_BY_NOBODY, owner };
}

static struct lock_state read_mutex(pid_t tid, uint64_t address)
{
    struct __pthread_mutex_s mutex;
    if (read_process_memory(tid, address, &mutex, sizeof mutex) != sizeof mutex ||
        mutex.__kind & ~MUTEX_KIND_BITS || mutex.__kind & MUTEX_KIND_CEILING)
        return (struct lock_state){ .held_by = HELD_UNREADABLE };
    if (mutex.__kind & MUTEX_OWNER_IN_WORD)
        return held_by(mutex.__lock & FUTEX_TID_MASK);
    return held_by(mutex.__lock ? mutex.__owner : 0);
}

static struct lock_state read_rwlock(pid_t tid, uint64_t address, bool is_for_writer)
{
    struct __pthread_rwlock_arch_t rwlock;
    if (read_process_memory(tid, address, &rwlock, sizeof rwlock) != sizeof rwlock)
        return (struct lock_state){ .held_by = HELD_UNREADABLE };
    if (rwlock.__readers & RWLOCK_WRITE_PHASE)
        return held_by(rwlock.__cur_writer);
    // A reader that has yet to wake is counted already, and no reader is in its way.
    bool has_readers = is_for_writer && rwlock.__readers >> RWLOCK_READER_SHIFT;
    return (struct lock_state){ .held_by = has_readers ? HELD_BY_READERS : HELD_BY_NOBODY };
}

struct lock_state futex_read_lock(pid_t tid, const struct futex_wait *wait)
{
    uint64_t address = futex_lock_address(wait, wait->guess);
    if (wait->guess == LOCK_MUTEX)
        return read_mutex(tid, address);
    return read_rwlock(tid, address,
                       wait->address - address ==
                           offsetof(pthread_rwlock_t, __data.__writers_futex));
}
