// However a text is cut into blocks, and on however many threads, it reads the same.
#include <zlib.h>

#include "fireside/profile/index.h"
#include "support/importing.h"

enum { TRIALS = 150, MOST_LINES = 300 };

#define PICK(seed, ...)                                                                            \
    ({                                                                                             \
        static const char *const choices_[] = { __VA_ARGS__ };                                     \
        choices_[random_below(seed, COUNT_OF(choices_))];                                          \
    })

static void end_line(struct sink *text, uint64_t *seed)
{
    sink_text(text, random_below(seed, 8) ? "\n" : PICK(seed, "\r\n", "\r", "\n\n", " \n", ""));
}

static void write_folded(struct sink *text, uint64_t *seed)
{
    sink_text(text, PICK(seed, "main;", "main;", "main;run;", "", ";", "# "));
    for (uint32_t depth = random_below(seed, 5); depth; depth--)
        sink_text(text, PICK(seed, "a;", "a;", "ab;", "b c;", ";", "a"));
    sink_text(text, PICK(seed, " 1", " 2", "f 3", "g 0.5", " 7", " -1", "", " 1 2"));
    end_line(text, seed);
}

static void write_perf(struct sink *text, uint64_t *seed)
{
    sink_text(text, PICK(seed, "app 7/8 1.5: 1 cycles:", "app 7/7 2.5: 3 cycles:",
                         "x 9 3.5: faults:", "app 7/8 1.5: 1 cycles:", "", "nonsense here"));
    end_line(text, seed);
    uint64_t chain = random_below(seed, 12); // Few enough that neighbours repeat.
    for (uint32_t depth = random_below(&chain, 7); depth; depth--) {
        sink_text(text, PICK(&chain, "\t10 f+0x1 (/app)", "\t20 g (/app)", "\t30 main (/app)",
                             "\t20 h (inlined)", "\t40", "\t50 bare", "  a.c:3", "\t", "\t?"));
        end_line(text, seed);
    }
    sink_char(text, '\n');
}

/** A gzip stream that ends in the middle, or goes on as rubbish. */
static void compress_badly(struct sink *text, uint64_t *seed)
{
    uLong room = compressBound(text->length) + 64;
    AUTO(free) Bytef *packed = mem_alloc(room, 1);
    z_stream stream = { (Bytef *)text->buffer, (uInt)text->length, 0, packed, (uInt)room };
    assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, 0), Z_OK);
    deflate(&stream, Z_FINISH);
    text->length = 0;
    sink_write(text, packed, stream.total_out * 3 / 4);
    sink_text(text, PICK(seed, "", "", "\xff\xff\xff\xff\xff\xff"));
    deflateEnd(&stream);
}

/** The whole profile with its warnings, or the error. */
static struct sink outcome(struct slice text, const struct import_options *options,
                           bool *has_failed)
{
    struct sink result = { 0 };
    AUTO(profile_release) struct profile *profile = NULL;
    AUTO(error_free) struct error *error = import_memory(text, options, &profile);
    if ((*has_failed = error))
        sink_text(&result, error->message);
    else
        assert_ok(index_write(profile, &result));
    return result;
}

static void check_format(const char *format, void (*write)(struct sink *text, uint64_t *seed))
{
    size_t failures = 0;
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        uint64_t seed = hash_u64(trial);
        AUTO(sink_deinit) struct sink text = { 0 };
        for (uint32_t lines = 5 + random_below(&seed, MOST_LINES); lines; lines--)
            write(&text, &seed);
        text.length -= random_below(&seed, 2) * random_below(&seed, 5);
        if (trial % 10 == 0)
            compress_badly(&text, &seed);
        struct import_options options = import_defaults();
        options.format = format;
        options.max_depth = trial % 7 ? options.max_depth : 5;
        options.limits.max_line_bytes = trial % 11 ? options.limits.max_line_bytes : 26;
        bool has_failed;
        AUTO(sink_deinit) struct sink whole = outcome(sink_contents(&text), &options, &has_failed);
        failures += has_failed;
        for (options.block_bytes = 1 + trial % 3; options.block_bytes < 2000;
             options.block_bytes *= 9) {
            options.uses_one_thread = options.block_bytes < 100 && trial % 16;
            AUTO(sink_deinit) struct sink cut =
                outcome(sink_contents(&text), &options, &has_failed);
            if (!slice_equals(sink_contents(&cut), sink_contents(&whole)))
                fail_msg("trial %lu differs in blocks of %zu", trial, options.block_bytes);
        }
    }
    assert_in_range(failures, TRIALS / 20, TRIALS / 2);
}

TEST(folded_stacks_read_the_same_in_any_blocks)
{
    check_format("folded", write_folded);
}

TEST(perf_script_reads_the_same_in_any_blocks)
{
    check_format("perf", write_perf);
}

TEST(a_stack_does_not_depend_on_the_line_before)
{
    AUTO(profile_release) struct profile *profile = imported(SLICE("a;;b 1\na;; 2\n"));
    assert_stacks(profile, "a 2\na;[unknown];b 1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folded_stacks_read_the_same_in_any_blocks),
        cmocka_unit_test(perf_script_reads_the_same_in_any_blocks),
        cmocka_unit_test(a_stack_does_not_depend_on_the_line_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
