#include "fireside/profile/locks.h"

#include "fireside/profile/names.h"

const char *const lock_kind_names[LOCK_KIND_COUNT] = { "", "mutex", "rwlock", "lock" };

// Without their scopes and leading underscores.
static const char *const lock_calls[LOCK_KIND_COUNT] = {
    [LOCK_MUTEX] = " pthread_mutex_lock pthread_mutex_lock_full pthread_mutex_timedlock "
                   "pthread_mutex_clocklock pthread_mutex_clocklock_common pthread_mutex_cond_lock "
                   "pthread_mutex_cond_lock_full lll_lock_wait mtx_lock mtx_timedlock ",
    [LOCK_RWLOCK] = " pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_timedrdlock "
                    "pthread_rwlock_timedwrlock pthread_rwlock_clockrdlock "
                    "pthread_rwlock_clockwrlock ",
    [LOCK_OTHER] =
        " lll_lock_wait_private flock lockf psynch_mutexwait psynch_rw_rdlock psynch_rw_wrlock "
        "os_unfair_lock_lock_slow RtlEnterCriticalSection RtlAcquireSRWLockExclusive "
        "RtlAcquireSRWLockShared "
        // Rust's standard library and parking_lot, Abseil, CPython, and PostgreSQL
        "lock_contended read_contended write_contended lock_slow lock_exclusive_slow "
        "lock_shared_slow LockSlow LockSlowLoop take_gil LWLockAcquire ",
};

enum lock_kind lock_taken_by(struct slice function)
{
    slice_take_suffix(&function, "_[k]");
    struct slice name = name_without_suffixes(slice_take_until(&function, '@'));
    const char *scope_end = slice_find_last(name, "::");
    if (scope_end)
        name = slice_between(scope_end + 2, slice_end(name));
    slice_take_prefix(&name, "__GI_");
    while (slice_take_prefix(&name, "_"))
        continue;
    for (enum lock_kind kind = LOCK_MUTEX; name.length && kind < LOCK_KIND_COUNT; kind++) {
        struct slice rest = slice_of(lock_calls[kind]);
        for (const char *at; (at = memmem(rest.at, rest.length, name.at, name.length));) {
            if (at > lock_calls[kind] && at[-1] == ' ' && at[name.length] == ' ')
                return kind;
            rest = slice_between(at + 1, slice_end(rest));
        }
    }
    return LOCK_NONE;
}

char *lock_frame_name(enum lock_kind kind, const char *name)
{
    return mem_format("[%s %s]", lock_kind_names[kind], name);
}

enum lock_kind lock_of_frame_name(struct slice frame, struct slice *name)
{
    if (!slice_take_prefix(&frame, "[") || !slice_take_suffix(&frame, "]"))
        return LOCK_NONE;
    struct slice word = slice_take_until(&frame, ' ');
    *name = frame;
    for (enum lock_kind kind = LOCK_MUTEX; frame.length && kind < LOCK_KIND_COUNT; kind++)
        if (slice_is(word, lock_kind_names[kind]))
            return kind;
    return LOCK_NONE;
}
