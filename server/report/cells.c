// Costs and names as the cells of a report.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analysis/amount.h"
#include "report/report.h"
#include "report/text_width.h"

enum { ROOM_BESIDE_RUNS = 52 }; // For the mean, the spread and a name.

static struct formatted format_real(double value)
{
    struct formatted exact;
    snprintf(exact.text, sizeof exact.text, "%.15g", value);
    return exact;
}

struct mean_cost report_mean(const struct report *report, const struct cost *costs)
{
    size_t count = report->runs.each.count;
    struct mean_cost sum = { 0 };
    for (size_t run = 0; run < count; run++) {
        sum.self += (double)costs[run].self * report->runs.sources[run].scale;
        sum.total += (double)costs[run].total * report->runs.sources[run].scale;
    }
    return (struct mean_cost){ sum.self / (double)count, sum.total / (double)count };
}

double report_mean_total(const struct report *report)
{
    double sum = 0;
    for (size_t run = 0; run < report->runs.each.count; run++)
        sum +=
            (double)selection_total(report->runs.each.at[run], 0) * report->runs.sources[run].scale;
    return sum / (double)report->runs.each.count;
}

static void weight_cell(const struct selection *selection, struct text_table *table, int64_t weight)
{
    if (text_format_is_for_people(table->format)) {
        text_table_cell(table,
                        amount_format(selection->profile, selection->metric, (double)weight).text);
        if (!weight)
            text_table_style(table, STYLE_DIM);
        return;
    }
    AUTO(sink_deinit) struct sink exact = { 0 };
    amount_write(&exact, &selection->profile->metrics[selection->metric], weight);
    sink_char(&exact, '\0');
    text_table_cell(table, exact.buffer);
}

void report_weight_cell(const struct report *report, struct text_table *table, int64_t weight)
{
    weight_cell(report_selection(report), table, weight);
}

void report_value_cell(const struct report *report, struct text_table *table, double value)
{
    const struct selection *first = report_selection(report);
    double weight = value / report->runs.sources[0].scale;
    text_table_value(table, amount_format(first->profile, first->metric, weight).text,
                     format_real(value).text);
}

void report_share_cell(struct text_table *table, double part, double whole)
{
    char exact[32];
    snprintf(exact, sizeof exact, "%.4f", whole > 0 ? 100 * part / whole : 0);
    text_table_value(table, format_share(part, whole).text, exact);
    if (part <= 0)
        text_table_style(table, STYLE_DIM);
}

void report_duration_cell(struct text_table *table, int64_t ns)
{
    char exact[24];
    snprintf(exact, sizeof exact, "%" PRId64, ns);
    text_table_value(table, format_duration((double)ns).text, exact);
}

void report_blank_cells(struct text_table *table, size_t count)
{
    while (count--)
        text_table_cell(table, "");
}

/** How much of the start of every path is the same folder. */
static size_t common_folder_length(const string_list *paths)
{
    size_t length = (size_t)(path_basename(paths->at[0]) - paths->at[0]);
    vec_each (path, paths)
        while (length && (strncmp(*path, paths->at[0], length) != 0 || (*path)[length - 1] != '/'))
            length--;
    return length;
}

bool report_numbers_runs(const struct report *report)
{
    size_t folder = common_folder_length(&report->runs.paths), width = ROOM_BESIDE_RUNS;
    vec_each (path, &report->runs.paths)
        width += text_width(slice_of(*path + folder)) + 2;
    return report->width && width > report->width;
}

static void run_columns(const struct report *report, struct text_table *table)
{
    const string_list *paths = &report->runs.paths;
    size_t folder = common_folder_length(paths);
    bool is_numbered = report_numbers_runs(report);
    for (size_t run = 0; run < paths->count; run++) {
        AUTO(free) char *heading =
            is_numbered ? mem_format("#%zu", run + 1) : mem_strdup(paths->at[run] + folder);
        text_table_column(table,
                          (struct text_column){ heading, report_csv_key(report, paths->at[run]),
                                                CELL_NUMBER, EXPENDABLE_RUN });
    }
}

void report_cost_columns(const struct report *report, struct text_table *table)
{
    bool many = report_has_many_runs(report), is_json = report->format == FORMAT_JSON;
    const struct text_column of_one[] = {
        { "self %", report_csv_key(report, "self_percent"), CELL_NUMBER, 0 },
        { "self", "self", CELL_NUMBER, 0 },
        { "total %", report_csv_key(report, "total_percent"), CELL_NUMBER, 0 },
        { "total", "total", CELL_NUMBER, 0 },
    };
    const struct text_column of_many[] = {
        { NULL, is_json ? "self" : NULL, CELL_NUMBER, 0 },
        { NULL, is_json ? "total" : NULL, CELL_NUMBER, 0 },
        { NULL, is_json ? "runs" : NULL, CELL_NUMBER, 0 },
        { "mean", "mean", CELL_NUMBER, 0 },
        { "spread", "spread", CELL_NUMBER, 0 },
        { "share", report_csv_key(report, "percent"), CELL_NUMBER, 3 },
    };
    if (many)
        run_columns(report, table);
    for (size_t i = 0; i < (many ? COUNT_OF(of_many) : COUNT_OF(of_one)); i++)
        text_table_column(table, many ? of_many[i] : of_one[i]);
    if (many || !report_selection(report)->variance_before)
        return;
    text_table_column(
        table, (struct text_column){ "self ±", is_json ? "self_margin" : NULL, CELL_NUMBER, 2 });
    text_table_column(
        table, (struct text_column){ "total ±", is_json ? "total_margin" : NULL, CELL_NUMBER, 2 });
}

