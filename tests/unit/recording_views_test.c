// Filters, lines, the timeline and the index, on a small profile that has what a recording has.
#include <sys/mman.h>

#include "analysis/views/activity.h"
#include "analysis/views/costs.h"
#include "analysis/views/lines.h"
#include "fireside/profile/builder.h"
#include "fireside/profile/index.h"
#include "fireside/profile/writer.h"
#include "support/unit.h"

static stack_id push(struct builder *builder, stack_id parent, const char *name, const char *module,
                     uint32_t line, uint64_t address, bool inlined)
{
    string_id file = builder_string(builder, SLICE("app.c"));
    struct function_row function = { builder_string(builder, slice_of(name)),
                                     builder_module(builder, slice_of(module), SLICE("")), file,
                                     line / 10 * 10 };
    struct frame_row frame = {
        builder_function(builder, function), address, 0, file, line, inlined
    };
    return builder_stack(builder, parent, builder_frame(builder, frame));
}

// Samples last 10 ns. Thread 100 runs work, work, its inlined helper, then waits in libc; thread
// 101 runs the other function that is called work. The region "phase" covers thread 100 from 10
// to 30.
static struct profile *example(void)
{
    AUTO(builder_destroy) struct builder *builder = builder_create();
    metric_id time = builder_metric(builder, SLICE("time"), UNIT_NANOSECONDS, BASIS_SCALED);
    process_id process = builder_process(builder, 100, SLICE("app"));
    thread_id first = builder_thread(builder, process, 100, SLICE("app"));
    thread_id second = builder_thread(builder, process, 101, SLICE("worker"));
    stack_id in_main = push(builder, 0, "main", "/bin/app", 11, 0x104, false);
    stack_id in_work = push(builder, in_main, "work", "/bin/app", 21, 0x200, false);
    stack_id in_host = push(builder, in_main, "work", "/bin/app", 22, 0x205, false);
    stack_id in_libc = push(builder, in_main, "sleep", "/lib/libc.so.6", 0, 0x900, false);
    struct sample_row rows[] = {
        { in_work, first, 0 },
        { in_work, first, 10 },
        { push(builder, in_host, "helper", "/bin/app", 41, 0x205, true), first, 20 },
        { push(builder, in_libc, "doze", "/lib/libc.so.6", 0, 0x950, false), first, 30, true },
        { push(builder, 0, "work", "/lib/plugin.so", 0, 0x10, false), second, 15 },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        builder_weighted_sample(builder, rows[i], time, 10);
    builder->profile->has_times = true;
    builder_span(builder,
                 (struct span_row){ builder_string(builder, SLICE("phase")), first, 10, 20 });
    string_id file = builder_string(builder, SLICE("app.c"));
    for (uint32_t line = 1; line < 60; line++)
        builder_source_line(builder, file, line, SLICE("code"));
    function_id work = builder->profile->frames.function[builder->profile->stacks.frame[in_work]];
    for (uint64_t address = 0x200; address < 0x20c; address += 4)
        builder_instruction(builder, (struct instruction_row){ work, address, file, file, 21 });
    struct profile *profile = NULL;
    assert_ok(builder_finish(builder, &profile));
    return profile;
}

static struct selection *select_with(const char *key, const char *value)
{
    AUTO(profile_release) struct profile *profile = example();
    AUTO(query_deinit) struct query query = { 0 };
    struct selection *selection = NULL;
    assert_ok(query_set(&query, key, value));
    assert_ok(selection_create(profile, &query, &selection));
    return selection;
}

TEST(each_filter_keeps_the_right_samples)
{
    static const struct {
        const char *key, *value;
        int64_t total;
        const char *top;
        size_t notices;
    } cases[] = {
        { "thread", "worker", 10, "work", 0 },
        { "thread", "100", 40, "work", 0 },
        { "thread", "nobody", 0, NULL, 1 },
        { "range", "20ns:30ns", 10, "helper", 0 },
        { "range", "30ns:", 10, "doze", 0 },
        { "region", "phase", 20, "work", 0 },
        { "region", "phrase", 0, NULL, 1 },
        { "state", "waiting", 10, "doze", 0 },
        { "t", "hide-idle", 40, "work", 0 },
        { "t", "focus:work", 40, "work", 0 },
        { "t", "focus:work [plugin.so app.c:0]", 10, "work", 0 },
        { "t", "drop:gone", 50, "work", 1 },
        { "t", "collapse-library:app", 50, "app", 0 },
        { "t", "collapse-library:libc", 50, "work", 0 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(selection_release) struct selection *selection =
            select_with(cases[i].key, cases[i].value);
        AUTO(vec_deinit) cost_rows rows = { 0 };
        costs_by_subject(&(struct source){ selection }, selection->subjects.count, &rows);
        costs_rank(&rows, &selection->subjects, ROWS_BY_SELF);
        assert_int_equal(selection_total(selection, 0), cases[i].total);
        assert_int_equal(selection->notices.count, cases[i].notices);
        if (cases[i].top)
            assert_string_equal(selection->subjects.at[rows.at[0].subject].name, cases[i].top);
    }
}

TEST(a_reference_means_its_own_function_alone)
{
    AUTO(selection_release) struct selection *selection = select_with("metric", "time");
    const struct subjects *subjects = &selection->subjects;
    for (function_id f = 1; f < selection->profile->functions.count; f++) {
        AUTO(free) char *reference = subject_reference(subjects, f);
        AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, subjects->count);
        assert_ok(subjects_resolve(subjects, reference, false, marks));
        for (subject_id s = 0; s < subjects->count; s++)
            assert_int_equal(marks[s], s == f);
    }
}

TEST(inlined_code_has_its_own_line_and_its_hosts_instruction)
{
    AUTO(selection_release) struct selection *selection = select_with("thread", "100");
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, selection->subjects.count);
    assert_ok(subjects_resolve(&selection->subjects, "work", false, marks));
    AUTO(annotation_deinit) struct annotation annotation;
    annotation_create(selection, marks, &annotation);
    struct cost by_line[60] = { 0 };
    vec_each (row, &annotation.lines)
        by_line[row->line] = row->cost;
    assert_int_equal(by_line[21].self, 20);
    assert_true(by_line[22].self == 0 && by_line[22].total == 10);
    assert_int_equal(by_line[41].self, 10);
    assert_int_equal(annotation.instructions.count, 3);
    assert_int_equal(annotation.instructions.at[0].cost.self, 20);
    assert_int_equal(annotation.instructions.at[1].cost.self, 10);
    assert_int_equal(annotation.instructions.at[1].cost.total, 10);
}

