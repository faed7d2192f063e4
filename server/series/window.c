#include "series/window.h"

#include <inttypes.h>
#include <time.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "codec/protobuf.h"
#include "fireside/base/units.h"
#include "fireside/profile/schema.h"
#include "import/import.h"
#include "series/block_writer.h"
#include "series/range.h"

enum { RAW_COMPRESSION = 1, MAX_KEY_BYTES = 200, MAX_VALUE_BYTES = 2048, YEAR_2000 = 946684800 };
enum { DEFAULT_WINDOW_MS = 10000, MAX_WINDOW_SECONDS = 86400 };
/** It leaves room to add hundreds of such windows, and millions of real ones. */
static const int64_t MAX_WINDOW_TOTAL = INT64_C(1) << 53;

struct error *window_unpack(struct slice bytes, const struct ingest_limits *limits,
                            struct sink *out)
{
    AUTO(input_destroy) struct input *input =
        input_from_memory(bytes, (struct input_limits){ INT64_MAX, INT64_MAX });
    for (struct slice piece; (piece = input_peek(input, 1)).length;
         input_skip(input, piece.length)) {
        if ((int64_t)(out->length + piece.length) > limits->max_bytes)
            return error_new(
                ERROR_LIMIT,
                "decompressed, it is larger than the limit of %s; raise it with --max-window",
                format_bytes((double)limits->max_bytes).text);
        sink_slice(out, piece);
    }
    TRY(input_error(input));
    return input_is_cut_short(input)
               ? error_new(ERROR_BAD_INPUT, "its compressed data is cut short")
               : NULL;
}

/** An importer forgives what a person can be warned of. An agent has nobody to read a warning. */
static struct error *check_whole(const struct profile *profile)
{
    if (header_flag(profile, "cut_short"))
        return error_new(ERROR_BAD_INPUT, "it is cut short");
    // A recording's warnings are about the recording, and not about how it was read.
    bool is_recording = *header_text(profile, "engine");
    for (size_t i = 0; !is_recording && header_warning(profile, i); i++)
        if (!strstr(header_warning(profile, i), "holds no samples"))
            return error_new(ERROR_BAD_INPUT, "only part of it can be read: %s",
                             header_warning(profile, i));
    if (!profile->metric_count || profile->metric_count > BLOCK_MAX_METRICS)
        return error_new(ERROR_BAD_INPUT, "it must have 1 to %d metrics", BLOCK_MAX_METRICS);
    for (metric_id metric = 0; metric < profile->metric_count; metric++)
        if (profile->metrics[metric].decimals ||
            profile_metric_total(profile, metric) > MAX_WINDOW_TOTAL)
            return error_new(ERROR_BAD_INPUT,
                             "its weights in '%s' must be whole numbers that total at most 2^53",
                             profile_metric_name(profile, metric));
    return NULL;
}

struct error *window_check_service(const char *name)
{
    if (strlen(name) <= MAX_SERVICE_BYTES && name[strspn(name, ".")])
        return NULL;
    return error_new(ERROR_USAGE, "a service needs a name of 1 to %d bytes, and not only dots",
                     MAX_SERVICE_BYTES);
}

static struct error *check_labels(json_t *labels)
{
    if (json_object_size(labels) > MAX_SERIES_LABELS)
        return error_new(ERROR_USAGE, "a series has %zu labels, and can have at most %d",
                         json_object_size(labels), MAX_SERIES_LABELS);
    const char *key;
    json_t *value;
    json_object_foreach (labels, key, value)
        if (!*key || strchr(key, '=') || strlen(key) > MAX_KEY_BYTES ||
            json_string_length(value) > MAX_VALUE_BYTES)
            return error_new(ERROR_USAGE,
                             "the label '%.200s' must have a key of 1 to %d bytes with no '=', and "
                             "a value of at most %d",
                             key, MAX_KEY_BYTES, MAX_VALUE_BYTES);
    return NULL;
}

