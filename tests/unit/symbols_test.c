#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fireside/profile/names.h"
#include "support/unit.h"
#include "symbols/dwarf_index.h"
#include "symbols/lookup.h"
#include "symbols/perf_map.h"
#include "symbols/symbolizer.h"

TEST(symbols_become_the_names_that_people_wrote)
{
    static const char *const cases[][2] = {
        { "main", "main" },
        { "i", "i" }, // Also the mangled form of a type.
        { "parse.constprop.0.isra.0", "parse" },
        { "parse.cold", "parse" },
        { "main.partition", "main.partition" },
        { "memcpy@@GLIBC_2.14", "memcpy" },
        { "_Znwm@plt", "operator new@plt" },
        { "_ZN6shapes4GridIiE4fillEi.part.0", "shapes::Grid<int>::fill" },
        { "_ZN12_GLOBAL__N_16hiddenEi", "(anonymous namespace)::hidden" },
        { "_ZN5names6shapes4Grid4fill17h3f2b8a1c9d4e5f60E.llvm.123", "names::shapes::Grid::fill" },
        { "_RNvNtCs1234_5names6shapes3mix", "names::shapes::mix" },
        { "_Znonsense", "_Znonsense" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *name = name_demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

TEST(a_symbol_that_expands_without_bound_is_cut_at_once)
{
    // Each argument is a template of the one before, twice: 2^33 copies of "a" in all.
    AUTO(sink_deinit) struct sink symbol = { 0 };
    sink_text(&symbol, "_Z1f1a1bIS_S_E");
    for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVW"; *last; last++)
        sink_printf(&symbol, "S0_IS%c_S%c_E", *last, *last);
    AUTO(free) char *text = sink_take_string(&symbol);
    AUTO(free) char *signature = name_demangle_signature(text);
    assert_true(slice_starts_with(slice_of(signature), "f(a, b<a, a>, b<b<a, a>, b<a, a> >"));
    assert_in_range(strlen(signature), LONGEST_FUNCTION_NAME, LONGEST_FUNCTION_NAME + 20);
}

TEST(the_tiers_of_a_javascript_function_share_a_name)
{
    static const char *const cases[][2] = {
        { "JS:*walk file:///app/a b.mjs:12:7", "walk|/app/a b.mjs|12" },
        { "JS:^walk /app/a.js:12:7", "walk|/app/a.js|12" },
        { "LazyCompile:~get size node:internal/url:3", "get size|node:internal/url|3" },
        { "Script:~ /app/a.js:1:1", "(anonymous)|/app/a.js|1" },
        { "Builtin:ArrayMap", "Builtin:ArrayMap||0" },
        { "JS:*", "JS:*||0" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct slice name = slice_of(cases[i][0]), file = SLICE("");
        uint32_t line = 0;
        name_split_jit(&name, &file, &line);
        AUTO(free) char *parts =
            mem_format("%.*s|%.*s|%u", SLICE_ARGS(name), SLICE_ARGS(file), line);
        assert_string_equal(parts, cases[i][1]);
    }
}

TEST(only_a_url_in_a_javascript_name_is_decoded)
{
    static const char *const cases[][2] = {
        { "JS:*walk file:///my%20app/%C3%A9.mjs:12:7", "/my app/é.mjs" },
        { "JS:*walk file:///a%00%zz%2:1:1", "/a%00%zz%2" },
        { "JS:*walk /my%20app/a.js:12:7", "/my%20app/a.js" },
        { "Builtin:ArrayMap", "" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *path = name_jit_path(slice_of(cases[i][0]));
        assert_string_equal(path, cases[i][1]);
    }
}

TEST(a_source_file_has_one_spelling)
{
    static const char *const cases[][3] = {
        { "/build", "../src/./a.h", "/src/a.h" },
        { "/build", "/usr/lib/gcc/../../include//b.h", "/usr/include/b.h" },
        { "./malloc", "./malloc/../sysdeps/c.h", "sysdeps/c.h" },
        { NULL, "../../d.c", "../../d.c" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *path = source_path(cases[i][0], cases[i][1]);
        assert_string_equal(path, cases[i][2]);
    }
}

TEST(a_perf_map_may_arrive_in_any_pieces_and_the_newest_entry_wins)
{
    struct slice text = SLICE("1000 3000 old code\nnot a line\n0x2ff0 0x20 JS:*new\n"
                              "ffffffffffffffff 9 wraps\n5000 10 unfinished");
    for (size_t piece = 1; piece <= text.length; piece++) {
        struct perf_map map = { .fd = -1 };
        for (struct slice rest = text; rest.length; rest = slice_skip(rest, piece))
            perf_map_add_text(&map, slice_head(rest, piece));
        assert_string_equal(perf_map_find(&map, 0x2fef)->name, "old code");
        assert_string_equal(perf_map_find(&map, 0x300f)->name, "JS:*new");
        assert_null(perf_map_find(&map, 0x4000));
        assert_null(perf_map_find(&map, 0x5000));
        perf_map_deinit(&map);
    }
}

TEST(a_function_is_found_by_name_or_near_matches_are_offered)
{
    AUTO(mapping_table_destroy) struct mapping_table *processes = mapping_table_create(NULL, NULL);
    assert_true(mapping_table_scan(processes, getpid()));
    AUTO(vec_deinit) address_list found = { 0 };
    AUTO(free) char *caveat = NULL;
    assert_ok(lookup_function(processes, getpid(), "perf_map_find", &found, &caveat));
    assert_int_equal(found.count, 1);
    assert_int_equal(found.at[0], (uintptr_t)perf_map_find);
    assert_fails(lookup_function(processes, getpid(), "perf_map_fnid", &found, &caveat),
                 "did you mean 'perf_map_find'");
}

/** Names a spread of addresses in the file, which it closes, and adds their source and assembly. */
static char *name_addresses(int fd, const char *path)
{
    AUTO(builder_destroy) struct builder *builder = builder_create();
    AUTO(symbolizer_destroy) struct symbolizer *symbolizer =
        symbolizer_create(builder, (struct symbolizer_options){ 0 });
    struct binary_info info = { .id = BINARY_FIRST };
    strcpy(info.path, path);
    symbolizer_add_binary(symbolizer, &info, fd);
    for (uint64_t elf_addr = 0x800; elf_addr < 0x1400; elf_addr += 61)
        symbolizer_stack(symbolizer, (code_address[]){ code_address_make(BINARY_FIRST, elf_addr) },
                         1, false);
    symbolizer_annotate(symbolizer);
    assert_ok(builder_check(builder));
    assert_true(builder->profile->stacks.count > 1);
    return mem_strdup(header_warning(builder->profile, 0) ?: "");
}

TEST(a_binary_that_cannot_be_read_is_named_in_a_warning)
{
    AUTO(free) char *warning = name_addresses(-1, "/opt/gone.so");
    assert_non_null(strstr(warning, "/opt/gone.so have no names"));
}

TEST(a_damaged_binary_still_gives_stacks)
{
    AUTO(close) int original = open("build/workloads/stacks/split", O_RDONLY);
    static char bytes[64 << 10], damaged[sizeof bytes];
    ssize_t size = read(original, bytes, sizeof bytes);
    assert_in_range(size, 4096, sizeof bytes - 1);
    uint64_t seed = 3;
    for (int round = 0; round < 200; round++) {
        memcpy(damaged, bytes, sizeof bytes);
        for (int i = 0; i < 40; i++)
            damaged[random_below(&seed, size)] = (char)random_below(&seed, 256);
        int fd = memfd_create("damaged", 0);
        assert_true(fd_write_all(fd, damaged, round % 10 ? size : random_below(&seed, size)));
        free(name_addresses(fd, "/damaged"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_become_the_names_that_people_wrote),
        cmocka_unit_test(a_symbol_that_expands_without_bound_is_cut_at_once),
        cmocka_unit_test(the_tiers_of_a_javascript_function_share_a_name),
        cmocka_unit_test(a_source_file_has_one_spelling),
        cmocka_unit_test(a_perf_map_may_arrive_in_any_pieces_and_the_newest_entry_wins),
        cmocka_unit_test(a_function_is_found_by_name_or_near_matches_are_offered),
        cmocka_unit_test(a_binary_that_cannot_be_read_is_named_in_a_warning),
        cmocka_unit_test(a_damaged_binary_still_gives_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
