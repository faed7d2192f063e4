// fireside serve: a store of profiles, for a browser and for scripts.
#include <limits.h>
#include <unistd.h>

#include "cli/load.h"
#include "cli/serving/serving.h"
#include "cli/terminal.h"
#include "http/access.h"
#include "store/s3/bucket.h"

enum { SHORT_TOKEN_BYTES = 16 };

static const struct flag serve_flags[] = {
    { "listen", 0, "HOST:PORT", "where to listen; by default " DEFAULT_LISTEN },
    { "private", 0, NULL, "reading a profile needs the token too, and not only its link" },
    { "auth-header", 0, "NAME", "a sign-in proxy names the user in this header" },
    { "trusted-proxy", 0, "ADDRESS",
      "believe a proxy at this address or network (10.0.0.0/8); repeatable" },
    { "base-url", 0, "URL", "the address that people use, when a proxy is in front" },
    { "tls-cert", 0, "FILE", "serve HTTPS with this certificate chain, in PEM" },
    { "tls-key", 0, "FILE", "the certificate's private key, in PEM" },
    { "keep", 0, "TIME",
      "delete windows, and profiles with no pin or note, older than this (90d)" },
    { "keep-trash", 0, "TIME", "how long what is deleted can be restored; by default 30d" },
    { "quiet", 'q', NULL, "log only the requests that fail on the server" },
    { 0 },
};

static const struct flag limit_flags[] = {
    { "max-upload", 0, "SIZE", "the largest upload; by default 1G" },
    { "max-window", 0, "SIZE", "the largest window of a service, decompressed; by default 16M" },
    { "max-series", 0, "N",
      "sets of labels that services sent in the last hour; by default 100000" },
    { "max-connections", 0, "N", "connections at once; by default 1000" },
    { "max-imports", 0, "N", "imports at once; by default 2" },
    { "import-timeout", 0, "TIME", "the longest import; by default 10m" },
    { "idle-timeout", 0, "TIME", "close a connection that is silent this long; by default 60s" },
    { "header-timeout", 0, "TIME",
      "the longest that a request's headers may take; by default 10s" },
    { "max-queries", 0, "N", "queries, diffs and exports at once; by default 16" },
    { "query-timeout", 0, "TIME", "the longest query, diff or export; by default 60s" },
    { "query-memory", 0, "SIZE",
      "memory for them all; by default --cache-memory, and at least 128M" },
    { "cache-memory", 0, "SIZE", "memory for the profiles that are open; by default 1G" },
    { "cache-disk", 0, "SIZE", "what a shared store may keep in --dir; by default 10G" },
    FLAGS_UNDER("Limits"),
};

static struct error *read_proxy_options(const struct arguments *arguments,
                                        struct server_options *out)
{
    AUTO(string_list_deinit) string_list proxies = { 0 };
    arguments_all(arguments, "trusted-proxy", &proxies);
    vec_each (text, &proxies) {
        struct network network;
        if (!network_parse(*text, &network))
            return error_new(
                ERROR_USAGE,
                "--trusted-proxy takes an IP address, or a network such as 10.0.0.0/8, not '%s'",
                *text);
        vec_push(&out->trusted_proxies, network);
    }
    const char *header = out->auth_header = arguments_text(arguments, "auth-header", NULL);
    if (header && (!*header || strpbrk(header, " :")))
        return error_new(ERROR_USAGE,
                         "--auth-header takes a header's name, such as X-Forwarded-Email, not '%s'",
                         header);
    if (header && !proxies.count)
        return error_new(ERROR_USAGE, "anyone can send a header, so name the proxy's address too, "
                                      "as in '--trusted-proxy 127.0.0.1'");
    return NULL;
}

static struct error *read_options(const struct arguments *arguments, struct server_options *out)
{
    if (arguments->operands.count)
        return error_new(ERROR_USAGE, "serve takes no files; try 'fireside open %s', or --dir",
                         arguments->operands.at[0]);
    TRY(serving_server_options(arguments, out));
    out->default_format = arguments_text(arguments, "from", NULL);
    TRY(serving_token(arguments, &out->token));
    out->takes_named_tokens = true;
    return read_proxy_options(arguments, out);
}

