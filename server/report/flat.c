// The views that list functions: all of them, and those on either side of one.
#include <stdio.h>

#include "analysis/amount.h"
#include "analysis/views/costs.h"
#include "fireside/profile/header.h"
#include "report/report.h"

/** A subject over all the runs. */
struct entry {
    subject_id subject;
    const struct subject *names;
    struct mean_cost mean;
    int64_t calls; // Summed.
};

struct listing {
    const struct report *report;
    struct cost *costs; // At [subject * runs + run].
    int64_t *calls;     // For each subject.
    VEC(struct entry) entries;
};

static void listing_init(struct listing *listing, const struct report *report)
{
    uint32_t count = report->runs.subjects->count;
    *listing = (struct listing){
        .report = report,
        .costs = NEW_ARRAY(struct cost, count * report->runs.each.count),
        .calls = NEW_ARRAY(int64_t, count),
    };
}

static void listing_deinit(struct listing *listing)
{
    free(listing->costs);
    free(listing->calls);
    vec_deinit(&listing->entries);
}
DEFINE_AUTO_IN_PLACE(struct listing, listing_deinit)

static struct cost *costs_of(const struct listing *listing, subject_id subject)
{
    return listing->costs + subject * listing->report->runs.each.count;
}

static void listing_add(struct listing *listing, size_t run, const cost_rows *rows)
{
    vec_each (row, rows) {
        costs_of(listing, row->subject)[run] = row->cost;
        listing->calls[row->subject] =
            MIN(listing->calls[row->subject] + row->calls, PROFILE_MAX_VALUE);
    }
}

static struct row_key key_of(const struct entry *entry)
{
    return (struct row_key){ entry->names, entry->mean.self, entry->mean.total,
                             (double)entry->calls };
}

static int in_order(const void *a, const void *b, void *order)
{
    return row_compare(key_of(a), key_of(b), *(enum row_order *)order);
}

/**
 * Puts the first `limit` entries in order. An entry that comes after as many others is passed over
 * with one comparison, so a few rows of a million cost no sort.
 */
static void sort_first(struct entry *entries, size_t count, size_t limit, enum row_order order)
{
    size_t kept = MIN(2 * limit, count);
    qsort_r(entries, kept, sizeof *entries, in_order, &order);
    if (kept == count)
        return;
    size_t next = kept;
    for (kept = limit; next < count; next++) {
        if (in_order(&entries[next], &entries[limit - 1], &order) > 0)
            continue;
        struct entry entry = entries[next];
        entries[next] = entries[kept];
        entries[kept++] = entry;
        if (kept == 2 * limit) {
            qsort_r(entries, kept, sizeof *entries, in_order, &order);
            kept = limit;
        }
    }
    qsort_r(entries, kept, sizeof *entries, in_order, &order);
}

/** Makes an entry of each subject that has a cost or calls, and sorts those that will be shown. */
static void listing_sort(struct listing *listing, enum row_order order)
{
    const struct subjects *subjects = listing->report->runs.subjects;
    vec_reserve(&listing->entries, 1);
    for (subject_id id = 1; id < subjects->count; id++) {
        struct mean_cost mean = report_mean(listing->report, costs_of(listing, id));
        if (mean.self > 0 || mean.total > 0 || listing->calls[id])
            vec_push(&listing->entries,
                     (struct entry){ id, &subjects->at[id], mean, listing->calls[id] });
    }
    size_t count = listing->entries.count;
    sort_first(listing->entries.at, count, report_row_limit(listing->report, count), order);
}

static bool has_calls(const struct listing *listing)
{
    vec_each (entry, &listing->entries)
        if (entry->calls)
            return true;
    return false;
}

static void calls_column(struct text_table *table, bool is_known)
{
    text_table_column(table,
                      (struct text_column){ is_known ? "calls" : NULL, "calls", CELL_NUMBER, 0 });
}

/** With several runs it is their mean, as the costs are. */
static void calls_cell(const struct report *report, struct text_table *table, int64_t calls)
{
    int64_t runs = (int64_t)report->runs.each.count;
    if (calls)
        text_table_count(table, MAX((calls + runs / 2) / runs, 1));
    else
        text_table_cell(table, "");
}

static void per_call_cells(const struct report *report, struct text_table *table,
                           const struct entry *entry)
{
    if (!entry->calls) {
        report_blank_cells(table, 2);
        return;
    }
    double calls = (double)entry->calls / (double)report->runs.each.count;
    report_value_cell(report, table, entry->mean.self / calls);
    report_value_cell(report, table, entry->mean.total / calls);
}

