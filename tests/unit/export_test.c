#include "support/unit.h"

#include "export/export.h"
#include "import/import.h"

static struct profile *random_profile(uint64_t *seed)
{
    AUTO(sink_deinit) struct sink text = { 0 };
    for (uint32_t lines = random_below(seed, 30); lines; lines--) {
        for (uint32_t depth = 1 + random_below(seed, 6); depth; depth--)
            sink_printf(&text, "f%u%s", random_below(seed, 5), depth > 1 ? ";" : "");
        sink_printf(&text, " %u\n", random_below(seed, 9));
    }
    AUTO(free) char *folded = sink_take_string(&text);
    return profile_of_text(folded);
}

static void assert_reads_back(const struct exporter *exporter, const struct selection *selection)
{
    struct export_options options = export_defaults();
    AUTO(sink_deinit) struct sink out = { 0 };
    assert_ok(exporter->write(selection, &options, &out));
    if (strstr("svg html dot", exporter->name))
        return;
    if (!out.length) { // Folded text of no samples is no text at all.
        assert_int_equal(selection_total(selection, 0), 0);
        return;
    }
    struct import_options defaults = import_defaults();
    AUTO(profile_release) struct profile *read = NULL;
    assert_ok(import_memory(sink_contents(&out), &defaults, &read));
    assert_int_equal(profile_metric_total(read, read->default_metric),
                     selection_total(selection, 0));
}

TEST(every_export_keeps_the_total_of_its_selection)
{
    for (uint64_t round = 0, seed = 1; round < 12; round++) {
        AUTO(profile_release) struct profile *profile = random_profile(&seed);
        AUTO(query_deinit) struct query query = { 0 };
        if (round % 3)
            query_add_transform(&query, round % 3 == 1 ? TRANSFORM_FOCUS : TRANSFORM_MERGE, "f1");
        AUTO(selection_release) struct selection *selection = NULL;
        assert_ok(selection_create(profile, &query, &selection));
        for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
            assert_reads_back(*exporter, selection);
    }
}

TEST(a_name_suggests_a_format)
{
    static const char *const cases[][2] = {
        { "a.svg", "svg" },
        { "a.json.zst", "json" },
        { "a.speedscope.json", "speedscope" },
        { "out/cpu.pb.gz", "pprof" },
        { "callgrind.out.12", "callgrind" },
        { "callgrind.html", "html" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(exporter_for_path(cases[i][0])->name, cases[i][1]);
    assert_null(exporter_for_path("svg.d/notes"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_export_keeps_the_total_of_its_selection),
        cmocka_unit_test(a_name_suggests_a_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
