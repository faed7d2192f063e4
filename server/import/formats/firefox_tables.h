// The tables of a Firefox profile, held as written. The processed format stores them as columns and
// Gecko's as rows under a schema; versions differ in which columns exist and in whether a thread
// or the whole profile owns a table, so readers ask for what is there and never for a version.
#pragma once

#include <math.h>

#include "import/id_tables.h"
#include "import/json_document.h"

enum firefox_table_id {
    FIREFOX_SAMPLES,
    FIREFOX_JS_ALLOCATIONS,
    FIREFOX_NATIVE_ALLOCATIONS,
    FIREFOX_MARKERS,
    FIREFOX_STACKS,
    FIREFOX_FRAMES,
    FIREFOX_FUNCTIONS,
    FIREFOX_RESOURCES,
    FIREFOX_SYMBOLS,
    FIREFOX_SOURCES,
    FIREFOX_TABLE_COUNT,
};

enum firefox_column {
    CELL_ADDRESS,
    CELL_CPU_DELTA,
    CELL_END_TIME,
    CELL_FILE_NAME,
    CELL_FLAGS,
    CELL_FRAME,
    CELL_FUNCTION,
    CELL_INLINE_DEPTH,
    CELL_LIBRARY,
    CELL_LINE,
    CELL_LOCATION,
    CELL_NAME,
    CELL_PHASE,
    CELL_PREFIX,
    CELL_PREFIX_OFFSET,
    CELL_RESOURCE,
    CELL_SOURCE,
    CELL_STACK,
    CELL_START_TIME,
    CELL_SYMBOL,
    CELL_TIME,
    CELL_TIME_DELTA,
    CELL_WEIGHT,
    FIREFOX_COLUMN_COUNT,
};

typedef VEC(double) firefox_cells;

struct firefox_table {
    firefox_cells columns[FIREFOX_COLUMN_COUNT];
    string_id weight_type;
};

/** Gecko gives where it was mapped; the processed format's addresses are already its own. */
struct firefox_library {
    module_id module;
    uint64_t start, end, offset;
};
typedef VEC(struct firefox_library) firefox_libraries;

/** What one thread holds, or what all share. A zeroed one is empty. */
struct firefox_tables {
    struct firefox_table *tables[FIREFOX_TABLE_COUNT]; // Null if absent.
    struct string_pool strings;
    firefox_libraries libraries;
    VEC(stack_id) stacks; // For each row of FIREFOX_STACKS, once resolved.
};

/** Reads the member if it is a table, the strings or the libraries, and otherwise skips it. */
void firefox_tables_read_member(struct firefox_tables *tables, struct json_reader *json,
                                struct builder *builder, struct slice key);
void firefox_tables_deinit(struct firefox_tables *tables);

/**
 * The stack in a row of the thread's table, or else of the shared one. Counts the references that
 * lead nowhere in `undefined`.
 */
stack_id firefox_stack(struct firefox_tables *thread, struct firefox_tables *shared,
                       struct builder *builder, size_t row, size_t *undefined);

static inline struct string_pool *firefox_strings(struct firefox_tables *thread,
                                                  struct firefox_tables *shared)
{
    return thread->strings.strings.count ? &thread->strings : &shared->strings;
}

static inline size_t firefox_rows(const struct firefox_table *table, enum firefox_column column)
{
    return table ? table->columns[column].count : 0;
}

/** NAN for a cell that is null or absent. */
static inline double firefox_cell(const struct firefox_table *table, enum firefox_column column,
                                  size_t row)
{
    return row < firefox_rows(table, column) ? table->columns[column].at[row] : NAN;
}

#define FIREFOX_NONE SIZE_MAX

/** A row number, a line or an address. Null, -1 and absent cells are FIREFOX_NONE. */
static inline size_t firefox_index(const struct firefox_table *table, enum firefox_column column,
                                   size_t row)
{
    double cell = firefox_cell(table, column, row);
    return cell >= 0 && cell < 0x1p64 ? (size_t)cell : FIREFOX_NONE;
}

/** Early versions of Gecko's format hold some parts as JSON inside a string. This reads either
 * spelling. */
void firefox_read_embedded(struct json_reader *json,
                           void (*read)(struct json_reader *json, void *context), void *context);
