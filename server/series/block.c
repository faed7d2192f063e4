#include "series/block.h"

#include <zstd.h>

#include "codec/protobuf.h"

/** Far past any that a server writes; it keeps a damaged length from being believed. */
static const uint64_t MAX_SECTION_BYTES = UINT64_C(1) << 31;

static struct error *damaged(const char *how)
{
    return error_new(ERROR_SYSTEM, "a stored block of windows is damaged: %s; run 'fireside check'",
                     how);
}

static void fail(struct block *block, const char *how)
{
    if (!block->error)
        block->error = damaged(how);
}

/** Gives 0 after a failure. */
static inline uint64_t take(struct block *block, struct slice *bytes, uint64_t limit)
{
    uint64_t value;
    if (protobuf_take_varint(bytes, &value) && value <= limit)
        return value;
    fail(block, "a number is missing or out of range");
    return 0;
}

static struct slice take_bytes(struct block *block, struct slice *bytes)
{
    uint64_t length = take(block, bytes, UINT64_MAX);
    if (length > bytes->length)
        fail(block, "it is cut short");
    struct slice taken = slice_head(*bytes, length);
    *bytes = slice_skip(*bytes, length);
    return taken;
}

static struct slice unpack(struct block *block, int section)
{
    struct slice packed = block->packed[section];
    uint64_t size = ZSTD_getFrameContentSize(packed.at, packed.length);
    if (size <= MAX_SECTION_BYTES && !block->error) {
        block->sections[section] = mem_alloc(size, 1);
        if (ZSTD_decompress(block->sections[section], size, packed.at, packed.length) == size)
            return (struct slice){ block->sections[section], size };
    }
    fail(block, "it cannot be decompressed");
    return SLICE("");
}

/** Row 0 is not stored. Each column's cells are below its bound. */
static void read_table(struct block *block, struct slice *bytes, const uint64_t *bounds,
                       size_t columns, struct block_table *table)
{
    table->count = 1 + take(block, bytes, bytes->length / columns);
    table->cells = NEW_ARRAY(uint64_t, table->count * columns);
    table->joined = NEW_ARRAY(uint32_t, table->count);
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 1; row < table->count; row++)
            table->cells[column * table->count + row] = take(block, bytes, bounds[column] - 1);
}

static inline uint64_t cell(const struct block_table *table, int column, size_t row)
{
    return table->cells[(size_t)column * table->count + row];
}

static void read_dictionary(struct block *block)
{
    static const uint64_t U32 = UINT64_C(1) << 32, ANY = 0;
    struct slice bytes = unpack(block, SECTION_DICTIONARY);
    vec_push(&block->strings, SLICE(""));
    for (uint64_t count = take(block, &bytes, bytes.length); count--;)
        vec_push(&block->strings, take_bytes(block, &bytes));
    uint64_t strings = block->strings.count;
    block->joined_strings = NEW_ARRAY(uint32_t, strings);
    read_table(block, &bytes, (uint64_t[]){ strings, strings }, MODULE_COLUMNS, &block->modules);
    read_table(block, &bytes,
               (uint64_t[]){ strings, block->modules.count, strings, U32, 256, strings },
               SYMBOL_COLUMNS, &block->functions);
    read_table(block, &bytes, (uint64_t[]){ block->functions.count, ANY, U32, strings, U32, 2 },
               FRAME_COLUMNS, &block->frames);
    read_table(block, &bytes, (uint64_t[]){ U32, block->frames.count }, STACK_COLUMNS,
               &block->tree);
    // A parent is stored as its distance back from the row before.
    for (size_t stack = 1; stack < block->tree.count; stack++) {
        uint64_t *parent = &block->tree.cells[stack];
        if (*parent >= stack)
            fail(block, "a stack has no parent");
        *parent = stack - 1 - MIN(*parent, stack - 1);
    }
}

struct error *block_open(struct slice *bytes, bool with_rows, struct block *out)
{
    if (!slice_take_prefix(bytes, BLOCK_MAGIC))
        return damaged("it is of no known version");
    for (int section = 0; section < SECTION_COUNT; section++)
        out->packed[section] = take_bytes(out, bytes);
    out->records = unpack(out, SECTION_RECORDS);
    for (uint64_t count = take(out, &out->records, out->records.length); count--;)
        vec_push(&out->texts, utf8_mend(take_bytes(out, &out->records)));
    if (!out->texts.count)
        vec_push(&out->texts, mem_strdup(""));
    if ((out->has_rows = with_rows)) {
        read_dictionary(out);
        out->stacks = unpack(out, SECTION_STACKS);
        out->weights = unpack(out, SECTION_WEIGHTS);
    }
    return TAKE(out->error);
}

void block_deinit(struct block *block)
{
    struct block_table *tables[] = { &block->modules, &block->functions, &block->frames,
                                     &block->tree };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        free(tables[i]->cells);
        free(tables[i]->joined);
    }
    for (int section = 0; section < SECTION_COUNT; section++)
        free(block->sections[section]);
    error_free(block->error);
    string_list_deinit(&block->texts);
    vec_deinit(&block->row_stacks);
    vec_deinit(&block->row_weights);
    vec_deinit(&block->strings);
    vec_deinit(&block->path);
    free(block->joined_strings);
}

/** A column is its common factor, then the quotients, unless they are those of the column before.
 */
