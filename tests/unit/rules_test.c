// The rules that the terminal and the exports share with the page. See tests/web/rules.test.mjs.
#include "analysis/amount.h"
#include "analysis/diff/wording.h"
#include "export/palette.h"
#include "fireside/base/escape.h"
#include "fireside/profile/header.h"
#include "report/text_width.h"
#include "support/unit.h"

#define NUMBER(i) json_number_value(json_array_get(row, i))
#define TEXT(i) json_string_value(json_array_get(row, i))

static void write_value(struct sink *out, const json_t *row)
{
    sink_text(out, format_value(NUMBER(0), TEXT(1)).text);
}

static void write_share(struct sink *out, const json_t *row)
{
    sink_text(out, format_share(NUMBER(0), 1).text);
}

static void write_change(struct sink *out, const json_t *row)
{
    sink_text(out,
              change_format_relative(&(struct change){ .base = NUMBER(0), .new = NUMBER(1) }).text);
}

static void write_csv(struct sink *out, const json_t *row)
{
    escape_csv(out, TEXT(0));
}

static void write_label(struct sink *out, const json_t *row)
{
    AUTO(free) char *label = text_cut(slice_of(TEXT(0)), (size_t)NUMBER(1));
    sink_text(out, label);
}

static void write_fill(struct sink *out, const json_t *row)
{
    struct subject_colour colour = { (int)NUMBER(1), (int)NUMBER(2) };
    for (enum subject_kind kind = 0; kind < SUBJECT_KIND_COUNT; kind++)
        if (strcmp(subject_kind_names[kind], TEXT(0)) == 0)
            sink_printf(out, "#%06x",
                        palette_fill(kind, colour, json_is_true(json_array_get(row, 3))));
}

static void write_change_colour(struct sink *out, const json_t *row)
{
    static const struct {
        const char *name;
        uint32_t rgb;
    } colours[] = { { "same", SAME_GREY },
                    { "more-faint", MORE_FAINT },
                    { "more-strong", MORE_STRONG },
                    { "less-faint", LESS_FAINT },
                    { "less-strong", LESS_STRONG } };
    for (size_t i = 0; i < COUNT_OF(colours); i++)
        if (strcmp(colours[i].name, TEXT(0)) == 0)
            sink_printf(out, "#%06x", colours[i].rgb);
}

TEST(every_shared_rule_gives_the_last_cell_of_each_case)
{
    static const struct {
        const char *name;
        void (*write)(struct sink *out, const json_t *row);
    } rules[] = { { "values", write_value },
                  { "shares", write_share },
                  { "changes", write_change },
                  { "csv", write_csv },
                  { "labels", write_label },
                  { "fills", write_fill },
                  { "changeColours", write_change_colour } };
    AUTO(json_decref) json_t *tables = json_load_file("tests/fixtures/rules.json", 0, NULL);
    assert_int_equal(json_object_size(tables), COUNT_OF(rules));
    for (size_t rule = 0; rule < COUNT_OF(rules); rule++) {
        const json_t *cases = json_object_get(tables, rules[rule].name);
        assert_true(json_array_size(cases));
        for (size_t i = 0; i < json_array_size(cases); i++) {
            const json_t *row = json_array_get(cases, i);
            struct sink out = { 0 };
            rules[rule].write(&out, row);
            AUTO(free) char *text = sink_take_string(&out);
            assert_string_equal(text, TEXT(json_array_size(row) - 1));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(
        every_shared_rule_gives_the_last_cell_of_each_case) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
