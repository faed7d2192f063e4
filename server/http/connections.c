#include "http/connections.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/socket.h>

#include "fireside/base/units.h"

/** A connection that has been silent for less than this is probably about to be used. */
static const int64_t GRACE_NS = 200 * NS_PER_MS;

struct connection {
    struct connections *all;
    int socket;
    uint64_t client;
    enum connection_state state;
    int64_t since_ns;
    bool is_admitted, is_closing;
    atomic_bool has_expired;
};

struct connections {
    const struct server_options *options;
    pthread_mutex_t mutex;
    VEC(struct connection *) open;
    int64_t admitted_count, spare_count; // Neither counts those that are closing.
};

struct connections *connections_create(const struct server_options *options)
{
    struct connections *all = NEW(struct connections);
    *all = (struct connections){ .options = options, .mutex = PTHREAD_MUTEX_INITIALIZER };
    return all;
}

void connections_destroy(struct connections *all)
{
    vec_deinit(&all->open);
    free(all);
}

static void stop_counting(struct connection *connection)
{
    struct connections *all = connection->all;
    if (!connection->is_closing)
        --*(connection->is_admitted ? &all->admitted_count : &all->spare_count);
    connection->is_closing = true;
}

/** The connection's own thread then finds it closed, and cleans up. */
static void hang_up(struct connection *connection, int how)
{
    stop_counting(connection);
    shutdown(connection->socket, how);
}

/** Of those that wait for their client to say something, the one that has waited longest. */
static struct connection *longest_stalled(const struct connections *all, bool is_admitted,
                                          int64_t silent_before_ns)
{
    struct connection *oldest = NULL;
    vec_each (each, &all->open) {
        struct connection *other = *each;
        if (other->is_admitted == is_admitted && !other->is_closing &&
            other->state != CONNECTION_ACTIVE &&
            (other->state == CONNECTION_HEADERS || other->since_ns < silent_before_ns) &&
            (!oldest || other->since_ns < oldest->since_ns))
            oldest = other;
    }
    return oldest;
}

/** The newest connection of another client that has more than half of them. */
static struct connection *newest_of_majority(const struct connections *all, uint64_t except)
{
    uint64_t leader = 0;
    int64_t lead = 0, count = 0; // Boyer and Moore's vote.
    vec_each (each, &all->open)
        if ((*each)->is_admitted && !(*each)->is_closing) {
            leader = lead ? leader : (*each)->client;
            lead += leader == (*each)->client ? 1 : -1;
        }
    struct connection *newest = NULL;
    vec_each (each, &all->open)
        if ((*each)->is_admitted && !(*each)->is_closing && (*each)->client == leader) {
            count++;
            newest = newest && newest->since_ns > (*each)->since_ns ? newest : *each;
        }
    return leader != except && count > 1 && 2 * count > all->admitted_count ? newest : NULL;
}

struct connection *connection_add(struct connections *all, int socket, uint64_t client)
{
    struct connection *connection = NEW(struct connection);
    *connection = (struct connection){ all, socket, client, .since_ns = clock_now_ns() };
    pthread_mutex_lock(&all->mutex);
    connection->is_admitted = all->admitted_count < all->options->max_connections;
    ++*(connection->is_admitted ? &all->admitted_count : &all->spare_count);
    // The other half of the spares is for those that have yet to finish closing.
    struct connection *stalled =
        all->spare_count > SPARE_CONNECTIONS / 2 ? longest_stalled(all, false, INT64_MAX) : NULL;
    if (stalled)
        hang_up(stalled, SHUT_RDWR);
    vec_push(&all->open, connection);
    pthread_mutex_unlock(&all->mutex);
    return connection;
}

void connection_remove(struct connection *connection)
{
    struct connections *all = connection->all;
    pthread_mutex_lock(&all->mutex);
    stop_counting(connection);
    vec_each (each, &all->open)
        if (*each == connection)
            *each = vec_pop(&all->open);
    pthread_mutex_unlock(&all->mutex);
    free(connection);
}

void connection_enter(struct connection *connection, enum connection_state state)
{
    pthread_mutex_lock(&connection->all->mutex);
    connection->state = state;
    connection->since_ns = clock_now_ns();
    pthread_mutex_unlock(&connection->all->mutex);
}

struct error *connection_admit(struct connection *connection, uint64_t client)
{
    struct connections *all = connection->all;
    int64_t limit = all->options->max_connections;
    pthread_mutex_lock(&all->mutex);
    connection->client = client;
    if (!connection->is_admitted && !connection->is_closing) {
        struct connection *other = NULL;
        if (all->admitted_count >= limit)
            other = longest_stalled(all, true, clock_now_ns() - GRACE_NS)
                        ?: newest_of_majority(all, client);
        if (other)
            hang_up(other, SHUT_RDWR);
        connection->is_admitted = all->admitted_count < limit;
        all->admitted_count += connection->is_admitted;
        all->spare_count -= connection->is_admitted;
    }
    bool is_admitted = connection->is_admitted;
    pthread_mutex_unlock(&all->mutex);
    return is_admitted ? NULL
                       : error_new(ERROR_UNAVAILABLE,
                                   "the server is at its limit of %" PRId64
                                   " connections; try again, or raise it with --max-connections",
                                   limit);
}

// libmicrohttpd times only silence, which a client can break with a byte now and then.
void connections_expire(struct connections *all)
{
    int64_t header_ns = all->options->header_timeout_ns, now_ns = clock_now_ns();
    int64_t longer_ns = header_ns + MIN(all->options->idle_timeout_ns, INT64_MAX - header_ns);
    pthread_mutex_lock(&all->mutex);
    vec_each (each, &all->open) {
        struct connection *connection = *each;
        if (connection->is_closing || connection->state == CONNECTION_ACTIVE ||
            now_ns - connection->since_ns <=
                (connection->state <= CONNECTION_HEADERS ? header_ns : longer_ns))
            continue;
        connection->has_expired = true;
        hang_up(connection, SHUT_RD); // It can still be told why.
    }
    pthread_mutex_unlock(&all->mutex);
}

// Only the connection's own thread changes this.
bool connection_is_admitted(const struct connection *connection)
{
    return connection->is_admitted;
}

bool connection_has_expired(const struct connection *connection)
{
    return connection->has_expired;
}

int64_t connections_count(struct connections *all)
{
    pthread_mutex_lock(&all->mutex);
    int64_t count = all->admitted_count + all->spare_count;
    pthread_mutex_unlock(&all->mutex);
    return count;
}
