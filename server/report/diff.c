#include "report/diff.h"

#include <math.h>
#include <stdio.h>

#include "analysis/amount.h"
#include "analysis/diff/wording.h"
#include "fireside/base/escape.h"
#include "report/diff_json.h"
#include "report/text_width.h"

enum { DEFAULT_ROWS = 20, UNCHANGED_REGIONS = 5, LONGEST_SIDE_NAME = 120 };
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

static struct text_table empty_table(const struct diff_view *view)
{
    return (struct text_table){ .format = view->format,
                                .width = view->width,
                                .has_colour = view->has_colour };
}

static void add_columns(struct text_table *table, const struct text_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_table_column(table, columns[i]);
}

/** A name comes first in Markdown, and last in a terminal, where it takes the room that is left. */
static void add_change_columns(struct text_table *table, const char *heading)
{
    bool is_first = table->format == FORMAT_MARKDOWN;
    static const struct text_column columns[] = {
        { "Base", "base", CELL_NUMBER, 2 },     { "New", "new", CELL_NUMBER, 2 },
        { "Change", "change", CELL_NUMBER, 0 }, { "Relative", NULL, CELL_NUMBER, 1 },
        { "Interval", NULL, CELL_NUMBER, 3 },   { NULL, "low", CELL_NUMBER, 0 },
        { NULL, "high", CELL_NUMBER, 0 },       { NULL, "presence", CELL_WORD, 0 },
        { "Verdict", "verdict", CELL_WORD, 0 },
    };
    text_table_column(table, (struct text_column){ is_first ? heading : NULL, NULL, CELL_NAME, 0 });
    add_columns(table, columns, COUNT_OF(columns));
    text_table_column(table, (struct text_column){ is_first ? NULL : heading, NULL, CELL_NAME, 0 });
}

static void add_amount(struct text_table *table, double amount, struct formatted shown)
{
    char exact[32] = "";
    if (isfinite(amount))
        snprintf(exact, sizeof exact, "%.*g", DIFF_DIGITS, amount + 0.0); // Never "-0".
    text_table_value(table, shown.text, exact);
}

/** `net` is the verdict without the cost that only moved. */
static void add_change_cells(struct text_table *table, const char *name,
                             const struct change *change, const char *unit, enum presence presence,
                             enum verdict net)
{
    enum cell_style style = !net ? STYLE_DIM : net == VERDICT_SLOWER ? STYLE_RED : STYLE_BLUE;
    AUTO(free) char *interval = wording_interval(unit, change);
    text_table_cell(table, name);
    add_amount(table, change->base, format_value(change->base, unit));
    add_amount(table, change->new, format_value(change->new, unit));
    add_amount(table, change_amount(change), format_signed(change_amount(change), unit));
    text_table_style(table, style);
    struct formatted relative = change_format_relative(change);
    text_table_cell(table, presence == PRESENCE_BOTH ? relative.text : presence_name(presence));
    text_table_style(table, style);
    text_table_cell(table, interval);
    text_table_style(table, STYLE_DIM);
    add_amount(table, change->low, (struct formatted){ "" });
    add_amount(table, change->high, (struct formatted){ "" });
    text_table_cell(table, presence_name(presence));
    text_table_value(table, change->verdict && !net ? "moved" : wording_change(net, unit),
                     verdict_name(change->verdict));
    text_table_style(table, style);
    text_table_cell(table, name);
}

/** CSV has no column for a signature, so there the note tells overloads apart. It may be null. */
static char *row_note(const struct diff_report *report, subject_id id)
{
    const struct subjects *subjects = comparison_subjects(report->comparison);
    const struct subject *subject = &subjects->at[id];
    AUTO(free) char *note = diff_note(report->comparison, id, report->view->kind);
    if (report->view->format != FORMAT_CSV || !subjects->qualifier[id] ||
        strcmp(subject->signature, subject->name) == 0)
        return TAKE(note);
    return mem_format("%s%s%s", subject->signature, note ? "; " : "", note ?: "");
}

