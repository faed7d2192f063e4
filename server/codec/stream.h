// One buffered layer of an input: a file, or a decoder over the layer below. Private to codec/.
#pragma once

#include "fireside/base/error.h"
#include "fireside/base/slice.h"

/** What the layers of one input share. */
struct stream_status {
    int64_t max_bytes;   // The most that any layer may produce.
    struct error *error; // The first failure. No layer produces anything after it.
    bool is_cut_short;
};

struct stream {
    /** Writes up to `room` bytes, which is never small, and returns how many; 0 is the end. */
    size_t (*produce)(struct stream *stream, char *out, size_t room);
    void (*release)(void *state); // Optional; `state` itself is freed afterwards.
    void *state;
    struct stream *below;
    struct stream_status *status;

    struct slice unread; // Within `buffer`. Shorten it from the front to consume.
    char *buffer;
    size_t capacity;
    uint64_t produced;
    bool has_ended;
};

/** The descriptor or the bytes stay the caller's. */
ALLOCATES struct stream *stream_from_fd(int fd, struct stream_status *status);
ALLOCATES struct stream *stream_from_memory(struct slice bytes, struct stream_status *status);
/** A layer that owns `below` and `state`. */
ALLOCATES struct stream *stream_over(struct stream *below,
                                     size_t (*produce)(struct stream *, char *, size_t),
                                     void *state);
/** Destroys the layers below it too. */
void stream_destroy(struct stream *stream);

/** Makes at least `wanted` bytes unread, unless the stream ends first, and returns all of them. */
struct slice stream_peek(struct stream *stream, size_t wanted);
/** Makes the next `count` unread bytes all that `to` has, and copies only those after them. */
void stream_hand_over(struct stream *from, size_t count, struct stream *to);
/** Takes the error, and keeps it if it is the first. */
void stream_fail(struct stream *stream, struct error *error);

static inline void stream_skip(struct stream *stream, size_t count)
{
    stream->unread = slice_skip(stream->unread, count);
}

static inline uint64_t stream_offset(const struct stream *stream)
{
    return stream->produced - stream->unread.length;
}

// Each of these returns a decoder over the stream if its first bytes call for one, else the stream.
struct stream *stream_decompressed(struct stream *stream);
struct stream *stream_as_utf8(struct stream *stream);

// These always add a layer.
ALLOCATES struct stream *stream_without_colours(struct stream *below);
ALLOCATES struct stream *stream_with_plain_spaces(struct stream *below);
ALLOCATES struct stream *stream_without_margin(struct stream *below, struct slice text);
