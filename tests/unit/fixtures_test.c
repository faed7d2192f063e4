// One check for every importer. tests/fixtures/FORMAT/NAME.expected holds, under a "# METRIC" line
// for each metric, the stacks of the file beside it. The first metric is the default.
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>
#include <zstd.h>

#include "codec/output.h"
#include "fireside/profile/writer.h"
#include "import/importer.h"
#include "support/importing.h"

struct fixture {
    const char *format, *path;
    struct slice bytes, expected;
    bool is_text;
};

typedef void fixture_check(const struct fixture *fixture);

static size_t check_format(const char *format, fixture_check *check)
{
    AUTO(free) char *pattern = mem_format("tests/fixtures/%s/*.*", format);
    glob_t files = { 0 };
    glob(pattern, 0, NULL, &files);
    size_t checked = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i];
        AUTO(free) char *expected = mem_format("%.*s.expected", (int)strcspn(path, "."), path);
        if (strcmp(path, expected) == 0 || access(expected, F_OK) != 0)
            continue;
        struct fixture fixture = { format, path, file_contents(path), file_contents(expected),
                                   false };
        fixture.is_text = utf8_is_clean(fixture.bytes);
        check(&fixture);
        free((char *)fixture.bytes.at);
        free((char *)fixture.expected.at);
        checked++;
    }
    globfree(&files);
    return checked;
}

static void check_each_fixture(fixture_check *check)
{
    for (size_t i = 0; importers[i]; i++)
        if (!check_format(importers[i]->name, check))
            fail_msg("tests/fixtures/%s/ has no file with expected stacks", importers[i]->name);
}

static void assert_as_expected(const struct fixture *fixture, const char *how, struct slice bytes)
{
    AUTO(profile_release) struct profile *profile = imported(bytes);
    AUTO(sink_deinit) struct sink actual = { 0 };
    for (struct slice rest = fixture->expected; rest.length;) {
        struct slice line = slice_take_until(&rest, '\n');
        if (!slice_take_prefix(&line, "# "))
            continue;
        AUTO(free) char *name = mem_strndup(line.at, line.length);
        metric_id metric =
            actual.length ? profile_find_metric(profile, name) : profile->default_metric;
        if (metric == METRIC_NONE)
            fail_msg("%s, %s: there is no metric %s", fixture->path, how, name);
        AUTO(free) char *stacks = text_of_profile(profile, metric);
        sink_printf(&actual, "# %s\n%s", profile_metric_name(profile, metric), stacks);
    }
    if (!slice_equals(sink_contents(&actual), fixture->expected))
        fail_msg("%s, %s:\n%.*s", fixture->path, how, SLICE_ARGS(sink_contents(&actual)));
}

static void check_plain(const struct fixture *fixture)
{
    assert_as_expected(fixture, "as it is", fixture->bytes);
    AUTO(profile_release) struct profile *profile = imported(fixture->bytes);
    assert_string_equal(header_text(profile, "source_format"), fixture->format);
    if (header_warning(profile, 0))
        fail_msg("%s: %s", fixture->path, header_warning(profile, 0));

    AUTO(sink_deinit) struct sink json = { 0 };
    assert_ok(profile_write_json(profile, &json));
    assert_as_expected(fixture, "through our JSON", sink_contents(&json));
}

TEST(each_fixture_is_detected_and_gives_its_stacks)
{
    check_each_fixture(check_plain);
}

static void check_compressed(const struct fixture *fixture)
{
    size_t half = fixture->bytes.length / 2;
    AUTO(sink_deinit) struct sink gzip = { 0 };
    gzip_write(&gzip, slice_head(fixture->bytes, half), 1);
    gzip_write(&gzip, slice_skip(fixture->bytes, half), 1);
    assert_as_expected(fixture, "as two gzip members", sink_contents(&gzip));

    size_t room = ZSTD_compressBound(gzip.length);
    AUTO(free) char *zstd = mem_alloc(room, 1);
    size_t length = ZSTD_compress(zstd, room, gzip.buffer, gzip.length, 1);
    assert_as_expected(fixture, "as zstd over gzip", (struct slice){ zstd, length });
}