static struct error *read_store_options(const struct arguments *arguments,
                                        const struct server_options *server,
                                        struct store_options *out)
{
    TRY(serving_store_options(arguments, out));
    TRY(serving_store_location(arguments, &out->location));
    out->disk_cache_bytes = INT64_C(10) << 30;
    TRY(arguments_bytes(arguments, "cache-disk", &out->disk_cache_bytes));
    if (!out->location.bucket && arguments_has(arguments, "cache-disk"))
        return error_new(ERROR_USAGE, "--cache-disk is for a store with --database and --bucket");
    if (!out->disk_cache_bytes)
        return error_new(ERROR_USAGE, "--cache-disk must be more than 0");
    if (out->location.bucket && server->max_upload_bytes > BUCKET_MAX_OBJECT_BYTES)
        return error_new(ERROR_USAGE, "with a bucket, --max-upload can be at most 5G");
    return NULL;
}

/** The children that import and answer queries have no use for them. */
static void forget_secrets(void)
{
    static const char *const names[] = { "FIRESIDE_TOKEN", "FIRESIDE_DATABASE",
                                         "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unsetenv(names[i]);
}

static struct error *listen_for(const struct arguments *arguments, bool is_guarded,
                                const char *root, struct listener *out)
{
    if (arguments_has(arguments, "private") && !is_guarded)
        return error_new(ERROR_USAGE, "--private needs a token; make one with "
                                      "'export FIRESIDE_TOKEN=$(openssl rand -hex 32)'");
    struct error *error =
        listener_open(arguments_text(arguments, "listen", DEFAULT_LISTEN), is_guarded, out);
    AUTO(free) char *running = error && error->kind == ERROR_LIMIT ? store_find_server(root) : NULL;
    return running ? error_wrap(error, "this store is being served at %s/", running) : error;
}

static void describe(const struct server_options *options, const struct listener *listener,
                     const struct store_location *store, bool is_guarded)
{
    char host[HOST_NAME_MAX + 1] = "";
    terminal_say("serving the profiles in %s; Ctrl-C stops", store->bucket ?: store->root);
    if (options->base_url)
        terminal_say("links begin with %s/", options->base_url);
    else if (listener->is_every_address && gethostname(host, sizeof host - 1) == 0)
        terminal_say("other machines reach it at %s://%s:%d/", options->tls_key ? "https" : "http",
                     host, listener->port);
    if (options->token && strlen(options->token) < SHORT_TOKEN_BYTES)
        terminal_warn(
            "the token is short enough to guess; 'openssl rand -hex 32' makes a good one");
    if (!listener->is_loopback && !options->tls_key && !options->base_url)
        terminal_warn("the token and the profiles cross the network in the clear; see --tls-cert");
    if (!is_guarded && options->base_url &&
        !host_is_loopback(authority_host(url_authority(options->base_url))))
        terminal_warn("there is no token, so whoever can reach the proxy can read and delete all");
}

static struct error *run_serve(const struct arguments *arguments,
                               __attribute__((unused)) int *status)
{
    AUTO(server_options_deinit) struct server_options options = { 0 };
    AUTO(store_options_deinit) struct store_options store_options = { 0 };
    TRY(read_options(arguments, &options));
    TRY(read_store_options(arguments, &options, &store_options));

    AUTO(listener_deinit) struct listener listener = LISTENER_NONE;
    AUTO(store_close) struct store *store = NULL;
    AUTO(serving_deinit) struct serving serving = SERVING_NONE;
    bool is_guarded;
    TRY(store_open(&store_options, &store));
    forget_secrets();
    TRY(access_is_guarded(&options, store, &is_guarded));
    TRY(listen_for(arguments, is_guarded, store_options.location.root, &listener));
    TRY(serving_start(&options, store, &listener, &serving));
    TRY(serving_print_link(server_local_url(serving.server), "/"));
    describe(&options, &listener, &store_options.location, is_guarded);
    serving_run(&serving);
    return NULL;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "serve a library of profiles to browsers and scripts",
    .operands = "",
    .description =
        "Keeps the profiles that are dropped on its page or sent by 'fireside push', and prints "
        "its "
        "URL once it listens. The limits on an import apply to each upload.\n\n"
        "With no token it serves only this machine. With one, from FIRESIDE_TOKEN, --token-file or "
        "'fireside token', or behind a sign-in proxy, it may listen on any address: a link then "
        "reads its own profile, and listing or changing anything needs a token.\n\n"
        "With --database and --bucket, any number of servers share one store, and --dir is only a "
        "cache. The bucket is reached with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and where "
        "they are needed AWS_REGION, AWS_ENDPOINT_URL and AWS_SESSION_TOKEN.",
    .examples = "fireside serve\n"
                "fireside serve --listen 0.0.0.0:3473 --token-file token --dir /srv/profiles\n"
                "fireside serve --base-url https://example.com/fireside --token-file token "
                "--private --keep 90d\n",
    .flags = { store_flags, shared_store_flags, token_flags, serve_flags, limit_flags,
               import_flags },
    .run = run_serve,
};
