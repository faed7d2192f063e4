#include "worker/perform.h"

#include "analysis/trend/run_costs.h"
#include "export/diff_export.h"
#include "export/export.h"
#include "fireside/base/escape.h"
#include "page/diff.h"
#include "page/page.h"
#include "worker/series_jobs.h"

/** `question`, about the first profile; or about a diff, whose base is the first `base_count`. */
static struct error *answer_question(const struct job *job, struct sink *out)
{
    const char *question = job_text(job, "question");
    size_t base_count = (size_t)job_integer(job, "base_count");
    if (base_count == job->profile_count)
        return page_answer(job->profiles[0], question, &job->params, out);
    return page_answer_diff(job->profiles, base_count, job->profiles + base_count,
                            job->profile_count - base_count, question, &job->params, out);
}

/** The first profile in the format `to`, under its `name`. */
static struct error *write_export(const struct job *job, struct sink *out)
{
    const struct exporter *exporter = exporter_find(job_text(job, "to"));
    const struct profile *profile = job->profiles[0];
    AUTO(query_deinit) struct query query = { 0 };
    AUTO(selection_release) struct selection *selection = NULL;
    TRY(params_query(&job->params, &query));
    if (!query.metric && exporter_metric(exporter, profile))
        TRY(query_set(&query, "metric", exporter_metric(exporter, profile)));
    TRY(selection_get(profile, &query, &selection));
    struct export_options options;
    TRY(export_options_of_view(&job->params, &options));
    options.name = job_text(job, "name");
    return exporter->write(selection, &options, out);
}

/** A diff in the format `to`, with sides called `base` and `new`, whose page is at `link`. */
static struct error *write_diff_export(const struct job *job, struct sink *out)
{
    size_t base_count = (size_t)job_integer(job, "base_count");
    AUTO(comparison_release) struct comparison *comparison = NULL;
    TRY(page_compare(job->profiles, base_count, job->profiles + base_count,
                     job->profile_count - base_count, &job->params, &comparison));
    const char *names[] = { job_text(job, "base"), job_text(job, "new") };
    return diff_export(comparison, diff_format_find(job_text(job, "to")), names,
                       job_text(job, "link"), &job->params, out);
}

/** What a trend keeps of the first profile, as a JSON string. */
static struct error *write_costs(const struct job *job, struct sink *out)
{
    AUTO(selection_release) struct selection *selection = NULL;
    TRY(selection_create(job->profiles[0], &(struct query){ 0 }, &selection));
    AUTO(free) char *costs = run_costs_write(selection);
    escape_json(out, costs);
    return NULL;
}

static const struct job_kind {
    const char *name;
    struct error *(*perform)(const struct job *job, struct sink *out);
} kinds[] = {
    { "question", answer_question },
    { "export", write_export },
    { "diff-export", write_diff_export },
    { "costs", write_costs },
    { "ingest", job_ingest },
    { "merge", job_merge },
    { "compact", job_compact },
    { "chart", job_chart },
    { "periods", job_periods },
};

struct error *job_perform(const struct job *job, struct sink *out)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].name, job->kind) == 0)
            return kinds[i].perform(job, out);
    return error_new(ERROR_SYSTEM, "there is no kind of job called '%s'", job->kind);
}
