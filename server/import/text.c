#include "import/text.h"

enum { MAX_NUMBER_BYTES = 512, MAX_PROMPT_BYTES = 120 };

/** It looks a little way at a time, since most texts have only one of the two endings. */
static size_t line_length(struct slice text)
{
    enum { STEP_BYTES = 4096 };
    for (size_t done = 0; done < text.length; done += STEP_BYTES) {
        struct slice step = slice_head(slice_skip(text, done), STEP_BYTES);
        const char *end = memchr(step.at, '\n', step.length) ?: slice_end(step);
        end = memchr(step.at, '\r', (size_t)(end - step.at)) ?: end;
        if (end < slice_end(step))
            return (size_t)(end - text.at);
    }
    return text.length;
}

bool text_take_line(struct slice *text, struct slice *line)
{
    while (text->length) {
        size_t length = line_length(*text);
        *line = slice_trim_end(slice_head(*text, length));
        *text =
            slice_skip(*text, length + 1 + slice_starts_with(slice_skip(*text, length), "\r\n"));
        if (line->length)
            return true;
    }
    return false;
}

bool text_has_line(struct slice text, const char *prefix)
{
    struct slice rest = text;
    for (const char *found; (found = slice_find(rest, prefix));) {
        const char *start = found;
        while (start > text.at && (start[-1] == ' ' || start[-1] == '\t'))
            start--;
        if (start == text.at || start[-1] == '\n' || start[-1] == '\r')
            return true;
        rest = slice_between(found + 1, slice_end(text));
    }
    return false;
}

struct slice text_take_last_word(struct slice *text)
{
    struct slice whole = slice_trim_end(*text);
    size_t start = whole.length;
    while (start && !char_is_space(whole.at[start - 1]))
        start--;
    *text = slice_trim_end(slice_head(whole, start));
    return slice_skip(whole, start);
}

bool text_to_count(struct slice text, int64_t *count)
{
    uint64_t value;
    if (!slice_take_decimal(&text, &value) || text.length || value > PROFILE_MAX_VALUE)
        return false;
    *count = (int64_t)value;
    return true;
}

size_t text_common_prefix(struct slice a, struct slice b)
{
    // memcmp is vectorised but does not say where two runs differ, so the last steps are smaller.
    enum { LONG_STEP = 256, WORD = sizeof(uint64_t) };
    size_t length = MIN(a.length, b.length), same = 0;
    while (same + LONG_STEP <= length && memcmp(a.at + same, b.at + same, LONG_STEP) == 0)
        same += LONG_STEP;
    while (same + WORD <= length && memcmp(a.at + same, b.at + same, WORD) == 0)
        same += WORD;
    while (same < length && a.at[same] == b.at[same])
        same++;
    return same;
}

bool text_is_prompt(struct slice line)
{
    static const char *const openings[] = { "$ ", "% ", "> ", "❯ ", "➜ ", "PS ", "bash-", "sh-" };
    static const char *const endings[] = { "$ ", "# ", "% ", "> " };
    line = slice_head(line, MAX_PROMPT_BYTES);
    bool has_opening = false;
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        has_opening |= slice_starts_with(line, openings[i]);
    if (has_opening && !(*line.at >= 'A' && *line.at <= 'z'))
        return true;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const char *ending = slice_find(line, endings[i]);
        struct slice place = slice_between(line.at, ending ? ending : line.at);
        bool names_a_place = has_opening || slice_find(place, "@") || slice_find(place, "~") ||
                             slice_find(place, ":\\");
        if (ending && names_a_place && !slice_find(place, ";") && !slice_find(place, "<"))
            return true;
    }
    return false;
}

/** Whether `mark` parts the digits into thousands, as in "1,234,567". */
static bool is_grouped_by(struct slice text, char mark)
{
    size_t first = slice_take_until(&text, mark).length;
    if (first < 1 || first > 3 || text.length % 4 != 3)
        return false;
    for (size_t i = 0; i < text.length; i++)
        if ((text.at[i] == mark) != (i % 4 == 3))
            return false;
    return true;
}

/** The decimal mark, or the end if there is none. Null if the other marks do not group thousands.
 */
static const char *find_point(struct slice text, enum comma_meaning comma)
{
    const char *last = slice_end(text);
    size_t marks = 0;
    for (size_t i = 0; i < text.length; i++)
        if (!char_is_digit(text.at[i])) {
            last = text.at + i;
            marks++;
        }
    if (!marks)
        return last;
    bool may_group = marks > 1 || (*last == ',' && comma == COMMA_IS_THOUSANDS && *text.at != '0');
    char other = *last == ',' ? '.' : ',';
    if (may_group && !memchr(text.at, other, text.length) && is_grouped_by(text, *last))
        return slice_end(text);
    struct slice whole = slice_between(text.at, last);
    bool is_grouped = !memchr(whole.at, *last, whole.length) && is_grouped_by(whole, other);
    return marks == 1 || is_grouped ? last : NULL;
}

bool text_to_decimal(struct slice text, enum comma_meaning comma, struct decimal *out)
{
    int64_t whole;
    if (text_to_count(text, &whole)) {
        *out = (struct decimal){ .digits = (uint64_t)whole };
        return true;
    }
    struct slice exponent = text, digits = text_take_number(&exponent);
    const char *point = find_point(digits, comma);
    if (!point || text.length > MAX_NUMBER_BYTES)
        return false;
    char plain[MAX_NUMBER_BYTES], *end = plain;
    for (const char *at = text.at; at < slice_end(text); at++)
        if (at >= exponent.at || char_is_digit(*at))
            *end++ = *at;
        else if (at == point)
            *end++ = '.';
    struct slice rest = slice_between(plain, end);
    return decimal_take(&rest, out) && !rest.length && decimal_to_weight(*out, 1, &whole);
}

bool text_is_one_of(struct slice text, const char *words)
{
    for (struct slice rest = slice_of(words); rest.length;)
        if (slice_equals(slice_take_word(&rest), text))
            return true;
    return false;
}

struct slice text_take_number(struct slice *text)
{
    size_t length = 0;
    while (length < text->length &&
           (char_is_digit(text->at[length]) || text->at[length] == '.' || text->at[length] == ','))
        length++;
    struct slice number = slice_head(*text, length);
    *text = slice_skip(*text, length);
    return number;
}

bool text_to_duration(struct slice text, int64_t *ns)
{
    struct slice digits = text_take_number(&text);
    int64_t unit_ns = time_unit_ns(slice_trim(text));
    struct decimal number = { .digits = 1 };
    return unit_ns && (!digits.length || text_to_decimal(digits, COMMA_IS_DECIMAL, &number)) &&
           decimal_to_weight(number, unit_ns, ns);
}
