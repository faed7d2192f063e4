#include "series/block_writer.h"

#include <zstd.h>

#include "codec/protobuf.h"
#include "fireside/base/tree.h"

DEFINE_AUTO(ZSTD_CCtx, ZSTD_freeCCtx)

void block_writer_deinit(struct block_writer *writer)
{
    json_decref(writer->number_of_text);
    string_list_deinit(&writer->texts);
    vec_each (written, &writer->records)
        vec_deinit(&written->rows);
    vec_deinit(&writer->records);
    map_deinit(&writer->record_of_key);
    map_deinit(&writer->row_of_key);
}

uint32_t block_writer_text(struct block_writer *writer, const char *text)
{
    writer->number_of_text = writer->number_of_text ?: json_object();
    const json_t *known = json_object_get(writer->number_of_text, text);
    if (known)
        return (uint32_t)json_integer_value(known);
    json_object_set_new_nocheck(writer->number_of_text, text,
                                json_integer((json_int_t)writer->texts.count));
    vec_push(&writer->texts, mem_strdup(text));
    return (uint32_t)writer->texts.count - 1;
}

static int by_time_and_series(const void *left, const void *right)
{
    const struct record *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->source, b->source)
           ?: COMPARE(a->labels, b->labels) ?: COMPARE(a->second, b->second) ?: COMPARE(a->metric_count, b->metric_count);
}

uint32_t block_writer_add(struct block_writer *writer, const struct record *record)
{
    uint64_t key =
        hash_combine(hash_combine((uint64_t)record->source << 32 | record->labels, record->kind),
                     hash_combine((uint64_t)record->start, (uint64_t)record->second));
    uint64_t *number;
    while (*(number = map_slot(&writer->record_of_key, key)) &&
           by_time_and_series(&writer->records.at[*number - 1].record, record) != 0)
        key++;
    if (!*number) {
        vec_push(&writer->records, (struct written_record){ .record = *record });
        return (uint32_t)(*number = writer->records.count) - 1;
    }
    struct record *sum = &writer->records.at[*number - 1].record;
    sum->windows += record->windows;
    sum->duration_ms += record->duration_ms;
    for (size_t metric = 0; metric < record->metric_count; metric++)
        writer->has_overflowed |= !weight_add(&sum->totals[metric], record->totals[metric]);
    return (uint32_t)*number - 1;
}

void block_writer_add_row(struct block_writer *writer, uint32_t record, stack_id stack,
                          const int64_t *weights, size_t stride)
{
    struct written_record *written = &writer->records.at[record];
    size_t metric_count = written->record.metric_count;
    uint64_t *end = map_slot(&writer->row_of_key, (uint64_t)record << 32 | stack);
    if (!*end) {
        vec_resize(&written->rows, *end = written->rows.count + 1 + metric_count);
        written->rows.at[*end - metric_count - 1] = stack;
    }
    int64_t *sums = written->rows.at + *end - metric_count;
    for (size_t metric = 0; metric < metric_count; metric++)
        writer->has_overflowed |= !weight_add(&sums[metric], weights[metric * stride]);
}

static void write_bytes(struct sink *out, struct slice bytes)
{
    protobuf_write_varint(out, bytes.length);
    sink_slice(out, bytes);
}

#define WRITE_COLUMN(out, table, column)                                                           \
    for (uint32_t row_ = 1; row_ < (table).count; row_++)                                          \
    protobuf_write_varint(out, (table).column[row_])

static void write_tables(const struct profile *profile, struct sink *out)
{
    protobuf_write_varint(out, profile->strings.count - 1);
    for (string_id string = 1; string < profile->strings.count; string++)
        write_bytes(out, profile_slice(profile, string));
    protobuf_write_varint(out, profile->modules.count - 1);
    WRITE_COLUMN(out, profile->modules, path);
    WRITE_COLUMN(out, profile->modules, build_id);
    protobuf_write_varint(out, profile->functions.count - 1);
    WRITE_COLUMN(out, profile->functions, name);
    WRITE_COLUMN(out, profile->functions, module);
    WRITE_COLUMN(out, profile->functions, file);
    WRITE_COLUMN(out, profile->functions, line);
    WRITE_COLUMN(out, profile->functions, flags);
    WRITE_COLUMN(out, profile->functions, signature);
    protobuf_write_varint(out, profile->frames.count - 1);
    WRITE_COLUMN(out, profile->frames, function);
    WRITE_COLUMN(out, profile->frames, address);
    WRITE_COLUMN(out, profile->frames, offset);
    WRITE_COLUMN(out, profile->frames, file);
    WRITE_COLUMN(out, profile->frames, line);
    WRITE_COLUMN(out, profile->frames, inlined);
}

