// Reads the Python frames of a thread that is stopped or asleep. A frame read even a millisecond
// late is often another. The process's memory is untrusted. One thread at a time.
#pragma once

#include "runtime/python_code.h"

struct python_frame {
    const struct python_code *code;
    uint32_t line;
    uint64_t stack_address; // In the native frame that runs it. 0 before 3.11, which has none.
};

struct python_frames {
    const struct python_frame *at; // Innermost first.
    size_t count;
    bool is_cut;
};

struct python_reader;

ALLOCATES struct python_reader *python_reader_create(void);
void python_reader_destroy(struct python_reader *reader);
DEFINE_AUTO(struct python_reader, python_reader_destroy)

/** None if the thread runs no Python. They are valid until the next call. */
struct python_frames python_reader_read(struct python_reader *reader,
                                        const struct python_process *process, pid_t tid);
