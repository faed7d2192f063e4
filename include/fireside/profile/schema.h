// The profile's tables described as data, so that growing, validating, writing, reading and mapping
// them is each one loop. A new column is a field in profile.h and a row in schema.c.
#pragma once

#include "fireside/profile/profile.h"

/** A table refers only to itself and to those before it. */
enum table_id {
    TABLE_STRINGS, // Has no columns; its bytes are handled apart.
    TABLE_MODULES,
    TABLE_FUNCTIONS,
    TABLE_FRAMES,
    TABLE_STACKS,
    TABLE_PROCESSES,
    TABLE_THREADS,
    TABLE_SAMPLES,
    TABLE_EDGES,
    TABLE_TALLIES,
    TABLE_SPANS,
    TABLE_SOURCES,
    TABLE_INSTRUCTIONS,
    TABLE_BRANCHES,
    TABLE_LIFETIMES,
    TABLE_FREES,
    TABLE_MEMORY,
    TABLE_COUNT,
};

enum column_type {
    COLUMN_U8,
    COLUMN_U32,
    COLUMN_ROW,     // 32 bits: a row of the table `target`.
    COLUMN_I64,     // Any value.
    COLUMN_AMOUNT,  // 64 bits, from 0 to PROFILE_MAX_VALUE.
    COLUMN_ADDRESS, // 64 bits; a hex string in JSON.
};

struct column {
    const char *name;
    enum column_type type;
    size_t offset; // Of the column's pointer in struct profile.
    enum table_id target;
};

struct table {
    const char *name;
    size_t offset; // Of the table in struct profile.
    bool has_none_row;
    const struct column *columns;
    size_t column_count;
    size_t weights_offset; // Of its array of weight columns, or 0.
};

extern const struct table profile_tables[TABLE_COUNT];
/** The spelling of each `enum metric_basis` in files and replies. */
extern const char *const metric_basis_names[BASIS_EXACT + 1];

uint32_t table_row_count(const struct profile *profile, enum table_id table);
/** The place of the table's count, which its capacity follows. */
uint32_t *table_size(const struct profile *profile, enum table_id table);
/** Makes room for `count` rows in all. Not for TABLE_STRINGS. */
void table_reserve(struct profile *profile, enum table_id table, uint32_t count);
/** Sets the number of rows; new rows are zero in every column. Not for TABLE_STRINGS. */
void table_resize(struct profile *profile, enum table_id table, uint32_t count);
/** The number of columns, with one for each metric if the table has weights; and each of them. */
size_t table_column_count(const struct profile *profile, enum table_id table);
struct column table_column(enum table_id table, size_t index);

size_t column_width(enum column_type type);
/** The place of the column's pointer. */
void **column_data(const struct profile *profile, const struct column *column);
uint64_t column_get(const struct profile *profile, const struct column *column, uint32_t row);
void column_set(struct profile *profile, const struct column *column, uint32_t row, uint64_t value);
