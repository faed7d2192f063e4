// The reader of our own format. version-1.json is frozen: released files must open for ever.
#include <fcntl.h>

#include "codec/input.h"
#include "fireside/profile/header.h"
#include "fireside/profile/writer.h"
#include "import/import.h"
#include "support/unit.h"

static struct error *import_text(struct slice text, struct profile **out)
{
    struct import_options options = import_defaults();
    options.format = "fireside";
    return import_memory(text, &options, out);
}

static char *version_1(void)
{
    AUTO(close) int fd = open("tests/fixtures/fireside/version-1.json", O_RDONLY | O_CLOEXEC);
    AUTO(input_destroy) struct input *input = input_from_fd(fd, import_defaults().limits);
    struct slice bytes = input_peek(input, 1 << 16);
    return mem_strndup(bytes.at, bytes.length);
}

static char *json_of(const struct profile *profile)
{
    struct sink sink = { 0 };
    assert_ok(profile_write_json(profile, &sink));
    return sink_take_string(&sink);
}

TEST(version_1_opens_whole)
{
    AUTO(free) char *text = version_1();
    AUTO(profile_release) struct profile *p = NULL;
    assert_ok(import_text(slice_of(text), &p));
    assert_null(header_warning(p, 0));
    static const uint32_t rows[] = { 0, 3, 6, 6, 8, 2, 3, 5, 2, 1, 2, 1, 1 };
    for (enum table_id table = TABLE_MODULES; table < COUNT_OF(rows); table++)
        assert_int_equal(table_row_count(p, table), rows[table]);

    assert_int_equal(header_integer(p, "duration_ns"), 4000000);
    AUTO(free) char *kept = json_dumps(json_object_get(p->header, "kept"), JSON_COMPACT);
    assert_string_equal(kept, "{\"by\":[\"any\",1.5]}");
    assert_int_equal(profile_counts_metric(p, p->default_metric),
                     profile_find_metric(p, "samples"));
    assert_int_equal(p->metrics[profile_find_metric(p, "energy")].decimals, 2);

    frame_id inlined = p->stacks.frame[p->samples.stack[0]];
    function_id function = p->frames.function[inlined];
    assert_string_equal(profile_function_name(p, function), "next_token");
    assert_true(p->frames.inlined[inlined] && p->frames.line[inlined] == 4);
    assert_string_equal(profile_text(p, p->modules.build_id[p->functions.module[function]]),
                        "0123abcd");
    assert_int_equal(p->frames.address[p->stacks.frame[p->samples.stack[2]]], 0xffffffff81000010);
    assert_true(p->has_times && p->samples.time[2] == 500000 && p->samples.waiting[2]);
    assert_int_equal(p->threads.tid[p->samples.thread[2]], 401);
    assert_int_equal(p->processes.pid[1], 400);
    assert_true(p->edges.calls[1] == 5 && p->tallies.calls[0] == 7);
    assert_string_equal(profile_function_name(p, p->tallies.function[0]), "parse");
    assert_true(p->spans.kind[1] == SPAN_SYSCALL && p->spans.duration[1] == 3100000);
    assert_string_equal(profile_text(p, p->spans.error[1]), "ENOENT");
    assert_string_equal(profile_text(p, p->sources.text[0]), "    token = next_token(text);");
    assert_string_equal(profile_text(p, p->instructions.text[0]), "add    $0x1,%rax");
}

TEST(a_file_cut_anywhere_gives_its_whole_chunks)
{
    static const uint32_t samples_after_line[] = { 0, 0, 3, 5, 5 };
    AUTO(free) char *text = version_1();
    size_t whole_lines = 0;
    for (size_t length = 1; length < strlen(text) - 1; length++) {
        whole_lines += text[length] == '\n';
        AUTO(profile_release) struct profile *profile = NULL;
        struct error *error = import_text((struct slice){ text, length }, &profile);
        if (!samples_after_line[whole_lines]) {
            assert_fails(error, "cut short");
            continue;
        }
        assert_ok(error);
        assert_int_equal(profile->samples.count, samples_after_line[whole_lines]);
        assert_int_equal(profile->edges.count, whole_lines == 4 ? 2 : 0);
        assert_non_null(strstr(header_warning(profile, 0), "cut short"));
    }
}

