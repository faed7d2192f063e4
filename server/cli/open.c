// fireside open: files go into the store, and their link goes to a browser.
#include "cli/open.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/browser.h"
#include "cli/load.h"
#include "cli/merge.h"
#include "cli/serving/serving.h"
#include "cli/terminal.h"
#include "cli/uploader.h"

const struct flag open_flags[] = {
    { "listen", 0, "HOST:PORT", "where to serve; by default " DEFAULT_LISTEN },
    { "dir", 0, "DIR", "the store's folder; by default $XDG_DATA_HOME/fireside" },
    { "no-browser", 0, NULL, "print the link, and start no browser" },
    FLAGS_UNDER("Showing it in a browser"),
};

struct opening {
    const struct arguments *arguments;
    struct server_options options;
    struct store_options store_options;
    struct listener listener; // Open if this process is to serve.
    char *site;               // The URL of a server that is running already,
    bool site_has_our_store;  // which needs no upload if it reads the same store.
    const char *const *paths;
    string_list links, side_links;
};

static void opening_deinit(struct opening *opening)
{
    server_options_deinit(&opening->options);
    store_options_deinit(&opening->store_options);
    listener_deinit(&opening->listener);
    free(opening->site);
    string_list_deinit(&opening->links);
    string_list_deinit(&opening->side_links);
}
DEFINE_AUTO_IN_PLACE(struct opening, opening_deinit)

/** Whether the port that is taken belongs to a Fireside that may be trusted with the profile. */
static bool adopt_server(struct opening *opening, const char *on_our_store)
{
    const struct listener *taken = &opening->listener;
    AUTO(free) char *url = mem_format("http://%s:%d", taken->host, taken->port);
    opening->site_has_our_store = on_our_store && strcmp(on_our_store, url) == 0;
    if (opening->site_has_our_store ||
        (port_is_ours(taken->port) && client_finds_server(&(struct client){ .url = url })))
        opening->site = TAKE(url);
    return opening->site;
}

static struct error *find_or_listen(struct opening *opening)
{
    const char *address = arguments_text(opening->arguments, "listen", NULL);
    AUTO(free) char *running = store_find_server(opening->store_options.location.root);
    if (running && !address) {
        opening->site = TAKE(running);
        opening->site_has_our_store = true;
        return NULL;
    }
    bool has_token = opening->options.token;
    AUTO(error_free) struct error *error =
        listener_open(address ? address : DEFAULT_LISTEN, has_token, &opening->listener);
    if (!error || error->kind != ERROR_LIMIT)
        return TAKE(error);
    if ((address || !arguments_has(opening->arguments, "dir")) && adopt_server(opening, running))
        return NULL;
    if (address)
        return TAKE(error);
    terminal_warn(DEFAULT_LISTEN " is in use, so this link is on a port of its own");
    return listener_open("0", has_token, &opening->listener);
}

static struct error *show_links(const struct opening *opening, const char *site, const char *query)
{
    vec_each (path, &opening->links) {
        AUTO(free) char *link = mem_format("%s%s", site, *path);
        TRY(serving_print_link(link, query));
    }
    for (size_t i = 0; i < opening->side_links.count; i++)
        terminal_say("%s alone: %s%s", opening->paths[i], site, opening->side_links.at[i]);
    // Many profiles open as the library, and not as many tabs.
    const char *first = opening->links.at[0];
    AUTO(free) char *link = opening->links.count > 1 && *site
                                ? mem_format("%s/", site)
                                : mem_format("%s%s%s", site, first, query);
    if (!browser_is_at_hand())
        browser_suggest_tunnel(link);
    else if (!arguments_has(opening->arguments, "no-browser"))
        browser_start(link);
    return NULL;
}

static struct error *keep_link(void *links, const char *link)
{
    vec_push((string_list *)links, mem_strdup(link));
    return NULL;
}

static struct error *start_serving(struct opening *opening, struct store *store,
                                   struct serving *serving)
{
    // A token in the environment is for the team's server, unless other machines can reach this
    // one.
    if (opening->listener.is_loopback)
        free(TAKE(opening->options.token));
    opening->options.logs_only_failures = true;
    return serving_start(&opening->options, store, &opening->listener, serving);
}

static struct error *serve_links(struct opening *opening, struct store *store, const char *query)
{
    AUTO(serving_deinit) struct serving serving = SERVING_NONE;
    TRY(start_serving(opening, store, &serving));
    TRY(show_links(opening, server_local_url(serving.server), query));
    terminal_say("serving until Ctrl-C; 'fireside serve' brings the link back later");
    serving_run(&serving);
    return NULL;
}

