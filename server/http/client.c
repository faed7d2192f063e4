#include "http/client.h"

#include <curl/curl.h>
#include <errno.h>
#include <unistd.h>

#include "fireside/base/escape.h"
#include "fireside/base/units.h"
#include "http/listener.h"
#include "store/summary.h"

enum {
    CONNECT_SECONDS = 15,
    STALL_SECONDS = 15 * 60, // A long import sends nothing meanwhile.
    WINDOW_SECONDS = 60,
    PROBE_MS = 2000,
    MAX_REPLY_BYTES = 1 << 20,
};
static const int64_t FIRST_PAUSE_NS = 250 * NS_PER_MS, LONGEST_PAUSE_NS = 15 * NS_PER_SECOND;
enum { LONGEST_RETRY_AFTER_SECONDS = 10 * 60 };

/** One request, and what came of it. */
struct transfer {
    CURL *curl;
    struct curl_slist *headers;
    struct sink reply;
    char problem[CURL_ERROR_SIZE];
    CURLcode code;
    long status;
    bool is_download;
    json_t *json; // The reply, if it is JSON.
};

static void transfer_deinit(struct transfer *transfer)
{
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->headers);
    sink_deinit(&transfer->reply);
    json_decref(transfer->json);
}
DEFINE_AUTO_IN_PLACE(struct transfer, transfer_deinit)

static size_t keep_reply(char *bytes, size_t size, size_t count, void *sink)
{
    sink_write(sink, bytes, size * count);
    return sink_contents(sink).length > MAX_REPLY_BYTES ? 0 : size * count;
}

// Every URL has been checked to be http or https, and no redirect is followed.
static void transfer_init(struct transfer *transfer, const struct client *client, const char *path)
{
    CURL *curl = transfer->curl = curl_easy_init();
    AUTO(free) char *url = mem_format("%s%s", client->url, path);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "fireside");
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer->reply);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    if (client->token) {
        AUTO(free) char *header = mem_format("Authorization: Bearer %s", client->token);
        transfer->headers = curl_slist_append(NULL, header);
    }
    if (client->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->ca_file);
    if (host_is_loopback(authority_host(url_authority(client->url))))
        curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
}

static void transfer_run(struct transfer *transfer)
{
    curl_easy_setopt(transfer->curl, CURLOPT_HTTPHEADER, transfer->headers);
    transfer->code = curl_easy_perform(transfer->curl);
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &transfer->status);
    if (transfer->reply.length)
        transfer->json = json_loadb(transfer->reply.buffer, transfer->reply.length, 0, NULL);
}

const char *client_default_ca_file(void)
{
    const char *path = getenv("CURL_CA_BUNDLE") ?: getenv("SSL_CERT_FILE");
    return path && *path ? path : NULL;
}

bool client_finds_server(const struct client *client)
{
    AUTO(transfer_deinit) struct transfer transfer = { 0 };
    transfer_init(&transfer, client, "/healthz");
    curl_easy_setopt(transfer.curl, CURLOPT_TIMEOUT_MS, (long)PROBE_MS);
    transfer_run(&transfer);
    return strcmp(summary_text(transfer.json, "service"), "fireside") == 0;
}

static void write_param(struct sink *path, const char *key, const char *value)
{
    if (!value)
        return;
    sink_printf(path, "%c%s=", slice_find(sink_contents(path), "?") ? '&' : '?', key);
    escape_url(path, value);
}

static char *upload_path(const struct entry_options *options)
{
    AUTO(sink_deinit) struct sink path = { 0 };
    sink_text(&path, "/api/profiles");
    write_param(&path, "name", options->name);
    write_param(&path, "from", options->format);
    const char *key;
    json_t *value;
    json_object_foreach (options->labels, key, value) {
        AUTO(free) char *pair = mem_format("%s=%s", key, json_string_value(value));
        write_param(&path, "label", pair);
    }
    return sink_take_string(&path);
}

struct file_part {
    int fd;
    int64_t start, sent, size;
    struct import_watcher watcher;
};

