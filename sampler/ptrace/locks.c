#include "ptrace/locks.h"

#include <sys/syscall.h>

#include "fireside/base/units.h"
#include "process/binary.h"
#include "ptrace/lock_rows.h"

#define DEADLOCK_AFTER_NS (100 * NS_PER_MS)
// Some programs lock a mutex twice on purpose, and have another thread unlock it.
#define SELF_DEADLOCK_AFTER_NS NS_PER_SECOND
#define FORGET_LOCK_AFTER_NS NS_PER_SECOND

/** Ticks that have yet to be reported. */
struct row {
    int64_t ticks, time_ns;
};

/** A lock that is waited for, and whose owner may be read. */
struct lock {
    uint64_t key;
    size_t waiter_count;
    int64_t waited_for_ns;
    struct lock_wait example;
    int64_t new_ticks;      // Of this tick.
    int64_t unplaced_ticks; // They await a stop of the owner.
    pid_t awaited_tid;
    bool has_blame;     // Since it last had no waiters.
    struct blame blame; // The latest.
    struct row row;
};

struct waiter {
    struct lock_wait wait;
    struct lock *lock; // Null if no kind was guessed.
    bool has_stack, is_in_reported_deadlock;
    int64_t since_ns, new_ticks;
    struct row row;
    uint64_t search; // The last search for a deadlock that came by.
};

struct lock_watch {
    struct tracee_table *tracees;
    struct map waiter_of_tid, lock_of_key; // To pointers.
    VEC(struct lock *) locks;
    struct map reported_cycles;
    int64_t searched_ns;
    uint64_t searches;
    struct lock_rows rows;
};

static void *find(const struct map *map, uint64_t key)
{
    const uint64_t *value = map_find(map, key);
    return value ? (void *)(uintptr_t)*value : NULL;
}

static void copy_frames(frame_list *to, const frame_list *from)
{
    vec_resize(to, from->count);
    if (from->count)
        memcpy(to->at, from->at, from->count * sizeof *from->at);
}

static bool are_same_frames(const frame_list *a, const frame_list *b)
{
    return a->count == b->count && (!a->count || !memcmp(a->at, b->at, a->count * sizeof *a->at));
}

static void add_to_row(struct row *row, int64_t ticks)
{
    row->time_ns = row->ticks ? row->time_ns : clock_now_ns();
    row->ticks += ticks;
}

static void flush_waiter(struct lock_watch *watch, struct waiter *waiter)
{
    if (waiter->row.ticks)
        lock_report_wait(watch->tracees->plan->observer, &watch->rows, &waiter->wait,
                         waiter->row.time_ns, waiter->row.ticks);
    waiter->row.ticks = 0;
}

static void flush_lock(struct lock_watch *watch, struct lock *lock)
{
    if (lock->row.ticks)
        lock_report_blame(watch->tracees->plan->observer, &watch->rows, &lock->example,
                          &lock->blame, lock->row.time_ns, lock->row.ticks);
    lock->row.ticks = 0;
}

/** Blames the unplaced ticks. `holder` is null unless that is the kind. */
static void place(struct lock_watch *watch, struct lock *lock, unsigned kind,
                  const struct tracee *holder, bool is_asleep)
{
    struct blame *blame = &lock->blame;
    struct blame next = { kind, holder ? holder->task : lock->example.task, is_asleep,
                          .end = STACK_WHOLE };
    // The waiters went to sleep because of the hold before, so their waking is shown with it.
    if (holder || (kind == BLAME_HANDOVER && lock->has_blame)) {
        next.frames = holder ? holder->frames : blame->frames;
        next.end = holder ? holder->end : blame->end;
    }
    if (blame->kind != kind || blame->task.tid != next.task.tid || blame->is_asleep != is_asleep ||
        !are_same_frames(&blame->frames, &next.frames)) {
        flush_lock(watch, lock);
        if (holder)
            copy_frames(&blame->frames, &holder->frames);
        blame->frames.count = next.frames.count;
        next.frames = blame->frames;
        *blame = next;
    }
    add_to_row(&lock->row, lock->unplaced_ticks);
    lock->has_blame = true;
    lock->unplaced_ticks = lock->awaited_tid = 0;
}

static void settle_lock(struct lock_watch *watch, struct lock *lock)
{
    lock->unplaced_ticks += lock->new_ticks;
    if (lock->unplaced_ticks)
        place(watch, lock, BLAME_UNKNOWN, NULL, false);
    flush_lock(watch, lock);
    vec_deinit(&lock->example.frames);
    vec_deinit(&lock->blame.frames);
    free(lock);
}

