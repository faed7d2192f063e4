#include "worker/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fireside/base/old_glibc.h"
#include "fireside/base/units.h"
#include "fireside/base/vec.h"
#include "worker/protocol.h"

enum {
    QUICK_SHARE = 8, // One part in so many of the memory is kept for quick jobs.
    GRANT_STEP_BYTES = 2 << 20,
    REMEMBERED_TOPICS = 8,
};
// How long a job waits for a busy worker that is building, or has built, the selection it needs.
static const int64_t BUILDING_WAIT_NS = 2 * NS_PER_SECOND, BUILT_WAIT_NS = 250 * NS_PER_MS;
static const int64_t IDLE_NS = 120 * NS_PER_SECOND, REASSIGN_NS = 10 * NS_PER_MS;

struct worker {
    pid_t pid; // 0 until the thread that leased it has started it.
    int socket;
    int64_t bytes;
    struct lease *lease; // Null while it is idle.
    int64_t idle_since_ns;
    size_t job_count;
    uint64_t topics[REMEMBERED_TOPICS];
};

struct worker_pool {
    const struct worker_limits *limits;
    pthread_mutex_t mutex;
    VEC(struct worker *) workers;
    VEC(struct lease *) queue; // Oldest first.
    VEC(pid_t) killed;         // Not yet reaped.
    int64_t assigned_ns;
};

struct worker_pool *worker_pool_create(const struct worker_limits *limits)
{
    struct worker_pool *pool = NEW(struct worker_pool);
    *pool = (struct worker_pool){ .limits = limits, .mutex = PTHREAD_MUTEX_INITIALIZER };
    return pool;
}

const struct worker_limits *worker_pool_limits(const struct worker_pool *pool)
{
    return pool->limits;
}

static void remove_worker(struct worker_pool *pool, struct worker *worker)
{
    vec_each (each, &pool->workers)
        if (*each == worker)
            *each = vec_pop(&pool->workers);
    close_auto(&worker->socket);
    free(worker);
}

static void kill_idle(struct worker_pool *pool, struct worker *worker)
{
    kill(worker->pid, SIGKILL);
    vec_push(&pool->killed, worker->pid);
    remove_worker(pool, worker);
}

static void reap_killed(struct worker_pool *pool, int flags)
{
    for (size_t i = pool->killed.count; i-- > 0;)
        if (waitpid(pool->killed.at[i], NULL, flags) != 0)
            pool->killed.at[i] = vec_pop(&pool->killed);
}

void worker_pool_destroy(struct worker_pool *pool)
{
    while (pool->workers.count)
        kill_idle(pool, pool->workers.at[0]);
    reap_killed(pool, 0);
    vec_deinit(&pool->workers);
    vec_deinit(&pool->queue);
    vec_deinit(&pool->killed);
    free(pool);
}

int64_t lease_max_bytes(const struct lease *lease)
{
    int64_t bytes = lease->pool->limits->memory_bytes;
    return bytes - bytes / QUICK_SHARE;
}

/** What the other jobs in progress hold. */
struct load {
    int64_t count, bytes, slow_count, slow_bytes;
    int64_t client_count, client_slow_count, client_slow_bytes; // Of the lease's own client.
};

static struct load load_beside(const struct worker_pool *pool, const struct lease *lease)
{
    struct load load = { 0 };
    vec_each (worker, &pool->workers) {
        const struct lease *other = (*worker)->lease;
        if (!other || other == lease)
            continue;
        bool is_own = lease && other->client == lease->client;
        int64_t slow_bytes = other->is_slow ? (*worker)->bytes : 0;
        load.count++;
        load.bytes += (*worker)->bytes;
        load.slow_count += other->is_slow;
        load.slow_bytes += slow_bytes;
        load.client_count += is_own;
        load.client_slow_count += is_own && other->is_slow;
        load.client_slow_bytes += is_own ? slow_bytes : 0;
    }
    return load;
}

/** Whether the lease may run with so many bytes. Idle workers can always be made to give way. */
static bool has_room(const struct lease *lease, struct load load, int64_t bytes)
{
    const struct worker_limits *limits = lease->pool->limits;
    if (load.count >= limits->max_workers || load.bytes + bytes > limits->memory_bytes)
        return false;
    if (!lease->is_slow || !load.slow_count)
        return true;
    return load.slow_count < limits->max_workers * 3 / 4 &&
           load.slow_bytes + bytes <= lease_max_bytes(lease) &&
           (!load.client_slow_count ||
            (load.client_slow_count < limits->max_workers / 2 &&
             load.client_slow_bytes + bytes <= limits->memory_bytes / 2));
}

