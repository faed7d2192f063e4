// The tokenizer. Each kind of token has a fast path for when it lies within the buffered window and
// is plainly spelled, and a byte-by-byte path that may refill the window at any point.
#include "codec/json_reader.h"

#include <endian.h>
#include <inttypes.h>
#include <unistr.h>

#include "fireside/base/vec.h"

enum { END = -1, SAFE_DIGITS = 18, DISCARD_BYTES = 1 << 16 };

struct json_reader json_reader_of_text(struct slice text)
{
    return (struct json_reader){ .window = text.at, .at = text.at, .end = slice_end(text) };
}

void json_reader_deinit(struct json_reader *reader)
{
    error_free(TAKE(reader->error));
    sink_deinit(&reader->text);
}

static uint64_t offset_of(const struct json_reader *reader)
{
    uint64_t window_offset = reader->input ? input_offset(reader->input) : 0;
    return window_offset + (reader->at ? (uint64_t)(reader->at - reader->window) : 0);
}

/** Moves the window on, keeping its unread bytes. False if no more follow them. */
static bool refill(struct json_reader *reader)
{
    if (reader->error || !reader->input)
        return false;
    size_t kept = reader->window ? (size_t)(reader->end - reader->at) : 0;
    if (reader->window)
        input_skip(reader->input, (size_t)(reader->at - reader->window));
    struct slice bytes = input_peek(reader->input, kept + 1);
    reader->window = reader->at = bytes.length ? bytes.at : "";
    reader->end = reader->at + bytes.length;
    return bytes.length > kept;
}

static inline int peek_byte(struct json_reader *reader)
{
    return reader->at != reader->end || refill(reader) ? (uint8_t)*reader->at : END;
}

static inline bool take_byte(struct json_reader *reader, char wanted)
{
    if (peek_byte(reader) != wanted)
        return false;
    reader->at++;
    return true;
}

static int skip_space(struct json_reader *reader)
{
    for (;; reader->at++) {
        int byte = peek_byte(reader);
        if (byte == '\n') {
            reader->newlines++;
            reader->line_offset = offset_of(reader) + 1;
        } else if (byte != ' ' && byte != '\t' && byte != '\r') {
            return byte;
        }
    }
}

/** The first byte of the next token. */
static inline int peek_token(struct json_reader *reader)
{
    bool is_ready = reader->at != reader->end && (uint8_t)*reader->at > ' ';
    return is_ready ? (uint8_t)*reader->at : skip_space(reader);
}

static struct error *error_here(const struct json_reader *reader, const char *reason)
{
    return error_new(ERROR_BAD_INPUT, "line %" PRIu64 ", column %" PRIu64 ": %s",
                     reader->newlines + 1, offset_of(reader) - reader->line_offset + 1, reason);
}

static bool stop(struct json_reader *reader, struct error *error)
{
    reader->error = error;
    reader->end = reader->at; // Every fast path now finds the window empty.
    return false;
}

bool json_fail(struct json_reader *reader, const char *format, ...)
{
    if (reader->error)
        return false;
    AUTO(free) char *reason = FORMAT_ARGUMENTS(format);
    return stop(reader, error_here(reader, reason));
}

static __attribute__((cold)) bool expected(struct json_reader *reader, const char *what)
{
    if (reader->error)
        return false;
    AUTO(free) char *reason = mem_format("expected %s", what);
    struct error *error = error_here(reader, reason);
    // An editor ends a cut file with a newline, and a crash may leave zeros in its last block.
    int byte;
    while ((byte = peek_byte(reader)) == '\0' || (byte != END && char_is_space((char)byte)))
        reader->at++;
    reader->is_cut_short = byte == END;
    return stop(reader, error);
}

bool json_is_at_end(struct json_reader *reader)
{
    return peek_token(reader) == END;
}

enum json_kind json_peek(struct json_reader *reader)
{
    switch (peek_token(reader)) {
    case '{':
        return VALUE_OBJECT;
    case '[':
        return VALUE_ARRAY;
    case '"':
        return VALUE_STRING;
    case '-':
    case '0' ... '9':
        return VALUE_NUMBER;
    case 't':
    case 'f':
        return VALUE_BOOLEAN;
    case 'n':
        return VALUE_NULL;
    default:
        expected(reader, "a JSON value");
        return VALUE_NONE;
    }
}

static bool take_word(struct json_reader *reader, const char *word)
{
    for (const char *letter = word; *letter; letter++)
        if (!take_byte(reader, *letter))
            return expected(reader, word);
    return true;
}

/** What every reader of a value does when it finds another kind. Returns false. */
static bool take_null(struct json_reader *reader, const char *wanted)
{
    if (peek_token(reader) == 'n')
        take_word(reader, "null");
    else
        expected(reader, wanted);
    return false;
}

