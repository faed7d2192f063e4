// Writes the profile while the program runs. It has a thread of its own, because the first symbol
// of a large binary can take seconds, and neither the sources nor the end of the recording may
// wait.
#pragma once

#include "fireside/profile/writer.h"
#include "session/window_writer.h"

/** Between writer_thread_start and writer_thread_stop, all of it belongs to that thread, and so
 * does the channel. */
struct writer_thread {
    const struct recording_options *options;
    struct recording_status status;
    struct row_builder rows;

    // Private.
    int channel;
    struct sources *sources;
    struct batch batch;
    int64_t batch_until_ns,
        added_until_ns; // When it was taken; and the last one that is all added.
    struct sink sink;
    struct profile_writer json;
    struct window_writer windows; // In place of `json`, if the options ask for them.
    int64_t next_progress_ns, next_chunk_ns;
    pthread_t thread;
    int wake_fd;
    atomic_bool should_stop;
};

/** It must not move afterwards. */
void writer_thread_init(struct writer_thread *writer, struct sources *sources, int channel);
void writer_thread_deinit(struct writer_thread *writer);

MUST_USE struct error *writer_thread_start(struct writer_thread *writer, int64_t start_ns);
/** Set `rows.end_ns` first; that may be done while it runs. */
void writer_thread_stop(struct writer_thread *writer);
/** Once the sources have stopped and the status says how the program ended: writes the rest.
 * `usage` is that of a command that has been reaped, or null. */
MUST_USE struct error *writer_thread_finish(struct writer_thread *writer,
                                            const struct rusage *usage);
