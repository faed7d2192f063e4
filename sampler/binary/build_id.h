// Build ids, in hex. One build goes by several: its ELF note or Mach-O UUID, and Breakpad's id,
// which is the first 16 bytes of that, for ELF in the byte order of a GUID, and then an age.
#pragma once

#include "fireside/base/vec.h"

/** The caller frees it. */
ALLOCATES char *build_id_text(const void *bytes, size_t length);
/** Appends the one or two keys of an id, or none if it is not hex. Ids of one build share a key. */
void build_id_keys(const char *id, string_list *keys);
bool build_ids_match(const char *a, const char *b);