/** In preorder most stacks follow their parent, and repeated subtrees repeat their bytes. */
static void write_tree(const struct stack_table *stacks, const uint32_t *place, struct sink *out)
{
    AUTO(free) stack_id *stack_at = mem_alloc(stacks->count, sizeof *stack_at);
    for (stack_id stack = 0; stack < stacks->count; stack++)
        stack_at[place[stack]] = stack;
    protobuf_write_varint(out, stacks->count - 1);
    for (uint32_t row = 1; row < stacks->count; row++)
        protobuf_write_varint(out, row - 1 - place[stacks->parent[stack_at[row]]]);
    for (uint32_t row = 1; row < stacks->count; row++)
        protobuf_write_varint(out, stacks->frame[stack_at[row]]);
}

static int64_t common_factor(const int64_t *cells, size_t count, size_t stride)
{
    int64_t factor = 0;
    for (size_t row = 0; row < count && factor != 1; row++)
        for (int64_t other = cells[row * stride]; other;) {
            int64_t rest = factor % other;
            factor = other;
            other = rest;
        }
    return MAX(factor, 1);
}

static int by_first_cell(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void write_rows(struct written_record *written, const uint32_t *place, struct sink *sections)
{
    size_t width = 1 + written->record.metric_count, count = written->rows.count / width;
    int64_t *rows = written->rows.at, factor = 1;
    protobuf_write_varint(&sections[SECTION_STACKS], count);
    if (!count)
        return;
    for (size_t row = 0; row < count; row++)
        rows[row * width] = place[rows[row * width]];
    qsort(rows, count, width * sizeof *rows, by_first_cell);
    for (size_t row = 0; row < count; row++)
        protobuf_write_varint(&sections[SECTION_STACKS],
                              (uint64_t)(rows[row * width] - (row ? rows[(row - 1) * width] : 0)));
    for (size_t column = 1; column < width; column++) {
        factor = common_factor(rows + column, count, width);
        bool repeats = column > 1;
        for (int64_t *cell = rows + column; cell < rows + count * width; cell += width) {
            *cell = factor > 1 ? *cell / factor : *cell;
            repeats &= *cell == cell[-1];
        }
        protobuf_write_varint(&sections[SECTION_WEIGHTS], (uint64_t)factor << 1 | repeats);
        for (size_t row = 0; !repeats && row < count; row++)
            protobuf_write_varint(&sections[SECTION_WEIGHTS], (uint64_t)rows[row * width + column]);
    }
}

static void write_record(const struct record *record, int64_t previous_start, struct sink *out)
{
    const int64_t numbers[] = { record->source,
                                record->labels,
                                record->kind,
                                record->metric_count,
                                record->start - previous_start,
                                record->second,
                                record->windows,
                                record->duration_ms };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        protobuf_write_varint(out, (uint64_t)numbers[i]);
    for (size_t metric = 0; metric < record->metric_count; metric++)
        protobuf_write_varint(out, (uint64_t)record->totals[metric]);
}

static struct error *write_packed(ZSTD_CCtx *zstd, struct slice bytes, struct sink *out)
{
    size_t room = ZSTD_compressBound(bytes.length);
    AUTO(free) char *packed = mem_alloc(room, 1);
    size_t length = ZSTD_compress2(zstd, packed, room, bytes.at, bytes.length);
    if (ZSTD_isError(length))
        return error_new(ERROR_SYSTEM, "zstd: %s", ZSTD_getErrorName(length));
    write_bytes(out, (struct slice){ packed, length });
    return NULL;
}

struct error *block_writer_finish(struct block_writer *writer, const struct profile *dictionary,
                                  int level, struct sink *out)
{
    AUTO(ZSTD_freeCCtx) ZSTD_CCtx *zstd = ZSTD_createCCtx();
    if (!zstd)
        return error_new(ERROR_UNAVAILABLE, "zstd is out of memory");
    if (writer->has_overflowed)
        return error_new(ERROR_LIMIT, "the sum of these windows passes 2^62");
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    map_deinit(&writer->row_of_key);
    struct sink sections[SECTION_COUNT] = { 0 };
    AUTO(free) uint32_t *place =
        tree_preorder_places(dictionary->stacks.parent, dictionary->stacks.count);
    write_tables(dictionary, &sections[SECTION_DICTIONARY]);
    write_tree(&dictionary->stacks, place, &sections[SECTION_DICTIONARY]);
    protobuf_write_varint(&sections[SECTION_RECORDS], writer->texts.count);
    vec_each (text, &writer->texts)
        write_bytes(&sections[SECTION_RECORDS], slice_of(*text));
    vec_sort(&writer->records, by_time_and_series);
    vec_each (written, &writer->records) {
        write_record(&written->record, written > writer->records.at ? written[-1].record.start : 0,
                     &sections[SECTION_RECORDS]);
        write_rows(written, place, sections);
    }
    struct error *error = NULL;
    sink_text(out, BLOCK_MAGIC);
    for (int section = 0; section < SECTION_COUNT; section++) {
        error = error ?: write_packed(zstd, sink_contents(&sections[section]), out);
        sink_deinit(&sections[section]);
    }
    return error;
}
