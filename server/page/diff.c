// The table of questions about a diff, and those about its graph.
#include "page/diff.h"

#include "analysis/diff/boxes.h"
#include "analysis/diff/cache.h"
#include "analysis/diff/wording.h"
#include "page/diff_questions.h"

static void put_shading(struct json_writer *json, const struct box_change *boxes, size_t count)
{
    json_put_column (json, "own", i, count)
        diff_put_amount(json, NULL, boxes[i].own);
    json_put_column (json, "more", i, count)
        diff_put_amount(json, NULL, boxes[i].more);
    json_put_column (json, "less", i, count)
        diff_put_amount(json, NULL, boxes[i].less);
}

static struct error *answer_graph(const struct diff_question *question)
{
    const struct comparison *comparison = question->comparison;
    struct reply *reply = question->reply;
    struct graph_request request;
    TRY(graph_request_from_params(question->params, &request));
    diff_put_search(question, NULL);
    request.matches = reply->matches;
    AUTO(graph_deinit) struct graph graph = { 0 };
    TRY(graph_build(comparison->sources, comparison->run_count, reply->subjects, &request, &graph));
    AUTO(free) struct box_change *boxes = boxes_judge(comparison, &graph, question->kind);
    json_open_object(&reply->json, "boxes");
    reply_box_columns(reply, &graph, comparison->whole.base + comparison->whole.new);
    diff_put_cost_columns(&reply->json, boxes->cost, sizeof *boxes, graph.boxes.count);
    put_shading(&reply->json, boxes, graph.boxes.count);
    json_close_object(&reply->json);
    reply_graph_paths(reply, &graph);
    return NULL;
}

static struct error *answer_locate(const struct diff_question *question)
{
    return reply_locate(question->reply, question->params, question->comparison->sources,
                        question->comparison->run_count);
}

static const struct handler {
    const char *name;
    struct error *(*answer)(const struct diff_question *question);
} handlers[] = {
    { "summary", diff_answer_summary },   { "graph", answer_graph },
    { "locate", answer_locate },          { "functions", diff_answer_functions },
    { "function", diff_answer_function }, { "source", diff_answer_source },
    { "calls", diff_answer_calls },
};

static void describe_comparison(struct reply *reply, const struct comparison *comparison)
{
    struct json_writer *json = &reply->json;
    double unfiltered = 0, idle = 0;
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct source *source = &comparison->sources[run];
        unfiltered += (double)source->selection->unfiltered_total * source->scale;
        idle += (double)source->selection->idle_hidden * source->scale;
    }
    json_put_text(json, "metric", comparison->metric.name);
    json_put_text(json, "unit", comparison->metric.unit);
    json_put_text(json, "noun", comparison->metric.noun);
    AUTO(free) char *scope = wording_scope(comparison);
    json_put_text(json, "scope", scope);
    json_put_text(json, "samples", NULL);
    diff_put_amount(json, "total", comparison->whole.base + comparison->whole.new);
    diff_put_amount(json, "baseTotal", comparison->whole.base);
    diff_put_amount(json, "newTotal", comparison->whole.new);
    diff_put_amount(json, "unfilteredTotal", unfiltered);
    diff_put_amount(json, "idleHidden", idle / 2);
    json_put_column (json, "runs", side, SIDE_COUNT)
        json_put_int(json, NULL, (int64_t)comparison->model.design.runs[side]);
    reply_texts(reply, "notices", &comparison->notices);
}

struct error *page_answer_comparison(const struct comparison *comparison, const char *name,
                                     const struct params *params, struct sink *out)
{
    if (strcmp(name, "meta") == 0) {
        diff_answer_meta(comparison, &(struct json_writer){ .sink = out });
        return NULL;
    }
    const struct handler *known = handlers;
    while (known < handlers + COUNT_OF(handlers) && strcmp(known->name, name) != 0)
        known++;
    if (known == handlers + COUNT_OF(handlers))
        return error_new(ERROR_NOT_FOUND, "there is no question '%s' about a diff", name);

    static const char *const kinds[] = { [COST_SELF] = "self", [COST_TOTAL] = "total" };
    size_t kind = COST_SELF;
    TRY(params_choice(params, "cost", kinds, COUNT_OF(kinds), &kind));
    AUTO(subjects_deinit) struct subjects groups = { 0 };
    AUTO(reply_deinit) struct reply reply;
    reply_begin(&reply, out, comparison_subjects(comparison), NULL, false);
    describe_comparison(&reply, comparison);
    TRY(known->answer(&(struct diff_question){ params, comparison, kind, &reply, &groups }));
    reply_end(&reply);
    return NULL;
}

static struct error *read_options(const struct params *params, struct comparison_request *request)
{
    static const char *const scales[] = { "absolute", "share" };
    static const char *const weights[] = {
        [WEIGHTS_AS_DECLARED] = "declared", [WEIGHTS_SAMPLES] = "samples", [WEIGHTS_EXACT] = "exact"
    };
    size_t scale = 0, weight = WEIGHTS_AS_DECLARED;
    double percent = 100 * DEFAULT_MIN_EFFECT;
    TRY(params_choice(params, "scale", scales, COUNT_OF(scales), &scale));
    TRY(params_choice(params, "weights", weights, COUNT_OF(weights), &weight));
    TRY(params_real(params, "effect", 0, 100, &percent));
    request->by_share = scale == 1;
    request->swap_columns = params_flag(params, "swap");
    request->weights = (enum weights)weight;
    request->min_effect = percent / 100;
    return NULL;
}

struct error *page_compare(struct profile *const *base, size_t base_count,
                           struct profile *const *new, size_t new_count,
                           const struct params *params, struct comparison **out)
{
    AUTO(free) struct profile **runs = mem_alloc(base_count + new_count, sizeof *runs);
    memcpy(runs, base, base_count * sizeof *runs);
    memcpy(runs + base_count, new, new_count * sizeof *runs);
    AUTO(query_deinit) struct query query = { 0 };
    struct comparison_request request = { runs, { base_count, new_count }, .query = &query };
    TRY(params_query(params, &query));
    TRY(read_options(params, &request));
    return comparison_get(&request, out);
}

struct error *page_answer_diff(struct profile *const *base, size_t base_count,
                               struct profile *const *new, size_t new_count, const char *name,
                               const struct params *params, struct sink *out)
{
    AUTO(comparison_release) struct comparison *comparison = NULL;
    TRY(page_compare(base, base_count, new, new_count, params, &comparison));
    if (strcmp(name, "swap") != 0)
        return page_answer_comparison(comparison, name, params, out);
    AUTO(comparison_release) struct comparison *swapped = NULL;
    TRY(page_compare(new, new_count, base, base_count, params, &swapped));
    return diff_answer_swap(comparison, swapped, params, out);
}
