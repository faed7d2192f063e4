#include "report/text_width.h"

#include <uniwidth.h>

#include "fireside/base/escape.h"

/** Removes the first character, and returns its width. */
static size_t take_character(struct slice *text)
{
    uint32_t code_point = utf8_take(text);
    int width = code_point < 0x100 ? 1 : uc_width(code_point, "UTF-8");
    return width < 0 ? 1 : (size_t)width;
}

size_t text_width(struct slice text)
{
    size_t width = 0;
    while (width < text.length && (uint8_t)text.at[width] < 0x80)
        width++;
    for (text = slice_skip(text, width); text.length;)
        width += take_character(&text);
    return width;
}

struct slice text_head(struct slice text, size_t width)
{
    size_t used = 0;
    for (struct slice rest = text; rest.length;) {
        const char *end = rest.at;
        used += take_character(&rest);
        if (used > width)
            return slice_between(text.at, end);
    }
    return text;
}

struct slice text_tail(struct slice text, size_t width)
{
    for (size_t left = text_width(text); left > width;)
        left -= take_character(&text);
    return text;
}

char *text_cut(struct slice text, size_t width)
{
    if (text_head(text, width).length == text.length)
        return mem_strndup(text.at, text.length);
    struct slice head = text_head(text, width - 1);
    return mem_format("%.*s…", SLICE_ARGS(head));
}

void text_write_wrapped(struct sink *sink, const char *text, size_t width)
{
    AUTO(sink_deinit) struct sink escaped = { 0 };
    escape_terminal(&escaped, text);
    struct slice rest = sink_contents(&escaped);
    do {
        struct slice line = width ? text_head(rest, MAX(width, 2)) : rest;
        if (line.length < rest.length) {
            const char *space = slice_find_last(slice_head(rest, line.length + 1), " ");
            if (space && space > line.at)
                line = slice_between(line.at, space);
        }
        sink_slice(sink, line);
        sink_char(sink, '\n');
        rest = slice_trim_start(slice_skip(rest, line.length));
    } while (rest.length);
}
