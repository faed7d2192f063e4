// The source that samples with perf_event_open: the clock, events, branches and breakpoints. One
// thread drains the rings and another unwinds, so that a binary that is slow to open loses no
// samples.
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "capture/permissions.h"
#include "capture/source.h"
#include "capture/thread.h"
#include "fireside/base/units.h"
#include "perf/branch_samples.h"
#include "perf/decoder.h"

enum { BACKLOG_LIMIT_BYTES = 128 << 20, MAX_EVENTS = PROFILE_MAX_METRICS / 2 };

struct perf_engine {
    bool is_wanted, is_open;
    struct perf_plan plan;
    event_list opened; // On each thread: the clock, and the plan's events.
    struct perf_rings rings;
    struct perf_counters counters;
    struct perf_decoder *decoder;
    struct branch_log branches;
    struct queue records;
    pthread_t drainer, unwinder;
    bool has_drainer, has_unwinder;
    int wake_fd;
    atomic_bool is_stopping;
};

static struct error *parse_events(const string_list *names, event_list *events)
{
    if (names->count > MAX_EVENTS)
        return error_new(ERROR_LIMIT, "--event takes at most %d events", MAX_EVENTS);
    vec_each (name, names) {
        struct event event;
        TRY(event_parse(*name, &event));
        vec_each (earlier, events)
            if (strcmp(earlier->name, event.name) == 0)
                return error_new(ERROR_USAGE, "--event names %s twice", event.name);
        event.kind = COUNTER_EVENTS + (uint32_t)events->count;
        vec_push(events, event);
    }
    return NULL;
}

/** Takes the refusal, and either gives it back as the answer or changes the plan to do without. */
static struct error *fall_back(struct perf_engine *engine, struct capture_plan *plan,
                               struct error *refusal)
{
    if (engine->plan.events.count)
        return error_wrap(refusal, "--event needs the perf engine");
    if (engine->plan.branches)
        return error_wrap(
            refusal, "--branches needs the perf engine, or else '" BRANCHES_CALLGRIND_COMMAND "'");
    if (plan->options->engine == ENGINE_PERF || refusal->kind == ERROR_NOT_FOUND)
        return refusal;
    engine->is_wanted = false;
    plan->perf_refusal = refusal;
    plan->notice = mem_format("using the ptrace engine: %s", refusal->message);
    plan->clock = ENGINE_PTRACE;
    return NULL;
}

static struct error *prepare(void *state, struct capture_plan *plan)
{
    struct perf_engine *engine = state;
    const struct recording_options *options = plan->options;
    engine->plan.capture = plan;
    TRY(parse_events(&options->events, &engine->plan.events));
    engine->plan.branches = options->branches ? &engine->branches : NULL;
    bool needs_perf = options->events.count || options->branches;
    if (options->engine == ENGINE_PTRACE && needs_perf)
        return error_new(ERROR_USAGE, "%s needs the perf engine; leave out --engine ptrace",
                         options->branches ? "--branches" : "--event");
    if (options->engine == ENGINE_PTRACE)
        return NULL;
    if (options->engine == ENGINE_PERF && options->mode == MODE_WALL)
        plan->notice = mem_strdup("perf cannot see threads that wait, so ptrace takes the samples");
    engine->is_wanted =
        plan->clock == ENGINE_PERF || needs_perf || options->counted_functions.count;
    struct error *refusal = perf_check_allowed();
    if (refusal)
        return fall_back(engine, plan, refusal);
    engine->plan.includes_kernel = engine->is_wanted && perf_allows_kernel();
    vec_each (event, &engine->plan.events)
        TRY(event_check(event, engine->plan.includes_kernel));
    return options->branches ? branch_event_check() : NULL;
}

static void declare_metrics(void *state, struct row_builder *rows)
{
    struct perf_plan *plan = &((struct perf_engine *)state)->plan;
    vec_each (event, &plan->events)
        event->metric = builder_metric(rows->builder, slice_of(event->name), UNIT_COUNT,
                                       event->period == 1 ? BASIS_EXACT : BASIS_SCALED);
    vec_each (event, &plan->events) {
        if (event->period == 1 || 2 * plan->events.count > MAX_EVENTS) // Metrics are limited.
            continue;
        AUTO(free) char *name = mem_format("%s samples", event->name);
        rows->builder->profile->metrics[event->metric].counts =
            builder_metric(rows->builder, slice_of(name), UNIT_SAMPLES, BASIS_COUNTED);
    }
}

static void *run_drainer(void *argument)
{
    struct perf_engine *engine = argument;
    thread_request_low_latency();
    while (!engine->is_stopping) {
        perf_rings_wait(&engine->rings, engine->wake_fd);
        perf_rings_drain(&engine->rings, &engine->records);
        queue_wake(&engine->records);
    }
    return NULL;
}

static void *run_unwinder(void *argument)
{
    struct perf_engine *engine = argument;
    AUTO(batch_deinit) struct batch batch = { 0 };
    while (queue_wait(&engine->records)) {
        queue_take(&engine->records, &batch);
        struct perf_record record;
        for (const struct queued_record *queued; (queued = batch_next(&batch));)
            if (perf_rings_parse(&engine->rings, queued, &record))
                perf_decoder_read(engine->decoder, &record);
    }
    return NULL;
}

