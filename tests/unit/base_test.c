#include "fireside/base/escape.h"
#include "fireside/base/suggestions.h"
#include "fireside/base/tree.h"
#include "fireside/base/units.h"
#include "support/unit.h"

TEST(a_map_agrees_with_an_array)
{
    enum { KEYS = 300 };
    uint64_t seed = 1, expected[KEYS] = { 0 };
    AUTO(map_deinit) struct map map = { 0 };
    for (uint64_t step = 1; step < 20000; step++) {
        uint32_t key = random_below(&seed, KEYS);
        if (random_below(&seed, 2)) {
            *map_slot(&map, key) = expected[key] = step;
        } else {
            map_remove(&map, key);
            expected[key] = 0;
        }
        key = random_below(&seed, KEYS);
        const uint64_t *found = map_find(&map, key);
        assert_int_equal(found ? *found : 0, expected[key]);
    }
    size_t seen = 0;
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&map, &cursor, &entry); seen++)
        assert_int_equal(entry.value, expected[entry.key]);
    assert_int_equal(seen, map.count);
}

TEST(hostile_text_stays_text)
{
    static const struct {
        void (*escape)(struct sink *, const char *);
        const char *text, *expected;
    } cases[] = {
        { escape_json, "</script>\"\\\n", "\"\\u003c/script>\\\"\\\\\\u000a\"" },
        { escape_json, "caf\xe9", "\"café\"" },
        { escape_xml, "a<b>&\"'\x1b", "a&lt;b&gt;&amp;&quot;&#39;\\x1b" },
        { escape_csv, "=SUM(A1)", "'=SUM(A1)" },
        { escape_csv, "f(a, \"b\")", "\"f(a, \"\"b\"\")\"" },
        { escape_csv, "a;=b", "\"a;=b\"" },
        { escape_markdown, "a|b*<i>", "a\\|b\\*&lt;i&gt;" },
        { escape_terminal, "\x1b[31m\xc2\x9b\n", "\\x1b[31m\\x9b\\x0a" },
        { escape_url, "a b/é", "a%20b%2F%C3%A9" },
        { escape_shell, "it's", "'it'\\''s'" },
        { escape_shell, "", "''" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sink sink = { 0 };
        cases[i].escape(&sink, cases[i].text);
        AUTO(free) char *text = sink_take_string(&sink);
        assert_string_equal(text, cases[i].expected);
    }
}

TEST(any_bytes_mend_to_clean_text)
{
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        char bytes[8];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)random_below(&seed, 256);
        AUTO(free) char *mended = utf8_mend((struct slice){ bytes, sizeof bytes });
        json_t *accepted = json_string(mended);
        assert_non_null(accepted);
        json_decref(accepted);
    }
}

TEST(names_are_utf8_or_else_latin1)
{
    static const struct {
        const char *bytes, *mended, *trimmed;
    } cases[] = {
        { "caf\xc3\xa9", "café", "café" },
        { "\xe9t\xe9", "été", "\xe9t\xe9" },
        { "caf\xe9", "café", "caf" },
        { "\xd0\xb4\xd0", "Ð´Ð", "д" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *mended = utf8_mend(slice_of(cases[i].bytes));
        assert_string_equal(mended, cases[i].mended);
        assert_true(slice_is(utf8_trim_cut(slice_of(cases[i].bytes)), cases[i].trimmed));
    }
}

TEST(quantities_read_and_print)
{
    int64_t value;
    assert_true(parse_duration(SLICE("1.5"), &value) && value == 1500000000);
    assert_true(parse_duration(SLICE("250ms"), &value) && value == 250000000);
    assert_true(parse_bytes(SLICE("1.5k"), &value) && value == 1536);
    assert_false(parse_duration(SLICE("-1"), &value));
    assert_false(parse_duration(SLICE("s"), &value));
    assert_false(parse_bytes(SLICE("99999999999T"), &value));
    assert_false(parse_integer(SLICE("12x"), 0, 100, &value));
    assert_string_equal(format_count(-1234567).text, "-1,234,567");
    assert_string_equal(format_duration(2.857e9).text, "2.86 s");
    assert_string_equal(format_duration(999.9e6).text, "1.00 s");
    assert_string_equal(format_bytes(512).text, "512 B");
}

TEST(a_slip_finds_its_name)
{
    struct suggestions suggestions = { .typed = "reocrd" };
    const char *names[] = { "report", "record", "serve" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        suggestions_offer(&suggestions, names[i]);
    AUTO(free) char *hint = suggestions_hint(&suggestions);
    assert_string_equal(hint, "; did you mean 'record'?");

    struct suggestions far = { .typed = "(" };
    const char *others[] = { "", "a", "b", "a", "c", "d", "e", "f" };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        suggestions_offer(&far, others[i]);
    AUTO(free) char *list = suggestions_hint_or_list(&far);
    assert_string_equal(list, "; it has 'a', 'b', 'c', 'd', 'e' and more");
}

TEST(preorder_is_reached_and_any_damage_to_it_is_seen)
{
    enum { NODES = 40 };
    for (uint64_t round = 0, seed = 3; round < 500; round++) {
        uint32_t parent[NODES] = { 0 }, moved[NODES];
        for (uint32_t n = 1; n < NODES; n++)
            parent[n] = random_below(&seed, n);
        AUTO(free) uint32_t *place = tree_preorder_places(parent, NODES);
        for (uint32_t n = 0; n < NODES; n++)
            moved[place[n]] = place[parent[n]];
        AUTO(free) uint32_t *end = tree_subtree_ends(moved, NODES);
        assert_true(tree_is_preorder(moved, end, NODES));
        uint32_t *cell = &(round % 2 ? end : moved)[1 + random_below(&seed, NODES - 1)];
        *cell = (*cell + 1 + random_below(&seed, NODES)) % (NODES + 1);
        assert_false(tree_is_preorder(moved, end, NODES));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(hostile_text_stays_text),
        cmocka_unit_test(any_bytes_mend_to_clean_text),
        cmocka_unit_test(names_are_utf8_or_else_latin1),
        cmocka_unit_test(quantities_read_and_print),
        cmocka_unit_test(a_slip_finds_its_name),
        cmocka_unit_test(preorder_is_reached_and_any_damage_to_it_is_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
