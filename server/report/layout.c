// The words and the JSON around a report's tables.
#include "analysis/amount.h"
#include "analysis/views/timeline.h"
#include "fireside/base/escape.h"
#include "fireside/profile/heap.h"
#include "report/report.h"
#include "report/text_width.h"

enum { SCREENFUL = 40 };

static void write_paragraph(struct report *report, const char *text)
{
    if (report->format == FORMAT_TEXT) {
        text_write_wrapped(report->out, text, report->width);
    } else if (report->format == FORMAT_MARKDOWN) {
        escape_markdown(report->out, text);
        sink_text(report->out, *text ? "\n\n" : "\n");
    }
}

void report_say(struct report *report, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *text = mem_vformat(format, args);
    va_end(args);
    bool stands_apart = *format == '\n';
    if (stands_apart)
        write_paragraph(report, "");
    write_paragraph(report, text + stands_apart);
}

void report_say_source(struct report *report)
{
    const string_list *paths = &report->runs.paths;
    AUTO(free) char *command = header_command_line(report_selection(report)->profile);
    AUTO(sink_deinit) struct sink line = { 0 };
    if (paths->count == 1)
        sink_text(&line, strcmp(paths->at[0], "-") == 0 ? "Standard input" : paths->at[0]);
    else
        sink_printf(&line, "%s%zu files", report_has_many_runs(report) ? "" : "The sum of ",
                    paths->count);
    if (*command && paths->count == 1)
        sink_printf(&line, ": %s", command);
    AUTO(free) char *text = sink_take_string(&line);
    write_paragraph(report, text);
}

static void write_sampling(const struct report *report, struct sink *line)
{
    const struct selection *first = report_selection(report);
    const struct profile *profile = first->profile;
    if (first->samples_before && profile_counts_metric(profile, first->metric) != first->metric) {
        int64_t samples = 0;
        vec_each (selection, &report->runs.each)
            samples += selection_cost(*selection, 0).total_samples;
        sink_printf(line, ", from %s sample%s%s", format_count(samples).text,
                    samples == 1 ? "" : "s", report_has_many_runs(report) ? " in all" : "");
    }
    sink_char(line, '.');
    if (first->variance_before && !report_has_many_runs(report))
        sink_text(line, " Stacks are sampled, and ± is the 95% margin.");
    if (profile_metric_is_heap(profile, first->metric))
        return;
    // Another event's samples have their own period.
    metric_id clock =
        profile_metric_is_heap(profile, profile->default_metric) ? 0 : profile->default_metric;
    bool is_clocked =
        first->metric == clock || first->metric == profile_counts_metric(profile, clock);
    const char *mode = header_text(profile, "mode");
    if (is_clocked && profile_interval_ns(profile))
        sink_printf(line, " Interval: %s%s.",
                    format_duration((double)profile_interval_ns(profile)).text,
                    strcmp(mode, "wall") == 0  ? " of wall-clock time, in every thread"
                    : strcmp(mode, "cpu") == 0 ? " of CPU time"
                                               : "");
}

static void say_metric(struct report *report)
{
    const struct selection *first = report_selection(report);
    const struct profile *profile = first->profile;
    const char *unit = profile_metric_unit(profile, first->metric);
    double weight = report_mean_total(report) / report->runs.sources[0].scale;
    // A bare count's word is the metric's name, which has just been said.
    AUTO(free) char *total = !*unit || strcmp(unit, UNIT_COUNT) == 0
                                 ? mem_strdup(amount_format(profile, first->metric, weight).text)
                                 : amount_with_unit(profile, first->metric, weight);
    AUTO(sink_deinit) struct sink line = { 0 };
    sink_printf(&line, "Metric: %s. %s: %s", profile_metric_name(profile, first->metric),
                report_has_many_runs(report) ? "Mean total" : "Total", total);
    write_sampling(report, &line);
    for (metric_id metric = 0, listed = 0; metric < profile->metric_count; metric++)
        if (metric != first->metric)
            sink_printf(&line, "%s%s",
                        listed++ ? ", " : " Other metrics: ", profile_metric_name(profile, metric));
    sink_text(&line, profile->metric_count > 1 ? "." : "");
    AUTO(free) char *text = sink_take_string(&line);
    write_paragraph(report, text);
}

static void say_caveats(struct report *report)
{
    const struct selection *selection = report_selection(report);
    const struct profile *profile = selection->profile;
    int64_t total = selection_total(selection, 0), bare = selection_self(selection, 0);
    int64_t lost = header_integer(profile, "lost_samples");
    int64_t cut = header_integer(profile, "cut_samples");
    const json_t *range = json_object_get(profile->header, "range");
    if (range && report->runs.paths.count == 1)
        report_say(report, "This is the %s of the windows of %s.",
                   json_is_true(json_object_get(range, "gauge")) ? "mean" : "sum",
                   header_text(profile, "title"));
    if (profile->lender)
        report_say(report,
                   "This is what was allocated in the range and was still live at its end.");
    else if (total != selection->unfiltered_total)
        report_say(report, "The filters keep %s of the profile; shares are of that part.",
                   format_share((double)total, (double)selection->unfiltered_total).text);
    if (selection_caveat(selection))
        report_say(report, "%s.", selection_caveat(selection));
    if (bare)
        report_say(report, "%s of the total has no stack.",
                   format_share((double)bare, (double)total).text);
    if (lost || cut)
        report_say(report, "Samples lost: %s. Samples whose stack is cut: %s.",
                   format_count(lost).text, format_count(cut).text);
}

