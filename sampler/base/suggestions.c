#include "fireside/base/suggestions.h"

#include <ctype.h>

#include "fireside/base/sink.h"

enum { MAX_LENGTH = 96 };

static bool same_letter(char a, char b)
{
    return tolower((uint8_t)a) == tolower((uint8_t)b);
}

/** Insertions, deletions, substitutions and swaps of neighbours. */
static size_t edit_distance(struct slice a, struct slice b)
{
    size_t rows[3][MAX_LENGTH + 1] = { 0 };
    for (size_t i = 0; i <= a.length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b.length; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1,
                         above[j - 1] + !same_letter(a.at[i - 1], b.at[j - 1]));
            if (i > 1 && j > 1 && a.at[i - 1] == b.at[j - 2] && a.at[i - 2] == b.at[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a.length % 3][b.length];
}

static void keep_example(struct suggestions *suggestions, const char *name)
{
    for (size_t i = 0; i < suggestions->example_count; i++)
        if (strcmp(suggestions->examples[i], name) == 0)
            return;
    if (suggestions->example_count < COUNT_OF(suggestions->examples))
        suggestions->examples[suggestions->example_count++] = name;
}

void suggestions_offer(struct suggestions *suggestions, const char *name)
{
    if (*name)
        keep_example(suggestions, name);
    struct slice typed = slice_of(suggestions->typed), offered = slice_of(name);
    size_t allowed = MIN(1 + typed.length / 5, 3), distance = SIZE_MAX;
    size_t longer = MAX(typed.length, offered.length), shorter = MIN(typed.length, offered.length);
    if (longer <= MAX_LENGTH && longer - shorter <= allowed)
        distance = edit_distance(typed, offered);
    if (distance > allowed || distance >= longer) { // Replacing every letter is no slip.
        if (typed.length < 3 || !strcasestr(name, suggestions->typed))
            return;
        distance = allowed + offered.length;
    }
    size_t place = 0;
    for (size_t i = 0; i < suggestions->count; i++) {
        if (strcmp(suggestions->nearest[i], name) == 0)
            return;
        place += suggestions->distance[i] <= distance;
    }
    if (place == SUGGESTIONS_MAX)
        return;
    suggestions->count = MIN(suggestions->count + 1, SUGGESTIONS_MAX);
    for (size_t i = suggestions->count - 1; i > place; i--) {
        suggestions->nearest[i] = suggestions->nearest[i - 1];
        suggestions->distance[i] = suggestions->distance[i - 1];
    }
    suggestions->nearest[place] = name;
    suggestions->distance[place] = distance;
}

char *suggestions_hint(const struct suggestions *suggestions)
{
    struct sink hint = { 0 };
    for (size_t i = 0; i < suggestions->count; i++) {
        bool is_last = i + 1 == suggestions->count;
        const char *before = !i ? "; did you mean " : is_last ? " or " : ", ";
        sink_printf(&hint, "%s'%s'%s", before, suggestions->nearest[i], is_last ? "?" : "");
    }
    return sink_take_string(&hint);
}

char *suggestions_hint_or_list(const struct suggestions *suggestions)
{
    if (suggestions->count)
        return suggestions_hint(suggestions);
    struct sink hint = { 0 };
    for (size_t i = 0; i < MIN(suggestions->example_count, SUGGESTIONS_EXAMPLES); i++)
        sink_printf(&hint, "%s'%s'", i ? ", " : "; it has ", suggestions->examples[i]);
    sink_text(&hint, suggestions->example_count > SUGGESTIONS_EXAMPLES ? " and more" : "");
    return sink_take_string(&hint);
}
