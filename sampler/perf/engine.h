// Samples with perf_event_open. One thread drains the rings and another unwinds, so that a binary
// that is slow to open loses no samples.
#pragma once

#include "capture/plan.h"

struct perf_engine;

/** The plan must outlive the engine. A launched target is sampled from its exec on. */
MUST_USE struct error *perf_engine_start(const struct capture_plan *plan, struct perf_engine **out);
/** Counts each time the process or a fork of it reaches the address. Any thread may call it. */
MUST_USE struct error *perf_engine_count_calls(struct perf_engine *engine, pid_t pid,
                                               uint64_t runtime_addr, code_address place);
/** Reports the last samples, and frees the engine. */
void perf_engine_stop(struct perf_engine *engine);
