// The page's questions about a profile or a diff, and its downloads.
#include <errno.h>
#include <unistd.h>

#include "export/export.h"
#include "http/links.h"
#include "http/routes.h"
#include "page/diff.h"
#include "page/page.h"

enum { LARGE_INDEX_BYTES = 8 << 20 };

/** The runs on one side of a diff, or a profile alone. */
struct run_list {
    struct entry_list list;
    VEC(struct profile *) profiles;
};

static void run_list_deinit(struct run_list *side)
{
    entry_list_deinit(&side->list);
    vec_each (profile, &side->profiles)
        profile_release(*profile);
    vec_deinit(&side->profiles);
}
DEFINE_AUTO_IN_PLACE(struct run_list, run_list_deinit)

static struct error *run_list_find(const struct request *request, const char *ids,
                                   struct run_list *side)
{
    return link_entries(request->site->store->catalogue, ids, &side->list);
}

static struct error *run_list_find_one(const struct request *request, struct run_list *side)
{
    vec_push(&side->list.entries, (struct entry){ 0 });
    return request_entry(request, side->list.entries.at);
}

static struct error *run_list_open(const struct request *request, struct run_list *side)
{
    vec_each (entry, &side->list.entries) {
        struct profile *profile = NULL;
        TRY(indexes_get(&request->site->store->indexes, &entry->content, &profile));
        vec_push(&side->profiles, profile);
    }
    return NULL;
}

/**
 * A query needs about as much memory as its profiles, so only a few on large ones run at once.
 * Queries on small ones never wait. Returns what to give back, or null.
 */
static sem_t *wait_for_slot(const struct request *request, const struct run_list *base,
                            const struct run_list *new)
{
    size_t bytes = 0;
    vec_each (profile, &base->profiles)
        bytes += (*profile)->mapping_bytes;
    vec_each (profile, &new->profiles)
        bytes += (*profile)->mapping_bytes;
    if (bytes < LARGE_INDEX_BYTES)
        return NULL;
    (void)TEMP_FAILURE_RETRY(sem_wait(request->site->large_queries));
    return request->site->large_queries;
}
DEFINE_AUTO(sem_t, sem_post)

static void run_list_write_key(struct sink *key, const struct run_list *side)
{
    vec_each (entry, &side->list.entries)
        sink_printf(key, "%s.%s,", entry->content.digest.text, entry->content.format);
    sink_char(key, '/');
}

struct page_request {
    const struct request *request;
    struct run_list *base, *new; // `new` is empty unless the question is about a diff.
    const char *question;
};

/** The answer is kept as it is sent, in a jansson string for the sake of its reference count. */
static struct error *create_answer(const void *context, void **value, size_t *bytes)
{
    const struct page_request *asked = context;
    const struct request *request = asked->request;
    struct run_list *base = asked->base, *new = asked->new;
    AUTO(sink_deinit) struct sink text = { 0 };
    AUTO(sink_deinit) struct sink packed = { 0 };
    TRY(run_list_open(request, base));
    TRY(run_list_open(request, new));
    AUTO(sem_post) sem_t *slot = wait_for_slot(request, base, new);
    TRY(new->profiles.count
            ? page_answer_diff(base->profiles.at, base->profiles.count, new->profiles.at,
                               new->profiles.count, asked->question, &request->params, &text)
            : page_answer(base->profiles.at[0], asked->question, &request->params, &text));
    bool is_packed =
        request_takes_gzip(request) && compress_for_wire(&packed, sink_contents(&text));
    struct slice answer = sink_contents(is_packed ? &packed : &text);
    *value = json_stringn_nocheck(answer.at, *bytes = answer.length);
    return *value ? NULL : error_new(ERROR_SYSTEM, "out of memory");
}

static void *retain_answer(void *answer)
{
    return json_incref(answer);
}

static void release_answer(void *answer)
{
    json_decref(answer);
}

