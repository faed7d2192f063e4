// The little that a recording reads of a git repository. Nothing in its files is trusted.
#pragma once

#include <stdint.h>

/**
 * The commit checked out in the repository that holds `folder`, to free; or null. `*time` is when
 * it was made, in Unix seconds, or 0 if its object cannot be read.
 */
char *git_commit_of(const char *folder, int64_t *time);

/** The start of an object as text, loose or packed, to free; or null. `id` is in hexadecimal. */
char *git_read_object(const char *git_folder, const char *id);
