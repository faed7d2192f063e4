// The parts of capture that this machine may have no way to show: hardware events, and refusals by
// settings that a test must not change.
#include <errno.h>

#include "capture/permissions.h"
#include "fireside/base/units.h"
#include "perf/event_weights.h"
#include "support/unit.h"

/** The numbers are those of perf_event_open(2), written out so that a wrong constant would show. */
TEST(events_have_the_attributes_that_the_manual_gives)
{
    static const struct {
        const char *text, *name;
        uint32_t type;
        uint64_t config;
    } cases[] = {
        { "cycles", "cycles", 0, 0 },
        { "instructions", "instructions", 0, 1 },
        { "cache-references", "cache-references", 0, 2 },
        { "cache-misses", "cache-misses", 0, 3 },
        { "branch-instructions", "branches", 0, 4 },
        { "branch-misses", "branch-misses", 0, 5 },
        { "faults", "page-faults", 1, 2 },
        { "cs", "context-switches", 1, 3 },
        { "r01c2/period=7/", "r01c2", 4, 0x1c2 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct event event;
        assert_ok(event_parse(cases[i].text, &event));
        struct perf_event_attr attributes = event_attributes(&event, false);
        assert_string_equal(event.name, cases[i].name);
        assert_int_equal(attributes.type, cases[i].type);
        assert_int_equal(attributes.config, cases[i].config);
        assert_true(attributes.sample_period > 0 && !attributes.freq);
        assert_true(attributes.exclude_kernel && attributes.inherit);
        assert_int_equal(attributes.sample_stack_user % 8, 0);
        assert_true(!strchr(cases[i].text, '/') || attributes.sample_period == 7);
    }
}

TEST(a_bad_event_says_what_is_wrong)
{
    static const char *const cases[][2] = {
        { "page-fault", "did you mean 'page-faults'" },
        { "", "there is no event ''" },
        { "rxyz", "there is no event 'rxyz'" },
        { "r11111111111111111", "there is no event" },
        { "cycles/period=0/", "cycles/period=100/" },
        { "cpu-clock", "always recorded" },
    };
    struct event event;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(event_parse(cases[i][0], &event), cases[i][1]);
}

TEST(an_event_that_was_multiplexed_is_scaled_up)
{
    assert_true(multiplexing_scale(NS_PER_SECOND / 4, NS_PER_SECOND) == 4);
    assert_true(multiplexing_scale(NS_PER_SECOND - NS_PER_MS, NS_PER_SECOND) == 1);
    assert_true(multiplexing_scale(0, NS_PER_SECOND) == 1);
}

TEST(a_refusal_names_the_setting_and_the_cure)
{
    static const struct {
        struct error *(*explain)(const struct restrictions *, int);
        struct restrictions restrictions;
        int failure;
        const char *message;
    } cases[] = {
        { explain_perf_refusal, { .paranoid = 3 }, EACCES, "sysctl kernel.perf_event_paranoid=2" },
        { explain_perf_refusal, { .paranoid = 3, .has_seccomp_filter = true }, EPERM, "seccomp" },
        { explain_perf_refusal, { .paranoid = 2 }, ENOSYS, "CONFIG_PERF_EVENTS" },
        { explain_perf_refusal, { .pid = 9, .is_foreign = true }, EACCES, "another user (root)" },
        { explain_ptrace_refusal, { .pid = 9, .ptrace_scope = 1 }, EPERM, "yama.ptrace_scope=0" },
        { explain_ptrace_refusal,
          { .ptrace_scope = 2 },
          EPERM,
          "sysctl kernel.yama.ptrace_scope=1" },
        { explain_ptrace_refusal, { .ptrace_scope = 3 }, EPERM, "only a restart" },
        { explain_ptrace_refusal,
          { .ptrace_scope = 1, .has_seccomp_filter = true },
          EPERM,
          "seccomp" },
        { explain_ptrace_refusal, { .pid = 9, .is_undumpable = true }, EPERM, "set-user-id" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(cases[i].explain(&cases[i].restrictions, cases[i].failure), cases[i].message);
}

TEST(a_queue_keeps_order_and_drops_only_what_it_may)
{
    struct queue queue;
    AUTO(batch_deinit) struct batch batch = { 0 };
    queue_init(&queue, 1000);
    uint64_t seed = 5;
    for (int round = 0; round < 50; round++) {
        uint32_t sent = 0, received = 0, dropped = 0;
        for (int i = 0; i < 100; i++) {
            bool may_be_dropped = i % 3;
            uint32_t *record = queue_reserve(&queue, 4 + random_below(&seed, 60), may_be_dropped);
            assert_true(record || may_be_dropped);
            dropped += !record;
            if (!record)
                continue;
            *record = sent++;
            queue_commit(&queue);
        }
        queue_take(&queue, &batch);
        for (const uint32_t *record; (record = batch_next(&batch));)
            assert_int_equal(*record, received++);
        assert_true(received == sent && dropped > 0);
    }
    queue_close(&queue);
    assert_false(queue_wait(&queue));
    queue_deinit(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_have_the_attributes_that_the_manual_gives),
        cmocka_unit_test(a_bad_event_says_what_is_wrong),
        cmocka_unit_test(an_event_that_was_multiplexed_is_scaled_up),
        cmocka_unit_test(a_refusal_names_the_setting_and_the_cure),
        cmocka_unit_test(a_queue_keeps_order_and_drops_only_what_it_may),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
