#include "store/block_files.h"

#include <errno.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "fireside/base/sink.h"

/** One caller's, on its own stack. */
struct waiting_windows {
    struct new_window *windows;
    size_t count;
    bool is_done;
    struct error *error;
};

static struct error *store_batch(const struct blobs *blobs, int64_t max_series,
                                 struct waiting_windows *const *callers, size_t count)
{
    AUTO(blob_writer_destroy) struct blob_writer *writer = NULL;
    AUTO(blob_hold_deinit) struct blob_hold hold = BLOB_HOLD_NONE;
    AUTO(vec_deinit) VEC(struct new_window *) windows = { 0 };
    TRY(blob_writer_create(blobs, &writer));
    for (size_t caller = 0; caller < count; caller++)
        for (size_t i = 0; i < callers[caller]->count; i++) {
            vec_push(&windows, &callers[caller]->windows[i]);
            TRY(blob_writer_append(writer, vec_last(&windows)->block));
        }
    struct digest digest = blob_writer_finish(writer, &(int64_t){ 0 });
    TRY(blob_writer_commit(writer, &hold));
    return windows_add(blobs->catalogue, windows.at, windows.count, max_series, digest.text, &hold);
}

/** It is called with the mutex, and gives that up while it works. */
static void store_waiting(struct window_queue *queue, const struct blobs *blobs, int64_t max_series)
{
    AUTO(free) struct waiting_windows **callers = TAKE(queue->waiting.at);
    size_t count = queue->waiting.count;
    vec_deinit(&queue->waiting);
    queue->is_storing = true;
    pthread_mutex_unlock(&queue->mutex);
    AUTO(error_free) struct error *error = store_batch(blobs, max_series, callers, count);
    pthread_mutex_lock(&queue->mutex);
    for (size_t i = 0; i < count; i++) {
        callers[i]->error = error ? error_new(error->kind, "%s", error->message) : NULL;
        callers[i]->is_done = true;
    }
    queue->is_storing = false;
    pthread_cond_broadcast(&queue->stored);
}

struct error *window_queue_store(struct window_queue *queue, const struct blobs *blobs,
                                 int64_t max_series, struct new_window *windows, size_t count)
{
    struct waiting_windows mine = { windows, count, false, NULL };
    pthread_mutex_lock(&queue->mutex);
    vec_push(&queue->waiting, &mine);
    while (!mine.is_done) {
        if (queue->is_storing)
            pthread_cond_wait(&queue->stored, &queue->mutex);
        else
            store_waiting(queue, blobs, max_series);
    }
    pthread_mutex_unlock(&queue->mutex);
    return mine.error; // NOLINT(clang-analyzer-core.StackAddressEscape): it has left the queue.
}

static struct error *copy_block(int from, const struct stored_block *block, int to)
{
    for (off_t at = block->first_byte, end = at + block->size; at < end;) {
        ssize_t copied = TEMP_FAILURE_RETRY(sendfile(to, from, &at, (size_t)(end - at)));
        if (copied < 0)
            return store_error("cannot copy from the stored file %s", block->digest.text);
        if (!copied)
            return error_new(ERROR_SYSTEM, "the stored file %s is cut short; run 'fireside check'",
                             block->digest.text);
    }
    return NULL;
}

struct error *blocks_gather(const struct blobs *blobs, const struct stored_block *blocks,
                            size_t count, struct temp_file *out)
{
    TRY(temp_file_create(blobs->root, out));
    for (const struct stored_block *block = blocks; block < blocks + count; block++) {
        AUTO(close) int fd = -1;
        TRY(blobs_open(blobs, block->digest.text, &fd));
        TRY(copy_block(fd, block, out->fd));
    }
    return NULL;
}

struct digest blocks_identity(const block_list *blocks)
{
    AUTO(sink_deinit) struct sink text = { 0 };
    vec_each (block, blocks) {
        sink_text(&text, block->digest.text);
        sink_write(&text, &block->first_byte, sizeof block->first_byte);
    }
    return digest_of_bytes(sink_contents(&text));
}
