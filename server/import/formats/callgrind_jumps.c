#include "import/formats/callgrind_jumps.h"

#include "fireside/profile/branch_log.h"
#include "import/text.h"

bool callgrind_take_jump_counts(struct slice *text, bool is_conditional, struct callgrind_jump *out)
{
    // valgrind writes "taken/executed", and its manual has "executed taken".
    struct slice second = slice_take_word(text), first = slice_take_until(&second, '/');
    if (is_conditional && !second.length) {
        second = first;
        first = slice_take_word(text);
    }
    return text_to_count(first, &out->taken) &&
           text_to_count(is_conditional ? second : first, &out->executed);
}

/** For each frame, its own cost in the event of that name; null if the file has none. */
static int64_t *costs_by_frame(const struct call_graph *graph, const char *event)
{
    const struct profile *profile = graph->builder->profile;
    metric_id metric = profile_find_metric(profile, event);
    if (metric == METRIC_NONE)
        return NULL;
    int64_t *costs = NEW_ARRAY(int64_t, profile->frames.count);
    for (uint32_t site = 1; site < graph->sites.count; site++)
        costs[graph->sites.at[site].frame] += cost_column_get(&graph->self[metric], site);
    return costs;
}

/**
 * callgrind lists a jump once for each block that ends in it, and leaves out the blocks that never
 * took it. So only the count of its instruction, which needs addresses, says how often it ran.
 */
void callgrind_add_branches(const struct call_graph *graph, const callgrind_jumps *jumps)
{
    if (!jumps->count)
        return;
    struct profile *profile = graph->builder->profile;
    AUTO(free) int64_t *runs = costs_by_frame(graph, "Ir");
    AUTO(free) int64_t *misses = costs_by_frame(graph, "Bcm");
    AUTO(branch_log_deinit) struct branch_log log = { 0 };
    AUTO(map_deinit) struct map seen = { 0 };
    bool lacks_addresses = false;
    vec_each (jump, jumps) {
        struct branch_row row = { graph->sites.at[jump->from].frame,
                                  graph->sites.at[jump->to].frame, jump->taken,
                                  .executed = jump->executed };
        bool has_address = profile->frames.address[row.from];
        bool is_first = !(*map_slot(&seen, (uint64_t)row.from << 32 | row.to))++;
        if (has_address && runs && runs[row.from])
            row.executed = is_first ? runs[row.from] : 0;
        if (has_address && misses)
            row.mispredicted = is_first ? misses[row.from] : 0;
        lacks_addresses |= !has_address;
        branch_log_add_exact(&log, row);
    }
    log.has_mispredictions = misses && !lacks_addresses;
    branch_log_finish(&log, graph->builder);
    if (lacks_addresses)
        header_warn(profile, "its jumps have no addresses, so loops have no trip counts and the "
                             "share that is taken can be too high; add --dump-instr=yes");
}
