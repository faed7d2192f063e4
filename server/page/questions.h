// The questions about one profile. Each writes its own members of an answer that page.c has begun.
#pragma once

#include "page/reply.h"

struct question {
    const struct params *params;
    struct source source; // Grouped, if the question takes `group`.
    struct reply *reply;
};

MUST_USE struct error *answer_functions(const struct question *question);
MUST_USE struct error *answer_function(const struct question *question);
MUST_USE struct error *answer_source(const struct question *question);
MUST_USE struct error *answer_calls(const struct question *question);
MUST_USE struct error *answer_processes(const struct question *question);
MUST_USE struct error *answer_activity(const struct question *question);
MUST_USE struct error *answer_heat(const struct question *question);
MUST_USE struct error *answer_threads(const struct question *question);
MUST_USE struct error *answer_occurrence(const struct question *question);
MUST_USE struct error *answer_timeline(const struct question *question);

/** Answers `q`, and says whether there was one. `by_subject` saves it some work, and may be null.
 */
bool answer_search(const struct question *question, const cost_rows *by_subject);

/** The members of `meta`, which takes no query. */
void answer_meta(const struct profile *profile, struct json_writer *json);
