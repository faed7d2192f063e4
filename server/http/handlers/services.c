// Services, and the sums of their windows: as files, as snapshots, and as answers for the page.
#include "export/export.h"
#include "http/handlers/profiles.h"
#include "http/handlers/questions.h"
#include "http/handlers/ranges.h"
#include "http/routes.h"
#include "store/naming.h"

enum { CHART_STEPS = 720, FOLLOWED_STEPS = 150, MAX_CHART_STEPS = 2000 };

static struct error *describe_service(struct store *store, json_t *service, bool wants_labels)
{
    json_t *labels = NULL, *metric;
    if (wants_labels) {
        TRY(windows_labels(store->catalogue, label_value(service, NULL, "name"),
                           store_oldest_window(store), &labels));
        json_object_set_new(service, "labels", labels);
    }
    json_object_set(service, "default_metric",
                    json_object_get(service_default_metric(service), "name"));
    size_t i;
    json_array_foreach (json_object_get(service, "metrics"), i, metric) {
        json_object_del(metric, "basis");
        json_object_del(metric, "counts");
        json_object_del(metric, "default");
    }
    return NULL;
}

struct error *handle_services(struct request *request)
{
    struct store *store = request->site->store;
    int64_t oldest = store_oldest_window(store);
    bool wants_labels =
        !params_text(&request->params, "labels") || params_flag(&request->params, "labels");
    AUTO(json_decref) json_t *services = NULL;
    TRY(windows_services(store->catalogue, params_text(&request->params, "service"), oldest,
                         &services));
    for (size_t i = 0; i < json_array_size(services); i++)
        TRY(describe_service(store, json_array_get(services, i), wants_labels));
    reply_json(request, MHD_HTTP_OK, json_pack("{sO}", "services", services));
    return NULL;
}

/** A picture takes `from` and `until` for fractions of its width, so the times are put out of its
 * way. */
static void hide_times(struct request *request)
{
    const struct params *params = &request->params;
    for (size_t i = 0; !params_text(params, "span") && i < params->count; i++)
        if (strcmp(params->at[i].key, "from") == 0 || strcmp(params->at[i].key, "until") == 0)
            *(char *)params->at[i].key = '\0'; // The request owns it.
}

static struct error *open_range(struct request *request, struct chosen_range *chosen,
                                profile_list *out)
{
    TRY(range_from_request(request, "", chosen));
    hide_times(request);
    return range_open_profile(request, chosen, out);
}

struct error *handle_merge(struct request *request)
{
    AUTO(chosen_range_deinit) struct chosen_range chosen = { 0 };
    AUTO(profile_list_deinit) profile_list profiles = { 0 };
    const struct exporter *exporter;
    TRY(exporter_from_name(params_text(&request->params, "to") ?: "json", &exporter));
    TRY(open_range(request, &chosen, &profiles));
    AUTO(free) char *name = range_describe(&chosen.range);
    return reply_export(request, &profiles, exporter, name, chosen.range.service);
}

struct error *handle_periods(struct request *request)
{
    AUTO(chosen_range_deinit) struct chosen_range chosen = { 0 };
    AUTO(json_decref) json_t *periods = NULL;
    TRY(range_from_request(request, "", &chosen));
    TRY(range_periods(request, &chosen, &periods));
    reply_json(request, MHD_HTTP_OK,
               json_pack("{sO ss}", "periods", periods, "by",
                         chosen.range.cuts_windows ? "second" : "window"));
    return NULL;
}

static struct error *append_to_blob(void *writer, struct slice bytes,
                                    __attribute__((unused)) bool flush)
{
    return blob_writer_append(writer, bytes);
}

struct error *handle_snapshot(struct request *request)
{
    struct store *store = request->site->store;
    AUTO(chosen_range_deinit) struct chosen_range chosen = { 0 };
    AUTO(profile_list_deinit) profile_list profiles = { 0 };
    AUTO(blob_writer_destroy) struct blob_writer *writer = NULL;
    TRY(open_range(request, &chosen, &profiles));
    AUTO(free) char *description = range_describe(&chosen.range);
    if (!profiles.at[0]->samples.count)
        return error_new(ERROR_USAGE, "there are no samples to keep in %s", description);
    TRY(blob_writer_create(&store->blobs, &writer));
    AUTO(sink_deinit) struct sink file = sink_to_callback(append_to_blob, writer);
    AUTO(json_decref) json_t *arguments = json_pack("{ss}", "to", "json");
    struct job job = { "export", profiles.at, 1, request->params, arguments, .wants_gzip = false };
    TRY(job_run_into(request->site->workers, &job, request_job_client(request), &file));

