// Carries what the heap's reader finds over the observer's queue, and adds it to the profile on the
// writer thread. Stacks and threads are numbered from 0 in the order in which they are first sent.
#pragma once

#include "capture/row_builder.h"
#include "fireside/profile/heap.h"
#include "heap/ledger.h"

/** Set `observer` and `is_exact`; the rest belongs to the writer thread. */
struct heap_rows {
    struct observer *observer;
    bool is_exact, has_metrics;
    metric_id metrics[HEAP_METRIC_COUNT];
    VEC(stack_id) stacks;
    VEC(struct task_identity) threads;
    VEC(struct stack_weights) weights; // By stack_id.
};

/** A heap has been seen, so the profile gains its metrics. Send it before any rows. */
void heap_rows_send_start(struct heap_rows *heap);
void heap_rows_send_stack(struct heap_rows *heap, const code_address *frames, size_t count,
                          bool is_cut);
/** Also for a thread that has a new name. */
void heap_rows_send_thread(struct heap_rows *heap, uint32_t number,
                           const struct task_identity *task);
void heap_rows_send(struct heap_rows *heap, const struct heap_row *rows, size_t count);
void heap_rows_send_memory(struct heap_rows *heap, int64_t time_ns, int64_t live_bytes,
                           int64_t resident_bytes);

/** On the writer thread, after the last row: asks for the source of the functions that matter. */
void heap_rows_finish(struct heap_rows *heap, struct row_builder *rows);
void heap_rows_deinit(struct heap_rows *heap);
