// The page's questions about a profile or a diff, and downloads in other formats.
#include "http/handlers/questions.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "export/diff_export.h"
#include "http/links.h"
#include "http/routes.h"
#include "store/summary.h"

struct error *question_start(struct request *request, const char *name,
                             const profile_list *profiles, size_t base_count, struct job_run **out)
{
    AUTO(json_decref) json_t *arguments = json_pack(
        "{so sI}", "question", json_text(slice_of(name)), "base_count", (json_int_t)base_count);
    struct job job = { "question",      profiles->at, profiles->count,
                       request->params, arguments,    .wants_gzip = request_takes_gzip(request) };
    return job_start(request->site->workers, &job, request_job_client(request), out);
}

struct page_question {
    struct request *request;
    const struct entry_list *base, *new; // `new` is empty unless the question is about a diff.
    const char *name;
    struct job_run **stream; // Gets a job whose answer is too long to keep.
};

/** As it is sent. */
struct kept_answer {
    atomic_uint references;
    size_t length;
    char bytes[];
};

static struct error *create_answer(const void *context, void **value, size_t *bytes)
{
    const struct page_question *question = context;
    struct request *request = question->request;
    AUTO(profile_list_deinit) profile_list profiles = { 0 };
    TRY(request_open_profiles(request, question->base, &profiles));
    TRY(request_open_profiles(request, question->new, &profiles));
    AUTO(job_run_destroy) struct job_run *run = NULL;
    TRY(question_start(request, question->name, &profiles, question->base->entries.count, &run));
    if (!job_has_finished(run)) {
        *question->stream = TAKE(run);
        return error_new(ERROR_LIMIT, "the answer is too long to keep");
    }
    struct slice answer;
    TRY(job_read(run, &answer));
    struct kept_answer *kept = *value = mem_alloc(1, sizeof *kept + answer.length);
    atomic_init(&kept->references, 1);
    kept->length = *bytes = answer.length;
    memcpy(kept->bytes, answer.at, answer.length);
    return NULL;
}

static void *retain_answer(void *answer)
{
    atomic_fetch_add(&((struct kept_answer *)answer)->references, 1);
    return answer;
}

static void release_answer(void *answer)
{
    if (answer && atomic_fetch_sub(&((struct kept_answer *)answer)->references, 1) == 1)
        free(answer);
}
DEFINE_AUTO(struct kept_answer, release_answer)

/** A key names content and not ids, so an answer goes stale only when debug files arrive. */
static void write_key(struct sink *key, const struct entry_list *side)
{
    vec_each (entry, &side->entries)
        sink_printf(key, "%s.%s,", entry->content.digest.text, entry->content.format);
    sink_char(key, '/');
}

static struct error *reply_answer(struct request *request, const struct entry_list *base,
                                  const struct entry_list *new, const char *name)
{
    static const struct cache_kind kind = { create_answer, retain_answer, release_answer, NULL };
    AUTO(sink_deinit) struct sink text = { 0 };
    int64_t symbol_count;
    TRY(catalogue_count_symbols(request->site->store->catalogue, &symbol_count));
    sink_printf(&text, "%" PRId64 "/", symbol_count);
    write_key(&text, base);
    write_key(&text, new);
    sink_printf(&text, "%zu:%s?%s", strlen(name), name, request->query);
    AUTO(free) char *key = sink_take_string(&text);
    AUTO(release_answer) struct kept_answer *answer = NULL;
    struct job_run *stream = NULL;
    AUTO(error_free) struct error *error =
        cache_get(request_takes_gzip(request) ? request->site->answers : NULL, &kind, key,
                  &(struct page_question){ request, base, new, name, &stream }, &answer);
    if (stream)
        return reply_job(request, stream, MEDIA_JSON);
    TRY(TAKE(error));
    struct slice bytes = { answer->bytes, answer->length };
    reply_bytes(request, MHD_HTTP_OK, MEDIA_JSON, bytes);
    if (slice_starts_with(bytes, "\x1f\x8b"))
        reply_header(request, "Content-Encoding", "gzip");
    return NULL;
}

static struct error *find_one(const struct request *request, struct entry_list *out)
{
    vec_push(&out->entries, (struct entry){ 0 });
    return request_entry(request, out->entries.at);
}

struct error *handle_question(struct request *request)
{
    AUTO(entry_list_deinit) struct entry_list one = { 0 };
    TRY(find_one(request, &one));
    return reply_answer(request, &one, &(struct entry_list){ 0 }, request->captures[1]);
}

