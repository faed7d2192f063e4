// The questions about a diff, and what their answers share.
#pragma once

#include "analysis/diff/rows.h"
#include "page/reply.h"

struct diff_question {
    const struct params *params;
    const struct comparison *comparison;
    enum cost_kind kind;
    struct reply *reply;
    struct subjects *groups; // For a question whose subjects are files or modules.
};

void diff_put_amount(struct json_writer *json, const char *key, double amount);
/** The members of one pair of changes (self, total), and the columns of pairs `stride` apart. */
void diff_put_cost(struct json_writer *json, const struct change cost[COST_KIND_COUNT]);
void diff_put_cost_columns(struct json_writer *json, const struct change *first, size_t stride,
                           size_t count);
/** A table of functions, or of groups or edges, which have no notes. */
void diff_put_rows(const struct diff_question *question, const char *key,
                   const struct change_row *rows, size_t count, bool with_notes);
/** If there is a `q`, marks its matches among `rows` (null for the functions) and writes `search`.
 */
void diff_put_search(const struct diff_question *question, const change_rows *rows);
/** Marks what `function` names, and puts it as `subject`. Of several, the heaviest stands for them.
 */
MUST_USE struct error *diff_choose_function(const struct diff_question *question, uint8_t **marks,
                                            subject_id *chosen);

/** The parts of a link that name something, as they are in `swapped`: the same runs the other way
 * round. */
MUST_USE struct error *diff_answer_swap(const struct comparison *comparison,
                                        const struct comparison *swapped,
                                        const struct params *params, struct sink *out);
void diff_answer_meta(const struct comparison *comparison, struct json_writer *json);
struct error *diff_answer_summary(const struct diff_question *question);
struct error *diff_answer_functions(const struct diff_question *question);
struct error *diff_answer_function(const struct diff_question *question);
struct error *diff_answer_calls(const struct diff_question *question);
struct error *diff_answer_source(const struct diff_question *question);
