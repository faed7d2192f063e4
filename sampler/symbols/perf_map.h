// The names that a runtime gives its compiled code in /tmp/perf-PID.map, read as the file grows.
#pragma once

#include <sys/types.h>

#include "fireside/base/map.h"
#include "fireside/base/sink.h"
#include "fireside/base/vec.h"

struct perf_map_entry {
    uint64_t start, end;
    char *name;
    uint32_t user_data; // 0 at first.
};

struct perf_map_link {
    uint32_t entry;
    uint32_t next; // An index plus 1, as are the values of `first_link_of_page`.
};

/** Start with `{ .pid, .inner_pid, .fd = -1 }`. */
struct perf_map {
    pid_t pid, inner_pid;
    int fd;
    int64_t next_open_ns;
    struct sink unparsed; // A line that is still being written.
    VEC(struct perf_map_entry) entries;
    // The entries that touch each page form a list, newest first, since addresses are reused.
    struct map first_link_of_page;
    VEC(struct perf_map_link) links;
};

void perf_map_deinit(struct perf_map *map);
/** Reads whatever has been added to the file. */
void perf_map_update(struct perf_map *map);
void perf_map_add_text(struct perf_map *map, struct slice text);
/** Valid until more is read. */
struct perf_map_entry *perf_map_find(const struct perf_map *map, uint64_t runtime_addr);
