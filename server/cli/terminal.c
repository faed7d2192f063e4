#include "cli/terminal.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fireside/base/escape.h"

#define ERASE_LINE "\r\033[K"

static atomic_bool progress_is_shown;

size_t terminal_width(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

static bool is_capable(int fd)
{
    const char *kind = getenv("TERM");
    return isatty(fd) && !(kind && strcmp(kind, "dumb") == 0);
}

size_t terminal_height(int fd)
{
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_row : 0;
}

bool terminal_is_ours(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return is_capable(STDERR_FILENO) && (foreground <= 0 || foreground == getpgrp());
}

bool terminal_has_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");
    return is_capable(fd) && !(refusal && *refusal);
}

/** In one write, so that lines from different threads do not mix. */
__attribute__((format(printf, 2, 0))) static void write_line(const char *prefix, const char *format,
                                                             va_list args)
{
    AUTO(free) char *text = mem_vformat(format, args);
    AUTO(sink_deinit) struct sink line = { 0 };
    sink_text(&line, atomic_exchange(&progress_is_shown, false) ? ERASE_LINE : "");
    sink_text(&line, prefix);
    escape_terminal(&line, text);
    sink_char(&line, '\n');
    fd_write_all(STDERR_FILENO, line.buffer, line.length);
}

void terminal_say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line("fireside: ", format, args);
    va_end(args);
}

void terminal_warn(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line("fireside: warning: ", format, args);
    va_end(args);
}

void terminal_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line("", format, args);
    va_end(args);
}

void terminal_progress(const char *format, ...)
{
    if (!is_capable(STDERR_FILENO))
        return;
    va_list args;
    va_start(args, format);
    AUTO(free) char *text = mem_vformat(format, args);
    va_end(args);
    // With wrapping off, a long line is clipped and can still be erased.
    AUTO(sink_deinit) struct sink line = { 0 };
    sink_text(&line, ERASE_LINE "\033[?7l");
    escape_terminal(&line, text);
    sink_text(&line, "\033[?7h");
    progress_is_shown = true;
    fd_write_all(STDERR_FILENO, line.buffer, line.length);
}

void terminal_progress_end(void)
{
    if (atomic_exchange(&progress_is_shown, false))
        fd_write_all(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
}
