#include "import/json_document.h"

#include <inttypes.h>

#include "fireside/base/escape.h"
#include "fireside/base/units.h"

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
    struct slice rest = slice_trim_start(head);
    if (!slice_starts_with(rest, "{") && !slice_starts_with(rest, "["))
        return NULL;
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

static void write_short_string(struct sink *out, struct slice text)
{
    enum { MAX_BYTES = 64 };
    AUTO(free) char *start = utf8_mend(slice_head(text, MAX_BYTES));
    escape_json(out, start);
}

/** A value gets a part of its parent's room, so that one large member hides none of the rest. */
static void write_outline(struct json_reader *reader, size_t room, struct sink *out)
{
    enum { LEAST_ROOM = 64, SHARE = 6 };
    enum json_kind kind = json_peek(reader);
    size_t start = out->length;
    struct slice text;
    if (kind == VALUE_STRING && json_read_string(reader, &text)) {
        write_short_string(out, text);
    } else if (room >= LEAST_ROOM &&
               (kind == VALUE_OBJECT ? json_enter_object(reader)
                                     : kind == VALUE_ARRAY && json_enter_array(reader))) {
        sink_char(out, kind == VALUE_OBJECT ? '{' : '[');
        for (size_t count = 0;
             kind == VALUE_OBJECT ? json_next_member(reader, &text) : json_next_item(reader);
             count++) {
            if (out->length - start >= (kind == VALUE_OBJECT ? room : room / SHARE)) {
                json_skip(reader);
                continue;
            }
            sink_text(out, count ? "," : "");
            if (kind == VALUE_OBJECT) {
                write_short_string(out, text);
                sink_char(out, ':');
            }
            write_outline(reader, room / SHARE, out);
        }
        sink_char(out, kind == VALUE_OBJECT ? '}' : ']');
    } else {
        json_skip(reader);
        sink_text(out, "null");
    }
}

void json_document_outline(struct input *input, size_t max_bytes, struct sink *out)
{
    AUTO(json_reader_deinit) struct json_reader reader = { .input = input };
    write_outline(&reader, max_bytes, out);
}

struct json_reader json_document_open(struct import *import)
{
    return (struct json_reader){ .input = import->input,
                                 .newlines = input_line_number(import->input),
                                 .line_offset = input_offset(import->input) };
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
        json_read_number(reader, &number);
        identity.number = (int64_t)decimal_bits(number); // A pthread_t may need all 64.
    } else if (json_read_string(reader, &text) &&
               !parse_integer(text, INT64_MIN, INT64_MAX, &identity.number)) {
        identity.name = builder_string(builder, text);
    }
    return identity;
}
