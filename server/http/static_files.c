#include "http/static_files.h"

#include "page/assets.h"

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
    AUTO(free) char *etag = mem_format("W/\"%s\"", asset->digest);
    if (strstr(request_header(request, "If-None-Match"), etag)) {
        reply_empty(request, MHD_HTTP_NOT_MODIFIED);
    } else if (request_takes_gzip(request)) {
        reply_bytes(request, MHD_HTTP_OK, media_type, asset->gzip);
        reply_header(request, "Content-Encoding", "gzip");
    } else {
        reply_bytes(request, MHD_HTTP_OK, media_type,
                    (struct slice){ asset->bytes, asset->length });
    }
    reply_header(request, "ETag", etag);
    reply_header(request, "Cache-Control", "no-cache");
    reply_header(request, "Vary", "Accept-Encoding");
    return NULL;
}
