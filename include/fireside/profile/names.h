// Names without the parts that change from one build or run to the next.
#pragma once

#include "fireside/base/slice.h"

/** Up to the first suffix that a compiler added: ".isra.0", " [clone .cold]", a Rust hash. */
struct slice name_without_suffixes(struct slice name);
/** Whether it is a piece split off a function, which no caller of the function enters first. */
bool name_is_fragment(struct slice name);
/**
 * Drops a compiler's clone suffixes, Rust hashes, offsets, addresses and library versions, and the
 * tier, folder and line of a JIT's name. The caller frees it.
 */
ALLOCATES char *name_normalise(struct slice name);
/** Splits "name (dir/file.py:12)", as interpreters' profilers write it; else leaves both alone. */
void name_split_location(struct slice *name, struct slice *file);
/**
 * Splits V8's "JS:*parse file:///app/a.js:12:7" into "parse", "/app/a.js" and 12, which all of a
 * function's tiers share. False, with nothing changed, for any other name.
 */
bool name_split_jit(struct slice *name, struct slice *file, uint32_t *line);
/** The file of such a name, to free, with a URL's "%20" decoded. Empty for any other name. */
ALLOCATES char *name_jit_path(struct slice name);
/** "libssl" for "/usr/lib/libssl-1.1.so.3". It lies within `path`. */
struct slice module_stem(const char *path);

/** Templates can expand without bound, so a longer name is cut, and ends in "...". */
enum { LONGEST_FUNCTION_NAME = 4096 };

bool name_is_mangled(const char *symbol);
/**
 * The function that a symbol belongs to, to free: C++ and Rust are demangled, without parameters or
 * hashes, and versions and the suffixes of compiler-made copies (".cold", ".isra.0") are dropped.
 */
ALLOCATES char *name_demangle(const char *symbol);
/** The same with its parameters, which tell overloads apart. */
ALLOCATES char *name_demangle_signature(const char *symbol);

/** "Grid::fill" for "Grid::fill(int) const". */
struct slice name_without_parameters(struct slice signature);
/** The part of a long C++ or Rust name that identifies it, to free. */
ALLOCATES char *name_shorten(const char *name);
/** The same, with a lambda's number and with brief parameters: "Reader::parse(string const&)". */
ALLOCATES char *name_shorten_signature(const char *signature);
