#include "fireside/base/slice.h"

#include <unistr.h>

const char *slice_find(struct slice text, const char *needle)
{
    return text.length ? memmem(text.at, text.length, needle, strlen(needle)) : NULL;
}

const char *slice_find_last(struct slice text, const char *needle)
{
    size_t limit = text.length;
    const char *found;
    while (limit && (found = memrchr(text.at, needle[0], limit))) {
        if (slice_starts_with(slice_between(found, slice_end(text)), needle))
            return found;
        limit = (size_t)(found - text.at);
    }
    return NULL;
}

struct slice slice_take_until(struct slice *text, char separator)
{
    const char *found = text->length ? memchr(text->at, separator, text->length) : NULL;
    struct slice taken = found ? slice_between(text->at, found) : *text;
    *text = slice_skip(*text, taken.length + 1);
    return taken;
}

struct slice slice_take_word(struct slice *text)
{
    struct slice rest = slice_trim_start(*text);
    size_t length = 0;
    while (length < rest.length && !char_is_space(rest.at[length]))
        length++;
    *text = slice_skip(rest, length);
    return slice_head(rest, length);
}

static unsigned digit_value(char c)
{
    if (char_is_digit(c))
        return (unsigned)(c - '0');
    int lower = c | ' ';
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : UINT8_MAX;
}

static inline bool take_number(struct slice *text, unsigned base, uint64_t *value)
{
    uint64_t sum = 0;
    size_t length = 0;
    for (; length < text->length && digit_value(text->at[length]) < base; length++)
        if (__builtin_mul_overflow(sum, base, &sum) ||
            __builtin_add_overflow(sum, digit_value(text->at[length]), &sum))
            return false;
    if (!length)
        return false;
    *text = slice_skip(*text, length);
    *value = sum;
    return true;
}

bool slice_take_decimal(struct slice *text, uint64_t *value)
{
    return take_number(text, 10, value);
}

bool slice_take_hex(struct slice *text, uint64_t *value)
{
    struct slice rest = *text;
    slice_take_prefix(&rest, "0x");
    if (!take_number(&rest, 16, value))
        return false;
    *text = rest;
    return true;
}

const char *path_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

uint32_t utf8_take(struct slice *text)
{
    ucs4_t first = (uint8_t)*text->at, code_point = first;
    int length =
        first < 0x80 ? 1 : u8_mbtoucr(&code_point, (const uint8_t *)text->at, text->length);
    *text = slice_skip(*text, (size_t)MAX(length, 1));
    return length > 0 ? code_point : first;
}

bool utf8_is_clean(struct slice text)
{
    return !text.length ||
           (!u8_check((const uint8_t *)text.at, text.length) && !memchr(text.at, 0, text.length));
}

struct slice utf8_trim_cut(struct slice text)
{
    const uint8_t *bad = u8_check((const uint8_t *)text.at, text.length);
    size_t left = bad ? (size_t)(slice_end(text) - (const char *)bad) : 0;
    bool is_cut = bad && u8_mbtoucr(&(ucs4_t){ 0 }, bad, left) == -2;
    return slice_head(text, text.length - (is_cut ? left : 0));
}

// iconv is of no use here: a static glibc loads its converters from files that may be absent.
char *utf8_mend(struct slice text)
{
    if (utf8_is_clean(text))
        return mem_strndup(text.length ? text.at : "", text.length);
    bool is_latin1 = u8_check((const uint8_t *)text.at, text.length);
    char *clean = mem_zalloc(text.length + 1, 3), *end = clean;
    for (size_t i = 0; i < text.length; i++) {
        if (!text.at[i])
            end = stpcpy(end, "\ufffd");
        else if (is_latin1)
            end += u8_uctomb((uint8_t *)end, (uint8_t)text.at[i], 2);
        else
            *end++ = text.at[i];
    }
    return clean;
}
