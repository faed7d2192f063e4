// Turns perf's records into observations: it follows threads and mappings, unwinds samples, and
// weighs them. One thread at a time.
#pragma once

#include "perf/counters.h"

struct perf_decoder;

/** For a running process, create it once the counters are open, so that no mapping is missed. */
ALLOCATES struct perf_decoder *perf_decoder_create(struct perf_counters *counters);
void perf_decoder_destroy(struct perf_decoder *decoder);

/** Records must come in order of time. */
void perf_decoder_read(struct perf_decoder *decoder, const struct perf_record *record);
/** Accounts for what the samples missed, and warns of anything that skews them. */
void perf_decoder_finish(struct perf_decoder *decoder, int64_t end_ns);
