// The one ptrace tracer. It takes the ticks of the ptrace engine and of wall mode, records system
// calls, and sets breakpoints in programs as they start. It has a thread of its own; when that
// ends, for whatever reason, the kernel detaches every tracee without stopping it.
#pragma once

#include "capture/source.h"

struct tracer;

/**
 * The plan must outlive the tracer. SIGCHLD must be blocked in every thread, and nothing else may
 * wait for children before tracer_stop.
 */
MUST_USE struct error *tracer_start(const struct capture_plan *plan, struct tracer **out);
void tracer_add_process(struct tracer *tracer, pid_t pid);
/**
 * Everything has been reported when it returns; if it saw the target end, the observer has the
 * status. If a thread is in a call that cannot yet do without the tracer, the observer's `lingers`
 * is set, and tracer_destroy waits for that call.
 */
void tracer_stop(struct tracer *tracer);
void tracer_destroy(struct tracer *tracer);
