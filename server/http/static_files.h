// The embedded files of web/ as HTTP serves them. Any thread may call it.
#pragma once

#include "http/request.h"

ALLOCATES struct static_files *static_files_create(void);
void static_files_destroy(struct static_files *files);

/** `path` is below web/. */
MUST_USE struct error *static_files_reply(struct request *request, const char *path);
/**
 * Writes a link for each module that the page's scripts import, however indirectly. The browser
 * would otherwise discover them a level at a time, with a round trip for each level.
 */
void static_files_write_preloads(struct sink *sink, const char *page_html);