static size_t read_part(char *buffer, size_t size, size_t count, void *context)
{
    struct file_part *part = context;
    size_t wanted = MIN(size * count, (size_t)(part->size - part->sent));
    ssize_t length = TEMP_FAILURE_RETRY(pread(part->fd, buffer, wanted, part->start + part->sent));
    if (length < 0 || (wanted && !length))
        return CURL_READFUNC_ABORT;
    part->sent += length;
    return (size_t)length;
}

static int report_sent(void *context, __attribute__((unused)) curl_off_t expected,
                       __attribute__((unused)) curl_off_t received, curl_off_t size,
                       curl_off_t sent)
{
    const struct import_watcher *watcher = context;
    return !watcher->progress(watcher->context, sent, size);
}

static void send_file(struct transfer *transfer, struct file_part part)
{
    CURL *curl = transfer->curl;
    transfer->headers =
        curl_slist_append(transfer->headers, "Content-Type: application/octet-stream");
    curl_easy_setopt(curl, CURLOPT_POST, 1L);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)part.size);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, read_part);
    curl_easy_setopt(curl, CURLOPT_READDATA, &part);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 512L << 10);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, report_sent);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &part.watcher);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!part.watcher.progress);
    transfer_run(transfer);
}

static bool is_transient(const struct transfer *transfer)
{
    static const long statuses[] = { 408, 429, 500, 502, 503, 504 };
    static const CURLcode codes[] = {
        CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT,   CURLE_SEND_ERROR,
        CURLE_RECV_ERROR,      CURLE_GOT_NOTHING,          CURLE_PARTIAL_FILE,
        CURLE_HTTP2_STREAM,    CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_RESOLVE_PROXY,
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (transfer->status == statuses[i])
            return true;
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (transfer->code == codes[i])
            return transfer->status < 300;
    return false;
}

static struct error *explain(const struct transfer *transfer, const struct client *client)
{
    const char *message = summary_text(transfer->json, "error");
    char *elsewhere = NULL;
    curl_easy_getinfo(transfer->curl, CURLINFO_REDIRECT_URL, &elsewhere);
    if (transfer->status == 401 && transfer->is_download && !client->token)
        return error_new(ERROR_SYSTEM,
                         "%s needs a token (401); set FIRESIDE_TOKEN, and FIRESIDE_SERVER to that "
                         "address, since the token is sent nowhere else",
                         client->url);
    if (transfer->status == 401)
        return error_new(ERROR_SYSTEM, "%s %s; set FIRESIDE_TOKEN, or use --token-file",
                         client->url,
                         client->token ? "refused the token (401)" : "needs a token (401)");
    if (*message)
        return error_new(transfer->status < 500 ? ERROR_BAD_INPUT : ERROR_SYSTEM,
                         "%s (the server answered %ld)", message, transfer->status);
    if (elsewhere)
        return error_new(ERROR_SYSTEM, "%s redirects to %.*s; give that server's address instead",
                         client->url, (int)strcspn(elsewhere, "?"), elsewhere);
    if (transfer->code == CURLE_ABORTED_BY_CALLBACK)
        return error_new(ERROR_SYSTEM, "it could not be read to its end");
    if (transfer->code && transfer->status < 300)
        return error_new(
            ERROR_SYSTEM, "cannot %s %s: %s%s",
            transfer->is_download ? "download from" : "upload to", client->url,
            *transfer->problem ? transfer->problem : curl_easy_strerror(transfer->code),
            transfer->code == CURLE_PEER_FAILED_VERIFICATION
                ? transfer->is_download ? "; name a private certificate in CURL_CA_BUNDLE"
                                        : "; name a private certificate with --cacert"
                : "");
    return error_new(ERROR_SYSTEM, "%s answered %ld, and not as Fireside would; %s", client->url,
                     transfer->status,
                     transfer->status == 413 ? "raise the proxy's limit on the size of a body"
                                             : "check the address and any proxy");
}

/** Waits until it is time for the next attempt, or fails with the reason why this one did. */
static struct error *wait_to_retry(const struct transfer *transfer, const struct client *client,
                                   int64_t attempt)
{
    AUTO(error_free) struct error *error = explain(transfer, client);
    if (attempt == client->retries || !is_transient(transfer))
        return TAKE(error);
    curl_off_t asked_seconds = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RETRY_AFTER, &asked_seconds);
    if (asked_seconds > LONGEST_RETRY_AFTER_SECONDS)
        return error_wrap(TAKE(error), "the server asks for a wait of %s",
                          format_duration((double)asked_seconds * NS_PER_SECOND).text);
    int64_t pause_ns = MIN(FIRST_PAUSE_NS << MIN(attempt, 16), LONGEST_PAUSE_NS);
    pause_ns = MAX(pause_ns, MAX(asked_seconds, 0) * NS_PER_SECOND);
    client->on_retry(error, pause_ns);
    nanosleep(&(struct timespec){ pause_ns / NS_PER_SECOND, pause_ns % NS_PER_SECOND }, NULL);
    return NULL;
}

