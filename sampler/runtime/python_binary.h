// What the file of a CPython interpreter says of itself. Stripping leaves all of it in place.
#pragma once

#include "binary/elf_image.h"
#include "runtime/python_layout.h"

struct code_range {
    uint64_t start, end;
};

struct python_binary {
    struct python_layout layout;
    uint64_t runtime, code_type;
    // Before 3.11: the function that runs one frame, and the cold part that a compiler split off.
    struct code_range evaluator[2];
};

bool python_binary_is_interpreter(const struct elf_image *image);
/** Null if its frames can be read; otherwise, to free, what it is: "Python 3.8 or older". */
char *python_binary_read(const struct elf_image *image, struct python_binary *out);
