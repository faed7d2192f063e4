// What the commands that use a store or run a server share: their flags, and the server's life.
#pragma once

#include "cli/command.h"
#include "http/server.h"

/** --dir. */
extern const struct flag store_flags[];
/** --database and --bucket. */
extern const struct flag shared_store_flags[];
/** --token-file. */
extern const struct flag token_flags[];

/** The folder that --dir names, or the default one. The caller frees it. */
MUST_USE struct error *serving_store_root(const struct arguments *arguments, char **out);
/** From --database or FIRESIDE_DATABASE, to free; null if there is neither. */
char *serving_database(const struct arguments *arguments);
/** For a command that keeps no cache, and so would pass over a --dir beside FIRESIDE_DATABASE. */
MUST_USE struct error *serving_require_one_store(const struct arguments *arguments);
/** The store that the flags and the environment name, which may be a shared one. */
MUST_USE struct error *serving_store_location(const struct arguments *arguments,
                                              struct store_location *out);
// These options are for a local store. A flag that the command does not have is taken at its
// default.
MUST_USE struct error *serving_store_options(const struct arguments *arguments,
                                             struct store_options *out);
MUST_USE struct error *serving_server_options(const struct arguments *arguments,
                                              struct server_options *out);
/** From --token-file or FIRESIDE_TOKEN, to free; null if there is neither. */
MUST_USE struct error *serving_token(const struct arguments *arguments, char **out);
/** An http or https URL with no slash at its end, to free. `flag` is for the message. */
MUST_USE struct error *serving_parse_url(const char *flag, const char *text, char **out);

/** A server that is running, and the lock by which `open` finds it. */
struct serving {
    struct server *server;
    struct store *store;
    int address_lock;
};
#define SERVING_NONE ((struct serving){ .address_lock = -1 })

/** From here on SIGINT and SIGTERM wait for serving_run. */
MUST_USE struct error *serving_start(const struct server_options *options, struct store *store,
                                     struct listener *listener, struct serving *out);
/** Cleans up the store now and then until a signal comes, then lets the requests in progress
 * finish. */
void serving_run(struct serving *serving);
/** Holds back SIGINT and SIGTERM from now on, and waits a while for one. */
bool serving_ends_within(int64_t wait_ns);
void serving_deinit(struct serving *serving);
DEFINE_AUTO_IN_PLACE(struct serving, serving_deinit)

/** Writes a line to standard error, unless that would block. Any thread may call it. */
void serving_log(const char *line);
/** Writes a line to standard output at once. */
MUST_USE struct error *serving_print_link(const char *site, const char *path);
