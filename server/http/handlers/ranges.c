#include "http/handlers/ranges.h"

#include <time.h>

#include "fireside/base/units.h"
#include "fireside/profile/index.h"
#include "series/periods.h"
#include "store/symbols.h"

enum { GATHER_ATTEMPTS = 4, LEAST_COUNTED_BYTES = 4 << 20 };
/** The year 2242. Any span up to it fits in nanoseconds. */
static const int64_t LATEST_TIME = INT64_C(1) << 33;

void chosen_range_deinit(struct chosen_range *chosen)
{
    range_deinit(&chosen->range);
    json_decref(chosen->service);
}

static bool is_gauge(const json_t *metric)
{
    return json_is_true(json_object_get(metric, "gauge"));
}

json_t *service_default_metric(const json_t *service)
{
    json_t *best = NULL, *metric;
    int best_rank = -1;
    size_t i;
    json_array_foreach (json_object_get(service, "metrics"), i, metric) {
        const char *unit = label_value(metric, NULL, "unit");
        int rank = 8 * (strcmp(label_value(metric, NULL, "name"), "cpu") == 0) +
                   4 * json_is_true(json_object_get(metric, "default")) +
                   2 * (strcmp(unit, UNIT_NANOSECONDS) == 0 || strcmp(unit, UNIT_SAMPLES) == 0) +
                   (strcmp(unit, UNIT_NANOSECONDS) == 0);
        if (rank > best_rank) {
            best = metric;
            best_rank = rank;
        }
    }
    return best;
}

static struct error *choose_metric(const char *name, struct chosen_range *chosen)
{
    int place = name && *name ? kind_find_metric(chosen->service, name) : 0;
    if (place < 0) {
        AUTO(sink_deinit) struct sink names = { 0 };
        for (int i = 0; kind_metric(chosen->service, i); i++)
            sink_printf(&names, "%s%s", i ? ", " : "",
                        label_value(kind_metric(chosen->service, i), NULL, "name"));
        return error_new(ERROR_USAGE, "the service has no metric '%.200s'; it has %.*s", name,
                         SLICE_ARGS(sink_contents(&names)));
    }
    chosen->metric =
        name && *name ? json_array_get(json_object_get(chosen->service, "metrics"), (size_t)place)
                      : service_default_metric(chosen->service);
    chosen->range.metric = mem_strdup(label_value(chosen->metric, NULL, "name"));
    return NULL;
}

static bool has_key(const struct param *param, const char *prefix, const char *name)
{
    struct slice key = slice_of(param->key);
    return slice_take_prefix(&key, prefix) && slice_is(key, name) && *param->value;
}

/** ISO 8601, with its zone. A query's decoding has made a space of any '+'. */
static bool parse_clock_time(struct slice given, int64_t *time)
{
    AUTO(free) char *text = mem_strndup(given.at, given.length);
    if (strchr(text, ' '))
        *strchr(text, ' ') = '+';
    struct tm parts = { 0 };
    const char *rest = strptime(text, "%FT%T%z", &parts) ?: strptime(text, "%FT%R%z", &parts);
    int64_t offset = parts.tm_gmtoff;
    int day = parts.tm_mday;
    *time = timegm(&parts) - offset;
    return rest && !*rest && parts.tm_mday == day;
}

static struct error *read_time(const char *key, struct slice text, int64_t *time)
{
    static const int64_t FIRST_OF_MILLISECONDS = 100000000000;
    if (!parse_integer(text, 0, FIRST_OF_MILLISECONDS - 1, time) && !parse_clock_time(text, time))
        return error_new(ERROR_USAGE,
                         "%s takes whole Unix seconds, or a time with its zone such as "
                         "2026-03-02T14:05+01:00, not '%.*s'",
                         key, SLICE_ARGS(slice_head(text, 100)));
    *time = MAX(MIN(*time, LATEST_TIME), 0);
    return NULL;
}

/** The range begins as the service's own times. Where `span` is given, `from` and `until` are not
 * times. */
