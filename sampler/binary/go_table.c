#include "binary/go_table.h"

#include "fireside/base/cursor.h"

#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

// The 8-byte words of the header.
enum {
    WORD_COUNT = 1,
    WORD_TEXT = 3,
    WORD_NAMES,
    WORD_UNITS,
    WORD_FILES,
    WORD_PROGRAMS,
    WORD_ROWS
};
// Offsets in a function's record.
enum { FIELD_NAME = 4, FIELD_FRAME = 16, FIELD_FILE = 20, FIELD_LINE = 24, FIELD_UNIT = 32 };
enum { MODULE_TEXT = 176 }; // The offset of `text` in runtime.moduledata.
enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };

static uint64_t header_word(struct slice bytes, unsigned word)
{
    return bytes_unsigned(bytes, word * 8, 8);
}

void go_table_init(struct go_table *table, const struct elf_image *image)
{
    *table = (struct go_table){ 0 };
    struct elf_section section = elf_image_section(image, ".gopclntab");
    if (!section.handle)
        section = elf_image_section(image, ".data.rel.ro.gopclntab");
    struct slice bytes = elf_section_bytes(section);
    uint64_t magic = bytes_unsigned(bytes, 0, 4);
    if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || bytes_unsigned(bytes, 7, 1) != 8)
        return;
    *table = (struct go_table){
        .function_count = MIN(header_word(bytes, WORD_COUNT), bytes.length / 8),
        .text_start = header_word(bytes, WORD_TEXT),
        .pc_unit = (unsigned)bytes_unsigned(bytes, 6, 1),
        .flags_offset = magic == MAGIC_GO_1_18 ? 37 : 41,
        .names = slice_skip(bytes, header_word(bytes, WORD_NAMES)),
        .units = slice_skip(bytes, header_word(bytes, WORD_UNITS)),
        .files = slice_skip(bytes, header_word(bytes, WORD_FILES)),
        .programs = slice_skip(bytes, header_word(bytes, WORD_PROGRAMS)),
        .functions = slice_skip(bytes, header_word(bytes, WORD_ROWS)),
    };
    // With cgo, Go's code is not the first in .text. Go 1.26 moved its start out of this table.
    struct elf_section module = elf_image_section(image, ".go.module");
    if (!table->text_start)
        table->text_start = elf_image_pointer(
            image, module.handle ? module.header.sh_addr + MODULE_TEXT
                                 : section.header.sh_addr + WORD_TEXT * sizeof(uint64_t));
    if (!table->text_start) // To guess would give every function another's name.
        *table = (struct go_table){ 0 };
}

/** A row is a start and the offset of a record. One more row gives the end of the last function. */
static uint64_t row_start(const struct go_table *table, uint64_t row)
{
    return table->text_start + bytes_unsigned(table->functions, row * 8, 4);
}

bool go_table_find(const struct go_table *table, uint64_t elf_addr, struct go_function *out)
{
    uint64_t low = 0, high = table->function_count;
    if (!high || elf_addr < row_start(table, low) || elf_addr >= row_start(table, high))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        *(row_start(table, middle) <= elf_addr ? &low : &high) = middle;
    }
    struct slice record =
        slice_skip(table->functions, bytes_unsigned(table->functions, low * 8 + 4, 4));
    uint64_t flags = bytes_unsigned(record, table->flags_offset, 1);
    *out = (struct go_function){
        .start = row_start(table, low),
        .end = row_start(table, high),
        .name = bytes_string(table->names, bytes_unsigned(record, FIELD_NAME, 4)),
        .outermost = flags & FLAG_TOP_FRAME,
        .switches_stack = flags & FLAG_WRITES_SP,
        .record = record,
    };
    return true;
}

/** Runs the program in `field`: pairs of a zig-zag change of value and the code that it covers. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        unsigned field, uint64_t elf_addr)
{
    uint64_t offset = bytes_unsigned(function->record, field, 4);
    struct cursor cursor = cursor_at(table->programs, offset);
    uint32_t value = UINT32_MAX;
    for (uint64_t pc = function->start; offset && !cursor.failed;) {
        uint32_t change = (uint32_t)cursor_varint(&cursor);
        if (!change && pc != function->start)
            break;
        value += (change >> 1) ^ -(change & 1);
        pc += cursor_varint(&cursor) * table->pc_unit;
        if (elf_addr < pc)
            return (int32_t)value;
    }
    return -1;
}

int32_t go_function_frame_bytes(const struct go_table *table, const struct go_function *function,
                                uint64_t elf_addr)
{
    return value_at(table, function, FIELD_FRAME, elf_addr);
}

const char *go_function_position(const struct go_table *table, const struct go_function *function,
                                 uint64_t elf_addr, uint32_t *line)
{
    int32_t file = value_at(table, function, FIELD_FILE, elf_addr);
    int32_t number = value_at(table, function, FIELD_LINE, elf_addr);
    *line = (uint32_t)MAX(number, 0);
    if (file < 0)
        return "";
    uint64_t index = bytes_unsigned(function->record, FIELD_UNIT, 4) + (uint64_t)file;
    return bytes_string(table->files, bytes_unsigned(table->units, index * 4, 4));
}
