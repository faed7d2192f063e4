// Buffered output. The first failure sticks and later writes are dropped, so a writer checks once,
// at sink_flush. A zeroed sink keeps everything in memory. One thread at a time.
#pragma once

#include "fireside/base/error.h"
#include "fireside/base/slice.h"

/** Takes all of `bytes`. `flush` is set when they should reach their destination now. */
typedef struct error *sink_drain(void *context, struct slice bytes, bool flush);

struct sink {
    char *buffer;
    size_t length, capacity;
    sink_drain *drain;
    void *context;
    struct error *error;
};

struct sink sink_to_callback(sink_drain *drain, void *context);
/** The descriptor stays the caller's. */
struct sink sink_to_fd(int fd);
/** Frees the buffer without flushing it. */
void sink_deinit(struct sink *sink);
DEFINE_AUTO_IN_PLACE(struct sink, sink_deinit)

/** Drains the buffer, and reports the first failure so far. */
MUST_USE struct error *sink_flush(struct sink *sink);
/** For a sink in memory: its bytes so far, and its bytes as a string to free, leaving it empty. */
struct slice sink_contents(const struct sink *sink);
ALLOCATES char *sink_take_string(struct sink *sink);

void sink_make_room(struct sink *sink, size_t length);

static inline void sink_write(struct sink *sink, const void *bytes, size_t length)
{
    if (sink->capacity - sink->length <= length)
        sink_make_room(sink, length);
    if (length)
        memcpy(sink->buffer + sink->length, bytes, length);
    sink->length += length;
}

static inline void sink_slice(struct sink *sink, struct slice text)
{
    sink_write(sink, text.at, text.length);
}

static inline void sink_text(struct sink *sink, const char *text)
{
    sink_write(sink, text, strlen(text));
}

static inline void sink_char(struct sink *sink, char c)
{
    sink_write(sink, &c, 1);
}

/** Writes it as UTF-8. */
void sink_code_point(struct sink *sink, uint32_t code_point);
void sink_repeat(struct sink *sink, char c, size_t count);
void sink_int(struct sink *sink, int64_t value);
PRINTF_LIKE(2) void sink_printf(struct sink *sink, const char *format, ...);

/** Writes every byte, through short writes and EINTR. False leaves errno set. */
bool fd_write_all(int fd, const void *bytes, size_t length);