struct lock_watch *lock_watch_create(struct tracee_table *tracees)
{
    struct lock_watch *watch = NEW(struct lock_watch);
    watch->tracees = tracees;
    return watch;
}

void lock_watch_destroy(struct lock_watch *watch)
{
    if (watch)
        lock_rows_deinit(&watch->rows);
    free(watch);
}

static void remove_waiter(struct lock_watch *watch, struct waiter *waiter)
{
    struct lock *lock = waiter->lock;
    flush_waiter(watch, waiter);
    // A tracer that was late learns of the end of a wait together with its last ticks, when the
    // lock has changed hands. They go where the ticks before them went.
    if (lock && waiter->new_ticks && lock->has_blame && !lock->unplaced_ticks) {
        lock->new_ticks -= waiter->new_ticks;
        add_to_row(&lock->row, waiter->new_ticks);
    } else if (lock) {
        lock->new_ticks -= waiter->new_ticks;
        lock->unplaced_ticks += waiter->new_ticks;
    }
    if (lock)
        lock->waiter_count--;
    vec_deinit(&waiter->wait.frames);
    free(waiter);
}

/** A binary's data lies at the same distance from its code in every process. */
static code_address variable_at(struct lock_watch *watch, pid_t pid, uint64_t address)
{
    struct stack_reader *stacks = &watch->tracees->stacks;
    struct mapping_list mappings = mapping_table_mappings(stacks->processes, pid);
    for (const struct mapping *at = mappings.at; at && at < mappings.at + mappings.count; at++) {
        if (!at->binary->image)
            continue;
        vec_each (segment, &at->binary->image->segments)
            if (segment->p_type == PT_LOAD &&
                address - at->bias - segment->p_vaddr < segment->p_memsz)
                return code_address_make(
                    code_address_binary(stack_reader_code_address(stacks, pid, at->start)),
                    address - at->bias);
    }
    return 0;
}

static struct lock *lock_of(struct lock_watch *watch, const struct tracee *tracee,
                            const struct futex_wait *futex)
{
    uint64_t key = hash_combine(hash_combine(tracee->task.pid, futex->guess),
                                futex_lock_address(futex, futex->guess));
    struct lock *lock = find(&watch->lock_of_key, key);
    if (!lock) {
        lock = NEW(struct lock);
        lock->key = key;
        *map_slot(&watch->lock_of_key, key) = (uintptr_t)lock;
        vec_push(&watch->locks, lock);
    }
    lock->has_blame &= lock->waiter_count || lock->unplaced_ticks;
    lock->waiter_count++;
    return lock;
}

void lock_watch_note_call(struct lock_watch *watch, const struct tracee *tracee,
                          const struct syscall_registers *call)
{
    if (!watch || watch->tracees->is_detaching)
        return;
    uint64_t tid = (uint64_t)tracee->task.tid;
    struct waiter *waiter = find(&watch->waiter_of_tid, tid);
    struct syscall_registers made = call ? *call : (struct syscall_registers){ .number = -1 };
    // A wait with a time-out goes on as this call once it is interrupted, with the same registers.
    if (made.number == SYS_restart_syscall && waiter &&
        made.arguments[0] == waiter->wait.futex.address)
        made.number = SYS_futex;
    struct futex_wait futex = futex_wait_of(&made);
    if (waiter) {
        remove_waiter(watch, waiter);
        map_remove(&watch->waiter_of_tid, tid);
    }
    if (!futex.address)
        return;
    waiter = NEW(struct waiter);
    *waiter = (struct waiter){ .wait.futex = futex, .since_ns = clock_now_ns() };
    waiter->lock = futex.guess ? lock_of(watch, tracee, &futex) : NULL;
    *map_slot(&watch->waiter_of_tid, tid) = (uintptr_t)waiter;
}

static bool is_owner(struct lock_state state, const struct lock *lock, struct tracee *tracee)
{
    if (state.held_by != HELD_BY_OWNER ||
        (tracee->task.pid != lock->example.task.pid && !lock->example.futex.is_shared))
        return false;
    tracee->inner_tid = tracee->inner_tid ?: inner_id_of(tracee->task.tid);
    return tracee->inner_tid == state.owner;
}

