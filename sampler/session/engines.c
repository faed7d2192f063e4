#include "session/engines.h"

#include "capture/perf_engine.h"
#include "capture/permissions.h"

struct error *engines_plan(struct engines *engines, const struct recording_options *options,
                           struct observer *observer)
{
    if (options->mode == MODE_WALL || options->engine == ENGINE_PTRACE || options->syscalls ||
        options->counted_functions.count || options->events.count)
        return error_new(ERROR_USAGE, "this build records only CPU time, with perf");
    TRY(permissions_check_perf());
    engines->plan = (struct capture_plan){ .observer = observer,
                                           .is_launched = options->command,
                                           .interval_ns = options->interval_ns,
                                           .clock = ENGINE_PERF,
                                           .includes_kernel = permissions_allow_kernel(),
                                           .counted_functions = &options->counted_functions };
    return NULL;
}

struct error *engines_start(struct engines *engines, pid_t pid)
{
    engines->plan.pid = pid;
    return perf_engine_start(&engines->plan, &engines->perf);
}

void engines_stop(struct engines *engines, struct target *target)
{
    (void)target;
    if (engines->perf)
        perf_engine_stop(TAKE(engines->perf));
}

void engines_deinit(struct engines *engines)
{
    vec_deinit(&engines->plan.events);
}
