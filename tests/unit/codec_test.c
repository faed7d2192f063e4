// The input and output streams.
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codec/output.h"
#include "support/importing.h"

static const struct input_limits no_limits = { INT64_MAX, INT64_MAX };

/** Everything that the input gives, to free. */
static char *drained(struct input *input)
{
    struct sink all = { 0 };
    for (struct slice next; (next = input_peek(input, 1)).length; input_skip(input, next.length))
        sink_slice(&all, next);
    return sink_take_string(&all);
}

static char *decoded_file(const char *path, bool *is_cut_short)
{
    AUTO(close) int fd = open(path, O_RDONLY);
    AUTO(input_destroy) struct input *input = input_from_fd(fd, no_limits);
    char *text = drained(input);
    assert_ok(input_error(input));
    *is_cut_short = input_is_cut_short(input);
    return text;
}

TEST(lines_survive_any_ending_and_any_buffer_boundary)
{
    static const char *const endings[] = { "\n", "\r\n", "\r" };
    for (uint64_t first_seed = 0; first_seed < 6; first_seed++) {
        enum { LINES = 30000, LONG_LINE = 300000 };
        AUTO(sink_deinit) struct sink text = { 0 };
        AUTO(free) uint32_t *lengths = NEW_ARRAY(uint32_t, LINES);
        uint64_t seed = first_seed;
        for (size_t i = 0; i < LINES; i++) {
            lengths[i] = i == LINES / 2 ? LONG_LINE : 1 + random_below(&seed, 3);
            sink_repeat(&text, (char)('a' + i % 26), lengths[i]);
            sink_text(&text, endings[first_seed < 3 ? first_seed : random_below(&seed, 3)]);
        }
        AUTO(input_destroy) struct input *input =
            input_from_memory(sink_contents(&text), no_limits);
        struct slice line;
        for (size_t i = 0; i < LINES; i++) {
            assert_true(input_line(input, &line));
            assert_int_equal(line.length, lengths[i]);
            assert_int_equal(slice_end(line)[-1], 'a' + i % 26);
        }
        assert_false(input_line_is_unterminated(input));
        assert_false(input_line(input, &line));
        assert_int_equal(input_line_number(input), LINES);
    }
}

TEST(a_crlf_split_between_two_reads_is_one_ending)
{
    for (size_t length = (128 << 10) - 3; length <= (128 << 10) + 1; length++) {
        AUTO(sink_deinit) struct sink text = { 0 };
        sink_repeat(&text, 'a', length);
        sink_text(&text, "\r\nb");
        AUTO(input_destroy) struct input *input =
            input_from_memory(sink_contents(&text), no_limits);
        struct slice line;
        assert_true(input_line(input, &line) && line.length == length);
        assert_true(input_line(input, &line) && slice_is(line, "b"));
        assert_true(input_line_is_unterminated(input));
    }
}

TEST(utf16_keeps_pairs_and_replaces_lone_surrogates)
{
    struct slice bytes = SLICE("\xff\xfe"
                               "a\0\x3d\xd8\x25\xdd\x3d\xd8"
                               "b\0");
    AUTO(input_destroy) struct input *input = input_from_memory(bytes, no_limits);
    AUTO(free) char *text = drained(input);
    assert_string_equal(text, "a\U0001f525\ufffdb");
}

TEST(damaged_gzip_is_an_error_and_cut_gzip_gives_its_start)
{
    AUTO(sink_deinit) struct sink plain = { 0 };
    AUTO(sink_deinit) struct sink packed = { 0 };
    for (int i = 0; i < 2000; i++)
        sink_printf(&plain, "line %d\n", i * i);
    gzip_write(&packed, sink_contents(&plain), 6);

    AUTO(input_destroy) struct input *cut =
        input_from_memory(slice_head(sink_contents(&packed), packed.length / 2), no_limits);
    AUTO(free) char *start = drained(cut);
    assert_true(strlen(start) > plain.length / 4 &&
                slice_starts_with(sink_contents(&plain), start));
    assert_true(input_is_cut_short(cut));
    assert_ok(input_error(cut));

    packed.buffer[packed.length - 6] ^= 1;
    AUTO(input_destroy) struct input *damaged =
        input_from_memory(sink_contents(&packed), no_limits);
    free(drained(damaged));
    assert_fails(input_error(damaged), "gzip data is damaged near byte");
}

