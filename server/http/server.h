// The HTTP server. Each connection has a thread, so a slow request delays no other.
#pragma once

#include "http/listener.h"
#include "store/store.h"

/** Strings are owned, and null when not given. */
struct server_options {
    char *token;
    bool is_private;                 // Reading a profile needs the token too.
    char *base_url;                  // With no slash at the end.
    char *tls_certificate, *tls_key; // In PEM.
    const char *default_format;      // Borrowed; for uploads that name none.
    int64_t max_upload_bytes, max_connections, idle_timeout_ns;
    /** Called with each line of the request log, from any thread. */
    void (*log)(const char *line);
    bool logs_only_failures;
};
void server_options_deinit(struct server_options *options);
DEFINE_AUTO_IN_PLACE(struct server_options, server_options_deinit)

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
