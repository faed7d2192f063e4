// Marks regions in this process with the public header, and reads them back.
#include "fireside.h"
#include "fireside/base/units.h"
#include "instrument/region_reader.h"
#include "support/unit.h"

struct fixture {
    struct region_reader *reader;
    struct builder *builder;
    string_list names;
    VEC(struct region) regions;
};

static void note_region(void *context, const struct region *region)
{
    struct fixture *fixture = context;
    vec_push(&fixture->names, mem_strndup(region->name.at, region->name.length));
    vec_push(&fixture->regions, *region);
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = NEW(struct fixture);
    fixture->builder = builder_create();
    assert_ok(region_reader_create(note_region, fixture, &fixture->reader));
    AUTO(string_list_deinit) string_list settings = { 0 };
    region_reader_environment(fixture->reader, &settings);
    setenv(FIRESIDE_V1_VARIABLE, strchr(settings.at[0], '=') + 1, 1);
    fireside_v1_mapped = NULL;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    region_reader_destroy(fixture->reader);
    builder_destroy(fixture->builder);
    string_list_deinit(&fixture->names);
    vec_deinit(&fixture->regions);
    free(fixture);
    return 0;
}

static const char *finish(struct fixture *fixture)
{
    region_reader_finish(fixture->reader, clock_now_ns(), fixture->builder->profile);
    return header_warning(fixture->builder->profile, 0) ?: "";
}

TEST(the_layout_of_version_1_never_changes)
{
    assert_int_equal(sizeof(struct fireside_v1_mark), 128);
    assert_int_equal(offsetof(struct fireside_v1_mark, name), 24);
    assert_int_equal(sizeof(struct fireside_v1_ring), 128 + (32 << 20));
}

static void regions_nest_and_cover_just_their_own_time(void **state)
{
    struct fixture *fixture = *state;
    char name[300] = { 0 };
    memset(name, 'n', sizeof name - 1);
    fireside_region_begin("outer");
    fireside_region_begin(name);
    name[0] = '!';
    assert_true(region_reader_covers(fixture->reader, gettid(), clock_now_ns()));
    assert_false(region_reader_covers(fixture->reader, gettid() + 1, clock_now_ns()));
    fireside_region_end();
    fireside_region_end();
    assert_string_equal(finish(fixture), "");

    assert_int_equal(fixture->names.count, 2);
    assert_int_equal(strspn(fixture->names.at[0], "n"), 103);
    assert_string_equal(fixture->names.at[1], "outer");
    struct region outer = fixture->regions.at[1];
    assert_true(region_reader_covers(fixture->reader, outer.tid, outer.start_ns));
    assert_false(region_reader_covers(fixture->reader, outer.tid, outer.start_ns - 1));
    assert_false(region_reader_covers(fixture->reader, outer.tid, outer.end_ns));
    assert_true(region_reader_covers(fixture->reader, outer.tid, outer.end_ns - 1));
}

static void a_writer_that_died_in_a_mark_holds_up_no_other(void **state)
{
    struct fixture *fixture = *state;
    fireside_region_begin("whole");
    fireside_v1_mapped->tickets++;
    fireside_region_end();
    region_reader_drain(fixture->reader);
    assert_int_equal(fixture->names.count, 1);
}

static void marks_that_overrun_the_ring_are_reported_and_never_mispaired(void **state)
{
    struct fixture *fixture = *state;
    fireside_region_begin("lost its end");
    region_reader_drain(fixture->reader);
    fireside_region_end();
    for (unsigned i = 0; i < FIRESIDE_V1_MARKS / 2 + 10; i++) {
        fireside_region_begin("short");
        fireside_region_end();
    }
    assert_non_null(strstr(finish(fixture), "came too fast"));
    assert_true(fixture->names.count > 1000);
    vec_each (name, &fixture->names)
        assert_string_equal(*name, "short");
}

int main(void)
{
#define WITH_READER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_layout_of_version_1_never_changes),
        WITH_READER(regions_nest_and_cover_just_their_own_time),
        WITH_READER(a_writer_that_died_in_a_mark_holds_up_no_other),
        WITH_READER(marks_that_overrun_the_ring_are_reported_and_never_mispaired),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
