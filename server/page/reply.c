#include "page/reply.h"

#include <math.h>

#include "analysis/amount.h"
#include "analysis/classify.h"
#include "analysis/search.h"

enum { DEFAULT_WIDTH = 1200, DEFAULT_BOXES = 12000, DEFAULT_ROWS = 100, DEFAULT_PATHS = 200 };
enum { MAX_WIDTH = 32768, MAX_BOXES = 500000, MAX_PATHS = 2000 };
enum { FLAG_INLINED = 1, FLAG_HAS_MORE = 2, FLAG_HIDDEN_MATCHES = 4 };

static uint32_t mention(struct reply *reply, subject_id subject)
{
    if (subject && !reply->index_of[subject]) {
        reply->index_of[subject] = (uint32_t)reply->mentioned.count;
        vec_push(&reply->mentioned, subject);
    }
    return reply->index_of[subject];
}

void reply_begin(struct reply *reply, struct sink *out, const struct subjects *subjects,
                 const struct metric *metric, bool has_samples)
{
    *reply = (struct reply){ { .sink = out },
                             subjects,
                             metric,
                             has_samples,
                             .index_of = NEW_ARRAY(uint32_t, subjects->count) };
    vec_push(&reply->mentioned, 0);
    json_open_object(&reply->json, NULL);
}

void reply_deinit(struct reply *reply)
{
    free(reply->matches);
    free(reply->index_of);
    vec_deinit(&reply->mentioned);
}

/** Takes `text`. */
static void put_unless_same(struct json_writer *json, char *text, const char *name)
{
    json_put_text(json, NULL, strcmp(text, name) == 0 ? "" : text);
    free(text);
}

void reply_end(struct reply *reply)
{
    struct json_writer *json = &reply->json;
    const struct subject *all = reply->subjects->at;
    const subject_id *ids = reply->mentioned.at;
    size_t count = reply->mentioned.count;
    AUTO(free) struct subject_colour *colours = mem_alloc(count, sizeof *colours);
    json_open_object(json, "subjects");
    json_put_column (json, "name", i, count)
        json_put_text(json, NULL, all[ids[i]].name);
    json_put_column (json, "short", i, count)
        put_unless_same(json, mem_strdup(all[ids[i]].display), all[ids[i]].name);
    json_put_column (json, "signature", i, count)
        put_unless_same(json, mem_strdup(all[ids[i]].signature), all[ids[i]].name);
    json_put_column (json, "ref", i, count)
        put_unless_same(json, subject_reference(reply->subjects, ids[i]), all[ids[i]].name);
    json_put_column (json, "key", i, count) {
        struct subject_key key = subject_key(&all[ids[i]]);
        json_put_text(json, NULL, key.text);
    }
    json_put_column (json, "module", i, count)
        json_put_text(json, NULL, all[ids[i]].module);
    json_put_column (json, "file", i, count)
        json_put_text(json, NULL, all[ids[i]].file);
    json_put_column (json, "line", i, count)
        json_put_int(json, NULL, all[ids[i]].line);
    json_put_column (json, "kind", i, count)
        json_put_text(json, NULL, subject_kind_names[all[ids[i]].kind]);
    json_put_column (json, "hue", i, count) {
        colours[i] = subject_colour(&all[ids[i]]);
        json_put_int(json, NULL, colours[i].hue);
    }
    json_put_column (json, "shade", i, count)
        json_put_int(json, NULL, colours[i].shade);
    json_put_column (json, "startUp", i, count)
        json_put_int(json, NULL, subject_start_up(&all[ids[i]]));
    if (reply->matches)
        json_put_column (json, "match", i, count)
            json_put_int(json, NULL, reply->matches[ids[i]]);
    json_close_object(json);
    json_close_object(json);
}

void reply_subject(struct reply *reply, const char *key, subject_id subject)
{
    json_put_int(&reply->json, key, mention(reply, subject));
}