/** Only a reply that has the member is Fireside's. */
static struct error *post_file(const struct client *client, const char *path, int fd,
                               struct import_watcher watcher, const char *member, json_t **reply)
{
    struct file_part part = { .fd = fd, .start = lseek(fd, 0, SEEK_CUR), .watcher = watcher };
    part.size = lseek(fd, 0, SEEK_END) - part.start;
    for (int64_t attempt = 0;; attempt++) {
        AUTO(transfer_deinit) struct transfer transfer = { 0 };
        transfer_init(&transfer, client, path);
        send_file(&transfer, part);
        if (transfer.status / 100 == 2 && *summary_text(transfer.json, member)) {
            *reply = TAKE(transfer.json);
            return NULL;
        }
        TRY(wait_to_retry(&transfer, client, attempt));
    }
}

struct error *client_upload(const struct client *client, int fd,
                            const struct entry_options *options, json_t **entry)
{
    AUTO(free) char *path = upload_path(options);
    TRY(post_file(client, path, fd, options->watcher, "url", entry));
    return *summary_text(*entry, "id")
               ? NULL
               : error_new(
                     ERROR_SYSTEM,
                     "%s answered, and not as Fireside would; check the address and any proxy",
                     client->url);
}

struct error *client_upload_symbols(const struct client *client, int fd,
                                    struct import_watcher watcher, char **build_id)
{
    AUTO(json_decref) json_t *reply = NULL;
    TRY(post_file(client, "/api/symbols", fd, watcher, "build_id", &reply));
    *build_id = mem_strdup(summary_text(reply, "build_id"));
    return NULL;
}

struct error *client_send_window(const struct client *client, const char *path, int fd,
                                 int64_t *wait_ns)
{
    struct file_part part = { .fd = fd, .start = lseek(fd, 0, SEEK_CUR) };
    part.size = lseek(fd, 0, SEEK_END) - part.start;
    AUTO(transfer_deinit) struct transfer transfer = { 0 };
    transfer_init(&transfer, client, path);
    curl_easy_setopt(transfer.curl, CURLOPT_TIMEOUT, (long)WINDOW_SECONDS);
    send_file(&transfer, part);
    // A proxy's sign-in page is a 200 too, but it is not JSON.
    if (transfer.status == 200 && transfer.json)
        return NULL;
    curl_off_t asked_seconds = 0;
    curl_easy_getinfo(transfer.curl, CURLINFO_RETRY_AFTER, &asked_seconds);
    *wait_ns = MIN(asked_seconds, LONGEST_RETRY_AFTER_SECONDS) * NS_PER_SECOND;
    long status = transfer.status;
    bool is_refused =
        status == 413 || (transfer.json && (status == 400 || status == 415 || status == 422));
    struct error *error = explain(&transfer, client);
    error->kind = is_refused                ? ERROR_BAD_INPUT
                  : is_transient(&transfer) ? ERROR_UNAVAILABLE
                                            : ERROR_SYSTEM;
    return error;
}

