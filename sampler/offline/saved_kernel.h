// The kernel of a saved recording: its parts, and their names if this machine has that very kernel.
#pragma once

#include "offline/local_files.h"
#include "symbols/symbol_table.h"

struct kernel_part {
    uint64_t start, end;
    char *path, *build_id;
    enum { PART_CORE, PART_MODULE, PART_PROGRAM } kind;
};

/** Start with the first two. */
struct saved_kernel {
    struct builder *builder;
    const struct local_files *files;

    VEC(struct kernel_part) parts;
    char *anchor; // A symbol of the core, such as "_text", and where it was in that boot.
    uint64_t anchor_address;
    bool has_tried_symbols, is_running;
    struct symbol_table symbols;
    uint64_t shift;       // From a recorded address of the core to one in `symbols`.
    char *loaded_modules; // /proc/modules.
    struct map frame_of_address;
};

void saved_kernel_map(struct saved_kernel *kernel, const struct saved_mapping *mapping);
bool saved_kernel_holds(const struct saved_kernel *kernel, uint64_t address);
frame_id saved_kernel_frame(struct saved_kernel *kernel, uint64_t address);
void saved_kernel_deinit(struct saved_kernel *kernel);
