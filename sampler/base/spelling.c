#include "fireside/base/spelling.h"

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

static void keep_example(struct speller *speller, const char *name)
{
    for (size_t i = 0; i < speller->example_count; i++)
        if (strcmp(speller->examples[i], name) == 0)
            return;
    if (speller->example_count < COUNT_OF(speller->examples))
        speller->examples[speller->example_count++] = name;
}

void speller_offer(struct speller *speller, const char *name)
{
    if (*name)
        keep_example(speller, name);
    struct slice typed = slice_of(speller->typed), offered = slice_of(name);
    size_t allowed = MIN(1 + typed.length / 5, 3), distance = SIZE_MAX;
    size_t longer = MAX(typed.length, offered.length), shorter = MIN(typed.length, offered.length);
    if (longer <= MAX_LENGTH && longer - shorter <= allowed)
        distance = edit_distance(typed, offered);
    if (distance > allowed || distance >= longer) { // Replacing every letter is no slip.
        if (typed.length < 3 || !strcasestr(name, speller->typed))
            return;
        distance = allowed + offered.length;
    }
    size_t place = 0;
    for (size_t i = 0; i < speller->count; i++) {
        if (strcmp(speller->nearest[i], name) == 0)
            return;
        place += speller->distance[i] <= distance;
    }
    if (place == SPELLER_MAX)
        return;
    speller->count = MIN(speller->count + 1, SPELLER_MAX);
    for (size_t i = speller->count - 1; i > place; i--) {
        speller->nearest[i] = speller->nearest[i - 1];
        speller->distance[i] = speller->distance[i - 1];
    }
    speller->nearest[place] = name;
    speller->distance[place] = distance;
}

char *speller_hint(const struct speller *speller)
{
    struct sink hint = { 0 };
    for (size_t i = 0; i < speller->count; i++) {
        bool is_last = i + 1 == speller->count;
        const char *before = !i ? "; did you mean " : is_last ? " or " : ", ";
        sink_printf(&hint, "%s'%s'%s", before, speller->nearest[i], is_last ? "?" : "");
    }
    return sink_take_string(&hint);
}

char *speller_hint_or_list(const struct speller *speller)
{
    if (speller->count)
        return speller_hint(speller);
    struct sink hint = { 0 };
    for (size_t i = 0; i < MIN(speller->example_count, SPELLER_EXAMPLES); i++)
        sink_printf(&hint, "%s'%s'", i ? ", " : "; it has ", speller->examples[i]);
    sink_text(&hint, speller->example_count > SPELLER_EXAMPLES ? " and more" : "");
    return sink_take_string(&hint);
}
