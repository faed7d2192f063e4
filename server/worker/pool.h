// The worker processes of a server, and the one account of memory that they draw on. It decides
// which job runs where, and when. Any thread may call it.
//
// A job starts as quick. One that turns out to be slow, large or long in the sending needs a place
// among the slow jobs, which never have every worker or all the memory, and of which no client has
// them all. So there is always room for a quick job.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "fireside/base/error.h"

struct worker_limits {
    int64_t max_workers, memory_bytes, timeout_ns;
};

struct worker_pool;

/** It borrows the limits. Workers start when they are first needed. */
ALLOCATES struct worker_pool *worker_pool_create(const struct worker_limits *limits);
/** No lease may remain. */
void worker_pool_destroy(struct worker_pool *pool);
const struct worker_limits *worker_pool_limits(const struct worker_pool *pool);

/** Starts a worker unless one is idle, so that the next job need not wait for that. */
void worker_pool_warm_up(struct worker_pool *pool);
/** Ends the workers that have long been idle, but for one. */
void worker_pool_retire_idle(struct worker_pool *pool);

struct worker_pool_usage {
    int64_t workers, running, slow, waiting, waiting_slow, memory_bytes;
};
struct worker_pool_usage worker_pool_usage(struct worker_pool *pool);

/** One job's claim on a worker. It belongs to the job's thread, and must not move while in use. */
struct lease {
    struct worker_pool *pool;
    uint64_t client;
    uint64_t topic;     // Jobs on one topic reuse each other's selections. 0 if that saves nothing.
    bool is_topic_dear; // Waiting for a worker that has the selection beats making it again.
    // What an earlier attempt showed it to need.
    bool is_slow, needs_new_worker;
    int64_t needs_bytes;

    // Set once it has a worker.
    pid_t pid;
    int socket;
    int64_t granted_bytes;
    bool is_worker_used; // It may hold what earlier jobs left.

    // The pool's own.
    struct worker *worker;
    int64_t queued_ns, initial_bytes;
    pthread_cond_t assigned;
};

/** Joins the queue. lease_end must follow. */
void lease_begin(struct lease *lease);
/** Waits for a worker until a time on clock_now_ns, and sets `pid` if it got one. */
MUST_USE struct error *lease_wait(struct lease *lease, int64_t until_ns);
/** False if there is no place among the slow jobs; the job must then end, and queue again. */
bool lease_become_slow(struct lease *lease);
/** Raises `granted_bytes` to at least so many. False as above. */
bool lease_grow(struct lease *lease, int64_t bytes);
/** The most that lease_grow can ever grant. */
int64_t lease_max_bytes(const struct lease *lease);
/** Gives back a worker that has finished its job and still holds so many bytes. */
void lease_finish(struct lease *lease, int64_t held_bytes);
/** Leaves the queue, or kills a worker that has not finished and returns its wait status. */
int lease_end(struct lease *lease);
