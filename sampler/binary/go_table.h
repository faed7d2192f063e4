// The table that the Go runtime (1.18 and later) walks its own stacks with. It survives stripping,
// and unlike Go's DWARF it says which functions begin a stack and which switch to another.
#pragma once

#include "binary/elf_image.h"

struct go_table {
    uint64_t function_count; // 0 if this is not a Go binary.
    uint64_t text_start;
    unsigned pc_unit, flags_offset;
    struct slice names, units, files, programs, functions;
};

struct go_function {
    uint64_t start, end;
    const char *name;
    bool outermost, switches_stack;
    struct slice record;
};

/** It borrows from the image. */
void go_table_init(struct go_table *table, const struct elf_image *image);
bool go_table_find(const struct go_table *table, uint64_t elf_addr, struct go_function *out);

/** How far the stack pointer has moved since the function was entered, or -1. */
int32_t go_function_frame_bytes(const struct go_table *table, const struct go_function *function,
                                uint64_t elf_addr);
/** The source file at the address, or "". */
const char *go_function_position(const struct go_table *table, const struct go_function *function,
                                 uint64_t elf_addr, uint32_t *line);
