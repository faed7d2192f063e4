// A server's options, and what all its requests share.
#pragma once

#include "http/listener.h"
#include "http/networks.h"
#include "store/store.h"
#include "worker/pool.h"

/** Strings are owned, and null when not given. */
struct server_options {
    char *token;
    bool takes_named_tokens;
    const char *auth_header; // Borrowed; names the user, if a trusted proxy sends it.
    network_list trusted_proxies;
    bool is_private;                 // Reading a profile needs the token too.
    char *base_url;                  // With no slash at the end.
    char *tls_certificate, *tls_key; // In PEM.
    const char *default_format;      // Borrowed; for uploads that name none.
    int64_t max_upload_bytes, max_connections, idle_timeout_ns, header_timeout_ns;
    int64_t max_window_bytes, max_series;
    struct worker_limits queries, window_work;
    /** Called with each line of the request log, from any thread. */
    void (*log)(const char *line);
    bool logs_only_failures;
};

static inline void server_options_deinit(struct server_options *options)
{
    free(options->token);
    vec_deinit(&options->trusted_proxies);
    free(options->base_url);
    free(options->tls_certificate);
    free(options->tls_key);
}
DEFINE_AUTO_IN_PLACE(struct server_options, server_options_deinit)

struct site {
    const struct server_options *options;
    struct store *store;
    char *local_url;
    const char *prefix; // The path of --base-url, or "".
    bool is_local_only;
    struct upload_list *uploads;
    struct worker_pool *workers;
    struct worker_pool *window_workers; // For ingest and roll-ups, which queries must not hold up.
    struct cache *answers;
    struct cache *merges; // Of services' windows.
    struct connections *connections;
    struct throttle *throttle;
    struct metrics *metrics;
    _Atomic int64_t *reserved_bytes; // See request_reserve.
};
