// How a handler has a worker do its analysis (see worker/job.h), and sends the result.
#pragma once

#include "http/request.h"
#include "worker/dispatch.h"

/** The request as the client of a job. All of a request's jobs share its time. */
struct job_client request_job_client(struct request *request);

typedef VEC(struct profile *) profile_list;
void profile_list_deinit(profile_list *list);
DEFINE_AUTO_IN_PLACE(profile_list, profile_list_deinit)

/** Appends the entries' profiles, unless the client leaves or its time runs out meanwhile. */
MUST_USE struct error *request_open_profiles(struct request *request,
                                             const struct entry_list *entries, profile_list *out);

/** Takes the run, and answers 200 with its output as that comes. */
MUST_USE struct error *reply_job(struct request *request, struct job_run *run,
                                 const char *media_type);
