#include "worker/dispatch.h"

#include <poll.h>
#include <sched.h>
#include <sys/wait.h>
#include <time.h>

#include "fireside/base/map.h"
#include "fireside/base/old_glibc.h"
#include "fireside/base/units.h"
#include "fireside/profile/header.h"
#include "worker/child.h"
#include "worker/protocol.h"

enum {
    HELD_OUTPUT_BYTES = 256 << 10,
    TOPIC_MIN_BYTES =
        1 << 20, // On less than this, a selection is quicker to make than to wait for.
    TICK_MS = 20,
    QUEUE_TICK_MS = 100,
    PRIORITY_STEPS = 5,
    OUT_OF_MEMORY_STATUS = 2,
};
static const int64_t QUICK_CPU_NS = 200 * NS_PER_MS, FULL_PRIORITY_CPU_NS = 20 * NS_PER_MS;

struct job_run {
    struct lease lease;
    struct job_client client;
    int64_t paused_ns;   // The time that it spent waiting for the client, which is not counted.
    int64_t returned_ns; // When the caller last got output.
    int64_t tick_ns, initial_cpu_ns;
    int priority_steps;
    struct sink output, received;
    bool is_gzip, has_finished, was_read;
    bool must_restart; // The error is no verdict on the job.
};

static struct error *abandoned(void)
{
    return error_new(ERROR_UNAVAILABLE, "the client has gone");
}

static struct error *too_busy(void)
{
    return error_new(ERROR_UNAVAILABLE,
                     "the server is too busy with other queries; try again, or raise "
                     "--max-queries, --query-memory or --query-timeout");
}

struct error *job_client_check(const struct job_client *client, const struct worker_pool *pool)
{
    if (client->has_gone(client->context))
        return abandoned();
    return clock_now_ns() - client->start_ns > worker_pool_limits(pool)->timeout_ns ? too_busy()
                                                                                    : NULL;
}

static int64_t cpu_ns(const struct job_run *run)
{
    clockid_t clock;
    return clock_getcpuclockid(run->lease.pid, &clock) == 0
               ? clock_read_ns(clock) - run->initial_cpu_ns
               : 0;
}

/** The job gives up its worker, and starts again once there is room for what it has shown to need.
 */
static struct error *make_way(struct job_run *run)
{
    run->must_restart = true;
    return too_busy();
}

// While jobs compete for the processors, each doubling of a job's CPU time lowers its priority, so
// that short jobs pass long ones. An uncontended job keeps its place beside other programs.
static void age(struct job_run *run, int64_t used_ns)
{
    cpu_set_t cpus;
    if (run->priority_steps < PRIORITY_STEPS &&
        used_ns >= FULL_PRIORITY_CPU_NS << run->priority_steps &&
        sched_getaffinity(0, sizeof cpus, &cpus) == 0 &&
        worker_pool_usage(run->lease.pool).running >= MAX(CPU_COUNT(&cpus), 2)) {
        kill(run->lease.pid, WORKER_YIELD_SIGNAL);
        run->priority_steps++;
    }
}

static struct error *supervise(struct job_run *run)
{
    int64_t now_ns = clock_now_ns(), timeout_ns = worker_pool_limits(run->lease.pool)->timeout_ns;
    if (now_ns - run->tick_ns < TICK_MS * NS_PER_MS)
        return NULL;
    run->tick_ns = now_ns;
    if (run->client.has_gone(run->client.context))
        return abandoned();
    int64_t used_ns = cpu_ns(run), elapsed_ns = now_ns - run->client.start_ns;
    struct worker_pool_usage usage = worker_pool_usage(run->lease.pool);
    // A download may take as long as its client needs, unless others are waiting for its worker.
    if (elapsed_ns - (usage.waiting_slow ? 0 : run->paused_ns) > timeout_ns)
        return used_ns < timeout_ns / 2 && usage.running + usage.waiting > 1
                   ? too_busy()
                   : error_new(ERROR_LIMIT,
                               "this took more than the server's limit of %s; narrow it with a "
                               "filter, or raise the limit with --query-timeout",
                               format_duration((double)timeout_ns).text);
    if (used_ns > QUICK_CPU_NS && !lease_become_slow(&run->lease))
        return make_way(run);
    age(run, used_ns);
    return NULL;
}

