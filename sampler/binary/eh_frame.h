// The index of a binary's .eh_frame. It tells the unwinder where each function's rules are, and
// gives the bounds of functions that have no symbol.
#pragma once

#include "binary/elf_image.h"

/** A row of the search table, laid out as in .eh_frame_hdr. Both are relative to `base`. */
struct eh_frame_row {
    int32_t start, fde;
};

struct eh_frame {
    struct slice bytes;
    uint64_t elf_addr; // Of `bytes`.
    uint64_t base;
    VEC(struct eh_frame_row) rows; // Sorted by start.
};

struct eh_frame_function {
    uint64_t start, end;
    uint64_t fde;      // The address of its FDE, which holds its rules.
    bool signal_frame; // Its caller was interrupted, and made no call.
};

/** Empty if the binary has none. It borrows from the image. */
void eh_frame_init(struct eh_frame *table, const struct elf_image *image);
void eh_frame_deinit(struct eh_frame *table);

bool eh_frame_find(const struct eh_frame *table, uint64_t elf_addr, struct eh_frame_function *out);
/** The start of the last function that begins at or before the address, or 0. */
uint64_t eh_frame_previous_start(const struct eh_frame *table, uint64_t elf_addr);
