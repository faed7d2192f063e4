// The server's small parts: addresses, names and the cache of answers.
#include "http/answer_cache.h"
#include "http/listener.h"
#include "store/naming.h"
#include "support/unit.h"

TEST(only_loopback_names_are_loopback)
{
    static const struct {
        const char *url;
        bool is_loopback;
    } cases[] = {
        { "http://LOCALHOST:1/a:b", true },
        { "http://app.localhost", true },
        { "http://127.8.0.1?x", true },
        { "https://[::1]:443", true },
        { "http://localhost.example", false },
        { "http://notlocalhost", false },
        { "http://128.0.0.1", false },
        { "http://[::]", false },
        { "null", false },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(host_is_loopback(authority_host(url_authority(cases[i].url))),
                         cases[i].is_loopback);
}

TEST(a_port_is_ours_only_while_we_listen_on_it)
{
    struct listener listener = LISTENER_NONE;
    assert_ok(listener_open("localhost:0", false, &listener));
    assert_string_equal(listener.host, "127.0.0.1");
    assert_true(port_is_ours(listener.port));
    assert_false(port_is_ours(0));
    listener_deinit(&listener);
}

TEST(a_profile_with_no_name_takes_its_title_or_its_program)
{
    static const struct {
        const char *summary, *name;
    } cases[] = {
        { "{\"title\": \"run 4\", \"command\": \"./app\"}", "run 4" },
        { "{\"command\": \"/usr/bin/python3 tools/job.py\"}", "python3" },
        { "{\"command\": \"'/opt/My App/my app' -v\"}", "my app" },
        { "{\"title\": \" \"}", "profile" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(json_decref) json_t *summary = json_loads(cases[i].summary, 0, NULL);
        AUTO(free) char *name = name_from_summary(summary);
        assert_string_equal(name, cases[i].name);
    }
}

TEST(the_cache_gives_a_key_its_own_answer_and_keeps_to_its_budget)
{
    enum { KEYS = 300, BUDGET = 4000 };
    struct answer_cache *cache = answer_cache_create(BUDGET);
    uint64_t seed = 1;
    for (int step = 0; step < 3000; step++) {
        AUTO(free) char *key = mem_format("%u", random_below(&seed, KEYS));
        AUTO(free) char *answer = mem_format("%0100d%s", 0, key);
        AUTO(sink_deinit) struct sink found = { 0 };
        if (!answer_cache_get(cache, key, &found)) {
            answer_cache_put(cache, key, slice_of(answer));
            assert_true(answer_cache_get(cache, key, &found));
        }
        assert_true(slice_is(sink_contents(&found), answer));
    }
    AUTO(sink_deinit) struct sink everything = { 0 };
    for (int number = 0; number < KEYS; number++) {
        AUTO(free) char *key = mem_format("%d", number);
        answer_cache_get(cache, key, &everything);
    }
    assert_in_range(everything.length, BUDGET / 2, BUDGET);
    answer_cache_destroy(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_loopback_names_are_loopback),
        cmocka_unit_test(a_port_is_ours_only_while_we_listen_on_it),
        cmocka_unit_test(a_profile_with_no_name_takes_its_title_or_its_program),
        cmocka_unit_test(the_cache_gives_a_key_its_own_answer_and_keeps_to_its_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
