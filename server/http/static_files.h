// The embedded files of web/ as HTTP serves them. Any thread may call it.
#pragma once

#include "http/request.h"

ALLOCATES struct static_files *static_files_create(void);
void static_files_destroy(struct static_files *files);

/** `path` is below web/. A script or style sheet comes joined with its imports. */
MUST_USE struct error *static_files_reply(struct request *request, const char *path);
