// Flags become the options of a store and of a server.
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include "cli/load.h"
#include "cli/serving/serving.h"
#include "fireside/base/escape.h"
#include "fireside/base/units.h"

enum { MAX_SECRET_FILE_BYTES = 1 << 20 };
enum {
    DEFAULT_CACHE_BYTES = 1 << 30,
    LEAST_DEFAULT_QUERY_BYTES = 128 << 20,
    LEAST_QUERY_BYTES = 16 << 20
};

const struct flag store_flags[] = {
    { "dir", 0, "DIR", "the store's folder; by default $XDG_DATA_HOME/fireside" },
    { 0 },
};

const struct flag shared_store_flags[] = {
    { "database", 0, "URL", "a shared store's PostgreSQL; by default $FIRESIDE_DATABASE" },
    { "bucket", 0, "URL", "its files, as s3://BUCKET/PREFIX; by default $FIRESIDE_BUCKET" },
    FLAGS_UNDER("A shared store"),
};

const struct flag token_flags[] = {
    { "token-file", 0, "FILE", "read the server's token from a file, and not FIRESIDE_TOKEN" },
    FLAGS_UNDER("The server"),
};

struct error *serving_store_root(const struct arguments *arguments, char **out)
{
    const char *given = arguments_text(arguments, "dir", NULL);
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    const struct passwd *user = given || (home && *home) ? NULL : getpwuid(geteuid());
    if (user)
        home = user->pw_dir;
    if (given && *given)
        *out = mem_strdup(given);
    else if (!given && data && *data)
        *out = mem_format("%s/fireside", data);
    else if (!given && home && *home)
        *out = mem_format("%s/.local/share/fireside", home);
    else
        return error_new(ERROR_USAGE, "name the store's folder with --dir");
    return NULL;
}

/** An empty flag overrides the variable. */
static char *flag_or_variable(const struct arguments *arguments, const char *flag, const char *name)
{
    const char *value = arguments_text(arguments, flag, getenv(name));
    return value && *value ? mem_strdup(value) : NULL;
}

char *serving_database(const struct arguments *arguments)
{
    return flag_or_variable(arguments, "database", "FIRESIDE_DATABASE");
}

struct error *serving_require_one_store(const struct arguments *arguments)
{
    AUTO(free) char *database = serving_database(arguments);
    if (!database || arguments_has(arguments, "database") || !arguments_has(arguments, "dir"))
        return NULL;
    return error_new(ERROR_USAGE,
                     "--dir names a local store, and FIRESIDE_DATABASE a shared one; "
                     "unset FIRESIDE_DATABASE and FIRESIDE_BUCKET, or leave out --dir");
}

struct error *serving_store_location(const struct arguments *arguments, struct store_location *out)
{
    out->database = serving_database(arguments);
    out->bucket = flag_or_variable(arguments, "bucket", "FIRESIDE_BUCKET");
    if (!out->database != !out->bucket)
        return error_new(
            ERROR_USAGE, "a shared store needs both a database and a bucket; give %s too",
            out->database ? "--bucket or FIRESIDE_BUCKET" : "--database or FIRESIDE_DATABASE");
    free(TAKE(out->root));
    return serving_store_root(arguments, &out->root);
}

/** The limits on an import are the child's to enforce, so their flags are passed on to it. */
static struct error *collect_import_flags(const struct arguments *arguments, string_list *out)
{
    struct import_options checked;
    int64_t max_memory;
    TRY(load_options(arguments, &checked, &max_memory));
    for (const struct flag *flag = import_flags; flag->name; flag++) {
        const char *value = arguments_text(arguments, flag->name, NULL);
        if (value && strcmp(flag->name, "from") != 0)
            vec_push(out, mem_format("--%s=%s", flag->name, value));
    }
    return NULL;
}

static struct error *read_retention(const struct arguments *arguments, const char *flag,
                                    int64_t *ns)
{
    TRY(arguments_duration(arguments, flag, ns));
    // A bare number is seconds elsewhere, and here that slip would empty the store.
    const char *text = arguments_text(arguments, flag, NULL);
    if (text && (!*ns || char_is_digit(text[strlen(text) - 1])))
        return error_new(ERROR_USAGE, "--%s takes a time with its unit, such as 90d, not '%s'",
                         flag, text);
    return NULL;
}

struct error *serving_store_options(const struct arguments *arguments, struct store_options *out)
{
    out->imports.max_children = 2;
    out->imports.timeout_ns = 10 * 60 * NS_PER_SECOND;
    out->cache_bytes = DEFAULT_CACHE_BYTES;
    out->trash_ns = NS_PER_SECOND * 60 * 60 * 24 * 30;
    TRY(serving_store_root(arguments, &out->location.root));
    TRY(arguments_integer(arguments, "max-imports", 1, 1024, &out->imports.max_children));
    TRY(arguments_duration(arguments, "import-timeout", &out->imports.timeout_ns));
    TRY(arguments_bytes(arguments, "cache-memory", &out->cache_bytes));
    TRY(read_retention(arguments, "keep", &out->keep_ns));
    TRY(read_retention(arguments, "keep-trash", &out->trash_ns));
    if (!out->imports.timeout_ns)
        return error_new(ERROR_USAGE, "--import-timeout must be more than 0");
    return collect_import_flags(arguments, &out->imports.flags);
}

