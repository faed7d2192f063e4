// Each tests/fixtures/perf-records/NAME.bin is 128 bytes of attributes and then the records that
// `perf record` 6.1 saved with them. NAME.expected is what `perf report -D` makes of those.
#include "fireside/perf_record.h"

#include <inttypes.h>

#include "fireside/base/cursor.h"
#include "fireside/base/sink.h"
#include "process/procfs.h"
#include "support/unit.h"

enum { ATTRIBUTE_BYTES = 128, PERF_REGISTER_SP = 7 };

static const char *const fixtures[] = { "plain", "frame-pointers", "everything" };

static char *load(const char *name, struct perf_event_attr *attributes, struct slice *records)
{
    size_t length = 0;
    char *bytes = procfs_read(&length, "tests/fixtures/perf-records/%s.bin", name);
    assert_true(length > ATTRIBUTE_BYTES);
    *attributes = (struct perf_event_attr){ 0 };
    memcpy(attributes, bytes, MIN(sizeof *attributes, ATTRIBUTE_BYTES));
    *records = slice_skip((struct slice){ bytes, length }, ATTRIBUTE_BYTES);
    return bytes;
}

static void print_record(struct sink *text, const struct perf_record *record)
{
    sink_printf(text, "%" PRId64 " ", record->time_ns);
    if (record->type == PERF_RECORD_SAMPLE) {
        sink_printf(
            text, "sample %d/%d 0x%" PRIx64 " chain %zu stack %zu sp %" PRIx64 "\n", record->pid,
            record->tid, record->sample.ip, record->sample.callchain.length / 8,
            record->sample.stack.length,
            bytes_unsigned(record->sample.registers, PERF_REGISTER_SP * sizeof(uint64_t), 8));
    } else if (record->type == PERF_RECORD_MMAP2) {
        sink_printf(text, "mmap %d/%d %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIu64 " <",
                    record->task.pid, record->task.tid, record->task.start, record->task.length,
                    record->task.file_offset, record->task.inode);
        for (size_t i = 0; i < record->task.build_id.length; i++)
            sink_printf(text, "%02x", (uint8_t)record->task.build_id.at[i]);
        sink_printf(text, "> %s\n", record->task.name);
    } else if (record->type == PERF_RECORD_COMM) {
        sink_printf(text, "comm %d/%d %s\n", record->task.pid, record->task.tid, record->task.name);
    } else {
        sink_printf(text, "%s %d/%d %d/%d\n", record->type == PERF_RECORD_FORK ? "fork" : "exit",
                    record->task.pid, record->task.tid, record->task.parent_pid,
                    record->task.parent_tid);
    }
}

TEST(saved_records_read_as_perf_reads_them)
{
    for (size_t i = 0; i < COUNT_OF(fixtures); i++) {
        struct perf_event_attr attributes;
        struct slice rest;
        AUTO(free) char *bytes = load(fixtures[i], &attributes, &rest);
        AUTO(sink_deinit) struct sink text = { 0 };
        for (struct perf_record record; rest.length; rest = slice_skip(rest, record.size)) {
            assert_true(perf_record_parse(&attributes, rest, &record));
            print_record(&text, &record);
        }
        sink_char(&text, '\0');
        AUTO(free) char *expected =
            procfs_read(NULL, "tests/fixtures/perf-records/%s.expected", fixtures[i]);
        assert_string_equal(text.buffer, expected);
    }
}

TEST(a_record_that_is_cut_short_is_refused)
{
    for (size_t i = 0; i < COUNT_OF(fixtures); i++) {
        struct perf_event_attr attributes;
        struct slice rest;
        AUTO(free) char *bytes = load(fixtures[i], &attributes, &rest);
        for (struct perf_record record, cut; rest.length; rest = slice_skip(rest, record.size)) {
            assert_true(perf_record_parse(&attributes, rest, &record));
            for (size_t length = 0; length < record.size; length++)
                assert_false(perf_record_parse(&attributes, slice_head(rest, length), &cut));
        }
    }
}

TEST(a_damaged_record_is_never_read_past_its_end)
{
    struct perf_event_attr attributes;
    struct slice rest;
    AUTO(free) char *bytes = load("everything", &attributes, &rest);
    uint64_t seed = 3;
    for (struct perf_record whole, record; rest.length; rest = slice_skip(rest, whole.size)) {
        assert_true(perf_record_parse(&attributes, rest, &whole));
        for (int round = 0; round < 2000; round++) {
            struct perf_event_attr other = attributes;
            other.sample_type ^= round % 2 ? UINT64_C(1) << random_below(&seed, 17) : 0;
            AUTO(free) char *copy = mem_copy(rest.at, whole.size, 1);
            copy[random_below(&seed, whole.size)] = (char)random_below(&seed, 256);
            if (perf_record_parse(&other, (struct slice){ copy, whole.size }, &record) &&
                record.type == PERF_RECORD_SAMPLE) {
                assert_true(slice_end(record.sample.callchain) <= copy + whole.size);
                assert_true(slice_end(record.sample.stack) <= copy + whole.size);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_records_read_as_perf_reads_them),
        cmocka_unit_test(a_record_that_is_cut_short_is_refused),
        cmocka_unit_test(a_damaged_record_is_never_read_past_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
