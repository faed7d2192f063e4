#include "fireside/profile/schema.h"

#include <sys/mman.h>

#include "fireside/base/vec.h"

// clang-format off
#define COLUMN(table, field, type) { #field, type, offsetof(struct profile, table.field), 0 }
#define ROW_OF(table, field, target) { #field, COLUMN_ROW, offsetof(struct profile, table.field), target }
#define TABLE(table, none_row, weights) \
    { #table, offsetof(struct profile, table), none_row, table, COUNT_OF(table), weights }
#define WEIGHTS(table) offsetof(struct profile, table.weight)
// clang-format on

static const struct column modules[] = {
    ROW_OF(modules, path, TABLE_STRINGS),
    ROW_OF(modules, build_id, TABLE_STRINGS),
};
static const struct column functions[] = {
    ROW_OF(functions, name, TABLE_STRINGS),    ROW_OF(functions, module, TABLE_MODULES),
    ROW_OF(functions, file, TABLE_STRINGS),    COLUMN(functions, line, COLUMN_U32),
    COLUMN(functions, flags, COLUMN_U8),       ROW_OF(functions, signature, TABLE_STRINGS),
    ROW_OF(functions, display, TABLE_STRINGS),
};
static const struct column frames[] = {
    ROW_OF(frames, function, TABLE_FUNCTIONS), COLUMN(frames, address, COLUMN_ADDRESS),
    COLUMN(frames, offset, COLUMN_U32),        ROW_OF(frames, file, TABLE_STRINGS),
    COLUMN(frames, line, COLUMN_U32),          COLUMN(frames, inlined, COLUMN_U8),
};
static const struct column stacks[] = {
    ROW_OF(stacks, parent, TABLE_STACKS),
    ROW_OF(stacks, frame, TABLE_FRAMES),
};
static const struct column processes[] = {
    ROW_OF(processes, name, TABLE_STRINGS),
    COLUMN(processes, pid, COLUMN_I64),
};
static const struct column threads[] = {
    ROW_OF(threads, name, TABLE_STRINGS),
    COLUMN(threads, tid, COLUMN_I64),
    ROW_OF(threads, process, TABLE_PROCESSES),
};
static const struct column samples[] = {
    ROW_OF(samples, stack, TABLE_STACKS), ROW_OF(samples, thread, TABLE_THREADS),
    COLUMN(samples, time, COLUMN_AMOUNT), COLUMN(samples, waiting, COLUMN_U8),
    COLUMN(samples, error, COLUMN_U8),
};
static const struct column edges[] = {
    ROW_OF(edges, caller, TABLE_FUNCTIONS),
    ROW_OF(edges, callee, TABLE_FUNCTIONS),
    COLUMN(edges, calls, COLUMN_AMOUNT),
};
static const struct column tallies[] = {
    ROW_OF(tallies, function, TABLE_FUNCTIONS),
    COLUMN(tallies, calls, COLUMN_AMOUNT),
};
static const struct column spans[] = {
    ROW_OF(spans, name, TABLE_STRINGS),  ROW_OF(spans, thread, TABLE_THREADS),
    COLUMN(spans, start, COLUMN_AMOUNT), COLUMN(spans, duration, COLUMN_AMOUNT),
    COLUMN(spans, kind, COLUMN_U8),      ROW_OF(spans, error, TABLE_STRINGS),
};
static const struct column sources[] = {
    ROW_OF(sources, file, TABLE_STRINGS),
    COLUMN(sources, line, COLUMN_U32),
    ROW_OF(sources, text, TABLE_STRINGS),
};
static const struct column instructions[] = {
    ROW_OF(instructions, function, TABLE_FUNCTIONS), COLUMN(instructions, address, COLUMN_ADDRESS),
    ROW_OF(instructions, text, TABLE_STRINGS),       ROW_OF(instructions, file, TABLE_STRINGS),
    COLUMN(instructions, line, COLUMN_U32),
};
static const struct column branches[] = {
    ROW_OF(branches, from, TABLE_FRAMES),
    ROW_OF(branches, to, TABLE_FRAMES),
    { "count", COLUMN_AMOUNT, offsetof(struct profile, branches.taken), 0 },
    COLUMN(branches, mispredicted, COLUMN_AMOUNT),
    COLUMN(branches, executed, COLUMN_AMOUNT),
    COLUMN(branches, loop_entries, COLUMN_AMOUNT),
    COLUMN(branches, loop_trips, COLUMN_AMOUNT),
};
static const struct column lifetimes[] = {
    ROW_OF(lifetimes, process, TABLE_PROCESSES), ROW_OF(lifetimes, parent, TABLE_PROCESSES),
    ROW_OF(lifetimes, command, TABLE_STRINGS),   COLUMN(lifetimes, start, COLUMN_AMOUNT),
    COLUMN(lifetimes, end, COLUMN_AMOUNT),
};
static const struct column frees[] = {
    ROW_OF(frees, stack, TABLE_STACKS),      ROW_OF(frees, thread, TABLE_THREADS),
    COLUMN(frees, allocated, COLUMN_AMOUNT), COLUMN(frees, freed, COLUMN_AMOUNT),
    COLUMN(frees, bytes, COLUMN_AMOUNT),     COLUMN(frees, error, COLUMN_U8),
};
static const struct column memory[] = {
    COLUMN(memory, time, COLUMN_AMOUNT),
    COLUMN(memory, heap, COLUMN_AMOUNT),
    COLUMN(memory, resident, COLUMN_AMOUNT),
};

const struct table profile_tables[TABLE_COUNT] = {
    [TABLE_STRINGS] = { "strings", offsetof(struct profile, strings), true, NULL, 0, 0 },
    [TABLE_MODULES] = TABLE(modules, true, 0),
    [TABLE_FUNCTIONS] = TABLE(functions, true, 0),
    [TABLE_FRAMES] = TABLE(frames, true, 0),
    [TABLE_STACKS] = TABLE(stacks, true, 0),
    [TABLE_PROCESSES] = TABLE(processes, true, 0),
    [TABLE_THREADS] = TABLE(threads, true, 0),
    [TABLE_SAMPLES] = TABLE(samples, false, WEIGHTS(samples)),
    [TABLE_EDGES] = TABLE(edges, false, WEIGHTS(edges)),
    [TABLE_TALLIES] = TABLE(tallies, false, WEIGHTS(tallies)),
    [TABLE_SPANS] = TABLE(spans, false, 0),
    [TABLE_SOURCES] = TABLE(sources, false, 0),
    [TABLE_BRANCHES] = TABLE(branches, false, 0),
    [TABLE_INSTRUCTIONS] = TABLE(instructions, false, 0),
    [TABLE_LIFETIMES] = TABLE(lifetimes, false, 0),
    [TABLE_FREES] = TABLE(frees, false, 0),
    [TABLE_MEMORY] = TABLE(memory, false, 0),
};

const char *const metric_basis_names[] = {
    [BASIS_COUNTED] = "counted",
    [BASIS_SCALED] = "scaled",
    [BASIS_EXACT] = "exact",
};

uint32_t *table_size(const struct profile *profile, enum table_id table)
{
    return (uint32_t *)((char *)profile + profile_tables[table].offset);
}

uint32_t table_row_count(const struct profile *profile, enum table_id table)
{
    return *table_size(profile, table);
}

size_t table_column_count(const struct profile *profile, enum table_id table)
{
    const struct table *spec = &profile_tables[table];
    return spec->column_count + (spec->weights_offset ? profile->metric_count : 0);
}

struct column table_column(enum table_id table, size_t index)
{
    const struct table *spec = &profile_tables[table];
    if (index < spec->column_count)
        return spec->columns[index];
    size_t offset = spec->weights_offset + (index - spec->column_count) * sizeof(int64_t *);
    return (struct column){ "weights", COLUMN_AMOUNT, offset, 0 };
}

void table_reserve(struct profile *profile, enum table_id table, uint32_t count)
{
    uint32_t *capacity = table_size(profile, table) + 1;
    if (count <= *capacity)
        return;
    *capacity = (uint32_t)MIN(vec_next_capacity(*capacity, count), UINT32_MAX);
    for (size_t i = 0; i < table_column_count(profile, table); i++) {
        struct column column = table_column(table, i);
        void **data = column_data(profile, &column);
        *data = mem_resize(*data, *capacity, column_width(column.type));
    }
}

void table_resize(struct profile *profile, enum table_id table, uint32_t count)
{
    uint32_t old_count = table_row_count(profile, table);
    table_reserve(profile, table, count);
    for (size_t i = 0; count > old_count && i < table_column_count(profile, table); i++) {
        struct column column = table_column(table, i);
        size_t width = column_width(column.type);
        memset((char *)*column_data(profile, &column) + old_count * width, 0,
               (count - old_count) * width);
    }
    *table_size(profile, table) = count;
}

size_t column_width(enum column_type type)
{
    return type == COLUMN_U8 ? 1 : type == COLUMN_U32 || type == COLUMN_ROW ? 4 : 8;
}

void **column_data(const struct profile *profile, const struct column *column)
{
    return (void **)((char *)profile + column->offset);
}

uint64_t column_get(const struct profile *profile, const struct column *column, uint32_t row)
{
    const void *data = *column_data(profile, column);
    switch (column_width(column->type)) {
    case 1:
        return ((const uint8_t *)data)[row];
    case 4:
        return ((const uint32_t *)data)[row];
    default:
        return ((const uint64_t *)data)[row];
    }
}

void column_set(struct profile *profile, const struct column *column, uint32_t row, uint64_t value)
{
    void *data = *column_data(profile, column);
    switch (column_width(column->type)) {
    case 1:
        ((uint8_t *)data)[row] = (uint8_t)value;
        break;
    case 4:
        ((uint32_t *)data)[row] = (uint32_t)value;
        break;
    default:
        ((uint64_t *)data)[row] = value;
    }
}

static void free_table(struct profile *profile, enum table_id table)
{
    for (size_t i = 0; i < table_column_count(profile, table); i++) {
        struct column column = table_column(table, i);
        free(*column_data(profile, &column));
    }
}

static void free_columns(struct profile *profile)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        free_table(profile, table);
    free(profile->strings.start);
    free(profile->strings.bytes);
    free(profile->stacks.end);
    free(profile->stacks.function);
}

struct profile *profile_with_own_samples(const struct profile *profile)
{
    struct profile *view = mem_copy(profile, 1, sizeof *profile);
    view->references = 1;
    view->lender = profile_retain(profile);
    view->mapping = view->cache = NULL;
    view->samples.capacity = view->samples.count;
    json_incref(view->header);
    for (size_t i = 0; i < table_column_count(view, TABLE_SAMPLES); i++) {
        struct column column = table_column(TABLE_SAMPLES, i);
        void **data = column_data(view, &column);
        *data = mem_copy(*data, view->samples.count, column_width(column.type));
    }
    return view;
}

void profile_release(struct profile *profile)
{
    if (!profile || atomic_fetch_sub(&profile->references, 1) > 1)
        return;
    if (profile->lender) {
        free_table(profile, TABLE_SAMPLES);
        profile_release(profile->lender);
    } else if (profile->mapping) {
        munmap(profile->mapping, profile->mapping_bytes);
        close_auto(&profile->mapping_fd);
    } else {
        free_columns(profile);
    }
    json_decref(profile->header);
    free(profile);
}