TEST(compression_changes_nothing)
{
    check_each_fixture(check_compressed);
}

enum encoding { UTF8, LATIN1, UTF16_LITTLE, UTF16_BIG };

struct saving {
    const char *how, *above, *line_ending;
    enum encoding encoding;
    bool drops_last_ending;
};

static void write_encoded(struct sink *sink, struct slice text, enum encoding encoding)
{
    while (text.length) {
        const char *start = text.at;
        uint32_t code = utf8_take(&text);
        struct slice character = slice_between(start, text.at);
        if (encoding == UTF8 || (encoding == LATIN1 && code > UINT8_MAX)) {
            sink_slice(sink, character);
        } else if (encoding == LATIN1) {
            sink_char(sink, (char)code);
        } else {
            uint32_t high = 0xd7c0 + (code >> 10), low = 0xdc00 + (code & 0x3ff);
            uint16_t units[] = { code > UINT16_MAX ? high : code, low };
            for (size_t i = 0; i < 1U + (code > UINT16_MAX); i++) {
                sink_char(sink, (char)(units[i] >> (encoding == UTF16_BIG ? 8 : 0)));
                sink_char(sink, (char)(units[i] >> (encoding == UTF16_BIG ? 0 : 8)));
            }
        }
    }
}

static void check_saved(const struct fixture *fixture)
{
    static const struct saving savings[] = {
        { "with CRLF", "", "\r\n", UTF8, false },
        { "with CR", "", "\r", UTF8, false },
        { "with trailing spaces", "", "  \n", UTF8, false },
        { "with blank lines", "\n\n", "\n\n", UTF8, false },
        { "with no final newline", "", "\n", UTF8, true },
        { "with a BOM", "\ufeff", "\n", UTF8, false },
        { "as Latin-1", "", "\n", LATIN1, false },
        { "as UTF-16LE", "\ufeff", "\r\n", UTF16_LITTLE, false },
        { "as UTF-16BE", "\ufeff", "\n", UTF16_BIG, false },
        { "as UTF-16 with no BOM", "", "\n", UTF16_LITTLE, false },
        { "under a prompt", "me@host:~/app$ cat profile | head -n 500\n", "\n", UTF8, false },
        { "under a title", "Slow start, seen in build 2041\n\n", "\n", UTF8, false },
        { "under an underlined title", "Profile\n=======\n", "\n", UTF8, false },
    };
    for (size_t i = 0; fixture->is_text && i < COUNT_OF(savings); i++) {
        const struct saving *saving = &savings[i];
        AUTO(sink_deinit) struct sink saved = { 0 };
        write_encoded(&saved, slice_of(saving->above), saving->encoding);
        for (struct slice rest = slice_trim_end(fixture->bytes); rest.length;) {
            write_encoded(&saved, slice_take_until(&rest, '\n'), saving->encoding);
            if (rest.length || !saving->drops_last_ending)
                write_encoded(&saved, slice_of(saving->line_ending), saving->encoding);
        }
        assert_as_expected(fixture, saving->how, sink_contents(&saved));
        AUTO(profile_release) struct profile *profile = imported(sink_contents(&saved));
        assert_warning(profile, strlen(saving->above) > strlen("\ufeff") ? "above the data" : NULL);
    }
}

TEST(a_file_as_people_save_it_reads_the_same)
{
    check_each_fixture(check_saved);
}

