// All that one ELF file, with its debug file, can say about an address in it.
#pragma once

#include "binary/eh_frame.h"
#include "binary/go_table.h"
#include "fireside/base/map.h"
#include "symbols/debug_file.h"
#include "symbols/dwarf_index.h"
#include "symbols/symbol_table.h"

struct module {
    const char *path;
    struct debug_search search;
    struct elf_image *image, *debug_image; // The second may be null.
    int debug_fd;
    bool has_code; // Otherwise `image` is itself a debug file.
    char *problem; // Why it lacks inlined functions although it has DWARF, or null.
    struct symbol_table symbols;
    struct eh_frame eh_frame;
    struct go_table go;
    bool tried_dwarf;
    struct dwarf_index *dwarf;
    struct map rust_instances; // From a hash of a name to that of its one instance, or to 1.
};

/** A stretch of machine code that is one function, or one piece of it. */
struct code_extent {
    uint64_t start, end; // Both 0 if not known.
    const char *symbol;  // Null if it has none.
    bool exported;
};

struct description {
    struct code_extent extent;
    bool named;
    position_list positions; // The owner of the code, then each function inlined there.
    char *made_name, *made_signature;
};

/** Null unless it is an ELF file. The descriptor and `search.path` must outlive it. */
struct module *module_open(int fd, struct debug_search search);
/** Accepts null. */
void module_close(struct module *module);
DEFINE_AUTO(struct module, module_close)

/** Null if it has none. Opening compressed DWARF is slow, so it waits until it is asked for. */
struct dwarf_index *module_dwarf(struct module *module);

struct code_extent module_extent(const struct module *module, uint64_t elf_addr);
/** The name of the function with that extent, even if it has no symbol. The caller frees it. */
ALLOCATES char *module_extent_name(const struct module *module, struct code_extent extent);
/** The innermost source file at the address, or "". */
const char *module_line(struct module *module, uint64_t elf_addr, uint32_t *line);

/** Gives at least one position. Deinitialise `out` afterwards. */
void module_describe(struct module *module, uint64_t elf_addr, struct description *out);
void description_deinit(struct description *description);
DEFINE_AUTO_IN_PLACE(struct description, description_deinit)
