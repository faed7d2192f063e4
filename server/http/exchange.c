#include "http/exchange.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "fireside/base/escape.h"
#include "fireside/base/units.h"
#include "http/access.h"
#include "http/crypto.h"
#include "http/handlers/upload.h"
#include "http/metrics.h"
#include "http/routes.h"
#include "http/throttle.h"

enum { MAX_BODY_BYTES = 256 << 10, LOGGED_ID_LENGTH = 6, LOGGED_PATH_BYTES = 200 };
static const int64_t LINGER_NS = 2 * NS_PER_SECOND;

struct exchange {
    struct request request;
    struct connection *connection;
    char method[16];
    int64_t start_ns;
    struct error *error; // Why it is refused, or how it failed.
    bool has_headers, has_whole_body, was_answered, was_abandoned;
    bool is_last; // The connection closes after it.
};

struct connection *connection_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

struct exchange *exchange_begin(const struct site *site, struct MHD_Connection *connection,
                                const char *target, struct error *refusal)
{
    struct exchange *exchange = NEW(struct exchange);
    *exchange = (struct exchange){ .method = "-", .start_ns = clock_now_ns(), .error = refusal };
    request_init(&exchange->request, site, connection, target);
    exchange->request.method = exchange->method;
    exchange->connection = connection_of(connection);
    connection_enter(exchange->connection, CONNECTION_HEADERS);
    return exchange;
}

static struct error *check_body(const struct request *request, int64_t bytes)
{
    int64_t max_window = request->site->options->max_window_bytes;
    if (request->route->kind == ROUTE_WINDOW)
        return bytes <= max_window
                   ? NULL
                   : error_new(
                         ERROR_LIMIT,
                         "the window is larger than the limit of %s; raise it with --max-window",
                         format_bytes((double)max_window).text);
    if (bytes <= MAX_BODY_BYTES)
        return NULL;
    return error_new(ERROR_LIMIT, "the body of this request can have at most %s",
                     format_bytes(MAX_BODY_BYTES).text);
}

static struct error *identify_and_route(struct request *request)
{
    TRY(routes_match(request));
    return access_check(request);
}

static struct error *authorise(struct request *request)
{
    struct slice token = slice_of(request_header(request, "Authorization"));
    if (!token.length)
        return identify_and_route(request);
    TRY(throttle_wait(request, token));
    struct error *error = identify_and_route(request);
    throttle_record(request, token,
                    request->role                              ? TOKEN_RIGHT
                    : request->status == MHD_HTTP_UNAUTHORIZED ? TOKEN_WRONG
                                                               : TOKEN_UNNEEDED);
    return error;
}

static struct error *admit(struct exchange *exchange)
{
    struct request *request = &exchange->request;
    request_follow_proxy(request);
    connection_enter(exchange->connection, CONNECTION_ACTIVE);
    if (routes_is_health_check(request)) {
        // It is answered even when the server is full, so it must not make itself at home.
        exchange->is_last = !connection_is_admitted(exchange->connection);
    } else {
        TRY(connection_admit(exchange->connection, request->client.id));
    }
    TRY(authorise(request));
    TRY(request_parse_query(request));
    if (request->route->kind == ROUTE_UPLOAD)
        return upload_begin(request);
    if (request_body_length(request))
        connection_enter(exchange->connection, CONNECTION_BODY);
    return check_body(request, request_body_length(request));
}

static struct error *receive(struct request *request, struct slice piece)
{
    if (request->upload)
        return upload_receive(request, piece);
    sink_slice(&request->body, piece);
    TRY(check_body(request, (int64_t)request->body.length));
    return request->route->kind == ROUTE_WINDOW ? request_reserve(request, (int64_t)piece.length)
                                                : NULL;
}

