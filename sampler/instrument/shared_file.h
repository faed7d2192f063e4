// A file in memory that the target's processes open by name. It leaves nothing on disk, reaches
// programs that close their descriptors, and keeps what they wrote when they crash.
#pragma once

#include "fireside/base/error.h"

struct shared_file {
    int fd;
    char *path; // In /proc, so it lasts as long as this process.
    void *bytes;
    size_t size;
};

/** Zeroed and mapped; a page takes memory only once it is touched. */
MUST_USE struct error *shared_file_init(struct shared_file *file, const char *name, size_t size);
/** Accepts one that is zeroed, or whose initialisation failed. */
void shared_file_deinit(struct shared_file *file);
