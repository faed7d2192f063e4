// What the text importers keep beyond their stacks, which fixtures_test.c checks.
#include "fireside/base/sink.h"
#include "fireside/base/units.h"
#include "fireside/profile/header.h"
#include "support/importing.h"

/** The first frame of the function that has a place on some stack. */
static frame_id frame_of(const struct profile *profile, const char *name)
{
    function_id function = function_named(profile, name);
    for (stack_id stack = 1; stack < profile->stacks.count; stack++)
        if (profile->stacks.function[stack] == function)
            return profile->stacks.frame[stack];
    fail_msg("%s is on no stack", name);
    return 0;
}

/** "module file:line +offset @address flags" */
static void assert_frame(const struct profile *profile, const char *name, const char *expected)
{
    const struct frame_table *frames = &profile->frames;
    frame_id frame = frame_of(profile, name);
    function_id function = frames->function[frame];
    uint8_t flags = profile->functions.flags[function];
    AUTO(free) char *actual = mem_format(
        "%s %s:%u +%u @%lx%s%s%s",
        profile_text(profile, profile->modules.path[profile->functions.module[function]]),
        profile_text(profile, frames->file[frame]), frames->line[frame], frames->offset[frame],
        frames->address[frame], flags & FUNCTION_KERNEL ? " kernel" : "",
        flags & FUNCTION_JIT ? " jit" : "", frames->inlined[frame] ? " inlined" : "");
    assert_string_equal(actual, expected);
}

/** Each thread as "process pid/tid name". */
static void assert_threads(const struct profile *profile, const char *expected)
{
    const struct thread_table *threads = &profile->threads;
    AUTO(sink_deinit) struct sink text = { 0 };
    for (thread_id id = 1; id < threads->count; id++)
        sink_printf(&text, "%s %ld/%ld %s\n",
                    profile_text(profile, profile->processes.name[threads->process[id]]),
                    profile->processes.pid[threads->process[id]], threads->tid[id],
                    profile_text(profile, threads->name[id]));
    AUTO(free) char *actual = sink_take_string(&text);
    assert_string_equal(actual, expected);
}

TEST(sample_keeps_threads_images_offsets_and_lines)
{
    AUTO(profile_release) struct profile *profile = imported_fixture("sample/editor.txt");
    assert_threads(profile, "Text Editor 412/7001 com.apple.main-thread\nText Editor 412/7002 "
                            "render pool 2\nText Editor 412/7003 \n");
    assert_frame(
        profile, "main",
        "/Applications/Text Editor.app/Contents/MacOS/Text Editor main.cc:12 +40 @100003f28");
    assert_frame(profile, "-[Buffer(Search) find:]", "Editor Kit (Core) :0 +12 @1001a000c");
    module_id module = profile->functions.module[function_named(profile, "main")];
    assert_string_equal(profile_text(profile, profile->modules.build_id[module]),
                        "0a1b2c3d00004000800000000000abcd");
    assert_int_equal(header_integer(profile, "interval_ns"), 2 * NS_PER_MS);
    assert_string_equal(header_text(profile, "start"), "2024-03-06T00:30:00Z");
}

TEST(a_spindump_timeline_puts_each_sample_at_its_tick)
{
    AUTO(profile_release) struct profile *profile = imported_fixture("spindump/timeline.txt");
    assert_threads(profile, "Editor 412/7001 com.apple.main-thread\nHelper 87/705 io queue\n");
    assert_frame(profile, "main",
                 "/Applications/Editor.app/Contents/MacOS/Editor main.swift:12 +40 @100003f28");
    assert_true(profile->functions.flags[function_named(profile, "kernel.release.t6000+0x1000")] &
                FUNCTION_KERNEL);
    char leaves[] = "..........", states[] = "..........";
    const struct sample_table *samples = &profile->samples;
    for (uint32_t i = 0; i < samples->count; i++) {
        if (samples->thread[i] != 1)
            continue;
        int64_t tick = samples->time[i] / (100 * NS_PER_MS);
        assert_in_range(tick, 0, 9);
        leaves[tick] = *profile_function_name(profile, profile->stacks.function[samples->stack[i]]);
        states[tick] = samples->waiting[i] ? 'w' : 'r';
    }
    assert_true(profile->has_times);
    assert_string_equal(leaves, "cccmmkkkkc");
    assert_string_equal(states, "rrrwwwwwwr");
}

