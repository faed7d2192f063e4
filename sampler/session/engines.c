#include "session/engines.h"

#include "capture/permissions.h"
#include "fireside/profile/profile.h"
#include "ptrace/breakpoints.h"
#include "ptrace/tracer.h"

enum { MAX_EVENTS = PROFILE_MAX_METRICS / 2 };

static struct error *plan_events(struct capture_plan *plan, const string_list *names)
{
    if (names->count > MAX_EVENTS)
        return error_new(ERROR_LIMIT, "--event takes at most %d events", MAX_EVENTS);
    vec_each (name, names) {
        struct event event;
        TRY(event_parse(*name, &event));
        vec_each (earlier, &plan->events)
            if (strcmp(earlier->name, event.name) == 0)
                return error_new(ERROR_USAGE, "--event names %s twice", event.name);
        vec_push(&plan->events, event);
    }
    return NULL;
}

/** Takes the refusal, and either gives it back as the answer or changes the plan to do without. */
static struct error *do_without_perf(struct engines *engines, struct error *refusal)
{
    if (engines->plan.events.count)
        return error_wrap(refusal, "--event needs the perf engine");
    if (engines->asked_for == ENGINE_PERF || refusal->kind == ERROR_NOT_FOUND)
        return refusal;
    engines->uses_perf = false;
    engines->perf_refusal = refusal;
    engines->notice = mem_format("using the ptrace engine: %s", refusal->message);
    engines->plan.clock = ENGINE_PTRACE;
    return NULL;
}

static bool needs_tracer(const struct engines *engines)
{
    const struct capture_plan *plan = &engines->plan;
    return plan->clock == ENGINE_PTRACE || plan->syscalls ||
           (plan->counted_functions->count && plan->is_launched);
}

/** Says what the tracer was needed for. */
static struct error *explain_no_tracer(const struct engines *engines, struct error *refusal)
{
    const struct capture_plan *plan = &engines->plan;
    if (engines->perf_refusal && strcmp(engines->perf_refusal->message, refusal->message) == 0)
        return refusal;
    if (engines->perf_refusal) {
        AUTO(error_free) struct error *second = refusal;
        return error_new(ERROR_DENIED, "neither engine is allowed: %s, and %s",
                         engines->perf_refusal->message, second->message);
    }
    if (engines->asked_for == ENGINE_PTRACE)
        return refusal;
    return error_wrap(refusal, "%s needs ptrace",
                      plan->mode == MODE_WALL ? "sampling threads that wait"
                      : plan->syscalls        ? "--syscalls"
                                              : "--calls=FUNC");
}

static enum recording_engine preferred_clock(const struct recording_options *options)
{
    if (options->mode == MODE_WALL)
        return ENGINE_PTRACE;
    if (options->engine != ENGINE_AUTO)
        return options->engine;
    // perf resets a timer at every context switch, which adds a half to the cost of tracing a call.
    return options->syscalls ? ENGINE_PTRACE : ENGINE_PERF;
}

struct error *engines_plan(struct engines *engines, const struct recording_options *options,
                           struct observer *observer)
{
    bool is_ptrace = options->engine == ENGINE_PTRACE;
    struct capture_plan *plan = &engines->plan;
    *plan = (struct capture_plan){
        .observer = observer,
        .is_launched = options->command,
        .interval_ns = options->interval_ns,
        .mode = options->mode,
        .clock = preferred_clock(options),
        .syscalls = options->syscalls,
        .counted_functions = &options->counted_functions,
    };
    engines->asked_for = options->engine;
    TRY(plan_events(plan, &options->events));
    if (plan->counted_functions->count > cpu.breakpoint_count)
        return error_new(ERROR_LIMIT,
                         "--calls=FUNC takes at most %u functions, one for each of the CPU's "
                         "hardware breakpoints; to count them all, build with "
                         "-finstrument-functions and use --calls alone",
                         cpu.breakpoint_count);
    if (is_ptrace && plan->events.count)
        return error_new(ERROR_USAGE, "--event needs the perf engine; leave out --engine ptrace");
    if (options->engine == ENGINE_PERF && options->mode == MODE_WALL)
        engines->notice =
            mem_strdup("perf cannot see threads that wait, so ptrace takes the samples");

    engines->uses_perf = plan->clock == ENGINE_PERF || plan->events.count ||
                         (!is_ptrace && plan->counted_functions->count);
    struct error *refusal = is_ptrace ? NULL : permissions_check_perf();
    if (refusal)
        TRY(do_without_perf(engines, refusal));
    plan->includes_kernel = engines->uses_perf && permissions_allow_kernel();
    vec_each (event, &plan->events)
        TRY(event_check(event, plan->includes_kernel));
    // A seccomp filter may kill whoever tries, so it is tried in a child first.
    bool is_filtered = restrictions_read(0).has_seccomp_filter;
    refusal = needs_tracer(engines) && is_filtered ? permissions_check_ptrace() : NULL;
    return refusal ? explain_no_tracer(engines, refusal) : NULL;
}

struct error *engines_start(struct engines *engines, pid_t pid)
{
    struct capture_plan *plan = &engines->plan;
    plan->pid = pid;
    struct error *refusal = engines->uses_perf ? perf_engine_start(plan, &engines->perf) : NULL;
    if (refusal)
        TRY(do_without_perf(engines, refusal));
    if (needs_tracer(engines)) {
        refusal = tracer_start(plan, engines->perf, &engines->tracer);
        return refusal && refusal->kind == ERROR_DENIED ? explain_no_tracer(engines, refusal)
                                                        : refusal;
    }
    AUTO(breakpoints_deinit) struct breakpoints breakpoints = { plan, .perf = engines->perf };
    return plan->counted_functions->count ? breakpoints_place(&breakpoints, pid, NULL) : NULL;
}

void engines_stop(struct engines *engines, struct target *target)
{
    if (engines->tracer)
        target->has_status = tracer_stop(TAKE(engines->tracer), &target->wait_status);
    if (engines->perf)
        perf_engine_stop(TAKE(engines->perf));
}

void engines_deinit(struct engines *engines)
{
    vec_deinit(&engines->plan.events);
    error_free(engines->perf_refusal);
    free(engines->notice);
}
