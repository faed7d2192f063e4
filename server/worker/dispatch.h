// Runs a job in a worker, within the server's limits on memory and time, for as long as its client
// waits. A run belongs to one thread.
#pragma once

#include "worker/job.h"
#include "worker/pool.h"

/** Whom a job is for. */
struct job_client {
    uint64_t id;      // Jobs with the same id share one client's part of the workers.
    int64_t start_ns; // When its time began to count, on clock_now_ns.
    bool (*has_gone)(void *context);
    void *context;
};

/** Fails if the client has gone or its time is up; for the steps that lead up to a job. */
MUST_USE struct error *job_client_check(const struct job_client *client,
                                        const struct worker_pool *pool);

struct job_run;

/**
 * Returns once the job has finished, or has more output than is worth holding. A job that could
 * never fit the limits is ERROR_LIMIT, and one that others crowded out is ERROR_UNAVAILABLE.
 */
MUST_USE struct error *job_start(struct worker_pool *pool, const struct job *job,
                                 struct job_client client, struct job_run **out);
/** Whether the next job_read gives all the output that is left. */
bool job_has_finished(const struct job_run *run);
bool job_output_is_gzip(const struct job_run *run);
/** The next piece of output, which is valid until the next call; empty at the end. */
MUST_USE struct error *job_read(struct job_run *run, struct slice *out);
/** Stops the job, if it has not finished. */
void job_run_destroy(struct job_run *run);
DEFINE_AUTO(struct job_run, job_run_destroy)

/** Writes all of the job's output, and flushes the sink. */
MUST_USE struct error *job_run_into(struct worker_pool *pool, const struct job *job,
                                    struct job_client client, struct sink *out);
/** For a job whose output is a small JSON value. */
MUST_USE struct error *job_run_for_json(struct worker_pool *pool, const struct job *job,
                                        struct job_client client, json_t **out);
