// A diff's ranked changes, its function table, and one function's runs, and neighbours.
#include "analysis/diff/wording.h"
#include "page/diff_questions.h"

enum { SUMMARY_CHANGES = 200, SUMMARY_OTHERS = 8, SUMMARY_MEASURES = 8, MAX_NEIGHBOURS = 500 };

static void put_runs(struct json_writer *json, const char *key, const struct reading *row,
                     size_t count)
{
    json_put_column (json, key, run, count)
        diff_put_amount(json, NULL, row[run].value);
}

static void put_measure(struct json_writer *json, const char *label, const char *unit,
                        const struct change *change, const struct reading *row, size_t runs)
{
    json_put_text(json, "label", label);
    json_put_text(json, "unit", unit);
    diff_put_cost(json, (struct change[COST_KIND_COUNT]){ *change, *change });
    put_runs(json, "runsTotal", row, runs);
}

static void put_measures(struct json_writer *json, const struct comparison *comparison)
{
    json_put_column (json, "measures", i, MIN(comparison->measures.count, SUMMARY_MEASURES)) {
        const struct measure *measure = &comparison->measures.at[i];
        AUTO(free) char *label = wording_measure(comparison, measure);
        json_open_object(json, NULL);
        put_measure(json, label, measure->unit, &measure->change, measure->row,
                    comparison->run_count);
        json_put_bool(json, "counts", measure->counts);
        json_close_object(json);
    }
    AUTO(free) char *label = wording_total(comparison);
    AUTO(free) struct reading *totals = readings_row(&comparison->readings[COST_TOTAL], 0);
    json_open_object(json, "whole");
    put_measure(json, label, comparison->metric.unit, &comparison->whole, totals,
                comparison->run_count);
    json_put_bool(json, "counts", !comparison->whole_is_covered);
    json_close_object(json);
}

struct error *diff_answer_summary(const struct diff_question *question)
{
    const struct comparison *comparison = question->comparison;
    struct json_writer *json = &question->reply->json;
    AUTO(vec_deinit) subject_list ranked = { 0 };
    comparison_rank(comparison, question->kind, &ranked);
    AUTO(free) char *sentence = wording_verdict(comparison, question->kind, &ranked);
    AUTO(string_list_deinit) string_list notes = { 0 };
    wording_notes(comparison, &notes);
    json_put_text(json, "sentence", sentence);
    reply_texts(question->reply, "notes", &notes);
    put_measures(json, comparison);

    size_t changed = 0;
    vec_each (subject, &ranked)
        changed += comparison->functions[*subject].cost[question->kind].verdict ||
                   comparison->functions[*subject].renamed_from;
    json_put_int(json, "changed", (int64_t)changed);
    json_put_int(json, "count", (int64_t)ranked.count);
    ranked.count = MIN(ranked.count, MIN(changed + SUMMARY_OTHERS, (size_t)SUMMARY_CHANGES));
    AUTO(vec_deinit) change_rows rows = { 0 };
    rows_of_functions(comparison, &ranked, &rows);
    diff_put_rows(question, "rows", rows.at, rows.count, true);
    return NULL;
}

enum sort_key { BY_CHANGE, BY_AMOUNT, BY_RELATIVE, BY_BASE, BY_NEW, BY_NAME, BY_MODULE };

struct order {
    size_t key;
    enum cost_kind kind;
    const struct subjects *subjects;
};

static double sort_value(const struct change *change, size_t key)
{
    if (key == BY_BASE || key == BY_NEW)
        return key == BY_BASE ? change->base : change->new;
    double amount = change_amount(change);
    return key == BY_AMOUNT || amount == 0 ? amount : amount / (change->base + change->new);
}

static int in_order(const void *left, const void *right, void *context)
{
    const struct order *order = context;
    const struct change_row *a = left, *b = right;
    int result = order->key >= BY_NAME ? 0
                                       : COMPARE(sort_value(&b->cost[order->kind], order->key),
                                                 sort_value(&a->cost[order->kind], order->key));
    return result
               ?: row_compare((struct row_key){ .subject = &order->subjects->at[a->subject] },
                              (struct row_key){ .subject = &order->subjects->at[b->subject] },
                              order->key == BY_MODULE ? ROWS_BY_MODULE : ROWS_BY_NAME);
}

