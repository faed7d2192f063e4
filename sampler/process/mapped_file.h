// Opens the very file that a process has mapped, though its name may now mean another file, or
// mean it only in that process's mount namespace. It gives -1 if it cannot.
#pragma once

#include "fireside/base/slice.h"
#include "process/process_memory.h"

/** `path` is the event's, without the kernel's " (deleted)". */
int open_mapped_file(pid_t tid, const struct mapping_event *event, struct slice path);
