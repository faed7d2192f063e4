#include "session/sources.h"

extern const struct capture_source runtimes_source, perf_source, ptrace_source, regions_source,
    calls_source, heap_source;

/** Metrics appear in this order. ptrace follows perf, as it stands in where perf is denied. */
static const struct capture_source *const table[] = {
    &runtimes_source, &perf_source, &ptrace_source, &regions_source, &calls_source, &heap_source,
};

static enum recording_engine preferred_clock(const struct recording_options *options)
{
    if (options->mode == MODE_WALL)
        return ENGINE_PTRACE;
    if (options->engine != ENGINE_AUTO)
        return options->engine;
    // perf resets a timer at every context switch, which adds a half to the cost of tracing a call.
    return options->syscalls ? ENGINE_PTRACE : ENGINE_PERF;
}

struct error *sources_prepare(struct sources *sources, const struct recording_options *options,
                              struct observer *observer)
{
    process_log_init(&sources->processes, observer);
    sources->processes.omits_lifetimes = options->window_ns;
    sources->plan = (struct capture_plan){ .options = options,
                                           .observer = observer,
                                           .processes = &sources->processes,
                                           .is_launched = options->command,
                                           .clock = preferred_clock(options) };
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        vec_push(&sources->states, mem_zalloc(1, table[i]->state_bytes));
        if (table[i]->prepare)
            TRY(table[i]->prepare(sources->states.at[i], &sources->plan));
    }
    return NULL;
}

void sources_declare_metrics(struct sources *sources, struct row_builder *rows)
{
    for (size_t i = 0; i < sources->states.count; i++)
        if (table[i]->declare_metrics)
            table[i]->declare_metrics(sources->states.at[i], rows);
}

struct error *sources_start(struct sources *sources)
{
    sources->plan.pid = sources->plan.pids.at[0];
    for (size_t i = 0; i < sources->states.count; i++)
        if (table[i]->start)
            TRY(table[i]->start(sources->states.at[i], &sources->plan));
    return NULL;
}

void sources_add_process(struct sources *sources, pid_t pid)
{
    for (size_t i = 0; i < sources->states.count; i++)
        if (table[i]->add_process)
            table[i]->add_process(sources->states.at[i], &sources->plan, pid);
}

void sources_drain(struct sources *sources, struct row_builder *rows, int64_t end_ns)
{
    for (size_t i = 0; i < sources->states.count; i++)
        if (table[i]->drain)
            table[i]->drain(sources->states.at[i], rows, end_ns);
}

void sources_stop(struct sources *sources)
{
    for (size_t i = sources->states.count; i-- > 0;)
        if (table[i]->stop)
            table[i]->stop(sources->states.at[i]);
}

void sources_deinit(struct sources *sources)
{
    for (size_t i = sources->states.count; i-- > 0;) {
        if (table[i]->deinit)
            table[i]->deinit(sources->states.at[i]);
        free(sources->states.at[i]);
    }
    if (sources->plan.processes)
        process_log_deinit(&sources->processes);
    vec_deinit(&sources->states);
    vec_deinit(&sources->plan.pids);
    string_list_deinit(&sources->plan.environment);
    error_free(sources->plan.perf_refusal);
    free(sources->plan.notice);
}
