#include <math.h>

#include "analysis/diff/boxes.h"
#include "analysis/diff/compare.h"
#include "analysis/statistics/distribution.h"
#include "fireside/base/sink.h"
#include "fireside/profile/names.h"
#include "support/unit.h"

TEST(critical_values_match_the_tables)
{
    static const struct {
        double alpha;
        size_t degrees;
        double value;
    } cases[] = { { 0.05, 0, 1.960 }, { 0.05, 1, 12.706 }, { 0.05, 2, 4.303 },
                  { 0.01, 3, 5.841 }, { 0.01, 8, 3.355 },  { 0.001, 19, 3.883 } };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_float_equal(student_critical(cases[i].alpha, cases[i].degrees), cases[i].value,
                           1e-3);
    // A tenth of the weight on a wide part: its own 10% point is the mixture's 1% point.
    const struct normal_part parts[] = { { 0.9, 1 }, { 0.1, 100 } };
    assert_float_equal(mixture_critical(0.01, parts, COUNT_OF(parts)), 164.5, 0.5);
}

TEST(names_lose_only_what_is_unstable)
{
    static const char *const cases[][2] = {
        { "f.constprop.0.isra.12", "f" },
        { "f.part.3.cold", "f" },
        { "f.cold.1", "f" },
        { "f.llvm.A1B2C3D4E5", "f" },
        { "ns::f(int) [clone .isra.0] [clone .cold]", "ns::f(int)" },
        { "ns::f(int) (.llvm.123)", "ns::f(int)" },
        { "a::b::h0123456789abcdef.llvm.5", "a::b" },
        { "_ZN1a1b17h0123456789abcdefE", "_ZN1a1bE" },
        { "core[5d8d4b3e2b1c9a70]::fmt", "core::fmt" },
        { "libc-2.31.so`memcpy+0x1f", "libc.so`memcpy" },
        { "[libssl.so.1.1]", "[libssl.so]" },
        { "memcpy@@GLIBC_2.14", "memcpy" },
        { "App$$Lambda$12/0x0000000800c0.run", "App$$Lambda.run" },
        { "f.isra.0_[k]", "f_[k]" },
        { "0x00007f3a", "[unknown]" },
        { "main.func1.2", NULL },
        { "cache.colder", NULL },
        { "file.part.add", NULL },
        { "memcpy@plt", NULL },
        { "sha-256.sort", NULL },
        { "std::hash", NULL },
        { ".cold", NULL },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *stable = name_normalise(slice_of(cases[i][0]));
        assert_string_equal(stable, cases[i][1] ?: cases[i][0]);
    }
}

TEST(any_name_normalises_to_no_more_than_it_was)
{
    static const char *const pieces[] = { "f",   ".isra.", ".cold", "1",   " [clone .", "]",
                                          "::h", "+0x",    "@",     ".so", " (.",       ")",
                                          "-",   ".",      "[",     "17h", "$$Lambda",  "$" };
    uint64_t seed = 1;
    for (int trial = 0; trial < 5000; trial++) {
        AUTO(sink_deinit) struct sink name = { 0 };
        for (uint32_t count = 1 + random_below(&seed, 7); count; count--)
            sink_text(&name, pieces[random_below(&seed, COUNT_OF(pieces))]);
        // With no NUL after it, so that reading past the end is caught.
        AUTO(free) char *bytes = mem_copy(name.buffer, name.length, 1);
        AUTO(free) char *stable = name_normalise((struct slice){ bytes, name.length });
        assert_in_range(strlen(stable), 1, name.length);
    }
}