static struct error *read_choice(const struct params *params, const char *prefix,
                                 struct range *range)
{
    AUTO(free) char *span_key = mem_format("%sspan", prefix);
    bool has_span = params_text(params, span_key), has_from = false, has_until = false;
    int64_t last_ns = 0;
    for (const struct param *param = params->at; param < params->at + params->count; param++) {
        struct slice value = slice_of(param->value);
        if (has_key(param, prefix, "label")) {
            TRY(range_add_label(range, param->value));
        } else if (has_key(param, prefix, "span")) {
            TRY(read_time(param->key, slice_take_until(&value, ':'), &range->from));
            TRY(read_time(param->key, value, &range->until));
        } else if (!has_span && has_key(param, prefix, "from")) {
            TRY(read_time(param->key, value, &range->from));
            has_from = true;
        } else if (!has_span && has_key(param, prefix, "until")) {
            TRY(read_time(param->key, value, &range->until));
            has_until = true;
        } else if (has_key(param, prefix, "last") && !parse_duration(value, &last_ns)) {
            return error_new(ERROR_USAGE, "last takes a time such as 15m, not '%.100s'",
                             param->value);
        }
    }
    if (last_ns && !has_from && !has_span)
        range->from = MAX(range->until - last_ns / NS_PER_SECOND, 0);
    if (range->from > range->until && (has_span || (has_from && has_until)))
        return error_new(ERROR_USAGE, "the range ends before it begins");
    return NULL;
}

struct error *range_from_request(const struct request *request, const char *prefix,
                                 struct chosen_range *out)
{
    struct store *store = request->site->store;
    const char *name = params_text(&request->params, "service");
    if (!name || !*name)
        return error_new(ERROR_USAGE, "name a service with service=; /api/services lists them");
    int64_t oldest = store_oldest_window(store);
    AUTO(json_decref) json_t *found = NULL;
    TRY(windows_services(store->catalogue, name, oldest, &found));
    if (!(out->service = json_incref(json_array_get(found, 0))))
        return error_new(ERROR_NOT_FOUND, "the service '%.200s' has no windows here", name);
    struct range *range = &out->range;
    *range = (struct range){ utf8_mend(slice_of(name)),
                             .from = json_integer_value(json_object_get(out->service, "from")),
                             .until = json_integer_value(json_object_get(out->service, "until")) };
    TRY(choose_metric(params_text(&request->params, "metric"), out));
    int64_t first = range->from;
    TRY(read_choice(&request->params, prefix, range));
    range->from = range->from ?: MIN(first, range->until); // 0 means all, and not since 1970.
    size_t by = 0;
    TRY(params_choice(&request->params, "by", (const char *[]){ "window", "second" }, 2, &by));
    range->cuts_windows =
        by && range->until - range->from <= LONGEST_TIMED_RANGE && !is_gauge(out->metric);
    range->from = MAX(range->from, oldest);
    range->until = MAX(range->until, range->from);
    return NULL;
}

static struct error *find_blocks(const struct request *request, const struct range *range,
                                 enum series_level highest, block_list *out)
{
    block_list_deinit(out);
    return windows_find_blocks(request->site->store->catalogue, range->service,
                               MAX(range->from - (range->cuts_windows ? LONGEST_CUT_WINDOW : 0), 0),
                               range->until, range->cuts_windows ? LEVEL_FINE : highest, out);
}

/** A job on a range's blocks. */
struct range_job {
    struct request *request;
    const struct range *range;
    enum series_level highest;
    const char *kind;
    json_t *arguments; // The range is added to them.
    block_list blocks;
    struct digest name; // Of a merge: all that its result depends on.
};

static void range_job_deinit(struct range_job *job)
{
    json_decref(job->arguments);
    block_list_deinit(&job->blocks);
}
DEFINE_AUTO_IN_PLACE(struct range_job, range_job_deinit)

/** Blocks may be rolled up, and their files removed, between being found and being read. */
static struct error *gather(struct range_job *job, struct temp_file *file)
{
    const struct blobs *blobs = &job->request->site->store->blobs;
    for (int attempt = 1;; attempt++) {
        AUTO(error_free) struct error *error =
            blocks_gather(blobs, job->blocks.at, job->blocks.count, file);
        if (!error || attempt == GATHER_ATTEMPTS || error->kind == ERROR_UNAVAILABLE)
            return TAKE(error);
        temp_file_deinit(file);
        TRY(find_blocks(job->request, job->range, job->highest, &job->blocks));
    }
}

static struct error *run(struct range_job *job, struct sink *out)
{
    AUTO(temp_file_deinit) struct temp_file file = TEMP_FILE_NONE;
    TRY(gather(job, &file));
    json_object_set_new(job->arguments, "range", range_to_json(job->range));
    return job_run_into(
        job->request->site->workers,
        &(struct job){ job->kind, .arguments = job->arguments, .input_fd = &file.fd },
        request_job_client(job->request), out);
}

/** Workers keep what they derive from an index only while its file has a name. */
struct merged {
    struct temp_file file;
    struct profile *profile;
    const struct disk_cache *cache;
    struct digest name; // Under which its named form is in that cache.
};