static struct error *find_start(const struct window *window, const struct profile *profile,
                                const struct ingest_limits *limits, int64_t *start)
{
    struct tm parts = { 0 };
    *start = window->start
                 ?: strptime(header_text(profile, "start"), "%FT%T", &parts) ? timegm(&parts)
                                                                             : limits->now;
    if (*start > limits->now + MAX_FUTURE_SECONDS)
        return error_new(ERROR_USAGE,
                         "it starts in the future, %" PRId64
                         " s from now; check the sender's clock",
                         *start - limits->now);
    if (*start < YEAR_2000)
        return error_new(ERROR_USAGE, "it starts before the year 2000; check the sender's clock");
    if (*start < limits->oldest)
        return error_new(ERROR_USAGE, "it is older than the server's --keep");
    return NULL;
}

static const json_t *config_of(const struct window *window, const struct profile *profile,
                               metric_id metric)
{
    return json_object_get(window->metric_config,
                           profile->metric_count == 1 && json_object_get(window->metric_config, "")
                               ? ""
                               : profile_metric_name(profile, metric));
}

static const char *name_of(const struct window *window, const struct profile *profile,
                           metric_id metric)
{
    const char *given = label_value(config_of(window, profile, metric), NULL, "display-name");
    return *given ? given : profile_metric_name(profile, metric);
}

/** A gauge says how things stood, and not what happened during the window. */
static bool is_gauge(const char *name, const json_t *config)
{
    static const char *const prefixes[] = { "inuse_", "goroutine", "threadcreate", "peak-bytes",
                                            "leak-bytes" };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (slice_starts_with(slice_of(name), prefixes[i]))
            return true;
    return strcmp(label_value(config, NULL, "aggregation"), "average") == 0;
}

static struct error *describe_kind(const struct window *window, const struct profile *profile,
                                   json_t *kind)
{
    json_t *metrics = json_array();
    json_object_set_new(kind, "metrics", metrics);
    for (metric_id id = 0; id < profile->metric_count; id++) {
        const json_t *config = config_of(window, profile, id);
        const char *name = name_of(window, profile, id), *unit = profile_metric_unit(profile, id);
        enum metric_basis basis = profile->metrics[id].basis;
        // Folded stacks call every weight a sample.
        if (config && config == json_object_get(window->metric_config, "") &&
            *label_value(config, NULL, "units")) {
            unit = label_value(config, NULL, "units");
            basis = BASIS_SCALED;
        }
        if (kind_find_metric(kind, name) >= 0 || strlen(name) > MAX_KEY_BYTES ||
            strlen(unit) > MAX_KEY_BYTES)
            return error_new(ERROR_BAD_INPUT,
                             "the metric '%.200s' is named twice, or its name or unit is too long",
                             name);
        metric_id counts = profile->metrics[id].counts;
        json_array_append_new(metrics, json_pack("{ss ss ss ss* sb sb}", "name", name, "unit", unit,
                                                 "basis", metric_basis_names[basis], "counts",
                                                 basis != BASIS_SCALED || counts == METRIC_NONE
                                                     ? NULL
                                                     : name_of(window, profile, counts),
                                                 "gauge", is_gauge(name, config), "default",
                                                 id == profile->default_metric));
    }
    if (profile->has_times)
        json_object_set_new(kind, "timed", json_true());
    if (header_integer(profile, "interval_ns") > 0)
        json_object_set_new(kind, "interval_ns",
                            json_integer(header_integer(profile, "interval_ns")));
    if (strcmp(header_text(profile, "mode"), "cpu") == 0 ||
        strcmp(header_text(profile, "mode"), "wall") == 0)
        json_object_set(kind, "mode", json_object_get(profile->header, "mode"));
    return NULL;
}

struct converter {
    const struct window *window;
    const struct profile *profile;
    struct block_writer writer;
    struct map labels_of_thread; // By thread and state: 1 + a text.
    json_t *series;
    uint64_t seed; // Of the ids of series: the service and the kind.
};

