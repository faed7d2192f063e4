// What debug information says of an address, whatever its format.
#pragma once

#include "fireside/base/vec.h"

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
