#include "report/text_table.h"

#include <inttypes.h>
#include <stdio.h>

#include "fireside/base/escape.h"
#include "fireside/base/units.h"
#include "fireside/profile/names.h"
#include "report/text_width.h"

enum {
    GAP = 2,
    LEAST_NAME_WIDTH = 32, // Expendable columns go before a name is cut shorter than this.
    LEAST_TEXT_WIDTH = 14,
    TINY_WIDTH = 4,
    MOST_PADDING = 64, // With no bound on width, one huge cell must not pad every row.
};

enum text_format text_format_named(const char *name)
{
    static const char *const names[] = { "text", "markdown", "csv", "json" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(names[i], name) == 0)
            return (enum text_format)i;
    return FORMAT_TEXT;
}

/** Text is kept escaped, so that what is measured is what is shown. */
static size_t keep_text(struct text_table *table, const char *text)
{
    size_t start = table->texts.length;
    if (table->format == FORMAT_TEXT)
        escape_terminal(&table->texts, text);
    else
        sink_text(&table->texts, text);
    sink_char(&table->texts, '\0');
    return start;
}

static const char *text_at(const struct text_table *table, size_t start)
{
    return table->texts.buffer + start;
}

void text_table_column(struct text_table *table, struct text_column column)
{
    const char *title = text_format_is_for_people(table->format) ? column.heading : column.key;
    vec_push(&table->columns, (struct table_column){ .spec = column,
                                                     .title = keep_text(table, title ? title : ""),
                                                     .is_shown = title != NULL });
    table->titles_length = table->texts.length;
}

static void add_cell(struct text_table *table, struct table_cell cell)
{
    vec_push(&table->cells, cell);
    if (++table->next_column == table->columns.count)
        table->next_column = 0;
}

void text_table_indented(struct text_table *table, const char *prefix, const char *text)
{
    struct table_cell cell = { .text = table->titles_length - 1 }; // An empty string.
    if (table->columns.at[table->next_column].is_shown) {
        cell.text = table->texts.length;
        cell.prefix = text_format_is_for_people(table->format) ? (uint32_t)strlen(prefix) : 0;
        sink_write(&table->texts, prefix, cell.prefix);
        keep_text(table, text);
    }
    add_cell(table, cell);
}

void text_table_repeat(struct text_table *table, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++)
        add_cell(table, table->cells.at[i]);
}

void text_table_cell(struct text_table *table, const char *text)
{
    text_table_indented(table, "", text);
}

void text_table_value(struct text_table *table, const char *shown, const char *exact)
{
    text_table_cell(table, text_format_is_for_people(table->format) ? shown : exact);
}

void text_table_count(struct text_table *table, int64_t count)
{
    if (!table->columns.at[table->next_column].is_shown) {
        text_table_cell(table, "");
        return;
    }
    char exact[24];
    snprintf(exact, sizeof exact, "%" PRId64, count);
    text_table_value(table, format_count(count).text, exact);
}

void text_table_style(struct text_table *table, enum cell_style style)
{
    vec_last(&table->cells).style = style;
}

bool text_table_dropped(const struct text_table *table, size_t column)
{
    return table->columns.at[column].spec.heading && !table->columns.at[column].is_shown;
}

void text_table_deinit(struct text_table *table)
{
    vec_deinit(&table->columns);
    vec_deinit(&table->cells);
    sink_deinit(&table->texts);
    table->next_column = table->rows_written = 0;
}

/** With no bound on width, nothing depends on how wide the text at the end of a line is. */
static bool needs_width(const struct text_table *table, const struct table_column *column)
{
    return column->is_shown && (table->width || column->spec.kind == CELL_NUMBER ||
                                column != &vec_last(&table->columns));
}

