// The views that list processes and threads, the heaviest first.
#include <inttypes.h>
#include <stdio.h>

#include "analysis/views/processes.h"
#include "fireside/base/units.h"
#include "report/report.h"

static void add_columns(struct text_table *table, const struct text_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_table_column(table, columns[i]);
}

/** An id is no quantity, so its thousands are not marked. One that is unknown is blank. */
static void id_cell(struct text_table *table, int64_t id)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, id);
    text_table_value(table, id ? text : "", id ? text : "");
}

static void cost_cells(const struct report *report, struct text_table *table, int64_t total)
{
    report_share_cell(table, (double)total, (double)selection_total(report_selection(report), 0));
    report_weight_cell(report, table, total);
}

static void process_row(const struct report *report, struct text_table *table,
                        const struct process_costs *costs, const struct process_cost *process)
{
    id_cell(table, process->pid);
    text_table_cell(table, process->name);
    text_table_cell(table, process->command);
    cost_cells(report, table, process->total);
    report_weight_cell(report, table, process->subtree_total);
    if (process->has_lifetime) {
        report_duration_cell(table, process->start);
        report_duration_cell(table, process->end - process->start);
        report_duration_cell(table, process->end);
    } else {
        report_blank_cells(table, 3);
    }
    id_cell(table, process->pid);
    id_cell(table, process->parent == NO_PROCESS ? 0 : costs->processes.at[process->parent].pid);
    AUTO(free) char *brief = process_short_command(process);
    text_table_cell(table, report->width || !*process->command ? brief : process->command);
}

static int by_total(const void *left, const void *right)
{
    const struct process_cost *a = *(const struct process_cost *const *)left,
                              *b = *(const struct process_cost *const *)right;
    return COMPARE(b->total, a->total) ?: COMPARE(a->start, b->start) ?: COMPARE(a, b);
}

struct error *report_processes(struct report *report)
{
    const struct selection *selection = report_selection(report);
    if (selection->profile->processes.count < 2)
        return error_new(ERROR_USAGE, "this profile does not say which processes ran");
    AUTO(process_costs_deinit) struct process_costs costs = { 0 };
    AUTO(vec_deinit) VEC(const struct process_cost *) rows = { 0 };
    process_costs_create(selection, &costs);
    vec_each (process, &costs.processes)
        if (process->subtree_total || selection_keeps_all(selection))
            vec_push(&rows, process);
    vec_sort(&rows, by_total);

    bool has_tree = selection->profile->lifetimes.count;
    const struct text_column columns[] = {
        { NULL, "pid", CELL_NUMBER, 0 },
        { NULL, "name", CELL_TEXT, 0 },
        { NULL, "command", CELL_TEXT, 0 },
        { "total %", report_csv_key(report, "percent"), CELL_NUMBER, 0 },
        { "total", "total", CELL_NUMBER, 0 },
        { has_tree ? "with children" : NULL, "with_children", CELL_NUMBER, 2 },
        { has_tree ? "start" : NULL, "start_ns", CELL_NUMBER, 3 },
        { has_tree ? "elapsed" : NULL, NULL, CELL_NUMBER, 1 },
        { NULL, "end_ns", CELL_NUMBER, 0 },
        { "pid", NULL, CELL_NUMBER, 0 },
        { has_tree ? "parent" : NULL, "parent", CELL_NUMBER, 4 },
        { "command", NULL, CELL_TEXT, 0 },
    };
    AUTO(text_table_deinit) struct text_table table = report_table(report);
    add_columns(&table, columns, COUNT_OF(columns));
    size_t limit = report_row_limit(report, rows.count);
    for (size_t i = 0; i < limit; i++)
        process_row(report, &table, &costs, rows.at[i]);
    report_begin(report,
                 "Total is the cost of a process's own threads. --thread PID keeps only them.");
    report_write_table(report, "processes", &table);
    if (limit < rows.count)
        report_say(report, "\n%s more; --top 0 shows all.",
                   format_count((int64_t)(rows.count - limit)).text);
    return NULL;
}

struct error *report_threads(struct report *report)
{
    const struct profile *profile = report_selection(report)->profile;
    if (profile->threads.count < 2)
        return error_new(ERROR_USAGE, "this profile does not say which threads ran");
    AUTO(process_costs_deinit) struct process_costs costs = { 0 };
    process_costs_create(report_selection(report), &costs);
    const struct text_column columns[] = {
        { "total %", report_csv_key(report, "percent"), CELL_NUMBER, 0 },
        { "total", "total", CELL_NUMBER, 0 },
        { "tid", "tid", CELL_NUMBER, 0 },
        { "thread", "name", CELL_TEXT, 0 },
        { "pid", "pid", CELL_NUMBER, 0 },
        { "process", "process", CELL_TEXT, 0 },
    };
    AUTO(text_table_deinit) struct text_table table = report_table(report);
    add_columns(&table, columns, COUNT_OF(columns));
    size_t limit = report_row_limit(report, costs.threads.count);
    for (size_t i = 0; i < limit; i++) {
        thread_id thread = costs.threads.at[i].thread;
        process_id process = profile->threads.process[thread];
        cost_cells(report, &table, costs.threads.at[i].total);
        id_cell(&table, profile->threads.tid[thread]);
        text_table_cell(&table, profile_text(profile, profile->threads.name[thread]));
        id_cell(&table, profile->processes.pid[process]);
        text_table_cell(&table, profile_text(profile, profile->processes.name[process]));
    }
    report_begin(report, "A thread that changed its name has a row for each name.");
    report_write_table(report, "threads", &table);
    report_say_left_out(report, costs.threads.count - limit, "thread");
    return NULL;
}