/** Its token is in the body. */
static struct error *sign_in(struct request *request)
{
    TRY(throttle_wait(request, sink_contents(&request->body)));
    struct error *error = handle_session_begin(request);
    throttle_record(request, sink_contents(&request->body),
                    !error                             ? TOKEN_RIGHT
                    : error->kind == ERROR_UNAVAILABLE ? TOKEN_UNNEEDED
                                                       : TOKEN_WRONG);
    return error;
}

static struct error *handle(struct request *request)
{
    route_handler *handler = request->route->handle;
    request->start_ns = clock_now_ns();
    request_pause_idle_timeout(request, true);
    struct error *error = handler == handle_session_begin ? sign_in(request) : handler(request);
    request_pause_idle_timeout(request, false);
    return error;
}

static void reply_refusal(struct request *request, const struct error *error)
{
    bool wants_page = request->route && request->route->kind == ROUTE_PAGE &&
                      request->status == MHD_HTTP_UNAUTHORIZED;
    if (wants_page)
        error_free(handle_sign_in_page(request));
    if (!request->response)
        reply_error(request, error);
    if (request->status == MHD_HTTP_METHOD_NOT_ALLOWED) {
        AUTO(free) char *methods = routes_allowed_methods(request);
        reply_header(request, "Allow", methods);
    } else if (request->status == MHD_HTTP_SERVICE_UNAVAILABLE ||
               request->status == MHD_HTTP_TOO_MANY_REQUESTS) {
        reply_header(request, "Retry-After", "2");
        reply_header(request, "Connection", "close");
    }
}

static enum MHD_Result answer(struct exchange *exchange)
{
    struct request *request = &exchange->request;
    upload_destroy(TAKE(request->upload));
    if (exchange->error)
        reply_refusal(request, exchange->error);
    else if (exchange->is_last)
        reply_header(request, "Connection", "close");
    reply_finish(request);
    exchange->was_answered = true;
    return MHD_queue_response(request->connection, request->status, request->response);
}

/** libmicrohttpd cannot reply in the middle of a request, so this writes to the socket itself. */
static void answer_abruptly(struct exchange *exchange)
{
    struct request *request = &exchange->request;
    upload_destroy(TAKE(request->upload));
    request->status = request_error_status(request, exchange->error);
    AUTO(sink_deinit) struct sink body = { 0 };
    error_write_json(&body, exchange->error);
    AUTO(free) char *reply =
        mem_format("HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Type: " MEDIA_JSON
                   "\r\nX-Content-Type-Options: nosniff\r\nContent-Length: %zu\r\n\r\n%.*s",
                   request->status, MHD_get_reason_phrase_for(request->status), body.length,
                   SLICE_ARGS(sink_contents(&body)));
    if (request->site->options->tls_key)
        crypto_send(MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)
                        ->tls_session,
                    slice_of(reply));
    else
        send(request_socket(request), reply, strlen(reply), MSG_NOSIGNAL | MSG_DONTWAIT);
    exchange->was_answered = true;
}

enum MHD_Result exchange_step(struct exchange *exchange, const char *method, struct slice piece)
{
    struct request *request = &exchange->request;
    if (exchange->was_answered)
        return MHD_NO;
    if (!exchange->has_headers) {
        exchange->has_headers = true;
        snprintf(exchange->method, sizeof exchange->method, "%s", method);
        if (!exchange->error)
            exchange->error = admit(exchange);
        // Replying now spares the client from sending its body, but closes the connection.
        return exchange->error && request_body_length(request) ? answer(exchange) : MHD_YES;
    }
    if (piece.length) {
        if (!exchange->error && !(exchange->error = receive(request, piece)))
            return MHD_YES;
        answer_abruptly(exchange);
        return MHD_NO;
    }
    exchange->has_whole_body = true;
    connection_enter(exchange->connection, CONNECTION_ACTIVE);
    if (!exchange->error)
        exchange->error = handle(request);
    return answer(exchange);
}

