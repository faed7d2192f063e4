#include "import/formats/firefox_tables.h"

static const char *const table_names[FIREFOX_TABLE_COUNT] = {
    [FIREFOX_SAMPLES] = "samples",
    [FIREFOX_JS_ALLOCATIONS] = "jsAllocations",
    [FIREFOX_NATIVE_ALLOCATIONS] = "nativeAllocations",
    [FIREFOX_MARKERS] = "markers",
    [FIREFOX_STACKS] = "stackTable",
    [FIREFOX_FRAMES] = "frameTable",
    [FIREFOX_FUNCTIONS] = "funcTable",
    [FIREFOX_RESOURCES] = "resourceTable",
    [FIREFOX_SYMBOLS] = "nativeSymbols",
    [FIREFOX_SOURCES] = "sources",
};

static const struct {
    const char *name;
    enum firefox_column column;
} column_names[] = {
    { "address", CELL_ADDRESS },
    { "endTime", CELL_END_TIME },
    { "fileName", CELL_FILE_NAME },
    { "filename", CELL_FILE_NAME },
    { "flags", CELL_FLAGS },
    { "frame", CELL_FRAME },
    { "func", CELL_FUNCTION },
    { "inlineDepth", CELL_INLINE_DEPTH },
    { "lib", CELL_LIBRARY },
    { "line", CELL_LINE },
    { "lineNumber", CELL_LINE },
    { "location", CELL_LOCATION },
    { "name", CELL_NAME },
    { "nativeSymbol", CELL_SYMBOL },
    { "phase", CELL_PHASE },
    { "prefix", CELL_PREFIX },
    { "prefixOffset", CELL_PREFIX_OFFSET },
    { "resource", CELL_RESOURCE },
    { "source", CELL_SOURCE },
    { "stack", CELL_STACK },
    { "startTime", CELL_START_TIME },
    { "threadCPUDelta", CELL_CPU_DELTA },
    { "time", CELL_TIME },
    { "timeDeltas", CELL_TIME_DELTA },
    { "weight", CELL_WEIGHT },
};

/** Gecko's rows have far fewer cells. */
enum { MAX_ROW_CELLS = 16 };

static firefox_cells *column_named(struct firefox_table *table, struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(column_names); i++)
        if (slice_is(name, column_names[i].name))
            return &table->columns[column_names[i].column];
    return NULL;
}

static double read_cell(struct json_reader *json)
{
    struct decimal number;
    return json_try_number(json, &number) ? decimal_to_double(number) : NAN;
}

static void read_column(struct json_reader *json, firefox_cells *cells)
{
    json_each_item (json) {
        double cell = read_cell(json);
        if (!json->error)
            vec_push(cells, cell);
    }
}

/** Rows as Gecko writes them, kept by position until the schema is known. */
struct positional {
    firefox_cells cells[MAX_ROW_CELLS];
    firefox_cells *column_at[MAX_ROW_CELLS];
    size_t rows;
};

static void read_schema(struct json_reader *json, struct firefox_table *table,
                        struct positional *held)
{
    json_each_member (key, json) {
        firefox_cells *column = column_named(table, key);
        double position = read_cell(json);
        if (position >= 0 && position < MAX_ROW_CELLS)
            held->column_at[(size_t)position] = column;
    }
}

/** Rows leave out their trailing nulls. */
static void read_row(struct json_reader *json, struct positional *held)
{
    double row[MAX_ROW_CELLS];
    size_t count = 0;
    json_each_item (json) {
        double cell = read_cell(json);
        if (count < MAX_ROW_CELLS)
            row[count++] = cell;
    }
    if (json->error)
        return;
    for (size_t i = 0; i < count; i++) {
        while (held->cells[i].count < held->rows)
            vec_push(&held->cells[i], NAN);
        vec_push(&held->cells[i], row[i]);
    }
    held->rows++;
}

/** In the processed format's markers, "data" is a column of payloads. */
static void read_rows(struct json_reader *json, struct positional *held)
{
    json_each_item (json) {
        if (json_is_next(json, VALUE_ARRAY))
            read_row(json, held);
    }
}

