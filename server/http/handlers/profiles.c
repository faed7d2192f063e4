// Listing, reading, changing and deleting the catalogue's entries.
#include "http/handlers/profiles.h"

#include "fireside/base/units.h"
#include "http/links.h"
#include "http/routes.h"
#include "store/naming.h"

enum { DEFAULT_PAGE = 50, MAX_PAGE = 1000, MAX_FILTER_TERMS = 32 };
enum { ENTRY_BYTES = 8 << 10 }; // About what an entry takes while it is listed.

static void copy_members(json_t *to, json_t *from, const char *const *members)
{
    for (; *members; members++)
        if (json_object_get(from, *members))
            json_object_set(to, *members, json_object_get(from, *members));
}

json_t *entry_to_json(const struct request *request, const struct entry *entry)
{
    static const char *const promised[] = { "format",      "command",  "commit", "host",  "start",
                                            "duration_ns", "metric",   "unit",   "total", "samples",
                                            "two_sided",   "warnings", NULL };
    AUTO(free) char *site = request_site_url(request);
    AUTO(free) char *link = link_to_entry(entry);
    json_t *json = json_pack(
        "{ss so so sO so sI ss sb sI}", "id", entry->id, "url", json_sprintf("%s%s", site, link),
        "name", json_text(slice_of(entry->name)), "labels", entry->labels, "created",
        json_of_time(entry->created_ms), "size", entry->size, "sha256", entry->content.digest.text,
        "pinned", entry->pinned, "notes", entry->note_count);
    copy_members(json, entry->summary, promised);
    if (entry->trashed_ms)
        json_object_set_new(json, "trashed", json_of_time(entry->trashed_ms));
    return json;
}

static struct error *read_order(const struct params *params, struct entry_filter *filter)
{
    static const char *const names[ENTRY_ORDER_COUNT] = {
        [ORDER_CREATED] = "created",
        [ORDER_NAME] = "name",
        [ORDER_SIZE] = "size",
    };
    const char *sort = params_text(params, "sort"), *order = params_text(params, "order");
    while (sort && strcmp(sort, names[filter->order]) != 0)
        if (++filter->order == ENTRY_ORDER_COUNT)
            return error_new(ERROR_USAGE, "sort takes created, name or size, not '%s'", sort);
    if (order && strcmp(order, "asc") != 0 && strcmp(order, "desc") != 0)
        return error_new(ERROR_USAGE, "order takes asc or desc, not '%s'", order);
    filter->descending = order ? strcmp(order, "desc") == 0 : filter->order != ORDER_NAME;
    return NULL;
}

struct error *filter_from_request(const struct request *request, struct entry_filter *out)
{
    const struct params *params = &request->params;
    const char *name = params_text(params, "name"), *search = params_text(params, "q");
    *out = (struct entry_filter){
        .search = search,
        .name = name && *name ? name : NULL,
        .trashed = params_flag(params, "trash"),
        .limit = DEFAULT_PAGE,
    };
    for (size_t i = 0; i < params->count; i++)
        if (strcmp(params->at[i].key, "label") == 0 && *params->at[i].value)
            vec_push(&out->labels, params->at[i].value);
    size_t terms = out->labels.count;
    for (struct slice words = slice_of(search ? search : ""); slice_take_word(&words).length;)
        terms++;
    if (terms > MAX_FILTER_TERMS)
        return error_new(ERROR_USAGE, "a search can have at most %d words and labels",
                         MAX_FILTER_TERMS);
    TRY(params_integer(params, "offset", 0, INT32_MAX, &out->offset));
    TRY(params_integer(params, "limit", 1, MAX_PAGE, &out->limit));
    return read_order(params, out);
}

void entry_filter_deinit(struct entry_filter *filter)
{
    vec_deinit(&filter->labels);
}

