// When things ran: a selection's weight over time and by thread, and where marked functions occur.
// Marks have a byte for each of the selection's subjects.
#pragma once

#include "analysis/views/timeline.h"

/**
 * Each thread's weight in each step, at [(thread - first) * steps + step], for the threads from
 * `first` up to `end`; and all threads' together. Either may be null. The arrays start zeroed.
 */
void activity_by_thread(const struct selection *selection, struct time_window window,
                        thread_id first, thread_id end, double *by_thread, double *together);
/** The weight in each step of the samples that pass through a marked function. */
void activity_of_marked(const struct selection *selection, struct time_window window,
                        const uint8_t *marks, double *steps);

struct thread_activity {
    int64_t total, running; // Weights.
    int64_t start, end;     // Of its first and last sample; both 0 if it has none.
};
/** A row for each of the profile's threads. The caller frees them. */
ALLOCATES struct thread_activity *activity_of_threads(const struct selection *selection);

/** A run of one thread's samples that pass through the same marked function. */
struct occurrence {
    int64_t start, end;
    thread_id thread;
    subject_id subject; // 0 if there is none.
    uint32_t depth;     // From 0, in its first sample.
};
/** The one after or before a moment, in order of start and then of thread, going round. */
struct occurrence activity_next_occurrence(const struct selection *selection, const uint8_t *marks,
                                           int64_t time, thread_id thread, bool is_backward);
