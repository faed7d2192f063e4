// System calls and marked regions, each with its count and duration.
#include <inttypes.h>

#include "analysis/views/timeline.h"
#include "fireside/base/units.h"
#include "report/report.h"

struct span_view {
    enum span_kind kind;
    const char *noun, *key, *count_heading, *legend, *how_to_get;
};

static void span_columns(const struct report *report, const struct span_view *view,
                         struct text_table *table)
{
    bool can_fail = view->kind == SPAN_SYSCALL;
    const struct text_column columns[] = {
        { NULL, "name", CELL_TEXT, 0 },
        { "time %", report_csv_key(report, "percent"), CELL_NUMBER, 0 },
        { "total", "total", CELL_NUMBER, 0 },
        { view->count_heading, view->count_heading, CELL_NUMBER, 0 },
        { can_fail ? "errors" : NULL, can_fail ? "errors" : NULL, CELL_NUMBER, 0 },
        { "mean", "mean", CELL_NUMBER, 0 },
        { "shortest", "min", CELL_NUMBER, 2 },
        { "longest", "max", CELL_NUMBER, 1 },
        { view->noun, NULL, CELL_TEXT, 0 },
    };
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        text_table_column(table, columns[i]);
}

static void span_row(struct text_table *table, const char *name, const struct span_summary *spans,
                     int64_t whole_ns)
{
    text_table_cell(table, name);
    report_share_cell(table, (double)spans->total_ns, (double)whole_ns);
    report_duration_cell(table, spans->total_ns);
    text_table_count(table, spans->count);
    if (spans->errors || !text_format_is_for_people(table->format))
        text_table_count(table, spans->errors);
    else
        text_table_cell(table, "");
    report_duration_cell(table, spans->total_ns / MAX(spans->count, 1));
    report_duration_cell(table, spans->min_ns);
    report_duration_cell(table, spans->max_ns);
    text_table_cell(table, name);
}

static struct span_summary sum_of(const span_summaries *summaries)
{
    struct span_summary sum = { .min_ns = INT64_MAX };
    vec_each (spans, summaries) {
        sum.count += spans->count;
        sum.errors += spans->errors;
        sum.total_ns += MIN(spans->total_ns, INT64_MAX - sum.total_ns);
        sum.min_ns = MIN(sum.min_ns, spans->min_ns);
        sum.max_ns = MAX(sum.max_ns, spans->max_ns);
    }
    return sum;
}

static bool has_spans(const struct profile *profile, enum span_kind kind)
{
    return profile->spans.count && memchr(profile->spans.kind, (int)kind, profile->spans.count);
}

static struct error *report_spans(struct report *report, const struct span_view *view)
{
    const struct profile *profile = report_selection(report)->profile;
    if (!has_spans(profile, view->kind))
        return error_new(ERROR_USAGE, "this profile has no %ss; %s", view->noun, view->how_to_get);
    if (report->query.transforms.count || report->query.state)
        return error_new(ERROR_USAGE, "only --thread, --range and --region filter the %s view",
                         view->key);
    AUTO(vec_deinit) span_summaries summaries = { 0 };
    spans_summarise(profile, &report->query, view->kind, &summaries);
    struct span_summary sum = sum_of(&summaries);

    AUTO(text_table_deinit) struct text_table table = report_table(report);
    span_columns(report, view, &table);
    size_t limit = report_row_limit(report, summaries.count);
    for (const struct span_summary *spans = summaries.at; limit && spans < summaries.at + limit;
         spans++)
        span_row(&table, profile_text(profile, spans->name), spans, sum.total_ns);
    if (limit && view->kind == SPAN_SYSCALL && text_format_is_for_people(report->format)) {
        span_row(&table, "total", &sum, sum.total_ns);
        text_table_style(&table, STYLE_BOLD);
    }
    report_begin_unweighted(report, view->legend);
    if (report->format == FORMAT_JSON)
        sink_printf(report->out, ",\"total\":%" PRId64, sum.total_ns);
    report_write_table(report, view->key, &table);
    report_say_left_out(report, summaries.count - limit, view->noun);
    return NULL;
}

struct error *report_syscalls(struct report *report)
{
    static const struct span_view view = {
        .kind = SPAN_SYSCALL,
        .noun = "system call",
        .key = "syscalls",
        .count_heading = "calls",
        .legend = "Every system call, with the wall-clock time from its entry to its return.",
        .how_to_get = "record them with 'fireside record --syscalls'",
    };
    return report_spans(report, &view);
}

struct error *report_regions(struct report *report)
{
    static const struct span_view view = {
        .kind = SPAN_REGION,
        .noun = "region",
        .key = "regions",
        .count_heading = "count",
        .legend = "Marked regions, in wall-clock time, which includes the regions nested in them.",
        .how_to_get = "mark them with fireside_region_begin and fireside_region_end from "
                      "<fireside.h>",
    };
    return report_spans(report, &view);
}
