// Streams the records of a perf.data, uncompressed and in the order of their times.
#pragma once

#include "import/perf/data_header.h"

/** `bytes` and the slices of `record` last only for the call. */
typedef void record_listener(void *context, struct data_event *event,
                             const struct perf_record *record, struct slice bytes);

/**
 * Gives the listener each of the kernel's records, and the header those of the perf tool. It warns
 * of what it could not read, and of hardware traces, which it passes over.
 */
MUST_USE struct error *data_records_read(struct data_header *header, record_listener *listener,
                                         void *context);
