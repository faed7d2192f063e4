// A table that is filled once and written for a terminal, a spreadsheet, a pull request or a
// script. It escapes every cell for its format.
#pragma once

#include "fireside/base/sink.h"
#include "fireside/base/vec.h"

enum text_format { FORMAT_TEXT, FORMAT_MARKDOWN, FORMAT_CSV, FORMAT_JSON };

/** What a column holds, which decides how it is aligned and how it gives way to a narrow screen. */
enum cell_kind {
    CELL_NUMBER, // At the right, and never cut.
    CELL_WORD,   // At the left, as all below are, and never cut.
    CELL_TEXT,   // Loses its end.
    CELL_PATH,   // Loses its start.
    CELL_NAME,   // A function: loses template arguments and parameters, then its end.
};

enum cell_style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_BLUE };

struct text_column {
    const char *heading; // In text and Markdown. Null leaves the column out of them.
    const char *key;     // In CSV and JSON. Null leaves the column out of them.
    enum cell_kind kind;
    int expendable; // On a narrow screen the highest goes first. 0 always stays.
};

struct table_column {
    struct text_column spec;
    size_t title;         // Where its heading or key starts in the table's `texts`.
    size_t width, indent; // The most that its cells take, and that their prefixes do.
    bool is_shown;
};

struct table_cell {
    size_t text;     // Where it starts in the table's `texts`.
    uint32_t prefix; // How many of its bytes are indentation.
    uint8_t style;
};

/** Start with `{ .format = format }`; for a terminal, set `width` and `has_colour` too. */
struct text_table {
    enum text_format format;
    size_t width; // 0 for no bound, as in a pipe.
    bool has_colour;

    // Private.
    VEC(struct table_column) columns;
    VEC(struct table_cell) cells;
    struct sink texts;
    size_t titles_length; // In `texts`.
    size_t next_column, rows_written;
};

/** "text", "markdown", "csv" or "json"; anything else is text. */
enum text_format text_format_named(const char *name);

static inline bool text_format_is_for_people(enum text_format format)
{
    return format == FORMAT_TEXT || format == FORMAT_MARKDOWN;
}

/** Add every column first. Its strings are copied. */
void text_table_column(struct text_table *table, struct text_column column);

// These add the next cell, row by row, for every column, shown or not. Strings are copied.
void text_table_cell(struct text_table *table, const char *text);
/** `shown` is for people; `exact` is for programs, and in a CELL_NUMBER is JSON, or "" for none. */
void text_table_value(struct text_table *table, const char *shown, const char *exact);
/** `prefix` is for people only. */
void text_table_indented(struct text_table *table, const char *prefix, const char *text);
/** A whole number, with thousands marked for people. */
void text_table_count(struct text_table *table, int64_t count);
/** Adds copies of earlier cells, which are numbered from the start of this part. */
void text_table_repeat(struct text_table *table, size_t first, size_t count);
/** Colours the cell last added, where the table has colour. */
void text_table_style(struct text_table *table, enum cell_style style);

/**
 * Writes the rows so far and forgets them, for a table with no `width` that is too long to hold.
 * A later part may make a column wider. text_table_write writes the last.
 */
void text_table_write_part(struct text_table *table, struct sink *sink);
/** JSON is an array of objects, with no newline after it. */
void text_table_write(struct text_table *table, struct sink *sink);
/** After writing: whether a column was left out for want of room. */
bool text_table_dropped(const struct text_table *table, size_t column);
void text_table_deinit(struct text_table *table);
DEFINE_AUTO_IN_PLACE(struct text_table, text_table_deinit)