/** What an earlier job left in the worker may be to blame, so a new one gets another try. */
static struct error *blame_worker(struct job_run *run, struct error *error)
{
    run->must_restart = run->lease.is_worker_used;
    run->lease.needs_new_worker = true;
    return error;
}

static struct error *explain_death(struct job_run *run)
{
    int status = lease_end(&run->lease);
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
        return error_new(ERROR_SYSTEM, "the query crashed (%s); please report it",
                         sigdescr_np(WTERMSIG(status)));
    if (WIFEXITED(status) && WEXITSTATUS(status) == OUT_OF_MEMORY_STATUS)
        return error_new(ERROR_UNAVAILABLE, "the system had no more memory for this query");
    return error_new(
        ERROR_UNAVAILABLE,
        "the query's process was killed; the system's log says if it ran out of memory");
}

static struct error *grant(struct job_run *run, int64_t bytes)
{
    struct lease *lease = &run->lease;
    int64_t max_bytes = lease_max_bytes(lease);
    if (bytes > max_bytes)
        return blame_worker(
            run,
            error_new(ERROR_LIMIT,
                      "this needs more than the server's memory limit of %s allows; narrow it "
                      "with a filter, or raise the limit with --query-memory",
                      format_bytes((double)worker_pool_limits(lease->pool)->memory_bytes).text));
    if (!lease_grow(lease, bytes)) {
        lease->needs_bytes = MIN(bytes + bytes / 2, max_bytes);
        lease->is_slow |=
            lease->needs_bytes > worker_pool_limits(lease->pool)->memory_bytes - max_bytes;
        return make_way(run);
    }
    // If the worker has died, the next read finds out.
    message_send(lease->socket,
                 (struct message){ .type = MESSAGE_GRANT, .value = lease->granted_bytes });
    return NULL;
}

/** Waits a tick for the worker, and acts on what it says. */
static struct error *step(struct job_run *run)
{
    struct message message;
    TRY(supervise(run));
    if (poll(&(struct pollfd){ .fd = run->lease.socket, .events = POLLIN }, 1, TICK_MS) <= 0)
        return NULL;
    if (!message_receive(run->lease.socket, &run->received, &message))
        return blame_worker(run, explain_death(run));
    if (message.type == MESSAGE_MEMORY)
        return grant(run, message.value);
    if (message.type == MESSAGE_OUTPUT) {
        run->is_gzip = message.value;
        sink_slice(&run->output, message.payload);
        return NULL;
    }
    run->has_finished = true;
    lease_finish(&run->lease, message.value);
    if (message.type == MESSAGE_DONE)
        return NULL;
    return error_new((enum error_kind)message.payload.at[0], "%.*s",
                     SLICE_ARGS(slice_skip(message.payload, 1)));
}

static void send_job(const struct lease *lease, const struct job *job)
{
    json_t *params = json_array();
    for (size_t i = 0; i < job->params.count; i++) {
        json_array_append_new(params, json_text(slice_of(job->params.at[i].key)));
        json_array_append_new(params, json_text(slice_of(job->params.at[i].value)));
    }
    AUTO(json_decref) json_t *json =
        json_pack("{ss so sO? sb}", "kind", job->kind, "params", params, "arguments",
                  job->arguments, "gzip", job->wants_gzip);
    AUTO(free) char *text = json_dumps(json, JSON_COMPACT);
    for (size_t i = 0; i < job->profile_count; i++)
        message_send(lease->socket,
                     (struct message){ .type = MESSAGE_INDEX, .fd = job->profiles[i]->mapping_fd });
    if (job->input_fd)
        message_send(lease->socket,
                     (struct message){ .type = MESSAGE_INPUT, .fd = *job->input_fd });
    message_send(lease->socket,
                 (struct message){ MESSAGE_JOB, lease->granted_bytes, slice_of(text), -1 });
}

