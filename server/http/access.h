// Who may do what: the token, the browser's cookie, and the checks on Host and Origin.
#pragma once

#include "http/request.h"

/** Refuses a request that another web site may have caused, and sets `has_token`. */
MUST_USE struct error *access_identify(struct request *request);
/** Refuses, with status 401, a request that lacks what its route needs. */
MUST_USE struct error *access_check(struct request *request);
