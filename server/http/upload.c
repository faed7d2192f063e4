#include "http/upload.h"

#include <poll.h>
#include <pthread.h>

#include "fireside/base/units.h"
#include "http/profiles.h"
#include "http/routes.h"
#include "store/naming.h"

struct upload {
    struct upload_board *board;
    struct arrival arrival;
    struct blob_writer *bytes;
    int64_t received;
    int socket;
    const char *ticket; // What the page calls it when it asks how the import is going.
    _Atomic int64_t imported;
    atomic_bool is_importing;
};

struct upload_board {
    pthread_mutex_t mutex;
    VEC(struct upload *) uploads;
};

struct upload_board *upload_board_create(void)
{
    struct upload_board *board = NEW(struct upload_board);
    pthread_mutex_init(&board->mutex, NULL);
    return board;
}

void upload_board_destroy(struct upload_board *board)
{
    vec_deinit(&board->uploads);
    free(board);
}

static struct error *check_size(const struct request *request, int64_t bytes)
{
    int64_t limit = request->site->options->max_upload_bytes;
    if (bytes <= limit)
        return NULL;
    return error_new(ERROR_LIMIT,
                     "the upload is larger than the limit of %s; compress it, or raise the limit "
                     "with --max-upload",
                     format_bytes((double)limit).text);
}

static const char *optional_param(const struct request *request, const char *key)
{
    const char *value = params_text(&request->params, key);
    return value && *value ? value : NULL;
}

static bool note_progress(void *context, int64_t done, __attribute__((unused)) int64_t size)
{
    struct upload *upload = context;
    upload->imported = done;
    upload->is_importing = true;
    // Only a reset counts as leaving: a client may close its own half and still await the answer.
    return poll(&(struct pollfd){ .fd = upload->socket }, 1, 0) <= 0;
}

struct error *upload_begin(struct request *request)
{
    struct upload *upload = request->upload = NEW(struct upload);
    upload->socket = request_socket(request);
    upload->ticket = request_header(request, "Fireside-Ticket");
    upload->arrival = (struct arrival){
        .name = optional_param(request, "name"),
        .format = optional_param(request, "from"),
        .labels = json_object(),
        .watcher = { note_progress, upload },
    };
    if (!upload->arrival.format)
        upload->arrival.format = request->site->options->default_format;
    TRY(arrival_check(&upload->arrival));
    const struct params *params = &request->params;
    for (size_t i = 0; i < params->count; i++)
        if (strcmp(params->at[i].key, "label") == 0 && *params->at[i].value)
            TRY(labels_add(upload->arrival.labels, params->at[i].value));
    int64_t length = MAX(request_body_length(request), 0);
    TRY(check_size(request, length));
    TRY(store_check_space(request->site->store, length));
    return blob_writer_create(&request->site->store->blobs, &upload->bytes);
}

struct error *upload_receive(struct request *request, struct slice bytes)
{
    // A lenient importer would take a form's own lines for a few bad ones, and store the wrapping.
    if (!request->upload->received && slice_starts_with(bytes, "--") &&
        slice_starts_with(slice_of(request_header(request, "Content-Type")), "multipart/"))
        return error_new(
            ERROR_BAD_INPUT,
            "the body must be the file itself and not a form; with curl, use --data-binary @FILE");
    TRY(check_size(request, request->upload->received += (int64_t)bytes.length));
    return blob_writer_append(request->upload->bytes, bytes);
}

static void post(struct upload *upload, struct upload_board *board)
{
    upload->board = board;
    pthread_mutex_lock(&board->mutex);
    vec_push(&board->uploads, upload);
    pthread_mutex_unlock(&board->mutex);
}

static void withdraw(const struct upload *upload)
{
    struct upload_board *board = upload->board;
    pthread_mutex_lock(&board->mutex);
    vec_each (posted, &board->uploads)
        if (*posted == upload)
            *posted = vec_pop(&board->uploads);
    pthread_mutex_unlock(&board->mutex);
}

void upload_destroy(struct upload *upload)
{
    if (!upload)
        return;
    if (upload->bytes)
        blob_writer_destroy(upload->bytes);
    json_decref(upload->arrival.labels);
    free(upload);
}

struct error *handle_upload(struct request *request)
{
    struct upload *upload = request->upload;
    AUTO(entry_deinit) struct entry entry = { 0 };
    bool is_new;
    post(upload, request->site->uploads);
    struct error *error =
        store_add(request->site->store, upload->bytes, &upload->arrival, &entry, &is_new);
    withdraw(upload);
    TRY(error);
    AUTO(json_decref) json_t *json = entry_to_json(request, &entry);
    reply_json(request, is_new ? MHD_HTTP_CREATED : MHD_HTTP_OK, json_incref(json));
    if (is_new)
        reply_header(request, "Location", json_string_value(json_object_get(json, "url")));
    return NULL;
}

struct error *handle_upload_progress(struct request *request)
{
    struct upload_board *board = request->site->uploads;
    const char *state = "unknown";
    double done = 0;
    pthread_mutex_lock(&board->mutex);
    vec_each (posted, &board->uploads) {
        const struct upload *upload = *posted;
        if (strcmp(upload->ticket, request->captures[0]) == 0) {
            state = upload->is_importing ? "importing" : "waiting";
            done = (double)upload->imported / (double)MAX(upload->received, 1);
        }
    }
    pthread_mutex_unlock(&board->mutex);
    reply_json(request, MHD_HTTP_OK, json_pack("{ss sf}", "state", state, "done", done));
    return NULL;
}
