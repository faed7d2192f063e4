// Cuts a recording into windows, each a whole profile. They end at multiples of their length on the
// wall clock, so that those of different hosts line up. Nothing of a window stays in memory once it
// has been sent. All of it belongs to the writer thread.
#pragma once

#include "session/sources.h"

struct window_writer {
    const struct capture_plan *plan;
    struct row_builder *rows;
    int channel;

    // The window that is being filled.
    struct recorded_window current;
    int64_t start_ns, end_ns;
    struct recording_status before; // The counts when it began.
    int64_t usage_taken_ns;         // Soon after its end; 0 until then.
    process_usage_list usage;       // What the kernel had counted by then.
    struct queue later;             // Samples that were taken after its end.
    int64_t next_summary_ns;
};

/** Call it once `rows->start_ns` is set. */
void window_writer_init(struct window_writer *windows, const struct capture_plan *plan,
                        struct row_builder *rows, int channel);
/** Accepts a zeroed one. */
void window_writer_deinit(struct window_writer *windows);

/** In place of row_builder_add. */
void window_writer_add(struct window_writer *windows, const struct observation *seen);
/** Sends the window if it is complete, and keeps the status's `recent` up to date. Call it often.
 * Every observation that was reported before `added_until_ns` has been added. */
void window_writer_advance(struct window_writer *windows, int64_t added_until_ns);
/** Sends what is left, once the sources have stopped. */
void window_writer_finish(struct window_writer *windows);
