// Opens the very file that a process has mapped, though its name may now mean another file, or
// mean it only in that process's mount namespace. Both functions give -1 if they cannot.
#pragma once

#include "fireside/base/slice.h"
#include "process/mapping_table.h"

/** `path` is the event's, without the kernel's " (deleted)". */
int open_mapped_file(pid_t tid, const struct mapping_event *event, struct slice path);
/** Every 64-bit process has the same vdso, so a copy of ours stands in for theirs. */
int open_vdso(void);
