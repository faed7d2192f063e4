// The one ptrace tracer. It takes the ticks of the ptrace engine and of wall mode, records system
// calls, and places breakpoints in programs as they start. It has a thread of its own; when that
// ends, for whatever reason, the kernel lets every tracee go.
#pragma once

#include "perf/engine.h"

struct tracer;

/**
 * `perf`, if not null, counts the calls. Both it and the plan must outlive the tracer. SIGCHLD must
 * be blocked in every thread, and nothing else may wait for children meanwhile.
 */
MUST_USE struct error *tracer_start(const struct capture_plan *plan, struct perf_engine *perf,
                                    struct tracer **out);
/** Frees the tracer. True, with `*wait_status` set, if it saw the target end. */
bool tracer_stop(struct tracer *tracer, int *wait_status);