struct receiver {
    struct transfer *transfer;
    const struct download *download;
    int64_t received;
    char *digest, *format; // From the reply's headers.
    struct error *error;
};

static void receiver_deinit(struct receiver *receiver)
{
    free(receiver->digest);
    free(receiver->format);
}
DEFINE_AUTO_IN_PLACE(struct receiver, receiver_deinit)

static void take_header(struct slice line, const char *name, char **out)
{
    struct slice found = slice_take_until(&line, ':'), value = slice_trim(line);
    if (!*out && found.length == strlen(name) && strncasecmp(found.at, name, found.length) == 0)
        *out = mem_strndup(value.at, value.length);
}

static size_t receive_header(char *bytes, size_t size, size_t count, void *context)
{
    struct receiver *receiver = context;
    take_header((struct slice){ bytes, size * count }, "ETag", &receiver->digest);
    take_header((struct slice){ bytes, size * count }, "Fireside-Format", &receiver->format);
    return size * count;
}

/** A proxy's sign-in page is a 200 too. */
static bool is_file(const struct transfer *transfer, const struct download *download)
{
    long status = 0;
    const char *type = NULL;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(transfer->curl, CURLINFO_CONTENT_TYPE, &type);
    return status == 200 && type && strcmp(type, download->media_type) == 0;
}

static size_t receive_body(char *bytes, size_t size, size_t count, void *context)
{
    struct receiver *receiver = context;
    const struct download *download = receiver->download;
    if (!is_file(receiver->transfer, download))
        return keep_reply(bytes, size, count, &receiver->transfer->reply);
    curl_off_t total = 0;
    curl_easy_getinfo(receiver->transfer->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total);
    receiver->received += (int64_t)(size * count);
    if (MAX(receiver->received, total) > download->max_bytes)
        receiver->error =
            error_new(ERROR_LIMIT, "it is larger than the limit of %s; raise it with --max-size",
                      format_bytes((double)download->max_bytes).text);
    else if (!fd_write_all(download->fd, bytes, size * count))
        receiver->error = error_from_errno("cannot write the download to a temporary file");
    download->watcher.progress(download->watcher.context, receiver->received, MAX(total, 0));
    return receiver->error ? 0 : size * count;
}

/** A release that sends no digest, or a proxy that replaces it, leaves only the length to go by. */
static struct error *check_download(int fd, const char *etag)
{
    struct digest found;
    if (!etag || strlen(etag) != strlen("\"\"") + sizeof found.text - 1)
        return NULL;
    TRY(digest_of_file(fd, 0, &found));
    return strstr(etag, found.text)
               ? NULL
               : error_new(ERROR_SYSTEM, "the download does not match its SHA-256");
}

struct error *client_download(const struct client *client, const struct download *download,
                              char **format)
{
    for (int64_t attempt = 0;; attempt++) {
        AUTO(transfer_deinit) struct transfer transfer = { .is_download = true };
        AUTO(receiver_deinit) struct receiver receiver = { &transfer, download, .error = NULL };
        transfer_init(&transfer, client, download->path);
        curl_easy_setopt(transfer.curl, CURLOPT_HEADERFUNCTION, receive_header);
        curl_easy_setopt(transfer.curl, CURLOPT_HEADERDATA, &receiver);
        curl_easy_setopt(transfer.curl, CURLOPT_WRITEFUNCTION, receive_body);
        curl_easy_setopt(transfer.curl, CURLOPT_WRITEDATA, &receiver);
        transfer_run(&transfer);
        TRY(receiver.error);
        lseek(download->fd, 0, SEEK_SET);
        if (!transfer.code && is_file(&transfer, download)) {
            *format = TAKE(receiver.format);
            return check_download(download->fd, receiver.digest);
        }
        TRY(wait_to_retry(&transfer, client, attempt));
        if (ftruncate(download->fd, 0) < 0)
            return error_from_errno("cannot empty a temporary file");
    }
}
