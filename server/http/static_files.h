// The page's embedded files as HTTP serves them. Any thread may call it.
#pragma once

#include "http/request.h"

/** `path` is as in page/assets.h. */
MUST_USE struct error *static_files_reply(struct request *request, const char *path);
