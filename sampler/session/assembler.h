// Turns observations into the rows of a profile: it names their stacks, finds their threads, and
// keeps the count. This is the slow side of the queue. One thread at a time.
#pragma once

#include "capture/plan.h"
#include "instrument/regions.h"
#include "symbols/symbolizer.h"

/** A region that has ended. It waits a moment, until its thread's name is sure to be known. */
struct pending_region {
    pid_t pid, tid;
    int64_t start_ns, end_ns;
    string_id name;
};

struct assembler {
    struct builder *builder;
    struct symbolizer *symbolizer;
    struct recording_status *status; // Its counts are kept up to date.
    struct region_reader *filter;    // If set, only what falls in a region is kept.
    int64_t start_ns;

    // Private.
    int64_t interval_ns;
    metric_id time, samples, first_event, calls, syscalls, syscall_time;
    stack_id kernel_stack;
    VEC(struct known_thread) threads;
    struct map thread_of_tid;   // To its place in `threads`, plus one.
    struct map syscall_frames;  // By number.
    struct map unwritten_calls; // From a caller and a callee to their count.
    VEC(struct pending_region) regions;
};

/** Zero it first. */
void assembler_init(struct assembler *assembler, const struct recording_options *options,
                    const struct capture_plan *plan, struct recording_status *status);
void assembler_deinit(struct assembler *assembler);

void assembler_add(struct assembler *assembler, const struct observation *seen);
/** A region_listener, whose context is the assembler. */
void assembler_add_region(void *context, const struct region *region);
/** Adds the rows that were held back, before a chunk is written. */
void assembler_settle(struct assembler *assembler, bool is_last);
