#include "fireside/profile/builder.h"

#include "fireside/base/units.h"
#include "fireside/profile/schema.h"

/** A row looked for in one of the profile's tables. */
struct lookup {
    const struct profile *profile;
    const void *row;
};

static void fail(struct builder *builder, struct error *error)
{
    if (builder->error)
        error_free(error);
    else
        builder->error = error;
}

struct error *builder_check(struct builder *builder)
{
    const struct error *error = builder->error;
    return error ? error_new(error->kind, "%s", error->message) : NULL;
}

/** Adds a row whose columns the caller then fills. `size` is the table's count and capacity. */
static inline uint32_t append(struct builder *builder, enum table_id table, uint32_t *size)
{
    if (size[0] == INT32_MAX) {
        fail(builder,
             error_new(ERROR_LIMIT, "a profile holds at most 2^31 %s", profile_tables[table].name));
        return 0;
    }
    if (size[0] == size[1])
        table_reserve(builder->profile, table, size[0] + 1);
    return size[0]++;
}

static uint32_t append_to(struct builder *builder, enum table_id table)
{
    return append(builder, table, table_size(builder->profile, table));
}

static string_id append_string(struct string_table *strings, struct slice text)
{
    if (strings->count + 2 > strings->capacity) {
        strings->capacity = (uint32_t)vec_next_capacity(strings->capacity, strings->count + 2);
        strings->start = mem_resize(strings->start, strings->capacity, sizeof *strings->start);
    }
    uint64_t start = strings->count ? strings->start[strings->count] : 0;
    uint64_t end = start + text.length + 1;
    if (end > strings->byte_capacity) {
        strings->byte_capacity = vec_next_capacity(strings->byte_capacity, end);
        strings->bytes = mem_resize(strings->bytes, strings->byte_capacity, 1);
    }
    memcpy(strings->bytes + start, text.at, text.length);
    strings->bytes[end - 1] = '\0';
    strings->start[strings->count] = start;
    strings->start[strings->count + 1] = end;
    return strings->count++;
}

struct builder *builder_create(void)
{
    struct builder *builder = NEW(struct builder);
    builder->max_depth = PROFILE_MAX_DEPTH;
    builder->max_name_bytes = PROFILE_MAX_NAME_BYTES;
    struct profile *profile = builder->profile = profile_retain(NEW(struct profile));
    profile->header = json_object();
    append_string(&profile->strings, SLICE(""));
    for (enum table_id table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++)
        table_resize(profile, table, profile_tables[table].has_none_row);
    vec_push(&builder->first_child, 0);
    return builder;
}

void builder_destroy(struct builder *builder)
{
    struct row_index *indexes[] = {
        &builder->strings, &builder->modules,   &builder->functions, &builder->frames,
        &builder->stacks,  &builder->processes, &builder->threads,
    };
    for (size_t i = 0; i < COUNT_OF(indexes); i++)
        row_index_deinit(indexes[i]);
    map_deinit(&builder->mended_strings);
    vec_deinit(&builder->first_child);
    vec_deinit(&builder->plain_frame_of_name);
    profile_release(builder->profile);
    error_free(builder->error);
    free(builder);
}

metric_id builder_metric(struct builder *builder, struct slice name, const char *unit,
                         enum metric_basis basis)
{
    struct profile *profile = builder->profile;
    string_id name_id = builder_string(builder, name);
    for (metric_id metric = 0; metric < profile->metric_count; metric++)
        if (profile->metrics[metric].name == name_id)
            return metric;
    if (profile->metric_count == PROFILE_MAX_METRICS) {
        fail(builder,
             error_new(ERROR_LIMIT, "a profile holds at most %d metrics", PROFILE_MAX_METRICS));
        return 0;
    }
    metric_id metric = profile->metric_count++;
    profile->metrics[metric] =
        (struct metric){ name_id, builder_string(builder, slice_of(unit)), basis, METRIC_NONE, 0 };
    profile->samples.weight[metric] = NEW_ARRAY(int64_t, profile->samples.capacity);
    profile->edges.weight[metric] = NEW_ARRAY(int64_t, profile->edges.capacity);
    profile->tallies.weight[metric] = NEW_ARRAY(int64_t, profile->tallies.capacity);
    return metric;
}

static inline bool string_equals(const void *key, uint32_t row)
{
    const struct lookup *lookup = key;
    return slice_equals(profile_slice(lookup->profile, row), *(const struct slice *)lookup->row);
}

static inline uint32_t *string_slot(struct builder *builder, struct slice text)
{
    return row_index_slot(&builder->strings, hash_bytes(text.at, text.length), string_equals,
                          &(struct lookup){ builder->profile, &text });
}

