// Turns observations into the rows of a profile: it names their stacks, finds their threads, and
// keeps the count. This is the slow side of the queue. One thread at a time.
#pragma once

#include "capture/observer.h"
#include "fireside/recorder.h"
#include "symbols/symbolizer.h"

/** A region that has ended. It waits a moment, until its thread's name is sure to be known. */
struct pending_region {
    pid_t pid, tid;
    int64_t start_ns, end_ns;
    string_id name;
};

struct unsampled_time {
    struct task_identity task;
    int64_t time_ns, duration_ns; // When it ended, and how much it is.
    int64_t span_ns; // It ran at unknown moments in this long before its end; 0 if all at once.
};

struct row_builder {
    struct builder *builder;
    struct symbolizer *symbolizer;
    struct recording_status *status; // Its counts are kept up to date.
    int64_t start_ns;
    atomic_llong end_ns; // 0 while the recording lasts. Any thread may set it.

    // For checking the samples against the kernel's account.
    VEC(struct unsampled_time) unsampled; // What threads ran after their last samples.
    struct map seen_ns_of_pid;            // That, and their ticks.
    int64_t cut_ticks[STACK_END_COUNT];

    // For the sources to set.
    metric_id calls;                                               // The metric of OBSERVED_CALLS.
    bool (*filter)(void *context, const struct observation *seen); // If set, what to keep.
    void *filter_context;
    VEC(struct pending_region) regions;

    // Private.
    int64_t interval_ns;
    metric_id time, samples;
    bool counts_cpu_time;
    stack_id kernel_stack;
    int64_t unsampled_carry_ns;
    VEC(int64_t) self_ticks; // By function.
    thread_id written_threads;
    int64_t newest_thread_ns;
    VEC(struct known_thread) threads;
    struct map thread_of_tid;   // To its index in `threads`, plus one.
    struct map unwritten_calls; // From a caller and a callee to their count.
};

/** Zero it first. It declares the metrics of the clock. */
void row_builder_init(struct row_builder *rows, const struct recording_options *options,
                      struct recording_status *status);
void row_builder_deinit(struct row_builder *rows);

/** Counts an observation in `seen_ns_of_pid` as it arrives, although its rows may be added later.
 * False for one that is no part of the recording. */
bool row_builder_admit(struct row_builder *rows, const struct observation *seen);
void row_builder_add(struct row_builder *rows, const struct observation *seen);
/** Adds the rows that were held back, before a chunk is written. */
void row_builder_flush(struct row_builder *rows, bool is_last);
/** Whether a thread is so new that it may be about to name itself, which a chunk should wait for.
 */
bool row_builder_awaits_name(const struct row_builder *rows, int64_t now_ns);
void row_builder_add_unsampled(struct row_builder *rows, const struct unsampled_time *part,
                               int64_t ticks);
/** Fills `out` with the functions that have the most ticks of their own, and then with zeroes. */
void row_builder_find_heaviest(const struct row_builder *rows, struct heavy_function *out,
                               size_t count);
/** Goes on with an empty profile. Only the clock's metrics are declared again, so no source may
 * hold a row or a metric of its own. */
void row_builder_restart(struct row_builder *rows);

// For a source that adds rows itself.

/** Whether a thread or process of that id has been part of the recording. */
bool row_builder_has_seen(const struct row_builder *rows, pid_t tid);
/** A time as the profile has it: since the recording began, and no later than its end. */
int64_t row_builder_time(const struct row_builder *rows, int64_t time_ns);
/** Whether anything has been recorded of the thread under that name. */
bool row_builder_has_rows(const struct row_builder *rows, const struct task_identity *task);
stack_id row_builder_stack(struct row_builder *rows, const struct observation *seen);
stack_id row_builder_unsampled_stack(struct row_builder *rows);
frame_id row_builder_kernel_frame(struct row_builder *rows, const char *name, const char *module);
/** Returns the sample's row. A burst on one stack within one interval shares a row. */
uint32_t row_builder_weigh(struct row_builder *rows, const struct observation *seen, stack_id stack,
                           metric_id metric, int64_t weight);
/** The caller may be 0, for unknown. */
void row_builder_count_calls(struct row_builder *rows, function_id caller, function_id callee,
                             int64_t count);
