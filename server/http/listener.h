// Addresses, and the socket that listens on one.
#pragma once

#include "fireside/base/error.h"
#include "fireside/base/slice.h"

#define DEFAULT_LISTEN "127.0.0.1:3473"

struct listener {
    int fd;
    int port;
    bool is_loopback, is_every_address;
    char host[64]; // How a program on this machine reaches it, as a URL spells it.
};
#define LISTENER_NONE ((struct listener){ .fd = -1 })

/**
 * `address` is HOST:PORT, [IPV6]:PORT, or a PORT on loopback. Without `has_token` any other address
 * than loopback is refused. If the port is taken the error is ERROR_LIMIT, and `out` describes it.
 */
MUST_USE struct error *listener_open(const char *address, bool has_token, struct listener *out);
void listener_deinit(struct listener *listener);
DEFINE_AUTO_IN_PLACE(struct listener, listener_deinit)

/** Whether the other end has closed. `*was_probed` starts false, and is kept between calls. */
bool socket_peer_has_gone(int socket, bool *was_probed);

/** Whether this user owns every socket that listens on the port, and there is one. */
bool port_is_ours(int port);

/** The host of "HOST", "HOST:PORT" or "[IPV6]:PORT", without brackets. */
struct slice authority_host(struct slice authority);
/** "localhost" and its subdomains, 127.0.0.0/8 and ::1. */
bool host_is_loopback(struct slice host);
/** What lies between "://" and the path, or nothing. */
struct slice url_authority(const char *url);
