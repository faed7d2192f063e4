// The qualified name of a function in DWARF, spelled as its demangled symbol would be.
#pragma once

#include <elfutils/libdw.h>

#include "fireside/base/map.h"

/** libdw cannot go from an entry to its parent, so this remembers them. A zeroed one is empty. */
struct dwarf_scopes {
    struct map parents; // Between the addresses of entries; a unit that has been read maps to 0.
};

void dwarf_scopes_deinit(struct dwarf_scopes *scopes);

/** For a function or an inlined call; "" if it has no name. The caller frees it. */
ALLOCATES char *dwarf_function_name(struct dwarf_scopes *scopes, Dwarf_Die *function);

/** What tells it from its overloads, other lambdas and other instances; "" if its name does. */
ALLOCATES char *dwarf_function_signature(struct dwarf_scopes *scopes, Dwarf_Die *function);

/** Whether functions may be defined among the entry's children. */
bool dwarf_may_hold_functions(Dwarf_Die *entry);

/** Damaged DWARF may nest or refer in circles. */
enum { DWARF_MAX_NESTING = 256 };

/** Loops with `child`, a Dwarf_Die, set to each child of `parent`. */
#define dwarf_each_child(child, parent)                                                            \
    for (int more_ = dwarf_child((parent), &(child)); more_ == 0;                                  \
         more_ = dwarf_siblingof(&(child), &(child)))
