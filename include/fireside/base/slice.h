// Borrowed runs of bytes, not NUL-terminated, and the steps that parsers take over them.
#pragma once

#include <string.h>

#include "fireside/base/memory.h"

struct slice {
    const char *at;
    size_t length;
};

#define SLICE(literal) ((struct slice){ "" literal, sizeof(literal) - 1 })
/** The arguments for "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).length, (slice).at

static inline struct slice slice_of(const char *text)
{
    return (struct slice){ text, strlen(text) };
}

static inline struct slice slice_between(const char *start, const char *end)
{
    return (struct slice){ start, (size_t)(end - start) };
}

static inline const char *slice_end(struct slice text)
{
    return text.at + text.length;
}

/** The first `count` bytes, and all but the first `count` bytes. Both stop at the end. */
static inline struct slice slice_head(struct slice text, size_t count)
{
    return (struct slice){ text.at, MIN(count, text.length) };
}

static inline struct slice slice_skip(struct slice text, size_t count)
{
    return slice_between(text.at + MIN(count, text.length), slice_end(text));
}

static inline bool slice_equals(struct slice a, struct slice b)
{
    return a.length == b.length && (!a.length || memcmp(a.at, b.at, a.length) == 0);
}

static inline bool slice_is(struct slice text, const char *other)
{
    return slice_equals(text, slice_of(other));
}

static inline bool slice_starts_with(struct slice text, const char *prefix)
{
    return slice_is(slice_head(text, strlen(prefix)), prefix);
}

static inline bool slice_ends_with(struct slice text, const char *suffix)
{
    size_t length = strlen(suffix);
    return text.length >= length && slice_is(slice_skip(text, text.length - length), suffix);
}

/** Removes the prefix or suffix if it is there, and says whether it was. */
static inline bool slice_take_prefix(struct slice *text, const char *prefix)
{
    bool found = slice_starts_with(*text, prefix);
    if (found)
        *text = slice_skip(*text, strlen(prefix));
    return found;
}

static inline bool slice_take_suffix(struct slice *text, const char *suffix)
{
    bool found = slice_ends_with(*text, suffix);
    if (found)
        text->length -= strlen(suffix);
    return found;
}

static inline bool char_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool char_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline struct slice slice_trim_start(struct slice text)
{
    while (text.length && char_is_space(*text.at))
        text = slice_skip(text, 1);
    return text;
}

static inline struct slice slice_trim_end(struct slice text)
{
    while (text.length && char_is_space(text.at[text.length - 1]))
        text.length--;
    return text;
}

static inline struct slice slice_trim(struct slice text)
{
    return slice_trim_start(slice_trim_end(text));
}

/** The first or last place where `needle` starts, or null. */
const char *slice_find(struct slice text, const char *needle);
const char *slice_find_last(struct slice text, const char *needle);
/** Removes and returns what precedes `separator`, which goes too; without one, everything. */
struct slice slice_take_until(struct slice *text, char separator);
/** Removes and returns the next run of bytes that are not white space. */
struct slice slice_take_word(struct slice *text);
/** Removes leading digits. False, with nothing removed, if there are none or they overflow. */
bool slice_take_decimal(struct slice *text, uint64_t *value);
/** The same in base 16, with an optional "0x". */
bool slice_take_hex(struct slice *text, uint64_t *value);

/** What follows the last '/', within `path`. */
const char *path_basename(const char *path);

/** Removes the first character of text that is not empty. A stray byte stands for itself. */
uint32_t utf8_take(struct slice *text);
/** Leaves out a last character that a limit on bytes has cut in two. */
struct slice utf8_trim_cut(struct slice text);
/** True for valid UTF-8 with no NUL. */
bool utf8_is_clean(struct slice text);
/** A clean copy to free: text that is not UTF-8 is read as Latin-1, and NUL becomes U+FFFD. */
ALLOCATES char *utf8_mend(struct slice text);
