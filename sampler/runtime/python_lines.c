#include "runtime/python_lines.h"

enum { INSTRUCTION_BYTES = 2 };

static void add_row(python_lines *rows, uint64_t start, uint32_t line)
{
    if (!rows->count || vec_last(rows).line != line)
        vec_push(rows, (struct python_line){ start, line });
}

/** Pairs of a length and a change of line, which in 3.9 takes effect after the length. */
static void read_pairs(struct slice table, unsigned minor, uint32_t line, python_lines *out)
{
    enum { NO_LINE = -128 };
    uint64_t start = 0;
    for (; table.length >= 2; table = slice_skip(table, 2)) {
        uint8_t length = (uint8_t)table.at[0];
        int8_t change = (int8_t)table.at[1];
        line += minor > 9 && change == NO_LINE ? 0 : (uint32_t)change;
        add_row(out, minor > 9 ? start : start + length, line);
        start += length;
    }
}

/** Six bits to a byte, with the sign in the lowest. */
static uint32_t signed_varint(struct slice bytes)
{
    uint32_t value = 0;
    for (size_t i = 0; i < MIN(bytes.length, 5) && (!i || bytes.at[i - 1] & 0x40); i++)
        value |= (uint32_t)(bytes.at[i] & 0x3f) << 6 * i;
    return value & 1 ? -(value >> 1) : value >> 1;
}

/** From 3.11 on. An entry's first byte, and no other, has its top bit set. */
static void read_locations(struct slice table, uint32_t line, python_lines *out)
{
    enum { FORM_ONE_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14 };
    uint64_t start = 0;
    for (size_t i = 0; i < table.length; i++) {
        unsigned byte = (uint8_t)table.at[i], form = byte >> 3 & 0xf;
        if (byte < 0x80)
            continue;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += signed_varint(slice_skip(table, i + 1));
        else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_ONE_LINE;
        add_row(out, start, line);
        start += (uint64_t)((byte & 7) + 1) * INSTRUCTION_BYTES;
    }
}

void python_lines_read(struct slice table, unsigned minor, uint32_t first_line, python_lines *out)
{
    add_row(out, 0, first_line);
    if (minor < 11)
        read_pairs(table, minor, first_line, out);
    else
        read_locations(table, first_line, out);
}
