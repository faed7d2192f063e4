// The files of web/, embedded in the binary. The build generates the table.
#pragma once

#include <stddef.h>

struct asset {
    const char *path;  // Below web/, as "css/base.css".
    const char *bytes; // Followed by a NUL.
    size_t length;
};

/** Sorted by path, and ended by a row with a null path. */
extern const struct asset assets[];

/** Null if there is none. */
const struct asset *asset_find(const char *path);
