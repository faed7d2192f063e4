// Writes the profile while the program runs. It has a thread of its own, because the first symbol
// of a large binary can take seconds, and neither the engines nor the end of the recording may
// wait.
#pragma once

#include "fireside/profile/writer.h"
#include "instrument/calls.h"
#include "session/assembler.h"

/** Between scribe_start and scribe_stop, all of it belongs to that thread, and so does the link. */
struct scribe {
    const struct recording_options *options;
    struct recording_status status;
    struct assembler assembler;

    // Private.
    int link;
    struct observer *observer;
    struct region_reader *regions;
    struct call_counter *call_counter;
    struct batch batch;
    struct sink sink;
    struct profile_writer writer;
    int64_t next_progress_ns, next_chunk_ns;
    pthread_t thread;
    int wake_fd;
    atomic_llong end_ns; // 0 while the recording lasts.
};

/** It must not move afterwards. */
void scribe_init(struct scribe *scribe, const struct recording_options *options,
                 const struct capture_plan *plan, int link);
void scribe_deinit(struct scribe *scribe);

/** Gets ready for what a command reports itself, and appends the settings that tell it where. */
MUST_USE struct error *scribe_prepare_command(struct scribe *scribe, string_list *settings);
MUST_USE struct error *scribe_start(struct scribe *scribe, int64_t start_ns);
void scribe_stop(struct scribe *scribe, int64_t end_ns);
/** Once the engines have stopped and the status says how the program ended: writes the rest. */
MUST_USE struct error *scribe_finish(struct scribe *scribe);
