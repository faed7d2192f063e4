// A job is a piece of analysis that a server hands to a worker process: a page's question, say, or
// an export. Whatever a request does that grows with a profile belongs in one.
#pragma once

#include "fireside/base/sink.h"
#include "fireside/profile/profile.h"
#include "page/params.h"

/** Everything is borrowed. */
struct job {
    const char *kind;
    struct profile *const *profiles; // Mapped from indexes.
    size_t profile_count;
    struct params params; // The request's.
    json_t *arguments;    // What else the kind needs; an object.
    bool wants_gzip;      // Short output stays plain even so.
};

/**
 * Does the job in this process, with no limits. To add a kind: write a function like those in
 * job.c, and add its row there.
 */
MUST_USE struct error *job_perform(const struct job *job, struct sink *out);
