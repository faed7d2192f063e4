// Steps that the readers of text formats share.
#pragma once

#include "fireside/base/decimal.h"
#include "fireside/base/units.h"
#include "fireside/profile/builder.h"

/** Removes the next line that is not blank, and gives it without trailing space, as import_line. */
bool text_take_line(struct slice *text, struct slice *line);
/** Whether some line, after its indent, starts with `prefix`. */
bool text_has_line(struct slice text, const char *prefix);
/** Removes and returns the last run of bytes that are not white space, and the space before it. */
struct slice text_take_last_word(struct slice *text);
/** Whether all of it is one whole number, up to PROFILE_MAX_VALUE. */
bool text_to_count(struct slice text, int64_t *count);
/** How many bytes the two have in common at their start. */
size_t text_common_prefix(struct slice a, struct slice b);
/** Whether it is one of the words, which spaces separate. */
bool text_is_one_of(struct slice text, const char *words);
/** Whether the line looks like a shell's prompt: "$ cat x", "me@host:~$ ls", "PS C:\> type x". */
bool text_is_prompt(struct slice line);

enum comma_meaning { COMMA_IS_DECIMAL, COMMA_IS_THOUSANDS };

/**
 * Reads all of "12", "1.5", "1,5", "1.5e+06" or "1,234,567.5". `comma` decides only for the
 * likes of "1,234". False if it is no number, or passes PROFILE_MAX_VALUE.
 */
bool text_to_decimal(struct slice text, enum comma_meaning comma, struct decimal *out);

/** The number times `factor`, rounded. False if that passes PROFILE_MAX_VALUE. */
static inline bool decimal_to_weight(struct decimal number, int64_t factor, int64_t *out)
{
    return decimal_times(number, factor, out) && *out <= PROFILE_MAX_VALUE;
}

/** Removes and returns the leading digits, points and commas. */
struct slice text_take_number(struct slice *text);
/** Reads all of "10ms", "1 millisecond" or "9,99s". */
bool text_to_duration(struct slice text, int64_t *ns);
