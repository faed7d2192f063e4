#include "perf/rings.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "capture/permissions.h"
#include "fireside/base/cursor.h"
#include "fireside/base/units.h"
#include "perf/events.h"

enum {
    MAX_RING_BYTES = 4 << 20,
    MIN_RING_BYTES = 128 << 10,
    MIN_SAMPLES_IN_RING = 16,
    MAX_TOTAL_BYTES = 256 << 20,
    MAX_RECORD_BYTES = 64 << 10,
    // A binary is opened when its record is read, which should be before anyone can delete it.
    MAX_WAIT_MS = 10,
    // So are the arguments of a program, and where one has just started, brief ones may follow.
    WAIT_AFTER_EXEC_MS = 1,
    HURRY_MS = 50,
};

struct queued_record {
    uint32_t ring;
    uint32_t stack_room; // Of a sample, before its unfilled part was left out.
    bool is_dropped;     // The queue had no room for its stack.
    _Alignas(uint64_t) char bytes[];
};

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/**
 * 0, or the errno. The ring belongs to an event on the recorder itself that counts nothing, since
 * one on a thread of the target would report a hang-up for ever once that thread had ended.
 */
static int open_ring(struct perf_rings *rings, int cpu_number)
{
    struct event nothing = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY };
    struct perf_event_attr attributes = event_attributes(&nothing, false);
    attributes.inherit = 0;
    attributes.disabled = attributes.watermark = attributes.comm = 1;
    attributes.wakeup_watermark = (uint32_t)rings->ring_bytes / 8;
    rings->layout = attributes;
    int fd = event_open(&attributes, 0, cpu_number);
    if (fd < 0)
        return errno;
    char *memory =
        mmap(NULL, page_bytes() + rings->ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        close(fd);
        return ENOMEM;
    }
    vec_push(&rings->rings, (struct perf_ring){ .cpu_number = cpu_number,
                                                .fd = fd,
                                                .control = (void *)memory,
                                                .data = memory + page_bytes(),
                                                .unwrapped = mem_alloc(MAX_RECORD_BYTES, 1) });
    return 0;
}

typedef VEC(int) cpu_list;

/** The file holds ranges, as in "0-3,8". */
static void list_online_cpus(cpu_list *cpus)
{
    AUTO(free) char *text = procfs_read(NULL, "/sys/devices/system/cpu/online");
    if (!text)
        text = mem_format("0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    for (struct slice rest = slice_trim(slice_of(text)); rest.length;) {
        struct slice range = slice_take_until(&rest, ',');
        int64_t first = 0, last = -1;
        if (parse_integer(slice_take_until(&range, '-'), 0, INT16_MAX, &first))
            last = first;
        parse_integer(range, 0, INT16_MAX, &last);
        while (first <= last)
            vec_push(cpus, (int)first++);
    }
}

static int open_all(struct perf_rings *rings, const cpu_list *cpus)
{
    int failure = ENODEV;
    vec_each (cpu_number, cpus) {
        failure = open_ring(rings, *cpu_number);
        if (failure && failure != ENODEV &&
            failure != EINVAL) // Those mean that it has gone offline.
            return failure;
    }
    return rings->rings.count ? 0 : failure;
}

struct error *perf_rings_open(struct perf_rings *rings)
{
    AUTO(vec_deinit) cpu_list cpus = { 0 };
    list_online_cpus(&cpus);
    bool is_limited = false;
    for (size_t bytes = MAX_RING_BYTES; bytes >= MIN_RING_BYTES; bytes /= 2) {
        if (bytes * cpus.count > MAX_TOTAL_BYTES && bytes > MIN_RING_BYTES)
            continue;
        *rings = (struct perf_rings){ .ring_bytes = bytes,
                                      .stack_bytes = (uint32_t)MIN(bytes / MIN_SAMPLES_IN_RING,
                                                                   EVENT_MAX_STACK_BYTES),
                                      .is_limited = is_limited,
                                      .clock_offset_ns = procfs_clock_offset_ns(getpid()) };
        int failure = open_all(rings, &cpus);
        if (!failure)
            return NULL;
        perf_rings_close(rings);
        if (failure != ENOMEM) {
            struct restrictions restrictions = restrictions_read(0);
            return explain_perf_refusal(&restrictions, failure);
        }
        is_limited = true;
    }
    return error_new(ERROR_LIMIT, "perf's buffers pass the limit on locked memory (to allow more: "
                                  "ulimit -l, or sysctl kernel.perf_event_mlock_kb)");
}

void perf_rings_close(struct perf_rings *rings)
{
    vec_each (ring, &rings->rings) {
        munmap(ring->control, page_bytes() + rings->ring_bytes);
        close(ring->fd);
        free(ring->unwrapped);
    }
    vec_deinit(&rings->rings);
}

void perf_rings_wait(const struct perf_rings *rings, int wake_fd)
{
    AUTO(vec_deinit) VEC(struct pollfd) watched = { 0 };
    vec_push(&watched, (struct pollfd){ .fd = wake_fd, .events = POLLIN });
    vec_each (ring, &rings->rings)
        vec_push(&watched, (struct pollfd){ .fd = ring->fd, .events = POLLIN });
    bool is_hurried = clock_now_ns() - rings->last_exec_ns < HURRY_MS * NS_PER_MS;
    poll(watched.at, watched.count, is_hurried ? WAIT_AFTER_EXEC_MS : MAX_WAIT_MS);
}

