// Messages and progress on standard error. Text from a profile or a user is escaped here.
#pragma once

#include "fireside/base/memory.h"

/** One line, as "fireside: ...". */
PRINTF_LIKE(1) void terminal_say(const char *format, ...);
/** One line, as "fireside: warning: ...". */
PRINTF_LIKE(1) void terminal_warn(const char *format, ...);
/** One line with no prefix. */
PRINTF_LIKE(1) void terminal_line(const char *format, ...);

/** Rewrites a status line in place. It does nothing unless standard error is a terminal. */
PRINTF_LIKE(1) void terminal_progress(const char *format, ...);
/** Erases the status line. The messages above do so themselves. */
void terminal_progress_end(void);

/** The width in columns, or 0 if `fd` is not a terminal. */
size_t terminal_width(int fd);
/** The height in rows, or 0 if it is not known. */
size_t terminal_height(int fd);
/** Whether standard error is a terminal that can be drawn on, with this process in its foreground.
 */
bool terminal_is_ours(void);
/** Whether `fd` is a terminal that wants colour; NO_COLOR is honoured. */
bool terminal_has_colour(int fd);
