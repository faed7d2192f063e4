// Kernel time is found by arithmetic on what perf leaves out, so it is tested against a simulated
// kernel that knows the truth.
#include "perf/kernel_time.h"

#include "fireside/base/units.h"
#include "support/unit.h"

enum { THREAD_COUNT = 3, CPU_COUNT = 2, TURN_COUNT = 20000 };
#define PERIOD_NS NS_PER_MS

struct simulation {
    struct kernel_time time;
    struct thread_clock threads[THREAD_COUNT];
    int64_t found[THREAD_COUNT], truth[THREAD_COUNT], last_tick_ns;
};

static void count_tick(void *context, struct thread_clock *thread, int64_t time_ns)
{
    struct simulation *simulation = context;
    simulation->found[thread - simulation->threads]++;
    simulation->last_tick_ns = time_ns;
}

static void simulation_init(struct simulation *simulation)
{
    *simulation = (struct simulation){ .time = { PERIOD_NS, count_tick, simulation } };
}

/** Threads take random turns, and each tick of thread t is in the kernel `percent[t]` times in 100.
 */
static void simulate(struct simulation *simulation, const uint32_t *percent, uint32_t max_turn_us,
                     bool shares_timers)
{
    uint64_t seed = 1;
    int64_t now_ns = 0, timers[CPU_COUNT][THREAD_COUNT] = { 0 };
    for (int turn = 0; turn < TURN_COUNT; turn++) {
        uint32_t t = random_below(&seed, THREAD_COUNT), cpu = random_below(&seed, CPU_COUNT);
        int64_t *timer_ns = &timers[cpu][shares_timers ? 0 : t];
        int64_t end_ns = now_ns + random_below(&seed, max_turn_us) * NS_PER_US;
        kernel_time_enter(&simulation->time, cpu, &simulation->threads[t], now_ns);
        for (; now_ns + PERIOD_NS - *timer_ns < end_ns; *timer_ns = 0) {
            now_ns += PERIOD_NS - *timer_ns;
            if (random_below(&seed, 100) < percent[t])
                simulation->truth[t]++;
            else
                kernel_time_sample(&simulation->time, cpu, &simulation->threads[t], now_ns);
        }
        *timer_ns += end_ns - now_ns;
        now_ns = end_ns;
        kernel_time_leave(&simulation->time, cpu, now_ns);
    }
    kernel_time_deinit(&simulation->time);
}

TEST(each_thread_gets_its_own_kernel_time)
{
    static const uint32_t percent[THREAD_COUNT] = { 0, 30, 100 },
                          max_turns_us[] = { 200, 2000, 20000 };
    for (size_t i = 0; i < COUNT_OF(max_turns_us); i++) {
        struct simulation simulation;
        simulation_init(&simulation);
        simulate(&simulation, percent, max_turns_us[i], false);
        assert_int_equal(simulation.found[0], 0);
        for (size_t t = 1; t < THREAD_COUNT; t++)
            assert_in_range(simulation.found[t], simulation.truth[t] - 5, simulation.truth[t]);
    }
}

TEST(a_timer_handed_between_threads_invents_no_kernel_time)
{
    struct simulation simulation;
    simulation_init(&simulation);
    simulate(&simulation, (uint32_t[THREAD_COUNT]){ 0 }, 700, true);
    assert_int_equal(simulation.found[0] + simulation.found[1] + simulation.found[2], 0);
}

TEST(only_a_gap_on_the_beat_is_kernel_time)
{
    static const struct {
        int64_t gap_us, ticks;
        bool loses_records;
    } cases[] = { { 1010, 0, false }, { 6010, 5, false }, { 6400, 0, false }, { 6010, 0, true } };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct simulation simulation;
        simulation_init(&simulation);
        struct kernel_time *time = &simulation.time;
        kernel_time_enter(time, 0, simulation.threads, 0);
        kernel_time_sample(time, 0, simulation.threads, PERIOD_NS);
        kernel_time_sample(time, 0, simulation.threads, 2 * PERIOD_NS);
        if (cases[i].loses_records)
            kernel_time_reset_cpu(time, 0);
        int64_t end_ns = 2 * PERIOD_NS + cases[i].gap_us * NS_PER_US;
        kernel_time_sample(time, 0, simulation.threads, end_ns);
        assert_int_equal(simulation.found[0], cases[i].ticks);
        assert_true(simulation.last_tick_ns < end_ns);
        kernel_time_deinit(time);
    }
}

TEST(what_runs_after_the_last_tick_is_not_called_kernel_time)
{
    struct simulation simulation;
    simulation_init(&simulation);
    for (int64_t start_ns = 0; start_ns < 100 * PERIOD_NS; start_ns += PERIOD_NS) {
        simulation.threads[0] = (struct thread_clock){ 0 };
        kernel_time_enter(&simulation.time, 0, simulation.threads, start_ns);
        assert_int_equal(
            kernel_time_exit(&simulation.time, simulation.threads, start_ns + PERIOD_NS / 4),
            PERIOD_NS / 4);
    }
    assert_int_equal(simulation.found[0], 0);
    kernel_time_deinit(&simulation.time);
}

TEST(a_thread_is_on_one_cpu_at_a_time_though_its_leaving_was_lost)
{
    struct simulation simulation;
    simulation_init(&simulation);
    kernel_time_enter(&simulation.time, 0, simulation.threads, 0);
    kernel_time_enter(&simulation.time, 1, simulation.threads, 50 * PERIOD_NS);
    kernel_time_exit(&simulation.time, simulation.threads, 50 * PERIOD_NS + PERIOD_NS / 4);
    assert_int_equal(simulation.found[0], 0);
    kernel_time_deinit(&simulation.time);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_gets_its_own_kernel_time),
        cmocka_unit_test(a_timer_handed_between_threads_invents_no_kernel_time),
        cmocka_unit_test(only_a_gap_on_the_beat_is_kernel_time),
        cmocka_unit_test(what_runs_after_the_last_tick_is_not_called_kernel_time),
        cmocka_unit_test(a_thread_is_on_one_cpu_at_a_time_though_its_leaving_was_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