void reply_weight(struct reply *reply, const char *key, int64_t weight)
{
    amount_write(json_put_raw(&reply->json, key), reply->metric, weight);
}

void reply_texts(struct reply *reply, const char *key, const string_list *texts)
{
    json_put_column (&reply->json, key, i, texts->count)
        json_put_text(&reply->json, NULL, texts->at[i]);
}

static void put_margin(struct reply *reply, const char *key, int64_t weight, double variance)
{
    reply_weight(reply, key, selection_margin(reply->with_margins, weight, variance));
}

void reply_cost(struct reply *reply, struct cost cost)
{
    reply_weight(reply, "self", cost.self);
    reply_weight(reply, "total", cost.total);
    if (reply->with_margins) {
        put_margin(reply, "selfMargin", cost.self, cost.self_variance);
        put_margin(reply, "totalMargin", cost.total, cost.total_variance);
    }
    if (reply->has_samples) {
        json_put_int(&reply->json, "selfSamples", cost.self_samples);
        json_put_int(&reply->json, "totalSamples", cost.total_samples);
    }
}

static const struct cost *cost_at(const struct cost *first, size_t stride, size_t index)
{
    return (const struct cost *)((const char *)first + index * stride);
}

void reply_cost_columns(struct reply *reply, const struct cost *first, size_t stride, size_t count)
{
    struct json_writer *json = &reply->json;
    json_put_column (json, "self", i, count)
        reply_weight(reply, NULL, cost_at(first, stride, i)->self);
    json_put_column (json, "total", i, count)
        reply_weight(reply, NULL, cost_at(first, stride, i)->total);
    if (reply->with_margins) {
        json_put_column (json, "selfMargin", i, count)
            put_margin(reply, NULL, cost_at(first, stride, i)->self,
                       cost_at(first, stride, i)->self_variance);
        json_put_column (json, "totalMargin", i, count)
            put_margin(reply, NULL, cost_at(first, stride, i)->total,
                       cost_at(first, stride, i)->total_variance);
    }
    if (!reply->has_samples)
        return;
    json_put_column (json, "selfSamples", i, count)
        json_put_int(json, NULL, cost_at(first, stride, i)->self_samples);
    json_put_column (json, "totalSamples", i, count)
        json_put_int(json, NULL, cost_at(first, stride, i)->total_samples);
}

void reply_row_columns(struct reply *reply, const struct cost_row *rows, size_t count)
{
    json_put_column (&reply->json, "subject", i, count)
        reply_subject(reply, NULL, rows[i].subject);
    reply_cost_columns(reply, count ? &rows->cost : NULL, sizeof *rows, count);
    json_put_column (&reply->json, "calls", i, count)
        json_put_int(&reply->json, NULL, rows[i].calls);
}

bool reply_search(struct reply *reply, const struct params *params, const cost_rows *by_subject)
{
    const char *pattern = params_text(params, "q");
    if (!pattern || !*pattern)
        return false;
    reply->matches = NEW_ARRAY(uint8_t, reply->subjects->count);
    AUTO(error_free) struct error *error =
        search_functions(reply->subjects, pattern, reply->matches);
    json_open_object(&reply->json, "search");
    if (error) {
        memset(reply->matches, false, reply->subjects->count);
        json_put_text(&reply->json, "error", error->message);
    }
    int64_t count = 0;
    vec_each (row, by_subject)
        count += reply->matches[row->subject] && row->cost.total;
    json_put_int(&reply->json, "functions", count);
    return true;
}

struct error *graph_request_from_params(const struct params *params, struct graph_request *out)
{
    *out = (struct graph_request){ .inverted = params_flag(params, "invert"),
                                   .zoom = params_text(params, "zoom"),
                                   .keep = params_text(params, "keep"),
                                   .heaviest_path = params_flag(params, "heaviest"),
                                   .to = 1 };
    double width = DEFAULT_WIDTH;
    int64_t depth = 0, limit = DEFAULT_BOXES;
    TRY(params_real(params, "from", 0, 1, &out->from));
    TRY(params_real(params, "to", 0, 1, &out->to));
    TRY(params_real(params, "width", 0, MAX_WIDTH, &width));
    TRY(params_integer(params, "depth", 0, INT32_MAX, &depth));
    TRY(params_integer(params, "limit", 1, MAX_BOXES, &limit));
    out->min_width = width >= 1 ? 1 / width : 0;
    out->max_depth = (uint32_t)depth;
    out->max_boxes = (uint32_t)limit;
    return NULL;
}