/** Quotients of two metrics' self weights, such as instructions per cycle. */
struct ratios {
    size_t count;
    struct metric_ratio kinds[MAX_METRIC_RATIOS];
    int64_t *numerators[MAX_METRIC_RATIOS], *denominators[MAX_METRIC_RATIOS];
};

static void ratios_init(struct ratios *ratios, const struct report *report)
{
    if (!report_has_many_runs(report))
        ratios->count = metric_ratios(report_selection(report)->profile, ratios->kinds);
    uint32_t subject_count = report->runs.subjects->count;
    for (size_t i = 0; i < ratios->count; i++) {
        const struct metric_ratio *kind = &ratios->kinds[i];
        ratios->numerators[i] =
            self_by_subject(report->runs.sources, subject_count, kind->numerator);
        ratios->denominators[i] =
            self_by_subject(report->runs.sources, subject_count, kind->denominator);
    }
}

static void ratios_deinit(struct ratios *ratios)
{
    for (size_t i = 0; i < ratios->count; i++) {
        free(ratios->numerators[i]);
        free(ratios->denominators[i]);
    }
}
DEFINE_AUTO_IN_PLACE(struct ratios, ratios_deinit)

static void ratio_cells(const struct ratios *ratios, struct text_table *table, subject_id subject)
{
    for (size_t i = 0; i < ratios->count; i++) {
        char shown[48] = "", exact[48] = "";
        if (ratios->denominators[i][subject]) {
            double value = ratios->kinds[i].factor * (double)ratios->numerators[i][subject] /
                           (double)ratios->denominators[i][subject];
            snprintf(shown, sizeof shown, "%.2f", value);
            snprintf(exact, sizeof exact, "%.6g", value);
        }
        text_table_value(table, shown, exact);
    }
}

static void write_flat_table(struct report *report, const struct listing *listing,
                             const struct ratios *ratios, size_t limit)
{
    AUTO(text_table_deinit) struct text_table table = report_table(report);
    bool per_call = has_calls(listing);
    report_key_columns(&table);
    report_cost_columns(report, &table);
    calls_column(&table, per_call);
    text_table_column(&table, (struct text_column){ per_call ? "self/call" : NULL, "self_per_call",
                                                    CELL_NUMBER, 2 });
    text_table_column(&table, (struct text_column){ per_call ? "total/call" : NULL,
                                                    "total_per_call", CELL_NUMBER, 3 });
    for (const struct metric_ratio *kind = ratios->kinds; kind < ratios->kinds + ratios->count;
         kind++)
        text_table_column(&table, (struct text_column){ kind->name, kind->name, CELL_NUMBER, 2 });
    report_name_columns(report, &table, NULL);
    for (const struct entry *entry = listing->entries.at; entry < listing->entries.at + limit;
         entry++) {
        report_key_cells(&table, entry->names);
        report_cost_cells(report, &table, costs_of(listing, entry->subject));
        calls_cell(report, &table, entry->calls);
        per_call_cells(report, &table, entry);
        ratio_cells(ratios, &table, entry->subject);
        report_name_cells(report, &table, "", entry->subject);
    }
    report_write_table(report, "functions", &table);
}

static void say_if_estimated(struct report *report)
{
    const struct selection *selection = report_selection(report);
    if (header_flag(selection->profile, "estimated") && !selection->is_plain)
        report_say(report, "The file has a call graph and no stacks, so filtered costs are "
                           "estimates.");
}

struct error *report_flat(struct report *report)
{
    AUTO(listing_deinit) struct listing listing;
    listing_init(&listing, report);
    for (size_t run = 0; run < report->runs.each.count; run++) {
        AUTO(vec_deinit) cost_rows rows = { 0 };
        costs_by_subject(&report->runs.sources[run], report->runs.subjects->count, &rows);
        listing_add(&listing, run, &rows);
    }
    listing_sort(&listing, report->order);
    AUTO(ratios_deinit) struct ratios ratios = { 0 };
    ratios_init(&ratios, report);

    report_begin(report, "Self is a function's own cost. Total adds what it calls; recursion "
                         "counts once.");
    say_if_estimated(report);
    for (size_t i = 0; i < ratios.count; i++)
        report_say(report, "%s: %s.", ratios.kinds[i].name, ratios.kinds[i].description);
    size_t limit = report_row_limit(report, listing.entries.count);
    write_flat_table(report, &listing, &ratios, limit);
    report_say_left_out(report, listing.entries.count - limit, report->group);
    return NULL;
}

enum side { SIDE_FUNCTION, SIDE_CALLERS, SIDE_CALLEES, SIDE_COUNT };

