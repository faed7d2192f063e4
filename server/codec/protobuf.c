#include "codec/protobuf.h"

enum { TYPE_BITS = 3, MAX_FIELD_NUMBER = (1 << 29) - 1 };

static bool take_fixed(struct slice *bytes, size_t width, uint64_t *value)
{
    if (bytes->length < width)
        return false;
    *value = 0;
    for (size_t i = 0; i < width; i++)
        *value |= (uint64_t)(uint8_t)bytes->at[i] << 8 * i;
    *bytes = slice_skip(*bytes, width);
    return true;
}

bool protobuf_take_head(struct slice *bytes, struct protobuf_field *field)
{
    struct slice rest = *bytes;
    uint64_t tag;
    if (!protobuf_take_varint(&rest, &tag) || !(tag >> TYPE_BITS) ||
        tag >> TYPE_BITS > MAX_FIELD_NUMBER)
        return false;
    *field = (struct protobuf_field){ tag >> TYPE_BITS, tag % (1 << TYPE_BITS), 0, SLICE("") };
    bool is_whole = false;
    if (field->type == WIRE_VARINT || field->type == WIRE_BYTES)
        is_whole = protobuf_take_varint(&rest, &field->value);
    else if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32)
        is_whole = take_fixed(&rest, field->type == WIRE_FIXED64 ? 8 : 4, &field->value);
    if (is_whole)
        *bytes = rest;
    return is_whole;
}

bool protobuf_take_field(struct slice *bytes, struct protobuf_field *field)
{
    struct slice rest = *bytes;
    if (!protobuf_take_head(&rest, field))
        return false;
    if (field->type == WIRE_BYTES) {
        if (field->value > rest.length)
            return false;
        field->bytes = slice_head(rest, field->value);
    }
    *bytes = slice_skip(rest, field->bytes.length);
    return true;
}

void protobuf_write_varint(struct sink *sink, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        sink_char(sink, (char)(value | 0x80));
    sink_char(sink, (char)value);
}

void protobuf_write_integer(struct sink *sink, uint32_t number, uint64_t value)
{
    if (!value)
        return;
    protobuf_write_varint(sink, (uint64_t)number << TYPE_BITS | WIRE_VARINT);
    protobuf_write_varint(sink, value);
}

void protobuf_write_bytes(struct sink *sink, uint32_t number, struct slice bytes)
{
    protobuf_write_varint(sink, (uint64_t)number << TYPE_BITS | WIRE_BYTES);
    protobuf_write_varint(sink, bytes.length);
    sink_slice(sink, bytes);
}

void protobuf_write_nested(struct sink *sink, uint32_t number, struct sink *inner)
{
    protobuf_write_bytes(sink, number, sink_contents(inner));
    inner->length = 0;
}
