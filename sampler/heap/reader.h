// Reads the events of every process in the order of their times, answers their questions, and keeps
// the ledger. Processes wait for it, so it has a thread of its own and never waits for symbols.
#pragma once

#include "capture/stack_reader.h"
#include "heap/rows.h"

/** Set `shared` and `rows`. The rest may be read once heap_reader_run has returned. */
struct heap_reader {
    struct heap_shared *shared;
    struct heap_rows *rows;
    atomic_bool should_stop; // Ring the doorbell after setting it.

    struct heap_ledger ledger;
    struct map started_ns; // From each pid to when it last connected.

    // Private.
    struct stack_reader stacks;
    VEC(struct heap_process *) processes;
    bool is_followed[HEAP_MAX_CHANNELS];
    struct map number_of_stack;   // From its hash, plus one.
    struct map has_own_allocator; // By executable: 1 for no, 2 for yes.
    uint32_t thread_count;
    bool has_started;
    int64_t first_ns, step_ns, step_end_ns, next_check_ns, next_rows_ns;
    int64_t resident_bytes;
    code_address frames[HEAP_MAX_FRAMES];
};

/** Returns once it has been told to stop, with every account closed and every row sent. */
void heap_reader_run(struct heap_reader *reader);
void heap_reader_deinit(struct heap_reader *reader);