static struct tracee *find_owner(struct lock_watch *watch, struct lock_state state,
                                 const struct lock *lock)
{
    if (state.held_by != HELD_BY_OWNER)
        return NULL;
    struct tracee *likely = tracee_find(watch->tracees, state.owner);
    if (likely && is_owner(state, lock, likely))
        return likely;
    // Containers reuse each other's ids, so the waiter's own process is searched first.
    for (int is_own = true; is_own >= 0; is_own--)
        vec_each (tracee, &watch->tracees->all)
            if (((*tracee)->task.pid == lock->example.task.pid) == is_own &&
                is_owner(state, lock, *tracee))
                return *tracee;
    return NULL;
}

static struct lock_state read_lock(const struct lock *lock)
{
    return futex_read_lock(lock->example.task.tid, &lock->example.futex);
}

/** Makes this wait the lock's example. What is known of its owner must be the same for both. */
static void take_example(struct lock_watch *watch, struct waiter *waiter)
{
    struct lock *lock = waiter->lock;
    frame_list frames = lock->example.frames;
    bool has_had_owner = lock->example.has_had_owner;
    lock->example = waiter->wait;
    lock->example.frames = frames;
    copy_frames(&lock->example.frames, &waiter->wait.frames);
    if (!has_had_owner && find_owner(watch, read_lock(lock), lock)) {
        flush_lock(watch, lock);
        has_had_owner = true;
    }
    lock->example.has_had_owner = waiter->wait.has_had_owner = has_had_owner;
}

void lock_watch_note_waiting(struct lock_watch *watch, const struct tracee *tracee, int64_t ticks)
{
    struct waiter *waiter = watch ? find(&watch->waiter_of_tid, (uint64_t)tracee->task.tid) : NULL;
    if (!waiter)
        return;
    struct lock_wait *wait = &waiter->wait;
    wait->task = tracee->task;
    if (!waiter->has_stack) {
        waiter->has_stack = true;
        copy_frames(&wait->frames, &tracee->frames);
        wait->end = tracee->end;
        wait->variable = variable_at(watch, tracee->task.pid, wait->futex.address);
        if (waiter->lock)
            take_example(watch, waiter);
    }
    if (waiter->lock && waiter->lock->example.has_had_owner != wait->has_had_owner) {
        flush_waiter(watch, waiter);
        wait->has_had_owner = true;
    }
    add_to_row(&waiter->row, ticks);
    if (waiter->lock) {
        waiter->new_ticks += ticks;
        waiter->lock->new_ticks += ticks;
        waiter->lock->example.task = tracee->task; // Memory is read through a thread that lives.
    }
}

void lock_watch_note_sample(struct lock_watch *watch, const struct tracee *stopped)
{
    if (!watch)
        return;
    // Whoever owns the lock now is asked, since a short hold has ended by the time of the stop.
    struct tracee *tracee = tracee_find(watch->tracees, stopped->task.tid);
    vec_each (lock, &watch->locks)
        if ((*lock)->unplaced_ticks && is_owner(read_lock(*lock), *lock, tracee))
            place(watch, *lock, BLAME_HOLDER, tracee, false);
}

static void blame_new_ticks(struct lock_watch *watch, struct lock *lock,
                            stack_check *has_present_stack)
{
    const struct tracee *awaited = tracee_find(watch->tracees, lock->awaited_tid);
    if (lock->unplaced_ticks && !(awaited && awaited->is_interrupted))
        place(watch, lock, BLAME_HANDOVER, NULL, false); // No thread had it when it stopped.
    if (!lock->new_ticks)
        return;
    lock->unplaced_ticks += lock->new_ticks;
    lock->new_ticks = 0;
    struct lock_state state = read_lock(lock);
    const struct tracee *owner = find_owner(watch, state, lock);
    if (owner && has_present_stack(owner))
        place(watch, lock, BLAME_HOLDER, owner, owner->ticks.state == THREAD_ASLEEP);
    else if (owner && owner->ticks.state != THREAD_ZOMBIE)
        lock->awaited_tid = owner->task.tid;
    else if (state.held_by == HELD_BY_OWNER)
        place(watch, lock, BLAME_UNRECORDED, NULL, false);
    else if (state.held_by != HELD_BY_NOBODY)
        place(watch, lock, state.held_by == HELD_BY_READERS ? BLAME_READERS : BLAME_UNKNOWN, NULL,
              false);
}

/** The owner of its lock, if that is waiting too, and neither wait can end by itself. */
static struct waiter *blocker_of(struct lock_watch *watch, const struct waiter *waiter,
                                 int64_t now_ns)
{
    if (!waiter->lock || !waiter->has_stack || waiter->wait.futex.is_timed ||
        waiter->is_in_reported_deadlock || now_ns - waiter->since_ns < DEADLOCK_AFTER_NS)
        return NULL;
    const struct tracee *owner = find_owner(watch, read_lock(waiter->lock), waiter->lock);
    return owner ? find(&watch->waiter_of_tid, (uint64_t)owner->task.tid) : NULL;
}

