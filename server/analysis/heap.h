// What is particular to a profile of the heap: its level over time, and what was live at a moment.
#pragma once

#include "fireside/profile/heap.h"

/** Whether a range of this metric means what was allocated in it and is still live at its end. */
bool heap_range_means_live(const struct profile *profile, metric_id metric);
/** The profile as if it had ended at `time`, as far as "leak-bytes" goes. */
struct profile *heap_live_at(const struct profile *profile, int64_t time);

/** A recorded heap's times are rounded down to a step. This is where the step at `time` ends. */
int64_t heap_step_end(const struct profile *profile, int64_t time);
/** The highest of a column of `memory` in each of `count` equal parts of the time until `end`. */
void heap_levels(const struct profile *profile, const int64_t *column, int64_t end, uint32_t count,
                 int64_t *levels);
/** The row of `memory` in which the heap was largest. */
uint32_t heap_peak_row(const struct profile *profile);
