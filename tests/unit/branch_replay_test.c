// No machine that runs the tests need have a CPU that records branches. So its samples are written
// into a ring here, and take the recorder's own path from there to the profile.
#include <fcntl.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "import/import.h"
#include "import/perf/data_records.h"
#include "perf/branch_samples.h"
#include "perf/decoder.h"
#include "support/unit.h"

enum { RING_BYTES = 8192, COUNTER_ID = 41 }; // The ring is small, so that samples wrap around it.

struct replay {
    struct recording_options options;
    struct recording_status status;
    struct observer observer;
    struct capture_plan capture;
    struct branch_log log;
    struct perf_plan plan;
    struct perf_rings rings;
    struct perf_counters counters;
    struct perf_decoder *decoder;
    struct queue records;
    struct row_builder rows;
    struct perf_event_mmap_page control;
    _Alignas(uint64_t) char ring[RING_BYTES];
};

static struct replay *replay_create(void)
{
    struct replay *replay = NEW(struct replay);
    replay->options.interval_ns = 1;
    observer_init(&replay->observer);
    queue_init(&replay->records, 1 << 20);
    replay->capture = (struct capture_plan){ &replay->options, &replay->observer, .pid = getpid(),
                                             .is_launched = true, .clock = ENGINE_PTRACE };
    replay->plan = (struct perf_plan){ &replay->capture, .branches = &replay->log };
    replay->rings = (struct perf_rings){ .ring_bytes = RING_BYTES,
                                         .layout = event_attributes(&clock_event, false) };
    vec_push(&replay->rings.rings, (struct perf_ring){ .control = &replay->control,
                                                       .data = replay->ring,
                                                       .unwrapped = mem_alloc(RING_BYTES, 1) });
    perf_counters_init(&replay->counters, &replay->plan, &replay->rings);
    perf_counters_expect_branches(&replay->counters, &replay->rings);
    *map_slot(&replay->counters.index_of_id, COUNTER_ID) = 0;
    vec_push(&replay->counters.open,
             (struct perf_counter){ -1, COUNTER_BRANCHES, .first_tid = getpid() });
    replay->decoder = perf_decoder_create(&replay->counters);
    row_builder_init(&replay->rows, &replay->options, &replay->status);
    return replay;
}

static void write_to_ring(struct replay *replay, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        replay->ring[replay->control.data_head++ % RING_BYTES] = ((const char *)bytes)[i];
}

/** The layout is that of perf_event_open(2), for the fields that the test below expects. */
static void replay_sample(struct replay *replay, struct slice branches)
{
    uint64_t pid = (uint64_t)getpid(), time = 1;
    uint64_t fields[] = { COUNTER_ID, pid << 32 | pid, time,
                          branches.length / sizeof(struct perf_branch_entry) };
    struct perf_event_header header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                                        (uint16_t)(sizeof header + sizeof fields +
                                                   branches.length) };
    write_to_ring(replay, &header, sizeof header);
    write_to_ring(replay, fields, sizeof fields);
    write_to_ring(replay, branches.at, branches.length);

    AUTO(batch_deinit) struct batch batch = { 0 };
    perf_rings_drain(&replay->rings, &replay->records);
    queue_take(&replay->records, &batch);
    struct perf_record record;
    assert_true(perf_rings_parse(&replay->rings, batch_next(&batch), &record));
    perf_decoder_read(replay->decoder, &record);
    queue_take(&replay->observer.queue, &batch);
    for (const struct observation *seen; (seen = batch_next(&batch));)
        if (row_builder_admit(&replay->rows, seen))
            row_builder_add(&replay->rows, seen);
}

static void replay_destroy(struct replay *replay)
{
    perf_decoder_destroy(replay->decoder);
    perf_counters_deinit(&replay->counters);
    free(replay->rings.rings.at->unwrapped);
    vec_deinit(&replay->rings.rings);
    queue_deinit(&replay->records);
    row_builder_deinit(&replay->rows);
    observer_deinit(&replay->observer);
    branch_log_deinit(&replay->log);
    free(replay);
}
DEFINE_AUTO(struct replay, replay_destroy)

