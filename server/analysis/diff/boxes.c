#include "analysis/diff/boxes.h"

#include <math.h>

/**
 * A function's change may be spread over boxes that each prove nothing. Those that moved the same
 * way, and relatively at least half as far, are where it happened.
 */
static bool shares_in(const struct change *box, const struct change *function)
{
    double amount = change_amount(box), whole = change_amount(function);
    return function->verdict && amount * whole > 0 &&
           fabs(amount) * (function->base + function->new) >=
               fabs(whole) * (box->base + box->new) / 2;
}

static struct box_change judge_box(const struct comparison *comparison, const struct graph *graph,
                                   uint32_t box, enum cost_kind kind)
{
    const struct cost *costs = &graph->costs[box * graph->source_count];
    struct box_change judged = { .cost = {
                                     comparison_judge(comparison, costs, COST_SELF,
                                                      comparison->family[COST_SELF]),
                                     box ? comparison_judge(comparison, costs, COST_TOTAL,
                                                            comparison->box_family)
                                         : comparison->whole,
                                 } };
    const struct change *chosen = &judged.cost[kind];
    if (chosen->verdict ||
        shares_in(chosen, &comparison->functions[graph->boxes.at[box].subject].cost[kind]))
        judged.own = change_amount(chosen);
    return judged;
}

struct box_change *boxes_judge(const struct comparison *comparison, const struct graph *graph,
                               enum cost_kind kind)
{
    struct box_change *boxes = NEW_ARRAY(struct box_change, graph->boxes.count);
    for (uint32_t box = 0; box < graph->boxes.count; box++)
        boxes[box] = judge_box(comparison, graph, box, kind);
    // Children follow their parents, so going backwards rolls each one up in time.
    for (size_t i = graph->boxes.count; i-- > 0;) {
        struct box_change *box = &boxes[i];
        const struct change *total = &box->cost[COST_TOTAL];
        double rolled = kind == COST_SELF ? box->own : 0;
        double whole = total->verdict ? change_amount(total) : box->own - rolled;
        box->more += fmax(rolled, 0);
        box->less += fmax(-rolled, 0);
        // A change in the total that no box below accounts for is spread among them.
        if (whole > 0)
            box->more = fmax(box->more, whole);
        else
            box->less = fmax(box->less, -whole);
        if (i) {
            boxes[graph->boxes.at[i].parent].more += box->more;
            boxes[graph->boxes.at[i].parent].less += box->less;
        }
    }
    return boxes;
}