TEST(members_may_be_sorted_and_indented)
{
    AUTO(free) char *text = version_1();
    AUTO(json_decref) json_t *document = json_loads(text, 0, NULL);
    AUTO(free) char *sorted = json_dumps(document, JSON_SORT_KEYS | JSON_INDENT(2));
    AUTO(profile_release) struct profile *plain = NULL;
    AUTO(profile_release) struct profile *shuffled = NULL;
    assert_ok(import_text(slice_of(text), &plain));
    assert_ok(import_text(slice_of(sorted), &shuffled));
    AUTO(free) char *plain_text = json_of(plain);
    AUTO(free) char *shuffled_text = json_of(shuffled);
    AUTO(json_decref) json_t *wanted = json_loads(plain_text, 0, NULL);
    AUTO(json_decref) json_t *found = json_loads(shuffled_text, 0, NULL);
    assert_true(json_equal(wanted, found));
}

#define METRIC "\"metrics\":[{\"name\":\"n\",\"unit\":\"count\",\"basis\":\"exact\"}],"

TEST(bad_chunks_are_refused_by_place)
{
    static const struct {
        const char *chunk, *message;
    } cases[] = {
        { "\"functions\":{\"name\":[1]}",
          "line 2, chunk 1: functions.name: there is no row 1 of strings" },
        { "\"frames\":{\"function\":[-1]}", "frames.function: there is no row -1 of functions" },
        { "\"stacks\":{\"parent\":[1]}", "stack 1 comes before its parent" },
        { "\"frames\":{\"function\":[0],\"line\":[1,2]}",
          "frames.line: has 2 rows, and function has 1" },
        { "\"frames\":{\"function\":[0],\"line\":[4294967296]}", "4294967296 is out of range" },
        { "\"frames\":{\"function\":[0],\"address\":[\"0xg\"]}", "expected an address in hex" },
        { "\"frames\":{\"function\":[0.5]}", "line 2, column 27: expected a whole number" },
        { "\"frames\":{\"line\":[],\"line\":[]}", "this column was already given" },
        { METRIC "\"samples\":{\"stack\":[0],\"weights\":[[-1]]}",
          "samples.weights: -1 is out of range" },
        { METRIC "\"samples\":{\"stack\":[0],\"weights\":[[1],[1]]}",
          "has 2 columns for 1 metrics" },
        { METRIC "\"samples\":{\"stack\":[0,0],\"weights\":[[4e18,4e18]]}",
          "the total passes 2^62" },
        { "\"metrics\":[{\"name\":\"n\",\"unit\":\"\",\"basis\":\"guess\"}]",
          "'guess' is not a basis" },
        { "\"header\":[]", "expected an object" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *text = mem_format(
            "{\"format\":\"fireside\",\"version\":1,\"chunks\":[\n{%s}\n]}", cases[i].chunk);
        assert_fails(import_text(slice_of(text), &(struct profile *){ NULL }), cases[i].message);
    }
}

TEST(a_later_version_is_refused_by_name_wherever_it_is_written)
{
    static const char *const files[] = {
        "{\"format\":\"fireside\",\"version\":2,\"chunks\":\"anything\"}",
        "{\"chunks\":[{\"stacks\":{\"parent\":[7]}}],\"format\":\"fireside\",\"version\":2}",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_fails(import_text(slice_of(files[i]), &(struct profile *){ NULL }), "version 2");
}

TEST(unknown_tables_and_columns_are_passed_over_and_repeated_rows_merge)
{
    struct slice text = SLICE(
        "{\"format\":\"fireside\",\"version\":1,\"chunks\":[{" METRIC "\"later\":{\"a\":[{}]},"
        "\"strings\":[\"f\",\"f\"],\"functions\":{\"name\":[1,2],\"later\":[\"x\"]},"
        "\"frames\":{\"function\":[1,2]},\"stacks\":{\"parent\":[0,0],\"frame\":[1,2]},"
        "\"samples\":{\"stack\":[1,2],\"weights\":[[1,2]]}}]}");
    AUTO(profile_release) struct profile *profile = NULL;
    assert_ok(import_text(text, &profile));
    assert_int_equal(profile->stacks.count, 2);
    assert_int_equal(profile_metric_total(profile, 0), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_opens_whole),
        cmocka_unit_test(a_file_cut_anywhere_gives_its_whole_chunks),
        cmocka_unit_test(members_may_be_sorted_and_indented),
        cmocka_unit_test(bad_chunks_are_refused_by_place),
        cmocka_unit_test(a_later_version_is_refused_by_name_wherever_it_is_written),
        cmocka_unit_test(unknown_tables_and_columns_are_passed_over_and_repeated_rows_merge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
