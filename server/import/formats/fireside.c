// Reads our own format (docs/profile-format.md). A chunk is held aside until its closing brace, so
// its members may come in any order and a cut file gives exactly its whole chunks. Rows then go
// through the builder, which keeps the tables interned whatever wrote the file.
#include <inttypes.h>

#include "fireside/profile/writer.h"
#include "import/json_document.h"

enum { MAX_NAMED_COLUMNS = 8, MAX_COLUMNS = MAX_NAMED_COLUMNS + PROFILE_MAX_METRICS };

struct buffered_column {
    bool is_present;
    VEC(uint64_t) values;
};

struct buffered_table {
    struct buffered_column columns[MAX_COLUMNS]; // In the order of table_column.
    size_t weight_count;
};

struct loader {
    struct json_reader *json;
    struct builder *builder;
    VEC(uint32_t) row_of[TABLE_COUNT]; // From a row of the file to one of the profile.
    struct error *error;               // From a chunk; a later version would explain it.
    bool is_recording;
    struct map first_row_of_thread; // By process and tid.

    // The chunk being read.
    json_t *header, *metrics;
    struct buffered_table tables[TABLE_COUNT];
};

static void loader_destroy(struct loader *loader)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        vec_deinit(&loader->row_of[table]);
        for (size_t i = 0; i < MAX_COLUMNS; i++)
            vec_deinit(&loader->tables[table].columns[i].values);
    }
    map_deinit(&loader->first_row_of_thread);
    json_decref(loader->header);
    json_decref(loader->metrics);
    error_free(loader->error);
    free(loader);
}
DEFINE_AUTO(struct loader, loader_destroy)

static uint64_t read_cell(struct json_reader *json, enum column_type type)
{
    uint64_t value = 0;
    struct slice text;
    if (type != COLUMN_ADDRESS) {
        if (!json_read_integer(json, (int64_t *)&value))
            json_fail(json, "expected a whole number");
    } else if (!json_read_string(json, &text) || !slice_take_hex(&text, &value) || text.length) {
        json_fail(json, "expected an address in hex");
    }
    return value;
}

static void buffer_column(struct json_reader *json, enum column_type type,
                          struct buffered_column *column)
{
    if (column->is_present)
        json_fail(json, "this column was already given");
    column->is_present = true;
    json_each_item (json)
        vec_push(&column->values, read_cell(json, type));
}

static void buffer_table(struct loader *loader, enum table_id table)
{
    struct json_reader *json = loader->json;
    struct buffered_table *held = &loader->tables[table];
    const struct table *spec = &profile_tables[table];
    json_each_member (key, json) {
        size_t i = 0;
        while (i < spec->column_count && !slice_is(key, spec->columns[i].name))
            i++;
        if (i < spec->column_count) {
            buffer_column(json, spec->columns[i].type, &held->columns[i]);
        } else if (spec->weights_offset && slice_is(key, "weights")) {
            json_each_item (json) {
                if (held->weight_count < PROFILE_MAX_METRICS)
                    buffer_column(json, COLUMN_AMOUNT, &held->columns[i + held->weight_count++]);
                else
                    json_fail(json, "a profile holds at most %d metrics", PROFILE_MAX_METRICS);
            }
        } else {
            json_skip(json);
        }
    }
}

/** Replaces `*tree` with the next value, which must be of that type. */
static void buffer_tree(struct json_reader *json, json_type type, json_t **tree)
{
    json_decref(*tree);
    *tree = json_read_tree(json);
    if (*tree && json_typeof(*tree) != type && !json_is_null(*tree))
        json_fail(json, "expected %s", type == JSON_OBJECT ? "an object" : "an array");
}

