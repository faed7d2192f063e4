// The kinds of job that work on windows. Each reads the job's input.
#pragma once

#include "worker/job.h"

typedef struct error *job_function(const struct job *job, struct sink *out);

/** A request's body becomes outcomes (series/window.h): `push`, `type`, and the limits. */
job_function job_ingest;
/** Blocks become the index of their sum over `range`, which has `metric` even if it is empty. */
job_function job_merge;
/** Blocks become one of `level`, for the span at `start`. */
job_function job_compact;
/** Blocks become a chart of `range`: `step`, `split`, `function` and `gauge`. */
job_function job_chart;
/** Blocks become the periods of `range`, cut at multiples of `step`. */
job_function job_periods;
