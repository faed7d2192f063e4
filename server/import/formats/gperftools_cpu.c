// The CPU profiles of gperftools' libprofiler: words of the machine that ran, then its mappings as
// text. A record is a count, a depth and that many addresses, leaf first. The first record holds
// the interval, and the last is "0 1 0".
#include <inttypes.h>

#include "fireside/base/cursor.h"
#include "fireside/base/units.h"
#include "import/heap/dump_names.h"

enum {
    HEADER_WORDS = 5,
    LONGEST_INTERVAL_US = 1000000000,
    MAX_HITS = 256, // Enough to show that code is hot.
};

struct words {
    size_t size; // 0 if the file is not of this format.
    bool is_big_endian;
    int64_t interval_ns;
};

struct record {
    uint64_t count;
    VEC(uint64_t) addresses;
};

static struct words words_of(struct slice head)
{
    for (size_t kind = 0; kind < 4; kind++) {
        struct words words = { kind & 2 ? 4 : 8, kind & 1, 0 };
        struct cursor cursor = { head, false, words.is_big_endian };
        uint64_t header[HEADER_WORDS];
        for (size_t i = 0; i < HEADER_WORDS; i++)
            header[i] = cursor_unsigned(&cursor, words.size);
        if (cursor.failed || header[0] || header[1] != 3 || header[2] || !header[3] ||
            header[3] > LONGEST_INTERVAL_US || header[4])
            continue;
        words.interval_ns = (int64_t)header[3] * NS_PER_US;
        return words;
    }
    return (struct words){ 0 };
}

static enum confidence gperftools_sniff(struct slice head)
{
    return words_of(head).size ? CONFIDENCE_SIGNATURE : CONFIDENCE_NONE;
}

static bool take_word(struct input *input, struct words words, uint64_t *out)
{
    struct cursor cursor = { input_peek(input, words.size), false, words.is_big_endian };
    *out = cursor_unsigned(&cursor, words.size);
    input_skip(input, cursor.failed ? cursor.rest.length : words.size);
    return !cursor.failed;
}

enum outcome { RECORD_READ, RECORD_LAST, RECORD_CUT, RECORD_TOO_DEEP };

static enum outcome take_record(struct import *import, struct words words, struct record *record)
{
    uint64_t depth;
    if (!take_word(import->input, words, &record->count) ||
        !take_word(import->input, words, &depth))
        return RECORD_CUT;
    if (depth > import->builder->max_depth)
        return RECORD_TOO_DEEP;
    vec_resize(&record->addresses, depth);
    vec_each (address, &record->addresses)
        if (!take_word(import->input, words, address))
            return RECORD_CUT;
    return !record->count && depth == 1 && !record->addresses.at[0] ? RECORD_LAST : RECORD_READ;
}

/** Passes over the records, since the mappings that name them come after. */
static struct error *read_mappings(struct import *import, struct words words, struct record *record,
                                   struct dump_names *names)
{
    enum outcome outcome;
    while ((outcome = take_record(import, words, record)) == RECORD_READ)
        continue;
    if (outcome == RECORD_TOO_DEEP)
        return error_new(ERROR_LIMIT,
                         "byte %" PRIu64 ": a stack passes the limit of %s frames; raise it with "
                         "--max-depth",
                         input_offset(import->input),
                         format_count(import->builder->max_depth).text);
    for (struct slice line; outcome == RECORD_LAST && import_line(import, &line);) {
        if (input_line_is_unterminated(import->input))
            outcome = RECORD_CUT;
        else if (!dump_names_read_mapping(names, slice_trim_start(line)) &&
                 !slice_starts_with(line, "build="))
            import_skip_line(import, "expected a mapping");
    }
    if (outcome == RECORD_CUT)
        import_cut_short(import);
    return NULL;
}

static stack_id stack_of(struct dump_names *names, struct record *record)
{
    uint64_t *addresses = record->addresses.at;
    size_t count = record->addresses.count;
    if (count > 1 && addresses[0] == addresses[1]) { // The signal gave it, and so did the unwinder.
        addresses++;
        count--;
    }
    if (count) // The leaf alone is not a return address.
        addresses[0]++;
    stack_id stack = dump_names_stack(names, addresses, count);
    for (uint64_t hits = 1;
         names->import->options->opens_programs && hits < MIN(record->count, MAX_HITS); hits++)
        dump_names_stack(names, addresses, count);
    return stack;
}

static void record_deinit(struct record *record)
{
    vec_deinit(&record->addresses);
}
DEFINE_AUTO_IN_PLACE(struct record, record_deinit)
DEFINE_AUTO_IN_PLACE(struct dump_names, dump_names_deinit)

static struct error *gperftools_read(struct import *import)
{
    struct builder *builder = import->builder;
    struct words words = words_of(input_peek(import->input, HEADER_WORDS * sizeof(uint64_t)));
    if (!words.size)
        return error_new(ERROR_BAD_INPUT, "byte 0: this is not the header of a CPU profile");
    AUTO(dump_names_deinit) struct dump_names names = { .import = import };
    AUTO(record_deinit) struct record record = { 0 };
    TRY(input_allow_seeking(import->input));
    TRY(read_mappings(import, words, &record, &names));

    metric_id samples = builder_metric(builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED),
              cpu = builder_metric(builder, SLICE("cpu"), UNIT_NANOSECONDS, BASIS_SCALED);
    builder->profile->metrics[cpu].counts = samples;
    header_set_integer(builder->profile, "interval_ns", words.interval_ns);
    input_seek(import->input, HEADER_WORDS * words.size);
    while (take_record(import, words, &record) == RECORD_READ) {
        if (record.count > (uint64_t)(PROFILE_MAX_VALUE / words.interval_ns))
            return error_new(ERROR_BAD_INPUT, "byte %" PRIu64 ": a count is too large",
                             input_offset(import->input));
        struct sample_row sample = { .stack = stack_of(&names, &record) };
        uint32_t row = builder_weighted_sample(builder, sample, samples, (int64_t)record.count);
        builder->profile->samples.weight[cpu][row] = (int64_t)record.count * words.interval_ns;
    }
    dump_names_finish(&names);
    return NULL;
}

const struct importer gperftools_cpu_importer = {
    .name = "gperftools-cpu",
    .summary = "the CPU profile that gperftools' libprofiler writes",
    .sniff = gperftools_sniff,
    .read = gperftools_read,
    .needs_programs = true,
};
