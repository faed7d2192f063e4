// The header's fields, read and written by name. A field that is missing or of another type reads
// as "", 0 or false, since a header may come from any file. docs/profile-format.md lists them.
#pragma once

#include "fireside/profile/profile.h"

/** For `AUTO(json_decref) json_t *value`. */
DEFINE_AUTO(json_t, json_decref)

/** A JSON string of any bytes, mended to UTF-8; json_string would return null. */
json_t *json_text(struct slice text);

void header_set_text(struct profile *profile, const char *field, struct slice text);
void header_set_integer(struct profile *profile, const char *field, int64_t value);
void header_set_flag(struct profile *profile, const char *field);
void header_set_label(struct profile *profile, struct slice key, struct slice value);
/** Adds a sentence to "warnings", which every command and the page show. */
PRINTF_LIKE(2) void header_warn(struct profile *profile, const char *format, ...);

const char *header_text(const struct profile *profile, const char *field);
int64_t header_integer(const struct profile *profile, const char *field);
bool header_flag(const struct profile *profile, const char *field);
/** The warning at `index`, or null past the last. */
const char *header_warning(const struct profile *profile, size_t index);
/** "command" as one line that a shell would read back, to free. */
ALLOCATES char *header_command_line(const struct profile *profile);
