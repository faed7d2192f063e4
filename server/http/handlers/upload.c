#include "http/handlers/upload.h"

#include <pthread.h>

#include "fireside/base/units.h"
#include "http/handlers/profiles.h"
#include "http/routes.h"
#include "store/naming.h"
#include "store/symbols.h"

struct upload {
    struct upload_list *list;
    struct entry_options options;
    struct blob_writer *bytes;
    int64_t received;
    struct request *request;
    const char *ticket; // What the page calls it when it asks how the import is going.
    _Atomic int64_t imported;
    atomic_bool is_importing;
};

struct upload_list {
    pthread_mutex_t mutex;
    VEC(struct upload *) uploads;
};

struct upload_list *upload_list_create(void)
{
    struct upload_list *list = NEW(struct upload_list);
    pthread_mutex_init(&list->mutex, NULL);
    return list;
}

void upload_list_destroy(struct upload_list *list)
{
    vec_deinit(&list->uploads);
    free(list);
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
    if (done >= 0) {
        upload->imported = done;
        upload->is_importing = true;
    }
    return !request_is_abandoned(upload->request);
}

struct error *upload_begin(struct request *request)
{
    struct upload *upload = request->upload = NEW(struct upload);
    upload->request = request;
    upload->ticket = request_header(request, "Fireside-Ticket");
    upload->options = (struct entry_options){
        .name = optional_param(request, "name"),
        .format = optional_param(request, "from"),
        .labels = json_object(),
        .watcher = { note_progress, upload },
    };
    if (!upload->options.format)
        upload->options.format = request->site->options->default_format;
    TRY(entry_options_check(&upload->options));
    const struct params *params = &request->params;
    for (size_t i = 0; i < params->count; i++)
        if (strcmp(params->at[i].key, "label") == 0 && *params->at[i].value)
            TRY(labels_add(upload->options.labels, params->at[i].value));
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

static void list_add(struct upload *upload, struct upload_list *list)
{
    upload->list = list;
    pthread_mutex_lock(&list->mutex);
    vec_push(&list->uploads, upload);
    pthread_mutex_unlock(&list->mutex);
}

static void list_remove(const struct upload *upload)
{
    struct upload_list *list = upload->list;
    pthread_mutex_lock(&list->mutex);
    vec_each (listed, &list->uploads)
        if (*listed == upload)
            *listed = vec_pop(&list->uploads);
    pthread_mutex_unlock(&list->mutex);
}

void upload_destroy(struct upload *upload)
{
    if (!upload)
        return;
    if (upload->bytes)
        blob_writer_destroy(upload->bytes);
    json_decref(upload->options.labels);
    free(upload);
}

struct error *handle_upload(struct request *request)
{
    struct upload *upload = request->upload;
    AUTO(entry_deinit) struct entry entry = { 0 };
    bool is_new;
    list_add(upload, request->site->uploads);
    struct error *error =
        store_add(request->site->store, upload->bytes, &upload->options, &entry, &is_new);
    list_remove(upload);
    TRY(error);
    AUTO(json_decref) json_t *json = entry_to_json(request, &entry);
    reply_json(request, is_new ? MHD_HTTP_CREATED : MHD_HTTP_OK, json_incref(json));
    if (is_new)
        reply_header(request, "Location", json_string_value(json_object_get(json, "url")));
    return NULL;
}

struct error *handle_symbols_upload(struct request *request)
{
    struct store *store = request->site->store;
    AUTO(free) char *build_id = NULL;
    TRY(store_check_space(store, 0));
    TRY(symbols_add(&store->indexes, request->upload->bytes, request->upload->options.watcher,
                    &build_id));
    reply_json(request, MHD_HTTP_CREATED, json_pack("{ss}", "build_id", build_id));
    return NULL;
}

struct error *handle_upload_progress(struct request *request)
{
    struct upload_list *list = request->site->uploads;
    const char *state = "unknown";
    double done = 0;
    pthread_mutex_lock(&list->mutex);
    vec_each (listed, &list->uploads) {
        const struct upload *upload = *listed;
        if (strcmp(upload->ticket, request->captures[0]) == 0) {
            state = upload->is_importing ? "importing" : "waiting";
            done = (double)upload->imported / (double)MAX(upload->received, 1);
        }
    }
    pthread_mutex_unlock(&list->mutex);
    reply_json(request, MHD_HTTP_OK, json_pack("{ss sf}", "state", state, "done", done));
    return NULL;
}
