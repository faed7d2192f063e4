// The life of one request on a connection, from its first line to the last byte of its reply.
// These are the steps that libmicrohttpd calls, all on the connection's thread.
#pragma once

#include "http/connections.h"
#include "http/request.h"

struct exchange;

/** `refusal`, if not null, is taken and is the answer. */
ALLOCATES struct exchange *exchange_begin(const struct site *site,
                                          struct MHD_Connection *connection, const char *target,
                                          struct error *refusal);
/** Called once the headers are in, for each piece of the body, and once more at its end. */
enum MHD_Result exchange_step(struct exchange *exchange, const char *method, struct slice piece);
void exchange_end(struct exchange *exchange, enum MHD_RequestTerminationCode reason);

/** What connection_add gave for it. */
struct connection *connection_of(struct MHD_Connection *connection);