static void read_weights(struct block *block, size_t metric_count, size_t count)
{
    int64_t *column = block->row_weights.at, factor = 1;
    for (size_t metric = 0; count && metric < metric_count; metric++, column += count) {
        uint64_t head = take(block, &block->weights, 2 * (uint64_t)PROFILE_MAX_VALUE + 1);
        int64_t previous_factor = factor;
        factor = MAX((int64_t)(head >> 1), 1);
        bool repeats = head & 1 && metric;
        int64_t limit = PROFILE_MAX_VALUE / factor;
        for (size_t row = 0; row < count; row++) {
            int64_t quotient = !repeats ? (int64_t)take(block, &block->weights, (uint64_t)limit)
                               : previous_factor > 1 ? (column - count)[row] / previous_factor
                                                     : (column - count)[row];
            column[row] = MIN(quotient, limit) * factor;
        }
    }
}

static void read_rows(struct block *block, const struct record *record, struct record_rows *rows)
{
    size_t count = take(block, &block->stacks, block->stacks.length);
    vec_reserve(&block->row_stacks, count);
    vec_reserve(&block->row_weights, count * record->metric_count);
    uint64_t stack = 0;
    for (size_t row = 0; row < count; row++)
        block->row_stacks.at[row] =
            (stack_id)(stack += take(block, &block->stacks, block->tree.count - 1 - stack));
    read_weights(block, record->metric_count, count);
    *rows = (struct record_rows){ count, block->row_stacks.at, block->row_weights.at };
}

bool block_next(struct block *block, struct record *record, struct record_rows *rows)
{
    static const uint64_t MAX_TIME = UINT64_C(1) << 40;
    struct slice *bytes = &block->records;
    if (block->error || !bytes->length)
        return false;
    record->source = (uint32_t)take(block, bytes, block->texts.count - 1);
    record->labels = (uint32_t)take(block, bytes, block->texts.count - 1);
    record->kind = (uint32_t)take(block, bytes, block->texts.count - 1);
    record->metric_count = (uint32_t)take(block, bytes, BLOCK_MAX_METRICS);
    record->start = block->start += (int64_t)take(block, bytes, MAX_TIME - (uint64_t)block->start);
    record->second = (int64_t)take(block, bytes, MAX_TIME);
    record->windows = (int64_t)take(block, bytes, MAX_TIME);
    record->duration_ms = (int64_t)take(block, bytes, MAX_TIME << 10);
    for (size_t metric = 0; metric < record->metric_count; metric++)
        record->totals[metric] = (int64_t)take(block, bytes, PROFILE_MAX_VALUE);
    *rows = (struct record_rows){ 0 };
    if (block->has_rows)
        read_rows(block, record, rows);
    return !block->error;
}

static string_id join_string(struct block *block, struct builder *builder, uint64_t string)
{
    if (string && !block->joined_strings[string])
        block->joined_strings[string] = builder_string(builder, block->strings.at[string]);
    return block->joined_strings[string];
}

static module_id join_module(struct block *block, struct builder *builder, uint64_t module)
{
    struct block_table *modules = &block->modules;
    if (module && !modules->joined[module])
        modules->joined[module] =
            builder_module(builder, block->strings.at[cell(modules, MODULE_PATH, module)],
                           block->strings.at[cell(modules, MODULE_BUILD_ID, module)]);
    return modules->joined[module];
}

function_id block_join_function(struct block *block, struct builder *builder, function_id function)
{
    struct block_table *table = &block->functions;
    if (!function || table->joined[function])
        return table->joined[function];
    struct function_row row = { .line = (uint32_t)cell(table, SYMBOL_LINE, function),
                                .flags = (uint8_t)cell(table, SYMBOL_FLAGS, function) };
    row.name = join_string(block, builder, cell(table, SYMBOL_NAME, function));
    row.module = join_module(block, builder, cell(table, SYMBOL_MODULE, function));
    row.file = join_string(block, builder, cell(table, SYMBOL_FILE, function));
    row.signature = join_string(block, builder, cell(table, SYMBOL_SIGNATURE, function));
    return table->joined[function] = builder_function(builder, row);
}

static frame_id join_frame(struct block *block, struct builder *builder, uint64_t frame)
{
    struct block_table *table = &block->frames;
    if (!frame || table->joined[frame])
        return table->joined[frame];
    struct frame_row row = { .address = cell(table, FRAME_ADDRESS, frame),
                             .offset = (uint32_t)cell(table, FRAME_OFFSET, frame),
                             .line = (uint32_t)cell(table, FRAME_LINE, frame),
                             .inlined = cell(table, FRAME_INLINED, frame) };
    row.function =
        block_join_function(block, builder, (function_id)cell(table, FRAME_FUNCTION, frame));
    row.file = join_string(block, builder, cell(table, FRAME_FILE, frame));
    return table->joined[frame] = builder_frame(builder, row);
}

stack_id block_join_stack_slowly(struct block *block, struct builder *builder, stack_id stack)
{
    struct block_table *tree = &block->tree;
    for (; stack && !tree->joined[stack]; stack = (stack_id)cell(tree, STACK_PARENT, stack))
        vec_push(&block->path, stack);
    stack_id joined = tree->joined[stack];
    while (block->path.count) {
        stack = vec_pop(&block->path);
        frame_id frame = join_frame(block, builder, cell(tree, STACK_FRAME, stack));
        joined = tree->joined[stack] = builder_stack(builder, joined, frame);
    }
    return joined;
}

bool *block_stacks_through(const struct block *block, const bool *marks)
{
    bool *passes = NEW_ARRAY(bool, block->tree.count);
    for (size_t stack = 1; stack < block->tree.count; stack++)
        passes[stack] =
            passes[cell(&block->tree, STACK_PARENT, stack)] ||
            marks[cell(&block->frames, FRAME_FUNCTION, cell(&block->tree, STACK_FRAME, stack))];
    return passes;
}