static struct error *attempt(struct job_run *run, const struct job *job)
{
    struct lease *lease = &run->lease;
    lease_begin(lease);
    while (!lease->pid) {
        TRY(job_client_check(&run->client, lease->pool));
        TRY(lease_wait(lease, clock_now_ns() + QUEUE_TICK_MS * NS_PER_MS));
    }
    run->output.length = 0;
    run->initial_cpu_ns = run->priority_steps = 0;
    run->initial_cpu_ns = cpu_ns(run);
    run->tick_ns = clock_now_ns();
    send_job(lease, job);
    worker_pool_warm_up(lease->pool);
    while (!run->has_finished && run->output.length < HELD_OUTPUT_BYTES)
        TRY(step(run));
    // From here on the client sets the pace.
    return run->has_finished || lease_become_slow(lease) ? NULL : make_way(run);
}

static void set_topic(struct lease *lease, const struct job *job)
{
    size_t bytes = 0;
    for (size_t i = 0; i < job->profile_count; i++)
        bytes += job->profiles[i]->mapping_bytes;
    if (bytes < TOPIC_MIN_BYTES)
        return;
    lease->topic =
        hash_combine(hash_bytes(job->profiles, job->profile_count * sizeof(struct profile *)),
                     hash_bytes(job->kind, strlen(job->kind)));
    lease->is_topic_dear = job->profile_count > 1;
    for (size_t i = 0; i < job->params.count; i++) {
        const struct param *param = &job->params.at[i];
        if (!query_has_key(param->key))
            continue;
        lease->topic = hash_combine(lease->topic, hash_bytes(param->value, strlen(param->value)));
        lease->is_topic_dear |= strcmp(param->key, "metric") != 0;
    }
}

struct error *job_start(struct worker_pool *pool, const struct job *job, struct job_client client,
                        struct job_run **out)
{
    AUTO(job_run_destroy) struct job_run *run = NEW(struct job_run);
    run->lease = (struct lease){ .pool = pool, .client = client.id };
    set_topic(&run->lease, job);
    run->client = client;
    for (;;) {
        AUTO(error_free) struct error *error = attempt(run, job);
        if (!error)
            break;
        if (!run->must_restart)
            return TAKE(error);
        run->must_restart = false;
        lease_end(&run->lease);
    }
    run->returned_ns = clock_now_ns();
    *out = TAKE(run);
    return NULL;
}

bool job_has_finished(const struct job_run *run)
{
    return run->has_finished;
}

bool job_output_is_gzip(const struct job_run *run)
{
    return run->is_gzip;
}

struct error *job_read(struct job_run *run, struct slice *out)
{
    run->paused_ns += clock_now_ns() - run->returned_ns;
    if (run->was_read)
        run->output.length = 0;
    while (!run->has_finished && !run->output.length)
        TRY(step(run));
    run->was_read = true;
    run->returned_ns = clock_now_ns();
    *out = sink_contents(&run->output);
    return NULL;
}

void job_run_destroy(struct job_run *run)
{
    lease_end(&run->lease);
    sink_deinit(&run->output);
    sink_deinit(&run->received);
    free(run);
}

struct error *job_run_into(struct worker_pool *pool, const struct job *job,
                           struct job_client client, struct sink *out)
{
    AUTO(job_run_destroy) struct job_run *run = NULL;
    TRY(job_start(pool, job, client, &run));
    struct slice piece;
    do {
        TRY(job_read(run, &piece));
        sink_slice(out, piece);
    } while (piece.length);
    return sink_flush(out);
}

struct error *job_run_for_json(struct worker_pool *pool, const struct job *job,
                               struct job_client client, json_t **out)
{
    AUTO(sink_deinit) struct sink text = { 0 };
    TRY(job_run_into(pool, job, client, &text));
    *out = json_loadb(sink_contents(&text).at, text.length, JSON_DECODE_ANY, NULL);
    return *out ? NULL
                : error_new(ERROR_SYSTEM, "the '%s' job did not answer with JSON", job->kind);
}
