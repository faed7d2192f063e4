#include "series/merge.h"

#include "fireside/base/tree.h"
#include "fireside/base/units.h"
#include "fireside/profile/schema.h"
#include "import/sample_times.h"
#include "series/block_writer.h"

enum { MAX_TIMED_RECORDS = 20000, MAX_TIMED_BYTES = 8 << 20 };

/** What the records say, read before their rows are. */
struct survey {
    json_t *kind;       // With only what all windows share.
    struct map windows; // By source: twice its windows, plus 1 if it counts.
    int64_t window_count, record_count;
};

static void survey_deinit(struct survey *survey)
{
    json_decref(survey->kind);
    map_deinit(&survey->windows);
}
DEFINE_AUTO_IN_PLACE(struct survey, survey_deinit)

static void keep_shared(json_t *shared, const json_t *kind)
{
    json_t *metrics = json_object_get(shared, "metrics");
    for (size_t i = json_array_size(metrics); i-- > 0;)
        if (kind_find_metric(kind, label_value(json_array_get(metrics, i), NULL, "name")) < 0)
            json_array_remove(metrics, i);
    static const char *const fields[] = { "interval_ns", "mode", "timed" };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!json_equal(json_object_get(shared, fields[i]), json_object_get(kind, fields[i])))
            json_object_del(shared, fields[i]);
}

// A source counts, with all its windows, if any of its samples do. That way a gauge's mean is the
// same however the windows have been rolled up.
static struct error *survey_records(struct scan scan_options, struct survey *out)
{
    AUTO(scan_deinit) struct scan scan = scan_options;
    for (const json_t *last_kind = NULL; scan_next(&scan);) {
        uint64_t *windows = map_slot(&out->windows, (uintptr_t)scan.source);
        *windows = (*windows + 2 * (uint64_t)scan.record.windows) | scan.matches;
        out->record_count += scan.matches;
        if (!scan.matches || scan.kind == last_kind)
            continue;
        last_kind = scan.kind;
        out->kind = out->kind ?: json_deep_copy(scan.kind);
        keep_shared(out->kind, scan.kind);
    }
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&out->windows, &cursor, &entry);)
        out->window_count += entry.value & 1 ? (int64_t)(entry.value >> 1) : 0;
    return TAKE(scan.error);
}

static void declare_metrics(struct builder *builder, const json_t *kind, const char *wanted)
{
    struct profile *profile = builder->profile;
    for (int i = 0; kind_metric(kind, i); i++) {
        const json_t *metric = kind_metric(kind, i);
        enum metric_basis basis = BASIS_COUNTED;
        while (basis < BASIS_EXACT &&
               strcmp(metric_basis_names[basis], label_value(metric, NULL, "basis")) != 0)
            basis++;
        // Even exact counts differ from one stretch of a service's life to the next.
        builder_metric(builder, slice_of(label_value(metric, NULL, "name")),
                       label_value(metric, NULL, "unit"),
                       basis == BASIS_EXACT ? BASIS_SCALED : basis);
    }
    for (metric_id id = 0; id < profile->metric_count; id++) {
        const json_t *metric =
            kind_metric(kind, kind_find_metric(kind, profile_metric_name(profile, id)));
        if (profile->metrics[id].basis == BASIS_SCALED)
            profile->metrics[id].counts =
                profile_find_metric(profile, label_value(metric, NULL, "counts"));
        if (strcmp(profile_metric_name(profile, id), wanted) == 0)
            profile->default_metric = id;
    }
}

struct latest_sample {
    uint32_t group, row;
};

struct merger {
    struct builder *builder;
    struct map group_of_key, row_of_key; // A group is a thread, a state and a time.
    /** By stack: its latest sample, which spares most rows the map. */
    VEC(struct latest_sample) latest;
    bool has_overflowed;
};

static void merger_deinit(struct merger *merger)
{
    builder_destroy(merger->builder);
    map_deinit(&merger->group_of_key);
    map_deinit(&merger->row_of_key);
    vec_deinit(&merger->latest);
}
DEFINE_AUTO_IN_PLACE(struct merger, merger_deinit)

