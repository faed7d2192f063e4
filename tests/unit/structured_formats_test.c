// What the JSON and protobuf importers keep besides stacks, and how they meet faulty files. Their
// stacks are checked with every other format's, against the fixtures' .expected files.
#include <fcntl.h>

#include "codec/pprof_fields.h"
#include "codec/protobuf.h"
#include "fireside/profile/header.h"
#include "import/import.h"
#include "support/unit.h"

static struct profile *fixture(const char *name)
{
    AUTO(free) char *path = mem_format("tests/fixtures/%s", name);
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct import_options options = import_defaults();
    struct profile *profile = NULL;
    assert_ok(import_fd(fd, &options, &profile));
    return profile;
}

static struct error *import_bytes(struct slice bytes, struct profile **out)
{
    struct import_options options = import_defaults();
    return import_memory(bytes, &options, out);
}

/** JSON is written here with ' for ", to be legible. */
static struct error *import_json(const char *text, struct profile **out)
{
    AUTO(free) char *json = mem_strdup(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return import_bytes(slice_of(json), out);
}

/** "time process/thread module function file:line address", for a sample's innermost frame. */
static char *describe_sample(const struct profile *p, uint32_t sample)
{
    frame_id frame = p->stacks.frame[p->samples.stack[sample]];
    function_id function = p->frames.function[frame];
    thread_id thread = p->samples.thread[sample];
    return mem_format("%ld %ld/%ld:%s %s %s %s:%u 0x%lx+%u%s%s", p->samples.time[sample],
                      p->processes.pid[p->threads.process[thread]], p->threads.tid[thread],
                      profile_text(p, p->threads.name[thread]),
                      profile_text(p, p->modules.path[p->functions.module[function]]),
                      profile_function_name(p, function), profile_text(p, p->frames.file[frame]),
                      p->frames.line[frame], p->frames.address[frame], p->frames.offset[frame],
                      p->frames.inlined[frame] ? " inlined" : "",
                      p->samples.waiting[sample] ? " waiting" : "");
}

TEST(samples_keep_their_times_threads_and_places)
{
    static const struct {
        const char *file;
        uint32_t sample;
        const char *description;
    } cases[] = {
        { "pprof/cpu.pb", 0, "0 0/401:worker /opt/app next_token app.c:4 0x1180+0 inlined" },
        { "pprof/cpu.pb", 1, "0 0/0:tenant=blue /opt/app 0x1234 :0 0x1234+0" },
        { "cpuprofile/flat.cpuprofile", 0, "0 0/0:  parse file:///app.js:14 0x0+0" },
        { "cpuprofile/flat.cpuprofile", 2, "2000000 0/0:  (anonymous) file:///app.js:1 0x0+0" },
        { "cpuprofile/flat.cpuprofile", 3, "3000000 0/0:  (idle) :0 0x0+0 waiting" },
        { "cpuprofile/nested.cpuprofile", 1, "1000000 0/0:  emit app.js:8 0x0+0" },
        { "speedscope/threads.json", 2, "20000000 0/0:main  emit :0 0x0+0" },
        { "speedscope/threads.json", 5, "2000000 0/0:worker  parse :0 0x0+0" },
        { "trace-event/open-array.json", 1, "2000 0/0:loop  parse :0 0x0+0" },
        { "trace-event/devtools.json", 2, "200000 4/1:Renderer (sampled)  draw app.js:5 0x0+0" },
        { "firefox/gecko.json", 0, "4500000 0/0:Content  (root) :0 0x0+0" },
        { "firefox/gecko.json", 1, "0 10/10:GeckoMain /lib/libxul.so 0x10 :0 0x10+0" },
        { "firefox/gecko.json", 2,
          "1000000 10/10:GeckoMain  draw https://example.com/app.js:12 0x0+0" },
        { "firefox/thread-tables.json", 0, "0 7/7:app /opt/app parse app.c:4 0x1130+16 inlined" },
        { "firefox/thread-tables.json", 1, "500000 7/7:app /opt/app 0x1234 :0 0x1234+0 waiting" },
        { "firefox/shared-tables.json", 0, "0 7/7:one /opt/app parse app.c:0 0x1130+0 inlined" },
        { "firefox/shared-tables.json", 1, "1500000 7/7:one  label :0 0x0+0" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(profile_release) struct profile *profile = fixture(cases[i].file);
        AUTO(free) char *description = describe_sample(profile, cases[i].sample);
        assert_string_equal(description, cases[i].description);
    }
}

TEST(intervals_sample_counts_spans_and_calls_are_kept_where_known)
{
    static const struct {
        const char *file;
        int64_t interval_ns, samples, span_ns, calls;
    } cases[] = {
        { "pprof/cpu.pb", 10000000, 6, 0, 0 },
        { "cpuprofile/flat.cpuprofile", 1000000, 5, 0, 0 },
        { "speedscope/threads.json", 0, 0, 0, 0 },
        { "trace-event/callees-first.json", 0, 0, 20000, 6 },
        { "trace-event/devtools.json", 100000, 0, 300000, 1 },
        { "trace-event/stack-frames.json", 1000000, 3, 0, 0 },
        { "firefox/gecko.json", 1000000, 4, 1500000, 0 },
        { "firefox/thread-tables.json", 500000, 6, 1000000, 0 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(profile_release) struct profile *p = fixture(cases[i].file);
        metric_id counts = profile_counts_metric(p, p->default_metric);
        int64_t calls = 0;
        for (uint32_t row = 0; row < p->tallies.count; row++)
            calls += p->tallies.calls[row];
        assert_int_equal(header_integer(p, "interval_ns"), cases[i].interval_ns);
        assert_int_equal(counts == METRIC_NONE ? 0 : profile_metric_total(p, counts),
                         cases[i].samples);
        assert_int_equal(p->spans.count ? p->spans.duration[0] : 0, cases[i].span_ns);
        assert_int_equal(calls, cases[i].calls);
    }
}

#define NODE(id, name, rest) "{'id':" #id ",'callFrame':{'functionName':'" name "'}" rest "}"
#define EVENT(phase, name, ts) "{'ph':'" #phase "','name':'" name "','ts':" #ts "}"
#define WHOLE(name, ts, dur) "{'ph':'X','name':'" name "','ts':" #ts ",'dur':" #dur "}"
#define SAMPLED(rest) "{'shared':{'frames':[{'name':'a'}]},'profiles':[{" rest "}]}"

TEST(faulty_files_give_what_they_have_and_say_so)
{
    static const struct {
        const char *json, *stacks, *warning;
    } cases[] = {
        { "{'nodes':[" NODE(1, "a", ",'hitCount':2") "]}", "a 2\n", NULL },
        { "{'profile':{'nodes':[" NODE(1, "a", "") "],'samples':['1']}}", "a 1\n", NULL },
        { "{'nodes':[" NODE(1, "a", "") "],'samples':[1,9,null]}", "[unknown] 2\na 1\n",
          "defines them: 2" },
        { "{'nodes':[" NODE(1, "a", ",'parent':2") "," NODE(2, "b",
                                                            ",'parent':1") "],'samples':[1]}",
          "b;a 1\n", "defines them: 1" },
        { "{'nodes':[" NODE(1, "a", "") "],'samples':[1,1,1", "a 2\n", "cut short" },
        { "{'nodes':[" NODE(1, "a", "") "],'samples':[1]}\n$ exit", "a 1\n",
          "from line 2, was left out" },
        { SAMPLED("'samples':[[0],[0]],'weights':[3]"), "a 3\n",
          "missing, or the weight negative: 1" },
        { SAMPLED("'samples':[[0],[0]],'weights':[-1,2]"), "a 2\n",
          "missing, or the weight negative: 1" },
        { SAMPLED("'samples':[[0],[0]],'unit':'seconds'"), "a 2\n", NULL },
        { SAMPLED("'samples':[[0],[0]],'weights':[0.25,1]"), "a 125\n", NULL },
        { SAMPLED("'samples':[[0,5]],'weights':[1]"), "a;[unknown] 1\n", "defines them: 1" },
        { "[" WHOLE("a", 0, 1) ",]", "a 1000\n", NULL },
        { "[" WHOLE("a", 0, 1) ",{'ph':'X", "a 1000\n", "cut short" },
        { "[" WHOLE("a", 0, 2) "," WHOLE("b", 0, 2) "]", "a;b 2000\n", NULL },
        { "[" WHOLE("a", 0, 10) "," WHOLE("b", 9.5, 10) "]", "a 9500\nb 10000\n", NULL },
        { "[" WHOLE("a", 0, 10) "," WHOLE("b", 2, 11) "]", "a 2000\na;b 11000\n", "overlap" },
        { "[" EVENT(X, "a", 0) "," WHOLE("b", 1, 2) "]", "a 1000\na;b 2000\n", "never end" },
        { "[" EVENT(E, "a", 0) "," WHOLE("b", 1, 2) "]", "b 2000\n", "never began" },
        { "[" EVENT(E, "b", 3) "," EVENT(B, "a", 0) "," EVENT(B, "b", 1) "," EVENT(E, "a", 1) "]",
          "a 1000\nb 2000\n", NULL },
        { "[{'ph':'X','dur':1}," WHOLE("b", 1, 2) "]", "b 2000\n", "have no \"ts\": 1" },
        { "[" EVENT(b, "a", 0) "," EVENT(b, "b", 1) "," EVENT(e, "b", 2) "," EVENT(e, "a", 4) "]",
          "a 3000\na;b 1000\n", NULL },
        { "{'meta':{'interval':1},'threads':[{'samples':{'stack':[null],'weight':[0.25]}}]}", "",
          "rounded to whole numbers: 1" },
        { "{'traceEvents':[]}", "", "empty" },
        { "{'meta':{'interval':1},'threads':[{'samples':{'stack':[4]}}]}", "[unknown] 1\n",
          "defines them: 1" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(profile_release) struct profile *profile = NULL;
        assert_ok(error_wrap(import_json(cases[i].json, &profile), "%s", cases[i].json));
        AUTO(free) char *stacks = text_of_profile(profile, profile->default_metric);
        assert_string_equal(stacks, cases[i].stacks);
        const char *warning = header_warning(profile, 0);
        if (cases[i].warning ? !warning || !strstr(warning, cases[i].warning) : warning != NULL)
            fail_msg("%s: the warning is: %s", cases[i].json, warning ? warning : "none");
    }
}

TEST(unreadable_files_are_refused_by_cause)
{
    static const struct {
        const char *json, *message;
    } cases[] = {
        { "{'nodes':[" NODE(true, "a", "") "]}", "line 1, column 17: expected a number" },
        { "{'samples':[1],'startTime':0}", "samples and no \"nodes\"" },
        { "[\n" WHOLE("a", 1e30, 1) "]", "line 2, column 31: the number is too large" },
        { SAMPLED("'samples':[[0]],'weights':[1e30]"), "passes 2^62" },
        { "{'meta':{'interval':1},'threads':[{'samples':[]}]}", "before version 3" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(import_json(cases[i].json, &(struct profile *){ NULL }), cases[i].message);
}

TEST(each_moment_of_a_trace_is_counted_once_however_events_overlap)
{
    enum { LENGTH = 200 };
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        AUTO(sink_deinit) struct sink trace = { 0 };
        bool is_covered[2 * LENGTH] = { false };
        for (uint32_t i = 0, count = 1 + random_below(&seed, 20); i < count; i++) {
            uint32_t start = random_below(&seed, LENGTH), length = random_below(&seed, LENGTH / 4);
            sink_printf(&trace, "%c{\"ph\":\"X\",\"name\":\"f%u\",\"ts\":%u,\"dur\":%u}",
                        i ? ',' : '[', i % 3, start, length);
            memset(is_covered + start, true, length);
        }
        int64_t covered_ns = 0;
        for (size_t i = 0; i < COUNT_OF(is_covered); i++)
            covered_ns += is_covered[i] ? 1000 : 0;
        AUTO(profile_release) struct profile *profile = NULL;
        assert_ok(import_bytes(sink_contents(&trace), &profile));
        assert_int_equal(profile_metric_total(profile, 0), covered_ns);
    }
}

TEST(a_nested_cpuprofile_may_be_as_deep_as_the_limit)
{
    for (int depth = PROFILE_MAX_DEPTH; depth <= PROFILE_MAX_DEPTH + 1; depth++) {
        AUTO(sink_deinit) struct sink text = { 0 };
        sink_text(&text, "{\"head\":");
        for (int i = 0; i < depth; i++)
            sink_text(&text, "{\"children\":[");
        for (int i = 0; i < depth; i++)
            sink_text(&text, i ? "]}" : "],\"hitCount\":1}");
        sink_char(&text, '}');
        AUTO(profile_release) struct profile *profile = NULL;
        struct error *error = import_bytes(sink_contents(&text), &profile);
        if (depth > PROFILE_MAX_DEPTH)
            assert_fails(error, "--max-depth");
        else
            assert_ok(error);
    }
}

TEST(protobuf_fields_are_read_back_and_never_from_a_part)
{
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        uint32_t number = 1 + random_below(&seed, 1 << 20);
        uint64_t value = (hash_u64(seed) | UINT64_C(1) << 63) >> random_below(&seed, 64);
        AUTO(sink_deinit) struct sink inner = { 0 };
        AUTO(sink_deinit) struct sink outer = { 0 };
        protobuf_write_integer(&inner, number, value);
        protobuf_write_nested(&outer, number, &inner);
        struct slice bytes = sink_contents(&outer),
                     part = slice_head(bytes, random_below(&seed, bytes.length));
        struct protobuf_field message, field;
        assert_false(protobuf_take_field(&part, &message));
        assert_true(protobuf_take_field(&bytes, &message) &&
                    protobuf_take_field(&message.bytes, &field));
        assert_true(field.number == number && field.value == value && !bytes.length);
    }
}

TEST(pprof_keeps_negative_values_apart_and_honours_its_default)
{
    static const char *const strings[] = { "", "alloc", "bytes", "inuse" };
    static const int64_t values[][2] = { { 8, 1 }, { -5, 1 } };
    AUTO(sink_deinit) struct sink file = { 0 };
    AUTO(sink_deinit) struct sink part = { 0 };
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        protobuf_write_bytes(&file, PROFILE_STRING, slice_of(strings[i]));
    protobuf_write_integer(&file, PROFILE_DEFAULT_TYPE, 1);
    for (size_t i = 0; i < 2; i++) {
        protobuf_write_integer(&part, TYPE_NAME, 1 + 2 * i);
        protobuf_write_integer(&part, TYPE_UNIT, 2);
        protobuf_write_nested(&file, PROFILE_SAMPLE_TYPE, &part);
        protobuf_write_integer(&part, SAMPLE_VALUE, (uint64_t)values[i][0]);
        protobuf_write_integer(&part, SAMPLE_VALUE, (uint64_t)values[i][1]);
        protobuf_write_nested(&file, PROFILE_SAMPLE, &part);
    }
    AUTO(profile_release) struct profile *p = NULL;
    assert_ok(import_bytes(sink_contents(&file), &p));
    assert_string_equal(profile_metric_name(p, p->default_metric), "alloc");
    assert_int_equal(profile_metric_total(p, p->default_metric), 8);
    assert_int_equal(profile_metric_total(p, profile_find_metric(p, "alloc_negative")), 5);
    assert_non_null(strstr(header_warning(p, 0), "negative values"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_keep_their_times_threads_and_places),
        cmocka_unit_test(intervals_sample_counts_spans_and_calls_are_kept_where_known),
        cmocka_unit_test(faulty_files_give_what_they_have_and_say_so),
        cmocka_unit_test(unreadable_files_are_refused_by_cause),
        cmocka_unit_test(each_moment_of_a_trace_is_counted_once_however_events_overlap),
        cmocka_unit_test(a_nested_cpuprofile_may_be_as_deep_as_the_limit),
        cmocka_unit_test(protobuf_fields_are_read_back_and_never_from_a_part),
        cmocka_unit_test(pprof_keeps_negative_values_apart_and_honours_its_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
