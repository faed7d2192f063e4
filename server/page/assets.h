// The page's files, bundled and embedded in the binary by .make/web.mk.
#pragma once

#include "fireside/base/slice.h"

struct asset {
    const char *path;  // That of its entry point below web/, as "profile/main.js".
    const char *bytes; // Followed by a NUL.
    size_t length;
    struct slice gzip;  // The same bytes, compressed.
    const char *digest; // Of the bytes, in hexadecimal.
};

/** Sorted by path, and ended by a row with a null path. */
extern const struct asset assets[];

/** Null if there is none. */
const struct asset *asset_find(const char *path);
