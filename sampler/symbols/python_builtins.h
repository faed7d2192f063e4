// The functions that CPython offers to Python code, such as `sorted`. Its tables of methods name
// them even when the file is stripped. They are what a program calls, and the rest of the
// interpreter is how it runs.
#pragma once

#include "binary/elf_image.h"
#include "fireside/base/map.h"

/** Follows the name in Python, where the file gives no other. */
#define BUILTIN_SUFFIX " (built-in)"

/** A zeroed one is empty. */
struct python_builtins {
    struct map name_of_function; // Between addresses in the file.
};

void python_builtins_load(struct python_builtins *builtins, const struct elf_image *image);
void python_builtins_deinit(struct python_builtins *builtins);

/** The name in Python of the function that starts at the address, to free; or null. */
char *python_builtins_name(const struct python_builtins *builtins, const struct elf_image *image,
                           uint64_t start);
