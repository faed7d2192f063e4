// The Protocol Buffers wire format, with no schema: a message is a run of numbered fields.
#pragma once

#include "fireside/base/sink.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

struct protobuf_field {
    uint32_t number;
    enum wire_type type;
    uint64_t value;     // For WIRE_BYTES, their length.
    struct slice bytes; // A string, a message or packed numbers; empty for other types.
};

enum { PROTOBUF_MAX_VARINT_BYTES = 10, PROTOBUF_MAX_HEAD_BYTES = 2 * PROTOBUF_MAX_VARINT_BYTES };

// These remove something from the front of `bytes`. If it is malformed or incomplete they return
// false and remove nothing, so a message was whole if nothing is left after the loop.
static inline bool protobuf_take_varint(struct slice *bytes, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < MIN(bytes->length, (size_t)PROTOBUF_MAX_VARINT_BYTES); i++) {
        uint8_t byte = (uint8_t)bytes->at[i];
        sum |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80) {
            *bytes = (struct slice){ bytes->at + i + 1, bytes->length - i - 1 };
            *value = sum;
            return true;
        }
    }
    return false;
}

bool protobuf_take_field(struct slice *bytes, struct protobuf_field *field);
/** Stops before the contents of WIRE_BYTES, for a caller that has yet to buffer them. */
bool protobuf_take_head(struct slice *bytes, struct protobuf_field *field);

/** A bare number. Packed numbers are a run of these, written with protobuf_write_bytes. */
void protobuf_write_varint(struct sink *sink, uint64_t value);
/** Leaves out 0, which is what an absent field means. */
void protobuf_write_integer(struct sink *sink, uint32_t number, uint64_t value);
void protobuf_write_bytes(struct sink *sink, uint32_t number, struct slice bytes);
/** Writes what was built in `inner`, a sink in memory, as one field, and empties it for reuse. */
void protobuf_write_nested(struct sink *sink, uint32_t number, struct sink *inner);
