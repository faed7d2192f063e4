#include <sys/socket.h>
#include <unistd.h>

#include "codec/json_reader.h"
#include "fireside/profile/header.h"
#include "fireside/profile/writer.h"
#include "fuzz/targets.h"
#include "support/unit.h"

static const struct input_limits limits = { 1 << 24, 1 << 24 };

static const char every_token[] =
    "{\"list\": [0, -12, 1.5e3, 123456789012345678, 9223372036854775807, true, false, null],\r\n"
    " \"a\\tkey\" : {\"\": \"plain text that is long\", \"b\": \"\\\"\\\\\\u00e9\\ud83d\\udd25\"}}";

/** The document written out again, or the error. */
static char *reread(struct input *input)
{
    AUTO(json_reader_deinit) struct json_reader reader = { .input = input };
    AUTO(json_decref) json_t *tree = json_read_tree(&reader);
    struct sink out = { 0 };
    if (tree)
        sink_json(&out, tree, false);
    else
        sink_printf(&out, "%s%s", reader.is_cut_short ? "cut: " : "", reader.error->message);
    input_destroy(input);
    return sink_take_string(&out);
}

static char *reread_text(struct slice text)
{
    return reread(input_from_memory(text, limits));
}

TEST(documents_are_read_or_refused_by_place)
{
    static const struct {
        const char *input, *result;
    } cases[] = {
        { " [ 1 , { } , [ ] ] ", "[1,{},[]]" },
        { "\"\\ud83d\\udd25 \\ud83d \\udd25 \\u0000\"",
          "\"\\uD83D\\uDD25 \\uFFFD \\uFFFD \\uFFFD\"" },
        { "\"caf\xe9\"", "\"caf\\u00E9\"" },
        { "[1,\n 2,,3]", "line 2, column 4: expected a JSON value" },
        { "[1 2]", "line 1, column 4: expected ',' or ']'" },
        { "[01]", "line 1, column 3: expected ',' or ']'" },
        { "[1.]", "line 1, column 4: expected a digit" },
        { "{a:1}", "line 1, column 2: expected a name in quotes" },
        { "{\"a\" 1}", "line 1, column 6: expected ':'" },
        { "[\"a\\x\"]", "line 1, column 5: expected an escape such as \\n or \\\\" },
        { "[nil]", "line 1, column 3: expected null" },
        { "[1e999]", "line 1, column 7: the number is too large" },
        { "[12", "cut: line 1, column 4: expected the rest of a number" },
        { "[\"ab\n", "cut: line 1, column 5: expected a closing quote" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *result = reread_text(slice_of(cases[i].input));
        assert_string_equal(result, cases[i].result);
    }
}

TEST(numbers_are_scaled_without_loss)
{
    static const struct {
        const char *input;
        int power;
        int64_t value;
    } cases[] = {
        { "1736075080262243.127", 3, 1736075080262243127 }, // More than a double holds.
        { "0.001", 9, 1000000 },
        { "\"11550183666\"", 3, 11550183666000 },
        { "-2.5e-3", 3, -3 },
        { "0.49999", 0, 0 },
        { "0.12345678901234567890123456789", 9, 123456789 },
        { "123456789012345678901234567890.5e-20", 0, 1234567890 },
        { "-9223372036854775808", 0, INT64_MIN },
        { "1e-99999999999", 9, 0 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(input_destroy) struct input *input =
            input_from_memory(slice_of(cases[i].input), limits);
        AUTO(json_reader_deinit) struct json_reader reader = { .input = input };
        int64_t value = -1;
        assert_true(json_read_scaled(&reader, power_of_ten(cases[i].power), &value));
        assert_int_equal(value, cases[i].value);
    }
}

TEST(a_document_cut_anywhere_is_known_to_be_cut)
{
    for (size_t length = 0; length < strlen(every_token); length++) {
        AUTO(free) char *result = reread_text((struct slice){ every_token, length });
        assert_true(slice_starts_with(slice_of(result), "cut: "));
    }
}

TEST(a_refill_may_fall_anywhere)
{
    enum { LEAD = 4096 }; // Past what the input looks at to learn the encoding.
    AUTO(free) char *whole = reread_text(slice_of(every_token));
    AUTO(free) char *padded = mem_format("%*s%s", LEAD, "", every_token);
    for (size_t split = LEAD; split < strlen(padded); split++) {
        int ends[2]; // Each read gives exactly one packet.
        assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
        assert_true(fd_write_all(ends[1], padded, split));
        assert_true(fd_write_all(ends[1], padded + split, strlen(padded + split)));
        close(ends[1]);
        AUTO(free) char *result = reread(input_from_fd(ends[0], limits));
        close(ends[0]);
        assert_string_equal(result, whole);
    }
}

TEST(any_depth_can_be_skipped)
{
    enum { DEPTH = 200000 };
    AUTO(sink_deinit) struct sink text = { 0 };
    sink_repeat(&text, '[', DEPTH);
    sink_repeat(&text, ']', DEPTH);
    AUTO(input_destroy) struct input *input = input_from_memory(sink_contents(&text), limits);
    AUTO(json_reader_deinit) struct json_reader reader = { .input = input };
    json_skip(&reader);
    assert_null(reader.error);
    assert_true(json_is_at_end(&reader));
    AUTO(free) char *as_tree = reread_text(sink_contents(&text));
    assert_non_null(strstr(as_tree, "nested more than 200 deep"));
}

TEST(damaged_documents_are_judged_as_jansson_judges_them)
{
    static const char replacements[] = "{}[]\",:\\-+.eEu019 \n\ttn\xc3";
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        AUTO(free) char *text = mem_strdup(every_token);
        for (uint32_t edits = random_below(&seed, 3); edits; edits--)
            text[random_below(&seed, sizeof every_token - 1)] =
                replacements[random_below(&seed, sizeof replacements - 1)];
        fuzz_json(slice_of(text));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(documents_are_read_or_refused_by_place),
        cmocka_unit_test(numbers_are_scaled_without_loss),
        cmocka_unit_test(a_document_cut_anywhere_is_known_to_be_cut),
        cmocka_unit_test(a_refill_may_fall_anywhere),
        cmocka_unit_test(any_depth_can_be_skipped),
        cmocka_unit_test(damaged_documents_are_judged_as_jansson_judges_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
