// Who may do what: tokens, a browser's session, a sign-in proxy, and the checks on Host and Origin.
#pragma once

#include "http/request.h"

/**
 * Sets the role and the user of a request that has a route. Refuses one that another web site may
 * have caused, or that lacks what its route needs.
 */
MUST_USE struct error *access_check(struct request *request);
/** Whether a server asks who is calling, or is open to whoever can reach it. */
MUST_USE struct error *access_is_guarded(const struct server_options *options, struct store *store,
                                         bool *out);