static struct sample_row sample_of_record(struct builder *builder, const struct scan *scan)
{
    struct slice thread = slice_of(label_value(NULL, scan->labels, "thread"));
    struct slice process = slice_of(label_value(NULL, scan->labels, "process"));
    struct sample_row sample = { .waiting = strcmp(label_value(NULL, scan->labels, "state"),
                                                   "waiting") == 0 };
    if (thread.length || process.length)
        sample.thread = builder_thread(
            builder, process.length ? builder_process(builder, 0, process) : 0, 0, thread);
    int64_t second = scan->record.start + scan->record.second - scan->range->from;
    if (builder->profile->has_times)
        sample.time = MIN(second, INT32_MAX) * NS_PER_SECOND;
    return sample;
}

static void add_rows(struct merger *merger, struct scan *scan)
{
    struct builder *builder = merger->builder;
    struct profile *profile = builder->profile;
    struct sample_row sample = sample_of_record(builder, scan);
    uint64_t *number =
        map_slot(&merger->group_of_key, (uint64_t)(sample.time / NS_PER_SECOND) << 33 |
                                            (uint64_t)sample.thread << 1 | sample.waiting);
    uint32_t group = (uint32_t)(*number = *number ?: merger->group_of_key.count + 1);
    const int64_t *columns[BLOCK_MAX_METRICS];
    metric_id metric_count = MIN(profile->metric_count, (metric_id)BLOCK_MAX_METRICS);
    for (metric_id metric = 0; metric < metric_count; metric++) {
        int place = kind_find_metric(scan->kind, profile_metric_name(profile, metric));
        if (place < 0 || place >= (int)scan->record.metric_count)
            place = scan->metric; // Only a damaged block says two things of its metrics.
        columns[metric] = scan->rows.weights + (size_t)place * scan->rows.count;
    }
    for (size_t row = 0; row < scan->rows.count; row++) {
        sample.stack = block_join_stack(&scan->block, builder, scan->rows.stacks[row]);
        if (sample.stack >= merger->latest.count)
            vec_resize(&merger->latest, 2 * (size_t)profile->stacks.count);
        struct latest_sample *latest = &merger->latest.at[sample.stack];
        if (!latest->group) {
            *latest = (struct latest_sample){ group, builder_sample(builder, sample) };
        } else if (latest->group != group) {
            *map_slot(&merger->row_of_key, (uint64_t)latest->group << 32 | sample.stack) =
                latest->row + 1;
            const uint64_t *known =
                map_find(&merger->row_of_key, (uint64_t)group << 32 | sample.stack);
            *latest = (struct latest_sample){ group, known ? (uint32_t)*known - 1
                                                           : builder_sample(builder, sample) };
        }
        for (metric_id metric = 0; metric < metric_count; metric++)
            merger->has_overflowed |=
                !weight_add(&profile->samples.weight[metric][latest->row], columns[metric][row]);
    }
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t second_key(const struct sample_table *samples, uint32_t row)
{
    return (uint64_t)(samples->time[row] / NS_PER_SECOND) << 32 | samples->thread[row];
}

/** A thread's samples of one second would hide each other on a timeline, so they are laid end to
 * end. */
static void spread_within_seconds(struct profile *profile)
{
    struct sample_table *samples = &profile->samples;
    const int64_t *weights = samples->weight[profile->default_metric];
    bool is_time =
        strcmp(profile_metric_unit(profile, profile->default_metric), UNIT_NANOSECONDS) == 0;
    AUTO(map_deinit) struct map totals = { 0 };
    AUTO(map_deinit) struct map placed = { 0 };
    AUTO(free) uint32_t *places =
        tree_preorder_places(profile->stacks.parent, profile->stacks.count);
    AUTO(free) uint64_t *order = NEW_ARRAY(uint64_t, samples->count);
    for (uint32_t row = 0; row < samples->count; row++) {
        *map_slot(&totals, second_key(samples, row)) += (uint64_t)weights[row];
        order[row] = (uint64_t)places[samples->stack[row]] << 32 | row;
    }
    qsort(order, samples->count, sizeof *order, compare_numbers);
    for (uint32_t i = 0; i < samples->count; i++) {
        uint32_t row = (uint32_t)order[i];
        uint64_t key = second_key(samples, row), *before = map_slot(&placed, key);
        uint64_t whole = MAX(*map_slot(&totals, key), (uint64_t)(is_time ? NS_PER_SECOND : 1));
        samples->time[row] += (int64_t)((double)*before / (double)whole * (NS_PER_SECOND - 1));
        *before += (uint64_t)weights[row];
    }
}

static void average_gauges(struct profile *profile, const struct survey *survey)
{
    int64_t count = survey->window_count;
    for (metric_id id = 0; count > 1 && id < profile->metric_count; id++) {
        const json_t *metric = kind_metric(
            survey->kind, kind_find_metric(survey->kind, profile_metric_name(profile, id)));
        if (!json_is_true(json_object_get(metric, "gauge")))
            continue;
        int64_t carried = count / 2; // So that many small stacks do not round away.
        for (int64_t *weight = profile->samples.weight[id];
             weight < profile->samples.weight[id] + profile->samples.count; weight++) {
            carried += *weight;
            *weight = carried / count;
            carried %= count;
        }
    }
}

static void describe(struct profile *profile, const struct range *range,
                     const struct survey *survey)
{
    AUTO(free) char *title = range_describe(range);
    bool is_gauge = json_is_true(json_object_get(
        kind_metric(survey->kind, kind_find_metric(survey->kind, range->metric)), "gauge"));
    header_set_text(profile, "title", slice_of(title));
    header_set_text(profile, "source_format", SLICE("windows"));
    header_set_start(profile, range->from * NS_PER_SECOND);
    header_set_integer(profile, "duration_ns", (range->until - range->from) * NS_PER_SECOND);
    json_object_set_new(profile->header, "range",
                        json_pack("{sI sI sI sb}", "from", range->from, "until", range->until,
                                  "windows", survey->window_count, "gauge", is_gauge));
    static const char *const copied[] = { "interval_ns", "mode" };
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        if (json_object_get(survey->kind, copied[i]))
            json_object_set(profile->header, copied[i], json_object_get(survey->kind, copied[i]));
    json_t *comments = json_array();
    if (profile->has_times)
        json_array_append_new(
            comments,
            json_string("Times are kept to the second, and the order within one is not."));
    if (is_gauge)
        json_array_append_new(comments, json_sprintf("This is the mean of %s windows.",
                                                     format_count(survey->window_count).text));
    json_object_set_new(profile->header, "comments", comments);
    if (!survey->record_count)
        header_warn(profile, "no window with these labels starts in this range");
}

struct error *series_merge(const struct range *range, const json_t *metric, struct slice blocks,
                           struct profile **out)
{
    AUTO(survey_deinit) struct survey survey = { 0 };
    AUTO(scan_deinit) struct scan scan = { range, blocks, .with_rows = false };
    TRY(survey_records(scan, &survey));
    survey.kind = survey.kind ?: json_pack("{s[O]}", "metrics", metric);
    AUTO(merger_deinit) struct merger merger = { .builder = builder_create() };
    struct profile *profile = merger.builder->profile;
    merger.builder->max_depth = merger.builder->max_name_bytes = UINT32_MAX; // Checked on arrival.
    declare_metrics(merger.builder, survey.kind, range->metric);
    // With times, a stack is a sample in every second.
    profile->has_times =
        range->until - range->from <= LONGEST_TIMED_RANGE &&
        json_object_get(survey.kind, "timed") && survey.record_count <= MAX_TIMED_RECORDS &&
        blocks.length <= MAX_TIMED_BYTES && !json_is_true(json_object_get(metric, "gauge"));
    for (scan.with_rows = true; survey.record_count && scan_next(&scan);)
        if (scan.matches && scan.rows.count)
            add_rows(&merger, &scan);
    TRY(TAKE(scan.error));
    if (merger.has_overflowed)
        return error_new(ERROR_LIMIT,
                         "the sum of these windows passes 2^62; choose a shorter range");
    average_gauges(profile, &survey);
    if (profile->has_times)
        spread_within_seconds(profile);
    describe(profile, range, &survey);
    return builder_finish(merger.builder, out);
}
