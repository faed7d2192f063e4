// The source of the regions that a program marks with fireside.h, and of --only-regions.
#pragma once

#include "capture/source.h"

extern const struct capture_source regions_source;
