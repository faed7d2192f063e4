// The other end of the API: uploads to a server, with libcurl.
#pragma once

#include "store/store.h"

/** Strings are borrowed, and all but `url` may be null. */
struct client {
    const char *url; // With no slash at the end.
    const char *token, *ca_file;
    int64_t retries;
    /** Called before each wait for another attempt. */
    void (*on_retry)(const struct error *error, int64_t pause_ns);
};

/** Whether a Fireside server answers there. */
bool client_finds_server(const struct client *client);
/**
 * Streams a seekable file from where it stands, and gives the server's entry for it. The watcher
 * is told of the bytes sent. Trying again is safe, for the server stores the same upload once.
 */
MUST_USE struct error *client_upload(const struct client *client, int fd,
                                     const struct entry_options *options, json_t **entry);
