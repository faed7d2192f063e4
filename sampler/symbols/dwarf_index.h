// Lines and inlined calls from DWARF. A unit is indexed when an address first falls in it, and
// every string that is handed out lives as long as the index.
#pragma once

#include "symbols/debug_file.h"
#include "symbols/source_position.h"

struct dwarf_index;

/**
 * Null if the DWARF cannot be read. The image must outlive it, and so must `*problem`: now or later
 * that may become a clause, to free, that says why some or all of it is of no use.
 */
struct dwarf_index *dwarf_index_open(const struct elf_image *image, struct debug_search search,
                                     char **problem);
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
