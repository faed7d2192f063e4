#include "series/chart.h"

#include <math.h>

#include "analysis/subject.h"
#include "codec/json_writer.h"

enum { NAMED_GROUPS = 7, DIGITS = 15, MS_PER_SECOND = 1000 };

int64_t chart_step(int64_t seconds, int64_t most_steps)
{
    static const int64_t steps[] = { 1,   2,   5,    10,   15,    30,    60,   120,
                                     300, 600, 1800, 3600, 10800, 21600, 86400 };
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (seconds <= steps[i] * most_steps)
            return steps[i];
    int64_t week = LEVELS[LEVEL_WEEK].span;
    return (seconds / most_steps / week + 1) * week;
}

enum series_level chart_level(const struct chart_request *request)
{
    enum series_level level = LEVEL_COUNT - 1;
    while (level > LEVEL_FINE &&
           request->step % (request->function ? LEVELS[level].span : LEVELS[level].resolution))
        level--;
    return level;
}

struct group {
    char *value;
    double sum;
    double *totals, *windows; // By step. Only a gauge needs the windows.
};

/** The windows that have one set of labels. */
struct sender {
    double *windows; // By step.
    bool matches;    // Some of its samples do.
};

struct chart {
    struct chart_request request;
    int64_t from;
    size_t step_count;
    VEC(struct group) groups;
    json_t *number_of_value;
    VEC(struct sender) senders;
    struct map sender_of_source; // 1 + an index.
    struct map memberships;      // Each key is a group and a sender that has samples in it.
    double *windows, *followed;
    bool *has_data;
};

static void chart_deinit(struct chart *chart)
{
    vec_each (group, &chart->groups) {
        free(group->value);
        free(group->totals);
        free(group->windows);
    }
    vec_deinit(&chart->groups);
    json_decref(chart->number_of_value);
    vec_each (sender, &chart->senders)
        free(sender->windows);
    vec_deinit(&chart->senders);
    map_deinit(&chart->sender_of_source);
    map_deinit(&chart->memberships);
    free(chart->windows);
    free(chart->followed);
    free(chart->has_data);
}
DEFINE_AUTO_IN_PLACE(struct chart, chart_deinit)

/** A window that has no times is one bar, so a step must hold a whole one. */
static struct error *choose_step(struct chart *chart, struct scan scan_options)
{
    AUTO(scan_deinit) struct scan scan = scan_options;
    int64_t windows = 0, ms = 0;
    while (scan_next(&scan)) {
        if (!json_object_get(scan.kind, "timed") || chart->request.is_gauge) {
            windows += scan.record.windows;
            ms += scan.record.duration_ms;
        }
    }
    // Windows run a little long, and that must not double the step.
    int64_t length = chart_step(ms / MAX(windows, 1) * 9 / 10 / MS_PER_SECOND, 1);
    int64_t step = chart->request.step;
    chart->request.step = step >= 2 * length ? step : (step + length - 1) / length * length;
    chart->from = round_down(scan.range->from, chart->request.step);
    chart->step_count = (size_t)((scan.range->until - chart->from - 1) / chart->request.step + 1);
    return TAKE(scan.error);
}

/** Or `step_count`, for the end of a window that runs past the range. */
static size_t step_of(const struct chart *chart, const struct record *record)
{
    return MIN((size_t)((record->start + record->second - chart->from) / chart->request.step),
               chart->step_count);
}

static struct group *group_of(struct chart *chart, const char *value)
{
    const json_t *number = json_object_get(chart->number_of_value, value);
    if (number)
        return &chart->groups.at[json_integer_value(number)];
    json_object_set_new(chart->number_of_value, value,
                        json_integer((json_int_t)chart->groups.count));
    vec_push(&chart->groups,
             (struct group){ mem_strdup(value), 0, NEW_ARRAY(double, chart->step_count + 1),
                             NEW_ARRAY(double, chart->step_count + 1) });
    return &vec_last(&chart->groups);
}

