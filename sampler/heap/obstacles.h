// Why the heap of a program cannot be seen, in words.
#pragma once

#include "capture/process_log.h"
#include "fireside/profile/profile.h"
#include "heap/protocol.h"

/** Refuses a command whose own heap is sure to be out of sight. */
MUST_USE struct error *heap_check_command(const char *name);
/** For a process that has loaded the library: warns, and is true, if it has an allocator of its
 * own. */
bool heap_warn_of_own_allocator(struct observer *observer, pid_t pid);
/** `started_ns` maps each pid to when it last connected. */
void heap_warn_of_unseen(struct profile *profile, const struct process_log *log,
                         const struct map *started_ns, const struct heap_shared *shared);
