// The bytes of services' blocks, on their way into a store's blobs and out again. Any thread may
// call it.
#pragma once

#include <pthread.h>

#include "store/windows.h"

/** Windows that arrive while others are being stored wait, and then share a blob and a commit. */
struct window_queue {
    pthread_mutex_t mutex;
    pthread_cond_t stored;
    VEC(struct waiting_windows *) waiting;
    bool is_storing;
};
#define WINDOW_QUEUE_EMPTY                                                                         \
    ((struct window_queue){ .mutex = PTHREAD_MUTEX_INITIALIZER,                                    \
                            .stored = PTHREAD_COND_INITIALIZER })

/** Returns once each window is on disk or has its refusal. */
MUST_USE struct error *window_queue_store(struct window_queue *queue, const struct blobs *blobs,
                                          int64_t max_series, struct new_window *windows,
                                          size_t count);

/** Writes the blocks one after another into a new temporary file. */
MUST_USE struct error *blocks_gather(const struct blobs *blobs, const struct stored_block *blocks,
                                     size_t count, struct temp_file *out);
/** It is the same only for the same blocks. */
struct digest blocks_identity(const block_list *blocks);
