// The two routes by which agents send windows. A worker parses them, and the server stores what it
// makes of them.
#include <sys/mman.h>

#include "codec/protobuf.h"
#include "http/jobs.h"
#include "http/routes.h"
#include "series/window.h"

struct outcomes {
    struct sink bytes;
    VEC(struct new_window) windows;
    struct error *first_refusal;
    size_t refused;
};

static void outcomes_deinit(struct outcomes *outcomes)
{
    vec_each (window, &outcomes->windows) {
        json_decref(window->facts);
        error_free(window->refusal);
    }
    vec_deinit(&outcomes->windows);
    sink_deinit(&outcomes->bytes);
    error_free(outcomes->first_refusal);
}
DEFINE_AUTO_IN_PLACE(struct outcomes, outcomes_deinit)

/** Takes the error, which may be null. */
static void note_refusal(struct outcomes *outcomes, struct error *error)
{
    outcomes->refused += error != NULL;
    if (outcomes->first_refusal)
        error_free(error);
    else
        outcomes->first_refusal = error;
}

static struct error *convert(struct request *request, bool is_push, struct sink *out)
{
    const struct site *site = request->site;
    AUTO(close) int body = memfd_create("window", MFD_CLOEXEC);
    if (body < 0 || !fd_write_all(body, request->body.buffer, request->body.length))
        return error_new(ERROR_UNAVAILABLE, "the server has no room for the window; try again");
    AUTO(json_decref) json_t *arguments =
        json_pack("{si so sI sI sI}", "push", is_push, "type",
                  json_text(slice_of(request_header(request, "Content-Type"))), "now",
                  catalogue_now_ms() / 1000, "oldest", store_oldest_window(site->store),
                  "max_bytes", site->options->max_window_bytes);
    struct job job = { "ingest", .params = request->params, .arguments = arguments,
                       .input_fd = &body };
    return job_run_into(site->window_workers, &job, request_job_client(request), out);
}

static void read_outcomes(struct outcomes *outcomes)
{
    struct slice rest = sink_contents(&outcomes->bytes);
    for (struct protobuf_field field, block; protobuf_take_field(&rest, &field);) {
        AUTO(json_decref) json_t *facts = json_loadb(field.bytes.at, field.bytes.length, 0, NULL);
        const char *message = json_string_value(json_object_get(facts, "error"));
        json_int_t kind = json_integer_value(json_object_get(facts, "kind"));
        if (message)
            note_refusal(outcomes, error_new((enum error_kind)kind, "%s", message));
        else if (protobuf_take_field(&rest, &block))
            vec_push(&outcomes->windows, (struct new_window){ TAKE(facts), block.bytes, NULL });
    }
}

static struct error *ingest(struct request *request, bool is_push)
{
    struct store *store = request->site->store;
    AUTO(outcomes_deinit) struct outcomes outcomes = { 0 };
    TRY(convert(request, is_push, &outcomes.bytes));
    read_outcomes(&outcomes);
    size_t count = outcomes.refused + outcomes.windows.count;
    if (outcomes.windows.count) {
        TRY(store_check_space(store, (int64_t)outcomes.bytes.length));
        TRY(window_queue_store(&store->windows, &store->blobs, request->site->options->max_series,
                               outcomes.windows.at, outcomes.windows.count));
    }
    vec_each (window, &outcomes.windows)
        note_refusal(&outcomes, TAKE(window->refusal));
    return count == 1 ? TAKE(outcomes.first_refusal)
                      : error_wrap(TAKE(outcomes.first_refusal),
                                   "%zu of %zu windows were refused, and any others are stored",
                                   outcomes.refused, count);
}

struct error *handle_ingest(struct request *request)
{
    TRY(ingest(request, false));
    reply_json(request, MHD_HTTP_OK, json_object());
    return NULL;
}

// The Connect protocol answers in the request's encoding, and has its own fields for an error.
struct error *handle_push(struct request *request)
{
    AUTO(error_free) struct error *error = ingest(request, true);
    if (error && request_error_status(request, error) >= MHD_HTTP_INTERNAL_SERVER_ERROR)
        return TAKE(error);
    if (error) {
        AUTO(json_decref) json_t *message = json_text(slice_of(error->message));
        reply_json(request, request_error_status(request, error),
                   json_pack("{sO sO ss}", "error", message, "message", message, "code",
                             "invalid_argument"));
    } else if (strstr(request_header(request, "Content-Type"), "json")) {
        reply_json(request, MHD_HTTP_OK, json_object());
    } else {
        reply_bytes(request, MHD_HTTP_OK, "application/proto", SLICE(""));
    }
    return NULL;
}
