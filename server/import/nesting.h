// Turns the moments when one thread enters and leaves frames into samples: one for each stretch
// during which the stack stays the same, weighing its length.
#pragma once

#include "fireside/profile/builder.h"

enum event_kind {
    EVENT_ENTER,
    EVENT_LEAVE,
    EVENT_WHOLE,
    EVENT_UNFINISHED, // No EVENT_LEAVE belongs to it.
};

/** Times lie within PROFILE_MAX_VALUE of 0. */
struct frame_event {
    int64_t time, end; // Only EVENT_WHOLE has an end.
    frame_id frame;    // May be 0 for EVENT_LEAVE, which then means the innermost.
    enum event_kind kind;
    int64_t order; // Private.
};
typedef VEC(struct frame_event) frame_events;

/** Set the first three; the rest is gathered over all threads for nesting_finish. */
struct nesting {
    struct builder *builder;
    metric_id metric;
    bool counts_calls; // Each event is a real call, and not a run of samples.

    size_t never_entered, never_left, overlapping;
    struct map calls; // By caller and callee.
};

/** Takes events in the order of the file, which need not be that of time, and uses them up. */
void nesting_add_thread(struct nesting *nesting, thread_id thread, frame_events *events);
/** Adds the calls and the warnings, and frees what was gathered. */
void nesting_finish(struct nesting *nesting);
