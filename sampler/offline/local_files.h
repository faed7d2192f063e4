// Finds on this machine the very files that a saved recording ran. A file of the same name that may
// be another build is never used, since its names would be wrong.
#pragma once

#include "fireside/saved_processes.h"
#include "process/process_memory.h"

struct local_files {
    struct timespec ended;
    bool is_allowed, is_same_machine, is_same_architecture;
};

struct local_files local_files_of(struct saved_machine machine);
/** A descriptor for the mapped file, or -1. `*is_another_build` says if its path holds another. */
int local_files_open(const struct local_files *files, const struct mapping_event *event,
                     bool *is_another_build);
/** The place in perf's build-id cache of `name` for that build, to free. */
ALLOCATES char *build_id_cache_path(const char *build_id, const char *name);
