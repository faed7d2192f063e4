#include "report/diff.h"

#include <math.h>
#include <stdio.h>

#include "analysis/diff/wording.h"
#include "codec/json_writer.h"
#include "fireside/base/escape.h"
#include "report/text_width.h"

enum { DEFAULT_ROWS = 20, DIGITS = 15 };
/** A function that came or went is listed from this share of the run, even within noise. */
#define NOTABLE_SHARE 0.005

struct diff_report {
    const struct comparison *comparison;
    const struct diff_view *view;
    subject_list ranked;
    struct text_table table;
    size_t rows, changes_left_out;
    struct sink *sink;
};

static void add_columns(struct diff_report *report, bool has_notes)
{
    const struct text_column columns[] = {
        { NULL, "name", CELL_NAME, 0 },       { NULL, "module", CELL_PATH, 0 },
        { NULL, "file", CELL_PATH, 0 },       { "Base", "base", CELL_NUMBER, 2 },
        { "New", "new", CELL_NUMBER, 2 },     { "Change", "change", CELL_NUMBER, 0 },
        { "Relative", NULL, CELL_NUMBER, 1 }, { "Interval", NULL, CELL_NUMBER, 3 },
        { NULL, "low", CELL_NUMBER, 0 },      { NULL, "high", CELL_NUMBER, 0 },
        { NULL, "presence", CELL_WORD, 0 },   { "Verdict", "verdict", CELL_WORD, 0 },
        { "Function", NULL, CELL_NAME, 0 },   { has_notes ? "Note" : NULL, "note", CELL_TEXT, 4 },
    };
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        text_table_column(&report->table, columns[i]);
}

static void add_amount(struct diff_report *report, double amount, bool plus)
{
    char exact[32] = "";
    if (isfinite(amount))
        snprintf(exact, sizeof exact, "%.*g", DIGITS, amount);
    struct formatted shown = diff_metric_format(&report->comparison->metric, amount, plus);
    text_table_value(&report->table, isfinite(amount) ? shown.text : "", exact);
}

/** The caller frees it; it may be null. */
static char *note_of(const struct comparison *comparison, subject_id subject)
{
    return design_knows_noise(&comparison->model.design) ? wording_move(comparison, subject)
                                                         : mem_strdup("noise unknown");
}

static void add_row(struct diff_report *report, subject_id id)
{
    const struct comparison *comparison = report->comparison;
    const struct subject *subject = &comparison_subjects(comparison)->at[id];
    const struct function_change *function = &comparison->functions[id];
    const struct change *change = &function->cost[report->view->kind];
    struct text_table *table = &report->table;
    enum verdict net = comparison_net_verdict(comparison, id, report->view->kind);
    enum cell_style style = !net ? STYLE_DIM : net == VERDICT_SLOWER ? STYLE_RED : STYLE_BLUE;
    AUTO(free) char *reference = subject_reference(comparison_subjects(comparison), id);
    AUTO(free) char *note = note_of(comparison, id);
    AUTO(free) char *interval = wording_interval(&comparison->metric, change);

    text_table_cell(table, subject->name);
    text_table_cell(table, subject->module);
    text_table_cell(table, subject->file);
    add_amount(report, change->base, false);
    add_amount(report, change->new, false);
    add_amount(report, change_amount(change), true);
    text_table_style(table, style);
    struct formatted relative = change_format_relative(change);
    text_table_cell(table, function->presence == PRESENCE_BOTH ? relative.text
                                                               : presence_name(function->presence));
    text_table_style(table, style);
    text_table_cell(table, interval);
    text_table_style(table, STYLE_DIM);
    add_amount(report, change->low, true);
    add_amount(report, change->high, true);
    text_table_cell(table, presence_name(function->presence));
    const char *verdict = verdict_name(change->verdict);
    text_table_value(table, change->verdict && !net ? "moved" : verdict, verdict);
    text_table_style(table, style);
    text_table_cell(table, reference);
    text_table_cell(table, note ?: "");
    report->rows++;
}

