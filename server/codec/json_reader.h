// Reads JSON of any size, one value at a time, in the order it was written. The first failure
// sticks: every later call returns false, so loops end by themselves and the caller checks once.
// Strings are not checked for UTF-8, since the builder mends them. One thread at a time.
#pragma once

#include <jansson.h>

#include "codec/input.h"
#include "fireside/base/decimal.h"
#include "fireside/base/sink.h"

enum json_kind {
    VALUE_NONE, // Reading has stopped.
    VALUE_OBJECT,
    VALUE_ARRAY,
    VALUE_STRING,
    VALUE_NUMBER,
    VALUE_BOOLEAN,
    VALUE_NULL,
};

/** Start with `{ .input = input }`. Nothing else may read the input meanwhile. */
struct json_reader {
    struct input *input;
    struct error *error; // Why reading stopped, with its line and column.
    bool is_cut_short;   // The error is only that the input ended too soon.
    uint64_t newlines;   // How many have been passed.

    // Private.
    const char *window, *at, *end;
    uint64_t line_offset, depth;
    bool is_first; // No item has followed the last opening bracket.
    struct sink text;
};

/** Reads bytes in memory, which it borrows, with no input behind it. */
struct json_reader json_reader_of_text(struct slice text);
void json_reader_deinit(struct json_reader *reader);
DEFINE_AUTO_IN_PLACE(struct json_reader, json_reader_deinit)

/** Stops reading, for a reason of the caller's, at the present place. Returns false. */
PRINTF_LIKE(2) bool json_fail(struct json_reader *reader, const char *format, ...);
/** What the next value is. */
enum json_kind json_peek(struct json_reader *reader);
/** Whether nothing but white space is left. */
bool json_is_at_end(struct json_reader *reader);

// Each of these consumes one value. For null they return false and leave the result alone, as if
// the member were absent; a value of another kind stops the reading.
bool json_enter_object(struct json_reader *reader);
bool json_enter_array(struct json_reader *reader);
/** The text is valid until the next call. */
bool json_read_string(struct json_reader *reader, struct slice *text);
/** Also takes a string that holds a number, which is how some writers keep 64 bits. */
bool json_read_number(struct json_reader *reader, struct decimal *number);
/** The number times `factor`, rounded: with NS_PER_US, microseconds become nanoseconds. */
bool json_read_scaled(struct json_reader *reader, int64_t factor, int64_t *value);
/** Refuses a fraction. */
bool json_read_integer(struct json_reader *reader, int64_t *value);
bool json_read_boolean(struct json_reader *reader, bool *value);

/** For loosely typed values: skips anything that is not a number, and returns false. */
bool json_try_number(struct json_reader *reader, struct decimal *number);
/** A value of bounded size as a tree, with its text mended to UTF-8. Null if reading stopped. */
json_t *json_read_tree(struct json_reader *reader);
void json_skip(struct json_reader *reader);

/** True if a value follows, which the caller must consume. The key is valid until the next call. */
bool json_next_member(struct json_reader *reader, struct slice *key);
bool json_next_item(struct json_reader *reader);
/** After json_next_item, for writers that end every item with a comma: whether the array ended. */
bool json_leave_after_comma(struct json_reader *reader);

/** Loops over the next value. The body consumes one value each time, and does not break. */
#define json_each_member(key, reader)                                                              \
    if (json_enter_object(reader))                                                                 \
        for (struct slice key; json_next_member(reader, &key);)
#define json_each_item(reader)                                                                     \
    if (json_enter_array(reader))                                                                  \
        while (json_next_item(reader))
