// Names without the parts that change from one build or run to the next.
#pragma once

#include "fireside/base/slice.h"

/**
 * Drops a compiler's clone suffixes, Rust hashes, offsets, addresses and library versions. The
 * caller frees it.
 */
ALLOCATES char *name_normalise(struct slice name);
/** Splits "name (dir/file.py:12)", as interpreters' profilers write it; else leaves both alone. */
void name_split_place(struct slice *name, struct slice *file);
/** "libssl" for "/usr/lib/libssl-1.1.so.3". It lies within `path`. */
struct slice module_stem(const char *path);
