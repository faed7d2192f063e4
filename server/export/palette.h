// The page's light theme, as 0xRRGGBB. tests/fixtures/rules.json holds the two to each other.
#pragma once

#include "analysis/subject.h"

enum {
    SAME_GREY = 0xe9e7e3,
    MORE_FAINT = 0xfad3c1,
    MORE_STRONG = 0xf2703f,
    LESS_FAINT = 0xcadff8,
    LESS_STRONG = 0x569bee,
};

/** From degrees and two percentages. */
uint32_t palette_rgb(double hue, double saturation, double lightness);
uint32_t palette_fill(enum subject_kind kind, struct subject_colour colour, bool inlined);
/** The scale is fixed: it is strongest from twice or half the cost, whatever else changed. */
uint32_t palette_change(double base, double new);
