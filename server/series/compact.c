#include "series/compact.h"

#include "series/block_writer.h"
#include "series/range.h"

enum { STORED_COMPRESSION = 9, MOST_ROWS = 2000000 };

struct compaction {
    enum series_level level;
    int64_t start;
    struct builder *builder;
    struct block_writer writer;
    VEC(uint32_t) texts; // The writer's number for each text of the block that is being read.
};

static void compaction_deinit(struct compaction *compaction)
{
    builder_destroy(compaction->builder);
    block_writer_deinit(&compaction->writer);
    vec_deinit(&compaction->texts);
}
DEFINE_AUTO_IN_PLACE(struct compaction, compaction_deinit)

static void add_record(struct compaction *compaction, struct scan *scan)
{
    struct block_writer *writer = &compaction->writer;
    struct record record = scan->record;
    record.source = compaction->texts.at[record.source];
    record.labels = compaction->texts.at[record.labels];
    record.kind = compaction->texts.at[record.kind];
    if (compaction->level > LEVEL_FINE) {
        record.start = round_down(record.start, LEVELS[compaction->level].resolution);
        record.second = 0;
    }
    uint32_t number = block_writer_add(writer, &record);
    if (compaction->level > LEVEL_FINE)
        number = block_writer_add(writer, &(struct record){ record.source, record.labels,
                                                            record.kind, record.metric_count,
                                                            .start = compaction->start });
    for (size_t row = 0; row < scan->rows.count; row++)
        block_writer_add_row(
            writer, number,
            block_join_stack(&scan->block, compaction->builder, scan->rows.stacks[row]),
            scan->rows.weights + row, scan->rows.count);
}

/** Takes the records of whole blocks from `scan`, which is at one, and says if any are left. */
static struct error *write_block(enum series_level level, int64_t start, struct scan *scan,
                                 bool *has_more, struct sink *out)
{
    AUTO(compaction_deinit) struct compaction compaction = { level, start,
                                                             .builder = builder_create() };
    compaction.builder->max_name_bytes = compaction.builder->max_depth = UINT32_MAX;
    do {
        if (scan->is_new_block) {
            if (compaction.writer.row_of_key.count > MOST_ROWS)
                break;
            compaction.texts.count = 0;
            vec_each (text, &scan->block.texts)
                vec_push(&compaction.texts, block_writer_text(&compaction.writer, *text));
        }
        add_record(&compaction, scan);
    } while ((*has_more = scan_next(scan)));
    TRY(builder_check(compaction.builder));
    return block_writer_finish(&compaction.writer, compaction.builder->profile, STORED_COMPRESSION,
                               out);
}

struct error *series_compact(enum series_level level, int64_t start, struct slice blocks,
                             struct sink *out)
{
    AUTO(scan_deinit) struct scan scan = { &(struct range){ .until = INT64_MAX }, blocks,
                                           .with_rows = true };
    for (bool has_more = scan_next(&scan); has_more;)
        TRY(write_block(level, start, &scan, &has_more, out));
    return TAKE(scan.error);
}
