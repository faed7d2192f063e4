// The tables in which CPython's code objects keep their lines. The bytes are untrusted.
#pragma once

#include "fireside/base/slice.h"
#include "fireside/base/vec.h"

/** The line of the instructions from `start`, in bytes, up to the next row's. */
struct python_line {
    uint64_t start;
    uint32_t line;
};

typedef VEC(struct python_line) python_lines;

void python_lines_read(struct slice table, unsigned minor, uint32_t first_line, python_lines *out);