/** The rows come ranked, which is BY_CHANGE. */
static struct error *sort_rows(const struct diff_question *question, change_rows *rows)
{
    static const char *const keys[] = { "change", "amount", "relative", "base",
                                        "new",    "name",   "module" };
    struct order order = { BY_CHANGE, question->kind, question->reply->subjects };
    TRY(params_choice(question->params, "sort", keys, COUNT_OF(keys), &order.key));
    if (order.key != BY_CHANGE && rows->count)
        qsort_r(rows->at, rows->count, sizeof *rows->at, in_order, &order);
    if (params_flag(question->params, "reverse"))
        vec_reverse(rows);
    return NULL;
}

/** The index of the row that the parameter `find` names, or -1. */
static int64_t find_row(const struct diff_question *question, const change_rows *rows)
{
    const struct subjects *subjects = question->reply->subjects;
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, subjects->count);
    error_free(subjects_resolve(subjects, params_text(question->params, "find"), false, marks));
    vec_each (row, rows)
        if (marks[row->subject])
            return row - rows->at;
    return -1;
}

struct error *diff_answer_functions(const struct diff_question *question)
{
    struct reply *reply = question->reply;
    enum grouping grouping;
    TRY(grouping_from_params(question->params, &grouping));
    AUTO(vec_deinit) change_rows rows = { 0 };
    if (grouping == GROUP_BY_FUNCTION) {
        AUTO(vec_deinit) subject_list ranked = { 0 };
        comparison_rank(question->comparison, question->kind, &ranked);
        rows_of_functions(question->comparison, &ranked, &rows);
    } else {
        rows_of_groups(question->comparison, grouping, question->groups, &rows);
        rows_rank(&rows, question->kind);
        reply->subjects =
            question->groups; // No more than the functions, and none is mentioned yet.
    }
    diff_put_search(question, grouping == GROUP_BY_FUNCTION ? NULL : &rows);
    size_t kept = 0, first, count;
    vec_each (row, &rows)
        if (!reply->matches || reply->matches[row->subject])
            rows.at[kept++] = *row;
    rows.count = kept;
    TRY(sort_rows(question, &rows));
    TRY(page_of_rows(question->params, rows.count, &first, &count));
    json_put_int(&reply->json, "count", (int64_t)rows.count);
    if (params_text(question->params, "find"))
        json_put_int(&reply->json, "found", find_row(question, &rows));
    diff_put_rows(question, "rows", count ? rows.at + first : NULL, count,
                  grouping == GROUP_BY_FUNCTION);
    sink_text(json_put_raw(&reply->json, "ratios"), "[]");
    return NULL;
}

struct error *diff_choose_function(const struct diff_question *question, uint8_t **marks,
                                   subject_id *chosen)
{
    const struct subjects *subjects = question->reply->subjects;
    TRY(marks_from_params(question->params, subjects, marks));
    double heaviest = -1;
    for (subject_id s = 1; s < subjects->count; s++) {
        const struct change *total = &question->comparison->functions[s].cost[COST_TOTAL];
        if ((*marks)[s] && total->base + total->new > heaviest) {
            heaviest = total->base + total->new;
            *chosen = s;
        }
    }
    memset(*marks, false, subjects->count);
    (*marks)[*chosen] = true;
    reply_subject(question->reply, "subject", *chosen);
    return NULL;
}

struct error *diff_answer_function(const struct diff_question *question)
{
    const struct comparison *comparison = question->comparison;
    struct json_writer *json = &question->reply->json;
    AUTO(free) uint8_t *marks = NULL;
    subject_id subject = 0;
    TRY(diff_choose_function(question, &marks, &subject));
    AUTO(free) char *note = wording_move(comparison, subject, question->kind);
    json_open_object(json, "cost");
    diff_put_cost(json, comparison->functions[subject].cost);
    json_put_text(json, "note", note);
    for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++) {
        AUTO(free) struct reading *row = readings_row(&comparison->readings[kind], subject);
        put_runs(json, kind == COST_SELF ? "runsSelf" : "runsTotal", row, comparison->run_count);
    }
    json_close_object(json);

    AUTO(vec_deinit) change_rows callers = { 0 };
    AUTO(vec_deinit) change_rows callees = { 0 };
    rows_of_neighbours(comparison, marks, &callers, &callees);
    diff_put_rows(question, "callers", callers.at, MIN(callers.count, MAX_NEIGHBOURS), false);
    diff_put_rows(question, "callees", callees.at, MIN(callees.count, MAX_NEIGHBOURS), false);
    return NULL;
}
