// A finished profile as a file that opens by being mapped. It is a cache, private to one build's
// layout and one byte order: whatever cannot be opened is derived again from the original.
#pragma once

#include "fireside/base/sink.h"
#include "fireside/profile/profile.h"

/** Raise it when the layout changes, or when an importer comes to read the same bytes differently.
 */
enum { PROFILE_INDEX_VERSION = 6 };

MUST_USE struct error *index_write(const struct profile *profile, struct sink *sink);
/**
 * ERROR_BAD_INPUT if it is damaged or of another version. The descriptor stays the caller's. The
 * file may be replaced or removed while the profile lives, but not changed in place.
 */
MUST_USE struct error *index_open(int fd, struct profile **out);
/** The same, at once, for a file that index_open has accepted and that has not changed since. */
MUST_USE struct error *index_reopen(int fd, struct profile **out);
/** Makes the checksum fit the bytes, so that a fuzzer can reach the checks behind it. */
void index_seal(char *bytes, size_t length);
