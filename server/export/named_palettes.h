// The palettes that flamegraph.pl's --colors and --bgcolors name. Their hues are its own, and their
// shades are light enough for dark labels.
#pragma once

#include "analysis/subject.h"

#define PALETTE_NAMES                                                                              \
    "hot|mem|io|wakeup|chain|java|js|perl|red|green|blue|aqua|yellow|purple|orange"

/** As 0xRRGGBB. `seed` picks the shade. `is_waker` holds past the "--" frame of a chain graph. */
uint32_t named_palette_fill(const char *palette, const struct subject *subject, bool inlined,
                            bool is_waker, uint64_t seed);
/** Reads "yellow", "blue", "green", "grey" or "#rrggbb". */
bool named_background(const char *name, uint32_t *rgb);
