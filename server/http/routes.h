// The route table, and the handlers in it. A handler makes a reply or returns an error.
#pragma once

#include "http/request.h"

enum permission {
    FOR_ANYONE,
    FOR_LINK,   // The id in the path is the permission, unless the server is private.
    FOR_UPLOAD, // Adding, which an upload token may do too.
    FOR_TOKEN,  // Listing and changing.
};

enum route_kind {
    ROUTE_DATA,
    ROUTE_PAGE,   // Someone who needs the token is shown the sign-in page.
    ROUTE_UPLOAD, // The body streams to the store.
    ROUTE_WINDOW, // The body is kept in memory, up to --max-window.
};

typedef struct error *route_handler(struct request *request);

struct route {
    const char *method;
    const char *pattern; // '*' matches a segment, and a final "**" the rest of the path.
    enum permission permission;
    route_handler *handle;
    enum route_kind kind;
};

/** Sets the request's route and captures. */
MUST_USE struct error *routes_match(struct request *request);
bool routes_is_health_check(const struct request *request);
/** The methods that the request's path takes, as an Allow header lists them. The caller frees it.
 */
ALLOCATES char *routes_allowed_methods(const struct request *request);

route_handler handle_library_page, handle_profile_page, handle_diff_page, handle_service_page,
    handle_service_diff_page, handle_sign_in_page,
    handle_asset;                                                           // pages.c
route_handler handle_session_begin, handle_session_end, handle_server_info; // access.c
route_handler handle_upload, handle_symbols_upload, handle_upload_progress; // upload.c
route_handler handle_list, handle_library, handle_entry, handle_change, handle_delete, handle_trash,
    handle_restore; // profiles.c
route_handler handle_notes, handle_note_add, handle_note_edit, handle_note_delete,
    handle_note_trash, handle_note_restore; // notes.c
route_handler handle_question, handle_diff_question, handle_export, handle_diff_export,
    handle_pprof;                         // questions.c
route_handler handle_trend;               // trend.c
route_handler handle_raw;                 // raw.c
route_handler handle_metrics;             // metrics.c
route_handler handle_ingest, handle_push; // ingest.c
route_handler handle_services, handle_merge, handle_periods, handle_snapshot, handle_service_chart,
    handle_service_question, handle_service_diff; // services.c