/** `group` is that of the record, or null if it does not match. */
static void note_sender(struct chart *chart, const struct scan *scan, const struct group *group)
{
    uint64_t *number = map_slot(&chart->sender_of_source, (uintptr_t)scan->source);
    if (!*number) {
        vec_push(&chart->senders,
                 (struct sender){ NEW_ARRAY(double, chart->step_count + 1), false });
        *number = chart->senders.count;
    }
    struct sender *sender = &chart->senders.at[*number - 1];
    sender->windows[step_of(chart, &scan->record)] += (double)scan->record.windows;
    sender->matches |= group != NULL;
    if (group)
        *map_slot(&chart->memberships, (uint64_t)(group - chart->groups.at) << 32 | *number) = 1;
}

static void add_steps(const struct chart *chart, double *sums, const double *more)
{
    for (size_t step = 0; step < chart->step_count; step++)
        sums[step] += more[step];
}

/** As in merge.c, a sender counts with all its windows wherever any of its samples do. */
static void count_windows(struct chart *chart)
{
    vec_each (sender, &chart->senders)
        if (sender->matches)
            add_steps(chart, chart->windows, sender->windows);
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&chart->memberships, &cursor, &entry);)
        add_steps(chart, chart->groups.at[entry.key >> 32].windows,
                  chart->senders.at[(uint32_t)entry.key - 1].windows);
}

static struct error *add_totals(struct chart *chart, struct scan scan_options)
{
    AUTO(scan_deinit) struct scan scan = scan_options;
    const char *split = chart->request.split;
    while (scan_next(&scan)) {
        const struct record *record = &scan.record;
        struct group *group =
            scan.matches
                ? group_of(chart, split ? label_value(scan.source, scan.labels, split) : "")
                : NULL;
        if (chart->request.is_gauge)
            note_sender(chart, &scan, group);
        if (!group)
            continue;
        size_t step = step_of(chart, record);
        group->sum += (double)record->totals[scan.metric];
        group->totals[step] += (double)record->totals[scan.metric];
        chart->has_data[step] |= record->totals[scan.metric] > 0;
        int64_t seconds =
            record->windows ? record->duration_ms / record->windows / MS_PER_SECOND : 0;
        size_t last = step_of(
            chart, &(struct record){ .start = record->start, .second = MAX(seconds - 1, 0) });
        for (; record->windows && step <= last; step++)
            chart->has_data[step] = true;
    }
    count_windows(chart);
    return TAKE(scan.error);
}

/** Joins every function of a block, always in the same order, so that each pass numbers them alike.
 */
static void join_functions(struct block *block, struct builder *builder)
{
    for (function_id function = 1; function < block->functions.count; function++)
        block_join_function(block, builder, function);
}

/** By function as join_functions numbers them; the caller frees it. */
static struct error *resolve_function(const char *reference, struct scan scan_options,
                                      uint8_t **marks)
{
    AUTO(scan_deinit) struct scan scan = scan_options;
    AUTO(builder_destroy) struct builder *builder = builder_create();
    AUTO(profile_release) struct profile *profile = NULL;
    AUTO(subjects_deinit) struct subjects subjects = { 0 };
    while (scan_next(&scan)) {
        join_functions(&scan.block, builder);
        scan.block.records.length = 0; // Its other records have nothing to add.
    }
    TRY(TAKE(scan.error));
    TRY(builder_finish(builder, &profile));
    subjects_of_profile(&subjects, profile);
    *marks = NEW_ARRAY(uint8_t, subjects.count);
    error_free(subjects_resolve(&subjects, reference, false, *marks)); // Then it costs nothing.
    return NULL;
}

