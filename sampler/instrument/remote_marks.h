// Collects the marks of processes that were running already, by version 2 of fireside.h's protocol.
// Their rings are small, so a thread of its own reads them. Ids and times are the recorder's.
#pragma once

#include "capture/process_log.h"
#include "fireside.h"

struct remote_mark {
    struct fireside_v1_mark mark;
    uint64_t lost;     // If not 0, it is no mark: so many were overwritten at its time.
    bool ends_process; // Nor is this: the program of that pid has gone.
};

typedef VEC(struct remote_mark) remote_mark_list;

struct remote_marks;

MUST_USE struct error *remote_marks_start(struct process_log *processes, struct remote_marks **out);
/** The programs stop marking by themselves soon afterwards. Marks can still be taken. */
void remote_marks_stop(struct remote_marks *remote);
void remote_marks_destroy(struct remote_marks *remote);
/** Appends those that are new, in order of time, and at least all from before `until_ns`. */
void remote_marks_take(struct remote_marks *remote, int64_t until_ns, remote_mark_list *out);
