// Firefox Profiler's processed format, which samply also writes, and Gecko's raw one. A profile's
// threads are held until its closing brace, since what they share may follow them.
#include "import/formats/firefox_tables.h"
#include "import/sample_times.h"

enum { MAX_PROCESS_DEPTH = 8, LATEST_KNOWN_VERSION = 75 };
enum { PHASE_INTERVAL = 1, PHASE_START, PHASE_END };

struct firefox {
    struct builder *builder;
    size_t undefined, negative, rounded;
};

struct buffered_thread {
    struct firefox_tables tables;
    string_id name, process_name;
    struct identity pid, tid;
};

/** One document; in Gecko's format each child process nests another. */
struct process {
    struct firefox *firefox;
    unsigned depth;
    int64_t start_ns, interval_ns;
    string_id cpu_unit;
    struct firefox_tables shared;
    VEC(struct buffered_thread) threads;
};

static void read_sample_units(struct json_reader *json, struct process *process)
{
    json_each_member (key, json) {
        if (slice_is(key, "threadCPUDelta"))
            process->cpu_unit = json_read_name(json, process->firefox->builder);
        else
            json_skip(json);
    }
}

static const char *header_field_of(struct slice key)
{
    static const struct {
        const char *key, *field;
    } fields[] = {
        { "product", "title" },
        { "oscpu", "os" },
        { "CPUName", "cpu" },
        { "arguments", "command" },
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (slice_is(key, fields[i].key))
            return fields[i].field;
    return NULL;
}

static void read_meta(struct json_reader *json, struct process *process)
{
    struct profile *profile = process->firefox->builder->profile;
    int64_t version = 0;
    struct slice text;
    json_each_member (key, json) {
        const char *field = header_field_of(key);
        if (slice_is(key, "interval"))
            json_read_scaled(json, NS_PER_MS, &process->interval_ns);
        else if (slice_is(key, "startTime"))
            json_read_scaled(json, NS_PER_MS, &process->start_ns);
        else if (slice_is(key, "preprocessedProfileVersion"))
            json_read_integer(json, &version);
        else if (slice_is(key, "sampleUnits"))
            read_sample_units(json, process);
        else if (!field || *header_text(profile, field))
            json_skip(json);
        else if (json_is_next(json, VALUE_STRING) && json_read_string(json, &text))
            header_set_text(profile, field, text);
    }
    if (!*header_text(profile, "start"))
        header_set_start(profile, process->start_ns);
    if (process->interval_ns > 0)
        header_set_integer(profile, "interval_ns", process->interval_ns);
    if (version > LATEST_KNOWN_VERSION && !process->depth)
        header_warn(profile,
                    "Firefox's format is known up to version %d, and this file is later; "
                    "some of it may be misread",
                    LATEST_KNOWN_VERSION);
}

static void read_thread(struct json_reader *json, struct process *process)
{
    struct builder *builder = process->firefox->builder;
    struct buffered_thread thread = { 0 };
    json_each_member (key, json) {
        if (slice_is(key, "name"))
            thread.name = json_read_name(json, builder);
        else if (slice_is(key, "processName"))
            thread.process_name = json_read_name(json, builder);
        else if (slice_is(key, "pid"))
            thread.pid = json_read_identity(json, builder);
        else if (slice_is(key, "tid"))
            thread.tid = json_read_identity(json, builder);
        else
            firefox_tables_read_member(&thread.tables, json, builder, key);
    }
    vec_push(&process->threads, thread);
}

/** A cell times `factor`, rounded and bounded. Null is 0. */
static int64_t scaled(double cell, int64_t factor)
{
    double value = isnan(cell) ? 0 : cell * (double)factor;
    return time_add(llround(fmax(-0x1p62, fmin(value, 0x1p62))), 0);
}

/** Where the numbers of a column go. */
struct measure {
    metric_id metric;
    int64_t factor;
};

static struct measure measure_of(struct builder *builder, const char *name, const char *unit,
                                 int64_t factor)
{
    enum metric_basis basis = strcmp(unit, UNIT_SAMPLES) == 0 ? BASIS_COUNTED : BASIS_SCALED;
    return (struct measure){ builder_metric(builder, slice_of(name), unit, basis), factor };
}

static struct measure weight_measure(struct builder *builder, enum firefox_table_id id,
                                     string_id weight_type)
{
    struct slice type = profile_slice(builder->profile, weight_type);
    if (id == FIREFOX_JS_ALLOCATIONS)
        return measure_of(builder, "js_allocations", UNIT_BYTES, 1);
    if (id == FIREFOX_NATIVE_ALLOCATIONS)
        return measure_of(builder, "native_allocations", UNIT_BYTES, 1);
    if (slice_is(type, "bytes"))
        return measure_of(builder, "bytes", UNIT_BYTES, 1);
    if (slice_is(type, "tracing-ms"))
        return measure_of(builder, "time", UNIT_NANOSECONDS, NS_PER_MS);
    return measure_of(builder, "samples", UNIT_SAMPLES, 1);
}

/** Importers from other formats fill the column with zeros, which is not a measurement. */
static struct measure cpu_measure(const struct process *process, const struct firefox_table *table)
{
    struct builder *builder = process->firefox->builder;
    bool is_measured = false;
    vec_each (cell, &table->columns[CELL_CPU_DELTA])
        is_measured |= *cell > 0;
    if (!is_measured || !process->cpu_unit)
        return (struct measure){ METRIC_NONE, 0 };
    int64_t factor = time_unit_ns(profile_slice(builder->profile, process->cpu_unit));
    if (factor)
        return measure_of(builder, "cpu", UNIT_NANOSECONDS, factor);
    return measure_of(builder, "cycles", UNIT_COUNT, 1);
}

/** A row with no weight is one sample. */
static int64_t weight_of(struct firefox *firefox, double cell, struct measure measure)
{
    if (isnan(cell))
        return scaled(1, measure.factor);
    firefox->rounded += measure.factor == 1 && cell != floor(cell);
    return scaled(cell, measure.factor);
}

/** When a thread was sampled. */
struct extent {
    int64_t start, end;
};

static struct extent add_samples(struct process *process, struct buffered_thread *held,
                                 thread_id thread, enum firefox_table_id id)
{
    struct firefox *firefox = process->firefox;
    struct builder *builder = firefox->builder;
    struct profile *profile = builder->profile;
    const struct firefox_table *table = held->tables.tables[id];
    struct extent extent = { INT64_MAX, INT64_MIN };
    if (!firefox_rows(table, CELL_STACK))
        return extent;
    struct measure weights = weight_measure(builder, id, table->weight_type);
    metric_id duration = METRIC_NONE;
    if (profile->metrics[weights.metric].basis == BASIS_COUNTED && process->interval_ns > 0)
        duration = sampled_metrics_add(builder, SLICE("time")).time;
    struct measure cpu = cpu_measure(process, table);
    bool has_deltas = firefox_rows(table, CELL_TIME_DELTA);
    profile->has_times |= has_deltas || firefox_rows(table, CELL_TIME);

    double time_ms = 0;
    for (size_t i = 0; i < firefox_rows(table, CELL_STACK); i++) {
        double moment = firefox_cell(table, has_deltas ? CELL_TIME_DELTA : CELL_TIME, i);
        if (!isnan(moment))
            time_ms = has_deltas ? time_ms + moment : moment;
        double busy = firefox_cell(table, CELL_CPU_DELTA, i);
        int64_t weight = weight_of(firefox, firefox_cell(table, CELL_WEIGHT, i), weights);
        if (weight < 0) {
            firefox->negative += id == FIREFOX_SAMPLES; // Elsewhere it is memory being freed.
            continue;
        }
        struct sample_row sample = {
            .stack = firefox_stack(&held->tables, &process->shared, builder,
                                   firefox_index(table, CELL_STACK, i), &firefox->undefined),
            .thread = thread,
            .time = time_add(process->start_ns, scaled(time_ms, NS_PER_MS)),
            .waiting = cpu.metric != METRIC_NONE && i > 0 && busy == 0,
        };
        uint32_t row = builder_weighted_sample(builder, sample, weights.metric, weight);
        if (duration != METRIC_NONE)
            profile->samples.weight[duration][row] =
                scaled((double)weight * (double)process->interval_ns, 1);
        if (cpu.metric != METRIC_NONE && busy > 0)
            profile->samples.weight[cpu.metric][row] = scaled(busy, cpu.factor);
        extent.start = MIN(extent.start, sample.time);
        extent.end = MAX(extent.end, time_add(sample.time, process->interval_ns));
    }
    return extent;
}

/** Markers that last become spans. They outlive the samples' buffer, so they are cut to fit it. */
static void add_markers(struct process *process, struct buffered_thread *held, thread_id thread,
                        struct extent extent)
{
    struct builder *builder = process->firefox->builder;
    const struct firefox_table *markers = held->tables.tables[FIREFOX_MARKERS];
    struct string_pool *strings = firefox_strings(&held->tables, &process->shared);
    AUTO(map_deinit) struct map opening_row = { 0 };
    for (size_t row = 0; row < firefox_rows(markers, CELL_PHASE); row++) {
        size_t phase = firefox_index(markers, CELL_PHASE, row), first = row;
        size_t name = firefox_index(markers, CELL_NAME, row);
        const uint64_t *opened = map_find(&opening_row, name);
        if (phase == PHASE_END && opened) {
            first = *opened;
            map_remove(&opening_row, name);
        } else if (phase != PHASE_INTERVAL) {
            if (phase == PHASE_START)
                *map_slot(&opening_row, name) = row;
            continue;
        }
        int64_t start = scaled(firefox_cell(markers, CELL_START_TIME, first), NS_PER_MS);
        int64_t end = scaled(firefox_cell(markers, CELL_END_TIME, row), NS_PER_MS);
        start = MAX(extent.start, time_add(process->start_ns, start));
        end = MIN(extent.end, time_add(process->start_ns, end));
        if (start < end)
            builder_span(builder, (struct span_row){ string_pool_intern(strings, builder, name),
                                                     thread, start, end - start, SPAN_REGION, 0 });
    }
}

/** samply tells a reused id from the first by a suffix, as in "1234.1". */
static int64_t number_of(const struct profile *profile, struct identity identity)
{
    struct slice text = profile_slice(profile, identity.name);
    uint64_t number = (uint64_t)identity.number;
    slice_take_decimal(&text, &number);
    return (int64_t)number;
}

static void add_thread(struct process *process, struct buffered_thread *held)
{
    struct builder *builder = process->firefox->builder;
    const struct profile *profile = builder->profile;
    size_t rows = 0;
    for (enum firefox_table_id id = FIREFOX_SAMPLES; id <= FIREFOX_NATIVE_ALLOCATIONS; id++)
        rows += firefox_rows(held->tables.tables[id], CELL_STACK);
    if (!rows)
        return;
    process_id owner = builder_process(builder, number_of(profile, held->pid),
                                       profile_slice(profile, held->process_name));
    thread_id thread = builder_thread(builder, owner, number_of(profile, held->tid),
                                      profile_slice(profile, held->name));
    add_markers(process, held, thread, add_samples(process, held, thread, FIREFOX_SAMPLES));
    add_samples(process, held, thread, FIREFOX_JS_ALLOCATIONS);
    add_samples(process, held, thread, FIREFOX_NATIVE_ALLOCATIONS);
}

static void read_process(struct json_reader *json, struct process *process);

static void read_child(struct json_reader *json, void *context)
{
    const struct process *parent = context;
    if (parent->depth == MAX_PROCESS_DEPTH)
        json_fail(json, "processes are nested more than %d deep", MAX_PROCESS_DEPTH);
    else
        read_process(json,
                     &(struct process){ .firefox = parent->firefox, .depth = parent->depth + 1 });
}

static void read_member(struct json_reader *json, struct process *process, struct slice key)
{
    struct builder *builder = process->firefox->builder;
    if (slice_is(key, "meta")) {
        read_meta(json, process);
    } else if (slice_is(key, "threads")) {
        json_each_item (json) {
            if (json_peek(json) == VALUE_STRING)
                firefox_read_embedded(json, read_child, process);
            else
                read_thread(json, process);
        }
    } else if (slice_is(key, "processes")) {
        json_each_item (json)
            firefox_read_embedded(json, read_child, process);
    } else if (slice_is(key, "profile")) { // As the old performance panel saved it.
        read_child(json, process);
    } else if (slice_is(key, "shared")) {
        json_each_member (inner, json)
            firefox_tables_read_member(&process->shared, json, builder, inner);
    } else {
        firefox_tables_read_member(&process->shared, json, builder, key);
    }
}

static void read_process(struct json_reader *json, struct process *process)
{
    json_each_member (key, json)
        read_member(json, process, key);
    vec_each (thread, &process->threads) {
        add_thread(process, thread);
        firefox_tables_deinit(&thread->tables);
    }
    vec_deinit(&process->threads);
    firefox_tables_deinit(&process->shared);
}

static struct error *firefox_read(struct import *import)
{
    struct firefox firefox = { .builder = import->builder };
    AUTO(json_reader_deinit) struct json_reader json = json_document_open(import);
    read_process(&json, &(struct process){ .firefox = &firefox });
    TRY(json_document_close(import, &json));
    builder_rebase_times(firefox.builder);
    warn_of_undefined(firefox.builder, firefox.undefined);
    warn_of_count(firefox.builder, firefox.rounded, "weights that were rounded to whole numbers");
    warn_of_count(firefox.builder, firefox.negative,
                  "samples left out because their weight is negative, as in a comparison");
    return NULL;
}

static enum confidence firefox_sniff(struct slice head)
{
    unsigned top = json_head_find(head, 1, "profile") ? 2 : 1;
    bool has_meta = json_head_find(head, top, "meta");
    if (has_meta && (json_head_find(head, top + 1, "preprocessedProfileVersion") ||
                     json_head_find(head, top + 1, "stackwalk")))
        return CONFIDENCE_CERTAIN;
    // Libraries, counters or threads may fill the head before "meta" comes.
    if ((has_meta && json_head_find(head, top + 1, "interval")) ||
        json_head_find(head, top + 2, "breakpadId") || json_head_find(head, top, "counters") ||
        json_head_find(head, top + 2, "frameTable") || json_head_find(head, top + 2, "markers") ||
        json_head_find(head, top + 2, "stackTable") || json_head_find(head, top + 1, "stringArray"))
        return CONFIDENCE_LIKELY;
    return CONFIDENCE_NONE;
}

const struct importer firefox_importer = {
    .name = "firefox",
    .summary = "Firefox Profiler's JSON, from Firefox or samply",
    .sniff = firefox_sniff,
    .read = firefox_read,
};
