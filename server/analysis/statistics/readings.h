// Rows of readings that keep only those which are not zero: of many runs, few have a rare function.
#pragma once

#include "analysis/statistics/noise.h"
#include "fireside/base/vec.h"

struct kept_reading {
    struct reading reading;
    uint32_t run;
    uint32_t previous; // In its row, as an index plus one; 0 for the first.
};

struct readings {
    size_t row_count, run_count;
    uint32_t *last; // For each row, as `previous` is.
    VEC(struct kept_reading) kept;
};

/** Empties the table, which may be a zeroed one, and gives it this size. */
void readings_reset(struct readings *readings, size_t row_count, size_t run_count);
/** At most once for each row and run. */
void readings_set(struct readings *readings, size_t row, size_t run, struct reading reading);
/** One for each run. */
ALLOCATES struct reading *readings_row(const struct readings *readings, size_t row);
size_t readings_bytes(const struct readings *readings);
void readings_deinit(struct readings *readings);
DEFINE_AUTO_IN_PLACE(struct readings, readings_deinit)
