#include "http/routes.h"

static struct error *handle_health(struct request *request)
{
    // Restarting a server, or sending its requests to another, would not bring a shared store back.
    if (!request->site->store->blobs.bucket)
        TRY(catalogue_ping(request->site->store->catalogue));
    reply_json(request, MHD_HTTP_OK, json_pack("{ss ss}", "status", "ok", "service", "fireside"));
    return NULL;
}

// The first match wins. tests/http/access.test.mjs walks these rows, and docs/http.md lists them.
static const struct route routes[] = {
    { "GET", "/", FOR_TOKEN, handle_library_page, ROUTE_PAGE },
    { "GET", "/p/*", FOR_LINK, handle_profile_page, ROUTE_PAGE },
    { "GET", "/diff/*/*", FOR_LINK, handle_diff_page, ROUTE_PAGE },
    { "GET", "/s/*", FOR_TOKEN, handle_service_page, ROUTE_PAGE },
    { "GET", "/s/*/diff", FOR_TOKEN, handle_service_diff_page, ROUTE_PAGE },
    { "GET", "/sign-in", FOR_ANYONE, handle_sign_in_page, ROUTE_PAGE },
    { "GET", "/assets/**", FOR_ANYONE, handle_asset, ROUTE_DATA },
    { "GET", "/healthz", FOR_ANYONE, handle_health, ROUTE_DATA },
    { "GET", "/metrics", FOR_TOKEN, handle_metrics, ROUTE_DATA },

    { "POST", "/api/profiles", FOR_UPLOAD, handle_upload, ROUTE_UPLOAD },
    { "GET", "/api/profiles", FOR_TOKEN, handle_list, ROUTE_DATA },
    { "GET", "/api/profiles/*", FOR_LINK, handle_entry, ROUTE_DATA },
    { "PATCH", "/api/profiles/*", FOR_TOKEN, handle_change, ROUTE_DATA },
    { "DELETE", "/api/profiles/*", FOR_TOKEN, handle_delete, ROUTE_DATA },
    { "GET", "/api/profiles/*/raw", FOR_LINK, handle_raw, ROUTE_DATA },
    { "GET", "/api/profiles/*/pprof", FOR_LINK, handle_pprof, ROUTE_DATA },
    { "GET", "/api/profiles/*/notes", FOR_LINK, handle_notes, ROUTE_DATA },
    { "POST", "/api/profiles/*/notes", FOR_TOKEN, handle_note_add, ROUTE_DATA },
    { "PATCH", "/api/profiles/*/notes/*", FOR_TOKEN, handle_note_edit, ROUTE_DATA },
    { "DELETE", "/api/profiles/*/notes/*", FOR_TOKEN, handle_note_delete, ROUTE_DATA },
    { "POST", "/api/symbols", FOR_UPLOAD, handle_symbols_upload, ROUTE_UPLOAD },
    { "GET", "/api/trend", FOR_TOKEN, handle_trend, ROUTE_DATA },

    { "POST", "/ingest", FOR_UPLOAD, handle_ingest, ROUTE_WINDOW },
    { "POST", "/push.v1.PusherService/Push", FOR_UPLOAD, handle_push, ROUTE_WINDOW },
    { "GET", "/api/services", FOR_TOKEN, handle_services, ROUTE_DATA },
    { "GET", "/api/merge", FOR_TOKEN, handle_merge, ROUTE_DATA },
    { "GET", "/api/periods", FOR_TOKEN, handle_periods, ROUTE_DATA },
    { "POST", "/api/snapshots", FOR_TOKEN, handle_snapshot, ROUTE_DATA },

    { "GET", "/ui/server", FOR_ANYONE, handle_server_info, ROUTE_DATA },
    { "POST", "/ui/session", FOR_ANYONE, handle_session_begin, ROUTE_DATA },
    { "DELETE", "/ui/session", FOR_ANYONE, handle_session_end, ROUTE_DATA },
    { "GET", "/ui/library", FOR_TOKEN, handle_library, ROUTE_DATA },
    { "GET", "/ui/uploads/*", FOR_TOKEN, handle_upload_progress, ROUTE_DATA },
    { "PUT", "/ui/trash/*", FOR_TOKEN, handle_trash, ROUTE_DATA },
    { "DELETE", "/ui/trash/*", FOR_TOKEN, handle_restore, ROUTE_DATA },
    { "PUT", "/ui/trash/*/notes/*", FOR_TOKEN, handle_note_trash, ROUTE_DATA },
    { "DELETE", "/ui/trash/*/notes/*", FOR_TOKEN, handle_note_restore, ROUTE_DATA },
    { "GET", "/ui/p/*/export", FOR_LINK, handle_export, ROUTE_DATA },
    { "GET", "/ui/p/*/*", FOR_LINK, handle_question, ROUTE_DATA },
    { "GET", "/ui/diff/*/*/export", FOR_LINK, handle_diff_export, ROUTE_DATA },
    { "GET", "/ui/diff/*/*/*", FOR_LINK, handle_diff_question, ROUTE_DATA },
    { "GET", "/ui/service/chart", FOR_TOKEN, handle_service_chart, ROUTE_DATA },
    { "GET", "/ui/service/*", FOR_TOKEN, handle_service_question, ROUTE_DATA },
    { "GET", "/ui/service-diff/*", FOR_TOKEN, handle_service_diff, ROUTE_DATA },
};

