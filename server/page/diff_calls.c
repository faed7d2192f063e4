// The call graph of a diff.
#include "page/calls.h"
#include "page/diff_questions.h"

static void put_changes(const void *context, const struct call_diagram *diagram, bool is_edges)
{
    const struct diff_question *question = context;
    const struct comparison *comparison = question->comparison;
    size_t count = is_edges ? diagram->edges.count : diagram->nodes.count;
    AUTO(free) struct change_row *rows = NEW_ARRAY(struct change_row, count);
    for (size_t i = 0; i < count; i++)
        for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
            rows[i].cost[kind] =
                is_edges
                    ? comparison_judge(comparison, diagram->edge_costs + i * comparison->run_count,
                                       kind, comparison->family[kind])
                    : comparison->functions[diagram->nodes.at[i].subject].cost[kind];
    diff_put_cost_columns(&question->reply->json, count ? rows->cost : NULL, sizeof *rows, count);
}

struct error *diff_answer_calls(const struct diff_question *question)
{
    const struct comparison *comparison = question->comparison;
    struct reply *reply = question->reply;
    diff_put_search(question, NULL);
    // What changed is drawn however light it is, as a search's matches are.
    AUTO(free) uint8_t *changed = NEW_ARRAY(uint8_t, reply->subjects->count);
    for (subject_id s = 1; s < reply->subjects->count; s++)
        changed[s] = comparison->functions[s].cost[COST_SELF].verdict != VERDICT_NOISE;
    struct calls_context calls = { comparison->sources, comparison->run_count,
                                   reply->matches ?: changed, put_changes, question };
    return reply_calls(reply, question->params, &calls);
}