static void buffer_chunk(struct loader *loader)
{
    struct json_reader *json = loader->json;
    json_each_member (key, json) {
        enum table_id table = 0;
        while (table < TABLE_COUNT && !slice_is(key, profile_tables[table].name))
            table++;
        if (table == TABLE_STRINGS) { // They refer to nothing, so they need not wait.
            json_each_item (json)
                vec_push(&loader->row_of[table], json_read_name(json, loader->builder));
        } else if (table < TABLE_COUNT) {
            buffer_table(loader, table);
        } else if (slice_is(key, "header")) {
            buffer_tree(json, JSON_OBJECT, &loader->header);
        } else if (slice_is(key, "metrics")) {
            buffer_tree(json, JSON_ARRAY, &loader->metrics);
        } else {
            json_skip(json);
        }
    }
}

static struct error *add_metric(struct builder *builder, json_t *fields)
{
    struct profile *profile = builder->profile;
    const char *name, *unit, *basis_name;
    json_int_t counts = METRIC_NONE, decimals = 0;
    int is_default = false;
    json_error_t problem;
    if (json_unpack_ex(fields, &problem, 0, "{s:s, s:s, s:s, s?I, s?I, s?b}", "name", &name, "unit",
                       &unit, "basis", &basis_name, "counts", &counts, "decimals", &decimals,
                       "default", &is_default))
        return error_new(ERROR_BAD_INPUT, "%s", problem.text);
    enum metric_basis basis = 0;
    while (basis <= BASIS_EXACT && strcmp(basis_name, metric_basis_names[basis]) != 0)
        basis++;
    if (basis > BASIS_EXACT)
        return error_new(ERROR_BAD_INPUT, "'%s' is not a basis", basis_name);
    if ((uint64_t)counts > METRIC_NONE || (uint64_t)decimals > PROFILE_MAX_DECIMALS)
        return error_new(ERROR_BAD_INPUT, "'counts' or 'decimals' is out of range");
    if (profile_find_metric(profile, name) != METRIC_NONE)
        return error_new(ERROR_BAD_INPUT, "'%s' was already declared", name);
    metric_id metric = builder_metric(builder, slice_of(name), unit, basis);
    profile->metrics[metric].counts = (metric_id)counts;
    profile->metrics[metric].decimals = (uint32_t)decimals;
    if (is_default)
        profile->default_metric = metric;
    return builder_check(builder);
}

/** Checks a column, and turns its references to other tables into rows of the profile. */
static struct error *resolve_column(const struct loader *loader, enum table_id table,
                                    const struct column *column, struct buffered_column *held)
{
    uint64_t *values = held->values.at;
    if (column->type == COLUMN_ROW && column->target != table) {
        const __auto_type row_of = &loader->row_of[column->target];
        for (size_t i = 0; i < held->values.count; i++) {
            if (values[i] >= row_of->count)
                return error_new(ERROR_BAD_INPUT, "there is no row %" PRId64 " of %s",
                                 (int64_t)values[i], profile_tables[column->target].name);
            values[i] = row_of->at[values[i]];
        }
    } else if (column->type != COLUMN_I64 && column->type != COLUMN_ADDRESS) {
        size_t width = column_width(column->type);
        uint64_t most = width == sizeof most ? PROFILE_MAX_VALUE : (UINT64_C(1) << 8 * width) - 1;
        for (size_t i = 0; i < held->values.count; i++)
            if (values[i] > most)
                return error_new(ERROR_BAD_INPUT, "%" PRId64 " is out of range",
                                 (int64_t)values[i]);
    }
    return NULL;
}

/**
 * A thread is born with its program's name, and a recording may see it before it takes its own.
 * The file cannot go back to correct that row, so the two become one here.
 */
static thread_id intern_thread(struct loader *loader, process_id process, int64_t tid,
                               string_id name)
{
    struct profile *profile = loader->builder->profile;
    struct thread_table *threads = &profile->threads;
    if (!loader->is_recording || tid == profile->processes.pid[process])
        return builder_thread(loader->builder, process, tid, profile_slice(profile, name));
    uint64_t *first = map_slot(&loader->first_row_of_thread, (uint64_t)tid << 32 ^ process);
    if (*first && threads->name[*first] == profile->processes.name[process] && name)
        threads->name[*first] = name;
    if (*first && threads->name[*first] == name)
        return (thread_id)*first;
    thread_id row = builder_thread(loader->builder, process, tid, profile_slice(profile, name));
    *first = *first ?: row;
    return row;
}

