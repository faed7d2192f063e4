// A worker: this binary's hidden command `worker`, which does one job after another for a server.
// It keeps the profiles and selections that it used last, and asks before it takes more memory.
#pragma once

#include <signal.h>

#include "fireside/base/memory.h"

/** Lowers the priority of the job in progress by a step. A process that is not ready ignores it. */
enum { WORKER_YIELD_SIGNAL = SIGURG };

/** Serves the socket on standard input, until the server closes it. */
void worker_serve(size_t cache_bytes);
