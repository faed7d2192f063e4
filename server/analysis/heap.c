#include "analysis/heap.h"

#include "fireside/profile/schema.h"

bool heap_range_means_live(const struct profile *profile, metric_id metric)
{
    return profile->memory.count && profile_metric_is_heap(profile, metric) &&
           strcmp(profile_metric_name(profile, metric), heap_metric_names[HEAP_LEAK_BYTES]) == 0;
}

struct profile *heap_live_at(const struct profile *profile, int64_t time)
{
    const struct free_table *frees = &profile->frees;
    metric_id leak = profile_find_metric(profile, heap_metric_names[HEAP_LEAK_BYTES]);
    struct profile *view = profile_with_own_samples(profile);
    struct sample_table *samples = &view->samples;
    int64_t total = 0;
    for (uint32_t i = 0; i < samples->count; i++)
        total += samples->weight[leak][i] *= samples->time[i] < time;
    for (uint32_t i = 0; i < frees->count; i++) {
        if (frees->allocated[i] >= time || frees->freed[i] < time)
            continue;
        uint32_t row = samples->count;
        table_resize(view, TABLE_SAMPLES, row + 1);
        samples->stack[row] = frees->stack[i];
        samples->thread[row] = frees->thread[i];
        samples->time[row] = frees->allocated[i];
        samples->error[row] = frees->error[i];
        total += samples->weight[leak][row] = MIN(frees->bytes[i], PROFILE_MAX_VALUE - total);
    }
    view->frees.count = 0;
    return view;
}

int64_t heap_step_end(const struct profile *profile, int64_t time)
{
    const struct memory_table *memory = &profile->memory;
    uint32_t low = 0, high = memory->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (memory->time[middle] <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return MAX(low < memory->count ? memory->time[low] : header_integer(profile, "duration_ns"),
               time);
}

void heap_levels(const struct profile *profile, const int64_t *column, int64_t end, uint32_t count,
                 int64_t *levels)
{
    const struct memory_table *memory = &profile->memory;
    uint32_t next = 0;
    for (uint32_t part = 0; part < count; part++) {
        double until = (double)end * (part + 1) / count;
        levels[part] = next ? column[next - 1] : 0;
        for (; next < memory->count && ((double)memory->time[next] < until || part + 1 == count);
             next++)
            levels[part] = MAX(levels[part], column[next]);
    }
}

uint32_t heap_peak_row(const struct profile *profile)
{
    uint32_t peak = 0;
    for (uint32_t row = 1; row < profile->memory.count; row++)
        peak = profile->memory.heap[row] > profile->memory.heap[peak] ? row : peak;
    return peak;
}
