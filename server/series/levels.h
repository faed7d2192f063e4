// The levels at which a service's windows are stored. Each block covers one span of its level,
// aligned to Unix time. A roll-up is the sum of the fine blocks in its span, and can be made again.
#pragma once

#include <stdint.h>

enum series_level {
    LEVEL_RAW,  // As they arrived, each with a dictionary of its own.
    LEVEL_FINE, // Window by window, over one dictionary.
    LEVEL_HOUR,
    LEVEL_SIX_HOURS,
    LEVEL_DAY,
    LEVEL_WEEK,
    LEVEL_COUNT,
};

/** In seconds. `resolution` is that of the totals that a block keeps for charts. */
static const struct level_shape {
    int64_t span, resolution;
} LEVELS[LEVEL_COUNT] = {
    [LEVEL_RAW] = { 600, 1 },      [LEVEL_FINE] = { 600, 1 },
    [LEVEL_HOUR] = { 3600, 60 },   [LEVEL_SIX_HOURS] = { 21600, 300 },
    [LEVEL_DAY] = { 86400, 1800 }, [LEVEL_WEEK] = { 604800, 3600 },
};

/** For times that are not negative. */
static inline int64_t round_down(int64_t time, int64_t step)
{
    return time - time % step;
}
