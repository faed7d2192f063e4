// The HTTP server. Each connection has a thread, so a slow request delays no other.
#pragma once

#include "http/site.h"

struct server;

/** It takes the listener's socket, and borrows the options and the store. */
MUST_USE struct error *server_start(const struct server_options *options, struct store *store,
                                    struct listener *listener, struct server **out);
/** How a program on this machine reaches it, with no slash at the end. */
const char *server_local_url(const struct server *server);
/** Stops accepting connections, and returns how many requests are still in progress. */
size_t server_drain(struct server *server);
/** Closes the connections, and waits for their threads. */
void server_stop(struct server *server);
DEFINE_AUTO(struct server, server_stop)
