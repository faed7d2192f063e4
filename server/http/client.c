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
    PROBE_MS = 2000,
    MAX_REPLY_BYTES = 1 << 20,
};
static const int64_t FIRST_PAUSE_NS = 250 * NS_PER_MS, LONGEST_PAUSE_NS = 15 * NS_PER_SECOND;

/** One request, and what came of it. */
struct transfer {
    CURL *curl;
    struct curl_slist *headers;
    struct sink reply;
    char problem[CURL_ERROR_SIZE];
    CURLcode code;
    long status;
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

static void transfer_init(struct transfer *transfer, const struct client *client, const char *path)
{
    CURL *curl = transfer->curl = curl_easy_init();
    AUTO(free) char *url = mem_format("%s%s", client->url, path);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "fireside");
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer->reply);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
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

static void send_file(struct transfer *transfer, const char *token, struct file_part part)
{
    CURL *curl = transfer->curl;
    transfer->headers = curl_slist_append(NULL, "Content-Type: application/octet-stream");
    if (token) {
        AUTO(free) char *header = mem_format("Authorization: Bearer %s", token);
        transfer->headers = curl_slist_append(transfer->headers, header);
    }
    curl_easy_setopt(curl, CURLOPT_POST, 1L);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)part.size);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, read_part);
    curl_easy_setopt(curl, CURLOPT_READDATA, &part);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 512L << 10);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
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
        return error_new(ERROR_SYSTEM, "cannot upload to %s: %s%s", client->url,
                         *transfer->problem ? transfer->problem
                                            : curl_easy_strerror(transfer->code),
                         transfer->code == CURLE_PEER_FAILED_VERIFICATION
                             ? "; name a private certificate with --cacert"
                             : "");
    return error_new(ERROR_SYSTEM, "%s answered %ld, and not as Fireside would; %s", client->url,
                     transfer->status,
                     transfer->status == 413 ? "raise the proxy's limit on the size of a body"
                                             : "check the address and any proxy");
}

struct error *client_upload(const struct client *client, int fd,
                            const struct entry_options *options, json_t **entry)
{
    struct file_part part = { .fd = fd,
                              .start = lseek(fd, 0, SEEK_CUR),
                              .watcher = options->watcher };
    part.size = lseek(fd, 0, SEEK_END) - part.start;
    AUTO(free) char *path = upload_path(options);
    int64_t pause_ns = FIRST_PAUSE_NS;
    for (int64_t attempt = 0;; attempt++, pause_ns = MIN(2 * pause_ns, LONGEST_PAUSE_NS)) {
        AUTO(transfer_deinit) struct transfer transfer = { 0 };
        transfer_init(&transfer, client, path);
        send_file(&transfer, client->token, part);
        if (transfer.status / 100 == 2 && *summary_text(transfer.json, "id") &&
            *summary_text(transfer.json, "url")) {
            *entry = TAKE(transfer.json);
            return NULL;
        }
        AUTO(error_free) struct error *error = explain(&transfer, client);
        if (attempt == client->retries || !is_transient(&transfer))
            return TAKE(error);
        client->on_retry(error, pause_ns);
        nanosleep(&(struct timespec){ pause_ns / NS_PER_SECOND, pause_ns % NS_PER_SECOND }, NULL);
    }
}
