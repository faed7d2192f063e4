// Cost beside source lines and instructions.
#include <inttypes.h>
#include <stdio.h>

#include "analysis/amount.h"
#include "analysis/views/branches.h"
#include "fireside/base/map.h"
#include "report/report.h"

enum { TAB_WIDTH = 4, CONTEXT_ROWS = 3 };
#define HOT_SHARE 0.1 // Of the listing's own cost.

/** A source line or an instruction. */
struct row {
    const char *function, *file, *text;
    uint32_t line;
    struct cost cost;
    const struct instruction_cost *instruction; // Null for a source line.
    bool is_shown;
    const char *branches; // Or null.
};
typedef VEC(struct row) rows;

static char *expand_tabs(const char *text)
{
    struct sink out = { 0 };
    for (; text && *text; text++)
        if (*text == '\t')
            sink_repeat(&out, ' ', TAB_WIDTH - out.length % TAB_WIDTH);
        else
            sink_char(&out, *text);
    return sink_take_string(&out);
}

static int by_cost(const void *a, const void *b)
{
    const struct row *x = *(struct row *const *)a, *y = *(struct row *const *)b;
    if (x->cost.self != y->cost.self)
        return COMPARE(y->cost.self, x->cost.self);
    return x->cost.total != y->cost.total ? COMPARE(y->cost.total, x->cost.total) : COMPARE(x, y);
}

/** A listing that is too long shows its costliest rows, and on a terminal their neighbours. */
static size_t choose_rows(const struct report *report, rows *listing, bool wants_context)
{
    AUTO(vec_deinit) VEC(struct row *) ranked = { 0 };
    vec_each (row, listing)
        vec_push(&ranked, row);
    vec_sort(&ranked, by_cost);
    size_t limit = report_row_limit(report, listing->count), hidden = listing->count;
    size_t context = wants_context && report->top < 0 ? CONTEXT_ROWS : 0;
    for (size_t i = 0; i < limit && (limit == listing->count || ranked.at[i]->cost.total); i++) {
        size_t middle = (size_t)(ranked.at[i] - listing->at);
        for (size_t near = middle - MIN(middle, context);
             near <= middle + context && near < listing->count; near++) {
            hidden -= !listing->at[near].is_shown;
            listing->at[near].is_shown = true;
        }
    }
    return hidden;
}

static void add_columns(const struct report *report, struct text_table *table, const rows *listing,
                        bool is_assembly)
{
    const char *text_heading = NULL, *branches_heading = NULL;
    vec_each (row, listing) {
        if (row->text)
            text_heading = is_assembly ? "instruction" : "source";
        if (row->branches && row->is_shown)
            branches_heading = "branches";
    }
    bool has_branches = report_selection(report)->profile->branches.count;
    bool has_addresses = is_assembly || report->format == FORMAT_CSV;
    const struct text_column before[] = {
        { NULL, "file", CELL_PATH, 0 },
        { NULL, "line", CELL_NUMBER, 0 },
        { NULL, "function", CELL_NAME, 0 },
    };
    const struct text_column after[] = {
        { report->function ? NULL : "function", NULL, CELL_TEXT, 1 },
        { "line", NULL, CELL_PATH, is_assembly },
        { is_assembly ? "address" : NULL, has_addresses ? "address" : NULL, CELL_WORD, 0 },
        { text_heading, "text", CELL_TEXT, 0 },
        { branches_heading, has_branches ? "branches" : NULL, CELL_TEXT, 0 },
    };
    for (size_t i = 0; i < COUNT_OF(before); i++)
        text_table_column(table, before[i]);
    report_cost_columns(report, table);
    for (size_t i = 0; i < COUNT_OF(after); i++)
        text_table_column(table, after[i]);
}

static void add_row(const struct report *report, struct text_table *table, const struct row *row,
                    bool is_hot)
{
    const struct instruction_cost *instruction = row->instruction;
    char line[16] = "", address[24] = "";
    if (row->line)
        snprintf(line, sizeof line, "%u", row->line);
    if (instruction)
        snprintf(address, sizeof address, "0x%" PRIx64, instruction->address);
    text_table_cell(table, row->file ? row->file : "");
    text_table_cell(table, line);
    text_table_cell(table, row->function);
    if (row->cost.total || !text_format_is_for_people(report->format))
        report_cost_cells(report, table, &row->cost);
    else
        report_blank_cells(table, report_cost_column_count(report));
    text_table_cell(table, row->function);
    AUTO(free) char *location =
        row->line ? mem_format("%s:%s", path_basename(row->file ? row->file : ""), line) : NULL;
    text_table_cell(table, location ? location : "");
    text_table_style(table, STYLE_DIM);
    text_table_cell(table, address);
    AUTO(free) char *expanded = expand_tabs(row->text);
    text_table_value(table, expanded + (report->function ? 0 : strspn(expanded, " ")),
                     row->text ? row->text : "");
    text_table_style(table, is_hot ? STYLE_RED : row->cost.total ? STYLE_BOLD : STYLE_PLAIN);
    text_table_cell(table, row->branches ?: "");
}

