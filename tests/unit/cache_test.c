// The LRU cache.
#include "fireside/base/cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support/unit.h"

enum { VALUE_BYTES = 1000, ROOM_FOR_THREE = 3500 };
static atomic_int creations, alive;

static struct error *create(const void *key, void **value, size_t *bytes)
{
    creations++;
    if (strcmp(key, "bad") == 0)
        return error_new(ERROR_USAGE, "bad");
    if (strcmp(key, "slow") == 0)
        usleep(20000);
    alive++;
    *value = mem_strdup(key);
    *bytes = VALUE_BYTES;
    return NULL;
}

static void *retain(void *value)
{
    return mem_strdup(value);
}

static void release(void *value)
{
    alive--;
    free(value);
}

static bool is_stale(const void *value)
{
    return strcmp(value, "stale") == 0;
}

static const struct cache_kind texts = { create, retain, release, is_stale },
                               others = { create, retain, release, NULL };

static bool is_hit(struct cache *cache, const struct cache_kind *kind, const char *key)
{
    int before = creations;
    AUTO(free) char *value = NULL;
    assert_ok(cache_get(cache, kind, key, key, &value));
    assert_string_equal(value, key);
    return creations == before;
}

TEST(the_least_recently_used_value_goes_first)
{
    static const char keys[] = "abcadacb", hits[] = "---+-++-";
    AUTO(cache_destroy) struct cache *cache = cache_create(ROOM_FOR_THREE);
    for (size_t i = 0; keys[i]; i++) {
        assert_int_equal(is_hit(cache, &texts, (char[]){ keys[i], 0 }), hits[i] == '+');
        assert_true(alive <= 3);
    }
}

TEST(the_newest_of_each_kind_stays_past_the_budget)
{
    AUTO(cache_destroy) struct cache *cache = cache_create(1);
    assert_false(is_hit(cache, &texts, "a"));
    assert_false(is_hit(cache, &others, "a"));
    assert_false(is_hit(cache, &others, "b"));
    assert_true(is_hit(cache, &texts, "a"));
    assert_int_equal(alive, 2);
}

TEST(what_failed_went_stale_or_was_forgotten_is_created_again)
{
    AUTO(cache_destroy) struct cache *cache = cache_create(ROOM_FOR_THREE);
    for (int round = 0; round < 2; round++) {
        char *value = NULL;
        AUTO(error_free) struct error *error = cache_get(cache, &texts, "bad", "bad", &value);
        assert_non_null(error);
        assert_false(is_hit(cache, &texts, "stale"));
        assert_false(is_hit(cache, &texts, "one of two"));
        assert_int_equal(is_hit(cache, &texts, "kept"), round);
        assert_false(is_hit(NULL, &texts, "kept"));
        cache_forget(cache, " of ");
        assert_int_equal(alive, 2);
    }
}

static void *ask_slowly(void *cache)
{
    char *value = NULL;
    error_free(cache_get(cache, &texts, "slow", "slow", &value));
    return value;
}

TEST(threads_that_want_one_key_create_it_once)
{
    AUTO(cache_destroy) struct cache *cache = cache_create(ROOM_FOR_THREE);
    pthread_t threads[8];
    creations = 0;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, ask_slowly, cache);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        AUTO(free) void *value = NULL;
        pthread_join(threads[i], &value);
        assert_string_equal(value, "slow");
    }
    assert_int_equal(creations, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_recently_used_value_goes_first),
        cmocka_unit_test(the_newest_of_each_kind_stays_past_the_budget),
        cmocka_unit_test(what_failed_went_stale_or_was_forgotten_is_created_again),
        cmocka_unit_test(threads_that_want_one_key_create_it_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
