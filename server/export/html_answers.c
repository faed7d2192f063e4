#include "export/html_answers.h"

#include <stdio.h>

#include "codec/base64.h"
#include "codec/compress.h"

// Sizes before compression, but for the first. The top-down graph takes whatever the rest leave.
enum {
    ALL_BYTES = 5000000,
    FUNCTIONS_BYTES = 600000,
    GROUPS_BYTES = 100000,
    DETAILS_BYTES = 1200000,
    ZOOMED_BYTES = 600000,
    TIMELINE_BYTES = 500000,
    INVERTED_BYTES = 2500000,
    PACKED_BYTES = 4300000,
    LEAST_GRAPH_BYTES = 200000,
};
enum { LEAST_BYTES_PER_ROW = 25, MAX_PARAMS = 100, TIMELINE_STEPS = 1200, GZIP_LEVEL = 6 };
enum { LEAST_DETAILS = 8, MOST_DETAILS = 400, NODE_VISITS_FOR_DETAILS = 20000000 };

/** A question being put together. Its strings are borrowed. */
struct request {
    const char *question;
    struct param params[MAX_PARAMS];
    size_t count;
};

/** A null value leaves the parameter out. One place is always left for the bound. */
static void add_param(struct request *request, const char *key, const char *value)
{
    if (value && *value && request->count < MAX_PARAMS - 1)
        request->params[request->count++] = (struct param){ key, value };
}

static void copy_params(struct request *request, const struct params *view, const char *key)
{
    for (size_t i = 0; i < view->count; i++)
        if (strcmp(view->at[i].key, key) == 0)
            add_param(request, key, view->at[i].value);
}

static struct error *ask(const struct html_source *source, const struct request *request,
                         struct sink *out)
{
    return source->ask(source->context, request->question,
                       &(struct params){ request->params, request->count }, out);
}

/** Lowers the parameter `bound`, from `most`, until the answer fits in about `max_bytes`. */
static struct error *ask_to_fit(const struct html_source *source, struct request request,
                                const char *bound, size_t most, size_t max_bytes, struct sink *out)
{
    AUTO(sink_deinit) struct sink attempt = { 0 };
    char text[24];
    request.params[request.count++] = (struct param){ bound, text };
    for (double limit = (double)MAX(most, 1);;) {
        attempt.length = 0;
        snprintf(text, sizeof text, "%.0f", limit);
        TRY(ask(source, &request, &attempt));
        if (attempt.length <= max_bytes || limit < 2)
            break;
        limit = MAX(limit * 0.95 * (double)max_bytes / (double)attempt.length, 1);
    }
    sink_slice(out, sink_contents(&attempt));
    return NULL;
}

static struct error *ask_rows(const struct html_source *source, struct request request,
                              size_t max_bytes, struct sink *out)
{
    return ask_to_fit(source, request, "limit", max_bytes / LEAST_BYTES_PER_ROW, max_bytes, out);
}

static struct request graph_request(const struct export_options *options, bool is_inverted)
{
    struct request request = { .question = "graph" };
    add_param(&request, "width", "0");
    add_param(&request, "invert", is_inverted ? "1" : NULL);
    add_param(&request, "keep", is_inverted == options->reverse ? options->selected_box : NULL);
    return request;
}

static struct error *put_tables(struct json_writer *json, const struct html_source *source)
{
    static const char *const groups[] = { "function", "file", "module" };
    json_open_object(json, "tables");
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        struct request request = { .question = "functions" };
        add_param(&request, "group", groups[i]);
        add_param(&request, "sort", source->row_order);
        TRY(ask_rows(source, request, i ? GROUPS_BYTES : FUNCTIONS_BYTES,
                     json_put_raw(json, groups[i])));
    }
    json_close_object(json);
    return NULL;
}

/** Puts a function's two answers, as far as `*room` allows. */
static struct error *put_detail(struct json_writer *json, const struct html_source *source,
                                const char *reference, size_t *room)
{
    static const char *const questions[] = { "function", "source" };
    json_open_object(json, NULL);
    json_put_text(json, "ref", reference);
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        AUTO(sink_deinit) struct sink answer = { 0 };
        struct request request = { .question = questions[i] };
        add_param(&request, "function", reference);
        AUTO(error_free) struct error *error = ask(source, &request, &answer);
        if (error && error->kind != ERROR_NOT_FOUND)
            return TAKE(error);
        if (error || answer.length > *room)
            break;
        sink_slice(json_put_raw(json, questions[i]), sink_contents(&answer));
        *room -= answer.length;
    }
    json_close_object(json);
    return NULL;
}

