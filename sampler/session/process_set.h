// The running processes that a recording is of: those named, their descendants, a cgroup's, or all.
// The sources follow what these start. This finds those that join in any other way.
#pragma once

#include "session/sources.h"

struct process_set {
    const struct recording_options *options;
    struct capture_plan *plan;
    char *cgroup; // Its folder, or null.
    struct map state_of_pid;
    int64_t scans, empty_scans, denied;
    VEC(struct unrecorded_child) unrecorded;
};

/** Zero it first. It fills the plan's `pids`, and its log of processes. */
MUST_USE struct error *process_set_find(struct process_set *set, struct capture_plan *plan);
void process_set_deinit(struct process_set *set);

/** Looks for newcomers, and gives them to the sources. False once a cgroup has emptied. */
bool process_set_update(struct process_set *set, struct sources *sources);
/** At the end: warns of processes that were left out, and notes them in the status. */
void process_set_report(struct process_set *set, struct recording_status *status);