/** If no thread of the cycle has run since before its locks were read, it is no passing state. */
static void report_cycle(struct lock_watch *watch, struct waiter *first, int64_t now_ns,
                         stack_check *has_present_stack)
{
    AUTO(vec_deinit) VEC(struct waiter *) cycle = { 0 };
    struct waiter *member = first;
    do {
        vec_push(&cycle, member);
        member = blocker_of(watch, member, now_ns);
    } while (member && member != first && cycle.count < watch->waiter_of_tid.count);
    int64_t since_ns = 0;
    vec_each (each, &cycle) {
        const struct tracee *tracee = tracee_find(watch->tracees, (*each)->wait.task.tid);
        if (!tracee || !has_present_stack(tracee))
            return;
        since_ns = MAX(since_ns, (*each)->since_ns);
    }
    if (member != first || (cycle.count == 1 && now_ns - since_ns < SELF_DEADLOCK_AFTER_NS))
        return;
    // A signal or job control starts the waits afresh, and the cycle is still the same one.
    uint64_t key = 0;
    AUTO(vec_deinit) VEC(const struct lock_wait *) waits = { 0 };
    vec_each (each, &cycle) {
        (*each)->is_in_reported_deadlock = (*each)->wait.has_had_owner = true;
        key += hash_combine((*each)->lock->key, (uint64_t)(*each)->wait.task.tid);
        vec_push(&waits, &(*each)->wait);
    }
    if (!(*map_slot(&watch->reported_cycles, key))++)
        lock_report_deadlock(watch->tracees->plan->observer, &watch->rows, waits.at, waits.count,
                             since_ns);
}

/** Each waiter is passed once: a search ends where it meets itself, or an earlier one. */
static void find_deadlocks(struct lock_watch *watch, int64_t now_ns, stack_check *has_present_stack)
{
    uint64_t earlier = watch->searches;
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&watch->waiter_of_tid, &cursor, &entry);) {
        struct waiter *waiter = (struct waiter *)(uintptr_t)entry.value;
        for (watch->searches++; waiter && waiter->search <= earlier;
             waiter = blocker_of(watch, waiter, now_ns))
            waiter->search = watch->searches;
        if (waiter && waiter->search == watch->searches)
            report_cycle(watch, waiter, now_ns, has_present_stack);
    }
}

void lock_watch_end_tick(struct lock_watch *watch, stack_check *has_present_stack)
{
    if (!watch)
        return;
    int64_t now_ns = clock_now_ns(), row_ns = tracee_table_row_ns(watch->tracees);
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&watch->waiter_of_tid, &cursor, &entry);) {
        struct waiter *waiter = (struct waiter *)(uintptr_t)entry.value;
        waiter->new_ticks = 0;
        if (now_ns - waiter->row.time_ns >= row_ns)
            flush_waiter(watch, waiter);
    }
    size_t kept = 0;
    vec_each (each, &watch->locks) {
        struct lock *lock = *each;
        blame_new_ticks(watch, lock, has_present_stack);
        if (now_ns - lock->row.time_ns >= row_ns)
            flush_lock(watch, lock);
        lock->waited_for_ns = lock->waiter_count ? now_ns : lock->waited_for_ns;
        if (lock->unplaced_ticks || now_ns - lock->waited_for_ns < FORGET_LOCK_AFTER_NS) {
            watch->locks.at[kept++] = lock;
        } else {
            map_remove(&watch->lock_of_key, lock->key);
            settle_lock(watch, lock);
        }
    }
    watch->locks.count = kept;
    if (now_ns - watch->searched_ns >= DEADLOCK_AFTER_NS / 4) {
        watch->searched_ns = now_ns;
        find_deadlocks(watch, now_ns, has_present_stack);
    }
}

void lock_watch_finish(struct lock_watch *watch)
{
    if (!watch)
        return;
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&watch->waiter_of_tid, &cursor, &entry);)
        remove_waiter(watch, (struct waiter *)(uintptr_t)entry.value);
    vec_each (lock, &watch->locks)
        settle_lock(watch, *lock);
    map_deinit(&watch->waiter_of_tid);
    map_deinit(&watch->lock_of_key);
    map_deinit(&watch->reported_cycles);
    vec_deinit(&watch->locks);
}
