// The process being recorded: whether it has ended, how, and ending it.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "fireside/base/error.h"

struct target {
    pid_t pid;
    bool is_child;
    int fd; // Readable once it has ended; -1 where the kernel has no pidfd.
    bool has_status;
    int wait_status;
    struct rusage usage; // Of a child that has been reaped.
};

struct target target_watch(pid_t pid, bool is_child);
void target_deinit(struct target *target);

bool target_has_ended(const struct target *target);
/** Learns how it ended, if that can be known. No tracer may be running. */
void target_collect_status(struct target *target);
/** Ends this process's child and what that started: with SIGTERM, and SIGKILL if that is ignored.
 */
void target_terminate_command(void);
