// Parses the kernel's perf records, from a ring buffer or a perf.data file, as perf_event_open(2)
// lays them out. It needs only bytes, which it does not trust. Any thread may call it.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "fireside/base/slice.h"

/** What the attributes did not ask for is 0. Slices point into the bytes that were parsed. */
struct perf_record {
    uint32_t type; // PERF_RECORD_*.
    uint16_t misc, size;

    // In a sample, and in any other record of the kernel's if the attributes have `sample_id_all`.
    pid_t pid, tid; // The thread that was running.
    int64_t time_ns;
    uint64_t id;
    uint32_t cpu;

    union {
        struct {
            uint64_t ip, address, period, register_abi;
            struct slice counters;  // What PERF_SAMPLE_READ gave, laid out by `read_format`.
            struct slice callchain; // 8 bytes for each address or PERF_CONTEXT_* marker.
            struct slice branches;  // Of struct perf_branch_entry.
            struct slice registers; // 8 bytes for each bit of `sample_regs_user`.
            struct slice stack;     // The part of the copy that the kernel filled...
            uint64_t stack_room;    // ...and the size of the whole.
        } sample;
        struct { // FORK, EXIT, COMM, MMAP and MMAP2.
            pid_t pid, tid, parent_pid, parent_tid;
            const char *name; // The thread's, or the mapped file's.
            uint64_t start, length, file_offset, inode;
            struct slice build_id;
        } task;
        uint64_t lost; // LOST and LOST_SAMPLES.
    };
};

/**
 * Parses the record that starts `bytes`; the next starts `out->size` bytes on. Of a type that it
 * does not know it reads only the common fields. False if the record is cut short or malformed.
 */
bool perf_record_parse(const struct perf_event_attr *attributes, struct slice bytes,
                       struct perf_record *out);
/** The same for a record from a machine of the other byte order. Its slices stay in that order. */
bool perf_record_parse_swapped(const struct perf_event_attr *attributes, struct slice bytes,
                               struct perf_record *out);