static bool pattern_matches(const char *pattern, const char *path, struct slice *captures)
{
    for (; *pattern; pattern++) {
        if (*pattern != '*') {
            if (*pattern != *path++)
                return false;
            continue;
        }
        bool takes_rest = pattern[1] == '*';
        *captures = (struct slice){ path, strcspn(path, takes_rest ? "" : "/") };
        if (!captures->length)
            return false;
        path += captures++->length;
        pattern += takes_rest;
    }
    return !*path || strcmp(path, "/") == 0;
}

// A proxy may or may not remove the prefix of --base-url.
static bool route_matches(const struct route *route, const struct request *request,
                          struct slice *captures)
{
    struct slice path = slice_of(request->path);
    if (slice_take_prefix(&path, request->site->prefix) &&
        pattern_matches(route->pattern, path.length ? path.at : "/", captures))
        return true;
    return *request->site->prefix && pattern_matches(route->pattern, request->path, captures);
}

bool routes_is_health_check(const struct request *request)
{
    struct slice captures[MAX_CAPTURES];
    return !request_body_length(request) &&
           route_matches(&(struct route){ .pattern = "/healthz" }, request, captures);
}

struct error *routes_match(struct request *request)
{
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        struct slice captures[MAX_CAPTURES] = { 0 };
        if (strcmp(route->method, method) != 0 || !route_matches(route, request, captures))
            continue;
        request->route = route;
        for (size_t i = 0; i < MAX_CAPTURES && captures[i].length; i++) {
            request->captures[i] = mem_strndup(captures[i].at, captures[i].length);
            // Chat programs encode the commas between a diff's ids.
            if (!strstr(request->captures[i], "%00"))
                MHD_http_unescape(request->captures[i]);
        }
        return NULL;
    }
    AUTO(free) char *allowed = routes_allowed_methods(request);
    if (*allowed)
        return request_refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED, "this path takes only %s",
                              allowed);
    return error_new(ERROR_NOT_FOUND, "there is nothing at this path");
}

char *routes_allowed_methods(const struct request *request)
{
    AUTO(sink_deinit) struct sink methods = { 0 };
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        struct slice captures[MAX_CAPTURES];
        if (route_matches(route, request, captures) &&
            !(methods.length && slice_find(sink_contents(&methods), route->method)))
            sink_printf(&methods, "%s%s", methods.length ? ", " : "", route->method);
    }
    return sink_take_string(&methods);
}