static const char *const side_names[SIDE_COUNT] = { "function", "caller", "callee" };
static const char *const side_keys[SIDE_COUNT] = { "functions", "callers", "callees" };

static void list_sides(struct listing sides[SIDE_COUNT], const struct report *report,
                       const uint8_t *marks)
{
    uint32_t subject_count = report->runs.subjects->count;
    for (size_t run = 0; run < report->runs.each.count; run++) {
        AUTO(vec_deinit) cost_rows rows = { 0 };
        costs_by_subject(&report->runs.sources[run], subject_count, &rows);
        vec_each (row, &rows)
            if (!marks[row->subject])
                *row = (struct cost_row){ .subject = row->subject };
        AUTO(neighbours_deinit) struct neighbours neighbours = { 0 };
        neighbours_find(&report->runs.sources[run], report->runs.subjects, marks, &neighbours);
        listing_add(&sides[SIDE_FUNCTION], run, &rows);
        listing_add(&sides[SIDE_CALLERS], run, &neighbours.callers);
        listing_add(&sides[SIDE_CALLEES], run, &neighbours.callees);
    }
}

static void side_columns(const struct report *report, struct text_table *table, bool with_calls)
{
    text_table_column(table,
                      (struct text_column){ "", report_csv_key(report, "relation"), CELL_WORD, 0 });
    report_key_columns(table);
    report_cost_columns(report, table);
    calls_column(table, with_calls);
    report_name_columns(report, table, "function");
}

/** A call graph knows what passes along an edge, but not how much of that ends in the callee. */
static void side_cost_cells(const struct report *report, struct text_table *table,
                            const struct cost *costs, enum side side)
{
    const struct selection *selection = report_selection(report);
    if (side == SIDE_FUNCTION || report_has_many_runs(report) || !selection->is_plain ||
        !header_flag(selection->profile, "estimated")) {
        report_cost_cells(report, table, costs);
        return;
    }
    report_blank_cells(table, 2);
    report_share_cell(table, (double)costs->total, (double)selection_total(selection, 0));
    report_weight_cell(report, table, costs->total);
}

/** Returns how many rows it left out. */
static size_t side_rows(const struct report *report, struct text_table *table,
                        const struct listing *listing, enum side side)
{
    size_t limit = report_row_limit(report, listing->entries.count);
    for (size_t i = 0; i < limit; i++) {
        const struct entry *entry = &listing->entries.at[i];
        enum cell_style style = side == SIDE_FUNCTION ? STYLE_BOLD : STYLE_PLAIN;
        text_table_cell(table, side_names[side]);
        text_table_style(table, style);
        report_key_cells(table, entry->names);
        side_cost_cells(report, table, costs_of(listing, entry->subject), side);
        calls_cell(report, table, entry->calls);
        report_name_cells(report, table, side == SIDE_FUNCTION ? "" : "  ", entry->subject);
        text_table_style(table, style);
    }
    return listing->entries.count - limit;
}

/** As gprof lays it out: callers, the function, then callees. JSON has a list for each. */
static void write_sides(struct report *report, const struct listing sides[SIDE_COUNT])
{
    static const enum side order[] = { SIDE_CALLERS, SIDE_FUNCTION, SIDE_CALLEES };
    bool with_calls = has_calls(&sides[0]) || has_calls(&sides[1]) || has_calls(&sides[2]);
    AUTO(text_table_deinit) struct text_table table = report_table(report);
    size_t left_out = 0;
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        if (!table.columns.count)
            side_columns(report, &table, with_calls);
        left_out += side_rows(report, &table, &sides[order[i]], order[i]);
        if (report->format == FORMAT_JSON || i + 1 == SIDE_COUNT) {
            report_write_table(report, side_keys[order[i]], &table);
            text_table_deinit(&table);
        }
    }
    report_say_left_out(report, left_out, "row");
}

struct error *report_callers(struct report *report)
{
    if (!report->function)
        return error_new(ERROR_USAGE, "--view callers needs --function NAME; the flat view lists "
                                      "the names");
    AUTO(free) uint8_t *marks = NULL;
    TRY(report_mark_function(report, &marks));
    struct listing sides[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++)
        listing_init(&sides[side], report);
    list_sides(sides, report, marks);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        listing_sort(&sides[side], ROWS_BY_TOTAL);

    report_begin(report, "For a caller or callee, total is the cost that passes through that call, "
                         "and self the part that ends in the function called.");
    say_if_estimated(report);
    write_sides(report, sides);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        listing_deinit(&sides[side]);
    return NULL;
}
