// Regular expressions over subjects' names.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "analysis/subject.h"
#include "fireside/base/units.h"

// A pattern that backtracks without end must not hold a server's thread: one name gets so many
// steps, and all of them so much time.
enum { MAX_STEPS_FOR_A_NAME = 1000000, MAX_SECONDS = 5 };

DEFINE_AUTO(pcre2_code, pcre2_code_free)
DEFINE_AUTO(pcre2_match_data, pcre2_match_data_free)
DEFINE_AUTO(pcre2_match_context, pcre2_match_context_free)

static bool has_capital(const char *pattern)
{
    for (const char *c = pattern; *c; c++) {
        if (*c == '\\' && c[1])
            c++;
        else if (isupper((uint8_t)*c))
            return true;
    }
    return false;
}

struct error *subjects_search(const struct subjects *subjects, const char *pattern, uint8_t *marks)
{
    int code;
    PCRE2_SIZE offset;
    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF;
    AUTO(pcre2_code_free) pcre2_code *regex =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                      options | (has_capital(pattern) ? 0 : PCRE2_CASELESS), &code, &offset, NULL);
    if (!regex) {
        PCRE2_UCHAR reason[160];
        pcre2_get_error_message(code, reason, sizeof reason);
        return error_new(ERROR_USAGE, "not a regular expression: %s, at character %zu", reason,
                         MAX(offset, 1));
    }
    pcre2_jit_compile(regex, PCRE2_JIT_COMPLETE); // Without it, matching is only slower.
    AUTO(pcre2_match_data_free) pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    AUTO(pcre2_match_context_free) pcre2_match_context *limits = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(limits, MAX_STEPS_FOR_A_NAME);
    int64_t deadline = clock_now_ns() + MAX_SECONDS * NS_PER_SECOND;
    for (subject_id s = 1; s < subjects->count; s++) {
        const char *name = subjects->at[s].name;
        int result = pcre2_match(regex, (PCRE2_SPTR)name, strlen(name), 0, 0, match, limits);
        if (result >= 0)
            marks[s] = true;
        if (result < PCRE2_ERROR_NOMATCH || (s % 64 == 0 && clock_now_ns() > deadline))
            return error_new(ERROR_USAGE, "this regular expression takes too long; simplify it");
    }
    return NULL;
}
