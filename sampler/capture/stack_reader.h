// One engine's view of the target's address spaces, and its unwinder. Two engines that run together
// need one each, because perf's records describe the past and a tracer sees the present.
#pragma once

#include "capture/observer.h"

typedef VEC(code_address) frame_list;

struct stack_reader {
    struct mapping_table *processes;
    struct unwinder *unwinder; // Its frames number the binaries as `processes` does.

    // Private.
    struct observer *observer;
    struct python_stacks *python; // Null until a stopped thread is read.
    VEC(binary_id) shared_ids;    // The observer's number for each of this table's binaries.
    frame_list frames;
};

/** The reader must not move afterwards. */
void stack_reader_init(struct stack_reader *reader, struct observer *observer);
void stack_reader_deinit(struct stack_reader *reader);
DEFINE_AUTO_IN_PLACE(struct stack_reader, stack_reader_deinit)

/**
 * The sample's stack, after the kernel's part of it, which is in perf's call chain. The
 * frames are valid until the next call.
 */
struct unwound_stack stack_reader_read(struct stack_reader *reader, const struct raw_sample *sample,
                                       const uint64_t *chain, size_t chain_count);
/** The place that a run-time address stands for, or 0 if nothing is mapped there. */
code_address stack_reader_code_address(struct stack_reader *reader, pid_t pid,
                                       uint64_t runtime_addr);
