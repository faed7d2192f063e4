// Function symbols sorted by address, from ELF files or the kernel. A zeroed table is empty.
#pragma once

#include "binary/elf_image.h"

struct symbol {
    uint64_t start, end;
    const char *name; // As the linker spells it.
    bool exported;
    bool unsized;  // Its end is only the start of whatever follows.
    bool indirect; // It picks the real function when the program loads.
};

struct symbol_table {
    VEC(struct symbol) symbols; // Of several at one address, the best name comes last.
    string_list owned_names;
};

void symbol_table_deinit(struct symbol_table *table);

enum {
    SYMBOLS_OF_VDSO = 1,
    SYMBOLS_LACK_EXPORTS = 2, // The debug file has only those that the binary does not export.
};

/** Adds the symbols of a binary and of its debug file, which may be null. Both lend their names. */
void symbol_table_load(struct symbol_table *table, const struct elf_image *image,
                       const struct elf_image *debug_image, unsigned flags);
/** Adds those in /proc/kallsyms, or a copy. There are none if the kernel hides their addresses. */
void symbol_table_load_kernel(struct symbol_table *table, const char *path);

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
