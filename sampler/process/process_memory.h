// Another process's memory, and the list of its mappings.
#pragma once

#include <sys/types.h>

#include "fireside/base/memory.h"

/** An executable mapping, as PERF_RECORD_MMAP2 or /proc/PID/maps gives it. */
struct mapping_event {
    uint64_t start, length, file_offset;
    uint64_t inode; // 0 if unknown.
    const char *path;
    const char *build_id; // In hex, where a saved recording has it; otherwise null.
    int64_t age_ns;       // How long ago it was made, or 0 if it is there now.
};

/** Copies from a process up to the first page that it lacks. Returns how much: none for tid 0. */
size_t read_process_memory(pid_t tid, uint64_t runtime_addr, void *out, size_t length);

/** A snapshot of /proc/TID/maps. */
struct maps_reader {
    char *text, *rest;
};

/** False if the thread has gone, or is not ours to read. Deinitialise it either way. */
bool maps_reader_init(struct maps_reader *reader, pid_t tid);
void maps_reader_deinit(struct maps_reader *reader);
DEFINE_AUTO_IN_PLACE(struct maps_reader, maps_reader_deinit)

/** The next mapping, whose path lives as long as the reader. */
bool maps_reader_next(struct maps_reader *reader, struct mapping_event *out, bool *executable);
