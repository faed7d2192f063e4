// The source behind the ptrace engine, wall mode, --locks, --syscalls and --calls=FUNC.
#include "capture/source.h"
#include "capture/permissions.h"
#include "ptrace/breakpoints.h"
#include "ptrace/lock_rows.h"
#include "ptrace/tracer.h"

struct ptrace_state {
    const struct recording_options *options;
    struct tracer *tracer;
};

static bool needs_tracer(const struct capture_plan *plan)
{
    return plan->clock == ENGINE_PTRACE || plan->options->syscalls ||
           (plan->options->counted_functions.count && plan->is_launched);
}

/** Says what the tracer was needed for, if it was denied. */
static struct error *explain_no_tracer(const struct capture_plan *plan, struct error *refusal)
{
    if (!refusal || refusal->kind != ERROR_DENIED || plan->options->engine == ENGINE_PTRACE ||
        (plan->perf_refusal && strcmp(plan->perf_refusal->message, refusal->message) == 0))
        return refusal;
    if (plan->perf_refusal) {
        AUTO(error_free) struct error *second = refusal;
        return error_new(ERROR_DENIED, "neither engine is allowed: %s, and %s",
                         plan->perf_refusal->message, second->message);
    }
    return error_wrap(refusal, "%s needs ptrace",
                      plan->options->locks               ? "--locks"
                      : plan->options->mode == MODE_WALL ? "sampling threads that wait"
                      : plan->options->syscalls          ? "--syscalls"
                                                         : "--calls=FUNC");
}

static struct error *prepare(void *state, struct capture_plan *plan)
{
    ((struct ptrace_state *)state)->options = plan->options;
    if (plan->options->counted_functions.count > cpu.breakpoint_count)
        return error_new(ERROR_LIMIT,
                         "--calls=FUNC takes at most %u functions, one for each of the CPU's "
                         "hardware breakpoints; to count them all, build with "
                         "-finstrument-functions and use --calls alone",
                         cpu.breakpoint_count);
    // A seccomp filter may kill whoever tries, so it is tried in a child first.
    bool is_risky = needs_tracer(plan) && restrictions_read(0).has_seccomp_filter;
    return is_risky ? explain_no_tracer(plan, permissions_check_ptrace()) : NULL;
}

static void declare_metrics(void *state, struct row_builder *rows)
{
    const struct recording_options *options = ((struct ptrace_state *)state)->options;
    if (options->counted_functions.count)
        rows->calls = builder_metric(rows->builder, SLICE("calls"), UNIT_COUNT, BASIS_EXACT);
    if (options->locks)
        lock_rows_declare_metrics(rows);
    if (options->syscalls) {
        builder_metric(rows->builder, SLICE("syscalls"), UNIT_COUNT, BASIS_EXACT);
        builder_metric(rows->builder, SLICE("syscall-time"), UNIT_NANOSECONDS, BASIS_SCALED);
    }
}

static struct error *start(void *state, struct capture_plan *plan)
{
    if (needs_tracer(plan))
        return explain_no_tracer(plan, tracer_start(plan, &((struct ptrace_state *)state)->tracer));
    if (!plan->options->counted_functions.count)
        return NULL;
    AUTO(breakpoints_deinit) struct breakpoints breakpoints = { .plan = plan,
                                                                .processes_left =
                                                                    plan->pids.count };
    vec_each (pid, &plan->pids)
        TRY(breakpoints_install(&breakpoints, *pid, NULL));
    return NULL;
}

static void add_process(void *state, const struct capture_plan *plan, pid_t pid)
{
    struct tracer *tracer = ((struct ptrace_state *)state)->tracer;
    AUTO(breakpoints_deinit) struct breakpoints breakpoints = { .plan = plan };
    if (tracer)
        tracer_add_process(tracer, pid);
    else if (plan->options->counted_functions.count) // It need not have the functions.
        error_free(breakpoints_install(&breakpoints, pid, NULL));
}

static void stop(void *state)
{
    struct tracer *tracer = ((struct ptrace_state *)state)->tracer;
    if (tracer)
        tracer_stop(tracer);
}

static void deinit(void *state)
{
    struct tracer *tracer = ((struct ptrace_state *)state)->tracer;
    if (tracer)
        tracer_destroy(tracer);
}

const struct capture_source ptrace_source = {
    .state_bytes = sizeof(struct ptrace_state),
    .prepare = prepare,
    .declare_metrics = declare_metrics,
    .start = start,
    .add_process = add_process,
    .stop = stop,
    .deinit = deinit,
};