struct error *handle_diff_question(struct request *request)
{
    struct catalogue *catalogue = request->site->store->catalogue;
    AUTO(entry_list_deinit) struct entry_list base = { 0 };
    AUTO(entry_list_deinit) struct entry_list new = { 0 };
    TRY(link_entries(catalogue, request->captures[0], &base));
    TRY(link_entries(catalogue, request->captures[1], &new));
    return reply_answer(request, &base, &new, request->captures[2]);
}

struct error *exporter_from_name(const char *name, const struct exporter **out)
{
    *out = exporter_find(name);
    return *out ? NULL : error_new(ERROR_USAGE, "'%s' is not a format that can be exported", name);
}

struct error *reply_export(struct request *request, const profile_list *profiles,
                           const struct exporter *exporter, const char *name, const char *file_name)
{
    AUTO(json_decref) json_t *arguments =
        json_pack("{ss so}", "to", exporter->name, "name", json_text(slice_of(name)));
    struct job job = {
        "export",        profiles->at,
        profiles->count, request->params,
        arguments,       .wants_gzip = !exporter->is_binary && request_takes_gzip(request)
    };
    struct job_run *run = NULL;
    TRY(job_start(request->site->workers, &job, request_job_client(request), &run));
    TRY(reply_job(request, run, exporter->media_type));
    struct slice extensions = slice_of(exporter->extensions);
    reply_as_attachment(request, file_name, slice_take_word(&extensions));
    return NULL;
}

static struct error *export_entry(struct request *request, const char *format)
{
    AUTO(entry_list_deinit) struct entry_list one = { 0 };
    AUTO(profile_list_deinit) profile_list profiles = { 0 };
    const struct exporter *exporter;
    TRY(find_one(request, &one));
    TRY(exporter_from_name(format, &exporter));
    TRY(request_open_profiles(request, &one, &profiles));
    return reply_export(request, &profiles, exporter, one.entries.at->name, one.entries.at->name);
}

struct error *handle_export(struct request *request)
{
    return export_entry(request, params_text(&request->params, "to") ?: "svg");
}

struct error *handle_pprof(struct request *request)
{
    return export_entry(request, "pprof");
}

/** Runs are named after their command, where the two sides' commands differ. */
static json_t *side_name(const struct entry_list *side, const struct entry_list *other)
{
    const struct entry *first = side->entries.at;
    const char *command = summary_text(first->summary, "command");
    bool is_told_by_name =
        side->entries.count == 1 && strcmp(first->name, other->entries.at->name) != 0;
    bool is_told_by_command =
        *command && strcmp(command, summary_text(other->entries.at->summary, "command")) != 0;
    return json_text(slice_of(is_told_by_command && !is_told_by_name ? command : first->name));
}

struct error *reply_diff_export(struct request *request, const profile_list *profiles,
                                size_t base_count, json_t *texts)
{
    const struct diff_format *format =
        diff_format_find(params_text(&request->params, "to") ?: "svg");
    if (!format)
        return error_new(ERROR_USAGE, "a diff can be exported as svg, html or markdown");
    json_object_update_new(
        texts, json_pack("{ss sI}", "to", format->name, "base_count", (json_int_t)base_count));
    struct job job = { "diff-export",   profiles->at, profiles->count,
                       request->params, texts,        .wants_gzip = request_takes_gzip(request) };
    struct job_run *run = NULL;
    TRY(job_start(request->site->workers, &job, request_job_client(request), &run));
    TRY(reply_job(request, run, format->media_type));
    reply_as_attachment(request, "diff", slice_of(format->extension));
    return NULL;
}

struct error *handle_diff_export(struct request *request)
{
    struct catalogue *catalogue = request->site->store->catalogue;
    AUTO(entry_list_deinit) struct entry_list base = { 0 };
    AUTO(entry_list_deinit) struct entry_list new = { 0 };
    AUTO(profile_list_deinit) profile_list profiles = { 0 };
    TRY(link_entries(catalogue, request->captures[0], &base));
    TRY(link_entries(catalogue, request->captures[1], &new));
    TRY(request_open_profiles(request, &base, &profiles));
    TRY(request_open_profiles(request, &new, &profiles));
    const char *view = params_text(&request->params, "link") ?: "";
    AUTO(free) char *site = request_site_url(request);
    AUTO(free) char *link = mem_format("%s/diff/%s/%s%s", site, request->captures[0],
                                       request->captures[1], *view == '?' ? view : "");
    AUTO(json_decref) json_t *texts =
        json_pack("{so so so}", "base", side_name(&base, &new), "new", side_name(&new, &base),
                  "link", json_text(slice_of(link)));
    return reply_diff_export(request, &profiles, base.entries.count, texts);
}
