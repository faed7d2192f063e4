#include "http/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fireside/base/units.h"

DEFINE_AUTO(struct addrinfo, freeaddrinfo)
DEFINE_AUTO(FILE, fclose)

struct slice authority_host(struct slice authority)
{
    char end = slice_take_prefix(&authority, "[") ? ']' : ':';
    return slice_take_until(&authority, end);
}

bool host_is_loopback(struct slice host)
{
    static const char subdomain[] = ".localhost";
    AUTO(free) char *name = mem_strndup(host.at, host.length);
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, name, &v4) == 1)
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, name, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6);
    return strcasecmp(name, "localhost") == 0 ||
           (host.length > strlen(subdomain) &&
            strcasecmp(name + host.length - strlen(subdomain), subdomain) == 0);
}

struct slice url_authority(const char *url)
{
    const char *start = strstr(url, "://");
    return start ? (struct slice){ start + 3, strcspn(start + 3, "/?#") } : SLICE("");
}

static struct error *resolve(const char *address, struct addrinfo **out)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    int64_t number;
    if (!parse_integer(slice_of(port), 0, UINT16_MAX, &number))
        return error_new(ERROR_USAGE,
                         "--listen takes HOST:PORT, such as " DEFAULT_LISTEN ", not '%s'", address);
    struct slice given = colon ? authority_host(slice_of(address)) : SLICE("");
    // "localhost" may resolve to ::1 first, and a socket there does not answer on 127.0.0.1.
    if (!given.length || slice_is(given, "localhost"))
        given = SLICE("127.0.0.1");
    AUTO(free) char *host = mem_strndup(given.at, given.length);
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    int code = getaddrinfo(host, port, &hints, out);
    return code ? error_new(ERROR_USAGE, "cannot listen on %s: %s", address, gai_strerror(code))
                : NULL;
}

static void describe(const struct sockaddr *address, socklen_t length, struct listener *out)
{
    char host[INET6_ADDRSTRLEN] = "", port[8] = "";
    getnameinfo(address, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    out->port = (int)strtol(port, NULL, 10);
    out->is_loopback = host_is_loopback(slice_of(host));
    out->is_every_address = strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
    bool is_v6 = address->sa_family == AF_INET6 && !out->is_every_address;
    snprintf(out->host, sizeof out->host, is_v6 ? "[%s]" : "%s",
             out->is_every_address ? "127.0.0.1" : host);
}

struct error *listener_open(const char *address, bool has_token, struct listener *out)
{
    AUTO(freeaddrinfo) struct addrinfo *found = NULL;
    TRY(resolve(address, &found));
    describe(found->ai_addr, found->ai_addrlen, out);
    if (!out->is_loopback && !has_token)
        return error_new(ERROR_USAGE,
                         "other machines can reach %s, so it needs a token; make one with "
                         "'export FIRESIDE_TOKEN=$(openssl rand -hex 32)', or use --token-file",
                         address);
    out->fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(out->fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    if (found->ai_family == AF_INET6)
        setsockopt(out->fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    if (out->fd >= 0 && bind(out->fd, found->ai_addr, found->ai_addrlen) == 0 &&
        listen(out->fd, SOMAXCONN) == 0 &&
        getsockname(out->fd, (struct sockaddr *)&bound, &length) == 0) {
        describe((struct sockaddr *)&bound, length, out);
        return NULL;
    }
    struct error *error =
        errno == EADDRINUSE
            ? error_new(ERROR_LIMIT,
                        "cannot listen on %s: the port is already in use; choose another with "
                        "--listen, where port 0 picks a free one",
                        address)
            : error_from_errno("cannot listen on %s", address);
    listener_deinit(out);
    return error;
}

void listener_deinit(struct listener *listener)
{
    close_auto(&listener->fd);
    listener->fd = -1;
}

// A client that closes only its own half still awaits the answer, and looks the same until it is
// sent something. An urgent byte is no part of the stream, but a closed socket answers it with a
// reset.
bool socket_peer_has_gone(int socket, bool *was_probed)
{
    enum { RESET_WAIT_MS = 20 };
    struct pollfd peer = { .fd = socket, .events = POLLRDHUP };
    if (poll(&peer, 1, 0) > 0 && peer.revents == POLLRDHUP && !*was_probed) {
        *was_probed = true;
        send(socket, "\n", 1, MSG_OOB | MSG_NOSIGNAL | MSG_DONTWAIT);
        peer.events = 0;
        poll(&peer, 1, RESET_WAIT_MS);
    }
    return peer.revents & (POLLERR | POLLHUP);
}

/** Reads a row of /proc/net/tcp, if it is of a socket that listens. */
static bool parse_listening_row(struct slice row, uint64_t *port, uint64_t *owner)
{
    enum { LOCAL_ADDRESS = 1, STATE = 3, OWNER = 7, COLUMNS };
    struct slice columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        columns[i] = slice_take_word(&row);
    slice_take_until(&columns[LOCAL_ADDRESS], ':');
    return slice_is(columns[STATE], "0A") && slice_take_hex(&columns[LOCAL_ADDRESS], port) &&
           slice_take_decimal(&columns[OWNER], owner);
}

bool port_is_ours(int port)
{
    static const char *const tables[] = { "/proc/net/tcp", "/proc/net/tcp6" };
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        AUTO(fclose) FILE *table = fopen(tables[i], "re");
        for (char row[512]; table && fgets(row, sizeof row, table);) {
            uint64_t row_port, owner;
            if (!parse_listening_row(slice_of(row), &row_port, &owner) ||
                row_port != (uint64_t)port)
                continue;
            if (owner != geteuid())
                return false;
            found = true;
        }
    }
    return found;
}