TEST(any_readings_give_finite_bounds_that_agree_with_the_verdict)
{
    enum { ROWS = 6, MOST_RUNS = 8 };
    uint64_t seed = 2;
    for (int trial = 0; trial < 300; trial++) {
        struct design design = { { 1 + random_below(&seed, 4), 1 + random_below(&seed, 4) },
                                 random_below(&seed, 3),
                                 random_below(&seed, 2),
                                 .min_effect = DEFAULT_MIN_EFFECT };
        design.is_paired =
            design.runs[SIDE_BASE] == design.runs[SIDE_NEW] && random_below(&seed, 2);
        size_t runs = design_run_count(&design), rows = 1 + random_below(&seed, ROWS);
        struct reading readings[ROWS * MOST_RUNS], whole[MOST_RUNS] = { 0 };
        AUTO(readings_deinit) struct readings table = { 0 };
        readings_reset(&table, rows, runs);
        for (size_t i = 0; i < rows * runs; i++) {
            double value = random_below(&seed, 3) * pow(10, random_below(&seed, 1 + trial % 16));
            readings[i] = (struct reading){ value, design.noise == NOISE_SAMPLED ? value : 0 };
            whole[i % runs].value += value;
            readings_set(&table, i / runs, i % runs, readings[i]);
        }
        for (size_t row = 0; row < rows; row++) {
            AUTO(free) struct reading *kept = readings_row(&table, row);
            assert_memory_equal(kept, readings + row * runs, runs * sizeof *kept);
        }
        AUTO(noise_model_deinit) struct noise_model model;
        noise_model_fit(&design, &table, &model);
        struct change total = change_judge_whole(&model, whole);
        for (size_t row = 0; row <= rows && design_knows_noise(&design); row++) {
            struct change change =
                row < rows ? change_judge(&model, readings + row * runs, total.base + total.new)
                           : total;
            assert_true(isfinite(change.low) && isfinite(change.high));
            assert_true(change.low <= change_amount(&change) &&
                        change_amount(&change) <= change.high);
            assert_int_equal(change.verdict, (change.low > 0) - (change.high < 0));
        }
    }
}

static struct comparison *compare_texts(const char *base, const char *new)
{
    struct profile *runs[] = { profile_of_text(base), profile_of_text(new) };
    struct comparison_request request = {
        runs, { 1, 1 }, &(struct query){ 0 }, .min_effect = DEFAULT_MIN_EFFECT
    };
    struct comparison *comparison = NULL;
    assert_ok(comparison_create(&request, &comparison));
    for (size_t run = 0; run < COUNT_OF(runs); run++)
        profile_release(runs[run]);
    return comparison;
}

/** The first box of that name, judged in a graph whose boxes are at least so wide. */
static struct box_change box_named(const struct comparison *comparison, const char *name,
                                   double min_width)
{
    const struct subjects *subjects = comparison_subjects(comparison);
    AUTO(graph_deinit) struct graph graph = { 0 };
    assert_ok(graph_build(comparison->sources, comparison->run_count, subjects,
                          &(struct graph_request){ .min_width = min_width }, &graph));
    AUTO(free) struct box_change *boxes = boxes_judge(comparison, &graph, COST_SELF);
    for (size_t box = 0; box < graph.boxes.count; box++)
        if (strcmp(subjects->at[graph.boxes.at[box].subject].name, name) == 0)
            return boxes[box];
    fail_msg("no box %s", name);
    return boxes[0];
}

TEST(a_change_rolls_up_to_callers_and_is_the_same_at_any_detail)
{
    AUTO(comparison_release) struct comparison *comparison =
        compare_texts("m;a 9000\nm;b 9000\nm;c;hot 1000\nm;c;old 300\nm;d 5",
                      "m;a 9100\nm;b 8950\nm;c;hot 2000\nm;d 9");
    struct box_change hot = box_named(comparison, "hot", 0), top = box_named(comparison, "m", 0);
    assert_float_equal(hot.own, 1000, 0);
    assert_float_equal(box_named(comparison, "old", 0).own, -300, 0);
    assert_float_equal(box_named(comparison, "a", 0).own, 0, 0);
    assert_true(top.own == 0 && top.more == 1000 && top.less == 300);
    assert_true(box_named(comparison, "hot", 0.05).cost[COST_SELF].low == hot.cost[COST_SELF].low);
}

TEST(a_part_split_from_a_function_is_no_box_of_its_own)
{
    AUTO(comparison_release) struct comparison *comparison =
        compare_texts("m;f;f.part.0;g 900\nm;h 900", "m;f;g 900\nm;h 900");
    struct box_change callee = box_named(comparison, "g", 0);
    assert_int_equal(presence_of(&callee.cost[COST_TOTAL]), PRESENCE_BOTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(critical_values_match_the_tables),
        cmocka_unit_test(names_lose_only_what_is_unstable),
        cmocka_unit_test(any_name_normalises_to_no_more_than_it_was),
        cmocka_unit_test(any_readings_give_finite_bounds_that_agree_with_the_verdict),
        cmocka_unit_test(a_change_rolls_up_to_callers_and_is_the_same_at_any_detail),
        cmocka_unit_test(a_part_split_from_a_function_is_no_box_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
