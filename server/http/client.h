// The other end of the API: uploads to a server and downloads from one, with libcurl.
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

/** What CURL_CA_BUNDLE or SSL_CERT_FILE names, or null. */
const char *client_default_ca_file(void);
/** Whether a Fireside server answers there. */
bool client_finds_server(const struct client *client);
/**
 * Streams a seekable file from where it stands, and gives the server's entry for it. The watcher
 * is told of the bytes sent. Trying again is safe, for the server stores the same upload once.
 */
MUST_USE struct error *client_upload(const struct client *client, int fd,
                                     const struct entry_options *options, json_t **entry);
/** The same for a debug file. The caller frees `*build_id`. */
MUST_USE struct error *client_upload_symbols(const struct client *client, int fd,
                                             struct import_watcher watcher, char **build_id);

/**
 * Posts the rest of a file to `path`, once. The error is ERROR_BAD_INPUT if the server will never
 * take it, and ERROR_UNAVAILABLE if it is away or busy; `*wait_ns` is how long it asks to be left.
 */
MUST_USE struct error *client_send_window(const struct client *client, const char *path, int fd,
                                          int64_t *wait_ns);

struct download {
    const char *path, *media_type;
    int fd; // An empty file, which is left rewound.
    int64_t max_bytes;
    struct import_watcher watcher;
};
/** Fetches a file. `*format`, to free, is the format that its upload named, or null. */
MUST_USE struct error *client_download(const struct client *client, const struct download *download,
                                       char **format);