/** Kills idle workers, the longest idle first, until the rest are within the limits. */
static void evict_idle(struct worker_pool *pool)
{
    for (;;) {
        struct worker *oldest = NULL;
        int64_t bytes = 0;
        vec_each (worker, &pool->workers) {
            bytes += (*worker)->bytes;
            if (!(*worker)->lease && (!oldest || (*worker)->idle_since_ns < oldest->idle_since_ns))
                oldest = *worker;
        }
        if (!oldest || (bytes <= pool->limits->memory_bytes &&
                        (int64_t)pool->workers.count <= pool->limits->max_workers))
            return;
        kill_idle(pool, oldest);
    }
}

static bool knows_topic(const struct worker *worker, uint64_t topic)
{
    for (size_t i = 0; topic && i < REMEMBERED_TOPICS; i++)
        if (worker->topics[i] == topic)
            return true;
    return false;
}

/** One that knows the topic, or else the one that has least to lose if the job kills it. */
static struct worker *best_idle(const struct lease *lease, struct load load)
{
    struct worker *best = NULL;
    vec_each (each, &lease->pool->workers) {
        struct worker *worker = *each;
        if (worker->lease || (lease->needs_new_worker && worker->job_count) ||
            !has_room(lease, load, MAX(worker->bytes, lease->needs_bytes)))
            continue;
        if (knows_topic(worker, lease->topic))
            return worker;
        if (!best || worker->bytes < best->bytes)
            best = worker;
    }
    return best;
}

/** A page asks several questions at once, and each would otherwise build the same selection. */
static bool is_worth_waiting(const struct lease *lease, struct load load, int64_t now_ns)
{
    if (!lease->is_topic_dear || lease->needs_new_worker)
        return false;
    const struct worker *idle = best_idle(lease, load);
    if (idle && knows_topic(idle, lease->topic))
        return false;
    vec_each (worker, &lease->pool->workers)
        if ((*worker)->lease && (*worker)->lease->topic == lease->topic &&
            now_ns - lease->queued_ns <
                (knows_topic(*worker, lease->topic) ? BUILT_WAIT_NS : BUILDING_WAIT_NS))
            return true;
    return false;
}

static void give_worker(struct lease *lease, struct worker *worker)
{
    struct worker_pool *pool = lease->pool;
    if (!worker) {
        worker = NEW(struct worker);
        worker->socket = -1;
        vec_push(&pool->workers, worker);
    }
    worker->lease = lease;
    worker->bytes = MAX(worker->bytes, lease->needs_bytes);
    lease->worker = worker;
    lease->granted_bytes = lease->initial_bytes = worker->bytes;
    lease->is_worker_used = worker->job_count > 0;
    evict_idle(pool);
}

static void leave_queue(struct lease *lease)
{
    struct worker_pool *pool = lease->pool;
    size_t kept = 0;
    vec_each (queued, &pool->queue)
        if (*queued != lease)
            pool->queue.at[kept++] = *queued;
    pool->queue.count = kept;
}

/** The next job is the oldest of the client that has fewest running. */
static void assign(struct worker_pool *pool)
{
    pool->assigned_ns = clock_now_ns();
    while (load_beside(pool, NULL).count < pool->limits->max_workers) {
        struct lease *next = NULL;
        struct load next_load = { 0 };
        vec_each (queued, &pool->queue) {
            struct load load = load_beside(pool, *queued);
            if ((!next || load.client_count < next_load.client_count) &&
                has_room(*queued, load, (*queued)->needs_bytes) &&
                !is_worth_waiting(*queued, load, pool->assigned_ns)) {
                next = *queued;
                next_load = load;
            }
        }
        if (!next)
            return;
        leave_queue(next);
        give_worker(next, best_idle(next, next_load));
        pthread_cond_signal(&next->assigned);
    }
}

static struct error *start_process(struct worker *worker, const struct worker_limits *limits)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_new(ERROR_UNAVAILABLE, "cannot start a worker: %s", strerrordesc_np(errno));
    worker->socket = ends[0];
    AUTO(close) int child_end = ends[1];
    AUTO(free) char *cache =
        mem_format("--cache-memory=%" PRId64, limits->memory_bytes / QUICK_SHARE);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, child_end, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    // It keeps the server's blocked SIGINT and SIGTERM, and so finishes its job during a drain.
    int code = posix_spawn(&worker->pid, "/proc/self/exe", &files, NULL,
                           (char *[]){ "fireside", "worker", cache, NULL }, environ);
    posix_spawn_file_actions_destroy(&files);
    return code ? error_new(ERROR_UNAVAILABLE, "cannot start a worker: %s", strerrordesc_np(code))
                : NULL;
}

static void lease_init(struct lease *lease)
{
    lease->assigned = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    lease->queued_ns = clock_now_ns();
    lease->needs_bytes = MAX(lease->needs_bytes, WORKER_BASE_BYTES + GRANT_STEP_BYTES);
}

void lease_begin(struct lease *lease)
{
    lease_init(lease);
    pthread_mutex_lock(&lease->pool->mutex);
    vec_push(&lease->pool->queue, lease);
    assign(lease->pool);
    pthread_mutex_unlock(&lease->pool->mutex);
}

