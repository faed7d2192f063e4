// Runs each step of capture/source.h on every source.
#pragma once

#include "capture/source.h"

struct sources {
    struct capture_plan plan;
    struct process_log processes;
    VEC(void *) states; // Of the rows of the table that have been prepared.
};

/** Zero it first. It may fork, so call it while this process has one thread. */
MUST_USE struct error *sources_prepare(struct sources *sources,
                                       const struct recording_options *options,
                                       struct observer *observer);
void sources_declare_metrics(struct sources *sources, struct row_builder *rows);
/** Set `plan.pids` first. `plan.clock` is final after this. */
MUST_USE struct error *sources_start(struct sources *sources);
void sources_add_process(struct sources *sources, pid_t pid);
void sources_drain(struct sources *sources, struct row_builder *rows, int64_t end_ns);
/** Call it once. Everything has been reported when it returns. */
void sources_stop(struct sources *sources);
void sources_deinit(struct sources *sources);