static void merged_destroy(void *value)
{
    AUTO(free) struct merged *merged = value;
    profile_release(merged->profile);
    temp_file_deinit(&merged->file);
    error_free(disk_cache_remove(merged->cache, merged->name.text));
}
DEFINE_AUTO(struct merged, merged_destroy)

static void *merged_retain(void *merged)
{
    return profile_retain(((struct merged *)merged)->profile);
}

static struct error *append_to_file(void *file, struct slice bytes,
                                    __attribute__((unused)) bool flush)
{
    return temp_file_append(file, bytes);
}

static struct error *merged_create(const void *context, void **value, size_t *bytes)
{
    struct range_job *job = *(struct range_job *const *)context;
    AUTO(merged_destroy) struct merged *merged = NEW(struct merged);
    const struct blobs *blobs = &job->request->site->store->blobs;
    *merged = (struct merged){ TEMP_FILE_NONE, NULL, blobs->cache, job->name };
    TRY(temp_file_create(blobs->root, &merged->file));
    AUTO(sink_deinit) struct sink index = sink_to_callback(append_to_file, &merged->file);
    AUTO(close) int fd = -1;
    TRY(run(job, &index));
    TRY(temp_file_open(&merged->file, &fd));
    TRY(error_as_system(index_open(fd, &merged->profile)));
    *bytes =
        MAX(merged->profile->mapping_bytes, (size_t)LEAST_COUNTED_BYTES); // Each holds files open.
    *value = TAKE(merged);
    return NULL;
}

struct error *range_open_profile(struct request *request, const struct chosen_range *chosen,
                                 profile_list *out)
{
    static const struct cache_kind kind = { merged_create, merged_retain, merged_destroy, NULL };
    AUTO(range_job_deinit) struct range_job job = {
        request, &chosen->range, LEVEL_COUNT - 1, "merge",
        .arguments = json_pack("{sO}", "metric", chosen->metric)
    };
    TRY(find_blocks(request, job.range, job.highest, &job.blocks));
    AUTO(json_decref) json_t *range = range_to_json(job.range);
    AUTO(free) char *choice = json_dumps(range, JSON_COMPACT | JSON_SORT_KEYS);
    AUTO(free) char *key = mem_format("%s %s", blocks_identity(&job.blocks).text, choice);
    struct profile *profile = NULL;
    job.name = digest_of_bytes(slice_of(key));
    TRY(cache_get(request->site->merges, &kind, job.name.text, &(struct range_job *){ &job },
                  &profile));
    vec_push(out, profile);
    return symbols_apply(&request->site->store->indexes, &(struct content){ .digest = job.name },
                         &vec_last(out));
}

struct error *range_chart(struct request *request, const struct chosen_range *chosen,
                          struct chart_request chart, struct sink *out)
{
    AUTO(range_job_deinit) struct range_job job = {
        request, &chosen->range, chart_level(&chart), "chart",
        .arguments = json_pack("{sI so? so? si}", "step", chart.step, "split",
                               chart.split ? json_text(slice_of(chart.split)) : NULL, "function",
                               chart.function ? json_text(slice_of(chart.function)) : NULL, "gauge",
                               is_gauge(chosen->metric))
    };
    TRY(find_blocks(request, job.range, job.highest, &job.blocks));
    return run(&job, out);
}

static struct error *cut(struct request *request, const struct range *range, int64_t step,
                         json_t **out)
{
    AUTO(range_job_deinit) struct range_job job = {
        request, range, chart_level(&(struct chart_request){ .step = step }), "periods",
        .arguments = json_pack("{sI}", "step", step)
    };
    AUTO(sink_deinit) struct sink text = { 0 };
    TRY(find_blocks(request, range, job.highest, &job.blocks));
    TRY(run(&job, &text));
    json_decref(*out);
    *out = json_loadb(text.buffer, text.length, 0, NULL);
    return NULL;
}

// A label's value may have lived for a small part of the range, which is then cut again, more
// finely.
struct error *range_periods(struct request *request, const struct chosen_range *chosen,
                            json_t **out)
{
    struct range range = chosen->range;
    for (int64_t step = INT64_MAX; step > chart_step(range.until - range.from, PERIOD_STEPS);) {
        step = chart_step(range.until - range.from, PERIOD_STEPS);
        TRY(cut(request, &range, step, out));
        size_t count = json_array_size(*out);
        AUTO(free) char *description = range_describe(&chosen->range);
        if (!count)
            return error_new(ERROR_USAGE, "there are no samples to compare in %s", description);
        range.from = json_integer_value(json_object_get(json_array_get(*out, 0), "from"));
        range.until = json_integer_value(json_object_get(json_array_get(*out, count - 1), "until"));
    }
    return NULL;
}
