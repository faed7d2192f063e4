#include "fireside/base/sink.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <unistr.h>

enum { DRAINED_BUFFER_BYTES = 128 << 10, SHORT_TEXT_BYTES = 256 };

bool fd_write_all(int fd, const void *bytes, size_t length)
{
    for (const char *next = bytes; length;) {
        ssize_t written = write(fd, next, length);
        if (written >= 0) {
            next += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) { // A parent may hand us a non-blocking pipe.
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

static struct error *drain_to_fd(void *context, struct slice bytes, bool flush)
{
    (void)flush;
    if (fd_write_all((int)(intptr_t)context, bytes.at, bytes.length))
        return NULL;
    return error_from_errno("cannot write");
}

struct sink sink_to_callback(sink_drain *drain, void *context)
{
    return (struct sink){ .drain = drain, .context = context };
}

struct sink sink_to_fd(int fd)
{
    return sink_to_callback(drain_to_fd, (void *)(intptr_t)fd);
}

void sink_deinit(struct sink *sink)
{
    free(sink->buffer);
    error_free(sink->error);
    *sink = (struct sink){ 0 };
}

struct slice sink_contents(const struct sink *sink)
{
    return (struct slice){ sink->buffer ? sink->buffer : "", sink->length };
}

static void drain_buffer(struct sink *sink, bool flush)
{
    if (!sink->error)
        sink->error = sink->drain(sink->context, sink_contents(sink), flush);
    sink->length = 0;
}

struct error *sink_flush(struct sink *sink)
{
    if (sink->drain)
        drain_buffer(sink, true);
    return sink->error ? error_new(sink->error->kind, "%s", sink->error->message) : NULL;
}

void sink_make_room(struct sink *sink, size_t length)
{
    if (sink->drain && sink->length)
        drain_buffer(sink, false);
    size_t wanted = sink->length + length + 1;
    if (wanted <= sink->capacity)
        return;
    size_t usual = sink->drain ? DRAINED_BUFFER_BYTES : 2 * sink->capacity + SHORT_TEXT_BYTES;
    sink->capacity = MAX(wanted, usual);
    sink->buffer = mem_resize(sink->buffer, sink->capacity, 1);
}

char *sink_take_string(struct sink *sink)
{
    sink_char(sink, '\0');
    sink->length = sink->capacity = 0;
    return TAKE(sink->buffer);
}

void sink_code_point(struct sink *sink, uint32_t code_point)
{
    uint8_t bytes[4];
    int length = u8_uctomb(bytes, code_point, sizeof bytes);
    sink_write(sink, bytes, (size_t)MAX(length, 0));
}

void sink_repeat(struct sink *sink, char c, size_t count)
{
    while (count--)
        sink_char(sink, c);
}

void sink_int(struct sink *sink, int64_t value)
{
    char digits[24], *end = digits + sizeof digits, *first = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    sink_slice(sink, slice_between(first, end));
}

void sink_printf(struct sink *sink, const char *format, ...)
{
    char text[SHORT_TEXT_BYTES];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (length >= 0 && (size_t)length < sizeof text) {
        sink_write(sink, text, (size_t)length);
        return;
    }
    va_start(args, format);
    AUTO(free) char *longer = mem_vformat(format, args);
    va_end(args);
    sink_text(sink, longer);
}
