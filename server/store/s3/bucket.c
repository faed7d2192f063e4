#include "store/s3/bucket.h"

#include <curl/curl.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "fireside/base/escape.h"
#include "store/files.h"

enum {
    CONNECT_SECONDS = 5,
    STALL_SECONDS = 10,
    SLOWEST_BYTES_PER_SECOND = 10 << 20, // At which a store may digest what it was sent.
    ATTEMPTS = 3,
    FIRST_PAUSE_US = 50000,
    MAX_IDLE_HANDLES = 8,
    MAX_REPLY_BYTES = 4 << 20,
};

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"

struct bucket {
    char *url;
    char *address; // Of the bucket, over HTTP, with no slash at its end.
    char *prefix;  // Empty, or with a slash at its end.
    char *signing, *key_id, *secret, *session_token;
    pthread_mutex_t mutex;
    VEC(CURL *) idle; // Each keeps its connection open.
};

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_plain_segment(struct slice segment)
{
    return segment.length && strspn(segment.at, NAME_CHARACTERS) >= segment.length &&
           strspn(segment.at, ".") < segment.length;
}

bool bucket_key_is_plain(const char *key)
{
    for (struct slice rest = slice_of(key); rest.length;)
        if (!is_plain_segment(slice_take_until(&rest, '/')))
            return false;
    return true;
}

/** Gives the bucket's name, and leaves the prefix in `path`. */
static struct error *parse_url(const char *url, struct slice *name, struct slice *path)
{
    *path = slice_of(url);
    bool is_valid = slice_take_prefix(path, "s3://");
    while (slice_take_suffix(path, "/"))
        continue;
    *name = slice_take_until(path, '/');
    AUTO(free) char *prefix = mem_strndup(path->at, path->length);
    if (is_valid && is_plain_segment(*name) && bucket_key_is_plain(prefix))
        return NULL;
    return error_new(ERROR_USAGE, "the bucket must be given as s3://BUCKET or s3://BUCKET/PREFIX, "
                                  "with only letters, digits and -._ between the slashes");
}

static struct error *find_address(struct slice name, const char *region, char **out)
{
    struct slice endpoint = slice_of(setting("AWS_ENDPOINT_URL") ?: "");
    while (slice_take_suffix(&endpoint, "/"))
        continue;
    if (slice_starts_with(endpoint, "http://") || slice_starts_with(endpoint, "https://"))
        *out = mem_format("%.*s/%.*s", SLICE_ARGS(endpoint), SLICE_ARGS(name));
    else if (setting("AWS_ENDPOINT_URL"))
        return error_new(ERROR_USAGE, "AWS_ENDPOINT_URL must begin with https:// or http://");
    else if (slice_find(name, ".")) // Amazon's certificate covers no name with a dot.
        *out = mem_format("https://s3.%s.amazonaws.com/%.*s", region, SLICE_ARGS(name));
    else
        *out = mem_format("https://%.*s.s3.%s.amazonaws.com", SLICE_ARGS(name), region);
    return NULL;
}

/** An older one cannot sign a body that it does not hold in memory. */
static struct error *check_curl(void)
{
    const curl_version_info_data *curl = curl_version_info(CURLVERSION_NOW);
    if (CURL_AT_LEAST_VERSION(7, 75, 0) && curl->version_num >= CURL_VERSION_BITS(7, 87, 0))
        return NULL;
    return error_new(ERROR_SYSTEM,
                     "a bucket needs libcurl 7.87 or later; this fireside was built with %s and "
                     "runs with %s",
                     LIBCURL_VERSION, curl->version);
}