bool json_read_boolean(struct json_reader *reader, bool *value)
{
    int byte = peek_token(reader);
    if (byte != 't' && byte != 'f')
        return take_null(reader, "true or false");
    *value = byte == 't';
    return take_word(reader, *value ? "true" : "false");
}

static inline bool enter(struct json_reader *reader, char bracket, const char *wanted)
{
    if (peek_token(reader) != bracket)
        return take_null(reader, wanted);
    reader->at++;
    reader->depth++;
    reader->is_first = true;
    return true;
}

bool json_enter_object(struct json_reader *reader)
{
    return enter(reader, '{', "an object");
}

bool json_enter_array(struct json_reader *reader)
{
    return enter(reader, '[', "an array");
}

static inline bool next_before(struct json_reader *reader, char bracket, const char *wanted)
{
    int byte = peek_token(reader);
    bool is_first = reader->is_first;
    reader->is_first = false;
    if (byte == bracket) {
        reader->at++;
        reader->depth--;
        return false;
    }
    if (is_first && byte != END)
        return true;
    if (byte != ',')
        return expected(reader, wanted);
    reader->at++;
    return true;
}

bool json_next_item(struct json_reader *reader)
{
    return next_before(reader, ']', "',' or ']'");
}

bool json_leave_after_comma(struct json_reader *reader)
{
    return peek_token(reader) == ']' && !json_next_item(reader);
}

/** The first quote, backslash or control code, or `end`. */
static inline const char *find_special(const char *at, const char *end)
{
    const uint64_t ones = 0x0101010101010101U;
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        // A subtraction sets a byte's top bit where it is a match. Borrows only spoil later bytes.
        uint64_t borrowed =
            ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
        uint64_t found = borrowed & ~word & ones * 0x80;
        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
    while (at != end && *at != '"' && *at != '\\' && (uint8_t)*at >= ' ')
        at++;
    return at;
}

/** Reads what follows a backslash, as a UTF-16 code unit. */
static bool take_escape(struct json_reader *reader, uint16_t *unit)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (!take_byte(reader, 'u')) {
        const char *letter = memchr(letters, peek_byte(reader), sizeof letters - 1);
        if (!letter)
            return expected(reader, "an escape such as \\n or \\\\");
        reader->at++;
        *unit = (uint16_t)meanings[letter - letters];
        return true;
    }
    *unit = 0;
    for (int i = 0; i < 4; i++, reader->at++) {
        char byte = (char)peek_byte(reader);
        uint64_t digit;
        if (!slice_take_hex(&(struct slice){ &byte, 1 }, &digit))
            return expected(reader, "four hex digits");
        *unit = (uint16_t)(*unit << 4 | digit);
    }
    return true;
}

/** Reads a run of escapes. JavaScript cuts strings between surrogates, so one may stand alone. */
static bool take_escapes(struct json_reader *reader)
{
    uint16_t units[2] = { 0 };
    for (size_t count = 0;; units[0] = units[1]) {
        while (count < COUNT_OF(units) && take_byte(reader, '\\'))
            if (!take_escape(reader, &units[count++]))
                return false;
        if (!count)
            return true;
        ucs4_t code_point;
        count -= (size_t)u16_mbtouc(&code_point, units, count);
        sink_code_point(&reader->text, code_point);
    }
}

/** Copies the rest of a string. With no `text`, it holds on to little of it. */
static bool take_string_slowly(struct json_reader *reader, struct slice *text)
{
    reader->text.length = 0;
    for (int byte; (byte = peek_byte(reader)) != '"';) {
        if (byte < ' ')
            return expected(reader, "a closing quote");
        const char *special = find_special(reader->at, reader->end);
        sink_slice(&reader->text, slice_between(reader->at, special));
        reader->at = special;
        if (!take_escapes(reader))
            return false;
        if (!text && reader->text.length > DISCARD_BYTES)
            reader->text.length = 0;
    }
    reader->at++;
    if (text)
        *text = reader->text.length ? sink_contents(&reader->text) : SLICE("");
    return true;
}

bool json_read_string(struct json_reader *reader, struct slice *text)
{
    if (peek_token(reader) != '"')
        return take_null(reader, "a string");
    const char *start = ++reader->at, *special = find_special(start, reader->end);
    if (special == reader->end || *special != '"')
        return take_string_slowly(reader, text);
    if (text)
        *text = slice_between(start, special);
    reader->at = special + 1;
    return true;
}

bool json_next_member(struct json_reader *reader, struct slice *key)
{
    if (!next_before(reader, '}', "',' or '}'"))
        return false;
    if (peek_token(reader) != '"')
        return expected(reader, "a name in quotes");
    const char *start = ++reader->at, *special = find_special(start, reader->end);
    if (reader->end - special >= 2 && special[0] == '"' && special[1] == ':') {
        *key = slice_between(start, special);
        reader->at = special + 2;
        return true;
    }
    // The copy outlives a refill on the way to the colon.
    if (!take_string_slowly(reader, key))
        return false;
    peek_token(reader);
    return take_byte(reader, ':') || expected(reader, "':'");
}

