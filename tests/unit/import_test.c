// The import driver: detection, messages and limits, and the numbers and stacks of folded text.
#include "codec/output.h"
#include "fireside/profile/header.h"
#include "import/text.h"
#include "support/importing.h"

static struct error *try_import(struct slice bytes, struct import_options options)
{
    AUTO(profile_release) struct profile *profile = NULL;
    return import_memory(bytes, &options, &profile);
}

TEST(what_is_no_profile_is_named_with_the_way_to_one)
{
    const struct {
        struct slice input;
        const char *message;
    } cases[] = {
        { SLICE(""), "the file is empty" },
        { SLICE("\xef\xbb\xbf \r\n\n"), "the file is empty" },
        { SLICE("\x1f\x8b\x08"), "cut short before any data" },
        { SLICE("Dear team,\nthe build is slow.\nSee run 12\n"),
          "not a profile in a known format" },
        { SLICE("int main(void)\n{\n    int a = 1; int b = 2;\n    return 0;\n}\n"),
          "not a profile" },
        { SLICE("name,count\nparse,12\n"), "not a profile" },
        { SLICE("1\n2\n3\n"), "not a profile" },
        { SLICE("{\"name\": \"app\", \"version\": 3}\n"), "this is JSON, but not a profile" },
        { SLICE("PERFILE2h\0\0\0"), "cut short before its first sample" },
        { SLICE("gmon\1\0\0\0\0\0"), "gprof PROGRAM gmon.out" },
        { SLICE("PK\3\4\0\0run.trace/form.template"), "Deep Copy" },
        { SLICE("<?xml version=\"1.0\"?>\n<svg version=\"1.1\">"), "SVG picture" },
        { SLICE("\177ELF\2\1"), "fireside record -- PROGRAM" },
        { SLICE("# Samples: 4K\n# Overhead  Command\n  50.00%  app\n"), "output of 'perf report'" },
        { SLICE("a;b 4611686018427387903\na;c 1\n"), "add up to more than 2^62" },
        { SLICE("Analysis of sampling app (pid 1) every 1 millisecond\nProcess: ap"),
          "cut short before its first sample" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_import(cases[i].input, import_defaults()), cases[i].message);
}

TEST(a_named_format_overrides_detection)
{
    struct import_options options = import_defaults();
    options.format = "folded";
    assert_ok(try_import(SLICE("one\ntwo\nthree\nmain 3\n"), options));
    assert_fails(try_import(SLICE("main;parse\n"), options), "line 1: expected a count");
    options.format = "gprof";
    assert_fails(try_import(SLICE("main;parse 3\n"), options), "it looks like folded");
    options.format = "calgrind";
    assert_fails(try_import(SLICE("main;parse 3\n"), options), "did you mean 'callgrind'");
}

TEST(folded_text_gives_its_stacks_and_reports_the_rest)
{
    static const struct {
        const char *input, *stacks, *warning;
    } cases[] = {
        { "main 5", "main 5\n", NULL },
        { "a;b\t3\na;b; 4\n", "a;b 7\n", NULL },
        { "a;;b 3\n", "a;[unknown];b 3\n", NULL },
        { "pool 1;job 2 5\nmain 3\n", "main 3\npool 1;job 2 5\n", NULL },
        { "a;b 1,5\na;c 2\n", "a;b 15\na;c 20\n", NULL },
        { "a;b 1,234,567\na;c 1,000\n", "a;b 1234567\na;c 1000\n", NULL },
        { "a;b 1,234\na;c 7\n", "a;b 1234\na;c 7\n", "such as 1,234 were read as 1234" },
        { "a;b 0.000000001\na;c 4000000000000000000\n", "a;c 4000000000000000000\n", NULL },
        { "a;b 3\na;c\na;d 1\n", "a;b 3\na;d 1\n",
          "skipped 1 line that could not be read: line 2: expected a count" },
        { "a;b 3\n\na;c -2\n", "a;b 3\n", "line 3: the count is negative" },
        { "a;b 3\na;c 99999999999999999999\n", "a;b 3\n", "line 2: the count is too large" },
        { "a;b 3\na;lo", "a;b 3\n", "the file is cut short" },
        { "a;b 1 2\na;c 3 4\na;d 5 6\na;e 7", "a;b 2\na;c 4\na;d 6\n", "the file is cut short" },
        { "$ head -n 20\nRun two\na;b 3\n", "a;b 3\n",
          "skipped lines 1 to 2, which are text above" },
        { "Run of 3 May 2024\n=====\na;b 3\n", "a;b 3\n", "skipped lines 1 to 2" },
        { "Profile of build 41\na;b 3\n", "a;b 3\n", "skipped line 1" },
        { "GC Thread 4\na;b 3\n", "GC Thread 4\na;b 3\n", NULL },
        { "GC Thread 4\n\na;b 3\n\na;c 1\n", "GC Thread 4\na;b 3\na;c 1\n", NULL },
        { "a;b 0\n", "", "the profile holds no samples" },
        { "# austin: 3.3.0\n# duration: 12\n", "", "the profile is empty" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(profile_release) struct profile *profile = imported(slice_of(cases[i].input));
        assert_stacks(profile, cases[i].stacks);
        assert_warning(profile, cases[i].warning);
    }
}

TEST(folded_metrics_say_what_they_are)
{
    AUTO(profile_release) struct profile *pair = imported_fixture("folded/two-counts.txt");
    assert_true(header_flag(pair, "two_sided"));
    assert_int_equal(pair->metrics[0].basis, BASIS_COUNTED);
    AUTO(profile_release) struct profile *fractions = imported_fixture("folded/fractions.txt");
    assert_false(header_flag(fractions, "two_sided"));
    assert_int_equal(fractions->metrics[0].decimals, 2);
    assert_int_equal(fractions->metrics[0].basis, BASIS_SCALED);
}

TEST(reusing_the_last_line_never_changes_a_stack)
{
    // Each name is a prefix of the next, and the longest spans several steps of the comparison.
    AUTO(free) char *longest = mem_format("%0300d", 0);
    static const int lengths[] = { 1, 2, 3, 15, 16, 17, 300 };
    for (uint64_t seed = 0, round = 0; round < 20; round++) {
        AUTO(sink_deinit) struct sink text = { 0 };
        for (int line = 0; line < 200; line++) {
            sink_text(&text, "main");
            for (uint32_t depth = random_below(&seed, 5); depth--;)
                sink_printf(&text, ";f%.*s", lengths[random_below(&seed, COUNT_OF(lengths))],
                            longest);
            sink_printf(&text, " %u\n", 1 + random_below(&seed, 9));
        }
        AUTO(free) char *folded = sink_take_string(&text);
        AUTO(profile_release) struct profile *plain = profile_of_text(folded);
        AUTO(free) char *expected = text_of_profile(plain, 0);
        AUTO(profile_release) struct profile *profile = imported(slice_of(folded));
        assert_stacks(profile, expected);
    }
}

TEST(cut_gzip_drops_the_line_that_may_have_lost_digits)
{
    AUTO(sink_deinit) struct sink packed = { 0 };
    gzip_write(&packed, SLICE("a;b 12\na;c 3456\n"), 0);
    size_t trailer = 8;
    AUTO(profile_release) struct profile *profile =
        imported(slice_head(sink_contents(&packed), packed.length - trailer - 3));
    assert_stacks(profile, "a;b 12\n");
    assert_warning(profile, "cut short");
}

TEST(decimals_read_as_they_were_printed)
{
    for (uint64_t seed = 0, round = 0; round < 2000; round++) {
        uint32_t places = 1 + random_below(&seed, 9);
        int64_t unit = power_of_ten(places),
                value = (int64_t)random_below(&seed, UINT32_MAX) * random_below(&seed, 1000),
                scaled;
        AUTO(free) char *text = round % 3
                                    ? mem_format("%ld%c%0*ld", value / unit, round % 2 ? '.' : ',',
                                                 (int)places, value % unit)
                                    : mem_format("%lde-%u", value, places);
        struct decimal number;
        assert_true(text_to_decimal(slice_of(text), COMMA_IS_DECIMAL, &number));
        assert_true(decimal_times(number, unit, &scaled));
        assert_int_equal(scaled, value);
    }
    static const char *const refused[] = { "",   ".",    "1.2.3", "1,23,456", "e5",
                                           "1e", "1e19", "-1",    "0x10",     "1 2" };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(
            text_to_decimal(slice_of(refused[i]), COMMA_IS_DECIMAL, &(struct decimal){ 0 }));
}

static char *repeated(const char *before, const char *piece, size_t count, const char *after)
{
    struct sink text = { 0 };
    sink_text(&text, before);
    while (count--)
        sink_text(&text, piece);
    sink_text(&text, after);
    return sink_take_string(&text);
}

TEST(the_limit_on_depth_holds_at_its_edge_in_every_text_format)
{
    static const struct {
        const char *before, *frame, *after;
    } formats[] = {
        { "", "f;", " 1\n" },
        { "app 1 1.0: cycles:\n", "\t1 f (/app)\n", "" },
        { "", "  app`f\n", "  1\n" },
        { "@[\n", "  f+1\n", "]: 1\n" },
    };
    struct import_options options = import_defaults();
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        options.max_depth = i ? 50 : PROFILE_MAX_DEPTH;
        AUTO(free) char *deepest =
            repeated(formats[i].before, formats[i].frame, options.max_depth, formats[i].after);
        AUTO(free) char *deeper =
            repeated(formats[i].before, formats[i].frame, options.max_depth + 1, formats[i].after);
        assert_ok(try_import(slice_of(deepest), options));
        assert_fails(try_import(slice_of(deeper), options), "frames; raise it with --max-depth");
    }
    struct slice tree = SLICE("Call graph:\n 1 Thread_1\n  1 a\n   1 b\n");
    options.max_depth = 2;
    assert_ok(try_import(tree, options));
    options.max_depth = 1;
    assert_fails(try_import(tree, options), "line 4: a stack passes the limit of 1 frames");
}

TEST(the_limits_on_names_lines_and_size_hold_at_their_edges)
{
    AUTO(free) char *longest = repeated("main;", "n", PROFILE_MAX_NAME_BYTES, " 1\n");
    AUTO(free) char *longer = repeated("main;", "n", PROFILE_MAX_NAME_BYTES + 1, " 1\n");
    struct import_options options = import_defaults();
    assert_ok(try_import(slice_of(longest), options));
    assert_fails(try_import(slice_of(longer), options), "64.0 KiB; raise it with --max-name");

    options.limits.max_line_bytes = strlen("main;parse 12");
    assert_ok(try_import(SLICE("main 1\r\nmain;parse 12\r\n"), options));
    assert_fails(try_import(SLICE("main 1\nmain;parse 123\n"), options), "line 2 passes the limit");

    AUTO(free) char *many = repeated("", "main;parse 1\n", 40000, "");
    AUTO(sink_deinit) struct sink packed = { 0 };
    gzip_write(&packed, slice_of(many), 1);
    options.limits.max_bytes = (int64_t)strlen(many);
    assert_ok(try_import(sink_contents(&packed), options));
    options.limits.max_bytes--;
    assert_fails(try_import(sink_contents(&packed), options), "raise it with --max-size");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_no_profile_is_named_with_the_way_to_one),
        cmocka_unit_test(a_named_format_overrides_detection),
        cmocka_unit_test(folded_text_gives_its_stacks_and_reports_the_rest),
        cmocka_unit_test(folded_metrics_say_what_they_are),
        cmocka_unit_test(reusing_the_last_line_never_changes_a_stack),
        cmocka_unit_test(cut_gzip_drops_the_line_that_may_have_lost_digits),
        cmocka_unit_test(decimals_read_as_they_were_printed),
        cmocka_unit_test(the_limit_on_depth_holds_at_its_edge_in_every_text_format),
        cmocka_unit_test(the_limits_on_names_lines_and_size_hold_at_their_edges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