string_id builder_string(struct builder *builder, struct slice text)
{
    if (!text.length)
        return 0;
    if (text.length > builder->max_name_bytes) {
        fail(builder, error_new(ERROR_LIMIT,
                                "a name of %s bytes passes the limit of %s; raise it with "
                                "--max-name",
                                format_count((int64_t)text.length).text,
                                format_bytes(builder->max_name_bytes).text));
        return 0;
    }
    uint32_t *slot = string_slot(builder, text);
    if (*slot)
        return *slot;
    if (utf8_is_clean(text))
        return *slot = append_string(&builder->profile->strings, text);
    builder->strings.count--; // The slot stays free.
    uint64_t *known = map_slot(&builder->mended_strings, hash_bytes(text.at, text.length));
    if (!*known) {
        AUTO(free) char *mended = utf8_mend(text);
        slot = string_slot(builder, slice_of(mended));
        *known = *slot = *slot ?: append_string(&builder->profile->strings, slice_of(mended));
    }
    return (string_id)*known;
}

/** The kernel keeps 15 bytes of a thread's name, wherever in a character that falls. */
static string_id task_name(struct builder *builder, struct slice name)
{
    return builder_string(builder, name.length == 15 ? utf8_trim_cut(name) : name);
}

/** A row of a table that is interned seldom enough to go through the schema. */
struct generic_row {
    enum table_id table;
    uint64_t values[3];
};

static bool generic_equals(const void *key, uint32_t row)
{
    const struct lookup *lookup = key;
    const struct generic_row *wanted = lookup->row;
    const struct table *table = &profile_tables[wanted->table];
    for (size_t i = 0; i < table->column_count; i++)
        if (column_get(lookup->profile, &table->columns[i], row) != wanted->values[i])
            return false;
    return true;
}

static uint32_t intern(struct builder *builder, struct row_index *index, struct generic_row row)
{
    uint32_t *slot = row_index_slot(index, hash_bytes(row.values, sizeof row.values),
                                    generic_equals, &(struct lookup){ builder->profile, &row });
    if (!*slot) {
        *slot = append_to(builder, row.table);
        const struct table *table = &profile_tables[row.table];
        for (size_t i = 0; i < table->column_count; i++)
            column_set(builder->profile, &table->columns[i], *slot, row.values[i]);
    }
    return *slot;
}

module_id builder_module(struct builder *builder, struct slice path, struct slice build_id)
{
    string_id path_id = builder_string(builder, path);
    if (!path_id)
        return 0;
    struct generic_row row = { TABLE_MODULES, { path_id, builder_string(builder, build_id) } };
    return intern(builder, &builder->modules, row);
}

process_id builder_process(struct builder *builder, int64_t pid, struct slice name)
{
    struct generic_row row = { TABLE_PROCESSES, { task_name(builder, name), (uint64_t)pid } };
    return intern(builder, &builder->processes, row);
}

thread_id builder_thread(struct builder *builder, process_id process, int64_t tid,
                         struct slice name)
{
    struct generic_row row = { TABLE_THREADS,
                               { task_name(builder, name), (uint64_t)tid, process } };
    return intern(builder, &builder->threads, row);
}

static inline uint64_t pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline bool function_equals(const void *key, uint32_t id)
{
    const struct lookup *lookup = key;
    const struct function_table *functions = &lookup->profile->functions;
    const struct function_row *row = lookup->row;
    return functions->name[id] == row->name && functions->module[id] == row->module &&
           functions->file[id] == row->file && functions->line[id] == row->line &&
           functions->signature[id] == row->signature;
}

function_id builder_function(struct builder *builder, struct function_row row)
{
    struct function_table *functions = &builder->profile->functions;
    uint64_t hash = hash_combine(pair(row.name, row.module),
                                 pair(row.file, row.line) + pair(row.signature, row.signature));
    uint32_t *slot = row_index_slot(&builder->functions, hash, function_equals,
                                    &(struct lookup){ builder->profile, &row });
    if (!*slot) {
        function_id id = *slot = append_to(builder, TABLE_FUNCTIONS);
        functions->name[id] = row.name;
        functions->module[id] = row.module;
        functions->file[id] = row.file;
        functions->line[id] = row.line;
        functions->signature[id] = row.signature;
        functions->flags[id] = functions->display[id] = 0;
    }
    functions->flags[*slot] |= row.flags;
    return *slot;
}

static inline bool frame_equals(const void *key, uint32_t id)
{
    const struct lookup *lookup = key;
    const struct frame_table *frames = &lookup->profile->frames;
    const struct frame_row *row = lookup->row;
    return frames->function[id] == row->function && frames->address[id] == row->address &&
           frames->offset[id] == row->offset && frames->file[id] == row->file &&
           frames->line[id] == row->line && frames->inlined[id] == row->inlined;
}

