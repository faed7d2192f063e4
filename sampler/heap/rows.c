#include "heap/rows.h"

#include <math.h>

enum { NOTABLE_ONE_IN = 500, MOST_ROWS_AT_ONCE = 4096 };

struct stack_weights {
    int64_t of[HEAP_METRIC_COUNT];
};

// Each is an OBSERVED_CUSTOM with no count, which is never dropped. Its payload is the heap_rows
// and then `number` items, or one.

static void send(struct heap_rows *heap, struct observation news, const void *items, size_t bytes)
{
    news.kind = OBSERVED_CUSTOM;
    struct observation *queued =
        queue_reserve(&heap->observer->queue, sizeof news + sizeof *news.payload + bytes, false);
    *queued = news;
    queued->payload[0] = (uintptr_t)heap;
    if (bytes)
        memcpy(queued->payload + 1, items, bytes);
    queue_commit(&heap->observer->queue);
}

static struct heap_rows *heap_of(const struct observation *seen)
{
    return (struct heap_rows *)(uintptr_t)seen->payload[0];
}

static void add_start(struct row_builder *rows, const struct observation *seen)
{
    struct heap_rows *heap = heap_of(seen);
    struct profile *profile = rows->builder->profile;
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++)
        heap->metrics[metric] =
            builder_heap_metric(rows->builder, metric, heap->is_exact ? BASIS_EXACT : BASIS_SCALED);
    heap->has_metrics = true;
    profile->default_metric = heap->metrics[HEAP_ALLOC_BYTES];
    header_set_text(profile, "heap", heap->is_exact ? SLICE("exact") : SLICE("sampled"));
}

void heap_rows_send_start(struct heap_rows *heap)
{
    send(heap, (struct observation){ .add_rows = add_start }, NULL, 0);
}

static void add_stack(struct row_builder *rows, const struct observation *seen)
{
    vec_push(&heap_of(seen)->stacks,
             symbolizer_uncounted_stack(rows->symbolizer, seen->payload + 1, (size_t)seen->number,
                                        seen->end != STACK_WHOLE));
}

void heap_rows_send_stack(struct heap_rows *heap, const code_address *frames, size_t count,
                          bool is_cut)
{
    send(heap,
         (struct observation){ .add_rows = add_stack,
                               .number = (int64_t)count,
                               .end = is_cut ? STACK_CUT_NO_RULE : STACK_WHOLE },
         frames, count * sizeof *frames);
}

static void add_thread(struct row_builder *rows, const struct observation *seen)
{
    (void)rows;
    struct heap_rows *heap = heap_of(seen);
    vec_resize(&heap->threads, MAX(heap->threads.count, (size_t)seen->number + 1));
    heap->threads.at[seen->number] = seen->task;
}

void heap_rows_send_thread(struct heap_rows *heap, uint32_t number,
                           const struct task_identity *task)
{
    send(heap, (struct observation){ .add_rows = add_thread, .task = *task, .number = number },
         NULL, 0);
}

/** Rounded up, so that only a certain weight has none. */
static uint8_t error_percent(int64_t weight, double variance)
{
    return weight ? (uint8_t)fmin(ceil(100 * sqrt(variance) / (double)weight), UINT8_MAX) : 0;
}

static void weigh(struct heap_rows *heap, struct profile *profile, uint32_t sample,
                  enum heap_metric metric, int64_t weight)
{
    stack_id stack = profile->samples.stack[sample];
    profile->samples.weight[heap->metrics[metric]][sample] = weight;
    vec_resize(&heap->weights, MAX(heap->weights.count, stack + 1));
    heap->weights.at[stack].of[metric] += weight;
}

static void add_row(struct heap_rows *heap, struct row_builder *rows, const struct heap_row *row)
{
    struct builder *builder = rows->builder;
    const struct task_identity *task = &heap->threads.at[row->origin.thread];
    process_id process = builder_process(builder, task->pid, slice_of(task->process_name.text));
    thread_id thread =
        builder_thread(builder, process, task->tid, slice_of(task->thread_name.text));
    stack_id stack = row->origin.stack == HEAP_STACK_UNSAMPLED ? row_builder_unsampled_stack(rows)
                                                               : heap->stacks.at[row->origin.stack];
    int64_t time = row_builder_time(rows, row->origin.time_ns);
    uint8_t error = MAX(error_percent(row->bytes, row->bytes_variance),
                        error_percent(row->calls, row->calls_variance));
    if (row->kind == ROW_FREED) {
        builder_free(builder,
                     (struct free_row){ stack, thread, time, row_builder_time(rows, row->freed_ns),
                                        row->bytes, error });
        return;
    }
    uint32_t sample = builder_sample(builder, (struct sample_row){ stack, thread, time, false });
    builder->profile->samples.error[sample] = error;
    weigh(heap, builder->profile, sample, HEAP_ALLOC_COUNT, row->calls);
    weigh(heap, builder->profile, sample,
          row->kind == ROW_ALLOCATED ? HEAP_ALLOC_BYTES
          : row->kind == ROW_AT_PEAK ? HEAP_PEAK_BYTES
                                     : HEAP_LEAK_BYTES,
          row->bytes);
}

static void add_rows(struct row_builder *rows, const struct observation *seen)
{
    const struct heap_row *all = (const void *)(seen->payload + 1);
    for (int64_t i = 0; i < seen->number; i++)
        add_row(heap_of(seen), rows, &all[i]);
}

void heap_rows_send(struct heap_rows *heap, const struct heap_row *rows, size_t count)
{
    for (size_t sent = 0, part; (part = MIN(count - sent, MOST_ROWS_AT_ONCE)); sent += part)
        send(heap, (struct observation){ .add_rows = add_rows, .number = (int64_t)part },
             rows + sent, part * sizeof *rows);
}

static void add_memory(struct row_builder *rows, const struct observation *seen)
{
    builder_memory(rows->builder, row_builder_time(rows, seen->time_ns), (int64_t)seen->payload[1],
                   (int64_t)seen->payload[2]);
}

void heap_rows_send_memory(struct heap_rows *heap, int64_t time_ns, int64_t live_bytes,
                           int64_t resident_bytes)
{
    int64_t both[] = { MAX(live_bytes, 0), resident_bytes };
    send(heap, (struct observation){ .add_rows = add_memory, .time_ns = time_ns }, both,
         sizeof both);
}

void heap_rows_finish(struct heap_rows *heap, struct row_builder *rows)
{
    const struct profile *profile = rows->builder->profile;
    struct stack_weights *weights = heap->weights.at;
    AUTO(free) struct stack_weights *of_function =
        NEW_ARRAY(struct stack_weights, profile->functions.count);
    for (size_t stack = heap->weights.count; stack-- > 1;) {
        function_id function = profile->frames.function[profile->stacks.frame[stack]];
        for (size_t metric = 0; metric < HEAP_METRIC_COUNT; metric++) {
            weights[profile->stacks.parent[stack]].of[metric] += weights[stack].of[metric];
            of_function[function].of[metric] = MIN(
                of_function[function].of[metric] + weights[stack].of[metric], PROFILE_MAX_VALUE);
        }
    }
    for (function_id function = 1; weights && function < profile->functions.count; function++)
        for (size_t metric = 0; metric < HEAP_METRIC_COUNT; metric++)
            if (of_function[function].of[metric] > weights->of[metric] / NOTABLE_ONE_IN)
                symbolizer_want_source(rows->symbolizer, function);
}

void heap_rows_deinit(struct heap_rows *heap)
{
    vec_deinit(&heap->stacks);
    vec_deinit(&heap->threads);
    vec_deinit(&heap->weights);
}