static void converter_deinit(struct converter *converter)
{
    block_writer_deinit(&converter->writer);
    map_deinit(&converter->labels_of_thread);
    json_decref(converter->series);
}
DEFINE_AUTO_IN_PLACE(struct converter, converter_deinit)

static uint32_t add_text(struct converter *converter, const json_t *value)
{
    AUTO(free) char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS);
    return block_writer_text(&converter->writer, text);
}

static struct error *add_series(struct converter *converter, json_t *sample_labels, uint32_t *text)
{
    AUTO(json_decref) json_t *all = json_copy(converter->window->labels);
    json_object_update(all, sample_labels);
    TRY(check_labels(all));
    AUTO(free) char *canonical = json_dumps(all, JSON_COMPACT | JSON_SORT_KEYS);
    AUTO(free) char *id = mem_format(
        "%016" PRIx64, XXH3_64bits_withSeed(canonical, strlen(canonical), converter->seed));
    json_object_set_new(converter->series, id, json_string(canonical));
    *text = add_text(converter, sample_labels);
    return NULL;
}

static json_t *labels_of_sample(const struct profile *profile, thread_id thread, bool is_waiting)
{
    // Each of these would make every request a series.
    static const char *const unique[] = { "span_id", "trace_id", "profile_id", "span id",
                                          "local root span id" };
    struct slice name = profile_slice(profile, profile->threads.name[thread]);
    struct slice process =
        profile_slice(profile, profile->processes.name[profile->threads.process[thread]]);
    json_t *labels = json_object();
    while (slice_take_prefix(&name, SAMPLE_LABEL_START)) {
        const char *next = slice_find(name, SAMPLE_LABEL_START) ?: slice_end(name);
        struct slice value = slice_between(name.at, next), key = slice_take_until(&value, '=');
        AUTO(free) char *key_text = mem_strndup(key.at, key.length);
        json_object_set_new(labels, key_text, json_text(value));
        name = slice_between(next, slice_end(name));
    }
    for (size_t i = 0; i < COUNT_OF(unique); i++)
        json_object_del(labels, unique[i]);
    if (name.length)
        json_object_set_new(labels, "thread", json_text(name));
    if (process.length)
        json_object_set_new(labels, "process", json_text(process));
    if (is_waiting)
        json_object_set_new(labels, "state", json_string("waiting"));
    return labels;
}

