#include "instrument/remote_marks.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "capture/thread.h"
#include "fireside/base/units.h"
#include "instrument/region_switches.h"
#include "process/binary.h"

#define READ_INTERVAL_NS (5 * NS_PER_MS)
#define SCAN_INTERVAL_NS (100 * NS_PER_MS)
// A program loads its libraries just after its exec.
#define LOADING_NS (50 * NS_PER_MS)
// A mark that stays unfinished for so long belongs to a thread that was killed, or left in a fork.
#define UNFINISHED_NS NS_PER_SECOND

struct remote_ring {
    pid_t pid, inner_pid; // The second is what it calls itself.
    int memory;           // /proc/PID/mem, which reads as empty after an exec.
    uint64_t switch_addr, ring_addr, next_ticket;
    int64_t clock_lead_ns, renewed_ns, stuck_since_ns;
    struct map outer_tids; // By inner tid, if it is in a pid namespace of its own.
};

struct remote_marks {
    struct process_log *processes;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool should_stop, has_warned;
    struct map exec_ns_of_pid; // Those that have been searched for switches.
    VEC(struct remote_ring) rings;
    remote_mark_list marks;
    int64_t start_ns, scanned_ns, read_ns;
    int64_t complete_ns; // Each thread's marks from before then have all been read.
};

static bool peek(const struct remote_ring *ring, uint64_t runtime_addr, void *out, size_t size)
{
    return pread(ring->memory, out, size, (off_t)runtime_addr) == (ssize_t)size;
}

static bool poke(const struct remote_ring *ring, uint64_t runtime_addr, const void *value,
                 size_t size)
{
    return pwrite(ring->memory, value, size, (off_t)runtime_addr) == (ssize_t)size;
}

/** 0 if the thread ended before it could be looked up. */
static pid_t outer_tid(struct remote_ring *ring, pid_t inner_tid)
{
    if (ring->inner_pid == ring->pid)
        return inner_tid;
    if (!map_find(&ring->outer_tids, (uint64_t)inner_tid)) {
        AUTO(vec_deinit) pid_list tids = { 0 };
        procfs_list_threads(ring->pid, &tids);
        vec_each (tid, &tids)
            *map_slot(&ring->outer_tids, (uint64_t)inner_id_of(*tid)) = (uint64_t)*tid;
    }
    return (pid_t)*map_slot(&ring->outer_tids, (uint64_t)inner_tid);
}

static void renew(struct remote_ring *ring, int64_t now_ns)
{
    int64_t until_ns = now_ns + ring->clock_lead_ns + FIRESIDE_V2_LEASE_NS;
    poke(ring, ring->ring_addr + offsetof(struct fireside_v2_ring, until_ns), &until_ns,
         sizeof until_ns);
    ring->renewed_ns = now_ns;
}

/** False if the program has gone. A ring that it has already may hold marks from long ago. */
static bool find_ring(struct remote_ring *ring, int64_t now_ns)
{
    uint64_t taken = 0;
    if (!peek(ring, ring->switch_addr + offsetof(struct fireside_v2_switch, ring), &ring->ring_addr,
              sizeof ring->ring_addr))
        return false;
    if (ring->ring_addr && !peek(ring, ring->ring_addr + offsetof(struct fireside_v2_ring, tickets),
                                 &taken, sizeof taken))
        return false;
    ring->next_ticket = taken - MIN(taken, FIRESIDE_V2_MARKS / 2);
    if (ring->ring_addr)
        renew(ring, now_ns);
    return true;
}

static void ring_deinit(struct remote_ring *ring)
{
    close_auto(&ring->memory);
    map_deinit(&ring->outer_tids);
}

/** The switch is written only here, just after its note was read: a library may be unloaded. */
static void turn_on(struct remote_marks *remote, pid_t pid)
{
    AUTO(free) char *path = mem_format("/proc/%d/mem", pid);
    AUTO(close) int memory = open(path, O_RDWR | O_CLOEXEC);
    AUTO(vec_deinit) address_list switches = { 0 };
    region_switches_find(pid, &switches);
    vec_each (address, &switches) {
        struct remote_ring ring = { pid, inner_id_of(pid), fcntl(memory, F_DUPFD_CLOEXEC, 0),
                                    *address,
                                    .clock_lead_ns = procfs_clock_offset_ns(pid) -
                                                     procfs_clock_offset_ns(getpid()) };
        unsigned char on = FIRESIDE_V2_ON;
        if (find_ring(&ring, clock_now_ns()) &&
            poke(&ring, *address + offsetof(struct fireside_v2_switch, state), &on, sizeof on)) {
            vec_push(&remote->rings, ring);
            continue;
        }
        ring_deinit(&ring);
        if (!remote->has_warned && !procfs_has_ended(pid))
            observer_warn(remote->processes->observer,
                          "the regions of process %d are not recorded, as its memory could not be "
                          "written; start it with 'fireside record --'",
                          pid);
        remote->has_warned = true;
    }
}