    struct slice fitted = utf8_trim_cut(slice_head(slice_of(description), MAX_NAME_BYTES));
    AUTO(free) char *name = mem_strndup(fitted.at, fitted.length);
    AUTO(json_decref) json_t *labels = json_pack("{ss}", "service", chosen.range.service);
    AUTO(entry_deinit) struct entry entry = { 0 };
    bool is_new;
    TRY(store_add(store, writer, &(struct entry_options){ .name = name, .labels = labels }, &entry,
                  &is_new));
    entry.pinned = true; // So that its link outlives --keep.
    TRY(catalogue_change(store->catalogue, entry.id,
                         &(struct entry_change){ .pinned = &entry.pinned }));
    reply_json(request, is_new ? MHD_HTTP_CREATED : MHD_HTTP_OK, entry_to_json(request, &entry));
    return NULL;
}

static const char *optional(const struct request *request, const char *key)
{
    const char *value = params_text(&request->params, key);
    return value && *value ? value : NULL;
}

struct error *handle_service_chart(struct request *request)
{
    AUTO(chosen_range_deinit) struct chosen_range chosen = { 0 };
    AUTO(sink_deinit) struct sink text = { 0 };
    struct chart_request chart = { .split = optional(request, "split"),
                                   .function = optional(request, "follow") };
    int64_t steps = CHART_STEPS;
    TRY(params_integer(&request->params, "steps", 1, MAX_CHART_STEPS, &steps));
    TRY(range_from_request(request, "", &chosen));
    int64_t seconds = chosen.range.until - chosen.range.from;
    // A function's cost is in the rows, which a long range can afford only from roll-ups.
    bool is_dear = chart.function && seconds > LEVELS[LEVEL_SIX_HOURS].span;
    chart.step = chart_step(seconds, is_dear ? MIN(steps, FOLLOWED_STEPS) : steps);
    TRY(range_chart(request, &chosen, chart, &text));
    reply_text(request, MHD_HTTP_OK, MEDIA_JSON, sink_contents(&text));
    return NULL;
}

struct error *handle_service_question(struct request *request)
{
    AUTO(chosen_range_deinit) struct chosen_range chosen = { 0 };
    AUTO(profile_list_deinit) profile_list profiles = { 0 };
    struct job_run *run = NULL;
    TRY(range_from_request(request, "", &chosen));
    TRY(range_open_profile(request, &chosen, &profiles));
    TRY(question_start(request, request->captures[0], &profiles, 1, &run));
    return reply_job(request, run, MEDIA_JSON);
}

/** Appends a run for each period. The caller frees `*name`. */
static struct error *open_side(struct request *request, const char *prefix, profile_list *runs,
                               char **name)
{
    AUTO(chosen_range_deinit) struct chosen_range chosen = { 0 };
    AUTO(json_decref) json_t *periods = NULL;
    TRY(range_from_request(request, prefix, &chosen));
    TRY(range_periods(request, &chosen, &periods));
    *name = range_describe(&chosen.range);
    for (size_t i = 0; i < json_array_size(periods); i++) {
        chosen.range.from = json_integer_value(json_object_get(json_array_get(periods, i), "from"));
        chosen.range.until =
            json_integer_value(json_object_get(json_array_get(periods, i), "until"));
        TRY(range_open_profile(request, &chosen, runs));
    }
    return NULL;
}

struct error *handle_service_diff(struct request *request)
{
    AUTO(profile_list_deinit) profile_list runs = { 0 };
    AUTO(free) char *base = NULL;
    AUTO(free) char *new = NULL;
    TRY(open_side(request, "base-", &runs, &base));
    size_t base_count = runs.count;
    TRY(open_side(request, "", &runs, &new));
    if (strcmp(request->captures[0], "export") == 0) {
        AUTO(json_decref) json_t *names = json_pack("{ss ss}", "base", base, "new", new);
        return reply_diff_export(request, &runs, base_count, names);
    }
    struct job_run *run = NULL;
    TRY(question_start(request, request->captures[0], &runs, base_count, &run));
    return reply_job(request, run, MEDIA_JSON);
}