TEST(the_event_asks_for_every_branch_of_user_code)
{
    struct perf_event_attr attributes = event_attributes(&branch_event, true);
    assert_true(attributes.type == 0 && attributes.config == 0 && attributes.sample_period);
    assert_int_equal(attributes.sample_type, 1 << 16 | 1 << 1 | 1 << 2 | 1 << 11);
    assert_int_equal(attributes.branch_sample_type, 1 << 0 | 1 << 3);
    assert_true(attributes.exclude_kernel && attributes.inherit && attributes.sample_id_all);
}

TEST(branches_are_named_from_the_running_program)
{
    AUTO(replay_destroy) struct replay *replay = replay_create();
    uint64_t from = (uintptr_t)replay_destroy + 1, to = (uintptr_t)replay_create;
    struct perf_branch_entry entries[] = { { from, to, .mispred = 1 },
                                           { from, to, .predicted = 1 },
                                           { .predicted = 1 } };
    for (int i = 0; i < 100; i++)
        replay_sample(replay, (struct slice){ (const char *)entries, sizeof entries });
    branch_samples_finish(&replay->log, replay->rows.builder);
    const struct profile *profile = replay->rows.builder->profile;
    const struct branch_table *branches = &profile->branches;
    assert_int_equal(branches->count, 1);
    assert_true(branches->taken[0] == 200 && branches->mispredicted[0] == 100);
    assert_string_equal(profile_function_name(profile, profile->frames.function[*branches->from]),
                        "replay_destroy");
    assert_string_equal(profile_function_name(profile, profile->frames.function[*branches->to]),
                        "replay_create");
}

static void replay_record(void *context, struct data_event *event, const struct perf_record *record,
                          struct slice bytes)
{
    (void)event;
    (void)bytes;
    if (record->type == PERF_RECORD_SAMPLE)
        replay_sample(context, record->sample.branches);
}

static void check_file(const char *folder, struct slice name, int64_t taken, int64_t mispredicted)
{
    AUTO(free) char *path = mem_format("%s/%.*s", folder, SLICE_ARGS(name));
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct import_options options = import_defaults();
    AUTO(input_destroy) struct input *input = input_from_fd(fd, options.limits);
    AUTO(builder_destroy) struct builder *builder = builder_create();
    struct data_header header = { .import =
                                      &(struct import){ input, builder, .options = &options } };
    AUTO(replay_destroy) struct replay *replay = replay_create();
    assert_ok(data_header_read(&header));
    assert_ok(data_records_read(&header, replay_record, replay));
    data_header_deinit(&header);
    branch_samples_finish(&replay->log, replay->rows.builder);
    const struct branch_table *branches = &replay->rows.builder->profile->branches;
    for (uint32_t i = 0; i < branches->count; i++) {
        taken -= branches->taken[i];
        mispredicted -= branches->mispredicted[i];
    }
    if (taken || mispredicted)
        fail_msg("%s is off by %lld and %lld", path, (long long)taken, (long long)mispredicted);
}

TEST(the_records_of_real_cpus_give_their_expected_numbers)
{
    enum { BRANCHES_COLUMN = 5 };
    const char *corpus = getenv("FIRESIDE_CORPUS") ?: "../shared/corpus";
    if (access(corpus, F_OK) != 0)
        skip();
    AUTO(free) char *folder = mem_format("%s/perf-data", corpus);
    AUTO(free) char *table = procfs_read(NULL, "%s/expected.tsv", folder);
    assert_non_null(table);
    size_t checked = 0;
    for (struct slice rest = slice_of(table); rest.length;) {
        struct slice row = slice_take_until(&rest, '\n'), name = slice_take_word(&row);
        for (int column = 1; column < BRANCHES_COLUMN; column++)
            slice_take_word(&row);
        int64_t taken, mispredicted;
        if (parse_integer(slice_take_word(&row), 1, INT32_MAX, &taken) &&
            parse_integer(slice_take_word(&row), 0, INT32_MAX, &mispredicted)) {
            check_file(folder, name, taken, mispredicted);
            checked++;
        }
    }
    assert_true(checked > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_event_asks_for_every_branch_of_user_code),
        cmocka_unit_test(branches_are_named_from_the_running_program),
        cmocka_unit_test(the_records_of_real_cpus_give_their_expected_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
