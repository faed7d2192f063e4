#include "fireside/profile/heap.h"

#include "fireside/profile/schema.h"

const char *const heap_metric_names[] = {
    [HEAP_ALLOC_BYTES] = "alloc-bytes",
    [HEAP_ALLOC_COUNT] = "alloc-count",
    [HEAP_PEAK_BYTES] = "peak-bytes",
    [HEAP_LEAK_BYTES] = "leak-bytes",
};

metric_id builder_heap_metric(struct builder *builder, enum heap_metric metric,
                              enum metric_basis basis)
{
    return builder_metric(builder, slice_of(heap_metric_names[metric]),
                          metric == HEAP_ALLOC_COUNT ? UNIT_COUNT : UNIT_BYTES, basis);
}

bool profile_metric_is_heap(const struct profile *profile, metric_id metric)
{
    for (size_t i = 0; i < HEAP_METRIC_COUNT; i++)
        if (strcmp(profile_metric_name(profile, metric), heap_metric_names[i]) == 0)
            return *header_text(profile, "heap");
    return false;
}

bool profile_metric_has_errors(const struct profile *profile, metric_id metric)
{
    return profile->metrics[metric].basis == BASIS_SCALED &&
           profile_metric_is_heap(profile, metric);
}

static uint32_t append_row(struct profile *profile, enum table_id table)
{
    uint32_t row = table_row_count(profile, table);
    table_resize(profile, table, row + 1);
    return row;
}

void builder_free(struct builder *builder, struct free_row row)
{
    struct free_table *frees = &builder->profile->frees;
    uint32_t id = append_row(builder->profile, TABLE_FREES);
    frees->stack[id] = row.stack;
    frees->thread[id] = row.thread;
    frees->allocated[id] = row.allocated;
    frees->freed[id] = row.freed;
    frees->bytes[id] = row.bytes;
    frees->error[id] = row.error;
}

void builder_memory(struct builder *builder, int64_t time, int64_t heap, int64_t resident)
{
    struct memory_table *memory = &builder->profile->memory;
    uint32_t id = append_row(builder->profile, TABLE_MEMORY);
    memory->time[id] = time;
    memory->heap[id] = heap;
    memory->resident[id] = resident;
}
