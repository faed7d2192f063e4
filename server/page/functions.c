// The function table, and one function's neighbours, lines and instructions.
#include <inttypes.h>

#include "analysis/amount.h"
#include "analysis/views/branches.h"
#include "page/questions.h"

enum { MAX_NEIGHBOURS = 500, MAX_INSTRUCTIONS = 20000 };

static struct error *sort_rows(const struct question *question, cost_rows *rows)
{
    size_t order = ROWS_BY_SELF;
    TRY(params_choice(question->params, "sort", row_order_names, ROW_ORDER_COUNT, &order));
    costs_rank(rows, question->reply->subjects, (enum row_order)order);
    if (params_flag(question->params, "reverse"))
        vec_reverse(rows);
    return NULL;
}

static void put_ratios(const struct question *question, const struct cost_row *rows, size_t count)
{
    struct json_writer *json = &question->reply->json;
    uint32_t subjects = question->reply->subjects->count;
    struct metric_ratio ratios[MAX_METRIC_RATIOS];
    size_t known = metric_ratios(question->source.selection->profile, ratios);
    json_put_column (json, "ratios", r, known) {
        AUTO(free) int64_t *above =
            self_by_subject(&question->source, subjects, ratios[r].numerator);
        AUTO(free) int64_t *below =
            self_by_subject(&question->source, subjects, ratios[r].denominator);
        json_open_object(json, NULL);
        json_put_text(json, "name", ratios[r].name);
        json_put_text(json, "description", ratios[r].description);
        json_put_column (json, "values", i, count) {
            subject_id s = rows[i].subject;
            json_put_real(json, NULL, ratios[r].factor * (double)above[s] / (double)below[s], 4);
        }
        json_close_object(json);
    }
}

/** Where the function that `find` names stands among the rows, or -1. */
static void put_found(const struct question *question, const cost_rows *rows)
{
    const char *reference = params_text(question->params, "find");
    if (!reference)
        return;
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, question->reply->subjects->count);
    error_free(subjects_resolve(question->reply->subjects, reference, false, marks));
    size_t row = 0;
    while (row < rows->count && !marks[rows->at[row].subject])
        row++;
    json_put_int(&question->reply->json, "found", row < rows->count ? (int64_t)row : -1);
}

struct error *answer_functions(const struct question *question)
{
    struct reply *reply = question->reply;
    AUTO(vec_deinit) cost_rows rows = { 0 };
    costs_by_subject(&question->source, reply->subjects->count, &rows);
    if (answer_search(question, &rows)) {
        size_t kept = 0;
        vec_each (row, &rows)
            if (reply->matches[row->subject])
                rows.at[kept++] = *row;
        rows.count = kept;
    }
    size_t first, count;
    TRY(sort_rows(question, &rows));
    TRY(page_of_rows(question->params, rows.count, &first, &count));
    json_put_int(&reply->json, "count", (int64_t)rows.count);
    json_open_object(&reply->json, "rows");
    reply_row_columns(reply, rows.at + first, count);
    json_close_object(&reply->json);
    put_ratios(question, rows.at + first, count);
    put_found(question, &rows);
    return NULL;
}

/** Puts the heaviest of the marked subjects, and returns their costs together. */
static struct cost_row put_marked(const struct question *question, const uint8_t *marks)
{
    AUTO(vec_deinit) cost_rows rows = { 0 };
    costs_by_subject(&question->source, question->reply->subjects->count, &rows);
    struct cost_row heaviest = { 0 };
    int64_t calls = 0, count = 0;
    vec_each (row, &rows) {
        if (!marks[row->subject])
            continue;
        if (!count++ || row->cost.total > heaviest.cost.total)
            heaviest = *row;
        calls += row->calls;
    }
    reply_subject(question->reply, "subject", heaviest.subject);
    if (count > 1)
        heaviest.cost = costs_of_marked(&question->source, marks);
    heaviest.calls = calls;
    return heaviest;
}

