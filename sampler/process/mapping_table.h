// What code each process has mapped. Tell it of events in the order of their times, and unwind each
// sample before telling it of a later event. It opens a binary as soon as it is mapped and holds
// it, so one that is then deleted or rebuilt keeps its own symbols. One thread at a time.
#pragma once

#include "fireside/base/error.h"
#include "process/binary.h"

struct mapping_table;

ALLOCATES struct mapping_table *mapping_table_create(binary_listener *listener, void *context);
/**
 * For processes that are gone, or ran on another machine. Files come from `opener`, and neither the
 * table nor its unwinder looks at /proc or at any process. Both callbacks get `context`.
 */
ALLOCATES struct mapping_table *mapping_table_create_offline(binary_opener *opener,
                                                             binary_listener *listener,
                                                             void *context);
bool mapping_table_is_offline(const struct mapping_table *table);
void mapping_table_destroy(struct mapping_table *table);
DEFINE_AUTO(struct mapping_table, mapping_table_destroy)

/** Replaces whatever the process had mapped in that range. */
void mapping_table_map(struct mapping_table *table, pid_t pid, const struct mapping_event *event);
/** A new process, not a thread, with a copy of its parent's mappings. */
void mapping_table_fork(struct mapping_table *table, pid_t parent, pid_t child);
/** The process called exec, or its last thread ended: its mappings are forgotten. */
void mapping_table_forget(struct mapping_table *table, pid_t pid);
/** Replaces the process's mappings with those in /proc/PID/maps. False if that cannot be read. */
bool mapping_table_scan(struct mapping_table *table, pid_t pid);

struct mapping {
    uint64_t start, end;
    uint64_t bias; // A run-time address less this is the binary's own.
    struct binary *binary;
};

/** Sorted by address. Valid until the table next changes. */
struct mapping_list {
    const struct mapping *at;
    size_t count;
};

struct mapping_list mapping_table_mappings(struct mapping_table *table, pid_t pid);
/** The mapping that holds the address, or null. */
const struct mapping *mapping_list_find(struct mapping_list list, uint64_t runtime_addr);
/** Asks /proc whether the thread still has that binary mapped there. */
bool mapping_is_current(const struct mapping *mapping, pid_t tid);

/** As mapping_table_scan, through a thread, since the first thread may have ended. */
bool mapping_table_scan_thread(struct mapping_table *table, pid_t pid, pid_t tid);
/** Makes up for lost events: adds what /proc has where nothing is known. False if asked too often.
 */
bool mapping_table_fill_gaps(struct mapping_table *table, pid_t pid, pid_t tid);
