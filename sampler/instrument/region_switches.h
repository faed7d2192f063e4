// Finds the switches that fireside.h leaves in a running process, one for each program or library
// that marks regions. It follows ELF notes in memory, so stripped and deleted files have them too.
#pragma once

#include <sys/types.h>

#include "symbols/lookup.h"

/** Appends their addresses. */
void region_switches_find(pid_t pid, address_list *out);
