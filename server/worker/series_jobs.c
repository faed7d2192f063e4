#include "worker/series_jobs.h"

#include "fireside/profile/index.h"
#include "series/chart.h"
#include "series/compact.h"
#include "series/merge.h"
#include "series/periods.h"
#include "series/pyroscope.h"

static struct range range_of(const struct job *job)
{
    return range_from_json(json_object_get(job->arguments, "range"));
}

struct error *job_ingest(const struct job *job, struct sink *out)
{
    struct ingest_limits limits = { job_integer(job, "now"), job_integer(job, "oldest"),
                                    job_integer(job, "max_bytes") };
    const char *type = job_text(job, "type");
    return job_integer(job, "push")
               ? pyroscope_push(type, job->input, &limits, out)
               : pyroscope_ingest(&job->params, type, job->input, &limits, out);
}

struct error *job_merge(const struct job *job, struct sink *out)
{
    AUTO(range_deinit) struct range range = range_of(job);
    AUTO(profile_release) struct profile *profile = NULL;
    TRY(series_merge(&range, json_object_get(job->arguments, "metric"), job->input, &profile));
    return index_write(profile, out);
}

struct error *job_compact(const struct job *job, struct sink *out)
{
    return series_compact((enum series_level)job_integer(job, "level"), job_integer(job, "start"),
                          job->input, out);
}

struct error *job_chart(const struct job *job, struct sink *out)
{
    AUTO(range_deinit) struct range range = range_of(job);
    struct chart_request request = { job_integer(job, "step"), job_text(job, "split"),
                                     job_text(job, "function"), job_integer(job, "gauge") };
    return chart_write(&range, request, job->input, out);
}

struct error *job_periods(const struct job *job, struct sink *out)
{
    AUTO(range_deinit) struct range range = range_of(job);
    return periods_write(&range, job_integer(job, "step"), job->input, out);
}