/** Adds a row of a table that others refer to. Its cells are in the order of the schema. */
static uint32_t intern_row(struct loader *loader, enum table_id table, const uint64_t *cell)
{
    struct builder *builder = loader->builder;
    // Strings that are already in the profile are only looked up, so they do not move.
    const struct profile *profile = builder->profile;
    switch (table) {
    case TABLE_MODULES:
        return builder_module(builder, profile_slice(profile, cell[0]),
                              profile_slice(profile, cell[1]));
    case TABLE_FUNCTIONS:
        return builder_function(
            builder, (struct function_row){ cell[0], cell[1], cell[2], cell[3], cell[4], cell[5] });
    case TABLE_FRAMES:
        return builder_frame(
            builder, (struct frame_row){ cell[0], cell[1], cell[2], cell[3], cell[4], cell[5] });
    case TABLE_PROCESSES:
        return builder_process(builder, (int64_t)cell[1], profile_slice(profile, cell[0]));
    default:
        return intern_thread(loader, cell[2], (int64_t)cell[1], cell[0]);
    }
}

static void intern_rows(struct loader *loader, enum table_id table, size_t rows)
{
    const struct buffered_column *columns = loader->tables[table].columns;
    for (size_t row = 0; row < rows; row++) {
        uint64_t cells[MAX_NAMED_COLUMNS] = { 0 };
        for (size_t i = 0; i < profile_tables[table].column_count; i++)
            cells[i] = columns[i].values.at[row];
        vec_push(&loader->row_of[table], intern_row(loader, table, cells));
    }
}

static struct error *intern_stacks(struct loader *loader, size_t rows)
{
    const struct buffered_column *columns = loader->tables[TABLE_STACKS].columns;
    const uint64_t *parent = columns[0].values.at, *frame = columns[1].values.at;
    __auto_type stack_of = &loader->row_of[TABLE_STACKS];
    for (size_t row = 0; row < rows; row++) {
        if (parent[row] >= stack_of->count)
            return error_new(ERROR_BAD_INPUT, "stack %zu comes before its parent", stack_of->count);
        vec_push(stack_of, builder_stack(loader->builder, stack_of->at[parent[row]], frame[row]));
    }
    return NULL;
}

static struct error *append_rows(struct loader *loader, enum table_id table, size_t rows)
{
    struct profile *profile = loader->builder->profile;
    uint32_t first = table_row_count(profile, table);
    if (rows > INT32_MAX - first)
        return error_new(ERROR_LIMIT, "a profile holds at most 2^31 %s",
                         profile_tables[table].name);
    table_resize(profile, table, first + rows);
    for (size_t i = 0; i < table_column_count(profile, table); i++) {
        struct column column = table_column(table, i);
        const uint64_t *values = loader->tables[table].columns[i].values.at;
        for (size_t row = 0; row < rows; row++)
            column_set(profile, &column, first + row, values[row]);
    }
    return NULL;
}