static bool is_listed(const struct diff_report *report, subject_id subject)
{
    const struct comparison *comparison = report->comparison;
    const struct function_change *function = &comparison->functions[subject];
    const struct change *change = &function->cost[report->view->kind];
    return !text_format_is_for_people(report->view->format) || report->view->lists_noise ||
           change->verdict ||
           (!design_knows_noise(&comparison->model.design) && change_amount(change) != 0) ||
           (function->presence != PRESENCE_BOTH &&
            fabs(change_amount(change)) >= NOTABLE_SHARE * comparison->whole.base);
}

static size_t row_limit(const struct diff_view *view)
{
    if (view->limit)
        return (size_t)view->limit;
    return text_format_is_for_people(view->format) && !view->lists_noise ? DEFAULT_ROWS : SIZE_MAX;
}

static void fill_table(struct diff_report *report)
{
    const struct comparison *comparison = report->comparison;
    bool has_notes = false;
    vec_each (subject, &report->ranked)
        has_notes |= comparison->functions[*subject].moved_with && is_listed(report, *subject);
    add_columns(report, has_notes);
    vec_each (subject, &report->ranked)
        if (report->rows < row_limit(report->view) && is_listed(report, *subject))
            add_row(report, *subject);
        else if (comparison->functions[*subject].cost[report->view->kind].verdict)
            report->changes_left_out++;
}

static void write_paragraph(const struct diff_report *report, const char *text, bool is_strong)
{
    struct sink *sink = report->sink;
    if (report->view->format == FORMAT_MARKDOWN) {
        sink_text(sink, is_strong ? "**" : "");
        escape_markdown(sink, text);
        sink_text(sink, is_strong ? "**\n\n" : "\n\n");
        return;
    }
    sink_text(sink, report->table.has_colour && is_strong ? "\x1b[1m" : "");
    text_write_wrapped(sink, text, report->table.width);
    sink_text(sink, report->table.has_colour && is_strong ? "\x1b[0m" : "");
}

/** "New: ./app, 5 runs, 1.31 s a run (+9.2%; +80 ms to +140 ms allowing for noise)". */
static void write_side(const struct diff_report *report, enum side side)
{
    const struct comparison *comparison = report->comparison;
    const struct diff_metric *metric = &comparison->metric;
    const struct change *whole = &comparison->whole;
    size_t runs = comparison->model.design.runs[side];
    struct sink text = { 0 };
    sink_printf(
        &text, "%s: %s, %zu run%s, %s", side == SIDE_BASE ? "Base" : "New",
        report->view->names[side], runs, runs > 1 ? "s" : "",
        diff_metric_format(metric, side == SIDE_BASE ? whole->base : whole->new, false).text);
    if (strcmp(metric->unit, UNIT_NANOSECONDS) != 0)
        sink_printf(&text, " %s", metric->name);
    sink_text(&text, runs > 1 ? " a run" : "");
    AUTO(free) char *interval = wording_interval(metric, whole);
    if (side == SIDE_NEW && comparison->model.design.by_share)
        sink_text(&text, " once scaled");
    else if (side == SIDE_NEW && *interval)
        sink_printf(&text, " (%s; %s, allowing for noise)", change_format_relative(whole).text,
                    interval);
    AUTO(free) char *line = sink_take_string(&text);
    write_paragraph(report, line, false);
}

static void write_for_people(struct diff_report *report, const char *sentence, string_list *notes)
{

    write_paragraph(report, sentence, true);
    bool is_text = report->view->format == FORMAT_TEXT;
    sink_text(report->sink, is_text ? "\n" : "");
    write_side(report, SIDE_BASE);
    write_side(report, SIDE_NEW);
    if (report->rows) {
        sink_text(report->sink, is_text ? "\n" : "");
        text_table_write(&report->table, report->sink);
        sink_char(report->sink, '\n');
        size_t rest = report->ranked.count - report->rows;
        AUTO(sink_deinit) struct sink footer = { 0 };
        sink_printf(&footer, "Costs are %s, per run.",
                    report->view->kind == COST_SELF ? "each function's own" : "with callees");
        if (report->changes_left_out)
            sink_printf(&footer, " %s more changed; --all lists them.",
                        format_count((int64_t)report->changes_left_out).text);
        else if (rest && design_knows_noise(&report->comparison->model.design))
            sink_printf(&footer, " %s other function%s within noise.",
                        format_count((int64_t)rest).text, rest > 1 ? "s are" : " is");
        AUTO(free) char *text = sink_take_string(&footer);
        write_paragraph(report, text, false);
    }
    sink_text(report->sink, is_text && !report->rows && notes->count ? "\n" : "");
    vec_each (note, notes)
        write_paragraph(report, *note, false);
}

