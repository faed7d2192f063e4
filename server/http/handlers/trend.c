// GET /api/trend: the series of the profiles that match, and the commits at which they changed.
#include <math.h>

#include "analysis/trend/changes.h"
#include "codec/json_writer.h"
#include "http/handlers/profiles.h"
#include "http/jobs.h"
#include "http/routes.h"
#include "store/trend_runs.h"

enum { DIGITS = 15 };
/** A change's diff takes in neighbouring commits until a side has enough runs to show the noise. */
enum { WANTED_RUNS = 5, MOST_RUNS = 20 };

static void put_slice(struct json_writer *json, const char *key, struct slice text)
{
    AUTO(free) char *copy = mem_strndup(text.at, text.length);
    json_put_text(json, key, copy);
}

static void put_function_cost(struct json_writer *json, const struct trend_point *point,
                              const char *function)
{
    double self = 0, total = 0, unlisted = 0;
    bool is_listed = false;
    for (size_t i = 0; i < point->sound_count; i++) {
        struct run_costs costs = point->runs[i]->costs;
        for (struct function_cost cost; run_costs_next(&costs, &cost);)
            if (slice_is(cost.name, function) || slice_is(cost.display, function)) {
                self += cost.self;
                total += cost.total;
                is_listed = true;
            }
        unlisted = fmax(unlisted, costs.unlisted_total);
    }
    if (!is_listed) {
        json_put_real(json, "at_most", unlisted, DIGITS);
        return;
    }
    json_put_real(json, "self", self / (double)point->sound_count, DIGITS);
    json_put_real(json, "total", total / (double)point->sound_count, DIGITS);
}

static void put_point(struct json_writer *json, const struct series *series,
                      const struct trend_point *point, const char *function)
{
    const struct trend_run *const *runs = point->runs;
    json_open_object(json, NULL);
    put_slice(json, "commit", runs[0]->costs.commit);
    json_put_int(json, "time", runs[0]->costs.commit_time ?: runs[0]->measured_ms / 1000);
    json_put_column (json, "ids", i, point->sound_count)
        json_put_text(json, NULL, runs[i]->id);
    json_put_real(json, "value", point->sound_count ? point->value : NAN, DIGITS);
    json_put_column (json, "values", i, point->sound_count)
        json_put_real(json, NULL, runs[i]->costs.total, DIGITS);
    if (point->run_count > point->sound_count)
        json_put_column (json, "left_out", i, point->run_count - point->sound_count) {
            const struct trend_run *run = runs[point->sound_count + i];
            json_open_object(json, NULL);
            json_put_text(json, "id", run->id);
            json_put_text(json, "reason", run_flaw_text(series_flaw(series, run)));
            json_close_object(json);
        }
    if (function && point->sound_count)
        put_function_cost(json, point, function);
    json_close_object(json);
}

/** The ids of `count` points' runs, going from the point `first` in the given direction. */
static void put_side(struct json_writer *json, const char *key, const struct trend_point *first,
                     size_t count, ptrdiff_t direction)
{
    json_open_array(json, key);
    for (size_t i = 0, taken = 0; i < count && taken < WANTED_RUNS; i++) {
        const struct trend_point *point = first + (ptrdiff_t)i * direction;
        for (size_t run = 0; run < point->sound_count && taken < MOST_RUNS; run++, taken++)
            json_put_text(json, NULL, point->runs[run]->id);
    }
    json_close_array(json);
}

static void put_change(struct json_writer *json, const struct series *series,
                       const trend_changes *changes, size_t index)
{
    const struct trend_change *change = &changes->at[index];
    const struct trend_point *point = &series->points.at[change->point];
    json_open_object(json, NULL);
    put_slice(json, "commit", point->runs[0]->costs.commit);
    json_put_int(json, "point", (int64_t)change->point);
    json_put_text(json, "verdict", verdict_name(change->verdict));
    json_put_bool(json, "total_changed", change->is_of_total);
    json_put_real(json, "base", change->total.base, DIGITS);
    json_put_real(json, "new", change->total.new, DIGITS);
    json_put_column (json, "functions", i, change->functions.count)
        put_slice(json, NULL, change->functions.at[i].name);
    json_put_column (json, "functions_display", i, change->functions.count)
        put_slice(json, NULL, change->functions.at[i].display);
    json_put_column (json, "functions_base", i, change->functions.count)
        json_put_real(json, NULL, change->functions.at[i].base, DIGITS);
    json_put_column (json, "functions_new", i, change->functions.count)
        json_put_real(json, NULL, change->functions.at[i].new, DIGITS);
    size_t low = index ? change[-1].point : 0;
    size_t high = index + 1 < changes->count ? change[1].point : series->points.count;
    put_side(json, "base_ids", point - 1, change->point - low, -1);
    put_side(json, "new_ids", point, high - change->point, 1);
    json_close_object(json);
}

