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
    const int *input_fd;  // A file that it reads, or null.
    struct slice input;   // In the worker, that file's bytes.
};

// An argument, or null or 0.
static inline const char *job_text(const struct job *job, const char *name)
{
    return json_string_value(json_object_get(job->arguments, name));
}

static inline int64_t job_integer(const struct job *job, const char *name)
{
    return json_integer_value(json_object_get(job->arguments, name));
}