static void scan(struct remote_marks *remote, int64_t now_ns)
{
    AUTO(vec_deinit) running_program_list programs = { 0 };
    process_log_list_running(remote->processes, &programs);
    AUTO(map_deinit) struct map before = remote->exec_ns_of_pid;
    remote->exec_ns_of_pid = (struct map){ 0 };
    vec_each (program, &programs) {
        const uint64_t *known = map_find(&before, (uint64_t)program->pid);
        if (now_ns - program->exec_ns < LOADING_NS)
            continue;
        if (!known || *known != (uint64_t)program->exec_ns)
            turn_on(remote, program->pid);
        *map_slot(&remote->exec_ns_of_pid, (uint64_t)program->pid) = (uint64_t)program->exec_ns;
    }
    remote->scanned_ns = now_ns;
}

static void note_loss(struct remote_marks *remote, uint64_t count)
{
    vec_push(&remote->marks,
             (struct remote_mark){ .mark.time_ns = remote->complete_ns, .lost = count });
}

static void keep(struct remote_marks *remote, struct remote_ring *ring,
                 struct fireside_v1_mark mark)
{
    // A forked child's ring starts as a copy of its parent's.
    if (mark.pid != ring->inner_pid || mark.time_ns < remote->start_ns + ring->clock_lead_ns)
        return;
    mark.time_ns -= ring->clock_lead_ns;
    mark.pid = ring->pid;
    mark.tid = outer_tid(ring, mark.tid);
    if (mark.tid)
        vec_push(&remote->marks, (struct remote_mark){ .mark = mark });
}

static bool read_tickets(const struct remote_ring *ring, uint64_t *taken)
{
    return peek(ring, ring->ring_addr + offsetof(struct fireside_v2_ring, tickets), taken,
                sizeof *taken);
}

/** Reads up to `end`, the ring's last slot, or an unfinished mark. Says whether to go on. */
static bool read_run(struct remote_marks *remote, struct remote_ring *ring, uint64_t end)
{
    uint64_t first = ring->next_ticket, slot = first % FIRESIDE_V2_MARKS, taken;
    size_t count = MIN(end - first, FIRESIDE_V2_MARKS - slot);
    AUTO(free) struct fireside_v1_mark *marks = mem_alloc(count, sizeof *marks);
    uint64_t address =
        ring->ring_addr + offsetof(struct fireside_v2_ring, marks) + slot * sizeof *marks;
    // A mark's ticket is stored last, so only a copy made after that was seen is whole.
    size_t finished = 0;
    if (!peek(ring, address, marks, count * sizeof *marks))
        return false;
    while (finished < count && marks[finished].ticket == first + finished + 1)
        finished++;
    if (!peek(ring, address, marks, finished * sizeof *marks) || !read_tickets(ring, &taken))
        return false;
    if (taken - first > FIRESIDE_V2_MARKS) {
        ring->next_ticket = taken - FIRESIDE_V2_MARKS / 2;
        note_loss(remote, ring->next_ticket - first);
        return false;
    }
    for (size_t i = 0; i < finished; i++)
        keep(remote, ring, marks[i]);
    ring->next_ticket += finished;
    ring->stuck_since_ns = finished ? 0 : ring->stuck_since_ns;
    return finished == count;
}