/** Reads the filter too. For the page there is more of each summary, and the common labels. */
static struct error *list_to_json(struct request *request, struct entry_filter *filter,
                                  bool is_for_page, json_t **out)
{
    AUTO(json_decref) json_t *labels = NULL;
    AUTO(entry_list_deinit) struct entry_list list = { 0 };
    TRY(filter_from_request(request, filter));
    TRY(request_reserve(request, filter->limit * ENTRY_BYTES));
    struct catalogue *catalogue = request->site->store->catalogue;
    TRY(is_for_page ? catalogue_browse(catalogue, filter, &list, &labels)
                    : catalogue_list(catalogue, filter, &list));
    json_t *profiles = json_array();
    vec_each (entry, &list.entries) {
        json_t *json = entry_to_json(request, entry);
        if (is_for_page)
            copy_members(json, entry->summary, (const char *[]){ "preview", "hottest", NULL });
        json_array_append_new(profiles, json);
    }
    *out = json_pack("{so sI sI sI sO* so*}", "profiles", profiles, "total", list.total, "offset",
                     filter->offset, "limit", filter->limit, "labels", labels, "hasMore",
                     list.has_more ? json_true() : NULL);
    return NULL;
}

struct error *handle_list(struct request *request)
{
    AUTO(entry_filter_deinit) struct entry_filter filter = { 0 };
    json_t *list = NULL;
    TRY(list_to_json(request, &filter, false, &list));
    reply_json(request, MHD_HTTP_OK, list);
    return NULL;
}

struct error *handle_library(struct request *request)
{
    AUTO(entry_filter_deinit) struct entry_filter filter = { 0 };
    AUTO(json_decref) json_t *list = NULL;
    TRY(list_to_json(request, &filter, true, &list));
    AUTO(entry_list_deinit) struct entry_list trash = { 0 };
    TRY(catalogue_list(request->site->store->catalogue, &(struct entry_filter){ .trashed = true },
                       &trash));
    json_object_set_new(list, "trashCount", json_integer(trash.total));
    json_object_set_new(list, "trashSeconds",
                        json_integer(request->site->store->options->trash_ns / NS_PER_SECOND));
    reply_json(request, MHD_HTTP_OK, TAKE(list));
    return NULL;
}

struct error *handle_entry(struct request *request)
{
    AUTO(entry_deinit) struct entry entry = { 0 };
    TRY(request_entry(request, &entry));
    reply_json(request, MHD_HTTP_OK, entry_to_json(request, &entry));
    return NULL;
}

struct error *handle_change(struct request *request)
{
    AUTO(json_decref) json_t *body = NULL;
    TRY(request_json(request, (const char *[]){ "name", "labels", "label_changes", "pinned", NULL },
                     &body));
    json_t *name = json_object_get(body, "name"), *labels = json_object_get(body, "labels"),
           *pinned = json_object_get(body, "pinned");
    if (name)
        TRY(json_is_string(name) ? name_check(json_string_value(name))
                                 : error_new(ERROR_USAGE, "name must be a string"));
    if (labels)
        TRY(labels_check(labels));
    json_t *changes = json_object_get(body, "label_changes");
    if (changes && !json_is_object(changes))
        return error_new(
            ERROR_USAGE,
            "label_changes must be an object of strings, or of null to remove a label");
    if (pinned && !json_is_boolean(pinned))
        return error_new(ERROR_USAGE, "pinned must be true or false");
    bool is_pinned = json_is_true(pinned);
    struct entry_change change = { json_string_value(name), labels, pinned ? &is_pinned : NULL,
                                   changes };
    TRY(catalogue_change(request->site->store->catalogue, request->captures[0], &change));
    return handle_entry(request);
}

static struct error *reply_done(struct request *request, struct error *error)
{
    if (!error)
        reply_empty(request, MHD_HTTP_NO_CONTENT);
    return error;
}

struct error *handle_delete(struct request *request)
{
    return reply_done(request, store_remove(request->site->store, request->captures[0]));
}

struct error *handle_trash(struct request *request)
{
    struct catalogue *catalogue = request->site->store->catalogue;
    return reply_done(request, catalogue_set_trashed(catalogue, request->captures[0], true));
}

struct error *handle_restore(struct request *request)
{
    struct catalogue *catalogue = request->site->store->catalogue;
    return reply_done(request, catalogue_set_trashed(catalogue, request->captures[0], false));
}
