// Threads that must run as soon as they wake, however busy the target keeps the machine.
#pragma once

#include <pthread.h>

#include "fireside/base/error.h"

MUST_USE struct error *thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                                    void *argument);
/** Asks for prompt wake-ups for the calling thread. It needs no privilege. */
void thread_request_low_latency(void);
