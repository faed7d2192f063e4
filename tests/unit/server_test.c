// The server's small parts: addresses and names.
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_loopback_names_are_loopback),
        cmocka_unit_test(a_port_is_ours_only_while_we_listen_on_it),
        cmocka_unit_test(a_profile_with_no_name_takes_its_title_or_its_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