TEST(perf_keeps_threads_times_events_and_kinds)
{
    AUTO(profile_release) struct profile *profile = imported_fixture("perf/two-events.txt");
    assert_threads(profile,
                   "app 4100/4100 app\napp 4100/4107 IO Worker 12\napp 4100/4108 [ET_NET 0]\n");
    assert_frame(profile, "main", "/opt/my app/app :0 +23 @1242");
    assert_frame(profile, "asm_exc_page_fault", "[kernel.kallsyms] :0 +7 @ffffffff81000a67 kernel");
    assert_frame(profile, "pump", "[JIT app cache] /srv/a.js:3 +0 @7f3a00e00040 jit");
    assert_int_equal(profile->samples.time[0], 0);
    assert_int_equal(profile->samples.time[2], 1500 * NS_PER_US);
    assert_int_equal(header_integer(profile, "interval_ns"), NS_PER_MS);
    assert_int_equal(header_integer(profile, "lost_samples"), 7);
    assert_string_equal(header_text(profile, "host"), "builder");
    metric_id clock = profile_find_metric(profile, "cpu-clock:u");
    assert_string_equal(profile_metric_unit(profile, clock), UNIT_NANOSECONDS);
    assert_int_equal(profile_counts_metric(profile, clock), profile->default_metric);

    AUTO(profile_release) struct profile *lines = imported_fixture("perf/source-lines.txt");
    assert_frame(lines, "odd", "/opt/app app.c:7 +27 @1181");
    assert_frame(lines, "spin", "/opt/app spin.h:3 +27 @1181 inlined");
}

TEST(perf_with_more_events_than_metrics_loses_no_record)
{
    enum { EVENTS = 2 * PROFILE_MAX_METRICS };
    AUTO(sink_deinit) struct sink text = { 0 };
    for (int i = 0; i < EVENTS; i++)
        sink_printf(&text, "app 1 1.%06d: syscalls:call_%d: fd: 3\n\t1 f (/app)\n", i, i);
    AUTO(profile_release) struct profile *profile = imported(sink_contents(&text));
    int64_t records = 0;
    for (metric_id metric = 1; metric < profile->metric_count; metric++)
        records += profile_metric_total(profile, metric);
    assert_int_equal(records, EVENTS);
    assert_warning(profile, "'other events'");
}

TEST(perf_stacks_that_echo_the_one_before_stay_right)
{
    AUTO(sink_deinit) struct sink script = { 0 };
    AUTO(sink_deinit) struct sink folded = { 0 };
    uint32_t path[12], depth = 0, lines = 0;
    for (uint64_t seed = 0, record = 0; record < 2000; record++) {
        depth = random_below(&seed, depth + 1);
        for (uint32_t wanted = 1 + random_below(&seed, COUNT_OF(path)); depth < wanted;)
            path[depth++] = random_below(&seed, 3) * 5;
        sink_text(&script, "app 1 1.0: cycles:\n");
        for (uint32_t i = 0; i < depth; i++) {
            sink_printf(&script, "\t1 f%u (/app)\n", path[depth - 1 - i]);
            sink_printf(&folded, "f%u%s", path[i], i + 1 < depth ? ";" : " 1\n");
        }
        lines += 1 + depth;
    }
    sink_text(&script, "stray text\n");
    AUTO(profile_release) struct profile *plain = imported(sink_contents(&folded));
    AUTO(free) char *expected = text_of_profile(plain, 0);
    AUTO(profile_release) struct profile *profile = imported(sink_contents(&script));
    assert_stacks(profile, expected);
    AUTO(free) char *place = mem_format("line %u:", lines + 1);
    assert_warning(profile, place);
}

