// Runs `perf script` on a perf.data for the user. The server never does: the file names paths.
#pragma once

#include <sys/types.h>

#include "fireside/base/error.h"

/** Whether the file is a perf.data and `perf` is installed. The file's offset does not move. */
bool perf_script_applies(int fd);
/** Starts it on the file, or on standard input for "-", with its text going to `output_fd`. */
MUST_USE struct error *perf_script_start(const char *path, int output_fd, pid_t *child);
/** Waits for it. What perf has to say about a failure is already on standard error. */
MUST_USE struct error *perf_script_wait(pid_t child);
