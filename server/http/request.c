#include "http/request.h"

#include <arpa/inet.h>
#include <time.h>

#include "codec/output.h"
#include "fireside/base/escape.h"
#include "fireside/base/map.h"
#include "fireside/base/suggestions.h"
#include "fireside/base/units.h"
#include "fireside/profile/writer.h"

enum { MIN_COMPRESSED_BYTES = 1024, FAST_GZIP = 1, UNRESERVED_BYTES = 1 << 20 };

static const char CONTENT_SECURITY_POLICY[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'";

/** An IPv4 address comes mapped into IPv6. */
static struct client_address client_of_address(const struct in6_addr *address)
{
    bool is_v4 = IN6_IS_ADDR_V4MAPPED(address);
    struct client_address client = { .id = hash_bytes(address, sizeof *address / (is_v4 ? 1 : 2)) };
    inet_ntop(is_v4 ? AF_INET : AF_INET6, address->s6_addr + (is_v4 ? 12 : 0), client.address,
              sizeof client.address);
    return client;
}

static const struct in6_addr MAPPED_V4 = { .s6_addr = { [10] = 0xff, [11] = 0xff } };

struct client_address client_of_connection(struct MHD_Connection *connection)
{
    const void *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    struct in6_addr address = MAPPED_V4;
    if (((const struct sockaddr *)peer)->sa_family == AF_INET6)
        address = ((const struct sockaddr_in6 *)peer)->sin6_addr;
    else
        address.s6_addr32[3] = ((const struct sockaddr_in *)peer)->sin_addr.s_addr;
    return client_of_address(&address);
}

// Only the last entry is the proxy's own word; the client may have sent the others.
void request_follow_proxy(struct request *request)
{
    const char *list = request_header(request, "X-Forwarded-For"), *comma = strrchr(list, ',');
    const char *peer = request->client.address;
    if (!*list || !(host_is_loopback(slice_of(peer)) ||
                    networks_contain(&request->site->options->trusted_proxies, peer)))
        return;
    struct slice last = slice_trim(slice_of(comma ? comma + 1 : list));
    AUTO(free) char *text = mem_strndup(last.at, last.length);
    struct in6_addr address;
    if (address_parse(text, &address))
        request->client = client_of_address(&address);
}

void request_init(struct request *request, const struct site *site,
                  struct MHD_Connection *connection, const char *target)
{
    struct slice query = slice_of(target), path = slice_take_until(&query, '?');
    // A proxy may send the whole URL.
    if (slice_take_prefix(&path, "http://") || slice_take_prefix(&path, "https://")) {
        path = slice_skip(path, strcspn(path.at, "/?"));
        path = path.length ? path : SLICE("/");
    }
    // A script that joins the printed URL to "/api" doubles the slash.
    while (slice_starts_with(path, "//"))
        path = slice_skip(path, 1);
    *request = (struct request){
        .site = site,
        .connection = connection,
        .client = client_of_connection(connection),
        .path = mem_strndup(path.at, path.length),
        .query = mem_strndup(query.at, query.length),
    };
}

void request_deinit(struct request *request)
{
    free(request->user);
    free(request->path);
    free(request->query);
    for (size_t i = 0; i < MAX_CAPTURES; i++)
        free(request->captures[i]);
    for (size_t i = 0; i < request->params.count; i++) {
        free((char *)request->params.at[i].key);
        free((char *)request->params.at[i].value);
    }
    free((struct param *)request->params.at);
    sink_deinit(&request->body);
    error_free(request->late_error);
    *request->site->reserved_bytes -= request->reserved_bytes;
    if (request->response)
        MHD_destroy_response(request->response);
}

static char *decode_component(struct slice encoded)
{
    AUTO(free) char *text = mem_strndup(encoded.at, encoded.length);
    for (char *plus = text; (plus = strchr(plus, '+'));)
        *plus = ' ';
    return utf8_mend((struct slice){ text, MHD_http_unescape(text) });
}

struct error *request_parse_query(struct request *request)
{
    if (strstr(request->query, "%00"))
        return error_new(ERROR_USAGE, "a parameter cannot hold a NUL (%%00)");
    VEC(struct param) params = { 0 };
    for (struct slice rest = slice_of(request->query); rest.length;) {
        struct slice value = slice_take_until(&rest, '&'), key = slice_take_until(&value, '=');
        if (key.length)
            vec_push(&params, (struct param){ decode_component(key), decode_component(value) });
    }
    request->params = (struct params){ params.at, params.count };
    return NULL;
}

const char *request_header(const struct request *request, const char *name)
{
    const char *value = MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

struct cookie_search {
    const char *name;
    struct slice value;
};

static enum MHD_Result find_cookie(void *context, __attribute__((unused)) enum MHD_ValueKind kind,
                                   const char *header, const char *text)
{
    struct cookie_search *search = context;
    for (struct slice rest = slice_of(text && strcasecmp(header, "Cookie") == 0 ? text : "");
         rest.length;) {
        struct slice value = slice_take_until(&rest, ';');
        if (slice_is(slice_trim(slice_take_until(&value, '=')), search->name)) {
            search->value = slice_trim(value);
            return MHD_NO;
        }
    }
    return MHD_YES;
}

// libmicrohttpd 1.0 stops at the first cookie that it finds malformed, and any site on the same
// host may have set one.
struct slice request_cookie(const struct request *request, const char *name)
{
    struct cookie_search search = { name, SLICE("") };
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, find_cookie, &search);
    return search.value;
}

bool request_is_abandoned(struct request *request)
{
    return request->was_abandoned =
               socket_peer_has_gone(request_socket(request), &request->was_probed);
}

int64_t request_body_length(const struct request *request)
{
    const char *declared = request_header(request, "Content-Length");
    int64_t length = *declared ? INT64_MAX : 0; // One that does not fit is past any limit.
    parse_integer(slice_of(declared), 0, INT64_MAX, &length);
    return *request_header(request, "Transfer-Encoding") ? -1 : length;
}

static struct error *check_member(const char *key, const char *const *members)
{
    struct suggestions suggestions = { .typed = key };
    for (; *members; members++) {
        if (strcmp(*members, key) == 0)
            return NULL;
        suggestions_offer(&suggestions, *members);
    }
    AUTO(free) char *hint = suggestions_hint(&suggestions);
    return error_new(ERROR_USAGE, "the body cannot have a member '%s'%s", key, hint);
}

struct error *request_json(const struct request *request, const char *const *members, json_t **out)
{
    struct slice body = sink_contents(&request->body);
    json_error_t problem;
    *out = json_loadb(body.length ? body.at : "", body.length, 0, &problem);
    if (!*out)
        return error_new(ERROR_USAGE, "the body is not JSON: byte %d: %s", problem.position,
                         problem.text);
    if (!json_is_object(*out))
        return error_new(ERROR_USAGE, "the body must be a JSON object");
    const char *key;
    json_t *value;
    json_object_foreach (*out, key, value)
        TRY(check_member(key, members));
    return NULL;
}

char *request_site_url(const struct request *request)
{
    const struct server_options *options = request->site->options;
    const char *host = request_header(request, "Host");
    if (options->base_url)
        return mem_strdup(options->base_url);
    if (!*host || host[strspn(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                    "0123456789.-_:[]")])
        return mem_strdup(request->site->local_url);
    return mem_format("%s://%s", options->tls_key ? "https" : "http", host);
}

struct error *request_entry(const struct request *request, struct entry *out)
{
    return catalogue_get(request->site->store->catalogue, request->captures[0], out);
}

bool request_takes_gzip(const struct request *request)
{
    for (struct slice list = slice_of(request_header(request, "Accept-Encoding")); list.length;) {
        struct slice weight = slice_take_until(&list, ',');
        if (slice_is(slice_trim(slice_take_until(&weight, ';')), "gzip"))
            return !slice_is(slice_trim(weight), "q=0");
    }
    return false;
}

int request_socket(const struct request *request)
{
    return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
        ->connect_fd;
}

unsigned idle_timeout_seconds(const struct server_options *options)
{
    return (unsigned)MIN((options->idle_timeout_ns + NS_PER_SECOND - 1) / NS_PER_SECOND, 86400);
}

void request_pause_idle_timeout(const struct request *request, bool is_paused)
{
    MHD_set_connection_option(request->connection, MHD_CONNECTION_OPTION_TIMEOUT,
                              is_paused ? 0U : idle_timeout_seconds(request->site->options));
}

struct error *request_reserve(struct request *request, int64_t bytes)
{
    int64_t limit = request->site->options->queries.memory_bytes / 4;
    int64_t total = atomic_fetch_add(request->site->reserved_bytes, bytes) + bytes;
    request->reserved_bytes += bytes;
    if (request->reserved_bytes <= UNRESERVED_BYTES || total <= limit)
        return NULL;
    if (request->reserved_bytes <= limit)
        return error_new(ERROR_UNAVAILABLE,
                         "the server is busy with other long answers; try again");
    return error_new(ERROR_LIMIT,
                     "this answer needs more than a quarter of the server's --query-memory; "
                     "ask for less, or raise it");
}

struct error *request_refuse(struct request *request, unsigned status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *message = mem_vformat(format, args);
    va_end(args);
    request->status = status;
    return error_new(ERROR_DENIED, "%s", message);
}

unsigned request_error_status(const struct request *request, const struct error *error)
{
    static const unsigned statuses[] = {
        [ERROR_SYSTEM] = MHD_HTTP_INTERNAL_SERVER_ERROR,
        [ERROR_USAGE] = MHD_HTTP_BAD_REQUEST,
        [ERROR_BAD_INPUT] = 422, // libmicrohttpd renamed these two in 0.9.74.
        [ERROR_NOT_FOUND] = MHD_HTTP_NOT_FOUND,
        [ERROR_DENIED] = MHD_HTTP_INTERNAL_SERVER_ERROR,
        [ERROR_LIMIT] = 413,
        [ERROR_UNAVAILABLE] = MHD_HTTP_SERVICE_UNAVAILABLE,
        [ERROR_NO_SPACE] = MHD_HTTP_INSUFFICIENT_STORAGE,
    };
    return request->status >= MHD_HTTP_BAD_REQUEST ? request->status : statuses[error->kind];
}

void error_write_json(struct sink *sink, const struct error *error)
{
    sink_text(sink, "{\"error\":");
    escape_json(sink, error->message);
    sink_text(sink, "}\n");
}

void reply_bytes(struct request *request, unsigned status, const char *media_type,
                 struct slice bytes)
{
    request->status = status;
    request->response = MHD_create_response_from_buffer(
        bytes.length, mem_copy(bytes.at, bytes.length, 1), MHD_RESPMEM_MUST_FREE);
    if (media_type)
        reply_header(request, "Content-Type", media_type);
}

bool compress_for_wire(struct sink *out, struct slice text)
{
    if (text.length >= MIN_COMPRESSED_BYTES)
        gzip_write(out, text, FAST_GZIP);
    return text.length >= MIN_COMPRESSED_BYTES;
}

void reply_text(struct request *request, unsigned status, const char *media_type, struct slice text)
{
    AUTO(sink_deinit) struct sink packed = { 0 };
    bool is_packed = request_takes_gzip(request) && compress_for_wire(&packed, text);
    reply_bytes(request, status, media_type, is_packed ? sink_contents(&packed) : text);
    if (is_packed)
        reply_header(request, "Content-Encoding", "gzip");
}

void reply_json(struct request *request, unsigned status, json_t *value)
{
    AUTO(sink_deinit) struct sink text = { 0 };
    sink_json(&text, value, false);
    sink_char(&text, '\n');
    json_decref(value);
    reply_text(request, status, MEDIA_JSON, sink_contents(&text));
}

void reply_empty(struct request *request, unsigned status)
{
    reply_bytes(request, status, NULL, SLICE(""));
}

void reply_error(struct request *request, const struct error *error)
{
    AUTO(sink_deinit) struct sink text = { 0 };
    error_write_json(&text, error);
    reply_bytes(request, request_error_status(request, error), MEDIA_JSON, sink_contents(&text));
}

void reply_header(struct request *request, const char *name, const char *value)
{
    if (request->response)
        MHD_add_response_header(request->response, name, value);
}

void reply_as_attachment(struct request *request, const char *name, struct slice extension)
{
    AUTO(free) char *file = mem_format("%s%.*s", name, SLICE_ARGS(extension));
    for (char *c = file; *c; c++)
        if ((unsigned char)*c < ' ' || strchr("/\\\"%;\x7f", *c))
            *c = '_';
    AUTO(sink_deinit) struct sink value = { 0 };
    sink_text(&value, "attachment; filename=\"");
    for (const char *c = file; *c; c++)
        sink_char(&value, (unsigned char)*c < 0x80 ? *c : '_');
    sink_text(&value, "\"; filename*=UTF-8''");
    escape_url(&value, file);
    AUTO(free) char *text = sink_take_string(&value);
    reply_header(request, "Content-Disposition", text);
}

void reply_finish(struct request *request)
{
    reply_header(request, "Content-Security-Policy", CONTENT_SECURITY_POLICY);
    reply_header(request, "X-Content-Type-Options", "nosniff");
    reply_header(request, "Referrer-Policy", "same-origin"); // A link is a secret.
    reply_header(request, "Cross-Origin-Resource-Policy", "same-origin");
    reply_header(request, "X-Robots-Tag", "noindex");
    if (request->status == MHD_HTTP_UNAUTHORIZED)
        reply_header(request, "WWW-Authenticate", "Bearer realm=\"fireside\"");
    if (request->response && !MHD_get_response_header(request->response, "Cache-Control"))
        reply_header(request, "Cache-Control", "no-store");
}

json_t *json_of_time(int64_t ms)
{
    struct tm parts;
    char text[32] = "";
    if (gmtime_r(&(time_t){ ms / 1000 }, &parts))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts);
    return json_sprintf("%s.%03dZ", text, (int)(ms % 1000));
}