static struct error *open_counters(struct perf_engine *engine, const struct capture_plan *plan)
{
    const struct recording_options *options = plan->options;
    vec_push(&engine->opened, clock_event);
    engine->opened.at[0].period = plan->clock == ENGINE_PERF ? (uint64_t)options->interval_ns : 0;
    vec_each (event, &engine->plan.events)
        vec_push(&engine->opened, *event);
    if (options->branches)
        vec_push(&engine->opened, branch_event);
    // ptrace needs no descriptors, but is too slow a stand-in for a whole system.
    bool has_stand_in =
        options->engine == ENGINE_AUTO && engine->opened.count == 1 && plan->named_count;
    if (!perf_counters_budget(&engine->counters, engine->opened.count) &&
        (has_stand_in || plan->is_launched))
        return explain_perf_refusal(&(struct restrictions){ 0 }, EMFILE);
    AUTO(vec_deinit) VEC(int) failures = { 0 };
    for (size_t i = 0, had = 0; i < plan->pids.count; i++) {
        pid_t pid = plan->pids.at[i];
        int failure =
            perf_counters_add(&engine->counters, engine->opened.at, engine->opened.count, pid);
        if (failure && capture_plan_needs(plan, i, had)) {
            struct restrictions restrictions = restrictions_read(plan->is_launched ? 0 : pid);
            return explain_perf_refusal(&restrictions, failure);
        }
        vec_push(&failures, failure);
        had += !failure;
    }
    for (size_t i = 0; i < failures.count; i++)
        if (failures.at[i])
            process_log_refuse(plan->processes, plan->pids.at[i], failures.at[i]);
    return NULL;
}

static void add_process(void *state, const struct capture_plan *plan, pid_t pid)
{
    struct perf_engine *engine = state;
    int failure = engine->is_open ? perf_counters_add(&engine->counters, engine->opened.at,
                                                      engine->opened.count, pid)
                                  : 0;
    if (failure)
        process_log_refuse(plan->processes, pid, failure);
}

static void report_limits(const struct perf_engine *engine, struct observer *observer)
{
    observer->has_small_rings =
        engine->rings.is_limited && engine->plan.capture->clock == ENGINE_PERF;
    if (!engine->counters.threads_left_out)
        return;
    observer->gap_cause =
        "it is that of threads for which perf had no descriptors (to allow more: ulimit -n)";
    observer_warn(observer,
                  "%s threads, those that had run least, were not sampled: perf needs a descriptor "
                  "for each thread on each CPU (to allow more: ulimit -n; or use --engine ptrace)",
                  format_count(engine->counters.threads_left_out).text);
}

static struct error *open_engine(struct perf_engine *engine, const struct capture_plan *plan)
{
    engine->is_open = true;
    perf_counters_init(&engine->counters, &engine->plan, &engine->rings);
    queue_init(&engine->records, BACKLOG_LIMIT_BYTES);
    engine->wake_fd = eventfd(0, EFD_CLOEXEC);
    if (engine->wake_fd < 0)
        return error_from_errno("cannot start perf");
    TRY(perf_rings_open(&engine->rings));
    if (engine->plan.branches)
        perf_counters_expect_branches(&engine->counters, &engine->rings);
    TRY(thread_start(&engine->drainer, "drain", run_drainer, engine));
    engine->has_drainer = true;
    TRY(open_counters(engine, plan));
    engine->decoder = perf_decoder_create(&engine->counters);
    TRY(thread_start(&engine->unwinder, "unwind", run_unwinder, engine));
    engine->has_unwinder = true;
    return NULL;
}

static void stop(void *state)
{
    struct perf_engine *engine = state;
    if (!engine->is_open)
        return;
    engine->is_open = false;
    int64_t end_ns = clock_now_ns();
    perf_counters_disable(&engine->counters);
    engine->is_stopping = true;
    eventfd_write(engine->wake_fd, 1);
    if (engine->has_drainer)
        pthread_join(engine->drainer, NULL);
    perf_rings_flush(&engine->rings, &engine->records);
    queue_close(&engine->records);
    if (engine->has_unwinder) {
        pthread_join(engine->unwinder, NULL);
        perf_decoder_finish(engine->decoder, end_ns);
        report_limits(engine, engine->plan.capture->observer);
    }
    if (engine->decoder)
        perf_decoder_destroy(engine->decoder);
    perf_counters_deinit(&engine->counters);
    perf_rings_close(&engine->rings);
    queue_deinit(&engine->records);
    close_auto(&engine->wake_fd);
}

static struct error *count_breakpoint(void *state, pid_t pid, uint64_t runtime_addr,
                                      code_address address)
{
    struct perf_engine *engine = state;
    struct event breakpoint = event_for_breakpoint(runtime_addr, address);
    errno = perf_counters_add(&engine->counters, &breakpoint, 1, pid);
    if (errno == ENOSPC)
        return error_new(ERROR_LIMIT, "the CPU has no hardware breakpoint left for --calls; a "
                                      "debugger may be using them");
    if (errno && errno != ESRCH)
        return error_from_errno("perf cannot set a hardware breakpoint (try --engine ptrace)");
    return NULL;
}

static struct error *start(void *state, struct capture_plan *plan)
{
    struct perf_engine *engine = state;
    if (!engine->is_wanted)
        return NULL;
    struct error *refusal = open_engine(engine, plan);
    if (refusal) {
        stop(engine);
        return fall_back(engine, plan, refusal);
    }
    plan->count_breakpoint = count_breakpoint;
    plan->breakpoint_context = engine;
    return NULL;
}

static void drain(void *state, struct row_builder *rows, int64_t end_ns)
{
    struct perf_engine *engine = state;
    if (end_ns && engine->plan.branches)
        branch_samples_finish(&engine->branches, rows->builder);
}

static void deinit(void *state)
{
    struct perf_engine *engine = state;
    vec_deinit(&engine->plan.events);
    vec_deinit(&engine->opened);
    branch_log_deinit(&engine->branches);
}

const struct capture_source perf_source = {
    .state_bytes = sizeof(struct perf_engine),
    .prepare = prepare,
    .declare_metrics = declare_metrics,
    .start = start,
    .add_process = add_process,
    .drain = drain,
    .stop = stop,
    .deinit = deinit,
};
