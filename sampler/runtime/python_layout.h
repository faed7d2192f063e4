// Where CPython keeps what a stack is read from, for each version that is known. The offsets are
// those of its internal headers on a 64-bit machine, and never change within a minor version.
#pragma once

#include "fireside/base/memory.h"

struct python_layout {
    unsigned minor;
    // From 3.13 on these three do move, and the interpreter itself says where they are.
    uint64_t first_interpreter, next_interpreter, first_thread;
    unsigned thread_id;
    unsigned thread_frame; // In 3.11 and 3.12 it leads to a _PyCFrame, on the C stack.
    unsigned c_frame_current, c_frame_previous;
    unsigned frame_previous, frame_code;
    unsigned frame_instruction; // An index before 3.11, and then a pointer.
    unsigned frame_owner;       // From 3.12 on.
    unsigned code_bytes;        // The type's basic size. From 3.11 on the instructions follow.
    unsigned code_first_line, code_file, code_name, code_lines;
    unsigned code_version;               // From 3.12 on.
    unsigned ascii_bytes, compact_bytes; // The heads of the two kinds of string.
};

/** Null if the version is not known. */
const struct python_layout *python_layout_of(unsigned minor);

/** One process's interpreter. */
struct python_process {
    const struct python_layout *layout;
    int32_t pid;
    uint64_t runtime, code_type; // The addresses of _PyRuntime and PyCode_Type.
};
