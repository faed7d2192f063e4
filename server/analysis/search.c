#include "analysis/search.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <fnmatch.h>
#include <pcre2.h>

#include "fireside/base/units.h"

// A pattern that backtracks without end must not hold a server's thread: one name gets so many
// steps, and all of them so much time.
enum { MAX_STEPS_FOR_A_NAME = 1000000, MAX_SECONDS = 5 };

enum field { IN_NAMES = 1, IN_PATHS = 2 };
enum reading { AS_TEXT, AS_GLOB, AS_REGEX };

struct search {
    const struct subjects *subjects;
    uint8_t *marks;
    const char *text;
    bool minds_case;
    bool has_found;

    pcre2_code *regex; // Compiled when first needed.
    pcre2_match_data *match;
    pcre2_match_context *limits;
    bool is_too_slow;
};

static void search_deinit(struct search *search)
{
    pcre2_code_free(search->regex);
    pcre2_match_data_free(search->match);
    pcre2_match_context_free(search->limits);
}
DEFINE_AUTO_IN_PLACE(struct search, search_deinit)

static struct search search_for(const struct subjects *subjects, const char *text, uint8_t *marks)
{
    bool has_capital = false;
    for (const char *c = text; *c; c++) {
        if (*c == '\\' && c[1])
            c++;
        else
            has_capital |= isupper((uint8_t)*c) != 0;
    }
    return (struct search){ .subjects = subjects, .marks = marks, .text = text, has_capital };
}

static struct error *compile(struct search *search)
{
    int code;
    PCRE2_SIZE offset;
    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF;
    search->regex =
        pcre2_compile((PCRE2_SPTR)search->text, PCRE2_ZERO_TERMINATED,
                      options | (search->minds_case ? 0 : PCRE2_CASELESS), &code, &offset, NULL);
    if (!search->regex) {
        PCRE2_UCHAR reason[160];
        pcre2_get_error_message(code, reason, sizeof reason);
        return error_new(ERROR_USAGE, "not a regular expression: %s, at character %zu", reason,
                         MAX(offset, 1));
    }
    pcre2_jit_compile(search->regex, PCRE2_JIT_COMPLETE); // Without it, matching is only slower.
    search->match = pcre2_match_data_create(1, NULL);
    search->limits = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(search->limits, MAX_STEPS_FOR_A_NAME);
    return NULL;
}

/** A shell's pattern may match any tail of a path that starts at a folder or at the file's name. */
static bool matches_glob(const char *pattern, const char *path, int flags)
{
    for (const char *tail = path; tail; tail = strchr(tail, '/'), tail += tail != NULL)
        if (fnmatch(pattern, tail, flags) == 0)
            return true;
    return false;
}

static bool matches(struct search *search, enum reading reading, const char *field)
{
    if (!*field)
        return false;
    if (reading == AS_TEXT)
        return (search->minds_case ? strstr : strcasestr)(field, search->text);
    if (reading == AS_GLOB)
        return matches_glob(search->text, field, search->minds_case ? 0 : FNM_CASEFOLD);
    int result = pcre2_match(search->regex, (PCRE2_SPTR)field, strlen(field), 0, 0, search->match,
                             search->limits);
    search->is_too_slow |= result < PCRE2_ERROR_NOMATCH;
    return result >= 0;
}

static bool matches_name(struct search *search, enum reading reading, subject_id id)
{
    const struct subject *subject = &search->subjects->at[id];
    const char *names[] = { subject->name, subject->signature, subject->display };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if ((!i || names[i] != names[0]) && matches(search, reading, names[i]))
            return true;
    // Lists call one of several namesakes by its reference.
    if (reading != AS_TEXT || !search->subjects->qualifier[id] || !strstr(search->text, " ["))
        return false;
    AUTO(free) char *reference = subject_reference(search->subjects, id);
    return matches(search, reading, reference);
}

/** Does nothing once an earlier way has found something. */
static struct error *try_way(struct search *search, enum reading reading, unsigned fields)
{
    if (search->has_found)
        return NULL;
    TRY(reading == AS_REGEX && !search->regex ? compile(search) : NULL);
    int64_t deadline = clock_now_ns() + MAX_SECONDS * NS_PER_SECOND;
    for (subject_id s = 1; s < search->subjects->count; s++) {
        const struct subject *subject = &search->subjects->at[s];
        bool by_name = fields & IN_NAMES && matches_name(search, reading, s);
        bool by_path = fields & IN_PATHS && (matches(search, reading, subject->file) ||
                                             matches(search, reading, subject->module));
        search->marks[s] |= by_name || by_path;
        // A module that stands as a subject must not hide the functions in it.
        search->has_found |=
            by_path || (by_name && subject->name != path_basename(subject->module));
        if (search->is_too_slow || (s % 64 == 0 && clock_now_ns() > deadline))
            return error_new(ERROR_USAGE, "this regular expression takes too long; simplify it");
    }
    return NULL;
}

struct error *subjects_search(const struct subjects *subjects, const char *pattern, uint8_t *marks)
{
    AUTO(search_deinit) struct search search = search_for(subjects, pattern, marks);
    return try_way(&search, AS_REGEX, IN_NAMES);
}

struct error *search_functions(const struct subjects *subjects, const char *text, uint8_t *marks)
{
    struct slice trimmed = slice_trim(slice_of(text));
    AUTO(free) char *own = trimmed.length ? mem_strndup(trimmed.at, trimmed.length) : NULL;
    AUTO(search_deinit) struct search search = search_for(subjects, own ?: text, marks);
    TRY(try_way(&search, AS_TEXT, strpbrk(text, "./[") ? IN_NAMES | IN_PATHS : IN_NAMES));
    TRY(try_way(&search, AS_TEXT, IN_PATHS));
    TRY(try_way(&search, AS_REGEX, IN_NAMES));
    return try_way(&search, AS_REGEX, IN_PATHS);
}

struct error *search_paths(const struct subjects *subjects, const char *text, uint8_t *marks)
{
    AUTO(search_deinit) struct search search = search_for(subjects, text, marks);
    TRY(try_way(&search, AS_TEXT, IN_PATHS));
    TRY(try_way(&search, AS_GLOB, IN_PATHS));
    return try_way(&search, AS_REGEX, IN_PATHS);
}
