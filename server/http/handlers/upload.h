// Uploads stream to the store's disk, and are imported once they are whole.
#pragma once

#include "http/request.h"

/** The uploads that are being imported, for the pages that show their progress. Any thread may use
 * it. */
ALLOCATES struct upload_list *upload_list_create(void);
void upload_list_destroy(struct upload_list *list);

/** Checks all that can be checked before the body arrives, and sets the request's `upload`. */
MUST_USE struct error *upload_begin(struct request *request);
MUST_USE struct error *upload_receive(struct request *request, struct slice bytes);
/** Discards what was not stored. Accepts null. */
void upload_destroy(struct upload *upload);
