#include "perf/engine.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "capture/permissions.h"
#include "capture/urgent_thread.h"
#include "fireside/base/units.h"
#include "perf/decoder.h"

enum { BACKLOG_LIMIT_BYTES = 128 << 20 };

struct perf_engine {
    const struct capture_plan *plan;
    struct perf_rings rings;
    struct perf_counters counters;
    struct perf_decoder *decoder;
    struct queue records;
    pthread_t drainer, unwinder;
    bool has_drainer, has_unwinder;
    int wake_fd;
    atomic_bool is_stopping;
};

static void *run_drainer(void *argument)
{
    struct perf_engine *engine = argument;
    thread_make_urgent();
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
        for (const struct perf_record *record; (record = batch_next(&batch));)
            perf_decoder_read(engine->decoder, record);
    }
    return NULL;
}

static struct error *open_counters(struct perf_engine *engine)
{
    const struct capture_plan *plan = engine->plan;
    struct event clock = clock_event;
    clock.period = plan->clock == ENGINE_PERF ? (uint64_t)plan->interval_ns : 0;
    int failure = perf_counters_add(&engine->counters, SOURCE_CLOCK, &clock, plan->pid);
    for (uint32_t i = 0; !failure && i < plan->events.count; i++)
        failure =
            perf_counters_add(&engine->counters, SOURCE_EVENTS + i, &plan->events.at[i], plan->pid);
    if (!failure)
        return NULL;
    struct restrictions restrictions = restrictions_read(plan->is_launched ? 0 : plan->pid);
    return explain_perf_refusal(&restrictions, failure);
}

static struct error *start(struct perf_engine *engine)
{
    if (engine->wake_fd < 0)
        return error_from_errno("cannot start perf");
    TRY(perf_rings_open(&engine->rings));
    TRY(thread_start(&engine->drainer, "drain", run_drainer, engine));
    engine->has_drainer = true;
    TRY(open_counters(engine));
    engine->decoder = perf_decoder_create(engine->plan, &engine->counters);
    TRY(thread_start(&engine->unwinder, "unwind", run_unwinder, engine));
    engine->has_unwinder = true;
    return NULL;
}

struct error *perf_engine_start(const struct capture_plan *plan, struct perf_engine **out)
{
    struct perf_engine *engine = NEW(struct perf_engine);
    engine->plan = plan;
    perf_counters_init(&engine->counters, plan, &engine->rings);
    queue_init(&engine->records, BACKLOG_LIMIT_BYTES);
    engine->wake_fd = eventfd(0, EFD_CLOEXEC);
    struct error *error = start(engine);
    if (error)
        perf_engine_stop(engine);
    else
        *out = engine;
    return error;
}

struct error *perf_engine_count_calls(struct perf_engine *engine, pid_t pid, uint64_t runtime_addr,
                                      code_address place)
{
    struct event breakpoint = event_for_breakpoint(runtime_addr, place);
    errno = perf_counters_add(&engine->counters, SOURCE_CALLS, &breakpoint, pid);
    if (errno == ENOSPC)
        return error_new(ERROR_LIMIT, "the CPU has no hardware breakpoint left for --calls; a "
                                      "debugger may be using them");
    if (errno && errno != ESRCH)
        return error_from_errno("perf cannot set a hardware breakpoint (try --engine ptrace)");
    return NULL;
}

void perf_engine_stop(struct perf_engine *engine)
{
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
    }
    if (engine->decoder)
        perf_decoder_destroy(engine->decoder);
    perf_counters_deinit(&engine->counters);
    perf_rings_close(&engine->rings);
    queue_deinit(&engine->records);
    close_auto(&engine->wake_fd);
    free(engine);
}