struct error *bucket_create(const char *url, struct bucket **out)
{
    const char *region = setting("AWS_REGION") ?: "us-east-1";
    const char *key_id = setting("AWS_ACCESS_KEY_ID"), *secret = setting("AWS_SECRET_ACCESS_KEY");
    const char *session_token = setting("AWS_SESSION_TOKEN");
    struct slice name, prefix;
    char *address = NULL;
    TRY(check_curl());
    TRY(parse_url(url, &name, &prefix));
    if (!key_id || !secret)
        return error_new(ERROR_USAGE,
                         "a bucket needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to be set");
    if (!is_plain_segment(slice_of(region)))
        return error_new(ERROR_USAGE, "AWS_REGION must be a name such as eu-west-1");
    TRY(find_address(name, region, &address));
    curl_global_init(CURL_GLOBAL_DEFAULT);
    const char *slash = prefix.length ? "/" : "";
    *out = NEW(struct bucket);
    **out = (struct bucket){
        .url = mem_format("s3://%.*s%s%.*s", SLICE_ARGS(name), slash, SLICE_ARGS(prefix)),
        .address = address,
        .prefix = mem_format("%.*s%s", SLICE_ARGS(prefix), slash),
        .signing = mem_format("aws:amz:%s:s3", region),
        .key_id = mem_strdup(key_id),
        .secret = mem_strdup(secret),
        .session_token = session_token ? mem_strdup(session_token) : NULL,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    return NULL;
}

void bucket_destroy(struct bucket *bucket)
{
    vec_each (curl, &bucket->idle)
        curl_easy_cleanup(*curl);
    vec_deinit(&bucket->idle);
    char *texts[] = { bucket->url,    bucket->address, bucket->prefix,       bucket->signing,
                      bucket->key_id, bucket->secret,  bucket->session_token };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    free(bucket);
}

const char *bucket_url(const struct bucket *bucket)
{
    return bucket->url;
}

/** One request, and what came of it. */
struct call {
    const char *method;
    const struct bucket_upload *upload; // For a PUT.
    chunk_callback *take;               // For the body of a success; by default it is kept.
    void *context;

    CURL *curl;
    int64_t size, sent;
    bool has_taken; // After which it cannot be tried again.
    struct sink reply;
    struct error *error; // From a callback.
};

static void call_deinit(struct call *call)
{
    sink_deinit(&call->reply);
}
DEFINE_AUTO_IN_PLACE(struct call, call_deinit)

static long status_of(CURL *curl)
{
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct call *call = context;
    struct slice piece = { bytes, size * count };
    if (call->take && status_of(call->curl) == 200) {
        call->has_taken = true;
        call->error = call->take(call->context, piece);
    } else if (call->reply.length < MAX_REPLY_BYTES) {
        sink_slice(&call->reply, piece);
    }
    return call->error ? 0 : piece.length;
}

static size_t send_next(char *buffer, size_t size, size_t count, void *context)
{
    struct call *call = context;
    ssize_t length = TEMP_FAILURE_RETRY(pread(call->upload->fd, buffer, size * count, call->sent));
    if (length < 0) {
        call->error = store_error("cannot read what is to go to the bucket");
        return CURL_READFUNC_ABORT;
    }
    call->sent += length;
    return (size_t)length;
}

/** libcurl sends again when a connection that it kept turns out to be closed. */
static int rewind_upload(void *context, curl_off_t offset, __attribute__((unused)) int origin)
{
    ((struct call *)context)->sent = offset;
    return CURL_SEEKFUNC_OK;
}

static int tick(void *context, __attribute__((unused)) curl_off_t expected,
                __attribute__((unused)) curl_off_t received,
                __attribute__((unused)) curl_off_t size, __attribute__((unused)) curl_off_t sent)
{
    struct call *call = context;
    if (!call->error)
        call->error = call->upload->tick(call->upload->context);
    return call->error != NULL;
}

static void set_upload(struct call *call)
{
    CURL *curl = call->curl;
    call->sent = 0;
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)call->size);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 512L << 10);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, send_next);
    curl_easy_setopt(curl, CURLOPT_READDATA, call);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, rewind_upload);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, call);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, tick);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, call);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