/** Whether something lies between two rows of a listing that are shown one after the other. */
static bool has_gap(const struct row *before, const struct row *after)
{
    if (after != before + 1)
        return true;
    if (after->instruction)
        return after->instruction->function != before->instruction->function;
    return after->line != before->line + 1 || strcmp(after->file, before->file) != 0;
}

static void add_rows(const struct report *report, struct text_table *table, const rows *listing,
                     bool marks_gaps)
{
    double self = 0;
    vec_each (row, listing)
        self += (double)row->cost.self;
    const struct row *previous = NULL;
    vec_each (row, listing) {
        if (!row->is_shown)
            continue;
        if (marks_gaps && previous && row->text && has_gap(previous, row) &&
            text_format_is_for_people(report->format)) {
            report_blank_cells(table, table->columns.count - 1);
            text_table_cell(table, "…");
        }
        add_row(report, table, row, row->cost.self && (double)row->cost.self >= HOT_SHARE * self);
        previous = row;
    }
}

static void write_listings(struct report *report, rows *lines, rows *instructions)
{
    bool of_function = report->function;
    size_t hidden = choose_rows(report, lines, of_function);
    hidden += choose_rows(report, instructions, true);
    AUTO(text_table_deinit) struct text_table table = report_table(report);
    add_columns(report, &table, lines, false);
    add_rows(report, &table, lines, of_function);
    bool for_people = text_format_is_for_people(report->format);
    if (report->format == FORMAT_CSV) // One table holds both; an instruction has an address.
        add_rows(report, &table, instructions, false);
    if (lines->count || !for_people || !report_mean_total(report))
        report_write_table(report, "lines", &table);
    if (report->format == FORMAT_JSON || (for_people && instructions->count)) {
        text_table_deinit(&table);
        add_columns(report, &table, instructions, true);
        add_rows(report, &table, instructions, true);
        sink_text(report->out, report->format == FORMAT_MARKDOWN ? "\n" : "");
        report_write_table(report, "instructions", &table);
    }
    report_say_left_out(report, hidden, "row");
}

static void say_what_is_missing(struct report *report, const struct annotation *annotation)
{
    const struct selection *selection = report_selection(report);
    bool has_text = false;
    vec_each (line, &annotation->lines)
        has_text |= line->text != NULL;
    if (annotation->unplaced.self)
        report_say(
            report, "%s of the total is in code with no line numbers.",
            format_share((double)annotation->unplaced.self, (double)selection_total(selection, 0))
                .text);
    if (!has_text)
        report_say(report, "%s", annotation_why_no_source(selection->profile));
}

static uint64_t line_key(const char *file, uint32_t line)
{
    return hash_combine(hash_bytes(file, strlen(file)), line);
}

/** A line that no frame was seen at has no known function. */
static void list_rows(const struct report *report, const struct annotation *annotation,
                      const struct branch_notes *notes, rows *lines, rows *instructions)
{
    const struct profile *profile = report_selection(report)->profile;
    const struct frame_table *frames = &profile->frames;
    AUTO(map_deinit) struct map function_at = { 0 };
    for (frame_id frame = 1; frame < frames->count; frame++)
        *map_slot(&function_at, line_key(profile_text(profile, frames->file[frame]),
                                         frames->line[frame])) = frames->function[frame];
    vec_each (line, &annotation->lines) {
        const uint64_t *function = map_find(&function_at, line_key(line->file, line->line));
        vec_push(lines, (struct row){ profile_function_name(profile, function ? *function : 0),
                                      line->file, line->text, line->line, line->cost, NULL, false,
                                      branch_note_of_line(notes, line->file, line->line) });
    }
    vec_each (at, &annotation->instructions)
        vec_push(instructions, (struct row){ report->runs.subjects->at[at->function].name, at->file,
                                             at->text, at->line, at->cost, at, false,
                                             branch_note_of_instruction(notes, at) });
}

struct error *report_lines(struct report *report)
{
    const char *function = report->function;
    AUTO(free) uint8_t *marks = NULL;
    if (function)
        TRY(report_mark_function(report, &marks));
    AUTO(annotation_deinit) struct annotation annotation = { 0 };
    annotation_create(report_selection(report), marks, &annotation);
    AUTO(vec_deinit) rows lines = { 0 };
    AUTO(vec_deinit) rows instructions = { 0 };
    AUTO(branch_notes_deinit) struct branch_notes notes = { 0 };
    branch_notes_create(report_selection(report), marks, &annotation, &notes);
    list_rows(report, &annotation, &notes, &lines, &instructions);

    AUTO(free) char *legend =
        function ? mem_format("The code of %s. Total adds what a line calls.", function)
                 : mem_strdup("The costliest lines. --function NAME shows one function's source "
                              "and assembly.");
    report_begin(report, legend);
    say_what_is_missing(report, &annotation);
    write_listings(report, &lines, &instructions);
    return NULL;
}