/** The first thread's boxes. */
static char *chart_text(const struct selection *selection, struct time_window window)
{
    AUTO(vec_deinit) chart_boxes boxes = { 0 };
    timeline_chart(selection, 1, window, 0, false, &boxes);
    AUTO(sink_deinit) struct sink text = { 0 };
    vec_each (box, &boxes)
        sink_printf(&text, "%s %d-%d, ", selection->subjects.at[box->subject].name, (int)box->start,
                    (int)box->end);
    return sink_take_string(&text);
}

TEST(the_timeline_joins_samples_and_keeps_their_weight)
{
    AUTO(selection_release) struct selection *selection = select_with("metric", "time");
    struct time_window window = { 0, timeline_duration(selection->profile), 4 };
    assert_int_equal(window.end, 40);
    double together[4] = { 0 };
    activity_by_thread(selection, window, 0, 0, NULL, together);
    assert_memory_equal(together, ((double[]){ 10, 15, 15, 10 }), sizeof together);

    AUTO(free) char *chart = chart_text(selection, window);
    assert_string_equal(chart, "main 0-40, work 0-30, helper 20-30, sleep 30-40, doze 30-40, ");
}

TEST(a_lone_kernel_sample_cuts_the_timeline_only_when_it_fills_a_step)
{
    AUTO(builder_destroy) struct builder *builder = builder_create();
    metric_id time = builder_metric(builder, SLICE("time"), UNIT_NANOSECONDS, BASIS_SCALED);
    thread_id thread =
        builder_thread(builder, builder_process(builder, 100, SLICE("app")), 100, SLICE("app"));
    stack_id in_main = push(builder, 0, "main", "/bin/app", 11, 0x104, false);
    stack_id in_kernel = push(builder, 0, "[kernel]", "", 0, 0, false);
    builder->profile->functions.flags[builder->profile->functions.count - 1] = FUNCTION_KERNEL;
    for (int64_t at = 0; at < 60; at += 10)
        builder_weighted_sample(
            builder, (struct sample_row){ at == 10 ? in_kernel : in_main, thread, at }, time, 10);
    builder->profile->has_times = true;
    AUTO(profile_release) struct profile *profile = NULL;
    AUTO(selection_release) struct selection *selection = NULL;
    assert_ok(builder_finish(builder, &profile));
    assert_ok(selection_create(profile, &(struct query){ 0 }, &selection));

    AUTO(free) char *coarse = chart_text(selection, (struct time_window){ 0, 60, 2 });
    assert_string_equal(coarse, "main 0-60, ");
    AUTO(free) char *fine = chart_text(selection, (struct time_window){ 0, 60, 6 });
    assert_string_equal(fine, "main 0-10, [kernel] 10-20, main 20-60, ");
}

static struct error *open_bytes(struct slice bytes, struct profile **out)
{
    AUTO(close) int fd = memfd_create("index", MFD_CLOEXEC);
    assert_true(fd_write_all(fd, bytes.at, bytes.length));
    return index_open(fd, out);
}

TEST(an_index_gives_the_same_profile_and_any_damage_is_seen)
{
    AUTO(profile_release) struct profile *profile = example();
    AUTO(profile_release) struct profile *mapped = NULL;
    AUTO(sink_deinit) struct sink index = { 0 };
    AUTO(sink_deinit) struct sink before = { 0 };
    AUTO(sink_deinit) struct sink after = { 0 };
    assert_ok(index_write(profile, &index));
    assert_ok(open_bytes(sink_contents(&index), &mapped));
    assert_ok(profile_write_json(profile, &before));
    assert_ok(profile_write_json(mapped, &after));
    assert_true(slice_equals(sink_contents(&before), sink_contents(&after)));
    for (size_t at = 0; at < index.length; at += 13) {
        assert_fails(open_bytes(slice_head(sink_contents(&index), at), &mapped), "the index is");
        index.buffer[at] ^= 4;
        assert_fails(open_bytes(sink_contents(&index), &mapped), "the index is");
        index.buffer[at] ^= 4;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_filter_keeps_the_right_samples),
        cmocka_unit_test(a_reference_means_its_own_function_alone),
        cmocka_unit_test(inlined_code_has_its_own_line_and_its_hosts_instruction),
        cmocka_unit_test(the_timeline_joins_samples_and_keeps_their_weight),
        cmocka_unit_test(a_lone_kernel_sample_cuts_the_timeline_only_when_it_fills_a_step),
        cmocka_unit_test(an_index_gives_the_same_profile_and_any_damage_is_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
