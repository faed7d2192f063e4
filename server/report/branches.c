// The view that ranks the branches that were taken.
#include "analysis/views/branches.h"

#include <inttypes.h>

#include "analysis/amount.h"
#include "report/report.h"

/** "parse+0x12 (parse.c:40)". With no offset or line to go by, it has the address. */
static char *describe_place(const struct profile *profile, frame_id frame, const char *name)
{
    const struct frame_table *frames = &profile->frames;
    struct sink text = { 0 };
    sink_text(&text, name);
    if (frames->offset[frame] && !frames->inlined[frame])
        sink_printf(&text, "+0x%x", frames->offset[frame]);
    if (frames->line[frame])
        sink_printf(&text, " (%s:%u)", path_basename(profile_text(profile, frames->file[frame])),
                    frames->line[frame]);
    else if (frames->address[frame] && !frames->offset[frame] &&
             !slice_starts_with(slice_of(name), "0x"))
        sink_printf(&text, " 0x%" PRIx64, frames->address[frame]);
    return sink_take_string(&text);
}

static void place_cell(const struct profile *profile, struct text_table *table, frame_id frame)
{
    function_id function = profile->frames.function[frame];
    AUTO(free) char *place = describe_place(profile, frame,
                                            text_format_is_for_people(table->format)
                                                ? profile_function_display(profile, function)
                                                : profile_function_name(profile, function));
    text_table_cell(table, place);
}

static void count_cell(struct text_table *table, int64_t count)
{
    if (count)
        text_table_count(table, count);
    else
        text_table_value(table, "", "");
}

static void detail_cells(const struct profile *profile, struct text_table *table, frame_id frame)
{
    const struct frame_table *frames = &profile->frames;
    AUTO(free) char *address = mem_format("0x%" PRIx64, frames->address[frame]);
    text_table_cell(table, profile_function_name(profile, frames->function[frame]));
    text_table_cell(table, profile_text(profile, frames->file[frame]));
    count_cell(table, frames->line[frame]);
    text_table_cell(table, frames->address[frame] ? address : "");
}

static void add_row(const struct profile *profile, struct text_table *table,
                    const struct branch_row *row, double total)
{
    report_share_cell(table, (double)row->count, total);
    text_table_count(table, row->count);
    if (row->executed)
        report_share_cell(table, (double)row->count, (double)MAX(row->executed, row->count));
    else
        text_table_value(table, "", "");
    text_table_count(table, row->mispredicted);
    double trips = (double)row->loop_trips / (double)MAX(row->loop_entries, 1);
    AUTO(free) char *exact = mem_format("%.15g", trips);
    text_table_value(table, row->loop_entries ? format_number(trips).text : "",
                     row->loop_entries ? exact : "");
    place_cell(profile, table, row->from);
    place_cell(profile, table, row->to);
    count_cell(table, row->executed);
    detail_cells(profile, table, row->from);
    detail_cells(profile, table, row->to);
}

static void add_columns(const struct report *report, struct text_table *table,
                        const branch_list *rows, bool has_mispredictions)
{
    bool has_runs = false, has_loops = false;
    vec_each (row, rows) {
        has_runs |= row->executed > 0;
        has_loops |= row->loop_entries > 0;
    }
    const struct text_column columns[] = {
        { "share", report_csv_key(report, "percent"), CELL_NUMBER, 0 },
        { "count", "count", CELL_NUMBER, 0 },
        { has_runs ? "taken" : NULL, NULL, CELL_NUMBER, 1 },
        { has_mispredictions ? "mispredicted" : NULL, "mispredicted", CELL_NUMBER, 0 },
        { has_loops ? "trips" : NULL, "trips", CELL_NUMBER, 2 },
        { "from", "from", CELL_PATH, 0 },
        { "to", "to", CELL_PATH, 0 },
        { NULL, "executed", CELL_NUMBER, 0 },
        { NULL, "from_function", CELL_NAME, 0 },
        { NULL, "from_file", CELL_PATH, 0 },
        { NULL, "from_line", CELL_NUMBER, 0 },
        { NULL, "from_address", CELL_WORD, 0 },
        { NULL, "to_function", CELL_NAME, 0 },
        { NULL, "to_file", CELL_PATH, 0 },
        { NULL, "to_line", CELL_NUMBER, 0 },
        { NULL, "to_address", CELL_WORD, 0 },
    };
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        text_table_column(table, columns[i]);
}

static struct error *keep_function(const struct report *report, branch_list *rows)
{
    const struct frame_table *frames = &report_selection(report)->profile->frames;
    AUTO(free) uint8_t *marks = NULL;
    TRY(report_mark_function(report, &marks));
    size_t kept = 0;
    vec_each (row, rows)
        if (marks[frames->function[row->from]])
            rows->at[kept++] = *row;
    rows->count = kept;
    return NULL;
}

static void begin(struct report *report, struct branch_row all, bool has_mispredictions)
{
    bool is_exact = branches_are_exact(report_selection(report)->profile);
    if (report->format == FORMAT_JSON)
        sink_printf(report->out,
                    "{\"total\":%" PRId64 ",\"mispredicted\":%" PRId64
                    ",\"exact\":%s,\"has_mispredictions\":%s",
                    all.count, all.mispredicted, is_exact ? "true" : "false",
                    has_mispredictions ? "true" : "false");
    report_say_source(report);
    AUTO(free) char *misses = !has_mispredictions
                                  ? mem_strdup("not measured")
                                  : mem_format("%s%s", format_count(all.mispredicted).text,
                                               is_exact ? ", in callgrind's simulation" : "");
    report_say(report, "Branches taken%s%s: %s, %s. Mispredicted: %s.",
               report->function ? " in " : "", report->function ?: "", format_count(all.count).text,
               is_exact ? "counted in full" : "in the CPU's samples", misses);
    report_say(report, "Taken is the share of a jump's runs that went this way. Trips is a loop's "
                       "mean, shown at the jump that ends it.");
}

struct error *report_branches(struct report *report)
{
    const struct selection *selection = report_selection(report);
    const struct profile *profile = selection->profile;
    if (!selection_keeps_all(selection))
        return error_new(ERROR_USAGE, "branches are counted over the whole run, so no filter "
                                      "applies to them; --function keeps one function's");
    if (!profile->branches.count)
        return error_new(ERROR_USAGE,
                         "this profile has no branches; record it with --branches, or on any CPU "
                         "with '" BRANCHES_CALLGRIND_COMMAND "'");
    AUTO(vec_deinit) branch_list rows = { 0 };
    branches_rank(profile, &rows);
    if (report->function)
        TRY(keep_function(report, &rows));
    struct branch_row all = { 0 };
    vec_each (row, &rows) {
        all.count = MIN(all.count + row->count, PROFILE_MAX_VALUE);
        all.mispredicted = MIN(all.mispredicted + row->mispredicted, PROFILE_MAX_VALUE);
    }
    bool has_mispredictions = branches_have_mispredictions(profile);
    AUTO(text_table_deinit) struct text_table table = report_table(report);
    add_columns(report, &table, &rows, has_mispredictions);
    size_t limit = report_row_limit(report, rows.count);
    for (size_t i = 0; i < limit; i++)
        add_row(profile, &table, &rows.at[i], (double)all.count);
    begin(report, all, has_mispredictions);
    report_write_table(report, "branches", &table);
    report_say_left_out(report, rows.count - limit, "row");
    return NULL;
}
