// Names without the parts that change from one build or run to the next.
#pragma once

#include "fireside/base/slice.h"

/** Up to the first suffix that a compiler added: ".isra.0", " [clone .cold]", a Rust hash. */
struct slice name_without_suffixes(struct slice name);
/** Whether it is a piece split off a function, which no caller of the function enters first. */
bool name_is_fragment(struct slice name);
/**
 * Drops a compiler's clone suffixes, Rust hashes, offsets, addresses and library versions. The
 * caller frees it.
 */
ALLOCATES char *name_normalise(struct slice name);
/** Splits "name (dir/file.py:12)", as interpreters' profilers write it; else leaves both alone. */
void name_split_location(struct slice *name, struct slice *file);
/** "libssl" for "/usr/lib/libssl-1.1.so.3". It lies within `path`. */
struct slice module_stem(const char *path);