static struct error *put_details(struct json_writer *json, const struct html_source *source,
                                 const char *selected)
{
    size_t affordable = NODE_VISITS_FOR_DETAILS / MAX(source->tree_nodes, 1);
    size_t count = MIN(source->hot_count, MIN(MAX(affordable, LEAST_DETAILS), MOST_DETAILS));
    size_t room = DETAILS_BYTES;
    json_open_array(json, "details");
    TRY(selected ? put_detail(json, source, selected, &room) : NULL);
    for (size_t i = 0; i < count && room > DETAILS_BYTES / 100; i++) {
        AUTO(free) char *reference = subject_reference(source->subjects, source->hot[i]);
        if (strlen(reference) > room)
            continue;
        room -= strlen(reference);
        if (!selected || strcmp(reference, selected) != 0)
            TRY(put_detail(json, source, reference, &room));
    }
    json_close_array(json);
    return NULL;
}

static struct error *put_calls(struct json_writer *json, const struct html_source *source,
                               const struct export_options *options)
{
    struct request request = { .question = "calls" };
    copy_params(&request, &options->view, "nodes");
    add_param(&request, "q", options->search);
    TRY(ask(source, &request, json_put_raw(json, "calls")));
    add_param(&request, "function", options->function);
    return options->function ? ask(source, &request, json_put_raw(json, "centredCalls")) : NULL;
}

/** The window that was in view, and the whole run behind it. */
static struct error *put_timeline(struct json_writer *json, const struct html_source *source,
                                  const struct params *view)
{
    static const char *const keys[] = { "depth", "unfold", "lane" };
    TRY(ask(source, &(struct request){ .question = "threads" }, json_put_raw(json, "threads")));
    struct request request = { .question = "timeline" };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        copy_params(&request, view, keys[i]);
    TRY(ask_to_fit(source, request, "steps", TIMELINE_STEPS, TIMELINE_BYTES,
                   json_put_raw(json, "wholeTimeline")));
    copy_params(&request, view, "start");
    copy_params(&request, view, "end");
    return ask_to_fit(source, request, "steps", TIMELINE_STEPS, TIMELINE_BYTES,
                      json_put_raw(json, "timeline"));
}

/** What the present view shows in more detail than a whole graph has room for. */
static struct error *put_view(struct json_writer *json, const struct html_source *source,
                              const struct export_options *options)
{
    json_put_text(json, "link", options->link ?: options->reverse ? "?invert=1" : "");
    if (options->search) {
        struct request request = { "graph", { { "q", options->search }, { "limit", "1" } }, 2 };
        TRY(ask(source, &request, json_put_raw(json, "searched")));
    }
    if (options->zoom || options->from > 0 || options->to < 1) {
        struct request request = graph_request(options, options->reverse);
        add_param(&request, "zoom", options->zoom);
        add_param(&request, "from", params_text(&options->view, "from"));
        add_param(&request, "to", params_text(&options->view, "until"));
        TRY(ask_rows(source, request, ZOOMED_BYTES, json_put_raw(json, "zoomed")));
    }
    return params_text(&options->view, "end") ? put_timeline(json, source, &options->view) : NULL;
}

static size_t room_left(const struct sink *sink, size_t bytes)
{
    return bytes - MIN(sink->length, bytes - LEAST_GRAPH_BYTES);
}

static struct error *write_other_answers(const struct html_source *source,
                                         const struct export_options *options, struct sink *out)
{
    struct json_writer json = { .sink = out };
    json_open_object(&json, NULL);
    TRY(put_view(&json, source, options));
    TRY(put_tables(&json, source));
    TRY(put_details(&json, source, options->function));
    TRY(put_calls(&json, source, options));
    size_t room = MIN(room_left(out, PACKED_BYTES), (size_t)INVERTED_BYTES);
    TRY(ask_rows(source, graph_request(options, true), room, json_put_raw(&json, "inverted")));
    json_close_object(&json);
    return NULL;
}

/** As gzip in base64, which a browser unpacks by itself. */
static void put_packed(struct json_writer *json, struct slice text)
{
    AUTO(sink_deinit) struct sink gzip = { 0 };
    gzip_write(&gzip, text, GZIP_LEVEL);
    struct sink *out = json_put_raw(json, "packed");
    sink_text(out, "\"");
    base64_write(out, sink_contents(&gzip));
    sink_text(out, "\"");
}

struct error *html_put_answers(struct json_writer *json, const struct html_source *source,
                               const struct export_options *options)
{
    json_put_text(json, "scope", options->scope);
    TRY(ask(source, &(struct request){ .question = "meta" }, json_put_raw(json, "meta")));
    AUTO(sink_deinit) struct sink others = { 0 };
    TRY(write_other_answers(source, options, &others));
    put_packed(json, sink_contents(&others));
    size_t room = room_left(json->sink, ALL_BYTES);
    return ask_rows(source, graph_request(options, false), room, json_put_raw(json, "topDown"));
}
