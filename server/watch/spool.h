// The windows that have been recorded and not yet sent, as files in a folder. They outlive the
// process, and any number of processes may share the folder.
#pragma once

#include "fireside/base/error.h"
#include "fireside/base/sink.h"
#include "fireside/base/vec.h"

/** Windows that were given up, and the Unix seconds at which the first and the last began. */
struct spool_losses {
    int64_t count, first, last;
};

void spool_losses_add(struct spool_losses *losses, int64_t start);

/** Creates the folder, and removes what a crash left half written. */
MUST_USE struct error *spool_prepare(const char *folder);
/** Keeps a request: its path, and its body, which this compresses. `start` is in Unix seconds. */
MUST_USE struct error *spool_add(const char *folder, int64_t start, const char *request,
                                 struct slice body);
/** Removes the oldest windows until the rest fit. */
void spool_trim(const char *folder, int64_t max_bytes, struct spool_losses *losses);

/** The files of the windows that are waiting, oldest first. */
MUST_USE struct error *spool_list(const char *folder, string_list *files);
int64_t spool_file_start(const char *file);
/** Gives the request's path, to free, and a descriptor that stands at its body. ERROR_NOT_FOUND if
 * the file has gone. */
MUST_USE struct error *spool_open(const char *file, char **request, int *fd);
