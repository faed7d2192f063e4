// Finds functions by name in a process, for setting breakpoints on them.
#pragma once

#include "fireside/base/vec.h"
#include "process/mapping_table.h"

typedef VEC(uint64_t) address_list;

/**
 * Appends the run-time address of each entry of the function `name` in what the table knows `pid`
 * to have mapped: overloads and compiler-made copies give several. A name that is unknown or was
 * inlined everywhere is an ERROR_NOT_FOUND that says so, with near matches. If the function is also
 * inlined somewhere, so that some calls will be missed, `*caveat` is a sentence to free.
 */
MUST_USE struct error *lookup_function(struct mapping_table *processes, pid_t pid, const char *name,
                                       address_list *runtime_addrs, char **caveat);
