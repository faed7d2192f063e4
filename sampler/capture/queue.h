// Passes records of any size from threads that must not wait to one reader, which takes all that
// there are at once.
#pragma once

#include <pthread.h>

#include "fireside/base/vec.h"

/** Records that the reader has taken. A zeroed one is empty. */
struct batch {
    VEC(uint64_t) words; // Each record is its length in words, then its bytes.
    size_t next;
};

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t woken;
    struct batch waiting;
    size_t limit_bytes;
    bool closed;
};

void queue_init(struct queue *queue, size_t limit_bytes);
void queue_deinit(struct queue *queue);

/**
 * Room for a record, aligned to 8 bytes, to fill before queue_commit. If the queue is at its limit
 * and the record `may_be_dropped`, it returns null and nothing is to be committed.
 */
void *queue_reserve(struct queue *queue, size_t bytes, bool may_be_dropped);
void queue_commit(struct queue *queue);
/** Ends the reader's queue_wait. */
void queue_wake(struct queue *queue);
void queue_close(struct queue *queue);

/** Waits until there are records. False once the queue is closed and empty. */
bool queue_wait(struct queue *queue);
/** Replaces the batch with the records that are waiting. */
void queue_take(struct queue *queue, struct batch *batch);
/** The next record, or null. */
void *batch_next(struct batch *batch);
void batch_deinit(struct batch *batch);
DEFINE_AUTO_IN_PLACE(struct batch, batch_deinit)
