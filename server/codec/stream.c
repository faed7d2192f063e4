#include "codec/stream.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "fireside/base/units.h"

// Small enough that the bytes are still in the cache when they are parsed.
enum { STEP_BYTES = 128 << 10 };

static struct stream *stream_create(size_t (*produce)(struct stream *, char *, size_t), void *state,
                                    struct stream_status *status)
{
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){
        .produce = produce, .state = state, .status = status, .unread = SLICE("")
    };
    return stream;
}

static size_t produce_from_fd(struct stream *stream, char *out, size_t room)
{
    int fd = *(int *)stream->state;
    for (;;) {
        ssize_t count = read(fd, out, room);
        if (count >= 0)
            return (size_t)count;
        if (errno == EAGAIN) { // A parent may hand us a non-blocking pipe.
            poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
        } else if (errno != EINTR) {
            stream_fail(stream, error_from_errno("cannot read"));
            return 0;
        }
    }
}

struct stream *stream_from_fd(int fd, struct stream_status *status)
{
    return stream_create(produce_from_fd, mem_copy(&fd, 1, sizeof fd), status);
}

static size_t produce_from_memory(struct stream *stream, char *out, size_t room)
{
    struct slice *rest = stream->state, step = slice_head(*rest, room);
    if (!step.length)
        return 0;
    memcpy(out, step.at, step.length);
    *rest = slice_skip(*rest, step.length);
    return step.length;
}

struct stream *stream_from_memory(struct slice bytes, struct stream_status *status)
{
    return stream_create(produce_from_memory, mem_copy(&bytes, 1, sizeof bytes), status);
}

struct stream *stream_over(struct stream *below, size_t (*produce)(struct stream *, char *, size_t),
                           void *state)
{
    struct stream *stream = stream_create(produce, state, below->status);
    stream->below = below;
    return stream;
}

void stream_destroy(struct stream *stream)
{
    while (stream) {
        struct stream *below = stream->below;
        if (stream->release)
            stream->release(stream->state);
        free(stream->state);
        free(stream->buffer);
        free(stream);
        stream = below;
    }
}

void stream_fail(struct stream *stream, struct error *error)
{
    if (stream->status->error)
        error_free(error);
    else
        stream->status->error = error;
}

/** Leaves room for one step after the unread bytes, and returns it. */
static char *make_room(struct stream *stream)
{
    size_t kept = stream->unread.length;
    if (kept && stream->unread.at != stream->buffer)
        memmove(stream->buffer, stream->unread.at, kept);
    if (stream->capacity < kept + STEP_BYTES) {
        stream->capacity = kept + kept / 2 + STEP_BYTES;
        stream->buffer = mem_resize(stream->buffer, stream->capacity, 1);
    }
    stream->unread.at = stream->buffer;
    return stream->buffer + kept;
}

struct slice stream_peek(struct stream *stream, size_t wanted)
{
    struct stream_status *status = stream->status;
    while (stream->unread.length < wanted && !stream->has_ended && !status->error) {
        size_t count = stream->produce(stream, make_room(stream), STEP_BYTES);
        stream->has_ended = count == 0;
        stream->unread.length += count;
        stream->produced += count;
        if (stream->produced > (uint64_t)status->max_bytes)
            stream_fail(stream, error_new(ERROR_LIMIT,
                                          "its contents pass the limit of %s; raise it with "
                                          "--max-size",
                                          format_bytes((double)status->max_bytes).text));
    }
    return stream->unread;
}

void stream_hand_over(struct stream *from, size_t count, struct stream *to)
{
    struct stream spare = *to;
    struct slice rest = slice_skip(from->unread, count);
    to->buffer = from->buffer;
    to->capacity = from->capacity;
    to->unread = slice_head(from->unread, count);
    to->produced = from->produced - rest.length;
    to->has_ended = true;

    from->capacity = MAX(spare.capacity, rest.length + 1);
    from->buffer = from->capacity > spare.capacity ? mem_resize(spare.buffer, from->capacity, 1)
                                                   : spare.buffer;
    from->unread = (struct slice){ memcpy(from->buffer, rest.at, rest.length), rest.length };
}