static void check_pasted(const struct fixture *fixture)
{
    static const struct {
        const char *how, *before, *space, *after;
    } pastings[] = {
        { "quoted", "> ", " ", "" },
        { "quoted twice", "> > ", " ", "" },
        { "indented", "    ", " ", "" },
        { "indented by a tab", "\t", " ", "" },
        { "in colour", "\033[1;32m", " ", "\033[0m\033[K" },
        { "with no-break spaces", "", "\u00a0", "" },
        { "quoted with no-break spaces", ">\u00a0", "\u00a0", "" },
    };
    for (size_t i = 0; fixture->is_text && i < COUNT_OF(pastings); i++) {
        AUTO(sink_deinit) struct sink pasted = { 0 };
        for (struct slice rest = fixture->bytes; rest.length;) {
            struct slice line = slice_take_until(&rest, '\n');
            sink_text(&pasted, pastings[i].before);
            for (const char *at = line.at; at < slice_end(line); at++)
                sink_slice(&pasted,
                           *at == ' ' ? slice_of(pastings[i].space) : (struct slice){ at, 1 });
            sink_printf(&pasted, "%s\n", pastings[i].after);
        }
        assert_as_expected(fixture, pastings[i].how, sink_contents(&pasted));
    }
}

TEST(pasted_text_reads_the_same)
{
    check_each_fixture(check_pasted);
}

static void check_no_other_claim(const struct fixture *fixture)
{
    for (size_t i = 0; importers[i]; i++)
        if (strcmp(importers[i]->name, fixture->format) != 0 &&
            importers[i]->sniff(fixture->bytes) > CONFIDENCE_DOUBTFUL)
            fail_msg("%s also claims %s", importers[i]->name, fixture->path);
}

TEST(no_importer_claims_another_formats_file)
{
    check_each_fixture(check_no_other_claim);
}

TEST(no_ordinary_file_is_taken_for_a_profile)
{
    // The project's own sources and documents are ordinary files too.
    glob_t files = { 0 };
    assert_int_equal(
        glob("{tests/fixtures/ordinary/*,server/import/{*,*/*}.[ch],docs/*.md,web/*/*.*,"
             "tests/cli/*.mjs,tests/*.json,.make/*,Makefile}",
             GLOB_BRACE, NULL, &files),
        0);
    assert_true(files.gl_pathc > 100);
    struct import_options options = import_defaults();
    for (size_t i = 0; i < files.gl_pathc; i++) {
        AUTO(close) int fd = open(files.gl_pathv[i], O_RDONLY | O_CLOEXEC);
        AUTO(profile_release) struct profile *profile = NULL;
        AUTO(error_free) struct error *refusal = import_fd(fd, &options, &profile);
        if (!refusal)
            fail_msg("%s was read as %s", files.gl_pathv[i], header_text(profile, "source_format"));
    }
    globfree(&files);
}

static void assert_read_or_refused(const struct fixture *fixture, struct slice bytes)
{
    struct import_options options = import_defaults();
    options.format = fixture->format;
    AUTO(profile_release) struct profile *profile = NULL;
    AUTO(error_free) struct error *error = import_memory(bytes, &options, &profile);
    if (error && error->kind != ERROR_BAD_INPUT && error->kind != ERROR_LIMIT)
        fail_msg("%s: %s", fixture->path, error->message);
    assert_true(error || profile);
}

static void check_damaged(const struct fixture *fixture)
{
    enum { TRIES = 40 };
    uint64_t seed = 1;
    uint32_t length = (uint32_t)fixture->bytes.length;
    AUTO(free) char *bytes = mem_copy(fixture->bytes.at, length, 1);
    for (int i = 0; i < TRIES; i++) {
        assert_read_or_refused(fixture, slice_head(fixture->bytes, random_below(&seed, length)));
        bytes[random_below(&seed, length)] = bytes[random_below(&seed, length)];
        assert_read_or_refused(fixture, (struct slice){ bytes, length });
    }
}

TEST(a_cut_or_damaged_file_is_read_or_refused)
{
    check_each_fixture(check_damaged);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fixture_is_detected_and_gives_its_stacks),
        cmocka_unit_test(compression_changes_nothing),
        cmocka_unit_test(a_file_as_people_save_it_reads_the_same),
        cmocka_unit_test(pasted_text_reads_the_same),
        cmocka_unit_test(no_importer_claims_another_formats_file),
        cmocka_unit_test(no_ordinary_file_is_taken_for_a_profile),
        cmocka_unit_test(a_cut_or_damaged_file_is_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
