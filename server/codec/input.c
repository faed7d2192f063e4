#include "codec/input.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "codec/stream.h"
#include "fireside/base/units.h"

// A .pb.gz is often compressed again on its way; more layers than this are no accident.
enum { MAX_COMPRESSION_LAYERS = 3 };

struct input {
    struct stream *source, *top;
    struct stream_status status;
    int64_t max_line_bytes;
    input_watcher *watcher;
    void *watcher_context;

    // Where the bytes can be read again: from `fd`, which has them from `fd_start`, or else
    // `memory`.
    int fd;
    bool owns_fd;
    off_t fd_start; // Negative if it cannot seek.
    struct slice memory;

    uint64_t source_offset; // For a block, that of the input which it was split from.
    uint64_t line_number;
    bool line_is_unterminated;
    // Offsets before which the unread bytes hold no LF, or no CR. Most files lack one of the two,
    // and this way it is sought once for each buffer rather than once for each line.
    uint64_t next_lf, next_cr;
};

static struct input *input_create(struct input_limits limits)
{
    struct input *input = NEW(struct input);
    input->status.max_bytes = limits.max_bytes;
    input->max_line_bytes = limits.max_line_bytes;
    return input;
}

static struct input *add_decoders(struct input *input)
{
    struct stream *stream = input->source;
    for (int layer = 0; layer < MAX_COMPRESSION_LAYERS; layer++)
        stream = stream_decompressed(stream);
    input->top = stream_as_utf8(stream);
    return input;
}

struct input *input_from_fd(int fd, struct input_limits limits)
{
    struct input *input = input_create(limits);
    input->fd = fd;
    input->fd_start = lseek(fd, 0, SEEK_CUR);
    input->source = stream_from_fd(fd, &input->status);
    return add_decoders(input);
}

struct input *input_from_memory(struct slice bytes, struct input_limits limits)
{
    struct input *input = input_create(limits);
    input->fd = -1;
    input->memory = bytes;
    input->source = stream_from_memory(bytes, &input->status);
    return add_decoders(input);
}

void input_destroy(struct input *input)
{
    stream_destroy(input->top);
    if (input->owns_fd)
        close(input->fd);
    error_free(input->status.error);
    free(input);
}

void input_watch(struct input *input, input_watcher *watcher, void *context)
{
    input->watcher = watcher;
    input->watcher_context = context;
}

struct slice input_peek(struct input *input, size_t wanted)
{
    struct stream *top = input->top;
    if (top->unread.length >= wanted)
        return top->unread;
    struct error *objection = input->watcher ? input->watcher(input->watcher_context) : NULL;
    if (objection)
        stream_fail(top, objection);
    return stream_peek(top, wanted);
}

void input_skip(struct input *input, size_t count)
{
    stream_skip(input->top, count);
}

/** How many unread bytes precede the first `byte`; all of them, if there is none. */
static inline size_t distance_to(const struct stream *stream, char byte, uint64_t *known_offset)
{
    struct slice unread = stream->unread;
    uint64_t offset = stream_offset(stream);
    size_t distance = *known_offset > offset ? *known_offset - offset : 0;
    if (distance < unread.length && unread.at[distance] != byte) {
        const char *found = memchr(unread.at + distance, byte, unread.length - distance);
        distance = found ? (size_t)(found - unread.at) : unread.length;
        *known_offset = offset + distance;
    }
    return distance;
}

static bool refuse_long_line(struct input *input)
{
    stream_fail(
        input->top,
        error_new(ERROR_LIMIT, "line %" PRIu64 " passes the limit of %s; raise it with --max-line",
                  input->line_number + 1, format_bytes((double)input->max_line_bytes).text));
    return false;
}

bool input_line(struct input *input, struct slice *line)
{
    struct stream *top = input->top;
    size_t length;
    for (;;) {
        size_t to_lf = distance_to(top, '\n', &input->next_lf);
        size_t to_cr = distance_to(top, '\r', &input->next_cr);
        length = MIN(to_lf, to_cr);
        if (length > (uint64_t)input->max_line_bytes)
            return refuse_long_line(input);
        // A CR at the very end may be half of a CRLF.
        size_t buffered = top->unread.length, needed = length + 1 + (to_cr < to_lf);
        if (needed <= buffered || input_peek(input, buffered + 1).length == buffered)
            break;
    }
    if (!top->unread.length || input->status.error)
        return false;
    *line = slice_head(top->unread, length);
    input->line_number++;
    input->line_is_unterminated = length == top->unread.length;
    stream_skip(top, length + 1 + slice_starts_with(slice_skip(top->unread, length), "\r\n"));
    return true;
}

void input_skip_lines(struct input *input, size_t byte_count, uint64_t line_count)
{
    input_skip(input, byte_count);
    input->line_number += line_count;
}