/** Closing with bytes unread resets the connection, and the client would lose the reply. */
static void linger(int socket)
{
    char discarded[16 << 10];
    struct pollfd readable = { .fd = socket, .events = POLLIN };
    int64_t deadline_ns = clock_now_ns() + LINGER_NS;
    for (int64_t left_ns; (left_ns = deadline_ns - clock_now_ns()) > 0;)
        if (poll(&readable, 1, (int)(left_ns / NS_PER_MS)) <= 0 ||
            recv(socket, discarded, sizeof discarded, MSG_DONTWAIT) <= 0)
            return;
}

/** An id is the permission to read, so the log has only enough of it to tell profiles apart. */
static void write_path_without_ids(struct sink *line, const char *path)
{
    for (const char *end = path + strnlen(path, LOGGED_PATH_BYTES); path < end;) {
        size_t digits = strspn(path, "0123456789abcdef");
        if (digits > 2 * LOGGED_ID_LENGTH)
            sink_printf(line, "%.*s...", LOGGED_ID_LENGTH, path);
        else
            sink_write(line, path, MAX(digits, 1));
        path += MAX(digits, 1);
    }
}

static void write_log(const struct exchange *exchange)
{
    const struct request *request = &exchange->request;
    const struct server_options *options = request->site->options;
    const struct error *error = request->late_error ?: exchange->error;
    bool failed = error && !exchange->was_abandoned &&
                  (request->late_error || request->status >= MHD_HTTP_INTERNAL_SERVER_ERROR);
    if (options->logs_only_failures && !failed)
        return;
    AUTO(json_decref) json_t *now = json_of_time(catalogue_now_ms());
    AUTO(sink_deinit) struct sink line = { 0 };
    sink_printf(&line, "%s %s %s ", json_string_value(now), request->client.address,
                exchange->method);
    write_path_without_ids(&line, request->path);
    sink_printf(&line, exchange->was_abandoned ? " abandoned" : " %u", request->status);
    sink_printf(&line, " %.1fms", (double)(clock_now_ns() - exchange->start_ns) / NS_PER_MS);
    if (failed)
        sink_printf(&line, " %s", error->message);
    AUTO(free) char *text = sink_take_string(&line);
    options->log(text);
}

static struct error *explain_timeout(struct exchange *exchange)
{
    struct request *request = &exchange->request;
    const struct server_options *options = request->site->options;
    if (connection_has_expired(exchange->connection))
        return request_refuse(request, MHD_HTTP_REQUEST_TIMEOUT,
                              "the request took too long to arrive; its headers have %s, which "
                              "--header-timeout raises, and its body --idle-timeout more",
                              format_duration((double)options->header_timeout_ns).text);
    return request_refuse(request, MHD_HTTP_REQUEST_TIMEOUT,
                          "nothing arrived for the limit of %u s; raise it with --idle-timeout",
                          idle_timeout_seconds(options));
}

void exchange_end(struct exchange *exchange, enum MHD_RequestTerminationCode reason)
{
    struct request *request = &exchange->request;
    bool timed_out = reason == MHD_REQUEST_TERMINATED_TIMEOUT_REACHED ||
                     connection_has_expired(exchange->connection);
    if (timed_out && !exchange->was_answered) {
        error_free(exchange->error);
        exchange->error = explain_timeout(exchange);
        answer_abruptly(exchange);
    }
    exchange->was_abandoned = !exchange->was_answered || request->was_abandoned;
    write_log(exchange);
    metrics_count_request(request, exchange->was_abandoned ? 0 : request->status,
                          clock_now_ns() - exchange->start_ns);
    connection_enter(exchange->connection, CONNECTION_IDLE);
    if (exchange->was_answered && !exchange->has_whole_body && !timed_out) {
        shutdown(request_socket(request), SHUT_WR);
        linger(request_socket(request));
    }
    upload_destroy(request->upload);
    request_deinit(request);
    error_free(exchange->error);
    free(exchange);
}
