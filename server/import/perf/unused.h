// Keeps track of what a perf.data holds that we do not use, or that makes its numbers doubtful.
#pragma once

#include "fireside/perf_record.h"
#include "fireside/profile/header.h"

/** A zeroed one has seen nothing. */
struct perf_unused {
    uint64_t sample_fields, record_types; // PERF_SAMPLE_*, and a bit for each PERF_RECORD_*.
    bool lacks_mappings;
};

void perf_unused_note(struct perf_unused *unused, const struct perf_event_attr *attributes,
                      const struct perf_record *record);
void perf_unused_warn(const struct perf_unused *unused, struct profile *profile);
