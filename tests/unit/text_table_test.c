#include "support/unit.h"

#include "report/text_table.h"
#include "report/text_width.h"

static char *written(struct text_table *table)
{
    struct sink out = { 0 };
    text_table_write(table, &out);
    text_table_deinit(table);
    return sink_take_string(&out);
}

TEST(one_table_gives_every_format)
{
    static const struct {
        enum text_format format;
        const char *expected;
    } cases[] = {
        { FORMAT_TEXT, "name    count\n漢字   -1,234\n=a|\"b\n" },
        { FORMAT_MARKDOWN, "| name | count |\n|:--|--:|\n| 漢字 | -1,234 |\n| =a\\|\"b |  |\n" },
        { FORMAT_CSV, "id,n\n漢字,-1234\n\"'=a|\"\"b\",\n" },
        { FORMAT_JSON, "[\n{\"id\":\"漢字\",\"n\":-1234},\n{\"id\":\"=a|\\\"b\"}\n]" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text_table table = { .format = cases[i].format };
        text_table_column(&table, (struct text_column){ "name", "id", CELL_NAME, 0 });
        text_table_column(&table, (struct text_column){ "count", "n", CELL_NUMBER, 0 });
        text_table_cell(&table, "漢字");
        text_table_count(&table, -1234);
        text_table_cell(&table, "=a|\"b");
        text_table_cell(&table, "");
        AUTO(free) char *text = written(&table);
        assert_string_equal(text, cases[i].expected);
    }
}

static char *random_text(uint64_t *seed, const char *const *pieces, uint32_t piece_count)
{
    struct sink text = { 0 };
    for (uint32_t count = random_below(seed, 60); count; count--)
        sink_text(&text, pieces[random_below(seed, piece_count)]);
    return sink_take_string(&text);
}

TEST(any_text_fits_any_width)
{
    static const char *const pieces[] = { "a", "::", "<",       ">",    "(",
                                          "/", "漢", "e\u0301", "\033", "\xff" };
    static const char *const bars[] = { "│ ", "  " };
    static const enum cell_kind kinds[] = { CELL_TEXT, CELL_PATH, CELL_NAME };
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        size_t width = 16 + random_below(&seed, 100);
        struct text_table table = { .width = width };
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            text_table_column(&table, (struct text_column){ "heading", NULL, kinds[i],
                                                            (int)random_below(&seed, 2) });
        for (size_t cell = 0; cell < 4 * COUNT_OF(kinds); cell++) {
            AUTO(free) char *prefix = random_text(&seed, bars, COUNT_OF(bars));
            AUTO(free) char *text = random_text(&seed, pieces, COUNT_OF(pieces));
            text_table_indented(&table, random_below(&seed, 4) ? "" : prefix, text);
        }
        AUTO(free) char *text = written(&table);
        assert_true(utf8_is_clean(slice_of(text)) && !strchr(text, '\033'));
        for (struct slice rest = slice_of(text); rest.length;)
            assert_in_range(text_width(slice_take_until(&rest, '\n')), 0, width);
    }
}

TEST(paragraphs_break_at_spaces)
{
    AUTO(sink_deinit) struct sink out = { 0 };
    text_write_wrapped(&out, "one two three 漢字漢字漢字", 7);
    AUTO(free) char *text = sink_take_string(&out);
    assert_string_equal(text, "one two\nthree\n漢字漢\n字漢字\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_table_gives_every_format),
        cmocka_unit_test(any_text_fits_any_width),
        cmocka_unit_test(paragraphs_break_at_spaces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