struct error *lease_wait(struct lease *lease, int64_t until_ns)
{
    struct worker_pool *pool = lease->pool;
    struct timespec until = { until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND };
    pthread_mutex_lock(&pool->mutex);
    if (!lease->worker && clock_now_ns() - pool->assigned_ns > REASSIGN_NS)
        assign(pool); // It may no longer be worth waiting.
    if (!lease->worker)
        pthread_cond_clockwait(&lease->assigned, &pool->mutex, CLOCK_MONOTONIC, &until);
    struct worker *worker = lease->worker;
    pthread_mutex_unlock(&pool->mutex);
    if (worker) {
        TRY(worker->pid ? NULL : start_process(worker, pool->limits));
        lease->pid = worker->pid;
        lease->socket = worker->socket;
    }
    return NULL;
}

static bool resize(struct lease *lease, bool is_slow, int64_t bytes)
{
    struct worker_pool *pool = lease->pool;
    pthread_mutex_lock(&pool->mutex);
    lease->is_slow |= is_slow;
    bool fits = has_room(lease, load_beside(pool, lease), bytes);
    if (fits) {
        lease->granted_bytes = lease->worker->bytes = bytes;
        evict_idle(pool);
    }
    pthread_mutex_unlock(&pool->mutex);
    return fits;
}

bool lease_become_slow(struct lease *lease)
{
    return lease->is_slow || resize(lease, true, lease->granted_bytes);
}

bool lease_grow(struct lease *lease, int64_t bytes)
{
    bool is_large = bytes - lease->initial_bytes > lease->pool->limits->memory_bytes / QUICK_SHARE;
    return resize(lease, is_large,
                  MIN(bytes + bytes / 16 + GRANT_STEP_BYTES, lease_max_bytes(lease)));
}

static void make_idle(struct lease *lease)
{
    struct worker *worker = TAKE(lease->worker);
    worker->lease = NULL;
    worker->idle_since_ns = clock_now_ns();
    lease->pid = 0;
    assign(lease->pool);
}

void lease_finish(struct lease *lease, int64_t held_bytes)
{
    struct worker *worker = lease->worker;
    pthread_mutex_lock(&lease->pool->mutex);
    worker->bytes = held_bytes;
    worker->job_count++;
    if (lease->topic && !knows_topic(worker, lease->topic)) {
        memmove(worker->topics + 1, worker->topics, sizeof worker->topics - sizeof *worker->topics);
        worker->topics[0] = lease->topic;
    }
    make_idle(lease);
    pthread_mutex_unlock(&lease->pool->mutex);
}

int lease_end(struct lease *lease)
{
    struct worker_pool *pool = lease->pool;
    int status = 0;
    // Its memory is counted until it has gone.
    if (lease->pid && kill(lease->pid, SIGKILL) == 0)
        (void)TEMP_FAILURE_RETRY(waitpid(lease->pid, &status, 0));
    pthread_mutex_lock(&pool->mutex);
    leave_queue(lease);
    if (lease->worker && !lease->pid && lease->worker->pid) {
        make_idle(lease); // It was assigned just now, and never used.
    } else if (lease->worker) {
        remove_worker(pool, TAKE(lease->worker));
        assign(pool);
    }
    pthread_mutex_unlock(&pool->mutex);
    lease->pid = 0;
    return status;
}

void worker_pool_warm_up(struct worker_pool *pool)
{
    struct lease lease = { .pool = pool };
    lease_init(&lease);
    pthread_mutex_lock(&pool->mutex);
    struct load load = load_beside(pool, &lease);
    if (load.count == (int64_t)pool->workers.count && has_room(&lease, load, lease.needs_bytes))
        give_worker(&lease, NULL);
    pthread_mutex_unlock(&pool->mutex);
    if (lease.worker) {
        error_free(start_process(lease.worker, pool->limits)); // A job will try, and report it.
        lease_end(&lease);
    }
}

void worker_pool_retire_idle(struct worker_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    for (size_t i = pool->workers.count; i-- > 0 && pool->workers.count > 1;)
        if (!pool->workers.at[i]->lease &&
            clock_now_ns() - pool->workers.at[i]->idle_since_ns > IDLE_NS)
            kill_idle(pool, pool->workers.at[i]);
    reap_killed(pool, WNOHANG);
    pthread_mutex_unlock(&pool->mutex);
}

struct worker_pool_usage worker_pool_usage(struct worker_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    struct load load = load_beside(pool, NULL);
    struct worker_pool_usage usage = { (int64_t)pool->workers.count, load.count, load.slow_count,
                                       (int64_t)pool->queue.count,   0,          0 };
    vec_each (queued, &pool->queue)
        usage.waiting_slow += (*queued)->is_slow;
    vec_each (worker, &pool->workers)
        usage.memory_bytes += (*worker)->bytes;
    pthread_mutex_unlock(&pool->mutex);
    return usage;
}