/** Leaves `*out` null if the flag is absent. */
static struct error *read_flag_file(const struct arguments *arguments, const char *flag, char **out)
{
    const char *path = arguments_text(arguments, flag, NULL);
    if (!path)
        return NULL;
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO(sink_deinit) struct sink text = { 0 };
    char bytes[4096];
    ssize_t length = -1;
    while (fd >= 0 && text.length < MAX_SECRET_FILE_BYTES &&
           (length = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof bytes))) > 0)
        sink_write(&text, bytes, (size_t)length);
    if (length < 0)
        return error_from_errno("--%s: cannot read %s", flag, path);
    *out = sink_take_string(&text);
    return NULL;
}

struct error *serving_token(const struct arguments *arguments, char **out)
{
    AUTO(free) char *from_file = NULL;
    TRY(read_flag_file(arguments, "token-file", &from_file));
    const char *given = from_file ? from_file : getenv("FIRESIDE_TOKEN");
    struct slice token = slice_trim(slice_of(given ? given : ""));
    if (from_file && !token.length)
        return error_new(ERROR_USAGE, "the token file is empty; make a token with "
                                      "'openssl rand -hex 32'");
    for (size_t i = 0; i < token.length; i++)
        if ((unsigned char)token.at[i] < ' ')
            return error_new(ERROR_USAGE, "the token must be one line of text");
    *out = token.length ? mem_strndup(token.at, token.length) : NULL;
    return NULL;
}

struct error *serving_parse_url(const char *flag, const char *text, char **out)
{
    struct slice url = slice_of(text);
    while (slice_take_suffix(&url, "/"))
        continue;
    bool has_scheme = slice_starts_with(url, "http://") || slice_starts_with(url, "https://");
    bool is_plain = !strpbrk(text, "?#;\"'<>\\");
    for (size_t i = 0; i < url.length; i++)
        is_plain &= url.at[i] > ' ' && url.at[i] <= '~';
    if (!has_scheme || !is_plain || !url_authority(text).length)
        return error_new(ERROR_USAGE,
                         "--%s takes a URL such as https://example.com/fireside, not '%s'", flag,
                         text);
    *out = mem_strndup(url.at, url.length);
    return NULL;
}

static struct error *read_query_limits(const struct arguments *arguments, struct worker_limits *out)
{
    int64_t cache_bytes = DEFAULT_CACHE_BYTES;
    TRY(arguments_bytes(arguments, "cache-memory", &cache_bytes));
    *out = (struct worker_limits){ .max_workers = 16,
                                   .memory_bytes = MAX(cache_bytes, LEAST_DEFAULT_QUERY_BYTES),
                                   .timeout_ns = 60 * NS_PER_SECOND };
    TRY(arguments_integer(arguments, "max-queries", 1, 1024, &out->max_workers));
    TRY(arguments_bytes(arguments, "query-memory", &out->memory_bytes));
    TRY(arguments_duration(arguments, "query-timeout", &out->timeout_ns));
    if (out->memory_bytes < LEAST_QUERY_BYTES)
        return error_new(ERROR_USAGE, "--query-memory must be at least 16M");
    return out->timeout_ns ? NULL : error_new(ERROR_USAGE, "--query-timeout must be more than 0");
}

struct error *serving_server_options(const struct arguments *arguments, struct server_options *out)
{
    *out = (struct server_options){
        .is_private = arguments_has(arguments, "private"),
        .max_upload_bytes = INT64_C(1) << 30,
        .max_window_bytes = 16 << 20,
        .max_series = 100000,
        .max_connections = 1000,
        .idle_timeout_ns = 60 * NS_PER_SECOND,
        .log = serving_log,
        .logs_only_failures = arguments_has(arguments, "quiet"),
    };
    TRY(arguments_bytes(arguments, "max-upload", &out->max_upload_bytes));
    TRY(arguments_integer(arguments, "max-connections", 1, 100000, &out->max_connections));
    TRY(arguments_duration(arguments, "idle-timeout", &out->idle_timeout_ns));
    out->header_timeout_ns = MIN(out->idle_timeout_ns ?: INT64_MAX, 10 * NS_PER_SECOND);
    TRY(arguments_duration(arguments, "header-timeout", &out->header_timeout_ns));
    if (!out->header_timeout_ns)
        return error_new(ERROR_USAGE, "--header-timeout must be more than 0");
    TRY(read_query_limits(arguments, &out->queries));
    TRY(arguments_bytes(arguments, "max-window", &out->max_window_bytes));
    TRY(arguments_integer(arguments, "max-series", 1, INT32_MAX, &out->max_series));
    out->window_work = (struct worker_limits){ MIN(MAX(2 * sysconf(_SC_NPROCESSORS_ONLN), 4), 16),
                                               MAX(out->queries.memory_bytes, DEFAULT_CACHE_BYTES),
                                               MAX(out->queries.timeout_ns, 60 * NS_PER_SECOND) };
    if (arguments_has(arguments, "base-url"))
        TRY(serving_parse_url("base-url", arguments_text(arguments, "base-url", ""),
                              &out->base_url));
    if (arguments_has(arguments, "tls-cert") != arguments_has(arguments, "tls-key"))
        return error_new(ERROR_USAGE, "TLS needs both --tls-cert and --tls-key");
    TRY(read_flag_file(arguments, "tls-cert", &out->tls_certificate));
    TRY(read_flag_file(arguments, "tls-key", &out->tls_key));
    return NULL;
}
