#include "fireside/base/slice.h"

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

size_t utf8_decode(struct slice text, uint32_t *code_point)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    if (!text.length)
        return 0;
    const uint8_t *bytes = (const uint8_t *)text.at;
    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > text.length)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

size_t utf8_encode(uint32_t code_point, char *out)
{
    static const uint8_t lead[] = { 0, 0, 0xc0, 0xe0, 0xf0 };
    size_t length = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, code_point >>= 6)
        out[i] = (char)(0x80 | (code_point & 0x3f));
    out[0] = (char)(lead[length] | code_point);
    return length;
}

bool utf8_is_clean(struct slice text)
{
    while (text.length) {
        uint32_t code_point;
        size_t length = utf8_decode(text, &code_point);
        if (!length || !code_point)
            return false;
        text = slice_skip(text, length);
    }
    return true;
}

char *utf8_mend(struct slice text)
{
    char *mended = mem_alloc(text.length + 1, 3), *out = mended;
    while (text.length) {
        uint32_t code_point; // For a stray byte this is the byte, which is its Latin-1 meaning.
        size_t length = utf8_decode(text, &code_point);
        out += utf8_encode(code_point ? code_point : 0xfffd, out);
        text = slice_skip(text, MAX(length, 1));
    }
    *out = '\0';
    return mended;
}
