// A profile's bytes as a stream, however they were saved: gzip and zstd are undone, UTF-16 becomes
// UTF-8, and a byte-order mark is dropped. A failure ends the stream early and is kept for
// input_error, so a reader loops until the end and checks once. One thread at a time.
#pragma once

#include "fireside/base/sink.h"

struct input;

struct input_limits {
    int64_t max_bytes;      // After decompression; --max-size.
    int64_t max_line_bytes; // --max-line.
};

/** The descriptor or the bytes stay the caller's, and must outlive the input. */
ALLOCATES struct input *input_from_fd(int fd, struct input_limits limits);
ALLOCATES struct input *input_from_memory(struct slice bytes, struct input_limits limits);
void input_destroy(struct input *input);
DEFINE_AUTO(struct input, input_destroy)

/** Is called before more bytes are fetched. An error that it returns ends the stream. */
typedef struct error *input_watcher(void *context);
void input_watch(struct input *input, input_watcher *watcher, void *context);

/**
 * All the unread bytes that are buffered: at least `wanted`, unless the stream ends first. They are
 * valid until the next input_peek or input_line.
 */
struct slice input_peek(struct input *input, size_t wanted);
/** Consumes bytes that input_peek returned. */
void input_skip(struct input *input, size_t count);
/** The next line without its LF, CRLF or CR, valid until the next call. False at the end. */
bool input_line(struct input *input, struct slice *line);
/** Consumes whole lines that input_peek returned, and counts them. */
void input_skip_lines(struct input *input, size_t byte_count, uint64_t line_count);

/** An empty input with the limits and the watcher of `whole`, for input_split to fill. */
ALLOCATES struct input *input_for_blocks(const struct input *whole);
/**
 * Moves about `wanted` bytes of whole lines to `block`, in place of what it held. A failure to
 * fetch them becomes the block's. False at the end. It calls no watcher and counts no lines, so
 * another thread may meanwhile read an earlier block, and use input_count_on.
 */
bool input_split(struct input *whole, size_t wanted, struct input *block);
/** Makes its count of lines go on from where the other's stands. */
void input_count_on(struct input *input, const struct input *other);
/** Takes the error, and ends the stream with it. */
void input_fail(struct input *input, struct error *error);

// Each of these changes all that is still unread.
void input_remove_colours(struct input *input);
void input_replace_no_break_spaces(struct input *input);
/** Removes as much of `margin` as starts each line. */
void input_remove_margin(struct input *input, struct slice margin);

/**
 * Makes the two calls below possible, before anything is consumed. A pipe, or a file that must be
 * decoded, is first copied to a temporary file.
 */
MUST_USE struct error *input_allow_seeking(struct input *input);
/** Appends the bytes at that offset, fewer at the end, and leaves the place of reading alone. */
void input_read_at(struct input *input, uint64_t offset, uint64_t length, struct sink *out);
/** Moves the place of reading, and counts lines afresh from there. */
void input_seek(struct input *input, uint64_t offset);

/** The number, from 1, of the line last returned. */
uint64_t input_line_number(const struct input *input);
/** Whether the line last returned ran into the end of the stream, with no line ending. */
bool input_line_is_unterminated(const struct input *input);
/** How many decoded bytes have been consumed. */
uint64_t input_offset(const struct input *input);
/** How many bytes have been taken from the file itself, for showing progress. */
uint64_t input_source_offset(const struct input *input);
/** Whether compressed data stopped before its end. What came before it was delivered. */
bool input_is_cut_short(const struct input *input);
/** Why the stream ended early (a limit, a failed read, damaged compression), or null. */
MUST_USE struct error *input_error(struct input *input);
