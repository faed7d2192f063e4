#include "http/server.h"

#include <pthread.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "http/crypto.h"
#include "http/exchange.h"
#include "http/handlers/upload.h"
#include "http/metrics.h"
#include "http/roll_ups.h"
#include "http/throttle.h"

enum {
    CONNECTION_BUFFER_BYTES = 256 << 10, // It bounds a link's length, and sets an upload's stride.
    THREAD_STACK_BYTES = 1 << 20,        // Analysis runs elsewhere.
    ANSWER_CACHE_SHARE = 16,
    MERGE_CACHE_SHARE = 4,
    WATCH_MS = 250,
};

struct server {
    struct site site;
    pthread_t watcher;
    sem_t stop_watching;
    bool is_watching;
    struct roll_ups *roll_ups;
    struct MHD_Daemon *daemon;
    int retired_socket; // The listening socket, once the server drains.
    _Atomic int64_t requests, reserved_bytes;
    atomic_bool is_draining;
};

static void on_connection(void *context, struct MHD_Connection *connection,
                          void **connection_context, enum MHD_ConnectionNotificationCode event)
{
    struct server *server = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        connection_remove(TAKE(*connection_context));
        return;
    }
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *connection_context =
        connection_add(server->site.connections, socket, client_of_connection(connection).id);
}

static void *watch(void *context)
{
    struct server *server = context;
    for (;;) {
        int64_t until_ns = clock_read_ns(CLOCK_REALTIME) + WATCH_MS * NS_PER_MS;
        if (sem_timedwait(&server->stop_watching, &(struct timespec){ until_ns / NS_PER_SECOND,
                                                                      until_ns % NS_PER_SECOND }) ==
            0)
            return NULL;
        connections_expire(server->site.connections);
        worker_pool_retire_idle(server->site.workers);
        worker_pool_retire_idle(server->site.window_workers);
    }
}

// This is the one callback that sees the target before libmicrohttpd has decoded it.
static void *on_request_line(void *context, const char *target, struct MHD_Connection *connection)
{
    struct server *server = context;
    server->requests++;
    return exchange_begin(
        &server->site, connection, target ? target : "",
        server->is_draining
            ? error_new(ERROR_UNAVAILABLE, "the server is shutting down; try again shortly")
            : NULL);
}

static enum MHD_Result on_request(__attribute__((unused)) void *context,
                                  __attribute__((unused)) struct MHD_Connection *connection,
                                  __attribute__((unused)) const char *path, const char *method,
                                  __attribute__((unused)) const char *version, const char *piece,
                                  size_t *piece_length, void **exchange)
{
    struct slice bytes = { piece, *piece_length };
    *piece_length = 0;
    return exchange_step(*exchange, method, bytes);
}

static void on_request_end(void *context, __attribute__((unused)) struct MHD_Connection *connection,
                           void **exchange, enum MHD_RequestTerminationCode reason)
{
    struct server *server = context;
    if (*exchange) {
        exchange_end(TAKE(*exchange), reason);
        server->requests--;
    }
}

static void allow_many_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static struct MHD_Daemon *start_daemon(struct server *server, int socket)
{
    const struct server_options *options = server->site.options;
    struct MHD_OptionItem settings[] = {
        { MHD_OPTION_LISTEN_SOCKET, socket, NULL },
        { MHD_OPTION_CONNECTION_LIMIT, options->max_connections + SPARE_CONNECTIONS, NULL },
        { MHD_OPTION_CONNECTION_TIMEOUT, idle_timeout_seconds(options), NULL },
        { MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BUFFER_BYTES, NULL },
        { MHD_OPTION_THREAD_STACK_SIZE, THREAD_STACK_BYTES, NULL },
        { options->tls_key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, options->tls_key },
        { MHD_OPTION_HTTPS_MEM_CERT, 0, options->tls_certificate },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
        { MHD_OPTION_END, 0, NULL },
    };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (options->tls_key ? MHD_USE_TLS : 0);
    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_NOTIFY_CONNECTION,
                            on_connection, server, MHD_OPTION_URI_LOG_CALLBACK, on_request_line,
                            server, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, server,
                            MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
}

struct error *server_start(const struct server_options *options, struct store *store,
                           struct listener *listener, struct server **out)
{
    if (options->tls_key) // libmicrohttpd would only say that it could not start.
        TRY(error_wrap(crypto_check_certificate(options->tls_certificate, options->tls_key),
                       "--tls-cert and --tls-key must be a certificate and its key, in PEM"));
    allow_many_files();
    json_object_seed(0); // Threads must not race to do it.
    AUTO(server_stop) struct server *server = NEW(struct server);
    struct slice public_host = url_authority(options->base_url ? options->base_url : "");
    server->retired_socket = -1;
    sem_init(&server->stop_watching, 0, 0);
    server->site = (struct site){
        .options = options,
        .store = store,
        .local_url = mem_format("%s://%s:%d", options->tls_key ? "https" : "http", listener->host,
                                listener->port),
        .prefix = slice_end(public_host),
        .is_local_only = options->base_url ? host_is_loopback(authority_host(public_host))
                                           : listener->is_loopback,
        .uploads = upload_list_create(),
        .workers = worker_pool_create(&options->queries),
        .answers = cache_create((size_t)store->options->cache_bytes / ANSWER_CACHE_SHARE),
        .window_workers = worker_pool_create(&options->window_work),
        .merges = cache_create((size_t)store->options->cache_bytes / MERGE_CACHE_SHARE),
        .connections = connections_create(options),
        .throttle = throttle_create(),
        .metrics = metrics_create(),
        .reserved_bytes = &server->reserved_bytes,
    };
    if (!(server->is_watching = pthread_create(&server->watcher, NULL, watch, server) == 0))
        return error_new(ERROR_SYSTEM, "cannot start the server's threads");
    TRY(roll_ups_start(&server->site, &server->roll_ups));
    if (!(server->daemon = start_daemon(server, listener->fd)))
        return error_from_errno("cannot start the server");
    listener->fd = -1;
    *out = TAKE(server);
    return NULL;
}

const char *server_local_url(const struct server *server)
{
    return server->site.local_url;
}

size_t server_drain(struct server *server)
{
    if (!atomic_exchange(&server->is_draining, true)) {
        // The socket must stay open while the daemon's thread lives, but it need not listen.
        server->retired_socket = MHD_quiesce_daemon(server->daemon);
        shutdown(server->retired_socket, SHUT_RDWR);
    }
    return (size_t)server->requests;
}

void server_stop(struct server *server)
{
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    close_auto(&server->retired_socket);
    sem_post(&server->stop_watching);
    if (server->is_watching)
        pthread_join(server->watcher, NULL);
    if (server->roll_ups)
        roll_ups_stop(server->roll_ups);
    worker_pool_destroy(server->site.workers);
    worker_pool_destroy(server->site.window_workers);
    cache_destroy(server->site.merges);
    cache_destroy(server->site.answers);
    connections_destroy(server->site.connections);
    free(server->site.throttle);
    metrics_destroy(server->site.metrics);
    upload_list_destroy(server->site.uploads);
    free(server->site.local_url);
    free(server);
}