static void read_table(struct json_reader *json, struct builder *builder,
                       struct firefox_table *table)
{
    struct positional held = { 0 };
    json_each_member (key, json) {
        firefox_cells *column = column_named(table, key);
        if (column)
            read_column(json, column);
        else if (slice_is(key, "schema"))
            read_schema(json, table, &held);
        else if (slice_is(key, "data"))
            read_rows(json, &held);
        else if (slice_is(key, "weightType"))
            table->weight_type = json_read_name(json, builder);
        else
            json_skip(json);
    }
    for (size_t i = 0; i < MAX_ROW_CELLS; i++) {
        if (held.column_at[i] && held.cells[i].count) {
            while (held.cells[i].count < held.rows)
                vec_push(&held.cells[i], NAN);
            vec_deinit(held.column_at[i]);
            *held.column_at[i] = held.cells[i];
        } else {
            vec_deinit(&held.cells[i]);
        }
    }
}

struct library_reader {
    firefox_libraries *libraries;
    struct builder *builder;
};

static void read_library(struct json_reader *json, struct library_reader *reader)
{
    struct builder *builder = reader->builder;
    struct firefox_library library = { 0 };
    string_id name = 0, path = 0, code_id = 0, breakpad_id = 0;
    json_each_member (key, json) {
        string_id *text = slice_is(key, "name")         ? &name
                          : slice_is(key, "path")       ? &path
                          : slice_is(key, "codeId")     ? &code_id
                          : slice_is(key, "breakpadId") ? &breakpad_id
                                                        : NULL;
        uint64_t *number = slice_is(key, "start")    ? &library.start
                           : slice_is(key, "end")    ? &library.end
                           : slice_is(key, "offset") ? &library.offset
                                                     : NULL;
        struct decimal given;
        if (text)
            *text = json_read_name(json, builder);
        else if (!number)
            json_skip(json);
        else if (json_read_number(json, &given))
            *number = decimal_bits(given);
    }
    library.module =
        builder_module(builder, profile_slice(builder->profile, path ? path : name),
                       profile_slice(builder->profile, code_id ? code_id : breakpad_id));
    vec_push(reader->libraries, library);
}

static void read_libraries(struct json_reader *json, void *reader)
{
    json_each_item (json)
        read_library(json, reader);
}

void firefox_read_embedded(struct json_reader *json,
                           void (*read)(struct json_reader *json, void *context), void *context)
{
    struct slice text;
    if (json_peek(json) != VALUE_STRING) {
        read(json, context);
    } else if (json_read_string(json, &text)) {
        AUTO(json_reader_deinit) struct json_reader inner = json_reader_of_text(text);
        read(&inner, context);
        if (inner.error)
            json_fail(json, "in the JSON that this string holds, %s", inner.error->message);
    }
}

void firefox_tables_read_member(struct firefox_tables *tables, struct json_reader *json,
                                struct builder *builder, struct slice key)
{
    enum firefox_table_id id = 0;
    while (id < FIREFOX_TABLE_COUNT && !slice_is(key, table_names[id]))
        id++;
    if (id == FIREFOX_SAMPLES && json_peek(json) == VALUE_ARRAY) {
        json_fail(json, "this is Gecko's format from before version 3, which is not read; record "
                        "again with a later Firefox");
    } else if (id < FIREFOX_TABLE_COUNT) {
        if (!json_is_next(json, VALUE_OBJECT))
            return;
        if (!tables->tables[id])
            tables->tables[id] = NEW(struct firefox_table);
        read_table(json, builder, tables->tables[id]);
    } else if (slice_is(key, "stringArray") || slice_is(key, "stringTable")) {
        json_each_item (json) {
            struct slice text = SLICE("");
            json_read_string(json, &text);
            string_pool_add(&tables->strings, text);
        }
    } else if (slice_is(key, "libs")) {
        firefox_read_embedded(json, read_libraries,
                              &(struct library_reader){ &tables->libraries, builder });
    } else {
        json_skip(json);
    }
}

void firefox_tables_deinit(struct firefox_tables *tables)
{
    for (enum firefox_table_id id = 0; id < FIREFOX_TABLE_COUNT; id++) {
        for (size_t i = 0; tables->tables[id] && i < FIREFOX_COLUMN_COUNT; i++)
            vec_deinit(&tables->tables[id]->columns[i]);
        free(tables->tables[id]);
    }
    string_pool_deinit(&tables->strings);
    vec_deinit(&tables->libraries);
    vec_deinit(&tables->stacks);
}
