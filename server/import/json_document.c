#include "import/json_document.h"

#include <inttypes.h>

#include "fireside/base/units.h"

enum { HEAD_BYTES = 1 << 16, MAX_LINES_ABOVE = 20 };

/** A prompt may start with a bracket too, as "[me@host]$" does. */
static bool starts_document(struct slice text)
{
    bool is_array = slice_take_prefix(&text, "[");
    text = slice_trim_start(text);
    if (is_array && (!text.length || *text.at == ']'))
        return true;
    if (!slice_take_prefix(&text, "{"))
        return false;
    return slice_starts_with(slice_trim_start(text), "\"") || (is_array && text.length);
}

/** The document's part of `head`, which is empty if there is none. */
static struct slice find_document(struct slice head)
{
    for (int line = 0; line <= MAX_LINES_ABOVE; line++) {
        head = slice_trim_start(head);
        if (starts_document(head))
            return head;
        slice_take_until(&head, '\n');
    }
    return slice_head(head, 0);
}

/** Removes the rest of a string, and returns it as it was written. */
static struct slice take_string(struct slice *text)
{
    size_t length = 0;
    while (length < text->length && text->at[length] != '"')
        length += text->at[length] == '\\' ? 2 : 1;
    struct slice string = slice_head(*text, length);
    *text = slice_skip(*text, length + 1);
    return string;
}

const char *json_head_find(struct slice head, unsigned depth, const char *key)
{
    struct slice rest = find_document(slice_head(head, HEAD_BYTES));
    for (unsigned level = 0; rest.length;) {
        char byte = *rest.at;
        rest = slice_skip(rest, 1);
        if (byte == '{' || byte == '[') {
            level++;
        } else if ((byte == '}' || byte == ']') && !--level) {
            break;
        } else if (byte == '"' && slice_is(take_string(&rest), key) && level == depth) {
            rest = slice_trim_start(rest);
            if (slice_take_prefix(&rest, ":"))
                return slice_trim_start(rest).at;
        }
    }
    return NULL;
}

struct json_reader json_document_open(struct import *import)
{
    struct json_reader reader = { .input = import->input };
    struct slice head = slice_head(input_peek(import->input, HEAD_BYTES), HEAD_BYTES);
    struct slice document = find_document(head);
    if (!document.length)
        return reader;
    struct slice above = slice_between(head.at, document.at);
    for (size_t i = 0; i < above.length; i++)
        reader.newlines += above.at[i] == '\n';
    if (slice_trim(above).length)
        header_warn(import->builder->profile, "the text above line %" PRIu64 " was left out",
                    reader.newlines + 1);
    input_skip(import->input, above.length);
    reader.line_offset = input_offset(import->input);
    return reader;
}

struct error *json_document_close(struct import *import, struct json_reader *reader)
{
    if (reader->is_cut_short)
        import_cut_short(import);
    else if (reader->error)
        return error_new(reader->error->kind, "%s", reader->error->message);
    else if (!json_is_at_end(reader))
        header_warn(import->builder->profile,
                    "the text after the JSON document, from line %" PRIu64 ", was left out",
                    reader->newlines + 1);
    return NULL;
}

string_id json_read_name(struct json_reader *reader, struct builder *builder)
{
    struct slice text;
    if (json_peek(reader) != VALUE_NUMBER)
        return json_read_string(reader, &text) ? builder_string(builder, text) : 0;
    AUTO(json_decref) json_t *number = json_read_tree(reader);
    AUTO(free) char *digits = json_dumps(number, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return digits ? builder_string(builder, slice_of(digits)) : 0;
}

struct identity json_read_identity(struct json_reader *reader, struct builder *builder)
{
    struct identity identity = { 0 };
    struct decimal number = { 0 };
    struct slice text;
    if (json_peek(reader) == VALUE_NUMBER) {
        json_read_decimal(reader, &number);
        if (!decimal_scale(number, 0, &identity.number))
            identity.number = (int64_t)number.digits; // A pthread_t may need all 64 bits.
    } else if (json_read_string(reader, &text) &&
               !parse_integer(text, INT64_MIN, INT64_MAX, &identity.number)) {
        identity.name = builder_string(builder, text);
    }
    return identity;
}
