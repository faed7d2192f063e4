// The one ptrace tracer. It takes the ticks of the ptrace engine and of wall mode, records system
// calls, and places breakpoints in programs as they start. It has a thread of its own; when that
// ends, for whatever reason, the kernel lets every tracee go.
#pragma once

#include "capture/source.h"

struct tracer;

/**
 * The plan must outlive the tracer. SIGCHLD must be blocked in every thread, and nothing else may
 * wait for children meanwhile.
 */
MUST_USE struct error *tracer_start(const struct capture_plan *plan, struct tracer **out);
/** Frees the tracer. If it saw the target end, the observer has the status. */
void tracer_stop(struct tracer *tracer);
