// Finds a control group, and the processes in it.
#pragma once

#include "fireside/base/error.h"
#include "process/procfs.h"

/**
 * `name` is its folder, its path as /proc/PID/cgroup gives it, a systemd unit, or the start of a
 * container's id. The folder is the caller's to free.
 */
MUST_USE struct error *cgroup_find(const char *name, char **folder);
/** Appends its processes, and those of the groups beneath it. */
void cgroup_list_processes(const char *folder, pid_list *pids);