/** In either layout, a sample starts with the id of its counter. */
static bool parse(const struct perf_rings *rings, struct slice bytes, struct perf_record *out)
{
    bool is_other = rings->has_other_layout &&
                    bytes_unsigned(bytes, 0, sizeof(uint32_t)) == PERF_RECORD_SAMPLE &&
                    rings->has_other_layout(
                        rings->layout_context,
                        bytes_unsigned(bytes, sizeof(struct perf_event_header), sizeof(uint64_t)));
    return perf_record_parse(is_other ? &rings->other_layout : &rings->layout, bytes, out);
}

/** Parses the record at the tail. Records are aligned to 8 bytes, so its header is in one piece. */
static void peek(const struct perf_rings *rings, struct perf_ring *ring)
{
    if (ring->tail == ring->head)
        return;
    size_t offset = ring->tail & (rings->ring_bytes - 1), before_end = rings->ring_bytes - offset;
    ring->next_bytes = ring->data + offset;
    size_t size = ((const struct perf_event_header *)ring->next_bytes)->size;
    if (size > before_end) {
        memcpy(mempcpy(ring->unwrapped, ring->next_bytes, before_end), ring->data,
               size - before_end);
        ring->next_bytes = ring->unwrapped;
    }
    parse(rings, (struct slice){ ring->next_bytes, size }, &ring->next);
    ring->next.time_ns += rings->clock_offset_ns;
}

/** Copies the record, with only `kept_bytes` of the room for its stack, which comes last. */
static bool queue_record(struct queue *queue, const struct perf_ring *ring,
                         const struct queued_record *prefix, uint64_t kept_bytes)
{
    const struct perf_record *record = &ring->next;
    size_t size = record->size - prefix->stack_room + kept_bytes;
    struct queued_record *queued =
        queue_reserve(queue, sizeof *prefix + size, prefix->stack_room && !prefix->is_dropped);
    if (!queued)
        return false;
    *queued = *prefix;
    memcpy(queued->bytes, ring->next_bytes, size);
    if (prefix->stack_room) { // The room has its size before it, and the filled size after.
        uint64_t *room = (uint64_t *)(queued->bytes + (record->sample.stack.at - ring->next_bytes));
        room[-1] = kept_bytes;
        room[kept_bytes / sizeof *room] = record->sample.stack.length;
        ((struct perf_event_header *)queued->bytes)->size = (uint16_t)size;
    }
    queue_commit(queue);
    return true;
}

static void move_record(struct perf_rings *rings, struct perf_ring *ring, struct queue *queue)
{
    const struct perf_record *record = &ring->next;
    struct queued_record prefix = { .ring = (uint32_t)(ring - rings->rings.at) };
    uint64_t filled_bytes = 0;
    if (record->type == PERF_RECORD_SAMPLE) {
        prefix.stack_room = (uint32_t)record->sample.stack_room;
        filled_bytes = (record->sample.stack.length + 7) & ~(uint64_t)7;
    }
    if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        rings->last_exec_ns = record->time_ns;
    bool is_forced = record->type == PERF_RECORD_COMM && record->pid == getpid();
    prefix.is_dropped = !is_forced && !queue_record(queue, ring, &prefix, filled_bytes);
    if (prefix.is_dropped)
        queue_record(queue, ring, &prefix, 0);
    ring->tail += record->size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
    peek(rings, ring);
}

bool perf_rings_parse(const struct perf_rings *rings, const struct queued_record *queued,
                      struct perf_record *out)
{
    size_t size = ((const struct perf_event_header *)queued->bytes)->size;
    bool is_valid = parse(rings, (struct slice){ queued->bytes, size }, out);
    out->cpu = queued->ring;
    out->time_ns += rings->clock_offset_ns;
    if (queued->is_dropped) {
        out->type = PERF_RECORD_LOST;
        out->lost = 1;
    } else if (out->type == PERF_RECORD_SAMPLE) {
        out->sample.stack_room = queued->stack_room;
    }
    return is_valid;
}

void perf_rings_drain(struct perf_rings *rings, struct queue *queue)
{
    // Whatever a record from before this moment depends on, such as a mapping made on another CPU,
    // is in its ring by the time the heads are read.
    int64_t now_ns = clock_now_ns();
    vec_each (ring, &rings->rings) {
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        // A ring that fills while it is being drained is seen in two parts.
        ring->may_have_overflowed |= ring->head - ring->tail > rings->ring_bytes / 4;
        peek(rings, ring);
    }
    for (;;) {
        struct perf_ring *earliest = NULL;
        int64_t earliest_ns = now_ns;
        vec_each (ring, &rings->rings) {
            int64_t time_ns = ring->tail == ring->head ? INT64_MAX : ring->next.time_ns;
            if (time_ns < earliest_ns) {
                earliest = ring;
                earliest_ns = time_ns;
            }
        }
        if (!earliest)
            return;
        move_record(rings, earliest, queue);
    }
}

/** Gives this thread the name that it has, on the ring's CPU, which the ring's own event notes. */
static void force_record(const struct perf_ring *ring)
{
    cpu_set_t allowed, one;
    CPU_ZERO(&one);
    CPU_SET(ring->cpu_number, &one);
    if (sched_getaffinity(0, sizeof allowed, &allowed) || sched_setaffinity(0, sizeof one, &one))
        return;
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    ioctl(ring->fd, PERF_EVENT_IOC_ENABLE, 0);
    prctl(PR_SET_NAME, name);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

void perf_rings_flush(struct perf_rings *rings, struct queue *queue)
{
    perf_rings_drain(rings, queue);
    vec_each (ring, &rings->rings)
        if (ring->may_have_overflowed)
            force_record(ring);
    perf_rings_drain(rings, queue);
}
