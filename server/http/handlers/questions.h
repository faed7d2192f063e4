// What is asked of stored profiles and of services' windows alike, once they are open.
#pragma once

#include "export/export.h"
#include "http/jobs.h"

/** It is about a diff if any profiles follow the first `base_count`. */
MUST_USE struct error *question_start(struct request *request, const char *name,
                                      const profile_list *profiles, size_t base_count,
                                      struct job_run **out);

MUST_USE struct error *exporter_from_name(const char *name, const struct exporter **out);
/** The first profile, under a name, as a file to save as `file_name`. */
MUST_USE struct error *reply_export(struct request *request, const profile_list *profiles,
                                    const struct exporter *exporter, const char *name,
                                    const char *file_name);
/** In the format of the parameter `to`. `texts` has `base`, `new` and perhaps `link`, and gains
 * more. */
MUST_USE struct error *reply_diff_export(struct request *request, const profile_list *profiles,
                                         size_t base_count, json_t *texts);
