// Text measured and cut by the columns that it takes on a terminal, whatever the user's locale.
#pragma once

#include "fireside/base/sink.h"

size_t text_width(struct slice text);
/** The longest start, and the longest end, that fits. */
struct slice text_head(struct slice text, size_t width);
struct slice text_tail(struct slice text, size_t width);
/** A copy that fits in `width` columns, at least 1, and ends in an ellipsis if it was cut. */
char *text_cut(struct slice text, size_t width);
/** Writes escaped lines broken at spaces, each with its newline. A width of 0 gives one line. */
void text_write_wrapped(struct sink *sink, const char *text, size_t width);
