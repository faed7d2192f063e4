// Lines and inlined calls from DWARF. A unit is indexed when an address first falls in it, and
// every string that is handed out lives as long as the index.
#pragma once

#include "binary/elf_image.h"

/** A function as it was written, which all its inlined and out-of-line copies share. */
struct source_function {
    const char *name, *file;
    uint32_t line;
    const char *signature; // Null or "" if the name says it all.
};

/** Where execution is in one function: the innermost's own line, or a call to the next. */
struct source_position {
    struct source_function function;
    const char *file;
    uint32_t line;
};

typedef VEC(struct source_position) position_list;

struct dwarf_index;

/** Null if the file has no DWARF. The image must outlive it. */
struct dwarf_index *dwarf_index_open(const struct elf_image *image);
/** Accepts null. */
void dwarf_index_close(struct dwarf_index *index);

/** The innermost file at the address, or "". */
const char *dwarf_index_line(struct dwarf_index *index, uint64_t elf_addr, uint32_t *line);
/** Appends the function that owns the code, and then each that is inlined at the address. */
void dwarf_index_positions(struct dwarf_index *index, uint64_t elf_addr, position_list *out);

/** Calls `visit` with the name of each function that is inlined somewhere. It reads every unit. */
void dwarf_index_each_inlined(struct dwarf_index *index,
                              void (*visit)(void *context, const char *name), void *context);

/** `path` made absolute against `folder`, which may be null, with no "." or "..". To free. */
ALLOCATES char *source_path(const char *folder, const char *path);
