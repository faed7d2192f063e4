// The layers that undo what terminals, mail and web pages do to text that is copied through them.
#include "codec/stream.h"

enum { MAX_CODE_BYTES = 64 };

/** The length of the terminal's control sequence, such as "ESC[1;31m", that starts the text; or 0.
 */
static size_t control_sequence_length(struct slice text)
{
    if (!slice_starts_with(text, "\033["))
        return slice_starts_with(text, "\033(B") ? 3 : 0; // Part of `tput sgr0`.
    for (size_t i = 2; i < MIN(text.length, (size_t)MAX_CODE_BYTES) && text.at[i] >= ' '; i++)
        if (text.at[i] >= '@')
            return i + 1;
    return 0;
}

static size_t produce_without_codes(struct stream *stream, char *out, size_t room)
{
    size_t length = 0;
    for (struct slice next;
         length < room && (next = stream_peek(stream->below, MAX_CODE_BYTES)).length;) {
        size_t code_bytes = *next.at == '\033' ? control_sequence_length(next) : 0;
        if (!code_bytes)
            out[length++] = *next.at;
        stream_skip(stream->below, MAX(code_bytes, 1));
    }
    return length;
}

struct stream *stream_without_colours(struct stream *below)
{
    return stream_over(below, produce_without_codes, NULL);
}

static size_t produce_plain_spaces(struct stream *stream, char *out, size_t room)
{
    size_t length = 0;
    for (struct slice next; length < room && (next = stream_peek(stream->below, 2)).length;) {
        bool is_space = slice_starts_with(next, "\u00a0");
        out[length++] = (char)(is_space ? ' ' : *next.at);
        stream_skip(stream->below, 1 + is_space);
    }
    return length;
}

struct stream *stream_with_plain_spaces(struct stream *below)
{
    return stream_over(below, produce_plain_spaces, NULL);
}

struct margin {
    size_t matched, length;
    char text[];
};

static size_t produce_without_margin(struct stream *stream, char *out, size_t room)
{
    struct margin *margin = stream->state;
    size_t length = 0;
    for (struct slice next;
         !length && (next = slice_head(stream_peek(stream->below, 1), room)).length;) {
        for (const char *at = next.at; at < slice_end(next); at++) {
            if (margin->matched < margin->length && *at == margin->text[margin->matched]) {
                margin->matched++;
            } else {
                margin->matched = *at == '\n' || *at == '\r' ? 0 : margin->length;
                out[length++] = *at;
            }
        }
        stream_skip(stream->below, next.length);
    }
    return length;
}

struct stream *stream_without_margin(struct stream *below, struct slice text)
{
    struct margin *margin = mem_zalloc(1, sizeof *margin + text.length);
    margin->length = text.length;
    memcpy(margin->text, text.at, text.length);
    return stream_over(below, produce_without_margin, margin);
}
