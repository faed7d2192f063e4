// One module of a finished profile, with whatever files can now be found to name it.
#pragma once

#include "fireside/profile/profile.h"
#include "symbols/breakpad.h"
#include "symbols/module.h"

struct late_module {
    int fd;
    struct module *elf;        // One of these two,
    struct breakpad *breakpad; // or neither if nothing was found.
    uint64_t base;             // The address of its first segment, from which Breakpad counts.
};

/** It is no error that nothing is found. `search.path` must outlive it. */
MUST_USE struct error *late_module_open(struct late_module *module, const char *build_id,
                                        struct debug_search search);
void late_module_close(struct late_module *module);

/** Breakpad does not say where a fixed-address program lies; the functions of a recording do. */
void late_module_find_base(struct late_module *module, const struct profile *profile, module_id id);
/** The address of a frame in the module's own terms. Formats count it in various ways. 0 if
 * unknown. */
uint64_t late_module_address(const struct late_module *module, const struct profile *profile,
                             frame_id frame, bool is_caller);
/** As module_describe. False, with nothing to deinitialise, unless it has a name. */
bool late_module_describe(struct late_module *module, uint64_t elf_addr, struct description *out);
