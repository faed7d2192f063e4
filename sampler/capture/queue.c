#include "capture/queue.h"

void queue_init(struct queue *queue, size_t limit_bytes)
{
    *queue = (struct queue){ .limit_bytes = limit_bytes };
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->woken, NULL);
}

void queue_deinit(struct queue *queue)
{
    batch_deinit(&queue->waiting);
    pthread_cond_destroy(&queue->woken);
    pthread_mutex_destroy(&queue->lock);
}

void *queue_reserve(struct queue *queue, size_t bytes, bool may_be_dropped)
{
    size_t length = (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    pthread_mutex_lock(&queue->lock);
    size_t start = queue->waiting.words.count;
    if (may_be_dropped && start * sizeof(uint64_t) + bytes > queue->limit_bytes) {
        pthread_mutex_unlock(&queue->lock);
        return NULL;
    }
    vec_reserve(&queue->waiting.words, start + 1 + length);
    queue->waiting.words.count += 1 + length;
    queue->waiting.words.at[start] = length;
    return queue->waiting.words.at + start + 1;
}

void queue_commit(struct queue *queue)
{
    pthread_mutex_unlock(&queue->lock);
}

void queue_wake(struct queue *queue)
{
    pthread_cond_signal(&queue->woken);
}

void queue_close(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_mutex_unlock(&queue->lock);
    queue_wake(queue);
}

bool queue_wait(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->waiting.words.count && !queue->closed)
        pthread_cond_wait(&queue->woken, &queue->lock);
    bool has_records = queue->waiting.words.count;
    pthread_mutex_unlock(&queue->lock);
    return has_records;
}

void queue_take(struct queue *queue, struct batch *batch)
{
    struct batch spare = *batch;
    spare.words.count = spare.next = 0;
    pthread_mutex_lock(&queue->lock);
    *batch = queue->waiting;
    queue->waiting = spare;
    pthread_mutex_unlock(&queue->lock);
}

void *batch_next(struct batch *batch)
{
    if (batch->next == batch->words.count)
        return NULL;
    uint64_t *record = batch->words.at + batch->next;
    batch->next += 1 + *record;
    return record + 1;
}

void batch_deinit(struct batch *batch)
{
    vec_deinit(&batch->words);
}