frame_id builder_frame(struct builder *builder, struct frame_row row)
{
    struct frame_table *frames = &builder->profile->frames;
    uint64_t hash = hash_combine(hash_combine(pair(row.function, row.offset), row.address),
                                 pair(row.file, row.line));
    uint32_t *slot = row_index_slot(&builder->frames, hash, frame_equals,
                                    &(struct lookup){ builder->profile, &row });
    if (!*slot) {
        frame_id id = *slot = append_to(builder, TABLE_FRAMES);
        frames->function[id] = row.function;
        frames->address[id] = row.address;
        frames->offset[id] = row.offset;
        frames->file[id] = row.file;
        frames->line[id] = row.line;
        frames->inlined[id] = row.inlined;
    }
    return *slot;
}

frame_id builder_plain_frame(struct builder *builder, struct slice name)
{
    string_id id = builder_string(builder, name);
    if (id >= builder->plain_frame_of_name.count)
        vec_resize(&builder->plain_frame_of_name, id + 1);
    frame_id *frame = &builder->plain_frame_of_name.at[id];
    if (!*frame) {
        function_id function = builder_function(builder, (struct function_row){ .name = id });
        *frame = builder_frame(builder, (struct frame_row){ .function = function });
    }
    return *frame;
}

static inline bool stack_equals(const void *key, uint32_t id)
{
    const struct lookup *lookup = key;
    const struct stack_table *stacks = &lookup->profile->stacks;
    return pair(stacks->parent[id], stacks->frame[id]) == *(const uint64_t *)lookup->row;
}

stack_id builder_stack(struct builder *builder, stack_id parent, frame_id frame)
{
    // Most nodes have one child, so only later children pay for a hash table's cache misses.
    struct stack_table *stacks = &builder->profile->stacks;
    stack_id *slot = &builder->first_child.at[parent];
    if (*slot && stacks->frame[*slot] != frame) {
        uint64_t key = pair(parent, frame);
        slot = row_index_slot(&builder->stacks, hash_u64(key), stack_equals,
                              &(struct lookup){ builder->profile, &key });
    }
    if (*slot)
        return *slot;
    stack_id id = *slot = append(builder, TABLE_STACKS, (uint32_t *)stacks);
    stacks->parent[id] = parent;
    stacks->frame[id] = frame;
    vec_push(&builder->first_child, 0);
    return id;
}

uint32_t builder_sample(struct builder *builder, struct sample_row row)
{
    struct sample_table *samples = &builder->profile->samples;
    uint32_t id = append(builder, TABLE_SAMPLES, (uint32_t *)samples);
    samples->stack[id] = row.stack;
    samples->thread[id] = row.thread;
    samples->time[id] = row.time;
    samples->waiting[id] = row.waiting;
    samples->error[id] = 0;
    for (metric_id metric = 0; metric < builder->profile->metric_count; metric++)
        samples->weight[metric][id] = 0;
    return id;
}

uint32_t builder_weighted_sample(struct builder *builder, struct sample_row row, metric_id metric,
                                 int64_t weight)
{
    uint32_t id = builder_sample(builder, row);
    builder->profile->samples.weight[metric][id] = weight;
    return id;
}

/** Appends a row from a value for each of its columns, in the schema's order; weights are 0. */
static uint32_t append_values(struct builder *builder, enum table_id table, const uint64_t *values)
{
    uint32_t id = append_to(builder, table);
    for (size_t i = 0; i < table_column_count(builder->profile, table); i++) {
        struct column column = table_column(table, i);
        bool is_weight = i >= profile_tables[table].column_count;
        column_set(builder->profile, &column, id, is_weight ? 0 : values[i]);
    }
    return id;
}

uint32_t builder_edge(struct builder *builder, function_id caller, function_id callee,
                      int64_t calls)
{
    return append_values(builder, TABLE_EDGES, (uint64_t[]){ caller, callee, (uint64_t)calls });
}

uint32_t builder_tally(struct builder *builder, function_id function, int64_t calls)
{
    return append_values(builder, TABLE_TALLIES, (uint64_t[]){ function, (uint64_t)calls });
}

void builder_span(struct builder *builder, struct span_row row)
{
    append_values(builder, TABLE_SPANS,
                  (uint64_t[]){ row.name, row.thread, (uint64_t)row.start, (uint64_t)row.duration,
                                row.kind, row.error });
}

void builder_source_line(struct builder *builder, string_id file, uint32_t line, struct slice text)
{
    append_values(builder, TABLE_SOURCES,
                  (uint64_t[]){ file, line, builder_string(builder, text) });
}

void builder_instruction(struct builder *builder, struct instruction_row row)
{
    append_values(builder, TABLE_INSTRUCTIONS,
                  (uint64_t[]){ row.function, row.address, row.text, row.file, row.line });
}

void builder_lifetime(struct builder *builder, struct lifetime_row row)
{
    append_values(builder, TABLE_LIFETIMES,
                  (uint64_t[]){ row.process, row.parent, row.command, (uint64_t)row.start,
                                (uint64_t)row.end });
}
