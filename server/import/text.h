// Steps that the readers of text formats share.
#pragma once

#include "fireside/profile/builder.h"

/** For sniffing: removes the next line that is not blank, and gives it without trailing space. */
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

/** A number that is not negative: digits / 10^places. */
struct decimal {
    int64_t digits;
    uint32_t places; // At most PROFILE_MAX_DECIMALS, with no trailing zeros.
};

enum comma_meaning { COMMA_IS_DECIMAL, COMMA_IS_THOUSANDS };

/**
 * Reads all of "12", "1.5", "1,5", "1.5e+06" or "1,234,567.5". `comma` decides only for the
 * likes of "1,234". False if it is no number, or passes PROFILE_MAX_VALUE.
 */
bool decimal_parse(struct slice text, enum comma_meaning comma, struct decimal *out);
/** The number times `factor`, rounded. False if that passes PROFILE_MAX_VALUE. */
bool decimal_times(struct decimal number, int64_t factor, int64_t *out);
/** 10^exponent, up to 10^18. */
int64_t power_of_ten(uint32_t exponent);

/** Removes and returns the leading digits, points and commas. */
struct slice text_take_number(struct slice *text);
/** The nanoseconds in "ms", "µs", "seconds" and their like, or 0. */
int64_t text_time_unit(struct slice name);
/** Reads all of "10ms", "1 millisecond" or "9,99s". */
bool text_to_duration(struct slice text, int64_t *ns);