static void add_function(struct diff_report *report, subject_id id)
{
    const struct comparison *comparison = report->comparison;
    const struct subject *subject = &comparison_subjects(comparison)->at[id];
    const struct function_change *function = &comparison->functions[id];
    enum cost_kind kind = report->view->kind;
    struct text_table *table = &report->table;
    // A terminal's table shortens a name to the room that it has, and a pipe never does.
    AUTO(free) char *name = report->view->format == FORMAT_MARKDOWN
                                ? wording_name(comparison, id)
                                : subject_label(comparison_subjects(comparison), id);
    AUTO(free) char *note = row_note(report, id);
    text_table_cell(table, subject->name);
    text_table_cell(table, subject->module);
    text_table_cell(table, subject->file);
    add_change_cells(table, name, &function->cost[kind], comparison->metric.unit,
                     function->presence, comparison_net_verdict(comparison, id, kind));
    text_table_cell(table, note ?: "");
    text_table_cell(table, comparison->scope ?: "");
    report->rows++;
}

static bool is_listed(const struct diff_report *report, subject_id subject)
{
    const struct comparison *comparison = report->comparison;
    const struct function_change *function = &comparison->functions[subject];
    const struct change *change = &function->cost[report->view->kind];
    return !text_format_is_for_people(report->view->format) || report->view->lists_noise ||
           change->verdict || function->renamed_from ||
           (!design_knows_noise(&comparison->model.design) && change_amount(change) != 0) ||
           (function->presence != PRESENCE_BOTH &&
            fabs(change_amount(change)) >= NOTABLE_SHARE * comparison->whole.base &&
            comparison->model.per_sample[SIDE_BASE] * 2 < fabs(change_amount(change)));
}

static size_t row_limit(const struct diff_view *view)
{
    if (view->limit)
        return (size_t)view->limit;
    return text_format_is_for_people(view->format) && !view->lists_noise ? DEFAULT_ROWS : SIZE_MAX;
}

static void fill_functions(struct diff_report *report)
{
    const struct comparison *comparison = report->comparison;
    bool has_notes = false;
    vec_each (subject, &report->ranked) {
        AUTO(free) char *note = wording_move(comparison, *subject, report->view->kind);
        has_notes |= note != NULL;
    }
    const struct text_column before[] = { { NULL, "name", CELL_NAME, 0 },
                                          { NULL, "module", CELL_PATH, 0 },
                                          { NULL, "file", CELL_PATH, 0 } };
    const struct text_column after[] = { { has_notes ? "Note" : NULL, "note", CELL_TEXT, 1 },
                                         { NULL, comparison->scope ? "scope" : NULL, CELL_TEXT,
                                           0 } };
    add_columns(&report->table, before, COUNT_OF(before));
    add_change_columns(&report->table, "Function");
    add_columns(&report->table, after, COUNT_OF(after));
    vec_each (subject, &report->ranked)
        if (report->rows < row_limit(report->view) && is_listed(report, *subject))
            add_function(report, *subject);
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
    sink_text(sink, report->view->has_colour && is_strong ? "\x1b[1m" : "");
    text_write_wrapped(sink, text, report->view->width);
    sink_text(sink, report->view->has_colour && is_strong ? "\x1b[0m" : "");
}

/** Markdown's paragraphs bring their own. */
static void write_gap(const struct diff_report *report)
{
    sink_text(report->sink, report->view->format == FORMAT_TEXT ? "\n" : "");
}

static void write_side(const struct diff_report *report, enum side side)
{
    size_t runs = report->comparison->model.design.runs[side];
    struct slice name = slice_of(report->view->names[side]), shown = name;
    if (report->view->format == FORMAT_MARKDOWN)
        shown = utf8_trim_cut(slice_head(name, LONGEST_SIDE_NAME));
    AUTO(free) char *line =
        mem_format("%s: %.*s%s, %zu run%s", side == SIDE_BASE ? "Base" : "New", SLICE_ARGS(shown),
                   shown.length < name.length ? "…" : "", runs, runs > 1 ? "s" : "");
    write_paragraph(report, line, false);
}

