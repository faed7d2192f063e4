// The table of questions, and those about the graph.
#include "page/page.h"

#include "analysis/amount.h"
#include "page/questions.h"

bool answer_search(const struct question *question, const cost_rows *by_subject)
{
    struct reply *reply = question->reply;
    const char *pattern = params_text(question->params, "q");
    if (!pattern || !*pattern)
        return false;
    AUTO(vec_deinit) cost_rows rows = { 0 };
    if (!by_subject)
        costs_present(&question->source, reply->subjects->count, &rows);
    reply_search(reply, question->params, by_subject ?: &rows);
    struct cost cost = costs_total_of_marked(&question->source, reply->matches);
    reply_weight(reply, "total", cost.total);
    if (reply->has_samples)
        json_put_int(&reply->json, "samples", cost.total_samples);
    json_close_object(&reply->json);
    return true;
}

static struct error *answer_graph(const struct question *question)
{
    struct reply *reply = question->reply;
    struct graph_request request;
    TRY(graph_request_from_params(question->params, &request));
    answer_search(question, NULL);
    request.matches = reply->matches;
    AUTO(graph_deinit) struct graph graph = { 0 };
    TRY(graph_build(&question->source, 1, reply->subjects, &request, &graph));
    json_open_object(&reply->json, "boxes");
    reply_box_columns(reply, &graph, amount_value(reply->metric, (double)graph.costs->total));
    reply_cost_columns(reply, graph.costs, sizeof *graph.costs, graph.boxes.count);
    json_close_object(&reply->json);
    reply_graph_paths(reply, &graph);
    return NULL;
}

static struct error *answer_locate(const struct question *question)
{
    return reply_locate(question->reply, question->params, &question->source, 1);
}

static const struct handler {
    const char *name;
    struct error *(*answer)(const struct question *question);
    bool takes_group;
} handlers[] = {
    { "graph", answer_graph, false },        { "locate", answer_locate, false },
    { "functions", answer_functions, true }, { "function", answer_function, false },
    { "source", answer_source, false },      { "activity", answer_activity, false },
    { "timeline", answer_timeline, false },  { "processes", answer_processes, false },
    { "calls", answer_calls, false },        { "heat", answer_heat, false },
    { "threads", answer_threads, false },    { "occurrence", answer_occurrence, false },
};

static void describe_selection(struct reply *reply, const struct selection *selection)
{
    struct json_writer *json = &reply->json;
    json_put_text(json, "metric", profile_metric_name(selection->profile, selection->metric));
    json_put_text(json, "unit", profile_metric_unit(selection->profile, selection->metric));
    reply_weight(reply, "total", selection_total(selection, 0));
    if (reply->has_samples)
        json_put_int(json, "samples", selection_cost(selection, 0).total_samples);
    else
        json_put_text(json, "samples", NULL);
    reply_weight(reply, "unfilteredTotal", selection->unfiltered_total);
    reply_weight(reply, "idleHidden", selection->idle_hidden);
    const char *caveat = selection_caveat(selection);
    const string_list *notices = &selection->notices;
    json_put_column (json, "notices", i, notices->count + (caveat != NULL))
        json_put_text(json, NULL, i < notices->count ? notices->at[i] : caveat);
    AUTO(free) char *scope = selection_scope(selection);
    json_put_text(json, "scope", scope);
}

static struct error *ask(const struct selection *selection, const struct handler *handler,
                         const struct params *params, struct sink *out)
{
    const struct profile *profile = selection->profile;
    enum grouping grouping = GROUP_BY_FUNCTION;
    TRY(handler->takes_group ? grouping_from_params(params, &grouping) : NULL);
    AUTO(subjects_deinit) struct subjects groups = { 0 };
    AUTO(free) subject_id *group_of = grouping == GROUP_BY_FUNCTION
                                          ? NULL
                                          : subjects_group(&selection->subjects, grouping, &groups);
    AUTO(reply_deinit) struct reply reply;
    reply_begin(&reply, out, group_of ? &groups : &selection->subjects,
                &profile->metrics[selection->metric], selection->samples_before);
    reply.with_margins = selection->variance_before ? selection : NULL;
    describe_selection(&reply, selection);
    TRY(handler->answer(&(struct question){ params, { selection, group_of, 0 }, &reply }));
    reply_end(&reply);
    return NULL;
}

static struct error *find_handler(const char *name, const struct handler **out)
{
    for (*out = handlers; *out < handlers + COUNT_OF(handlers); ++*out)
        if (strcmp(name, (*out)->name) == 0)
            return NULL;
    return error_new(ERROR_NOT_FOUND, "there is no question '%s'", name);
}

static struct error *write_meta(const struct profile *profile, struct sink *out)
{
    struct json_writer json = { .sink = out };
    json_open_object(&json, NULL);
    answer_meta(profile, &json);
    json_close_object(&json);
    return NULL;
}

struct error *page_answer_selection(const struct selection *selection, const char *name,
                                    const struct params *params, struct sink *out)
{
    if (strcmp(name, "meta") == 0) {
        struct profile view = *selection->profile; // Borrows every table, as they never change.
        view.default_metric = selection->metric;
        return write_meta(&view, out);
    }
    const struct handler *handler = NULL;
    TRY(find_handler(name, &handler));
    return ask(selection, handler, params, out);
}

struct error *page_answer(const struct profile *profile, const char *name,
                          const struct params *params, struct sink *out)
{
    if (strcmp(name, "meta") == 0)
        return write_meta(profile, out);
    const struct handler *handler = NULL;
    TRY(find_handler(name, &handler));
    AUTO(query_deinit) struct query query = { 0 };
    AUTO(selection_release) struct selection *selection = NULL;
    TRY(params_query(params, &query));
    TRY(selection_get(profile, &query, &selection));
    return ask(selection, handler, params, out);
}
