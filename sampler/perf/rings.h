// The ring buffers, one for each CPU that is online, through which the kernel delivers perf's
// records. Draining does no more than copy them out in order of time, because a ring holds only
// some dozens of stacks.
#pragma once

#include "capture/observer.h"
#include "fireside/perf_record.h"

struct queued_record;

struct perf_ring {
    int cpu_number, fd;
    struct perf_event_mmap_page *control;
    const char *data;
    uint64_t head, tail;
    bool may_have_overflowed;
    struct perf_record next; // At `tail`, unless that is `head`.
    const char *next_bytes;
    char *unwrapped; // Room for a record that straddles the end.
};

struct perf_rings {
    VEC(struct perf_ring) rings;
    size_t ring_bytes;
    uint32_t stack_bytes; // The most that a sample should copy, for a ring to hold enough of them.
    bool is_limited;      // They would be larger, but for the limit on locked memory.
    int64_t clock_offset_ns; // perf's clock takes no notice of time namespaces.
    int64_t last_exec_ns;
    struct perf_event_attr layout; // Of every record, but for the samples that follow.
    /** Optional: whether a counter's samples have the other layout. Any thread may call it. */
    bool (*has_other_layout)(void *context, uint64_t id);
    void *layout_context;
    struct perf_event_attr other_layout;
};

/** As large as the limit on locked memory allows. Events join with PERF_EVENT_IOC_SET_OUTPUT. */
MUST_USE struct error *perf_rings_open(struct perf_rings *rings);
void perf_rings_close(struct perf_rings *rings);
DEFINE_AUTO_IN_PLACE(struct perf_rings, perf_rings_close)

/** Returns when a ring is filling up, `wake_fd` is readable, or some milliseconds have passed. */
void perf_rings_wait(const struct perf_rings *rings, int wake_fd);
/** Queues each record up to now. A sample that the queue refuses is noted as lost. */
void perf_rings_drain(struct perf_rings *rings, struct queue *queue);
/**
 * The last drain, by the thread that opened the rings. The kernel tells of a loss only ahead of a
 * ring's next record, so this causes one in each ring that may have overflowed.
 */
void perf_rings_flush(struct perf_rings *rings, struct queue *queue);
/** Its `cpu` is the index of the ring. Any thread may call it. */
bool perf_rings_parse(const struct perf_rings *rings, const struct queued_record *queued,
                      struct perf_record *out);