static struct error *opening_prepare(struct opening *opening)
{
    TRY(serving_server_options(opening->arguments, &opening->options));
    TRY(serving_token(opening->arguments, &opening->options.token));
    TRY(serving_store_options(opening->arguments, &opening->store_options));
    opening->store_options.imports.timeout_ns = INT64_MAX / 2; // Ctrl-C is at hand.
    // The machine is the user's own, and `open` has no flags to raise these.
    struct worker_limits *queries = &opening->options.queries;
    queries->timeout_ns = INT64_MAX / 2;
    queries->memory_bytes =
        MAX(queries->memory_bytes, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2);
    return find_or_listen(opening);
}

/** `uploader` says how the paths are to be named and linked; this adds where they go. */
static struct error *open_all(struct uploader uploader, const char *const *paths, size_t count,
                              const char *query)
{
    AUTO(opening_deinit) struct opening opening = { uploader.arguments, .paths = paths,
                                                    .listener = LISTENER_NONE };
    TRY(opening_prepare(&opening));
    AUTO(store_close) struct store *store = NULL;
    if (!opening.site || opening.site_has_our_store)
        TRY(store_open(&opening.store_options, &store));
    struct client client = { .url = opening.site, .token = opening.options.token };
    uploader.store = store;
    uploader.client = &client;
    uploader.as_diff = count == 2;
    uploader.on_link = keep_link;
    uploader.context = &opening.links;
    uploader.side_links = &opening.side_links;
    TRY(uploader_run(&uploader, paths, count));
    if (opening.site)
        return show_links(&opening, store ? opening.site : "", query);
    return serve_links(&opening, store, query);
}

struct error *open_paths(const struct arguments *arguments, const char *const *paths, size_t count)
{
    return open_all((struct uploader){ .arguments = arguments }, paths, count, "");
}

struct error *open_diff(const struct arguments *arguments, const char *base, const char *new,
                        const char *query)
{
    return open_all((struct uploader){ .arguments = arguments }, (const char *[]){ base, new }, 2,
                    query);
}

struct error *open_page(const struct arguments *arguments, const char *page, int url_fd)
{
    AUTO(opening_deinit) struct opening opening = { arguments, .listener = LISTENER_NONE };
    TRY(opening_prepare(&opening));
    AUTO(store_close) struct store *store = NULL;
    AUTO(serving_deinit) struct serving serving = SERVING_NONE;
    if (!opening.site) {
        TRY(store_open(&opening.store_options, &store));
        TRY(start_serving(&opening, store, &serving));
    }
    const char *site = opening.site ?: server_local_url(serving.server);
    vec_push(&opening.links, mem_strdup(page));
    TRY(show_links(&opening, site, ""));
    dprintf(url_fd, "%s", site);
    close(url_fd);
    if (serving.server)
        serving_run(&serving);
    return NULL;
}

static struct error *run_open(const struct arguments *arguments,
                              __attribute__((unused)) int *status)
{
    struct uploader uploader = { .arguments = arguments, .reads_naming_flags = true };
    if ((uploader.merges = arguments_has(arguments, "merge"))) {
        struct slice folder =
            slice_of(arguments->operands.count == 1 ? arguments->operands.at[0] : "runs");
        slice_take_suffix(&folder, "/");
        AUTO(free) char *name = mem_format("%.*s, merged", SLICE_ARGS(folder));
        return open_all(uploader, (const char *[]){ name }, 1, "");
    }
    if (arguments->operands.count)
        return open_all(uploader, (const char *const *)arguments->operands.at,
                        arguments->operands.count, "");
    if (access("fireside.json", F_OK) == 0)
        return open_all(uploader, (const char *[]){ "fireside.json" }, 1, "");
    return error_new(ERROR_USAGE, "open needs a file; 'fireside serve' shows those opened before");
}

const struct command open_command = {
    .name = "open",
    .summary = "show a profile, or the difference between two, in the browser",
    .operands = "FILE...",
    .description =
        "Copies each file, in any format, into your store, prints its link and starts a browser. "
        "Two files, or two folders of runs, open as a diff. '-' is standard input, and with no "
        "file "
        "it opens fireside.json.\n\n"
        "If a server is running on the store already, it uses that one and returns. Otherwise it "
        "serves until Ctrl-C. The link works again whenever a server runs.",
    .examples = "fireside open fireside.json\n"
                "fireside open before.json after.json\n"
                "fireside open --merge fireside-runs\n"
                "perf script | fireside open -\n",
    .flags = { open_flags, merge_flags, naming_flags, import_flags },
    .run = run_open,
};