/** A key names content and not ids, so an answer never goes stale. */
static struct error *reply_answer(struct request *request, struct run_list *base,
                                  struct run_list *new, const char *question)
{
    static const struct cache_kind kind = { create_answer, retain_answer, release_answer, NULL };
    AUTO(sink_deinit) struct sink text = { 0 };
    run_list_write_key(&text, base);
    run_list_write_key(&text, new);
    sink_printf(&text, "%zu:%s?%s", strlen(question), question, request->query);
    AUTO(free) char *key = sink_take_string(&text);
    AUTO(json_decref) json_t *answer = NULL;
    TRY(cache_get(request_takes_gzip(request) ? request->site->store->cache : NULL, &kind, key,
                  &(struct page_request){ request, base, new, question }, &answer));
    struct slice bytes = { json_string_value(answer), json_string_length(answer) };
    reply_bytes(request, MHD_HTTP_OK, MEDIA_JSON, bytes);
    if (slice_starts_with(bytes, "\x1f\x8b"))
        reply_header(request, "Content-Encoding", "gzip");
    return NULL;
}

struct error *handle_question(struct request *request)
{
    AUTO(run_list_deinit) struct run_list side = { 0 };
    TRY(run_list_find_one(request, &side));
    return reply_answer(request, &side, &(struct run_list){ 0 }, request->captures[1]);
}

struct error *handle_diff_question(struct request *request)
{
    AUTO(run_list_deinit) struct run_list base = { 0 };
    AUTO(run_list_deinit) struct run_list new = { 0 };
    TRY(run_list_find(request, request->captures[0], &base));
    TRY(run_list_find(request, request->captures[1], &new));
    return reply_answer(request, &base, &new, request->captures[2]);
}

static struct error *select_for_export(const struct request *request,
                                       const struct exporter *exporter,
                                       const struct profile *profile, struct selection **out)
{
    AUTO(query_deinit) struct query query = { 0 };
    TRY(params_query(&request->params, &query));
    if (!query.metric && exporter_metric(exporter, profile))
        TRY(query_set(&query, "metric", exporter_metric(exporter, profile)));
    return selection_get(profile, &query, out);
}

/** Keeps a download in memory, up to the size of the server's cache. */
struct bounded_buffer {
    struct sink bytes;
    int64_t max_bytes;
};

static struct error *keep_bounded(void *context, struct slice bytes,
                                  __attribute__((unused)) bool flush)
{
    struct bounded_buffer *buffer = context;
    if (buffer->bytes.length + bytes.length > (size_t)buffer->max_bytes)
        return error_new(ERROR_LIMIT, "this export is too large for the server's --cache-memory; "
                                      "download the original and use 'fireside convert'");
    sink_slice(&buffer->bytes, bytes);
    return NULL;
}

static struct error *reply_export(struct request *request, const struct exporter *exporter,
                                  const struct selection *selection, const char *name)
{
    struct export_options options = export_defaults();
    options.name = name;
    options.zoom = params_text(&request->params, "zoom");
    options.reverse = params_flag(&request->params, "invert");
    options.icicle = !params_flag(&request->params, "flip");
    struct bounded_buffer file = { .max_bytes = request->site->store->options->cache_bytes / 4 };
    AUTO(sink_deinit) struct sink sink = sink_to_callback(keep_bounded, &file);
    struct error *error = exporter->write(selection, &options, &sink);
    if (!error && !(error = sink_flush(&sink))) {
        struct slice extensions = slice_of(exporter->extensions);
        (exporter->is_binary ? reply_bytes : reply_text)(request, MHD_HTTP_OK, exporter->media_type,
                                                         sink_contents(&file.bytes));
        reply_as_attachment(request, name, slice_take_word(&extensions));
    }
    sink_deinit(&file.bytes);
    return error;
}

struct error *handle_export(struct request *request)
{
    AUTO(run_list_deinit) struct run_list side = { 0 };
    TRY(run_list_find_one(request, &side));
    const char *format = params_text(&request->params, "to");
    const struct exporter *exporter = exporter_find(format ? format : "svg");
    if (!exporter)
        return error_new(ERROR_USAGE, "'%s' is not a format that can be exported", format);
    AUTO(selection_release) struct selection *selection = NULL;
    TRY(run_list_open(request, &side));
    AUTO(sem_post) sem_t *slot = wait_for_slot(request, &side, &(struct run_list){ 0 });
    TRY(select_for_export(request, exporter, side.profiles.at[0], &selection));
    return reply_export(request, exporter, selection, side.list.entries.at[0].name);
}
