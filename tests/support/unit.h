// What every cmocka test includes.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "fireside/base/map.h"
#include "fireside/profile/profile.h"

/** Defines a test that needs no state. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

/** Fails the test with the error's message, if there is one. */
#define assert_ok(expression)                                                                      \
    do {                                                                                           \
        struct error *unexpected_ = (expression);                                                  \
        if (unexpected_)                                                                           \
            fail_msg("%s", unexpected_->message);                                                  \
    } while (0)

/** Fails the test unless there is an error and its message holds `text`. Frees the error. */
#define assert_fails(expression, text)                                                             \
    do {                                                                                           \
        struct error *expected_ = (expression);                                                    \
        if (!expected_ || !strstr(expected_->message, (text)))                                     \
            fail_msg("expected \"%s\", got: %s", (text), expected_ ? expected_->message : "none"); \
        error_free(expected_);                                                                     \
    } while (0)

/** The next number below `bound` from a seeded generator. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    return (uint32_t)(hash_u64(*seed += 0x9e3779b97f4a7c15U) % bound);
}

/** A profile of the metric "samples" from lines of "a;b;c COUNT". */
struct profile *profile_of_text(const char *folded);
/** Its stacks as sorted, summed lines of "a;b;c WEIGHT", leaving out zeros. The caller frees it. */
char *text_of_profile(const struct profile *profile, metric_id metric);