// libcurl 7.88 signs the URL as it is, and leaves the body's hash to its caller.
static CURLcode perform(const struct bucket *bucket, const char *url, struct call *call)
{
    CURL *curl = call->curl;
    AUTO(free) char *hash =
        mem_format("x-amz-content-sha256: %s",
                   call->upload ? call->upload->sha256 : digest_of_bytes(SLICE("")).text);
    struct curl_slist *headers = curl_slist_append(NULL, hash);
    if (bucket->session_token) {
        AUTO(free) char *token = mem_format("x-amz-security-token: %s", bucket->session_token);
        headers = curl_slist_append(headers, token);
    }
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
#if CURL_AT_LEAST_VERSION(7, 75, 0)
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, bucket->signing);
#endif
    curl_easy_setopt(curl, CURLOPT_USERNAME, bucket->key_id);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, bucket->secret);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "fireside");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                     (long)(STALL_SECONDS + call->size / SLOWEST_BYTES_PER_SECOND));
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L << 10);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, call);
    if (call->upload)
        set_upload(call);
    else if (strcmp(call->method, "HEAD") == 0)
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    else if (strcmp(call->method, "GET") != 0)
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    CURLcode code = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    return code;
}

/** Removes up to the next such element, and returns its text. Ours need no unescaping. */
static struct slice take_element(struct slice *xml, const char *name)
{
    AUTO(free) char *tag = mem_format("<%s>", name);
    const char *start = xml->length ? slice_find(*xml, tag) : NULL;
    if (!start)
        return SLICE("");
    *xml = slice_between(start + strlen(tag), slice_end(*xml));
    return slice_take_until(xml, '<');
}

static struct slice reply_element(const struct call *call, const char *name)
{
    struct slice xml = sink_contents(&call->reply);
    return take_element(&xml, name);
}

static struct error *judge(const struct bucket *bucket, struct call *call, CURLcode code)
{
    TRY(TAKE(call->error));
    if (code != CURLE_OK)
        return error_new(code == CURLE_PEER_FAILED_VERIFICATION ? ERROR_SYSTEM : ERROR_UNAVAILABLE,
                         "the bucket is unavailable: %s", curl_easy_strerror(code));
    long status = status_of(call->curl);
    if (status / 100 == 2)
        return NULL;
    struct slice name = slice_head(reply_element(call, "Code"), 100);
    AUTO(free) char *message = utf8_mend(slice_head(reply_element(call, "Message"), 300));
    enum error_kind kind = ERROR_SYSTEM;
    if (status == 404 && (slice_is(name, "NoSuchKey") || strcmp(call->method, "HEAD") == 0))
        kind = ERROR_NOT_FOUND;
    else if (status == 507)
        kind = ERROR_NO_SPACE;
    // A 404 that names no key or bucket is a proxy's, whose store has gone.
    else if (status >= 500 || status == 408 || status == 429 || (status == 404 && !name.length) ||
             slice_is(name, "RequestTimeout"))
        kind = ERROR_UNAVAILABLE;
    return error_new(kind, "the bucket %s answered %ld%s%.*s%s%s", bucket->url, status,
                     name.length ? " " : "", SLICE_ARGS(name), *message ? ": " : "", message);
}

static CURL *take_handle(struct bucket *bucket)
{
    pthread_mutex_lock(&bucket->mutex);
    CURL *curl = bucket->idle.count ? vec_pop(&bucket->idle) : NULL;
    pthread_mutex_unlock(&bucket->mutex);
    return curl ? curl : curl_easy_init();
}

static void return_handle(struct bucket *bucket, CURL *curl)
{
    curl_easy_reset(curl);
    pthread_mutex_lock(&bucket->mutex);
    if (bucket->idle.count < MAX_IDLE_HANDLES)
        vec_push(&bucket->idle, TAKE(curl));
    pthread_mutex_unlock(&bucket->mutex);
    curl_easy_cleanup(curl);
}

