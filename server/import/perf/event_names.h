// The name that perf gives an event, for the files that hold only its attributes.
#pragma once

#include <linux/perf_event.h>

#include "fireside/base/memory.h"

/** "cycles:u", to free. */
ALLOCATES char *perf_event_name(const struct perf_event_attr *attributes);
