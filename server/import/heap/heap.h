// What the readers of heap profiles share: the four metrics, and stacks that end at the allocator's
// caller.
#pragma once

#include "fireside/profile/heap.h"
#include "import/frame_text.h"

enum {
    HEAP_ALLOCATIONS = 1U << HEAP_ALLOC_BYTES | 1U << HEAP_ALLOC_COUNT,
    HEAP_ALL_FIGURES = (1U << HEAP_METRIC_COUNT) - 1,
};

/** The metric of each figure, or METRIC_NONE where a file lacks it. */
struct heap_metrics {
    metric_id of[HEAP_METRIC_COUNT];
};

/** `figures` has a bit for each one that the file holds. */
struct heap_metrics heap_metrics_declare(struct builder *builder, unsigned figures,
                                         enum metric_basis basis);
/** Adds nothing if every figure that has a metric is 0. */
void heap_add_site(struct builder *builder, const struct heap_metrics *metrics, stack_id stack,
                   const int64_t figures[HEAP_METRIC_COUNT]);
/** Moves every sample up to the function that called malloc, `new` or the like. */
void heap_drop_allocator_frames(struct builder *builder);

/**
 * Reads "0x401100: parse (parse.c:12)" or "0x4E5: ??? (in /lib/libz.so)". Returns 0 for text that
 * does not start with an address.
 */
frame_id valgrind_frame(struct builder *builder, struct slice text);