TEST(instruments_rows_name_processes_and_threads)
{
    AUTO(profile_release) struct profile *profile =
        imported_fixture("instruments/time-profile.txt");
    assert_threads(
        profile,
        "Editor 412/0 \nEditor 412/7001 Main Thread\nEditor 412/7002 _dispatch_worker_thread\n");
}

TEST(rough_files_give_what_they_have_and_say_what_is_wrong)
{
    static const struct {
        const char *input, *stacks, *warning;
    } cases[] = {
        // A decimal comma.
        { "Weight\tSelf Weight\t\tSymbol Name\n1,50\u00a0s  100,0\u00a0%\t1,50 s\t \tmain\n",
          "main 1500000000\n", NULL },
        { "Each sample counts as 0,01 seconds.\n time   seconds   seconds    calls  ms/call  "
          "ms/call  name\n100,00  0,25  0,25  2  125,00  125,00  scan\n",
          "scan 250000000\n", NULL },
        { "app 1 50,000100: cycles:\n\t1 f (/app)\n", "f 1\n", NULL },
        // Cut short.
        { "Call graph:\n 9 Thread_1\n + 9 a  (in x) + 1  [0x1]\n +   5 b  (in x) + 1  [0x2]\n",
          "a 4\na;b 5\n", "cut short" },
        { "Call graph:\n 9 Thread_1\n   9 a  (in x) + 1  [0x1]\n     9 long_na", "a 9\n",
          "cut short" },
        { "Steps: 9 (1ms sampling interval)\n  Thread 0x1  9 samples (1-9)\n  9  a + 1 (x + 1) "
          "[0x1]\n",
          "a 9\n", "cut short" },
        { "app 1 1.0: cycles:\n\t1 f (/app)\n\napp 1 2.0: cycles:\n\t1 f (/app)\n\t2 ma",
          "[cut];f 1\nf 1\n", "cut short" },
        { "app 1 1.0: cycles:\n\t1 f (/app)\n\napp 1 2", "f 1\n", "cut short" },
        { "creator: callgrind-3.19.0\nevents: Ir\nfn=a\n1 20\n2 3", "a 20\n", "cut short" },
        { "index % time    self  children    called     name\n[1]  100.0  0.10  0.20   main [1]\n",
          "main 100000000\n", "cut short" },
        { "    app`f\n      3\n\n    app`g\n", "f 3\n", "cut short" },
        { "@[\n    f+1\n]: 3\n@[\n    g+1\n", "f 3\n", "cut short" },
        { "Call graph:\n 9 Thread_1\n   9 a\nBinary Images:\n 0x1 - 0x2 libz.dylib (1) <AB> "
          "/usr/lib/li",
          "a 9\n", "cut short" },
        { "app 1 1.0: cycles:\n\t1 f (/app)\n\t   ", "[cut];f 1\n", "cut short" },
        { "app 1 1.0: cycles:\n\t1 f (/app)\n\napp 1 2.0: cyc", "f 1\n", "cut short" },
        { "events: Ticks\nfn=a\n1 20\nfn=lo", "a 20\n", "cut short" },
        { " % cumulative self self total\n time seconds seconds calls ms/call ms/call name\n 60.0 "
          "0.06 0.06 sca",
          "sca 60000000\n", "cut short" },
        { "Weight\tSelf Weight\t\tSymbol Name\n9 ms\t1 ms\t \ta\n5 ms\t5 ms\t \t b\n",
          "a 1000000\na;b 5000000\n", "cut short" },
        // A line that does not belong.
        { "Call graph:\n 9 Thread_1\n   9 a\n<snip>\n     5 b\n", "a 4\na;b 5\n",
          "line 4: expected a count" },
        { "Call graph:\n 9 Thread_1\n   9 a\n     12 b\n", "a;b 12\n", "outweigh their parent" },
        { "app 1 1.0: cycles:\n\t1 f (/app)\nFailed to open /lib/x.so\n\t2 main (/app)\n",
          "main;f 1\n", "line 3: expected a sample" },
        { "app 1 1.0: cycles:\n\t1 f (/app)\n\napp 1 2.x\n\t2 g (/app)\n", "f 1\ng 1\n",
          "line 4: expected a sample" },
        { "events: Ir\nfn=a\n1 20\n2 x\n3 1 1\n", "a 20\n",
          "2 lines that could not be read: line 4" },
        { "events: Ir\nfn=a\n1 20\ntotals: 25\n", "a 20\n", "'totals:' line says 25" },
        { "events: Bytes\nfn=a\n1 20\nfn=b\n1 -8\n", "a 20\n", "negative costs of Bytes" },
        { "Weight\tSelf Weight\t\tSymbol Name\n2 ms\t2 ms\t \ta\n2 parsecs\t0\t \tb\n",
          "a 2000000\n", "line 3: expected a weight" },
        // Valid, and empty.
        { "CPU     ID                    FUNCTION:NAME\n  0  64091    :tick-60s\n", "",
          "the profile is empty" },
        { "Attaching 1 probe...\n^C\n", "", "the profile is empty" },
        { "# ========\n# captured on : today\n# ========\n", "", "the profile is empty" },
        { "Weight\tSelf Weight\t\tSymbol Name\n", "", "the profile is empty" },
        // Dialects.
        { "java 19 cycles:\nffffffff8103d0ca idle ([kernel.kallsyms])\n7f722d12e1d4 LBusy;::main "
          "(/tmp/perf-1.map)\n",
          "LBusy;::main;idle 1\n", NULL },
        { "Running Time,Self,,Symbol Name\n3.0ms  100.0%,1, ,main\n2.0ms   66.6%,2, ,\" add(int, "
          "int)\"\n",
          "main 1000000\nmain;add(int, int) 2000000\n", NULL },
        { "  Thread 0x1  2 samples (1-2)\n  2  a + 1 (x + 1) [0x1]\n  Thread <multiple>  3 samples "
          "(1-3)  priority 4\n  3  b + 1 (x + 9) [0x9]\n  Binary Images:\n",
          "a 2\nb 3\n", NULL },
        { "events: Ir\nfn=(1) a\n1 2\nfn=(1) b\n1 3\nfn=(1)\n2 4\n", "a 2\nb 7\n", NULL },
        { "\n\t            11a5 odd\n\t            11a5 odd\n\n\n\t            1243 main\n",
          "main 1\nodd;odd 1\n", NULL },
        { "x  7 [000] 1.5: 1 cycles:\n        b3cea6c4\tLock::unlock() (/lib/libc.so)\n",
          "Lock::unlock() 1\n", NULL },
        { "    app`f\n  bash        4\n\n  unix`idle       2\n", "bash;f 4\nidle 2\n", NULL },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(profile_release) struct profile *profile = imported(slice_of(cases[i].input));
        assert_stacks(profile, cases[i].stacks);
        assert_warning(profile, cases[i].warning);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sample_keeps_threads_images_offsets_and_lines),
        cmocka_unit_test(a_spindump_timeline_puts_each_sample_at_its_tick),
        cmocka_unit_test(perf_keeps_threads_times_events_and_kinds),
        cmocka_unit_test(perf_with_more_events_than_metrics_loses_no_record),
        cmocka_unit_test(perf_stacks_that_echo_the_one_before_stay_right),
        cmocka_unit_test(instruments_rows_name_processes_and_threads),
        cmocka_unit_test(rough_files_give_what_they_have_and_say_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