struct input *input_for_blocks(const struct input *whole)
{
    struct input *block = input_from_memory(
        SLICE(""), (struct input_limits){ whole->status.max_bytes, whole->max_line_bytes });
    input_watch(block, whole->watcher, whole->watcher_context);
    return block;
}

/** The length of the whole lines that start the text. A CR at its very end may be half of a CRLF.
 */
static size_t whole_lines(struct slice text)
{
    const char *end =
        memrchr(text.at, '\n', text.length) ?: memrchr(text.at, '\r', text.length - 1);
    return end ? (size_t)(end + 1 - text.at) : 0;
}

bool input_split(struct input *whole, size_t wanted, struct input *block)
{
    size_t length = 0;
    for (; !length; wanted *= 2) {
        struct slice text = slice_head(stream_peek(whole->top, wanted), 2 * wanted);
        if (text.length < wanted || whole->status.error) {
            length = whole->top->unread.length;
            whole->top->has_ended = true;
            break;
        }
        length = whole_lines(text);
        if (!length && text.length - 1 > (uint64_t)whole->max_line_bytes)
            length = text.length; // Enough for input_line to refuse.
    }
    stream_hand_over(whole->top, length, block->top);
    block->source_offset = whole->source->produced;
    block->status.is_cut_short = whole->status.is_cut_short;
    if (whole->status.error)
        input_fail(block, TAKE(whole->status.error));
    return length || block->status.error;
}

void input_count_on(struct input *input, const struct input *other)
{
    input->line_number = other->line_number;
    input->line_is_unterminated = other->line_is_unterminated;
}

void input_fail(struct input *input, struct error *error)
{
    stream_fail(input->top, error);
}

void input_remove_colours(struct input *input)
{
    input->top = stream_without_colours(input->top);
}

void input_replace_no_break_spaces(struct input *input)
{
    input->top = stream_with_plain_spaces(input->top);
}

void input_remove_margin(struct input *input, struct slice margin)
{
    if (margin.length)
        input->top = stream_without_margin(input->top, margin);
}

struct error *input_allow_seeking(struct input *input)
{
    if (input->top == input->source && input->fd_start >= 0 && !input_offset(input))
        return NULL;
    const char *folder = getenv("TMPDIR") ?: "/tmp";
    AUTO(free) char *path = mem_format("%s/fireside-XXXXXX", folder);
    AUTO(close) int copy = mkostemp(path, O_CLOEXEC);
    if (copy < 0 || unlink(path) != 0)
        return error_from_errno("cannot make a temporary file in %s", folder);
    for (struct slice bytes; (bytes = input_peek(input, 1)).length; input_skip(input, bytes.length))
        if (!fd_write_all(copy, bytes.at, bytes.length))
            return error_from_errno("cannot write a temporary file in %s", folder);
    input->fd = copy;
    copy = -1;
    input->owns_fd = true;
    input->fd_start = 0;
    input_seek(input, 0);
    return input_error(input);
}

void input_read_at(struct input *input, uint64_t offset, uint64_t length, struct sink *out)
{
    if (input->fd < 0) {
        sink_slice(out, slice_head(slice_skip(input->memory, offset), length));
        return;
    }
    char block[16 << 10];
    for (ssize_t count; length && offset < INT64_MAX / 2;
         offset += (size_t)count, length -= (size_t)count) {
        count = pread(input->fd, block, MIN(length, sizeof block), input->fd_start + (off_t)offset);
        if (count <= 0)
            return;
        sink_write(out, block, (size_t)count);
    }
}

void input_seek(struct input *input, uint64_t offset)
{
    stream_destroy(input->top);
    bool is_in_file = input->fd >= 0 && offset < INT64_MAX / 2 &&
                      lseek(input->fd, input->fd_start + (off_t)offset, SEEK_SET) >= 0;
    input->top = input->source =
        is_in_file
            ? stream_from_fd(input->fd, &input->status)
            : stream_from_memory(input->fd < 0 ? slice_skip(input->memory, offset) : SLICE(""),
                                 &input->status);
    input->top->produced = MIN(offset, (uint64_t)input->status.max_bytes);
    input->line_number = input->next_lf = input->next_cr = 0;
}

uint64_t input_line_number(const struct input *input)
{
    return input->line_number;
}

bool input_line_is_unterminated(const struct input *input)
{
    return input->line_is_unterminated;
}

uint64_t input_offset(const struct input *input)
{
    return stream_offset(input->top);
}

uint64_t input_source_offset(const struct input *input)
{
    return input->source_offset ?: input->source->produced;
}

bool input_is_cut_short(const struct input *input)
{
    return input->status.is_cut_short;
}

struct error *input_error(struct input *input)
{
    const struct error *error = input->status.error;
    return error ? error_new(error->kind, "%s", error->message) : NULL;
}
