// How changes are written in answers.
#include <math.h>

#include "analysis/diff/wording.h"
#include "page/diff_questions.h"

enum field {
    FIELD_WIDTH,
    FIELD_BASE,
    FIELD_NEW,
    FIELD_LOW,
    FIELD_HIGH,
    FIELD_VERDICT,
    FIELD_COUNT
};

static const char *const field_names[COST_KIND_COUNT][FIELD_COUNT] = {
    { "self", "baseSelf", "newSelf", "lowSelf", "highSelf", "verdictSelf" },
    { "total", "baseTotal", "newTotal", "lowTotal", "highTotal", "verdictTotal" },
};

void diff_put_amount(struct json_writer *json, const char *key, double amount)
{
    // Whole numbers are far quicker to write, and a graph has tens of thousands.
    if (fabs(amount) < 0x1p53 && amount == trunc(amount))
        json_put_int(json, key, (int64_t)amount);
    else
        json_put_real(json, key, amount, 12);
}

/** A bound needs few figures. */
static double rounded(double bound)
{
    return fabs(bound) >= 1000 ? round(bound) : bound;
}

static double field_value(const struct change *change, enum field field)
{
    const double values[FIELD_COUNT] = {
        change->base + change->new, change->base,          change->new,
        rounded(change->low),       rounded(change->high), change->verdict,
    };
    return values[field];
}

void diff_put_cost(struct json_writer *json, const struct change cost[COST_KIND_COUNT])
{
    for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
        for (enum field field = 0; field < FIELD_COUNT; field++)
            diff_put_amount(json, field_names[kind][field], field_value(&cost[kind], field));
}

void diff_put_cost_columns(struct json_writer *json, const struct change *first, size_t stride,
                           size_t count)
{
    for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
        for (enum field field = 0; field < FIELD_COUNT; field++)
            json_put_column (json, field_names[kind][field], i, count) {
                const struct change *cost = (const void *)((const char *)first + i * stride);
                diff_put_amount(json, NULL, field_value(&cost[kind], field));
            }
}

void diff_put_rows(const struct diff_question *question, const char *key,
                   const struct change_row *rows, size_t count, bool with_notes)
{
    struct json_writer *json = &question->reply->json;
    json_open_object(json, key);
    json_put_column (json, "subject", i, count)
        reply_subject(question->reply, NULL, rows[i].subject);
    diff_put_cost_columns(json, count ? rows->cost : NULL, sizeof *rows, count);
    if (with_notes)
        json_put_column (json, "note", i, count) {
            AUTO(free) char *note =
                wording_move(question->comparison, rows[i].subject, question->kind);
            json_put_text(json, NULL, note);
        }
    if (with_notes)
        json_put_column (json, "move", i, count) {
            const struct comparison *comparison = question->comparison;
            bool has_moved = rows[i].cost[question->kind].verdict &&
                             !comparison_net_verdict(comparison, rows[i].subject, question->kind);
            json_put_text(json, NULL,
                          comparison->functions[rows[i].subject].renamed_from ? "renamed"
                          : has_moved                                         ? "moved"
                                                                              : NULL);
        }
    json_close_object(json);
}

void diff_put_search(const struct diff_question *question, const change_rows *rows)
{
    const struct comparison *comparison = question->comparison;
    struct reply *reply = question->reply;
    AUTO(vec_deinit) cost_rows present = { 0 };
    for (subject_id s = 1; !rows && s < reply->subjects->count; s++)
        if (comparison->functions[s].presence != PRESENCE_NEITHER)
            vec_push(&present, (struct cost_row){ .subject = s, .cost.total = 1 });
    for (size_t i = 0; rows && i < rows->count; i++)
        vec_push(&present, (struct cost_row){ .subject = rows->at[i].subject, .cost.total = 1 });
    if (!reply_search(reply, question->params, &present))
        return;

    struct change cost[COST_KIND_COUNT] = { 0 };
    if (rows) {
        // Groups may call each other, so only their self costs add up.
        vec_each (row, rows) {
            cost[COST_SELF].base += reply->matches[row->subject] * row->cost[COST_SELF].base;
            cost[COST_SELF].new += reply->matches[row->subject] * row->cost[COST_SELF].new;
        }
        cost[COST_TOTAL] = cost[COST_SELF];
    } else {
        AUTO(free) struct cost *runs = runs_of_marked(comparison, reply->matches);
        for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
            cost[kind] = comparison_judge(comparison, runs, kind, comparison->family[kind]);
    }
    diff_put_cost(&reply->json, cost);
    json_close_object(&reply->json);
}
