// Links to stored profiles and to ranges of a service's windows, where a command takes a file.
#pragma once

#include <unistd.h>

#include "fireside/base/error.h"
#include "fireside/base/slice.h"
#include "fireside/base/vec.h"

/** Whether an operand is a URL, and not the name of a file. */
static inline bool link_is_url(const char *operand)
{
    struct slice text = slice_of(operand);
    return (slice_starts_with(text, "http://") || slice_starts_with(text, "https://")) &&
           access(operand, F_OK) != 0;
}

/**
 * If the operand links to a diff, appends its two sides and says so. A side of several runs is a
 * link that only link_list_runs takes.
 */
bool link_split_diff(const char *operand, string_list *sides);
/** Appends a link to each run. */
MUST_USE struct error *link_list_runs(const char *link, string_list *links);
/** The same for a side of a diff, where the runs of a range are its periods. */
MUST_USE struct error *link_list_side(const char *link, string_list *links);
/**
 * Downloads what was uploaded into an empty file, and rewinds it. `*format`, to free, is the format
 * that the upload named, or null. With `wants_names`, a profile that pushed debug files have named
 * comes with those names. `metric`, unless it is null, chooses among a service's windows.
 */
MUST_USE struct error *link_download(const char *link, const char *metric, bool wants_names,
                                     int64_t max_bytes, int fd, char **format);
