// From the names that linkers see to the names that people wrote.
#pragma once

#include "fireside/base/slice.h"

/** Templates can expand without bound, so a longer name is cut. */
enum { LONGEST_FUNCTION_NAME = 4096 };

/**
 * The function that a symbol belongs to, to free: C++ and Rust are demangled, without parameters or
 * hashes, and versions and the suffixes of compiler-made copies (".cold", ".isra.0") are dropped.
 */
ALLOCATES char *demangle(const char *symbol);

bool symbol_is_mangled(const char *symbol);
