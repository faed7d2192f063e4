// What stays exact when callgrind's and gprof's call graphs become stacks.
#include <stdlib.h>

#include "fireside/base/sink.h"
#include "fireside/profile/header.h"
#include "support/importing.h"

static void assert_tally(const struct profile *profile, const char *name, int64_t calls,
                         int64_t inclusive)
{
    function_id function = function_named(profile, name);
    for (uint32_t i = 0; i < profile->tallies.count; i++) {
        if (profile->tallies.function[i] == function) {
            calls -= profile->tallies.calls[i];
            inclusive -= profile->tallies.weight[0][i];
        }
    }
    if (calls || inclusive)
        fail_msg("%s is off by %ld calls and a cost of %ld", name, calls, inclusive);
}

static void assert_edge(const struct profile *profile, const char *caller, const char *callee,
                        int64_t calls, int64_t inclusive)
{
    const struct edge_table *edges = &profile->edges;
    for (uint32_t i = 0; i < edges->count; i++) {
        if (edges->caller[i] == function_named(profile, caller) &&
            edges->callee[i] == function_named(profile, callee)) {
            calls -= edges->calls[i];
            inclusive -= edges->weight[0][i];
        }
    }
    if (calls || inclusive)
        fail_msg("%s to %s is off by %ld calls and a cost of %ld", caller, callee, calls,
                 inclusive);
}

TEST(callgrind_keeps_calls_and_counts_recursion_once)
{
    AUTO(profile_release) struct profile *profile = imported_fixture("callgrind/calls.out");
    assert_true(header_flag(profile, "estimated"));
    assert_int_equal(profile->metrics[0].basis, BASIS_EXACT);
    assert_tally(profile, "main", 0, 1100);
    assert_tally(profile, "fib", 9, 700);
    assert_tally(profile, "memcpy", 12, 400);
    assert_edge(profile, "main", "parse", 2, 340);
    assert_edge(profile, "fib", "fib", 8, 1500);
    assert_edge(profile, "fib", "memcpy", 9, 100);
}

TEST(gprof_keeps_calls_and_knows_its_samples)
{
    AUTO(profile_release) struct profile *profile = imported_fixture("gprof/gnu.txt");
    assert_int_equal(header_integer(profile, "interval_ns"), 10000000);
    assert_int_equal(profile_counts_metric(profile, 0), profile_find_metric(profile, "samples"));
    assert_tally(profile, "fib", 1, 400000000);
    assert_tally(profile, "even", 50, 0);
    assert_edge(profile, "fib", "fib", 464, 0);
    assert_edge(profile, "main", "even", 10, 300000000);
    assert_edge(profile, "odd", "even", 40, 0);
}

TEST(only_cachegrind_merges_a_name_across_files)
{
    AUTO(profile_release) struct profile *inlined = imported_fixture("callgrind/cachegrind.out");
    assert_int_equal(inlined->functions.count, 1 + 2);
    assert_string_equal(
        profile_text(inlined, inlined->functions.file[function_named(inlined, "parse")]), "app.c");
    AUTO(profile_release) struct profile *apart =
        imported(SLICE("events: Ticks\nfl=a.py\nfn=init\n1 2\ncfl=b.py\ncfn=init\ncalls=1 1\n2 "
                       "3\nfl=b.py\nfn=init\n1 3\n"));
    assert_stacks(apart, "init 2\ninit;init 3\n");
}

TEST(a_cycle_is_entered_where_its_cost_enters)
{
    AUTO(profile_release) struct profile *profile =
        imported(SLICE("events: Ir\nfn=odd\n1 30\ncfn=even\ncalls=4 1\n2 900\n"
                       "fn=even\n1 70\ncfn=odd\ncalls=5 1\n2 950\n"
                       "fn=main\n1 1\ncfn=even\ncalls=1 1\n2 100\n"));
    assert_stacks(profile, "main 1\nmain;even 70\nmain;even;odd 30\n");
    assert_tally(profile, "odd", 5, 0);
}

enum { FUNCTIONS = 60, LINES = 3, METRICS = 2 };

struct random_graph {
    int64_t self[FUNCTIONS][LINES][METRICS];
    bool calls[FUNCTIONS][FUNCTIONS];
};

