#include "http/static_files.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "codec/output.h"
#include "fireside/base/map.h"
#include "page/assets.h"
#include "page/bundle.h"

enum { GZIP_LEVEL = 3 }; // The first visitor waits for it.

/** What is worked out of an asset when it is first asked for. */
struct packed_asset {
    struct sink plain, gzip;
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
    vec_each (packed, &files->packed) {
        sink_deinit(&packed->plain);
        sink_deinit(&packed->gzip);
    }
    vec_deinit(&files->packed);
    free(files);
}

static struct error *pack(const char *path, struct packed_asset *packed)
{
    packed->plain.length = 0;
    TRY(bundle_write(path, &packed->plain));
    struct slice plain = sink_contents(&packed->plain);
    gzip_write(&packed->gzip, plain, GZIP_LEVEL);
    snprintf(packed->etag, sizeof packed->etag, "W/\"%016" PRIx64 "\"",
             hash_bytes(plain.at, plain.length));
    return NULL;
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
    struct static_files *files = request->site->files;
    struct packed_asset *packed = &files->packed.at[asset - assets];
    pthread_mutex_lock(&files->mutex);
    struct error *error = packed->gzip.length ? NULL : pack(path, packed);
    pthread_mutex_unlock(&files->mutex);
    TRY(error);
    if (strstr(request_header(request, "If-None-Match"), packed->etag)) {
        reply_empty(request, MHD_HTTP_NOT_MODIFIED);
    } else if (request_takes_gzip(request)) {
        reply_bytes(request, MHD_HTTP_OK, media_type, sink_contents(&packed->gzip));
        reply_header(request, "Content-Encoding", "gzip");
    } else {
        reply_bytes(request, MHD_HTTP_OK, media_type, sink_contents(&packed->plain));
    }
    reply_header(request, "ETag", packed->etag);
    reply_header(request, "Cache-Control", "no-cache");
    reply_header(request, "Vary", "Accept-Encoding");
    return NULL;
}