static struct error *add_table(struct loader *loader, enum table_id table)
{
    struct profile *profile = loader->builder->profile;
    struct buffered_table *held = &loader->tables[table];
    const struct table *spec = &profile_tables[table];
    size_t rows = held->columns[0].values.count;
    if (held->weight_count && held->weight_count != profile->metric_count)
        return error_new(ERROR_BAD_INPUT, "%s.weights: has %zu columns for %u metrics", spec->name,
                         held->weight_count, profile->metric_count);
    held->weight_count = 0;
    for (size_t i = 0; i < table_column_count(profile, table); i++) {
        struct column column = table_column(table, i);
        struct buffered_column *cells = &held->columns[i];
        if (!cells->is_present)
            vec_resize(&cells->values, rows);
        else if (column.offset == offsetof(struct profile, samples.time))
            profile->has_times = true;
        if (cells->values.count != rows)
            return error_new(ERROR_BAD_INPUT, "%s.%s: has %zu rows, and %s has %zu", spec->name,
                             column.name, cells->values.count, spec->columns[0].name, rows);
        TRY(error_wrap(resolve_column(loader, table, &column, cells), "%s.%s", spec->name,
                       column.name));
        cells->is_present = false;
        cells->values.count = 0; // The cells stay where they are until the next chunk.
    }
    if (table == TABLE_STACKS)
        return intern_stacks(loader, rows);
    if (!spec->has_none_row)
        return append_rows(loader, table, rows);
    intern_rows(loader, table, rows);
    return NULL;
}

static struct error *add_chunk(struct loader *loader)
{
    AUTO(json_decref) json_t *header = TAKE(loader->header);
    AUTO(json_decref) json_t *metrics = TAKE(loader->metrics);
    json_object_update(loader->builder->profile->header, header);
    for (size_t i = 0; i < json_array_size(metrics); i++)
        TRY(error_wrap(add_metric(loader->builder, json_array_get(metrics, i)), "metric %zu", i));
    for (enum table_id table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++)
        TRY(add_table(loader, table));
    return builder_check(loader->builder);
}

static void read_chunks(struct loader *loader)
{
    struct json_reader *json = loader->json;
    size_t number = 0;
    json_each_item (json) {
        if (loader->error) {
            json_skip(json);
            continue;
        }
        json_peek(json);
        uint64_t line = json->newlines + 1;
        buffer_chunk(loader);
        if (!json->error)
            loader->error =
                error_wrap(add_chunk(loader), "line %" PRIu64 ", chunk %zu", line, ++number);
    }
}

static struct error *fireside_read(struct import *import)
{
    AUTO(json_reader_deinit) struct json_reader json = json_document_open(import);
    AUTO(loader_destroy) struct loader *loader = NEW(struct loader);
    loader->json = &json;
    loader->builder = import->builder;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        vec_push(&loader->row_of[table], 0);

    AUTO(json_decref) json_t *header = NULL;
    int64_t version = 0;
    json_each_member (key, &json) {
        if (slice_is(key, "version"))
            json_read_integer(&json, &version);
        else if (slice_is(key, "header"))
            buffer_tree(&json, JSON_OBJECT, &header);
        else if (slice_is(key, "chunks"))
            read_chunks(loader);
        else
            json_skip(&json);
        loader->is_recording = json_object_get(header, "engine");
        if (version > PROFILE_FORMAT_VERSION)
            return error_new(ERROR_BAD_INPUT,
                             "this profile is in version %" PRId64 " of the format, and this "
                             "fireside reads up to version %d; install a newer one",
                             version, PROFILE_FORMAT_VERSION);
    }
    if (loader->error)
        return TAKE(loader->error);
    if (!json.error && version < 1)
        return error_new(ERROR_BAD_INPUT, "this is not a Fireside profile: it has no \"version\"");
    json_object_update_missing(import->builder->profile->header, header);
    return json_document_close(import, &json);
}

static enum confidence fireside_sniff(struct slice head)
{
    const char *format = json_head_find(head, 1, "format");
    if (format && slice_starts_with(slice_between(format, slice_end(head)), "\"fireside\""))
        return CONFIDENCE_CERTAIN;
    // With its members sorted, the file names itself only after the chunks.
    return json_head_find(head, 1, "chunks") ? CONFIDENCE_LIKELY : CONFIDENCE_NONE;
}

const struct importer fireside_importer = {
    .name = "fireside",
    .summary = "Fireside's own JSON",
    .sniff = fireside_sniff,
    .read = fireside_read,
};