/** The measures of a run, and the metric's total unless one of them says the same. */
static void write_measures(const struct diff_report *report)
{
    const struct comparison *comparison = report->comparison;
    AUTO(text_table_deinit) struct text_table table = empty_table(report->view);
    add_change_columns(&table, "Per run");
    size_t regions = 0, limit = row_limit(report->view);
    vec_each (measure, &comparison->measures) {
        AUTO(free) char *label = wording_measure(comparison, measure);
        if (measure->kind != MEASURE_REGION ||
            regions++ <
                (measure->change.verdict || report->view->lists_noise ? limit : UNCHANGED_REGIONS))
            add_change_cells(&table, label, &measure->change, measure->unit, PRESENCE_BOTH,
                             measure->change.verdict);
    }
    AUTO(free) char *label = wording_total(comparison);
    if (label)
        add_change_cells(&table, label, &comparison->whole, comparison->metric.unit, PRESENCE_BOTH,
                         comparison->whole.verdict);
    text_table_write(&table, report->sink);
    sink_char(report->sink, '\n');
}

static void write_functions(struct diff_report *report)
{
    const struct comparison *comparison = report->comparison;
    text_table_write(&report->table, report->sink);
    sink_char(report->sink, '\n');
    size_t rest = report->ranked.count - report->rows;
    AUTO(sink_deinit) struct sink footer = { 0 };
    sink_printf(&footer,
                report->view->kind == COST_SELF ? "Costs are each function's own %s, per run."
                                                : "Costs are %s with callees, per run.",
                comparison->metric.noun);
    if (report->changes_left_out)
        sink_printf(&footer, " %s more changed; --all lists them.",
                    format_count((int64_t)report->changes_left_out).text);
    else if (rest && design_knows_noise(&comparison->model.design))
        sink_printf(&footer, " %s other function%s within noise.", format_count((int64_t)rest).text,
                    rest > 1 ? "s are" : " is");
    AUTO(free) char *text = sink_take_string(&footer);
    write_paragraph(report, text, false);
}

static void write_link(const struct diff_report *report, const char *link)
{
    if (report->view->format == FORMAT_TEXT) {
        escape_terminal(report->sink, link); // Never wrapped, so that it can be clicked.
        sink_char(report->sink, '\n');
        return;
    }
    sink_text(report->sink, "[Open this diff in Fireside](");
    for (const char *c = link; *c; c++)
        if (strchr(":/?&=%,#[]", *c))
            sink_char(report->sink, *c);
        else
            escape_url(report->sink, (char[]){ *c, '\0' });
    sink_text(report->sink, ")\n");
}

static void write_failures(const struct diff_report *report)
{
    write_paragraph(report, "The gate fails:", false);
    vec_each (failure, &report->view->failures) {
        sink_text(report->sink, "- ");
        escape_markdown(report->sink, *failure);
        sink_char(report->sink, '\n');
    }
    sink_char(report->sink, '\n');
}

static void write_for_people(struct diff_report *report, const char *sentence,
                             const string_list *notes)
{
    const struct diff_view *view = report->view;
    write_paragraph(report, sentence, true);
    if (view->format == FORMAT_MARKDOWN && view->failures.count)
        write_failures(report);
    write_gap(report);
    write_side(report, SIDE_BASE);
    write_side(report, SIDE_NEW);
    write_gap(report);
    write_measures(report);
    if (report->rows)
        write_functions(report);
    vec_each (note, notes)
        write_paragraph(report, *note, false);
    if (view->link)
        write_link(report, view->link);
}

void diff_write_report(const struct comparison *comparison, const struct diff_view *view,
                       struct sink *sink, string_list *asides)
{
    struct diff_report report = { comparison, view, .table = empty_table(view), .sink = sink };
    comparison_rank(comparison, view->kind, &report.ranked);
    AUTO(free) char *sentence = wording_verdict(comparison, view->kind, &report.ranked);
    AUTO(string_list_deinit) string_list notes = { 0 };
    wording_notes(comparison, &notes);
    if (view->format == FORMAT_JSON) {
        report.ranked.count = MIN(report.ranked.count, row_limit(view));
        diff_write_json(
            comparison,
            &(struct diff_json){ view->kind, &report.ranked, sentence, &notes, view->link }, sink);
    } else if (view->format == FORMAT_CSV) {
        fill_functions(&report);
        text_table_write(&report.table, sink);
        vec_push(asides, TAKE(sentence));
        vec_each (note, &notes)
            vec_push(asides, TAKE(*note));
        if (view->link)
            vec_push(asides, mem_strdup(view->link));
    } else {
        fill_functions(&report);
        write_for_people(&report, sentence, &notes);
    }
    text_table_deinit(&report.table);
    vec_deinit(&report.ranked);
}