static void write_json_total(const struct selection *selection, struct sink *out)
{
    amount_write(out, &selection->profile->metrics[selection->metric],
                 selection_total(selection, 0));
}

static void write_json_runs(struct report *report)
{
    struct sink *out = report->out;
    sink_printf(out, "%.15g,\"cost\":\"%s\",\"files\":[", report_mean_total(report),
                report->compares_total ? "total" : "self");
    for (size_t run = 0; run < report->runs.each.count; run++) {
        sink_text(out, run ? ",{\"path\":" : "{\"path\":");
        escape_json(out, report->runs.paths.at[run]);
        sink_text(out, ",\"total\":");
        write_json_total(report->runs.each.at[run], out);
        sink_char(out, '}');
    }
    sink_char(out, ']');
}

static void open_json(struct report *report)
{
    const struct selection *selection = report_selection(report);
    const struct profile *profile = selection->profile;
    struct sink *out = report->out;
    sink_text(out, "{\"metric\":");
    escape_json(out, profile_metric_name(profile, selection->metric));
    sink_text(out, ",\"unit\":");
    escape_json(out, profile_metric_unit(profile, selection->metric));
    sink_text(out, ",\"total\":");
    if (report_has_many_runs(report)) {
        write_json_runs(report);
        return;
    }
    write_json_total(selection, out);
    if (selection->samples_before) {
        sink_text(out, ",\"samples\":");
        sink_int(out, selection_cost(selection, 0).total_samples);
    }
    if (profile_interval_ns(profile)) {
        sink_text(out, ",\"interval_ns\":");
        sink_int(out, profile_interval_ns(profile));
    }
    if (header_flag(profile, "estimated"))
        sink_text(out, ",\"estimated\":true");
}

void report_begin(struct report *report, const char *legend)
{
    if (report->format == FORMAT_JSON)
        open_json(report);
    report_say_source(report);
    say_metric(report);
    if (!report_has_many_runs(report))
        say_caveats(report);
    write_paragraph(report, legend);
    if (report_has_many_runs(report))
        report_say(report, "A file's column holds %s cost. Spread is the standard deviation.",
                   report->compares_total ? "total" : "self");
    if (report_has_many_runs(report) && report_numbers_runs(report))
        for (size_t run = 0; run < report->runs.paths.count; run++)
            report_say(report, "  #%zu  %s", run + 1, report->runs.paths.at[run]);
}

void report_begin_unweighted(struct report *report, const char *legend)
{
    if (report->format == FORMAT_JSON)
        sink_text(report->out, "{\"unit\":\"" UNIT_NANOSECONDS "\"");
    report_say_source(report);
    write_paragraph(report, legend);
}

void report_end(struct report *report)
{
    if (report->format == FORMAT_JSON)
        sink_text(report->out, "}\n");
}

struct text_table report_table(const struct report *report)
{
    return (struct text_table){ .format = report->format,
                                .width = report->width,
                                .has_colour = report->has_colour };
}

static void begin_table(struct report *report, const char *key, const struct text_table *table)
{
    if (!table->rows_written && report->format == FORMAT_JSON)
        sink_printf(report->out, ",\"%s\":", key);
    if (!table->rows_written && report->format == FORMAT_TEXT)
        sink_char(report->out, '\n');
}

bool report_write_part(struct report *report, const char *key, struct text_table *table)
{
    enum { PART_CELLS = 200 * 1000 };
    if (table->width || table->cells.count < PART_CELLS)
        return false;
    begin_table(report, key, table);
    text_table_write_part(table, report->out);
    return true;
}

void report_write_table(struct report *report, const char *key, struct text_table *table)
{
    begin_table(report, key, table);
    if (table->cells.count || table->rows_written || !text_format_is_for_people(report->format))
        text_table_write(table, report->out);
    else
        write_paragraph(report, report_mean_total(report) > 0 ? "None." : "There are no samples.");
    size_t dropped = 0;
    for (size_t i = 0; report_has_many_runs(report) && i < table->columns.count; i++)
        dropped +=
            table->columns.at[i].spec.expendable == EXPENDABLE_RUN && text_table_dropped(table, i);
    if (dropped)
        report_say(report, "\nThe terminal has no room for %zu of the files; a pipe gets them all.",
                   dropped);
}

size_t report_row_limit(const struct report *report, size_t count)
{
    if (report->top < 0) // Leaving out a row or two would save no room.
        return report->width && count > SCREENFUL + 2 ? SCREENFUL : count;
    return report->top ? MIN((size_t)report->top, count) : count;
}

void report_say_left_out(struct report *report, size_t count, const char *noun)
{
    if (count)
        report_say(report, "\n%s more %s%s; --top 0 shows all.", format_count((int64_t)count).text,
                   noun, count == 1 ? "" : "s");
}

struct error *report_mark_function(const struct report *report, uint8_t **marks)
{
    const struct subjects *subjects = report->runs.subjects;
    *marks = NEW_ARRAY(uint8_t, subjects->count);
    return (report_has_many_runs(report) ? matching_resolve : subjects_resolve)(
        subjects, report->function, true, *marks);
}