/** False if its program has gone. It lowers `complete_ns` to where it had to stop. */
static bool read_ring(struct remote_marks *remote, struct remote_ring *ring, int64_t now_ns,
                      int64_t *complete_ns)
{
    uint64_t taken;
    if (!ring->ring_addr && !find_ring(ring, now_ns))
        return false;
    if (!ring->ring_addr)
        return true;
    if (!read_tickets(ring, &taken))
        return false;
    if (now_ns - ring->renewed_ns > FIRESIDE_V2_LEASE_NS) { // It may have turned itself off.
        observer_warn(
            remote->processes->observer,
            "the recorder was held up for over 2 s, so some regions are missing or end early");
        map_remove(&remote->exec_ns_of_pid, (uint64_t)ring->pid);
        return false;
    }
    if (now_ns - ring->renewed_ns > SCAN_INTERVAL_NS)
        renew(ring, now_ns);
    while (ring->next_ticket < taken && read_run(remote, ring, taken))
        continue;
    if (ring->next_ticket >= taken)
        return true;
    *complete_ns = remote->complete_ns;
    ring->stuck_since_ns = ring->stuck_since_ns ?: now_ns;
    if (now_ns - ring->stuck_since_ns > UNFINISHED_NS) {
        ring->next_ticket++;
        ring->stuck_since_ns = 0;
    }
    return true;
}

static void read_rings(struct remote_marks *remote)
{
    int64_t now_ns = clock_now_ns(), complete_ns = now_ns;
    size_t kept = 0;
    vec_each (ring, &remote->rings) {
        if (read_ring(remote, ring, now_ns, &complete_ns)) {
            remote->rings.at[kept++] = *ring;
            continue;
        }
        vec_push(&remote->marks,
                 (struct remote_mark){ { .time_ns = remote->read_ns, .pid = ring->pid },
                                       .ends_process = true });
        ring_deinit(ring);
    }
    remote->rings.count = kept;
    remote->read_ns = now_ns;
    remote->complete_ns = complete_ns;
}

static void *run_reader(void *argument)
{
    struct remote_marks *remote = argument;
    pthread_mutex_lock(&remote->lock);
    while (!remote->should_stop) {
        if (clock_now_ns() - remote->scanned_ns >= SCAN_INTERVAL_NS)
            scan(remote, clock_now_ns());
        read_rings(remote);
        int64_t wake_ns =
            clock_now_ns() + (remote->rings.count ? READ_INTERVAL_NS : SCAN_INTERVAL_NS);
        struct timespec wake = { wake_ns / NS_PER_SECOND, wake_ns % NS_PER_SECOND };
        pthread_cond_clockwait(&remote->stopped, &remote->lock, CLOCK_MONOTONIC, &wake);
    }
    read_rings(remote);
    pthread_mutex_unlock(&remote->lock);
    return NULL;
}

struct error *remote_marks_start(struct process_log *processes, struct remote_marks **out)
{
    struct remote_marks *remote = NEW(struct remote_marks);
    remote->processes = processes;
    remote->start_ns = clock_now_ns();
    pthread_mutex_init(&remote->lock, NULL);
    pthread_cond_init(&remote->stopped, NULL);
    struct error *error = thread_start(&remote->thread, "regions", run_reader, remote);
    if (error)
        free(remote);
    else
        *out = remote;
    return error;
}

void remote_marks_stop(struct remote_marks *remote)
{
    if (remote->should_stop)
        return;
    pthread_mutex_lock(&remote->lock);
    remote->should_stop = true;
    pthread_cond_signal(&remote->stopped);
    pthread_mutex_unlock(&remote->lock);
    pthread_join(remote->thread, NULL);
}

void remote_marks_destroy(struct remote_marks *remote)
{
    remote_marks_stop(remote);
    vec_each (ring, &remote->rings)
        ring_deinit(ring);
    vec_deinit(&remote->rings);
    vec_deinit(&remote->marks);
    map_deinit(&remote->exec_ns_of_pid);
    free(remote);
}

static int compare_times(const void *a, const void *b)
{
    const struct fireside_v1_mark *first = a, *second = b;
    return COMPARE(first->time_ns, second->time_ns) ?: COMPARE(first->ticket, second->ticket);
}

void remote_marks_take(struct remote_marks *remote, int64_t until_ns, remote_mark_list *out)
{
    pthread_mutex_lock(&remote->lock);
    if (until_ns >= remote->complete_ns && !remote->should_stop)
        read_rings(remote);
    // A region may begin in one library's ring and end in another's, which was read earlier.
    int64_t before_ns = MAX(remote->complete_ns, until_ns);
    size_t kept = 0;
    vec_each (each, &remote->marks) {
        if (each->mark.time_ns < before_ns)
            vec_push(out, *each);
        else
            remote->marks.at[kept++] = *each;
    }
    remote->marks.count = kept;
    pthread_mutex_unlock(&remote->lock);
    vec_sort(out, compare_times);
}
