// Exact call counts from a program built with -finstrument-functions. A library that this binary
// carries is preloaded into the program, and counts in memory that outlives it.
#pragma once

#include "capture/source.h"

extern const struct capture_source calls_source;