static struct error *follow_function(struct chart *chart, struct scan scan_options)
{
    AUTO(free) uint8_t *marks = NULL;
    TRY(resolve_function(chart->request.function, scan_options, &marks));
    AUTO(scan_deinit) struct scan scan = scan_options;
    AUTO(builder_destroy) struct builder *builder = builder_create();
    AUTO(free) bool *passes = NULL;
    chart->followed = NEW_ARRAY(double, chart->step_count + 1);
    while (scan_next(&scan)) {
        if (scan.is_new_block || !passes) {
            AUTO(free) bool *is_followed = NEW_ARRAY(bool, scan.block.functions.count);
            join_functions(&scan.block, builder);
            for (function_id function = 1; function < scan.block.functions.count; function++)
                is_followed[function] = marks[block_join_function(&scan.block, builder, function)];
            free(passes);
            passes = block_stacks_through(&scan.block, is_followed);
        }
        int64_t sum = 0;
        for (size_t row = 0; scan.matches && row < scan.rows.count; row++)
            if (passes[scan.rows.stacks[row]])
                sum = MIN(sum + scan.rows.weights[(size_t)scan.metric * scan.rows.count + row],
                          PROFILE_MAX_VALUE);
        chart->followed[step_of(chart, &scan.record)] += (double)sum;
    }
    return TAKE(scan.error);
}

static int largest_first(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return COMPARE(b->sum, a->sum) ?: strcmp(a->value, b->value);
}

static int by_value(const void *a, const void *b)
{
    return strverscmp(((const struct group *)a)->value, ((const struct group *)b)->value);
}

/** A gauge is the mean of its windows, and has no value where there are none. */
static void put_totals(struct json_writer *json, const char *key, const struct chart *chart,
                       const double *totals, const double *windows)
{
    json_put_column (json, key, step, chart->step_count) {
        double divisor = chart->request.is_gauge ? windows[step] ?: NAN : 1;
        json_put_real(json, NULL, chart->has_data[step] ? totals[step] / divisor : NAN, DIGITS);
    }
}

static void put_groups(struct json_writer *json, struct chart *chart)
{
    while (chart->groups.count > 1 && !vec_last(&chart->groups).sum) {
        struct group empty = vec_pop(&chart->groups);
        free(empty.value);
        free(empty.totals);
        free(empty.windows);
    }
    size_t shown = MIN(chart->groups.count, (size_t)NAMED_GROUPS + 1);
    for (size_t i = shown; i < chart->groups.count; i++) {
        add_steps(chart, chart->groups.at[NAMED_GROUPS].totals, chart->groups.at[i].totals);
        add_steps(chart, chart->groups.at[NAMED_GROUPS].windows, chart->groups.at[i].windows);
    }
    // In the order of their names, they keep their colours as windows come.
    if (shown)
        qsort(chart->groups.at, shown - (shown < chart->groups.count), sizeof *chart->groups.at,
              by_value);
    json_put_column (json, "groups", i, shown) {
        const struct group *group = &chart->groups.at[i];
        json_open_object(json, NULL);
        json_put_text(json, "value",
                      i == NAMED_GROUPS && shown < chart->groups.count ? NULL : group->value);
        put_totals(json, "totals", chart, group->totals, group->windows);
        json_close_object(json);
    }
}

struct error *chart_write(const struct range *range, struct chart_request request,
                          struct slice blocks, struct sink *out)
{
    AUTO(chart_deinit) struct chart chart = { request, .number_of_value = json_object() };
    struct scan scan = { range, blocks, .with_rows = false };
    TRY(choose_step(&chart, scan));
    chart.windows = NEW_ARRAY(double, chart.step_count + 1);
    chart.has_data = NEW_ARRAY(bool, chart.step_count + 1);
    TRY(add_totals(&chart, scan));
    scan.with_rows = true;
    if (request.function)
        TRY(follow_function(&chart, scan));
    vec_sort(&chart.groups, largest_first);
    struct json_writer json = { .sink = out };
    json_open_object(&json, NULL);
    json_put_int(&json, "from", chart.from);
    json_put_int(&json, "step", chart.request.step);
    put_groups(&json, &chart);
    if (chart.followed)
        put_totals(&json, "followed", &chart, chart.followed, chart.windows);
    json_close_object(&json);
    return NULL;
}
