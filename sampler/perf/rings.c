#include "perf/rings.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "capture/permissions.h"
#include "fireside/base/units.h"
#include "perf/events.h"

enum {
    MAX_RING_BYTES = 4 << 20,
    MIN_RING_BYTES = 256 << 10,
    MAX_TOTAL_BYTES = 256 << 20,
    MAX_RECORD_BYTES = 64 << 10,
    // A binary is opened when its record is read, which should be before anyone can delete it.
    MAX_WAIT_MS = 10,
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
                                                .data = memory + page_bytes() });
    return 0;
}

static int open_all(struct perf_rings *rings, int cpu_count)
{
    for (int cpu_number = 0; cpu_number < cpu_count; cpu_number++) {
        int failure = open_ring(rings, cpu_number);
        bool is_absent = (failure == ENODEV || failure == EINVAL) && cpu_number > 0;
        if (failure && !is_absent)
            return failure;
    }
    return 0;
}

struct error *perf_rings_open(struct perf_rings *rings)
{
    int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
    for (size_t bytes = MAX_RING_BYTES; bytes >= MIN_RING_BYTES; bytes /= 2) {
        if (bytes * cpu_count > MAX_TOTAL_BYTES && bytes > MIN_RING_BYTES)
            continue;
        *rings = (struct perf_rings){ .ring_bytes = bytes };
        int failure = open_all(rings, cpu_count);
        if (!failure) {
            rings->unwrapped = mem_alloc(MAX_RECORD_BYTES, 1);
            return NULL;
        }
        perf_rings_close(rings);
        if (failure != ENOMEM) {
            struct restrictions restrictions = restrictions_read(0);
            return explain_perf_refusal(&restrictions, failure);
        }
    }
    return error_new(ERROR_LIMIT, "perf's buffers pass the limit on locked memory (to allow more: "
                                  "ulimit -l, or sysctl kernel.perf_event_mlock_kb)");
}

void perf_rings_close(struct perf_rings *rings)
{
    vec_each (ring, &rings->rings) {
        munmap(ring->control, page_bytes() + rings->ring_bytes);
        close(ring->fd);
    }
    vec_deinit(&rings->rings);
    free(TAKE(rings->unwrapped));
}

void perf_rings_wait(const struct perf_rings *rings, int wake_fd)
{
    AUTO(vec_deinit) VEC(struct pollfd) watched = { 0 };
    vec_push(&watched, (struct pollfd){ .fd = wake_fd, .events = POLLIN });
    vec_each (ring, &rings->rings)
        vec_push(&watched, (struct pollfd){ .fd = ring->fd, .events = POLLIN });
    poll(watched.at, watched.count, MAX_WAIT_MS);
}

/** Records are aligned to 8 bytes, so a word never straddles the end. */
static const void *ring_word(const struct perf_rings *rings, const struct perf_ring *ring,
                             size_t offset)
{
    return ring->data + ((ring->tail + offset) & (rings->ring_bytes - 1));
}

static int64_t next_time(const struct perf_rings *rings, const struct perf_ring *ring)
{
    const struct perf_event_header *header = ring_word(rings, ring, 0);
    // A sample starts with its id, thread and time. Other records end with thread, time and id.
    size_t offset = header->type == PERF_RECORD_SAMPLE ? 3 * sizeof(uint64_t)
                                                       : header->size - 2 * sizeof(uint64_t);
    return *(const int64_t *)ring_word(rings, ring, offset);
}

static const struct perf_event_header *next_record(const struct perf_rings *rings,
                                                   const struct perf_ring *ring)
{
    const struct perf_event_header *header = ring_word(rings, ring, 0);
    size_t before_end = (size_t)(ring->data + rings->ring_bytes - (const char *)header);
    if (header->size <= before_end)
        return header;
    memcpy(mempcpy(rings->unwrapped, header, before_end), ring->data, header->size - before_end);
    return (const void *)rings->unwrapped;
}

static void read_thread(const uint64_t *word, struct perf_record *record)
{
    pid_t ids[2];
    memcpy(ids, word, sizeof ids);
    record->pid = ids[0];
    record->tid = ids[1];
}

/** Only the part of the stack's room that the kernel filled is copied. */
static bool queue_sample(struct queue *queue, struct perf_record *record, const uint64_t *words)
{
    record->counter_id = words[0];
    read_thread(&words[1], record);
    record->chain_count = (uint32_t)words[3];
    const uint64_t *chain = words + 4, *registers = chain + record->chain_count + 1;
    record->register_abi = registers[-1];
    record->register_count =
        record->register_abi ? __builtin_popcountll(cpu.perf_register_mask) : 0;
    const uint64_t *stack = registers + record->register_count + 1;
    record->stack_requested = (uint32_t)stack[-1];
    if (record->stack_requested)
        record->stack_bytes = (uint32_t)stack[record->stack_requested / sizeof *stack];

    size_t chain_bytes = record->chain_count * sizeof *chain;
    size_t register_bytes = record->register_count * sizeof *registers;
    struct perf_record *queued = queue_reserve(
        queue, sizeof *record + chain_bytes + register_bytes + record->stack_bytes, true);
    if (!queued)
        return false;
    *queued = *record;
    char *end = mempcpy(queued->body, chain, chain_bytes);
    end = mempcpy(end, registers, register_bytes);
    memcpy(end, stack, record->stack_bytes);
    queue_commit(queue);
    return true;
}

static void queue_other(struct queue *queue, struct perf_record *record, const void *body,
                        size_t bytes)
{
    struct perf_record *queued = queue_reserve(queue, sizeof *record + bytes, false);
    *queued = *record;
    memcpy(queued->body, body, bytes);
    queue_commit(queue);
}

static void move_record(struct perf_rings *rings, struct perf_ring *ring, struct queue *queue)
{
    const struct perf_event_header *header = next_record(rings, ring);
    const uint64_t *words = (const void *)(header + 1);
    struct perf_record record = { .type = header->type,
                                  .misc = header->misc,
                                  .ring = (uint32_t)(ring - rings->rings.at),
                                  .time_ns = next_time(rings, ring) };
    if (header->type != PERF_RECORD_SAMPLE) {
        size_t count = (header->size - sizeof *header) / sizeof *words - 3;
        read_thread(&words[count], &record);
        if (header->type != PERF_RECORD_COMM || record.pid != getpid()) // See provoke_record.
            queue_other(queue, &record, words, count * sizeof *words);
    } else if (!queue_sample(queue, &record, words)) {
        const uint64_t id_and_count[] = { words[0], 1 };
        record.type = PERF_RECORD_LOST;
        queue_other(queue, &record, id_and_count, sizeof id_and_count);
    }
    ring->tail += header->size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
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
    }
    for (;;) {
        struct perf_ring *earliest = NULL;
        int64_t earliest_ns = now_ns;
        vec_each (ring, &rings->rings) {
            int64_t time_ns = ring->tail == ring->head ? INT64_MAX : next_time(rings, ring);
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
static void provoke_record(const struct perf_ring *ring)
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
            provoke_record(ring);
    perf_rings_drain(rings, queue);
}