size_t report_cost_column_count(const struct report *report)
{
    return report_selection(report)->variance_before ? 6 : 4;
}

static void cells_of_many(const struct report *report, struct text_table *table,
                          const struct cost *costs)
{
    struct mean_cost means = report_mean(report, costs);
    double mean = report->compares_total ? means.total : means.self, squares = 0;
    size_t count = report->runs.each.count;
    AUTO(sink_deinit) struct sink list = { 0 };
    for (size_t run = 0; run < count; run++) {
        const struct selection *selection = report->runs.each.at[run];
        int64_t weight = report->compares_total ? costs[run].total : costs[run].self;
        weight_cell(selection, table, weight);
        sink_char(&list, run ? ',' : '[');
        amount_write(&list, &selection->profile->metrics[selection->metric], weight);
        squares += pow((double)weight * report->runs.sources[run].scale - mean, 2);
    }
    sink_char(&list, ']');
    AUTO(free) char *runs = sink_take_string(&list);
    report_value_cell(report, table, means.self);
    report_value_cell(report, table, means.total);
    text_table_cell(table, runs);
    report_value_cell(report, table, mean);
    text_table_style(table, STYLE_BOLD);
    report_value_cell(report, table, sqrt(squares / (double)(count - 1)));
    report_share_cell(table, mean, report_mean_total(report));
}

void report_cost_cells(const struct report *report, struct text_table *table,
                       const struct cost *costs)
{
    if (report_has_many_runs(report)) {
        cells_of_many(report, table, costs);
        return;
    }
    double whole = (double)selection_total(report_selection(report), 0);
    report_share_cell(table, (double)costs->self, whole);
    report_weight_cell(report, table, costs->self);
    report_share_cell(table, (double)costs->total, whole);
    report_weight_cell(report, table, costs->total);
    const struct selection *selection = report_selection(report);
    if (!selection->variance_before)
        return;
    report_weight_cell(report, table,
                       selection_margin(selection, costs->self, costs->self_variance));
    report_weight_cell(report, table,
                       selection_margin(selection, costs->total, costs->total_variance));
}

void report_key_columns(struct text_table *table)
{
    text_table_column(table, (struct text_column){ .key = "name", .kind = CELL_NAME });
    text_table_column(table, (struct text_column){ .key = "module", .kind = CELL_PATH });
    // Scripts count CSV's columns, so only JSON has these.
    bool is_json = table->format == FORMAT_JSON;
    text_table_column(
        table, (struct text_column){ .key = is_json ? "signature" : NULL, .kind = CELL_NAME });
    text_table_column(table,
                      (struct text_column){ .key = is_json ? "display" : NULL, .kind = CELL_NAME });
}

void report_key_cells(struct text_table *table, const struct subject *subject)
{
    text_table_cell(table, subject->name);
    text_table_cell(table, subject->module);
    text_table_cell(table, subject->signature ?: subject->name);
    text_table_cell(table, subject->display ?: subject->name);
}

void report_name_columns(const struct report *report, struct text_table *table, const char *heading)
{
    const struct subjects *subjects = report->runs.subjects;
    bool of_functions = strcmp(report->group, "function") == 0, has_modules = false;
    for (subject_id id = 2; of_functions && id < subjects->count; id++)
        has_modules |= strcmp(subjects->at[id].module, subjects->at[1].module) != 0;
    text_table_column(table,
                      (struct text_column){ NULL, report_csv_key(report, "unit"), CELL_WORD, 0 });
    text_table_column(table,
                      (struct text_column){ has_modules ? "module" : NULL, NULL, CELL_TEXT, 4 });
    text_table_column(table, (struct text_column){ heading ? heading : report->group, NULL,
                                                   of_functions ? CELL_NAME : CELL_PATH, 0 });
}

void report_name_cells(const struct report *report, struct text_table *table, const char *prefix,
                       subject_id id)
{
    const struct selection *first = report_selection(report);
    const struct subject *subject = &report->runs.subjects->at[id];
    text_table_cell(table, profile_metric_unit(first->profile, first->metric));
    text_table_cell(table,
                    path_basename(subject->kind == KIND_PYTHON ? subject->file : subject->module));
    text_table_style(table, STYLE_DIM);
    AUTO(free) char *label = subject_label(report->runs.subjects, id);
    text_table_indented(table, prefix, label);
}
