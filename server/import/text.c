#include "import/text.h"

#include "fireside/base/units.h"

enum { MAX_EXPONENT = 400, MAX_PROMPT_BYTES = 120 };

bool text_take_line(struct slice *text, struct slice *line)
{
    while (text->length) {
        size_t length = 0;
        while (length < text->length && text->at[length] != '\n' && text->at[length] != '\r')
            length++;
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
    // memcmp is vectorised but does not say where two runs differ, so it is asked about ever less.
    enum { LONG_STEP = 256, SHORT_STEP = 16 };
    size_t length = MIN(a.length, b.length), same = 0;
    for (size_t step = LONG_STEP; step >= SHORT_STEP; step /= SHORT_STEP)
        while (same + step <= length && memcmp(a.at + same, b.at + same, step) == 0)
            same += step;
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

int64_t power_of_ten(uint32_t exponent)
{
    int64_t power = 1;
    while (exponent--)
        power *= 10;
    return power;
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

/** Parts a number at its decimal mark. False if the other marks do not group thousands. */
static bool split_at_point(struct slice text, enum comma_meaning comma, struct slice *whole,
                           struct slice *fraction)
{
    const char *last = NULL;
    size_t marks = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (text.at[i] == '.' || text.at[i] == ',') {
            last = text.at + i;
            marks++;
        } else if (!char_is_digit(text.at[i])) {
            return false;
        }
    }
    *whole = text;
    *fraction = SLICE("");
    if (!last)
        return text.length > 0;
    bool may_group = marks > 1 || (*last == ',' && comma == COMMA_IS_THOUSANDS && *text.at != '0');
    char other = *last == ',' ? '.' : ',';
    if (may_group && !memchr(text.at, other, text.length) && is_grouped_by(text, *last))
        return true;
    *whole = slice_between(text.at, last);
    *fraction = slice_between(last + 1, slice_end(text));
    if (marks == 1)
        return text.length > 1;
    return !memchr(whole->at, *last, whole->length) && is_grouped_by(*whole, other);
}

static bool take_exponent(struct slice *text, int *exponent)
{
    const char *mark = slice_find(*text, "e") ?: slice_find(*text, "E");
    *exponent = 0;
    if (!mark)
        return true;
    struct slice digits = slice_between(mark + 1, slice_end(*text));
    *text = slice_between(text->at, mark);
    bool is_negative = !slice_take_prefix(&digits, "+") && slice_take_prefix(&digits, "-");
    int64_t size;
    if (!text_to_count(digits, &size) || size > MAX_EXPONENT)
        return false;
    *exponent = (int)(is_negative ? -size : size);
    return true;
}

static bool append_digit(int64_t *digits, char digit)
{
    if (*digits > (PROFILE_MAX_VALUE - (digit - '0')) / 10)
        return false;
    *digits = *digits * 10 + (digit - '0');
    return true;
}

bool decimal_parse(struct slice text, enum comma_meaning comma, struct decimal *out)
{
    *out = (struct decimal){ 0 };
    if (text_to_count(text, &out->digits))
        return true;
    struct slice whole, fraction;
    int exponent;
    if (!take_exponent(&text, &exponent) || !split_at_point(text, comma, &whole, &fraction))
        return false;
    int64_t digits = 0;
    for (size_t i = 0; i < whole.length; i++)
        if (char_is_digit(whole.at[i]) && !append_digit(&digits, whole.at[i]))
            return false;
    for (size_t i = 0; i < MIN(fraction.length, MAX_EXPONENT); i++, exponent--)
        if (!append_digit(&digits, fraction.at[i]))
            break;
    for (; exponent > 0; exponent--)
        if (!append_digit(&digits, '0'))
            return false;
    for (; exponent < -PROFILE_MAX_DECIMALS; exponent++)
        digits = (digits + (exponent == -PROFILE_MAX_DECIMALS - 1 ? 5 : 0)) / 10;
    for (; exponent < 0 && digits % 10 == 0; exponent++)
        digits /= 10;
    *out = (struct decimal){ digits, (uint32_t)-exponent };
    return true;
}

bool decimal_times(struct decimal number, int64_t factor, int64_t *out)
{
    int64_t divisor = power_of_ten(number.places);
    __int128 product = ((__int128)number.digits * factor + divisor / 2) / divisor;
    if (product > PROFILE_MAX_VALUE)
        return false;
    *out = (int64_t)product;
    return true;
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

int64_t text_time_unit(struct slice name)
{
    // Micro is spelled with the micro sign, with mu, and in Latin-1.
    static const struct {
        const char *names;
        int64_t ns;
    } units[] = {
        { "ms msec millisecond milliseconds Milliseconds", NS_PER_MS },
        { "s sec second seconds Seconds", NS_PER_SECOND },
        { "us \u00b5s \u03bcs \xb5s usec microsecond microseconds Microseconds", NS_PER_US },
        { "ns nsec nanosecond nanoseconds Nanoseconds", 1 },
        { "min", 60 * NS_PER_SECOND },
        { "h hr", 3600 * NS_PER_SECOND },
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_is_one_of(name, units[i].names))
            return units[i].ns;
    return 0;
}

bool text_to_duration(struct slice text, int64_t *ns)
{
    struct slice digits = text_take_number(&text);
    int64_t unit_ns = text_time_unit(slice_trim(text));
    struct decimal number = { 1, 0 };
    return unit_ns && (!digits.length || decimal_parse(digits, COMMA_IS_DECIMAL, &number)) &&
           decimal_times(number, unit_ns, ns);
}
