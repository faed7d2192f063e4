#include "http/static_files.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "codec/output.h"
#include "fireside/base/map.h"
#include "page/assets.h"

enum { SMALL_GZIP = 6 };

/** What is worked out of an asset when it is first asked for. */
struct packed_asset {
    struct sink gzip;
    char etag[24];
};

struct static_files {
    pthread_mutex_t mutex;
    VEC(struct packed_asset) packed; // In the order of `assets`.
};

struct static_files *static_files_create(void)
{
    struct static_files *files = NEW(struct static_files);
    pthread_mutex_init(&files->mutex, NULL);
    for (const struct asset *asset = assets; asset->path; asset++)
        vec_push(&files->packed, (struct packed_asset){ 0 });
    return files;
}

void static_files_destroy(struct static_files *files)
{
    vec_each (packed, &files->packed)
        sink_deinit(&packed->gzip);
    vec_deinit(&files->packed);
    free(files);
}

static const struct packed_asset *pack(struct static_files *files, const struct asset *asset)
{
    struct packed_asset *packed = &files->packed.at[asset - assets];
    pthread_mutex_lock(&files->mutex);
    if (!packed->gzip.length) {
        gzip_write(&packed->gzip, (struct slice){ asset->bytes, asset->length }, SMALL_GZIP);
        snprintf(packed->etag, sizeof packed->etag, "W/\"%016" PRIx64 "\"",
                 hash_bytes(asset->bytes, asset->length));
    }
    pthread_mutex_unlock(&files->mutex);
    return packed;
}

static const char *media_type_of(const char *path)
{
    static const struct {
        const char *extension, *media_type;
    } types[] = {
        { ".js", "text/javascript; charset=utf-8" },
        { ".css", "text/css; charset=utf-8" },
        { ".svg", "image/svg+xml" },
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (slice_ends_with(slice_of(path), types[i].extension))
            return types[i].media_type;
    return NULL;
}

struct error *static_files_reply(struct request *request, const char *path)
{
    const struct asset *asset = asset_find(path);
    const char *media_type = media_type_of(path);
    if (!asset || !media_type)
        return error_new(ERROR_NOT_FOUND, "there is no such asset");
    const struct packed_asset *packed = pack(request->site->files, asset);
    if (strstr(request_header(request, "If-None-Match"), packed->etag)) {
        reply_empty(request, MHD_HTTP_NOT_MODIFIED);
    } else if (request_takes_gzip(request)) {
        reply_bytes(request, MHD_HTTP_OK, media_type, sink_contents(&packed->gzip));
        reply_header(request, "Content-Encoding", "gzip");
    } else {
        reply_bytes(request, MHD_HTTP_OK, media_type,
                    (struct slice){ asset->bytes, asset->length });
    }
    reply_header(request, "ETag", packed->etag);
    reply_header(request, "Cache-Control", "no-cache");
    reply_header(request, "Vary", "Accept-Encoding");
    return NULL;
}

typedef VEC(const struct asset *) asset_list;

/** Adds the asset at `relative` to the folder of `from`, once. */
static void add_module(asset_list *modules, const char *from, struct slice relative)
{
    struct slice folder = slice_between(from, path_basename(from));
    slice_take_prefix(&relative, "./");
    while (slice_take_prefix(&relative, "../")) {
        slice_take_suffix(&folder, "/");
        const char *slash = slice_find_last(folder, "/");
        folder = slice_between(from, slash ? slash + 1 : from);
    }
    AUTO(free) char *path = mem_format("%.*s%.*s", SLICE_ARGS(folder), SLICE_ARGS(relative));
    const struct asset *module = asset_find(path);
    vec_each (known, modules)
        if (*known == module)
            return;
    if (module)
        vec_push(modules, module);
}

/** Adds what lies between each `opening` and the next quote, where `closing` follows it. */
static void add_references(asset_list *modules, const char *from, const char *text,
                           const char *opening, const char *closing)
{
    while ((text = strstr(text, opening))) {
        text += strlen(opening);
        struct slice target = { text, strcspn(text, "'\"") };
        if (strncmp(slice_end(target), closing, strlen(closing)) == 0)
            add_module(modules, from, target);
    }
}

void static_files_write_preloads(struct sink *sink, const char *page_html)
{
    AUTO(vec_deinit) asset_list modules = { 0 };
    add_references(&modules, "", page_html, "type=\"module\" src=\"assets/", "\"");
    for (size_t i = 0; i < modules.count; i++) {
        const struct asset *module = modules.at[i];
        sink_printf(sink, "<link rel=\"modulepreload\" href=\"assets/%s\">\n", module->path);
        add_references(&modules, module->path, module->bytes, " from '", "';");
    }
}