static struct profile *import_random_graph(struct random_graph *graph, uint64_t *seed,
                                           uint32_t percent, bool has_cycles)
{
    AUTO(sink_deinit) struct sink text = { 0 };
    sink_text(&text, "events: A B\n");
    for (uint32_t f = 0; f < FUNCTIONS; f++) {
        sink_printf(&text, "fn=%u\n", f);
        for (uint32_t line = 0; line < LINES; line++) {
            int64_t *costs = graph->self[f][line];
            costs[0] = (int64_t)random_below(seed, UINT32_MAX) << random_below(seed, 20);
            costs[1] = random_below(seed, 3);
            sink_printf(&text, "%u %ld %ld\n", line, costs[0], costs[1]);
        }
        for (uint32_t callee = has_cycles ? 0 : f + 1; callee < FUNCTIONS; callee++)
            if ((graph->calls[f][callee] = random_below(seed, 100) < percent))
                sink_printf(&text, "cfn=%u\ncalls=%u 0\n9 %u %u\n", callee, random_below(seed, 3),
                            random_below(seed, 1000), random_below(seed, 2));
    }
    return imported(sink_contents(&text));
}

static void assert_estimate_is_sound(const struct profile *profile, struct random_graph *graph)
{
    const struct stack_table *stacks = &profile->stacks;
    uint32_t number[FUNCTIONS + 1];
    for (function_id id = 1; id <= FUNCTIONS; id++)
        number[id] = (uint32_t)strtoul(profile_function_name(profile, id), NULL, 10);
    AUTO(free) uint64_t *on_path = NEW_ARRAY(uint64_t, stacks->count);
    for (stack_id s = 1; s < stacks->count; s++) {
        stack_id parent = stacks->parent[s];
        uint32_t function = number[stacks->function[s]];
        assert_true(!parent || graph->calls[number[stacks->function[parent]]][function]);
        assert_false(on_path[parent] >> function & 1);
        on_path[s] = on_path[parent] | UINT64_C(1) << function;
    }
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        stack_id s = profile->samples.stack[i];
        for (metric_id m = 0; m < METRICS; m++)
            graph->self[number[stacks->function[s]]][profile->frames.line[stacks->frame[s]]][m] -=
                profile->samples.weight[m][i];
    }
    static const struct random_graph nothing_left;
    assert_memory_equal(graph->self, nothing_left.self, sizeof graph->self);
}

TEST(every_line_keeps_its_self_cost_on_stacks_of_real_calls)
{
    for (uint64_t seed = 0, round = 0; round < 12; round++) {
        struct random_graph graph = { 0 };
        AUTO(profile_release) struct profile *profile =
            import_random_graph(&graph, &seed, 1 + round / 2, round % 2);
        assert_estimate_is_sound(profile, &graph);
    }
}

TEST(a_complete_graph_stays_bounded)
{
    uint64_t seed = 0;
    struct random_graph graph = { 0 };
    AUTO(profile_release) struct profile *profile = import_random_graph(&graph, &seed, 100, true);
    assert_estimate_is_sound(profile, &graph);
    assert_in_range(profile->stacks.count, 1000, 400000);
}

TEST(merging_light_paths_leaves_the_wide_boxes_right)
{
    // Two functions in each layer call both of the next, which makes 2^60 equal paths.
    enum { LAYERS = 60, SELF = 1000000 };
    AUTO(sink_deinit) struct sink text = { 0 };
    sink_text(&text, "events: Ir\n");
    for (int function = 0; function < 2 * LAYERS; function++) {
        sink_printf(&text, "fn=%d\n1 %d\n", function, SELF);
        for (int callee = (function | 1) + 1; callee <= (function | 1) + 2 && callee < 2 * LAYERS;
             callee++)
            sink_printf(&text, "cfn=%d\ncalls=1 1\n2 1\n", callee);
    }
    AUTO(profile_release) struct profile *profile = imported(sink_contents(&text));
    int64_t under_first_root = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        stack_id stack = profile->samples.stack[i];
        while (profile->stacks.parent[stack])
            stack = profile->stacks.parent[stack];
        if (profile->stacks.function[stack] == function_named(profile, "0"))
            under_first_root += profile->samples.weight[0][i];
    }
    assert_in_range(under_first_root, LAYERS * (SELF - SELF / 100), LAYERS * (SELF + SELF / 100));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callgrind_keeps_calls_and_counts_recursion_once),
        cmocka_unit_test(gprof_keeps_calls_and_knows_its_samples),
        cmocka_unit_test(only_cachegrind_merges_a_name_across_files),
        cmocka_unit_test(a_cycle_is_entered_where_its_cost_enters),
        cmocka_unit_test(every_line_keeps_its_self_cost_on_stacks_of_real_calls),
        cmocka_unit_test(a_complete_graph_stays_bounded),
        cmocka_unit_test(merging_light_paths_leaves_the_wide_boxes_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
