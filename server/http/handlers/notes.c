// Notes on a profile, which may be pinned to a function or to a view.
#include "fireside/base/units.h"
#include "http/routes.h"

enum {
    MAX_TEXT_BYTES = 10000,
    MAX_AUTHOR_BYTES = 100,
    MAX_PIN_BYTES = 64 << 10,
    MAX_NOTES = 1000,
    MAX_KEY_BYTES = 255
};

static json_t *note_to_json(const struct note *note)
{
    return json_pack("{sI so ss ss ss ss}", "id", note->id, "created",
                     json_of_time(note->created_ms), "text", note->text, "author", note->author,
                     "function", note->function, "view", note->view);
}

struct note_list {
    struct request *request;
    json_t *notes;
    struct error *error;
};

static void append_note(void *context, const struct note *note)
{
    enum { COPIES = 4 }; // As values, as text, compressed, and in the reply.
    struct note_list *list = context;
    size_t bytes = strlen(note->text) + strlen(note->function) + strlen(note->view);
    if (!list->error && !(list->error = request_reserve(list->request, COPIES * (int64_t)bytes)))
        json_array_append_new(list->notes, note_to_json(note));
}

struct error *handle_notes(struct request *request)
{
    AUTO(entry_deinit) struct entry entry = { 0 };
    AUTO(json_decref) json_t *notes = json_array();
    TRY(request_entry(request, &entry));
    struct note_list list = { request, notes, NULL };
    struct error *error =
        catalogue_each_note(request->site->store->catalogue, entry.id, append_note, &list);
    AUTO(error_free) struct error *refusal = list.error;
    TRY(error ?: TAKE(refusal));
    reply_json(request, MHD_HTTP_OK, json_pack("{sO}", "notes", notes));
    return NULL;
}

/** A member that is absent or null reads as "". */
static struct error *read_string(const json_t *body, const char *member, size_t max_bytes,
                                 const char **out)
{
    const json_t *value = json_object_get(body, member);
    *out = !value || json_is_null(value) ? "" : json_string_value(value);
    if (!*out || strlen(*out) > max_bytes)
        return error_new(ERROR_USAGE, "a note's %s must be a string of at most %zu bytes", member,
                         max_bytes);
    return NULL;
}

static struct error *read_text(const json_t *body, const char **out)
{
    TRY(read_string(body, "text", MAX_TEXT_BYTES, out));
    return slice_trim(slice_of(*out)).length ? NULL : error_new(ERROR_USAGE, "a note needs text");
}

struct error *handle_note_add(struct request *request)
{
    AUTO(entry_deinit) struct entry entry = { 0 };
    AUTO(json_decref) json_t *body = NULL;
    TRY(request_entry(request, &entry));
    if (entry.note_count >= MAX_NOTES)
        return error_new(ERROR_LIMIT, "a profile can have at most %d notes", MAX_NOTES);
    TRY(request_json(request, (const char *[]){ "text", "author", "function", "view", NULL },
                     &body));
    struct note note = { .retry_key = request_header(request, "Idempotency-Key") };
    if (strlen(note.retry_key) > MAX_KEY_BYTES || !utf8_is_clean(slice_of(note.retry_key)))
        return error_new(ERROR_USAGE, "an Idempotency-Key must be text of at most %d bytes",
                         MAX_KEY_BYTES);
    TRY(read_text(body, &note.text));
    TRY(read_string(body, "author", MAX_AUTHOR_BYTES, &note.author));
    if (request->user)
        note.author = request->user;
    TRY(read_string(body, "function", MAX_PIN_BYTES, &note.function));
    TRY(read_string(body, "view", MAX_PIN_BYTES, &note.view));
    if (*note.view && *note.view != '?')
        return error_new(ERROR_USAGE, "a note's view must be the part of a link from '?' on");
    bool is_new;
    TRY(catalogue_add_note(request->site->store->catalogue, entry.id, &note, &is_new));
    reply_json(request, is_new ? MHD_HTTP_CREATED : MHD_HTTP_OK, note_to_json(&note));
    return NULL;
}

/** What is not a number names no note. */
static int64_t note_id_of(const struct request *request)
{
    int64_t id = 0;
    parse_integer(slice_of(request->captures[1]), 1, INT64_MAX, &id);
    return id;
}

struct error *handle_note_edit(struct request *request)
{
    AUTO(json_decref) json_t *body = NULL;
    const char *text;
    TRY(request_json(request, (const char *[]){ "text", NULL }, &body));
    TRY(read_text(body, &text));
    TRY(catalogue_edit_note(request->site->store->catalogue, request->captures[0],
                            note_id_of(request), text));
    reply_empty(request, MHD_HTTP_NO_CONTENT);
    return NULL;
}

struct error *handle_note_delete(struct request *request)
{
    TRY(catalogue_remove_note(request->site->store->catalogue, request->captures[0],
                              note_id_of(request)));
    reply_empty(request, MHD_HTTP_NO_CONTENT);
    return NULL;
}

static struct error *set_trashed(struct request *request, bool is_trashed)
{
    TRY(catalogue_set_note_trashed(request->site->store->catalogue, request->captures[0],
                                   note_id_of(request), is_trashed));
    reply_empty(request, MHD_HTTP_NO_CONTENT);
    return NULL;
}

struct error *handle_note_trash(struct request *request)
{
    return set_trashed(request, true);
}

struct error *handle_note_restore(struct request *request)
{
    return set_trashed(request, false);
}
