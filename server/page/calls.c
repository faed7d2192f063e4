// The call graph.
#include "page/calls.h"

#include "page/questions.h"

static void put_edge_ends(struct json_writer *json, const struct diagram_edge *edges, size_t count)
{
    json_put_column (json, "caller", i, count)
        json_put_int(json, NULL, edges[i].caller);
    json_put_column (json, "callee", i, count)
        json_put_int(json, NULL, edges[i].callee);
    json_put_column (json, "skips", i, count)
        json_put_int(json, NULL, edges[i].skips_frames);
    json_put_column (json, "calls", i, count)
        json_put_int(json, NULL, edges[i].calls);
}

struct error *reply_calls(struct reply *reply, const struct params *params,
                          const struct calls_context *calls)
{
    struct json_writer *json = &reply->json;
    int64_t most = DIAGRAM_USUAL_NODES;
    TRY(params_integer(params, "nodes", DIAGRAM_LEAST_NODES, DIAGRAM_MAX_NODES, &most));
    AUTO(free) uint8_t *centre = NULL;
    error_free(marks_from_params(params, reply->subjects, &centre)); // Then there is an overview.
    AUTO(call_diagram_deinit) struct call_diagram diagram = { 0 };
    call_diagram_build(calls->sources, calls->source_count, reply->subjects,
                       &(struct diagram_request){ (uint32_t)most, centre, calls->wanted },
                       &diagram);

    json_open_object(json, "nodes");
    json_put_column (json, "subject", i, diagram.nodes.count)
        reply_subject(reply, NULL, diagram.nodes.at[i].subject);
    json_put_column (json, "calls", i, diagram.nodes.count)
        json_put_int(json, NULL, diagram.nodes.at[i].calls);
    calls->put_costs(calls->question, &diagram, false);
    json_close_object(json);
    json_open_object(json, "edges");
    put_edge_ends(json, diagram.edges.at, diagram.edges.count);
    calls->put_costs(calls->question, &diagram, true);
    json_close_object(json);
    json_put_bool(json, "hasCentre", diagram.has_centre);
    json_put_int(json, "count", (int64_t)diagram.function_count);
    json_put_int(json, "callerCount", (int64_t)diagram.caller_count);
    json_put_int(json, "calleeCount", (int64_t)diagram.callee_count);
    json_put_int(json, "edgesLeftOut", (int64_t)diagram.edges_left_out);
    return NULL;
}

static void put_costs(const void *context, const struct call_diagram *diagram, bool is_edges)
{
    const struct question *question = context;
    reply_cost_columns(question->reply, is_edges ? diagram->edge_costs : diagram->node_costs,
                       sizeof(struct cost), is_edges ? diagram->edges.count : diagram->nodes.count);
}

struct error *answer_calls(const struct question *question)
{
    answer_search(question, NULL);
    struct calls_context calls = { &question->source, 1, question->reply->matches, put_costs,
                                   question };
    return reply_calls(question->reply, question->params, &calls);
}
