#include "store/trend_runs.h"

#include "fireside/base/units.h"

#define SUMMARISING_NS (10 * NS_PER_SECOND)
enum { MAX_WARNINGS = 5 };
enum { RUN_BYTES = 1024 }; // What a run takes besides its texts, with its part of the answer.

/** A profile whose costs are missing, or of another version. */
struct unsummarised {
    struct trend_run run;
    struct content content;
    const char *labels;
};

struct loader {
    struct trend_runs *out;
    struct trend_budget budget;
    struct error *refusal;
    VEC(struct unsummarised) unsummarised;
};

static const char *keep(struct trend_runs *runs, char *text)
{
    vec_push(&runs->strings, text);
    return text;
}

static PRINTF_LIKE(2) void warn(struct trend_runs *runs, const char *format, ...)
{
    if (runs->warnings.count < MAX_WARNINGS)
        vec_push(&runs->warnings, FORMAT_ARGUMENTS(format));
}

/** Labels win over what the recording says of itself. */
static void add_run(struct trend_runs *runs, struct trend_run run, const char *labels_text)
{
    AUTO(json_decref) json_t *labels = json_loads(labels_text, 0, NULL);
    const char *commit = json_string_value(json_object_get(labels, "commit"));
    const char *time = json_string_value(json_object_get(labels, "commit_time"));
    if (commit && *commit)
        run.costs.commit = slice_of(keep(runs, mem_strdup(commit)));
    if (time && !parse_integer(slice_trim(slice_of(time)), 1, INT64_MAX, &run.costs.commit_time))
        warn(runs, "The commit_time label of %s is '%s', not Unix seconds, and was not used.",
             run.name, time);
    if (run.costs.start_time > 0 && run.costs.start_time < INT64_MAX / 1000)
        run.measured_ms = run.costs.start_time * 1000;
    vec_push(&runs->runs, run);
}

static void visit_entry(void *context, const struct entry_costs *entry)
{
    struct loader *loader = context;
    struct trend_runs *runs = loader->out;
    size_t bytes = RUN_BYTES + strlen(entry->name) + strlen(entry->labels) + strlen(entry->costs);
    if (loader->refusal ||
        (loader->refusal = loader->budget.reserve(loader->budget.context, (int64_t)bytes)))
        return;
    struct trend_run run = {
        .id = keep(runs, mem_strdup(entry->id)),
        .name = keep(runs, mem_strdup(entry->name)),
        .measured_ms = entry->created_ms,
        .age = runs->runs.count + loader->unsummarised.count,
    };
    if (run_costs_read(slice_of(keep(runs, mem_strdup(entry->costs))), &run.costs))
        add_run(runs, run, entry->labels);
    else
        vec_push(
            &loader->unsummarised,
            (struct unsummarised){ run, entry->content, keep(runs, mem_strdup(entry->labels)) });
}

static struct error *add_unsummarised(struct store *store, const struct loader *loader)
{
    int64_t deadline_ns = clock_now_ns() + SUMMARISING_NS;
    vec_each (entry, &loader->unsummarised) {
        if (clock_now_ns() > deadline_ns)
            return error_new(ERROR_UNAVAILABLE,
                             "%td profiles that an earlier release stored have yet to be "
                             "summarised for this trend; ask again to go on",
                             &vec_last(&loader->unsummarised) - entry + 1);
        char *costs = NULL;
        AUTO(error_free) struct error *error =
            loader->budget.summarise(loader->budget.context, &entry->content, &costs);
        if (error && error->kind == ERROR_UNAVAILABLE)
            return TAKE(error);
        if (error) {
            warn(loader->out, "%s (%s) is left out: %s.", entry->run.name, entry->run.id,
                 error->message);
            continue;
        }
        run_costs_read(slice_of(keep(loader->out, costs)), &entry->run.costs);
        add_run(loader->out, entry->run, entry->labels);
        TRY(catalogue_set_costs(store->catalogue, &entry->content, costs));
        TRY(loader->budget.reserve(loader->budget.context, (int64_t)strlen(costs)));
    }
    return NULL;
}

struct error *trend_runs_load(struct store *store, struct entry_filter filter,
                              struct trend_budget budget, struct trend_runs *out)
{
    struct loader loader = { .out = out, .budget = budget };
    int64_t total = 0;
    filter.offset = 0;
    filter.limit = MAX_TREND_RUNS;
    struct error *error =
        catalogue_each_costs(store->catalogue, &filter, visit_entry, &loader, &total);
    if (total > MAX_TREND_RUNS)
        vec_push(&out->warnings,
                 mem_format("These are the newest %s of %s profiles.",
                            format_count(MAX_TREND_RUNS).text, format_count(total).text));
    if (!error)
        error = TAKE(loader.refusal) ?: add_unsummarised(store, &loader);
    error_free(loader.refusal);
    vec_deinit(&loader.unsummarised);
    return error;
}

void trend_runs_deinit(struct trend_runs *runs)
{
    vec_deinit(&runs->runs);
    string_list_deinit(&runs->warnings);
    string_list_deinit(&runs->strings);
}
