#include "analysis/statistics/readings.h"

void readings_reset(struct readings *readings, size_t row_count, size_t run_count)
{
    readings_deinit(readings);
    *readings = (struct readings){ row_count, run_count, .last = NEW_ARRAY(uint32_t, row_count) };
}

void readings_set(struct readings *readings, size_t row, size_t run, struct reading reading)
{
    if (reading.value == 0 && reading.samples == 0 && reading.variance == 0)
        return;
    vec_push(&readings->kept, (struct kept_reading){ reading, (uint32_t)run, readings->last[row] });
    readings->last[row] = (uint32_t)readings->kept.count;
}

struct reading *readings_row(const struct readings *readings, size_t row)
{
    struct reading *whole = NEW_ARRAY(struct reading, readings->run_count);
    for (uint32_t next = readings->last[row]; next;) {
        const struct kept_reading *kept = &readings->kept.at[next - 1];
        whole[kept->run] = kept->reading;
        next = kept->previous;
    }
    return whole;
}

size_t readings_bytes(const struct readings *readings)
{
    return readings->row_count * sizeof *readings->last +
           readings->kept.count * sizeof *readings->kept.at;
}

void readings_deinit(struct readings *readings)
{
    free(TAKE(readings->last));
    vec_deinit(&readings->kept);
}