static struct error *add_samples(struct converter *converter, struct record record)
{
    const struct profile *profile = converter->profile;
    const struct sample_table *samples = &profile->samples;
    int64_t last_second = MAX((record.duration_ms + 999) / 1000 - 1, 0);
    record.windows = record.duration_ms = 0;
    for (uint32_t row = 0; row < samples->count; row++) {
        bool weighs = false;
        for (metric_id metric = 0; metric < profile->metric_count; metric++)
            weighs |= (record.totals[metric] = samples->weight[metric][row]) > 0;
        if (!weighs)
            continue;
        uint64_t *labels = map_slot(&converter->labels_of_thread,
                                    (uint64_t)samples->thread[row] << 1 | samples->waiting[row]);
        if (!*labels) {
            AUTO(json_decref) json_t *own =
                labels_of_sample(profile, samples->thread[row], samples->waiting[row]);
            TRY(add_series(converter, own, &record.labels));
            *labels = record.labels + 1;
        }
        record.labels = (uint32_t)*labels - 1;
        record.second =
            MIN(MAX(samples->time[row], 0) / NS_PER_SECOND, MIN(last_second, LONGEST_CUT_WINDOW));
        uint32_t number = block_writer_add(&converter->writer, &record);
        block_writer_add_row(&converter->writer, number, samples->stack[row], record.totals, 1);
    }
    return NULL;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

static struct error *check_depth(const struct stack_table *stacks, uint32_t most)
{
    AUTO(free) uint32_t *depths = NEW_ARRAY(uint32_t, stacks->count);
    for (stack_id stack = 1; stack < stacks->count; stack++)
        if ((depths[stack] = depths[stacks->parent[stack]] + 1) > most)
            return error_new(ERROR_LIMIT, "a stack has more than %s frames",
                             format_count(most).text);
    return NULL;
}

static struct error *read_profile(const struct window *window, struct slice bytes,
                                  struct builder **out)
{
    struct import_options options = import_defaults();
    options.format = window->format;
    options.keeps_sample_labels = true;
    options.uses_one_thread = true; // A worker asks for memory from one thread only.
    options.limits.max_bytes = (int64_t)bytes.length + 1;
    TRY(import_unfinished(bytes, &options, out));
    TRY(check_depth(&(*out)->profile->stacks, options.max_depth));
    return check_whole((*out)->profile);
}

static struct error *convert(const struct window *window, const struct ingest_limits *limits,
                             json_t **facts, struct sink *block)
{
    TRY(window_check_service(window->service));
    AUTO(sink_deinit) struct sink plain = { 0 };
    AUTO(builder_destroy) struct builder *builder = NULL;
    AUTO(json_decref) json_t *kind = json_object();
    AUTO(json_decref) json_t *no_labels = json_object();
    TRY(window_unpack(window->bytes, limits, &plain));
    TRY(read_profile(window, sink_contents(&plain), &builder));
    const struct profile *profile = builder->profile;
    TRY(describe_kind(window, profile, kind));

    AUTO(converter_deinit) struct converter converter = { window, profile,
                                                          .series = json_object() };
    int64_t duration_ms = window->duration_ms ?: header_integer(profile, "duration_ns") / NS_PER_MS;
    struct record record = { .metric_count = profile->metric_count,
                             .windows = 1,
                             .duration_ms = duration_ms > 0 && duration_ms <= MAX_WINDOW_SECONDS *
                                                                                  INT64_C(1000)
                                                ? duration_ms
                                                : DEFAULT_WINDOW_MS };
    TRY(find_start(window, profile, limits, &record.start));
    record.source = add_text(&converter, window->labels);
    record.kind = add_text(&converter, kind);
    converter.seed =
        hash_text(converter.writer.texts.at[record.kind], hash_text(window->service, 0));
    TRY(add_series(&converter, no_labels, &record.labels));
    block_writer_add(&converter.writer, &record);
    TRY(add_samples(&converter, record));
    TRY(block_writer_finish(&converter.writer, profile, RAW_COMPRESSION, block));
    // Two copies of a service may share their labels and their times, so the bytes count too.
    uint64_t source = hash_text(converter.writer.texts.at[record.source], 0);
    AUTO(free) char *key =
        mem_format("%016" PRIx64 " ",
                   XXH3_64bits_withSeed(plain.buffer, plain.length,
                                        (converter.seed ^ source) + (uint64_t)record.start));
    *facts = json_pack("{ss sI sI ss sI sO sO}", "service", window->service, "start", record.start,
                       "until", record.start + (record.duration_ms + 999) / 1000, "key", key,
                       "source", (json_int_t)(source >> 1), "metrics",
                       json_object_get(kind, "metrics"), "series", converter.series);
    return NULL;
}

void window_convert(const struct window *window, const struct ingest_limits *limits,
                    struct sink *out)
{
    AUTO(json_decref) json_t *facts = NULL;
    AUTO(sink_deinit) struct sink block = { 0 };
    AUTO(error_free) struct error *error = error_wrap(convert(window, limits, &facts, &block),
                                                      "a window of '%.200s'", window->service);
    if (error)
        facts =
            json_pack("{so si}", "error", json_text(slice_of(error->message)), "kind", error->kind);
    AUTO(free) char *text = json_dumps(facts, JSON_COMPACT);
    protobuf_write_bytes(out, OUTCOME_FACTS, slice_of(text));
    if (!error)
        protobuf_write_bytes(out, OUTCOME_BLOCK, sink_contents(&block));
}