/** S3 fails a few requests even when it is well, and asks that they be sent again. */
static struct error *call_url(struct bucket *bucket, const char *url, struct call *call)
{
    for (unsigned attempt = 1;; attempt++) {
        call->reply.length = 0;
        if (!(call->curl = take_handle(bucket)))
            return error_new(ERROR_SYSTEM, "libcurl cannot start a request");
        CURLcode code = perform(bucket, url, call);
        struct error *error = judge(bucket, call, code);
        return_handle(bucket, TAKE(call->curl));
        if (!error || error->kind != ERROR_UNAVAILABLE || attempt == ATTEMPTS || call->has_taken ||
            code == CURLE_OPERATION_TIMEDOUT || code == CURLE_ABORTED_BY_CALLBACK)
            return error;
        error_free(error);
        usleep(FIRST_PAUSE_US * attempt * attempt);
    }
}

static struct error *call_key(struct bucket *bucket, const char *key, struct call request)
{
    AUTO(call_deinit) struct call call = request;
    AUTO(free) char *url = mem_format("%s/%s%s", bucket->address, bucket->prefix, key);
    return call_url(bucket, url, &call);
}

struct error *bucket_put(struct bucket *bucket, const char *key, const struct bucket_upload *upload)
{
    struct stat status;
    if (fstat(upload->fd, &status) < 0)
        return store_error("cannot read what is to go to the bucket");
    if (status.st_size > BUCKET_MAX_OBJECT_BYTES)
        return error_new(ERROR_LIMIT, "a file in a bucket can have at most 5 GiB");
    return call_key(bucket, key, (struct call){ "PUT", upload, .size = status.st_size });
}

struct error *bucket_get(struct bucket *bucket, const char *key, chunk_callback *take,
                         void *context)
{
    return call_key(bucket, key, (struct call){ "GET", .take = take, .context = context });
}

static struct error *call_if_there(struct bucket *bucket, const char *method, const char *key,
                                   bool *found)
{
    AUTO(error_free) struct error *error = call_key(bucket, key, (struct call){ .method = method });
    *found = !error;
    return error && error->kind != ERROR_NOT_FOUND ? TAKE(error) : NULL;
}

struct error *bucket_has(struct bucket *bucket, const char *key, bool *found)
{
    return call_if_there(bucket, "HEAD", key, found);
}

struct error *bucket_delete(struct bucket *bucket, const char *key)
{
    return call_if_there(bucket, "DELETE", key, &(bool){ false });
}

struct error *bucket_list(struct bucket *bucket, const char *folder, int limit, char **cursor,
                          string_list *keys)
{
    // The signature needs the parameters encoded, and in the order of their names.
    AUTO(sink_deinit) struct sink url = { 0 };
    AUTO(free) char *prefix = mem_format("%s%s/", bucket->prefix, folder);
    sink_printf(&url, "%s/?", bucket->address);
    if (*cursor) {
        sink_text(&url, "continuation-token=");
        escape_url(&url, *cursor);
        sink_char(&url, '&');
    }
    sink_printf(&url, "list-type=2&max-keys=%d&prefix=", limit);
    escape_url(&url, prefix);
    AUTO(free) char *text = sink_take_string(&url);
    AUTO(call_deinit) struct call call = { .method = "GET" };
    TRY(call_url(bucket, text, &call));

    struct slice truncated = reply_element(&call, "IsTruncated");
    struct slice next = reply_element(&call, "NextContinuationToken");
    if (!truncated.length || (slice_is(truncated, "true") && !next.length))
        return error_new(ERROR_SYSTEM,
                         "the bucket %s did not answer with a list of keys, as S3 "
                         "does; check AWS_ENDPOINT_URL",
                         bucket->url);
    free(*cursor);
    *cursor = slice_is(truncated, "true") ? mem_strndup(next.at, next.length) : NULL;
    struct slice xml = sink_contents(&call.reply);
    for (struct slice key; (key = take_element(&xml, "Key")).length;)
        if (slice_take_prefix(&key, bucket->prefix))
            vec_push(keys, mem_strndup(key.at, key.length));
    return NULL;
}
