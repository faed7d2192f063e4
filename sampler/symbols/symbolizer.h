// Turns addresses in binaries into named stacks in a builder, with inlined frames, files and lines.
// It needs only the binaries' files, and no live process. The first address in a binary can
// take a large part of a second, so keep it away from the rings. One thread at a time.
#pragma once

#include "fireside/profile/builder.h"
#include "process/code_address.h"

/** Code in the in-memory file of this name is ours, and is shown as "[call counting]". */
#define CALLS_LIBRARY_NAME "fireside-calls"
/** The same, as "[heap recording]". The allocator that it calls belongs to the program. */
#define HEAP_LIBRARY_NAME "fireside-heap"

struct symbolizer_options {
    bool debuginfod; // Fetch missing debug files from the servers in DEBUGINFOD_URLS.
    bool is_offline; // The caller words the warnings about files that are missing or 32-bit.
};

struct module;
struct symbolizer;

/** The builder must outlive it. What could not be named is explained in the header's warnings. */
ALLOCATES struct symbolizer *symbolizer_create(struct builder *builder,
                                               struct symbolizer_options options);
void symbolizer_destroy(struct symbolizer *symbolizer);
DEFINE_AUTO(struct symbolizer, symbolizer_destroy)

/** Goes on in another builder, and closes the files that have long had no samples. */
void symbolizer_restart(struct symbolizer *symbolizer, struct builder *builder);

/** Takes `fd`: the file, a perf map for BINARY_JIT, or -1. It is read when first needed. */
void symbolizer_add_binary(struct symbolizer *symbolizer, const struct binary_info *info, int fd);

/** The binary is a Python interpreter whose frames are being read, so its own will be folded away.
 */
void symbolizer_mark_interpreter(struct symbolizer *symbolizer, binary_id id);
void symbolizer_add_script_line(struct symbolizer *symbolizer, const struct script_line *line);

/**
 * The stack of `frames`, leaf first, under the root "[cut]" if `cut`. Kernel frames come first, as
 * code_address_make(BINARY_KERNEL, address). Call it for every sample: it is cached, and the calls
 * tell it which code is hot.
 */
stack_id symbolizer_stack(struct symbolizer *symbolizer, const code_address *frames, size_t count,
                          bool cut);

/** The same, for a stack that says nothing of which code is hot. */
stack_id symbolizer_uncounted_stack(struct symbolizer *symbolizer, const code_address *frames,
                                    size_t count, bool cut);
/** Has symbolizer_annotate add the function's source, hot or not. */
void symbolizer_want_source(struct symbolizer *symbolizer, function_id function);

/** The innermost frame at an address that is part of no stack. */
frame_id symbolizer_frame(struct symbolizer *symbolizer, code_address address);

/** The file that holds the address, which may be in its data; null if it cannot be read. */
const struct module *symbolizer_module(struct symbolizer *symbolizer, code_address address);

/** Adds source excerpts and disassembly of the hot functions. Call it once, after the last stack.
 */
void symbolizer_annotate(struct symbolizer *symbolizer);

/** As profile_naming_advice, after the last stack. */
void symbolizer_advise(struct symbolizer *symbolizer, const char *file, string_list *lines);

typedef VEC(function_id) function_list;

/** Appends the function that holds `elf_addr` in the file at `path`, then each inlined there. */
void symbolizer_functions_in_file(struct symbolizer *symbolizer, const char *path,
                                  uint64_t elf_addr, function_list *out);