static void put_change(struct json_writer *json, const struct change *change)
{
    json_put_real(json, "base", change->base, DIGITS);
    json_put_real(json, "new", change->new, DIGITS);
    json_put_real(json, "change", change_amount(change), DIGITS);
    json_put_real(json, "low", change->low, DIGITS);
    json_put_real(json, "high", change->high, DIGITS);
    json_put_text(json, "verdict", verdict_name(change->verdict));
}

static void put_function(struct json_writer *json, const struct diff_report *report, subject_id id)
{
    const struct subject *subject = &comparison_subjects(report->comparison)->at[id];
    const struct function_change *function = &report->comparison->functions[id];
    AUTO(free) char *note = note_of(report->comparison, id);
    json_open_object(json, NULL);
    json_put_text(json, "name", subject->name);
    json_put_text(json, "module", subject->module);
    json_put_text(json, "file", subject->file);
    put_change(json, &function->cost[report->view->kind]);
    json_put_text(json, "presence", presence_name(function->presence));
    if (note)
        json_put_text(json, "note", note);
    json_close_object(json);
}

static void write_json(const struct diff_report *report, const char *sentence,
                       const string_list *notes)
{
    const struct comparison *comparison = report->comparison;
    struct json_writer json = { .sink = report->sink };
    json_open_object(&json, NULL);
    json_put_column (&json, "runs", side, SIDE_COUNT)
        json_put_int(&json, NULL, (int64_t)comparison->model.design.runs[side]);
    json_put_text(&json, "summary", sentence);
    json_put_text(&json, "metric", comparison->metric.name);
    json_put_text(&json, "unit", comparison->metric.unit);
    json_put_text(&json, "cost", report->view->kind == COST_SELF ? "self" : "total");
    json_put_text(&json, "scale", comparison->model.design.by_share ? "share" : "absolute");
    put_change(&json, &comparison->whole);
    AUTO(sink_deinit) struct sink joined = { 0 };
    vec_each (note, notes)
        sink_printf(&joined, "%s%s", joined.length ? " " : "", *note);
    AUTO(free) char *note = sink_take_string(&joined);
    if (*note)
        json_put_text(&json, "note", note);
    json_put_column (&json, "functions", i, MIN(report->ranked.count, row_limit(report->view)))
        put_function(&json, report, report->ranked.at[i]);
    json_close_object(&json);
    sink_char(report->sink, '\n');
}

void diff_write_report(const struct comparison *comparison, const struct diff_view *view,
                       struct sink *sink, string_list *asides)
{
    struct diff_report report = {
        comparison, view,
        .table = { .format = view->format, .width = view->width, .has_colour = view->has_colour },
        .sink = sink
    };
    comparison_rank(comparison, view->kind, &report.ranked);
    AUTO(free) char *sentence = wording_verdict(comparison, view->kind, &report.ranked);
    AUTO(string_list_deinit) string_list notes = { 0 };
    wording_notes(comparison, &notes);
    if (view->format != FORMAT_JSON)
        fill_table(&report);

    if (view->format == FORMAT_JSON) {
        write_json(&report, sentence, &notes);
    } else if (view->format == FORMAT_CSV) {
        text_table_write(&report.table, sink);
        vec_push(asides, TAKE(sentence));
        vec_each (note, &notes)
            vec_push(asides, TAKE(*note));
    } else {
        write_for_people(&report, sentence, &notes);
    }
    text_table_deinit(&report.table);
    vec_deinit(&report.ranked);
}