static inline bool is_digit(int byte)
{
    return (unsigned)(byte - '0') < 10;
}

/** The run of bytes that a number may hold, brought whole into the window. */
static struct slice peek_number(struct json_reader *reader)
{
    size_t length = 0;
    for (; reader->at + length != reader->end || refill(reader); length++) {
        char c = reader->at[length];
        if (!is_digit(c) && c != '.' && (c | ' ') != 'e' && c != '+' && c != '-')
            break;
    }
    return (struct slice){ reader->at, length };
}

static bool take_number(struct json_reader *reader, struct decimal *number)
{
    bool is_negative = take_byte(reader, '-');
    if (!is_digit(peek_byte(reader)))
        return expected(reader, "a digit");
    struct slice rest = peek_number(reader);
    if (rest.length > 1 && rest.at[0] == '0' && is_digit(rest.at[1]))
        rest.length = 1; // JSON has no leading zeros, and no point without a digit after it.
    const char *point = memchr(rest.at, '.', rest.length);
    if (point && (point + 1 == slice_end(rest) || !is_digit(point[1]))) {
        reader->at = point + 1;
        return expected(reader, "a digit");
    }
    struct decimal taken = { 0 };
    decimal_take(&rest, &taken);
    bool lacks_exponent = rest.length && (*rest.at | ' ') == 'e';
    reader->at = lacks_exponent ? slice_end(rest) : rest.at;
    if (lacks_exponent || (reader->depth && peek_byte(reader) == END))
        return expected(reader, lacks_exponent ? "a digit" : "the rest of a number");
    *number = (struct decimal){ taken.digits, taken.exponent, is_negative };
    return true;
}

/** Reads a short run of digits that is a whole token. */
static inline bool take_plain_integer(struct json_reader *reader, uint64_t *value)
{
    const char *at = reader->at;
    if (!at || reader->end - at <= SAFE_DIGITS || !is_digit(*at))
        return false;
    uint64_t sum = (uint64_t)(*at++ - '0');
    for (const char *limit = reader->at + SAFE_DIGITS; sum && at != limit && is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    if (is_digit(*at) || *at == '.' || (*at | ' ') == 'e')
        return false;
    reader->at = at;
    *value = sum;
    return true;
}

bool json_read_number(struct json_reader *reader, struct decimal *number)
{
    int byte = peek_token(reader);
    uint64_t digits;
    if (take_plain_integer(reader, &digits)) {
        *number = (struct decimal){ .digits = digits };
        return true;
    }
    if (byte == '-' || is_digit(byte))
        return take_number(reader, number);
    if (byte != '"')
        return take_null(reader, "a number");
    return json_try_number(reader, number) || json_fail(reader, "expected a number, not text");
}

bool json_try_number(struct json_reader *reader, struct decimal *number)
{
    enum json_kind kind = json_peek(reader);
    struct slice text;
    if (kind == VALUE_NUMBER)
        return json_read_number(reader, number);
    if (kind != VALUE_STRING) {
        json_skip(reader);
        return false;
    }
    if (!json_read_string(reader, &text))
        return false;
    AUTO(json_reader_deinit) struct json_reader inner = json_reader_of_text(slice_trim(text));
    return take_number(&inner, number) && json_is_at_end(&inner);
}

bool json_read_scaled(struct json_reader *reader, int64_t factor, int64_t *value)
{
    struct decimal number = { 0 };
    return json_read_number(reader, &number) &&
           (decimal_times(number, factor, value) || json_fail(reader, "the number is too large"));
}

bool json_read_integer(struct json_reader *reader, int64_t *value)
{
    if (take_plain_integer(reader, (uint64_t *)value))
        return true;
    struct decimal number = { 0 };
    if (!json_read_number(reader, &number))
        return false;
    if (decimal_places(number))
        return json_fail(reader, "expected a whole number");
    return decimal_times(number, 1, value) || json_fail(reader, "the number is too large");
}

void json_skip(struct json_reader *reader)
{
    AUTO(vec_deinit) VEC(bool) in_object = { 0 }; // No recursion, so any depth is safe.
    struct slice key;
    do {
        enum json_kind kind = json_peek(reader);
        if (kind == VALUE_STRING)
            json_read_string(reader, NULL);
        else if (kind == VALUE_NUMBER)
            json_read_number(reader, &(struct decimal){ 0 });
        else if (kind == VALUE_OBJECT)
            vec_push(&in_object, json_enter_object(reader));
        else if (kind == VALUE_ARRAY)
            vec_push(&in_object, !json_enter_array(reader));
        else
            json_read_boolean(reader, &(bool){ false });
        while (in_object.count &&
               !(vec_last(&in_object) ? json_next_member(reader, &key) : json_next_item(reader)))
            in_object.count--;
    } while (in_object.count);
}