static void put_neighbours(struct reply *reply, const char *key, const cost_rows *rows)
{
    json_open_object(&reply->json, key);
    reply_row_columns(reply, rows->at, MIN(rows->count, MAX_NEIGHBOURS));
    json_put_int(&reply->json, "count", (int64_t)rows->count);
    json_close_object(&reply->json);
}

struct error *answer_function(const struct question *question)
{
    struct reply *reply = question->reply;
    AUTO(free) uint8_t *marks = NULL;
    TRY(marks_from_params(question->params, reply->subjects, &marks));
    struct cost_row row = put_marked(question, marks);
    json_open_object(&reply->json, "cost");
    reply_cost(reply, row.cost);
    json_put_int(&reply->json, "calls", row.calls);
    json_close_object(&reply->json);
    AUTO(neighbours_deinit) struct neighbours neighbours = { 0 };
    neighbours_find(&question->source, reply->subjects, marks, &neighbours);
    put_neighbours(reply, "callers", &neighbours.callers);
    put_neighbours(reply, "callees", &neighbours.callees);
    return NULL;
}

static void put_lines(struct reply *reply, const struct branch_notes *notes,
                      const struct line_row *lines, size_t count)
{
    struct json_writer *json = &reply->json;
    json_open_object(json, "lines");
    json_put_column (json, "file", i, count)
        json_put_text(json, NULL, lines[i].file);
    json_put_column (json, "line", i, count)
        json_put_int(json, NULL, lines[i].line);
    json_put_column (json, "text", i, count)
        json_put_text(json, NULL, lines[i].text);
    if (notes->texts.count)
        json_put_column (json, "branches", i, count)
            json_put_text(json, NULL, branch_note_of_line(notes, lines[i].file, lines[i].line));
    reply_cost_columns(reply, count ? &lines->cost : NULL, sizeof *lines, count);
    json_close_object(json);
}

static void put_instructions(struct reply *reply, const struct branch_notes *notes,
                             const struct instruction_cost *code, size_t count)
{
    struct json_writer *json = &reply->json;
    json_open_object(json, "instructions");
    json_put_column (json, "subject", i, count)
        reply_subject(reply, NULL, code[i].function);
    json_put_column (json, "address", i, count)
        sink_printf(json_put_raw(json, NULL), "\"0x%" PRIx64 "\"", code[i].address);
    json_put_column (json, "text", i, count)
        json_put_text(json, NULL, code[i].text);
    json_put_column (json, "file", i, count)
        json_put_text(json, NULL, code[i].file);
    json_put_column (json, "line", i, count)
        json_put_int(json, NULL, code[i].line);
    if (notes->texts.count)
        json_put_column (json, "branches", i, count)
            json_put_text(json, NULL, branch_note_of_instruction(notes, &code[i]));
    reply_cost_columns(reply, count ? &code->cost : NULL, sizeof *code, count);
    json_close_object(json);
}

struct error *answer_source(const struct question *question)
{
    struct reply *reply = question->reply;
    const struct selection *selection = question->source.selection;
    AUTO(free) uint8_t *marks = NULL;
    TRY(marks_from_params(question->params, reply->subjects, &marks));
    put_marked(question, marks);
    AUTO(annotation_deinit) struct annotation annotation;
    annotation_create(selection, marks, &annotation);
    AUTO(branch_notes_deinit) struct branch_notes notes = { 0 };
    branch_notes_create(selection, marks, &annotation, &notes);
    put_lines(reply, &notes, annotation.lines.at, annotation.lines.count);
    put_instructions(reply, &notes, annotation.instructions.at,
                     MIN(annotation.instructions.count, MAX_INSTRUCTIONS));
    reply_weight(reply, "unplaced", annotation.unplaced.self);
    bool has_text = false;
    vec_each (line, &annotation.lines)
        has_text |= line->text != NULL;
    json_put_text(&reply->json, "why",
                  has_text ? NULL : annotation_why_no_source(selection->profile));
    return NULL;
}
