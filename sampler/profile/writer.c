#include "fireside/profile/writer.h"

#include <inttypes.h>

#include "fireside/base/escape.h"
#include "fireside/profile/header.h"

// A file that is cut short loses only its last line, so no line holds too much.
enum { MAX_ROWS_IN_CHUNK = 1 << 16 };

static int append_json(const char *bytes, size_t length, void *sink)
{
    sink_write(sink, bytes, length);
    return 0;
}

void sink_json(struct sink *sink, const json_t *value, bool indented)
{
    size_t layout = indented ? JSON_INDENT(2) : JSON_COMPACT;
    json_dump_callback(value, append_json, sink,
                       layout | JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
}

/** Starts a member of the chunk's object. */
static void write_key(struct sink *sink, bool *is_first, const char *key)
{
    sink_printf(sink, "%s\"%s\":", *is_first ? "" : ",", key);
    *is_first = false;
}

static void write_metrics(struct sink *sink, const struct profile *profile, metric_id first)
{
    for (metric_id m = first; m < profile->metric_count; m++) {
        const struct metric *metric = &profile->metrics[m];
        sink_text(sink, m == first ? "[{\"name\":" : ",{\"name\":");
        escape_json(sink, profile_text(profile, metric->name));
        sink_text(sink, ",\"unit\":");
        escape_json(sink, profile_text(profile, metric->unit));
        sink_printf(sink, ",\"basis\":\"%s\"", metric_basis_names[metric->basis]);
        if (metric->counts != METRIC_NONE)
            sink_printf(sink, ",\"counts\":%u", metric->counts);
        if (metric->decimals)
            sink_printf(sink, ",\"decimals\":%u", metric->decimals);
        sink_text(sink, m == profile->default_metric ? ",\"default\":true}" : "}");
    }
    sink_char(sink, ']');
}

struct rows {
    uint32_t first, end;
};

static void write_strings(struct sink *sink, const struct profile *profile, struct rows rows)
{
    for (string_id s = rows.first; s < rows.end; s++) {
        sink_char(sink, s == rows.first ? '[' : ',');
        escape_json(sink, profile_text(profile, s));
    }
    sink_char(sink, ']');
}

static void write_column(struct sink *sink, const struct profile *profile,
                         const struct column *column, struct rows rows)
{
    for (uint32_t row = rows.first; row < rows.end; row++) {
        sink_char(sink, row == rows.first ? '[' : ',');
        uint64_t value = column_get(profile, column, row);
        if (column->type == COLUMN_ADDRESS)
            sink_printf(sink, "\"0x%" PRIx64 "\"", value);
        else
            sink_int(sink, (int64_t)value);
    }
    sink_char(sink, ']');
}

static bool is_worth_writing(const struct profile *profile, const struct column *column,
                             struct rows rows)
{
    if (column->offset == offsetof(struct profile, samples.time))
        return profile->has_times; // Its presence is what says so.
    if (column->offset == offsetof(struct profile, functions.display))
        return false; // A reader works it out.
    for (uint32_t row = rows.first; row < rows.end; row++)
        if (column_get(profile, column, row))
            return true;
    return false;
}

static void write_table(struct sink *sink, const struct profile *profile, enum table_id table,
                        struct rows rows)
{
    size_t named = profile_tables[table].column_count, all = table_column_count(profile, table);
    bool is_first = true;
    sink_char(sink, '{');
    for (size_t i = 0; i < all; i++) {
        struct column column = table_column(table, i);
        if (i > 0 && i < named && !is_worth_writing(profile, &column, rows))
            continue;
        if (i <= named)
            write_key(sink, &is_first, column.name);
        if (i >= named)
            sink_char(sink, i == named ? '[' : ',');
        write_column(sink, profile, &column, rows);
    }
    sink_text(sink, all > named ? "]}" : "}");
}

static json_t *changed_fields(const json_t *written, json_t *header)
{
    json_t *changed = json_object(), *value;
    const char *key;
    json_object_foreach (header, key, value)
        if (!json_equal(value, json_object_get(written, key)))
            json_object_set(changed, key, value);
    return changed;
}

/** Writes one line, and says whether that was all that is new. */
static bool write_chunk(struct profile_writer *writer, const struct profile *profile,
                        const json_t *header_changes)
{
    struct sink *sink = writer->sink;
    bool is_first = true, is_all = true;
    // The comma leads, so that each line is whole the moment it is written.
    sink_text(sink, writer->has_chunks ? ",{" : "{");
    writer->has_chunks = true;
    if (json_object_size(header_changes)) {
        write_key(sink, &is_first, "header");
        sink_json(sink, header_changes, false);
    }
    if (writer->metric_count < profile->metric_count) {
        write_key(sink, &is_first, "metrics");
        write_metrics(sink, profile, writer->metric_count);
        writer->metric_count = profile->metric_count;
    }
    // A table waits until those before it are complete, so that no row refers to a later line.
    for (enum table_id table = 0; is_all && table < TABLE_COUNT; table++) {
        uint32_t first = MAX(writer->rows[table], profile_tables[table].has_none_row);
        uint32_t count = table_row_count(profile, table);
        if (first == count)
            continue;
        struct rows rows = { first, MIN(count, first + MAX_ROWS_IN_CHUNK) };
        write_key(sink, &is_first, profile_tables[table].name);
        if (table == TABLE_STRINGS)
            write_strings(sink, profile, rows);
        else
            write_table(sink, profile, table, rows);
        writer->rows[table] = rows.end;
        is_all = rows.end == count;
    }
    sink_text(sink, "}\n");
    return is_all;
}

static void write_new_rows(struct profile_writer *writer, const struct profile *profile)
{
    AUTO(json_decref) json_t *changes = NULL;
    if (writer->header) {
        changes = changed_fields(writer->header, profile->header);
    } else {
        sink_printf(writer->sink,
                    "{\"format\":\"fireside\",\"version\":%d,\"header\":", PROFILE_FORMAT_VERSION);
        sink_json(writer->sink, profile->header, false);
        sink_text(writer->sink, ",\"chunks\":[\n");
    }
    json_decref(writer->header);
    writer->header = json_deep_copy(profile->header);
    for (bool done = write_chunk(writer, profile, changes); !done;)
        done = write_chunk(writer, profile, NULL);
}

struct error *profile_writer_drain(struct profile_writer *writer, struct profile *profile)
{
    write_new_rows(writer, profile);
    writer->rows[TABLE_SAMPLES] = profile->samples.count = 0;
    writer->rows[TABLE_SPANS] = profile->spans.count = 0;
    writer->rows[TABLE_FREES] = profile->frees.count = 0;
    writer->rows[TABLE_MEMORY] = profile->memory.count = 0;
    return sink_flush(writer->sink);
}

struct error *profile_writer_finish(struct profile_writer *writer, const struct profile *profile)
{
    write_new_rows(writer, profile);
    sink_text(writer->sink, "]}\n");
    return sink_flush(writer->sink);
}

void profile_writer_deinit(struct profile_writer *writer)
{
    json_decref(TAKE(writer->header));
}

struct error *profile_write_json(const struct profile *profile, struct sink *sink)
{
    AUTO(profile_writer_deinit) struct profile_writer writer = { .sink = sink };
    return profile_writer_finish(&writer, profile);
}
