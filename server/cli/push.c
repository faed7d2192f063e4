// fireside push: files go to a team's server, and their links come back.
#include "cli/push.h"

#include "cli/load.h"
#include "cli/serving/serving.h"
#include "cli/uploader.h"

static const struct flag push_flags[] = {
    { "diff", 0, NULL, "take two files or folders of runs, and print the link to their diff" },
    { "symbols", 0, NULL, "the files are debug files, or folders of them, to name profiles with" },
    { 0 },
};

const struct flag server_flags[] = {
    { "server", 0, "URL", "the server; by default FIRESIDE_SERVER" },
    { "redact", 0, NULL, "leave out source, arguments, host and user names, and home paths" },
    { "retries", 0, "N", "how often to try again if the server is away or busy; by default 5" },
    { "cacert", 0, "FILE", "trust this certificate; by default CURL_CA_BUNDLE or SSL_CERT_FILE" },
    FLAGS_UNDER("The server"),
};

static struct error *print_link(__attribute__((unused)) void *context, const char *link)
{
    return serving_print_link(link, "");
}

static struct error *read_server(const struct arguments *arguments, char **out)
{
    const char *given = arguments_text(arguments, "server", getenv("FIRESIDE_SERVER"));
    if (!given || !*given)
        return error_new(ERROR_USAGE, "push needs a server: give --server URL, or set "
                                      "FIRESIDE_SERVER");
    return serving_parse_url("server", given, out);
}

struct error *push_check_flags(const struct arguments *arguments)
{
    AUTO(free) char *url = NULL;
    return read_server(arguments, &url);
}

/** `uploader` says how the paths are to be named and linked; this adds where they go. */
static struct error *push(struct uploader uploader, const char *const *paths, size_t count)
{
    const struct arguments *arguments = uploader.arguments;
    AUTO(free) char *url = NULL;
    AUTO(free) char *token = NULL;
    TRY(read_server(arguments, &url));
    TRY(serving_token(arguments, &token));
    struct client client = {
        .url = url,
        .token = token,
        .ca_file = arguments_text(arguments, "cacert", client_default_ca_file()),
        .retries = 5,
        .on_retry = uploader_say_retry,
    };
    TRY(arguments_integer(arguments, "retries", 0, 1000, &client.retries));
    uploader.client = &client;
    uploader.redacts = arguments_has(arguments, "redact");
    return uploader_run(&uploader, paths, count);
}

static struct error *keep_link(void *kept, const char *link)
{
    *(char **)kept = mem_strdup(link);
    return NULL;
}

struct error *push_diff(const struct arguments *arguments, const char *const paths[2], char **link)
{
    return push(
        (struct uploader){ arguments, .as_diff = true, .on_link = keep_link, .context = link },
        paths, 2);
}

static struct error *push_symbols(const struct arguments *arguments)
{
    static const char *const for_profiles[] = { "diff", "redact", "name", "label", "from" };
    for (size_t i = 0; i < COUNT_OF(for_profiles); i++)
        if (arguments_has(arguments, for_profiles[i]))
            return error_new(ERROR_USAGE, "--%s is for profiles, and does not go with --symbols",
                             for_profiles[i]);
    return push((struct uploader){ arguments, .sends_symbols = true },
                (const char *const *)arguments->operands.at, arguments->operands.count);
}

static struct error *run_push(const struct arguments *arguments,
                              __attribute__((unused)) int *status)
{
    bool as_diff = arguments_has(arguments, "diff");
    if (!arguments->operands.count)
        return error_new(ERROR_USAGE, "push needs a file; see 'fireside push --help'");
    if (arguments_has(arguments, "symbols"))
        return push_symbols(arguments);
    if (as_diff && arguments->operands.count != 2)
        return error_new(ERROR_USAGE, "--diff takes two files or folders: the base, then the new");
    struct uploader uploader = { arguments, .reads_naming_flags = true, .as_diff = as_diff,
                                 .on_link = print_link };
    return push(uploader, (const char *const *)arguments->operands.at, arguments->operands.count);
}

const struct command push_command = {
    .name = "push",
    .summary = "upload profiles to a server and print their links",
    .operands = "FILE...",
    .description =
        "Sends each file, in any format, or each run in a folder, and prints a link for each. The "
        "token comes from FIRESIDE_TOKEN or --token-file. Pushing again is safe: the same bytes "
        "with the same name and labels keep their link.\n\n"
        "With --symbols it sends ELF debug files and Breakpad .sym files, and prints their build "
        "ids. Every profile of those builds, earlier ones too, then has names on the server.\n\n"
        "The limits on an import apply here only with --redact; the server has its own.",
    .examples = "fireside push fireside.json --server https://example.com/fireside\n"
                "fireside push fireside.json --name nightly --label branch=main --redact\n"
                "fireside push --diff runs/base runs/new\n"
                "fireside push --symbols build/app.debug\n",
    .flags = { push_flags, server_flags, naming_flags, token_flags, import_flags },
    .run = run_push,
};
