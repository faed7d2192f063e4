// Takes the files that a command names to a store or to a server, and gathers their links.
#pragma once

#include "cli/command.h"
#include "http/client.h"

/** --name and --label. */
extern const struct flag naming_flags[];

struct uploader {
    const struct arguments *arguments; // For --from and the limits on an import.
    struct store *store;               // Where the files go; or if null,
    const struct client *client;       // to this server.
    bool reads_naming_flags, redacts;
    bool sends_symbols; // The paths are debug files or folders of them, and give no links.
    bool merges;        // The one path is only a name for the sum of the command's operands.
    bool as_diff;       // There are two paths, and they make one link.
    /** Called with each link once it works: a path for a store, a URL for a server. */
    struct error *(*on_link)(void *context, const char *link);
    void *context;
    string_list *side_links; // Optional: gets the two profiles' own links, for a diff of two files.
};

/** Each path is a file, a folder of runs or "-". It goes on past a bad file, then fails. */
MUST_USE struct error *uploader_run(const struct uploader *uploader, const char *const *paths,
                                    size_t count);
/** Says that an upload will be tried again; for a client's `on_retry`. */
void uploader_say_retry(const struct error *error, int64_t pause_ns);
