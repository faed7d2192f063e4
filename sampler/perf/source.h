// The source that samples with perf_event_open: the clock, --event, and breakpoints. One thread
// drains the rings and another unwinds, so that a binary that is slow to open loses no samples.
#pragma once

#include "capture/source.h"

extern const struct capture_source perf_source;
