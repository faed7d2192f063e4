// Uploads stream to the store's disk, and are imported once they are whole.
#pragma once

#include "http/request.h"

/** Where imports post their progress, for the page that is waiting. Any thread may use it. */
ALLOCATES struct upload_board *upload_board_create(void);
void upload_board_destroy(struct upload_board *board);

/** Checks all that can be checked before the body arrives, and sets the request's `upload`. */
MUST_USE struct error *upload_begin(struct request *request);
MUST_USE struct error *upload_receive(struct request *request, struct slice bytes);
/** Discards what was not stored. Accepts null. */
void upload_destroy(struct upload *upload);
