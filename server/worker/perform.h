// The table of the kinds of job.
#pragma once

#include "worker/job.h"

/**
 * Does the job in this process, with no limits. To add a kind: write a function like those in
 * perform.c, and add its row there.
 */
MUST_USE struct error *job_perform(const struct job *job, struct sink *out);