static void measure_column(const struct text_table *table, struct table_column *column)
{
    column->width = MAX(column->width, text_width(slice_of(text_at(table, column->title))));
    size_t first = (size_t)(column - table->columns.at);
    for (size_t i = first; i < table->cells.count; i += table->columns.count) {
        const char *text = text_at(table, table->cells.at[i].text);
        size_t width = text_width(slice_of(text));
        size_t indent = text_width((struct slice){ text, table->cells.at[i].prefix });
        column->indent = MAX(column->indent, indent);
        column->width = MAX(column->width, table->width ? width : MIN(width, MOST_PADDING));
    }
}

/** How many columns of the screen the table is too wide by. */
static size_t excess_width(const struct text_table *table)
{
    size_t width = 0;
    vec_each (column, &table->columns)
        width += column->is_shown ? column->width + GAP : 0;
    return width > table->width + GAP ? width - table->width - GAP : 0;
}

static size_t least_width(const struct table_column *column, bool is_desperate)
{
    if (!column->is_shown || column->spec.kind <= CELL_WORD)
        return column->width;
    size_t least = column->spec.kind == CELL_NAME ? LEAST_NAME_WIDTH : LEAST_TEXT_WIDTH;
    return MIN(column->width, is_desperate ? TINY_WIDTH : column->indent + least);
}

static bool drop_a_column(struct text_table *table)
{
    struct table_column *first_to_go = NULL;
    vec_each (column, &table->columns)
        if (column->is_shown && column->spec.expendable &&
            (!first_to_go || column->spec.expendable >= first_to_go->spec.expendable))
            first_to_go = column;
    if (first_to_go)
        first_to_go->is_shown = false;
    return first_to_go;
}

static size_t spare_width(const struct text_table *table)
{
    size_t spare = 0;
    vec_each (column, &table->columns)
        spare += column->width - least_width(column, false);
    return spare;
}

/** Takes from whichever column has most to give, until the table fits or none has any. */
static void narrow_columns(struct text_table *table, bool is_desperate)
{
    for (size_t excess = excess_width(table); excess; excess--) {
        struct table_column *roomiest = NULL;
        size_t most = 0;
        vec_each (column, &table->columns) {
            size_t spare = column->width - least_width(column, is_desperate);
            spare *= column->spec.kind == CELL_TEXT ? 4 : 1; // Names and places matter more.
            if (spare > most) {
                most = spare;
                roomiest = column;
            }
        }
        if (!roomiest)
            return;
        roomiest->width--;
    }
}

static void fit_columns(struct text_table *table)
{
    while (excess_width(table) > spare_width(table) && drop_a_column(table))
        ;
    narrow_columns(table, false);
    narrow_columns(table, true);
}

/** Writes as much of a cell as fits its column. */
static void write_cut(struct sink *sink, const char *text, size_t prefix_length,
                      const struct table_column *column)
{
    size_t room = column->width, for_name = MIN(room / 2, LEAST_NAME_WIDTH);
    struct slice prefix = { text, prefix_length }, body = slice_of(text + prefix_length);
    if (text_width(prefix) > room - for_name) {
        sink_text(sink, "…");
        prefix = text_tail(prefix, --room - for_name);
    }
    sink_slice(sink, prefix);
    room -= text_width(prefix);
    bool shortens = column->spec.kind == CELL_NAME && text_width(body) > room;
    AUTO(free) char *shortened = shortens ? name_shorten(body.at) : NULL;
    if (shortened)
        body = slice_of(shortened);
    if (text_width(body) <= room)
        sink_slice(sink, body);
    else if (column->spec.kind == CELL_PATH)
        sink_printf(sink, "…%.*s", SLICE_ARGS(text_tail(body, room - 1)));
    else
        sink_printf(sink, "%.*s…", SLICE_ARGS(text_head(body, room - 1)));
}

/** `*owed` is the spaces due before the next text; holding them back leaves none at a line's end.
 */
