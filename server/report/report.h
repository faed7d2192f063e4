// What the views of `fireside report` share. A view fills tables; this writes them in any format.
#pragma once

#include "analysis/views/costs.h"
#include "analysis/views/graph.h"
#include "report/runs.h"
#include "report/text_table.h"

struct report {
    struct query query;
    struct runs runs;
    enum text_format format;
    size_t width; // Of the terminal, or 0.
    bool has_colour;
    int64_t top;          // --top: 0 for all, and -1 if it was not given.
    bool compares_total;  // With several runs, their columns hold total cost, not self cost.
    const char *function; // --function, or null.
    const char *group;    // What a row stands for: "function", "file" or "module".
    enum row_order order;
    struct graph_request tree;
    struct sink *out;
};

// The views.
MUST_USE struct error *report_flat(struct report *report);
MUST_USE struct error *report_tree(struct report *report);
MUST_USE struct error *report_callers(struct report *report);
MUST_USE struct error *report_lines(struct report *report);
MUST_USE struct error *report_stacks(struct report *report);
MUST_USE struct error *report_syscalls(struct report *report);
MUST_USE struct error *report_regions(struct report *report);
MUST_USE struct error *report_locks(struct report *report);
MUST_USE struct error *report_processes(struct report *report);
MUST_USE struct error *report_threads(struct report *report);
MUST_USE struct error *report_branches(struct report *report);

// layout.c: the frame around the tables.

/** Says what the numbers mean, ending with the view's own `legend`. In JSON, opens the object. */
void report_begin(struct report *report, const char *legend);
/** The same for a view whose numbers are not in the metric. */
void report_begin_unweighted(struct report *report, const char *legend);
/** Names the files and the command, for a view that begins in its own way. */
void report_say_source(struct report *report);
void report_end(struct report *report);
/** A paragraph for people; programs do not get it. A leading newline sets it apart. */
PRINTF_LIKE(2) void report_say(struct report *report, const char *format, ...);
/** An empty table in the report's format. */
struct text_table report_table(const struct report *report);
/** In JSON, it is the member called `key`. */
void report_write_table(struct report *report, const char *key, struct text_table *table);
/** Between rows: writes out those of a table that has grown long, and says whether it did. */
bool report_write_part(struct report *report, const char *key, struct text_table *table);
/** How many of `count` rows to show. Without --top, a terminal gets a screenful and a pipe all. */
size_t report_row_limit(const struct report *report, size_t count);
/** Says that `count` rows, each a `noun`, were left out, if any were. */
void report_say_left_out(struct report *report, size_t count, const char *noun);
/** Marks the functions that --function names, a byte for each subject, for the caller to free. */
MUST_USE struct error *report_mark_function(const struct report *report, uint8_t **marks);

// cells.c: costs and names as columns. `costs` has one for each run.

/** The first run, which is the only one for a view that sums them. */
static inline const struct selection *report_selection(const struct report *report)
{
    return report->runs.each.at[0];
}

static inline bool report_has_many_runs(const struct report *report)
{
    return report->runs.each.count > 1;
}

/** The key, for a column that a spreadsheet wants but that a script can work out. */
static inline const char *report_csv_key(const struct report *report, const char *key)
{
    return report->format == FORMAT_CSV ? key : NULL;
}

/** Means over the runs, in the metric's unit. */
struct mean_cost {
    double self, total;
};
struct mean_cost report_mean(const struct report *report, const struct cost *costs);
/** The mean of the runs' totals. */
double report_mean_total(const struct report *report);

/** A weight of the first run's, and any value in the metric's unit. */
void report_weight_cell(const struct report *report, struct text_table *table, int64_t weight);
void report_value_cell(const struct report *report, struct text_table *table, double value);
void report_share_cell(struct text_table *table, double part, double whole);
void report_duration_cell(struct text_table *table, int64_t ns);
void report_blank_cells(struct text_table *table, size_t count);

enum {
    EXPENDABLE_RUN = 1, // With several runs, their columns alone have this rank: the last to go.
};
/** Whether the files' names are too long for headings, so that numbers stand for them. */
bool report_numbers_runs(const struct report *report);
/** Self and total with their shares; or a column for each run, then their mean and spread. */
void report_cost_columns(const struct report *report, struct text_table *table);
/** For one run. */
size_t report_cost_column_count(const struct report *report);
void report_cost_cells(const struct report *report, struct text_table *table,
                       const struct cost *costs);

/** Programs get a subject's name and module first. People get them last, where names have room. */
void report_key_columns(struct text_table *table);
void report_key_cells(struct text_table *table, const struct subject *subject);
/** A null heading says what the rows are grouped by. */
void report_name_columns(const struct report *report, struct text_table *table,
                         const char *heading);
void report_name_cells(const struct report *report, struct text_table *table, const char *prefix,
                       subject_id id);
