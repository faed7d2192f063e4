// Puts a stopped thread's Python frames among its native ones, each just inside the native frame
// that runs it. One thread at a time: the one that owns the mappings.
#pragma once

#include "unwind/unwind.h"

/** Each is called before the first stack that depends on it is handed out. */
struct python_listener {
    void *context;
    void (*found_interpreter)(void *context, binary_id binary);
    void (*found_line)(void *context, const struct script_line *line);
    void (*warn)(void *context, const char *sentence);
};

struct python_stacks;

/** The table must outlive it. */
ALLOCATES struct python_stacks *python_stacks_create(struct mapping_table *processes,
                                                     struct python_listener listener);
/** Accepts null. */
void python_stacks_destroy(struct python_stacks *stacks);

/**
 * The sample's stack, with Python's frames as addresses in BINARY_PYTHON and with no stack
 * pointers; or `native` itself if it runs no Python. It is valid until the next call.
 */
struct unwound_stack python_stacks_merge(struct python_stacks *stacks,
                                         const struct raw_sample *sample,
                                         struct unwound_stack native);
