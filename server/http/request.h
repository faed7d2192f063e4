// One request and its reply, for the files of http/. It belongs to its connection's thread.
#pragma once

#include <microhttpd.h>

#include "fireside/base/sink.h"
#include "http/site.h"
#include "page/params.h"
#include "store/tokens.h"

#define MEDIA_JSON "application/json"

enum { MAX_CAPTURES = 3 };

/** Who sent a request, as far as limits and the log are concerned. */
struct client_address {
    char address[48];
    uint64_t id; // An IPv6 network's addresses share one.
};
struct client_address client_of_connection(struct MHD_Connection *connection);

struct request {
    const struct site *site;
    struct MHD_Connection *connection;
    struct client_address client;
    int64_t start_ns; // When its time for queries began.
    int64_t reserved_bytes;
    const char *method;
    char *path, *query; // As they were sent.
    const struct route *route;
    char *captures[MAX_CAPTURES]; // What the route's wildcards matched.
    struct params params;
    enum role role;
    char *user;                     // As a sign-in proxy names them, or null.
    bool was_probed, was_abandoned; // See request_is_abandoned.

    struct sink body;      // A small one, unless the route takes an upload.
    struct upload *upload; // See upload.c.

    unsigned status;
    struct MHD_Response *response;
    struct error *late_error; // Why a reply that had begun was cut short.
};

/** `target` is the path and the query. */
void request_init(struct request *request, const struct site *site,
                  struct MHD_Connection *connection, const char *target);
void request_deinit(struct request *request);
/** Takes the client from X-Forwarded-For, if a local or a trusted proxy sent the request. */
void request_follow_proxy(struct request *request);
/** Decodes the query into `params`. */
MUST_USE struct error *request_parse_query(struct request *request);

/** The header's value, or "". */
const char *request_header(const struct request *request, const char *name);
/** The cookie's value, or nothing. */
struct slice request_cookie(const struct request *request, const char *name);
/** Whether the client has closed the connection, and so will never read an answer. */
bool request_is_abandoned(struct request *request);
/** The declared length of the body, 0 if there is none, or -1 if it comes in chunks. */
int64_t request_body_length(const struct request *request);
/** The body as a JSON object. A member that the null-terminated `members` lacks is an error. */
MUST_USE struct error *request_json(const struct request *request, const char *const *members,
                                    json_t **out);
/** The site's address as this client knows it, with no slash at the end. The caller frees it. */
ALLOCATES char *request_site_url(const struct request *request);
/** The entry that the first wildcard names. */
MUST_USE struct error *request_entry(const struct request *request, struct entry *out);
bool request_takes_gzip(const struct request *request);
int request_socket(const struct request *request);
/** Time spent on the answer is not the client's idleness. Resuming starts the clock again. */
void request_pause_idle_timeout(const struct request *request, bool is_paused);
/** The idle time-out as libmicrohttpd takes it. */
unsigned idle_timeout_seconds(const struct server_options *options);
/** Accounts, until the request ends, for memory that a long reply will need in the server itself.
 */
MUST_USE struct error *request_reserve(struct request *request, int64_t bytes);

/** An error that is answered with this status, whatever its kind would give. */
ALLOCATES PRINTF_LIKE(3) struct error *request_refuse(struct request *request, unsigned status,
                                                      const char *format, ...);
unsigned request_error_status(const struct request *request, const struct error *error);
/** {"error": "..."} */
void error_write_json(struct sink *sink, const struct error *error);

/** Copies the bytes, as they are. */
void reply_bytes(struct request *request, unsigned status, const char *media_type,
                 struct slice bytes);
/** The same, compressed if that is worthwhile and the client takes it. */
void reply_text(struct request *request, unsigned status, const char *media_type,
                struct slice text);
/** Takes the reference. */
void reply_json(struct request *request, unsigned status, json_t *value);
void reply_empty(struct request *request, unsigned status);
void reply_error(struct request *request, const struct error *error);
// These add to a reply.
void reply_header(struct request *request, const char *name, const char *value);
void reply_as_attachment(struct request *request, const char *name, struct slice extension);
/** Adds the headers that every reply has. */
void reply_finish(struct request *request);

/** Appends text as gzip, quickly, and says so; or leaves text that is too short for it to help. */
bool compress_for_wire(struct sink *out, struct slice text);
/** ISO 8601, in UTC. */
json_t *json_of_time(int64_t ms);