static void put_series(struct json_writer *json, const struct series *series, const char *function)
{
    static const char *const orders[] = {
        [BY_COMMIT_TIME] = "commit_time",
        [BY_BUILD_NUMBER] = "build_number",
        [BY_FIRST_MEASURED] = "first_measured",
    };
    const struct run_costs *latest = &series->latest->costs;
    json_open_object(json, NULL);
    json_put_text(json, "name", series->latest->name);
    put_slice(json, "metric", latest->metric);
    put_slice(json, "unit", latest->unit);
    if (latest->mode.length)
        put_slice(json, "mode", latest->mode);
    if (series->has_own_arguments)
        put_slice(json, "arguments", latest->arguments);
    json_put_text(json, "order", orders[series->order]);
    json_put_column (json, "points", i, series->points.count)
        put_point(json, series, &series->points.at[i], function);
    AUTO(trend_changes_deinit) trend_changes changes = { 0 };
    trend_changes_find(series, &changes);
    json_put_column (json, "changes", i, changes.count)
        put_change(json, series, &changes, i);
    json_close_object(json);
}

static void put_listed_functions(struct json_writer *json, const struct trend_runs *runs)
{
    json_open_array(json, "functions");
    struct run_costs newest = runs->runs.count ? runs->runs.at[0].costs : (struct run_costs){ 0 };
    for (struct function_cost cost; runs->runs.count && run_costs_next(&newest, &cost);)
        put_slice(json, NULL, cost.display);
    json_close_array(json);
}

static struct error *summarise(void *context, const struct content *content, char **costs)
{
    struct request *request = context;
    struct entry_list one = { .entries = { &(struct entry){ .content = *content }, .count = 1 } };
    AUTO(profile_list_deinit) profile_list profiles = { 0 };
    AUTO(json_decref) json_t *text = NULL;
    TRY(request_open_profiles(request, &one, &profiles));
    TRY(job_run_for_json(request->site->workers,
                         &(struct job){ "costs", profiles.at, .profile_count = 1 },
                         request_job_client(request), &text));
    *costs = mem_strdup(json_string_value(text));
    return NULL;
}

static struct error *reserve(void *request, int64_t bytes)
{
    return request_reserve(request, bytes);
}

struct error *handle_trend(struct request *request)
{
    AUTO(entry_filter_deinit) struct entry_filter filter = { 0 };
    AUTO(trend_runs_deinit) struct trend_runs runs = { 0 };
    AUTO(series_list_deinit) struct series_list list = { 0 };
    TRY(filter_from_request(request, &filter));
    TRY(trend_runs_load(request->site->store, filter,
                        (struct trend_budget){ summarise, reserve, request }, &runs));
    series_list_create(runs.runs.at, runs.runs.count, &list);
    const char *followed = params_text(&request->params, "function");
    AUTO(free) char *function = followed && *followed ? run_costs_name(followed) : NULL;

    AUTO(sink_deinit) struct sink text = { 0 };
    struct json_writer json = { .sink = &text };
    json_open_object(&json, NULL);
    json_put_column (&json, "series", i, list.series.count) {
        struct job_client client = request_job_client(request);
        TRY(job_client_check(&client, request->site->workers));
        put_series(&json, &list.series.at[i], function);
    }
    put_listed_functions(&json, &runs);
    json_put_column (&json, "warnings", i, runs.warnings.count)
        json_put_text(&json, NULL, runs.warnings.at[i]);
    json_close_object(&json);
    reply_text(request, MHD_HTTP_OK, MEDIA_JSON, sink_contents(&text));
    return NULL;
}
