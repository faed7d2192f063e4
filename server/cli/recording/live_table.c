#include "cli/recording/live_table.h"

#include <unistd.h>

#include "analysis/amount.h"
#include "cli/terminal.h"
#include "fireside/base/escape.h"
#include "fireside/base/units.h"
#include "report/text_table.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define ERASE_BELOW "\033[J"
#define SCROLL_WHOLE_SCREEN "\033[r"
#define NO_WRAPPING "\033[?7l"
#define WRAPPING "\033[?7h"

enum { HEADING_ROWS = 3, MIN_SCREEN_ROWS = 10 };
#define REDRAW_NS (900 * NS_PER_MS)

static void write_table(struct sink *sink, const char *service,
                        const struct recording_options *options,
                        const struct recent_activity *recent, size_t count)
{
    double sampled_ns = (double)(recent->samples * options->interval_ns);
    sink_char(sink, '\n');
    escape_terminal(sink, service);
    sink_printf(sink, ": %s %s in the last %s, from %s samples\n",
                format_number(sampled_ns / (double)MAX(recent->duration_ns, 1)).text,
                options->mode == MODE_WALL ? "threads" : "cores busy",
                format_duration((double)recent->duration_ns).text,
                format_count(recent->samples).text);
    AUTO(text_table_deinit) struct text_table table = { .width = terminal_width(STDERR_FILENO),
                                                        .has_colour =
                                                            terminal_has_colour(STDERR_FILENO) };
    text_table_column(&table, (struct text_column){ .heading = "Self" });
    text_table_column(&table, (struct text_column){ .heading = "Samples", .expendable = 1 });
    text_table_column(&table, (struct text_column){ .heading = "Function", .kind = CELL_NAME });
    for (size_t i = 0; i < count && recent->heaviest[i].samples; i++) {
        const struct heavy_function *function = &recent->heaviest[i];
        text_table_cell(&table,
                        format_share((double)function->samples, (double)recent->samples).text);
        text_table_count(&table, function->samples);
        text_table_cell(&table, function->name);
    }
    text_table_write(&table, sink);
}

/** Makes room below the cursor, and keeps scrolling out of it. */
static void reserve_rows(struct sink *sink, size_t screen_rows, size_t rows)
{
    sink_text(sink, SAVE_CURSOR SCROLL_WHOLE_SCREEN RESTORE_CURSOR ERASE_BELOW);
    sink_repeat(sink, '\n', rows);
    sink_printf(sink, "\033[%zuA" SAVE_CURSOR "\033[1;%zur" RESTORE_CURSOR, rows,
                screen_rows - rows);
}

void live_table_draw(struct live_table *table, const char *service,
                     const struct recording_options *options, const struct recent_activity *recent)
{
    size_t screen_rows = terminal_height(STDERR_FILENO);
    if (screen_rows < MIN_SCREEN_ROWS || !terminal_is_ours() || !recent->duration_ns ||
        clock_now_ns() - table->drawn_ns < REDRAW_NS)
        return;
    size_t rows = MIN(COUNT_OF(recent->heaviest) + HEADING_ROWS, screen_rows * 2 / 3);
    AUTO(sink_deinit) struct sink sink = { 0 };
    if (screen_rows != table->screen_rows)
        reserve_rows(&sink, screen_rows, rows);
    *table = (struct live_table){ screen_rows, rows, clock_now_ns() };
    sink_printf(&sink, SAVE_CURSOR "\033[%zu;1H" ERASE_BELOW NO_WRAPPING, screen_rows - rows + 1);
    write_table(&sink, service, options, recent, rows - HEADING_ROWS);
    sink.length--; // The last line feed would scroll.
    sink_text(&sink, WRAPPING RESTORE_CURSOR);
    fd_write_all(STDERR_FILENO, sink.buffer, sink.length);
}

void live_table_erase(struct live_table *table)
{
    static const char erase[] = SAVE_CURSOR SCROLL_WHOLE_SCREEN RESTORE_CURSOR ERASE_BELOW;
    if (table->rows)
        fd_write_all(STDERR_FILENO, erase, strlen(erase));
    *table = (struct live_table){ 0 };
}