static int make_folder(void **state)
{
    *state = mem_strdup("/tmp/fireside-codec-XXXXXX");
    return mkdtemp(*state) ? 0 : -1;
}

/** Removes the folder's files, and returns how many there were. */
static size_t empty_folder(const char *folder)
{
    size_t count = 0;
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; (entry = readdir(entries));)
        count += unlinkat(dirfd(entries), entry->d_name, 0) == 0;
    closedir(entries);
    return count;
}

static int remove_folder(void **state)
{
    AUTO(free) char *folder = *state;
    empty_folder(folder);
    return rmdir(folder);
}

static void flushed_output_is_readable_before_it_ends(void **state)
{
    static const char *const names[] = { "out.json", "out.json.gz", "out.json.zst" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO(free) char *path = mem_format("%s/%s", (char *)*state, names[i]);
        AUTO(close) int fd = open(path, O_WRONLY | O_CREAT, 0600);
        AUTO(output_destroy) struct output *output =
            output_to_fd(fd, path, compression_for_path(path));
        AUTO(sink_deinit) struct sink expected = { 0 };
        for (uint64_t seed = 0; expected.length < 400000;)
            sink_printf(&expected, "%u,", random_below(&seed, UINT32_MAX));
        sink_slice(output_sink(output), sink_contents(&expected));
        assert_ok(sink_flush(output_sink(output)));
        bool is_cut_short;
        AUTO(free) char *early = decoded_file(path, &is_cut_short);
        assert_true(slice_is(sink_contents(&expected), early));
        assert_int_equal(is_cut_short, i > 0);

        assert_ok(output_finish(output));
        AUTO(free) char *whole = decoded_file(path, &is_cut_short);
        assert_string_equal(whole, early);
        assert_false(is_cut_short);
    }
}

static void write_file(const char *path, const char *text, bool finishes)
{
    AUTO(output_destroy) struct output *output = NULL;
    assert_ok(output_open(path, &output));
    sink_text(output_sink(output), text);
    assert_ok(finishes ? output_finish(output) : sink_flush(output_sink(output)));
}

static void a_file_is_replaced_only_when_its_successor_is_whole(void **state)
{
    AUTO(free) char *path = mem_format("%s/out", (char *)*state);
    AUTO(free) char *link = mem_format("%s/link", (char *)*state);
    write_file(path, "first", true);
    assert_int_equal(chmod(path, 0640), 0);
    assert_int_equal(symlink("out", link), 0);
    bool is_cut_short;

    write_file(link, "abandoned", false);
    AUTO(free) char *kept = decoded_file(path, &is_cut_short);
    assert_string_equal(kept, "first");

    write_file(link, "second", true);
    AUTO(free) char *replaced = decoded_file(path, &is_cut_short);
    assert_string_equal(replaced, "second");
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & ACCESSPERMS, 0640);
    assert_int_equal(empty_folder(*state), 2);
}

static void an_output_that_cannot_be_written_is_named(void **state)
{
    AUTO(free) char *missing = mem_format("%s/no/such", (char *)*state);
    AUTO(output_destroy) struct output *output = NULL;
    assert_fails(output_open(missing, &output), "no/such: No such file or directory");
    assert_fails(output_open(*state, &output), "Is a directory");
    assert_ok(output_open("/dev/full", &output));
    sink_text(output_sink(output), "text");
    assert_fails(output_finish(output), "cannot write /dev/full: No space left");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_survive_any_ending_and_any_buffer_boundary),
        cmocka_unit_test(a_crlf_split_between_two_reads_is_one_ending),
        cmocka_unit_test(utf16_keeps_pairs_and_replaces_lone_surrogates),
        cmocka_unit_test(damaged_gzip_is_an_error_and_cut_gzip_gives_its_start),
        cmocka_unit_test_setup_teardown(flushed_output_is_readable_before_it_ends, make_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(a_file_is_replaced_only_when_its_successor_is_whole,
                                        make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(an_output_that_cannot_be_written_is_named, make_folder,
                                        remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
