// Slows a client that keeps sending wrong tokens. Its guesses wait in line, right or wrong, since a
// quick answer to the right one would give it away; only a token that it has used before does not.
// Any thread may call it.
#pragma once

#include "http/request.h"

ALLOCATES struct throttle *throttle_create(void);

/** Waits until the request's token may be looked at, or refuses with 429 if the line is long. */
MUST_USE struct error *throttle_wait(struct request *request, struct slice token);
enum token_outcome {
    TOKEN_RIGHT,
    TOKEN_WRONG,
    TOKEN_UNNEEDED, // Wrong, on a request that needs none. It may be a proxy's, so it counts once.
};
void throttle_record(const struct request *request, struct slice token, enum token_outcome outcome);
