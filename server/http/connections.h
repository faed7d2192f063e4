// The open connections: which of them count towards the limit, how long each may take over its
// request, and which gives way when the server is full. Any thread may call it.
#pragma once

#include "http/site.h"

/** Connections past the limit are accepted, up to this many, until their request is known. */
enum { SPARE_CONNECTIONS = 256 };

enum connection_state {
    CONNECTION_NEW,
    CONNECTION_HEADERS, // The request line has come.
    CONNECTION_BODY,    // A small one. An upload is active.
    CONNECTION_ACTIVE,
    CONNECTION_IDLE, // Between requests.
};

struct connection;

/** It borrows the options. */
ALLOCATES struct connections *connections_create(const struct server_options *options);
void connections_destroy(struct connections *all);
/** Hangs up on those that are past their deadline. */
void connections_expire(struct connections *all);
int64_t connections_count(struct connections *all);

/** The socket must stay open until connection_remove. */
ALLOCATES struct connection *connection_add(struct connections *all, int socket, uint64_t client);
void connection_remove(struct connection *connection);
/** Starts that state's deadline. */
void connection_enter(struct connection *connection, enum connection_state state);
/** Finds the connection a place within the limit, if need be at the cost of one that stalls. */
MUST_USE struct error *connection_admit(struct connection *connection, uint64_t client);
bool connection_is_admitted(const struct connection *connection);
bool connection_has_expired(const struct connection *connection);