static void write_text_cell(const struct text_table *table, const struct table_column *column,
                            struct table_cell cell, size_t *owed, struct sink *sink)
{
    static const char *const styles[] = { "", "\033[1m", "\033[2m", "\033[31m", "\033[34m" };
    AUTO(sink_deinit) struct sink cut = { 0 };
    struct slice text = slice_of(text_at(table, cell.text));
    if (table->width && text_width(text) > column->width) {
        write_cut(&cut, text.at, cell.prefix, column);
        text = sink_contents(&cut);
    }
    size_t padding = column->width ? column->width - MIN(column->width, text_width(text)) : 0;
    bool at_right = column->spec.kind == CELL_NUMBER, styled = table->has_colour && cell.style;
    *owed += at_right ? padding : 0;
    if (text.length) {
        sink_repeat(sink, ' ', *owed);
        *owed = 0;
        sink_text(sink, styled ? styles[cell.style] : "");
        sink_slice(sink, text);
        sink_text(sink, styled ? "\033[0m" : "");
    }
    *owed += GAP + (at_right ? 0 : padding);
}

static void write_json_member(const char *key, const char *text, bool is_number, bool *is_first,
                              struct sink *sink)
{
    if (is_number && !*text)
        return;
    sink_text(sink, *is_first ? "" : ",");
    *is_first = false;
    escape_json(sink, key);
    sink_char(sink, ':');
    if (is_number)
        sink_text(sink, text);
    else
        escape_json(sink, text);
}

/** Null `cells` stands for the headings. */
static void write_row(const struct text_table *table, const struct table_cell *cells,
                      struct sink *sink)
{
    size_t owed = 0;
    bool is_first = true;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct table_column *column = &table->columns.at[i];
        if (!column->is_shown)
            continue;
        struct table_cell heading = { .text = column->title, .style = STYLE_BOLD };
        const char *text = text_at(table, cells ? cells[i].text : heading.text);
        bool is_number = cells && column->spec.kind == CELL_NUMBER;
        switch (table->format) {
        case FORMAT_TEXT:
            write_text_cell(table, column, cells ? cells[i] : heading, &owed, sink);
            break;
        case FORMAT_MARKDOWN:
            sink_text(sink, is_first ? "| " : " ");
            escape_markdown(sink, text);
            sink_text(sink, " |");
            is_first = false;
            break;
        case FORMAT_CSV: // A negative number is no formula.
            sink_text(sink, is_first ? "" : ",");
            (is_number ? sink_text : escape_csv)(sink, text);
            is_first = false;
            break;
        case FORMAT_JSON:
            write_json_member(text_at(table, column->title), text, is_number, &is_first, sink);
            break;
        }
    }
}

static void write_markdown_rule(const struct text_table *table, struct sink *sink)
{
    vec_each (column, &table->columns)
        if (column->is_shown)
            sink_text(sink, column->spec.kind == CELL_NUMBER ? "|--:" : "|:--");
    sink_text(sink, "|\n");
}

static void write_heading(const struct text_table *table, struct sink *sink)
{
    if (table->format == FORMAT_JSON) {
        sink_char(sink, '[');
        return;
    }
    write_row(table, NULL, sink);
    sink_char(sink, '\n');
    if (table->format == FORMAT_MARKDOWN)
        write_markdown_rule(table, sink);
}

void text_table_write_part(struct text_table *table, struct sink *sink)
{
    bool is_json = table->format == FORMAT_JSON;
    vec_each (column, &table->columns)
        if (table->format == FORMAT_TEXT && needs_width(table, column))
            measure_column(table, column);
    if (table->format == FORMAT_TEXT && table->width)
        fit_columns(table);
    if (!table->rows_written)
        write_heading(table, sink);
    for (size_t first = 0; first < table->cells.count; first += table->columns.count) {
        if (is_json)
            sink_text(sink, table->rows_written ? ",\n{" : "\n{");
        write_row(table, table->cells.at + first, sink);
        sink_char(sink, is_json ? '}' : '\n');
        table->rows_written++;
    }
    table->cells.count = 0;
    table->texts.length = table->titles_length;
}

void text_table_write(struct text_table *table, struct sink *sink)
{
    text_table_write_part(table, sink);
    if (table->format == FORMAT_JSON)
        sink_text(sink, table->rows_written ? "\n]" : "]");
}
