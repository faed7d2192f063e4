// fireside serve: a store of profiles, for a browser and for scripts.
#include <limits.h>
#include <unistd.h>

#include "cli/load.h"
#include "cli/serving.h"
#include "cli/terminal.h"

enum { SHORT_TOKEN_BYTES = 16 };

static const struct flag serve_flags[] = {
    { "listen", 0, "HOST:PORT", "where to listen; by default " DEFAULT_LISTEN },
    { "private", 0, NULL, "reading a profile needs the token too, and not only its link" },
    { "base-url", 0, "URL", "the address that people use, when a proxy is in front" },
    { "tls-cert", 0, "FILE", "serve HTTPS with this certificate chain, in PEM" },
    { "tls-key", 0, "FILE", "the certificate's private key, in PEM" },
    { "keep", 0, "TIME", "delete profiles older than this (90d), unless pinned or with notes" },
    { "keep-trash", 0, "TIME", "how long what is deleted can be restored; by default 30d" },
    { "quiet", 'q', NULL, "log only the requests that fail on the server" },
    { "max-upload", 0, "SIZE", "the largest upload; by default 1G" },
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
    { 0 },
};

static struct error *read_options(const struct arguments *arguments, struct server_options *out)
{
    if (arguments->operands.count)
        return error_new(ERROR_USAGE, "serve takes no files; try 'fireside open %s', or --dir",
                         arguments->operands.at[0]);
    TRY(serving_server_options(arguments, out));
    out->default_format = arguments_text(arguments, "from", NULL);
    TRY(serving_token(arguments, &out->token));
    unsetenv("FIRESIDE_TOKEN"); // The importing children have no use for it.
    if (out->is_private && !out->token)
        return error_new(ERROR_USAGE, "--private needs a token; make one with "
                                      "'export FIRESIDE_TOKEN=$(openssl rand -hex 32)'");
    return NULL;
}

static struct error *listen_for(const struct arguments *arguments,
                                const struct server_options *options, const char *root,
                                struct listener *out)
{
    struct error *error =
        listener_open(arguments_text(arguments, "listen", DEFAULT_LISTEN), options->token, out);
    AUTO(free) char *running = error && error->kind == ERROR_LIMIT ? serving_find(root) : NULL;
    return running ? error_wrap(error, "this store is being served at %s/", running) : error;
}

static void describe(const struct server_options *options, const struct listener *listener,
                     const char *root)
{
    char host[HOST_NAME_MAX + 1] = "";
    terminal_say("serving the profiles in %s; Ctrl-C stops", root);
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
    if (!options->token && options->base_url &&
        !host_is_loopback(authority_host(url_authority(options->base_url))))
        terminal_warn("there is no token, so whoever can reach the proxy can read and delete all");
}

static struct error *run_serve(const struct arguments *arguments,
                               __attribute__((unused)) int *status)
{
    AUTO(server_options_deinit) struct server_options options = { 0 };
    AUTO(store_options_deinit) struct store_options store_options = { 0 };
    TRY(read_options(arguments, &options));
    TRY(serving_store_options(arguments, &store_options));

    AUTO(listener_deinit) struct listener listener = LISTENER_NONE;
    AUTO(store_close) struct store *store = NULL;
    AUTO(serving_deinit) struct serving serving = SERVING_NONE;
    TRY(listen_for(arguments, &options, store_options.root, &listener));
    TRY(store_open(&store_options, &store));
    TRY(serving_start(&options, store, &listener, &serving));
    TRY(serving_print_link(server_local_url(serving.server), "/"));
    describe(&options, &listener, store_options.root);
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
        "With no token it serves only this machine. With one, from FIRESIDE_TOKEN or --token-file, "
        "it may listen on any address: a link then reads its own profile, and listing or changing "
        "anything needs the token.",
    .examples = "fireside serve\n"
                "fireside serve --listen 0.0.0.0:3473 --token-file token --dir /srv/profiles\n"
                "fireside serve --base-url https://example.com/fireside --token-file token "
                "--private --keep 90d\n",
    .flags = { store_flags, token_flags, serve_flags, import_flags },
    .run = run_serve,
};
