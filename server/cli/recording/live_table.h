// The heaviest functions of a recording in progress, at the foot of the terminal. Messages and the
// program's own output scroll above it.
#pragma once

#include "fireside/recorder.h"

/** A zeroed one has not been drawn. */
struct live_table {
    size_t screen_rows, rows; // As last drawn.
    int64_t drawn_ns;
};

/** It does nothing unless standard error is a terminal, and this process is in its foreground. */
void live_table_draw(struct live_table *table, const char *service,
                     const struct recording_options *options, const struct recent_activity *recent);
void live_table_erase(struct live_table *table);