void reply_box_columns(struct reply *reply, const struct graph *graph, double root_width)
{
    struct json_writer *json = &reply->json;
    const struct box *boxes = graph->boxes.at;
    json_put_column (json, "parent", i, graph->boxes.count)
        json_put_int(json, NULL, boxes[i].parent);
    json_put_column (json, "subject", i, graph->boxes.count)
        reply_subject(reply, NULL, boxes[i].subject);
    json_put_column (json, "flags", i, graph->boxes.count)
        json_put_int(json, NULL,
                     boxes[i].inlined * FLAG_INLINED | boxes[i].has_more * FLAG_HAS_MORE |
                         boxes[i].hidden_matches * FLAG_HIDDEN_MATCHES);
    json_put_column (json, "x", i, graph->boxes.count) {
        double x = boxes[i].x * root_width; // Whole, but for rounding, unless weights were scaled.
        json_put_real(json, NULL, fabs(x - round(x)) <= x * 1e-14 ? round(x) : x, 12);
    }
}

void reply_graph_paths(struct reply *reply, const struct graph *graph)
{
    json_put_int(&reply->json, "zoom", graph->zoom);
    json_put_int(&reply->json, "keep", graph->keep);
    json_put_bool(&reply->json, "zoomFound", graph->zoom_found);
    json_put_bool(&reply->json, "keepFound", graph->keep_found);
}

struct error *marks_from_params(const struct params *params, const struct subjects *subjects,
                                uint8_t **marks)
{
    const char *reference = params_text(params, "function");
    if (!reference)
        return error_new(ERROR_USAGE, "this question needs a function");
    *marks = NEW_ARRAY(uint8_t, subjects->count);
    return subjects_resolve(subjects, reference, false, *marks);
}

struct error *reply_locate(struct reply *reply, const struct params *params,
                           const struct source *sources, size_t source_count)
{
    int64_t limit = DEFAULT_PATHS;
    TRY(params_integer(params, "limit", 1, MAX_PATHS, &limit));
    const char *pattern = params_text(params, "function") ? NULL : params_text(params, "q");
    AUTO(free) uint8_t *marks = pattern ? NEW_ARRAY(uint8_t, reply->subjects->count) : NULL;
    TRY(pattern ? search_functions(reply->subjects, pattern, marks)
                : marks_from_params(params, reply->subjects, &marks));
    AUTO(string_list_deinit) string_list paths = { 0 };
    graph_locate(sources, source_count, reply->subjects, marks, (size_t)limit, &paths);
    reply_texts(reply, "paths", &paths);
    return NULL;
}

struct error *grouping_from_params(const struct params *params, enum grouping *out)
{
    static const char *const names[] = {
        [GROUP_BY_FUNCTION] = "function", [GROUP_BY_FILE] = "file", [GROUP_BY_MODULE] = "module"
    };
    size_t choice = GROUP_BY_FUNCTION;
    TRY(params_choice(params, "group", names, COUNT_OF(names), &choice));
    *out = (enum grouping)choice;
    return NULL;
}

struct error *page_of_rows(const struct params *params, size_t total, size_t *first, size_t *count)
{
    int64_t offset = 0, limit = DEFAULT_ROWS;
    TRY(params_integer(params, "offset", 0, INT32_MAX, &offset));
    TRY(params_integer(params, "limit", 0, INT32_MAX, &limit));
    *first = MIN((size_t)offset, total);
    *count = MIN((size_t)limit, total - *first);
    return NULL;
}
