// What a profile of the heap has besides its samples, and the names of its metrics.
#pragma once

#include "fireside/profile/builder.h"

enum heap_metric {
    HEAP_ALLOC_BYTES,
    HEAP_ALLOC_COUNT,
    HEAP_PEAK_BYTES, // Live when the heap was largest.
    HEAP_LEAK_BYTES, // Live at the end.
    HEAP_METRIC_COUNT,
};

extern const char *const heap_metric_names[HEAP_METRIC_COUNT];

/** Finds or adds it. */
metric_id builder_heap_metric(struct builder *builder, enum heap_metric metric,
                              enum metric_basis basis);
/** Whether it is one of those of `record --heap`. */
bool profile_metric_is_heap(const struct profile *profile, metric_id metric);
/** Whether the metric is an estimate whose samples give their own `error`. */
bool profile_metric_has_errors(const struct profile *profile, metric_id metric);

struct free_row {
    stack_id stack;
    thread_id thread;
    int64_t allocated, freed, bytes;
    uint8_t error;
};

void builder_free(struct builder *builder, struct free_row row);
void builder_memory(struct builder *builder, int64_t time, int64_t heap, int64_t resident);
