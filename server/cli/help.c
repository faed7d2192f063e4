#include "cli/help.h"

#include "cli/edition.h"
#include "import/importer.h"

enum { WIDTH = 88, HELP_COLUMN = 28 };
#define COMMON_HEADING "Flags"

static const struct flag help_flag = { "help", 'h', NULL, "show this help" };

const struct flag *flag_next(struct flag_cursor *cursor)
{
    for (; cursor->list < MAX_FLAG_LISTS; cursor->list++, cursor->row = 0) {
        const struct flag *list = cursor->command->flags[cursor->list];
        if (list && list[cursor->row].name)
            return &list[cursor->row++];
    }
    return cursor->row++ ? NULL : &help_flag;
}

bool flag_has_choices(const struct flag *flag)
{
    return flag->value && strchr(flag->value, '|') && flag->value[0] >= 'a';
}

/** Continues a line that has reached `indent`, and ends it. */
static void write_wrapped(struct sink *sink, struct slice text, size_t indent)
{
    size_t column = indent;
    for (struct slice word; (word = slice_take_word(&text)).length; column += word.length) {
        if (column > indent && column + 1 + word.length > WIDTH) {
            sink_char(sink, '\n');
            sink_repeat(sink, ' ', column = indent);
        } else if (column > indent) {
            sink_char(sink, ' ');
            column++;
        }
        sink_slice(sink, word);
    }
    sink_char(sink, '\n');
}

static void write_flag(struct sink *sink, const struct command *command, const struct flag *flag)
{
    const char *value = flag->value ? flag->value : "";
    char letter[] = { '-', flag->letter, ',', '\0' };
    AUTO(free) char *form = mem_format("  %3s %s%s%s%s", flag->letter ? letter : "",
                                       command->single_dash_flags ? "-" : "--", flag->name,
                                       *value && *value != '[' ? " " : "", value);
    if (strlen(form) + 2 > HELP_COLUMN)
        sink_printf(sink, "%s\n%*s", form, HELP_COLUMN, "");
    else
        sink_printf(sink, "%-*s", HELP_COLUMN, form);
    write_wrapped(sink, slice_of(flag->help), HELP_COLUMN);
}

static const char *heading_of(const struct flag *flag)
{
    if (flag == &help_flag)
        return COMMON_HEADING;
    while (flag->name)
        flag++;
    return flag->help ?: COMMON_HEADING;
}

/** The flags with no heading of their own come first, then each heading in the order of its lists.
 */
static void write_flags(struct sink *sink, const struct command *command)
{
    AUTO(vec_deinit) VEC(const char *) headings = { 0 };
    vec_push(&headings, COMMON_HEADING);
    struct flag_cursor cursor = { .command = command };
    for (const struct flag *flag; (flag = flag_next(&cursor));) {
        bool is_known = false;
        vec_each (heading, &headings)
            is_known |= strcmp(*heading, heading_of(flag)) == 0;
        if (!is_known)
            vec_push(&headings, heading_of(flag));
    }
    vec_each (heading, &headings) {
        sink_printf(sink, "\n%s:\n", *heading);
        cursor = (struct flag_cursor){ .command = command };
        for (const struct flag *flag; (flag = flag_next(&cursor));)
            if (strcmp(*heading, heading_of(flag)) == 0)
                write_flag(sink, command, flag);
    }
}

static bool reads_profiles(const struct command *command)
{
    struct flag_cursor cursor = { .command = command };
    for (const struct flag *flag; (flag = flag_next(&cursor));)
        if (strcmp(flag->name, "from") == 0)
            return true;
    return false;
}

static void write_formats(struct sink *sink)
{
    sink_text(sink, "\nA FILE may be in any of these formats:\n");
    for (const struct importer *const *importer = importers; *importer; importer++)
        sink_printf(sink, "  %-14s %s\n", (*importer)->name, (*importer)->summary);
}

void help_write_overview(struct sink *sink)
{
    sink_text(sink,
              "Fireside records native programs and shows profiles as flame graphs and diffs.\n"
              "\nUsage: fireside COMMAND [FLAG...] [ARGUMENT...]\n\nCommands:\n");
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->summary)
            sink_printf(sink, "  %-9s %s\n", (*command)->name, (*command)->summary);
    sink_printf(sink, "\nExample:\n%s\n", edition_example);
    sink_text(sink, "'fireside COMMAND --help' explains a command; 'fireside --version' names this "
                    "build.\n");
}

void help_write_command(struct sink *sink, const struct command *command)
{
    const char *operands = command->operands ? command->operands : "";
    sink_printf(sink, "Usage: fireside %s [FLAG...]%s%s\n\n", command->name, *operands ? " " : "",
                operands);
    for (struct slice rest = slice_of(command->description ? command->description : "");
         rest.length;)
        write_wrapped(sink, slice_take_until(&rest, '\n'), 0);
    write_flags(sink, command);
    if (reads_profiles(command))
        write_formats(sink);
    if (!command->examples)
        return;
    sink_text(sink, "\nExamples:\n");
    for (struct slice rest = slice_of(command->examples); rest.length;) {
        struct slice line = slice_take_until(&rest, '\n');
        sink_printf(sink, "  %.*s\n", SLICE_ARGS(line));
    }
}
