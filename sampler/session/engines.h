// Decides which engines a recording needs and can have, and runs them together.
#pragma once

#include "capture/plan.h"
#include "session/target.h"

struct engines {
    struct capture_plan plan;
    char *notice; // Why the engine may not be the one that the user expects, or null.

    // Private.
    enum recording_engine asked_for;
    bool uses_perf;
    struct error *perf_refusal;
    struct perf_engine *perf;
    struct tracer *tracer;
};

/** Zero it first. It may fork, so call it while this process has one thread. */
MUST_USE struct error *engines_plan(struct engines *engines,
                                    const struct recording_options *options,
                                    struct observer *observer);
/** `plan.clock` is final after this. */
MUST_USE struct error *engines_start(struct engines *engines, pid_t pid);
/** Everything has been reported when it returns. A tracer may have taken the target's status. */
void engines_stop(struct engines *engines, struct target *target);
void engines_deinit(struct engines *engines);
