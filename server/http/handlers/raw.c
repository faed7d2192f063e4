// The bytes that were uploaded, whole or in part; or, on request, their form with pushed names.
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "http/handlers/questions.h"
#include "http/routes.h"
#include "store/symbols.h"

struct stored_file {
    int fd;
    const char *digest;
};

static struct error *verify(const void *context, void **value, size_t *bytes)
{
    static char sound;
    const struct stored_file *file = context;
    struct digest found;
    TRY(digest_of_file(file->fd, 0, &found));
    if (strcmp(found.text, file->digest) != 0)
        return error_new(ERROR_SYSTEM, "the stored file is damaged; run 'fireside check'");
    *value = &sound;
    *bytes = 0;
    return NULL;
}

static void *same(void *value)
{
    return value;
}

static void forget(__attribute__((unused)) void *value)
{
}

/** The verdict lasts a minute, so that a download in many ranges reads the file once. */
static struct error *check_digest(const struct site *site, struct stored_file file)
{
    static const struct cache_kind kind = { verify, same, forget, NULL };
    struct stat status;
    if (fstat(file.fd, &status) < 0)
        return store_error("cannot read the stored file");
    AUTO(free) char *key =
        mem_format("%s %ju %jd %jd.%ld %" PRId64, file.digest, (uintmax_t)status.st_ino,
                   (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec,
                   status.st_ctim.tv_nsec, clock_now_ns() / (60 * NS_PER_SECOND));
    return cache_get(site->answers, &kind, key, &file, &(void *){ NULL });
}

/** False for no range, several, or nonsense, all of which get the whole file. `end` is exclusive.
 */
static bool parse_range(struct slice text, int64_t size, int64_t *start, int64_t *end)
{
    if (!slice_take_prefix(&text, "bytes=") || !slice_find(text, "-"))
        return false;
    struct slice from = slice_trim(slice_take_until(&text, '-')), to = slice_trim(text);
    int64_t first = 0, last = INT64_MAX;
    if ((from.length && !parse_integer(from, 0, INT64_MAX, &first)) ||
        ((to.length || !from.length) && !parse_integer(to, first, INT64_MAX, &last)))
        return false;
    *start = from.length ? first : size - MIN(last, size);
    *end = from.length && last < size ? last + 1 : size;
    return true;
}

/** Makes no reply unless a debug file was pushed for one of the profile's modules. */
static struct error *reply_if_named(struct request *request)
{
    const struct store *store = request->site->store;
    int64_t symbol_count;
    TRY(catalogue_count_symbols(store->catalogue, &symbol_count));
    if (!symbol_count)
        return NULL;
    AUTO(entry_list_deinit) struct entry_list one = { 0 };
    AUTO(profile_list_deinit) profile_list profiles = { 0 };
    vec_push(&one.entries, (struct entry){ 0 });
    TRY(request_entry(request, one.entries.at));
    TRY(request_open_profiles(request, &one, &profiles));
    bool is_named;
    TRY(symbols_cover(&store->indexes, *profiles.at, &is_named));
    struct exporter file = *exporter_find("json");
    file.media_type = "application/octet-stream";
    const char *name = one.entries.at->name;
    return is_named ? reply_export(request, &profiles, &file, name, name) : NULL;
}

struct error *handle_raw(struct request *request)
{
    if (params_flag(&request->params, "named"))
        TRY(reply_if_named(request));
    if (request->response)
        return NULL;
    AUTO(entry_deinit) struct entry entry = { 0 };
    AUTO(close) int fd = -1;
    TRY(request_entry(request, &entry));
    const char *digest = entry.content.digest.text;
    TRY(blobs_open(&request->site->store->blobs, digest, &fd));
    TRY(check_digest(request->site, (struct stored_file){ fd, digest }));

    AUTO(free) char *etag = mem_format("\"%s\"", digest);
    const char *condition = request_header(request, "If-Range");
    int64_t start = 0, end = entry.size;
    bool is_part =
        (!*condition || strcmp(condition, etag) == 0) &&
        parse_range(slice_of(request_header(request, "Range")), entry.size, &start, &end);
    if (is_part && start >= end) {
        AUTO(error_free) struct error *error =
            request_refuse(request, MHD_HTTP_RANGE_NOT_SATISFIABLE,
                           "the file has only %" PRId64 " bytes", entry.size);
        AUTO(free) char *range = mem_format("bytes */%" PRId64, entry.size);
        reply_error(request, error);
        reply_header(request, "Content-Range", range);
        return NULL;
    }
    // A recording is named after its program, and should not be saved over it.
    char first = 0;
    bool needs_extension = !strchr(entry.name, '.') && pread(fd, &first, 1, 0) == 1;
    request->response =
        MHD_create_response_from_fd_at_offset64((uint64_t)(end - start), fd, (uint64_t)start);
    if (request->response)
        fd = -1;
    request->status = is_part ? MHD_HTTP_PARTIAL_CONTENT : MHD_HTTP_OK;
    AUTO(free) char *range =
        mem_format("bytes %" PRId64 "-%" PRId64 "/%" PRId64, start, end - 1, entry.size);
    if (is_part)
        reply_header(request, "Content-Range", range);
    if (*entry.content.format)
        reply_header(request, "Fireside-Format", entry.content.format);
    reply_header(request, "Content-Type", "application/octet-stream");
    reply_header(request, "Accept-Ranges", "bytes");
    reply_header(request, "ETag", etag);
    reply_as_attachment(request, entry.name,
                        slice_of(!needs_extension ? ""
                                 : first == '{'   ? ".json"
                                                  : ".profile"));
    return NULL;
}
