// The man page and the shell completions, written from the command table so that they cannot drift.
#include <unistd.h>

#include "cli/help.h"
#include "cli/version.h"
#include "import/importer.h"

#define each_listed_command(command)                                                               \
    for (const struct command *const *row_ = commands, *command; (command = *row_); row_++)        \
        if (command->summary)

#define each_flag(flag, command)                                                                   \
    for (struct flag_cursor cursor_ = { .command = command }; cursor_.command;                     \
         cursor_.command = 0)                                                                      \
        for (const struct flag *flag; (flag = flag_next(&cursor_));)

static bool needs_value(const struct flag *flag)
{
    return flag->value && flag->value[0] != '[';
}

static bool takes_path(const struct flag *flag)
{
    return needs_value(flag) && (strstr(flag->value, "FILE") || strstr(flag->value, "DIR"));
}

static const char *dashes(const struct command *command)
{
    return command->single_dash_flags ? "-" : "--";
}

/** Writes `text`, with each of the `special` characters replaced by its entry in `replacements`. */
static void write_replacing(struct sink *out, const char *text, const char *special,
                            const char *const *replacements)
{
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        sink_slice(out,
                   found ? slice_of(replacements[found - special]) : (struct slice){ text, 1 });
    }
}

/** `\&` keeps a line that starts with '.' from being a request. */
static void write_roff(struct sink *out, const char *text, const char *line_break)
{
    sink_text(out, "\\&");
    write_replacing(out, text, "\\-'\n", (const char *[]){ "\\e", "\\-", "\\(aq", line_break });
}

static void write_man_command(struct sink *out, const struct command *command)
{
    sink_printf(out, ".SS fireside %s \\fR[FLAG...] ", command->name);
    write_roff(out, command->operands ?: "", " ");
    sink_char(out, '\n');
    write_roff(out, command->description ?: command->summary, "\n.PP\n\\&");
    each_flag (flag, command) {
        if (strcmp(flag->name, "help") == 0)
            continue;
        sink_text(out, "\n.TP\n\\fB");
        if (flag->letter)
            sink_printf(out, "\\-%c\\fR, \\fB", flag->letter);
        write_roff(out, dashes(command), "");
        write_roff(out, flag->name, "");
        sink_text(out, needs_value(flag) ? "\\fI " : "\\fI");
        write_roff(out, flag->value ?: "", "");
        sink_text(out, "\\fR\n");
        write_roff(out, flag->help, " ");
    }
    sink_text(out, "\n.PP\n.RS 4\n.EX\n");
    write_roff(out, command->examples ?: "", "\n\\&");
    sink_text(out, "\n.EE\n.RE\n");
}

static void write_man(struct sink *out)
{
    sink_printf(out, ".TH FIRESIDE 1 \"\" \"Fireside %s\" \"User Commands\"\n", fireside_version);
    sink_text(out,
              ".ad l\n.nh\n.SH NAME\n"
              "fireside \\- record native programs, and show profiles as flame graphs and diffs\n"
              ".SH SYNOPSIS\n\\fBfireside\\fR \\fICOMMAND\\fR [FLAG...] [ARGUMENT...]\n"
              ".SH DESCRIPTION\n"
              "Fireside samples a program's stacks without root, frame pointers or a rebuild, and "
              "reads the profiles of other tools.\nAny FILE may be in any supported format, or "
              "\\fB\\-\\fR for standard input.\nResults go to standard output, and progress and "
              "messages to standard error.\n.SH COMMANDS\n");
    each_listed_command (command)
        write_man_command(out, command);
    sink_text(out, ".SH FORMATS\n");
    for (const struct importer *const *importer = importers; *importer; importer++) {
        sink_printf(out, ".TP\n.B %s\n", (*importer)->name);
        write_roff(out, (*importer)->summary, " ");
        sink_char(out, '\n');
    }
    sink_text(
        out,
        ".SH EXIT STATUS\n0 is success, 1 means that \\fB\\-\\-fail\\-above\\fR was exceeded, "
        "and 2 is an error.\n\\fBrecord\\fR passes on its command's status (128 plus the number "
        "of a signal), and uses 125 to 127 for its own failures.\n"
        ".SH ENVIRONMENT\n"
        ".TP\n.B FIRESIDE_SERVER\nWhere \\fBpush\\fR sends profiles.\n"
        ".TP\n.B FIRESIDE_TOKEN\nThe server's token.\n"
        ".TP\n.B XDG_DATA_HOME\nHolds the store of \\fBopen\\fR and \\fBserve\\fR.\n"
        ".TP\n.B NO_COLOR\nTurns colour off.\n");
}

static void write_bash_command(struct sink *out, const struct command *command)
{
    sink_printf(out, "    %s)\n        case $previous in\n", command->name);
    each_flag (flag, command) {
        if (!needs_value(flag))
            continue;
        sink_printf(out, "        %s%s", dashes(command), flag->name);
        if (flag->letter)
            sink_printf(out, " | -%c", flag->letter);
        sink_text(out, takes_path(flag) ? ") return" : ") words=' ");
        if (flag_has_choices(flag))
            write_replacing(out, flag->value, "|", (const char *[]){ " " });
        sink_text(out, takes_path(flag) ? " ;;\n" : "' ;;\n");
    }
    sink_text(out, "        *) [[ $current == -* ]] && words='");
    each_flag (flag, command)
        sink_printf(out, "%s%s ", dashes(command), flag->name);
    sink_text(out, "' ;;\n        esac ;;\n");
}

static void write_bash(struct sink *out)
{
    sink_text(out,
              "_fireside() {\n"
              "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
              "    local words=\n"
              "    COMPREPLY=()\n"
              "    case ${COMP_WORDS[1]} in\n");
    each_listed_command (command)
        write_bash_command(out, command);
    sink_text(out, "    esac\n    ((COMP_CWORD == 1)) && words='--help --version");
    each_listed_command (command)
        sink_printf(out, " %s", command->name);
    sink_text(out, "'\n"
                   "    [[ -z $words ]] || COMPREPLY=($(compgen -W \"$words\" -- \"$current\"))\n"
                   "}\n"
                   "complete -o default -F _fireside fireside\n");
}

static void write_zsh_text(struct sink *out, const char *text)
{
    write_replacing(out, text, "'[]:\\", (const char *[]){ "'\\''", "\\[", "\\]", "\\:", "\\\\" });
}

static void write_zsh_flag(struct sink *out, const char *form, const struct flag *flag)
{
    sink_printf(out, " \\\n        '*%s[", form);
    write_zsh_text(out, flag->help);
    sink_char(out, ']');
    if (flag_has_choices(flag)) {
        sink_text(out, ":choice:(");
        write_replacing(out, flag->value, "|", (const char *[]){ " " });
        sink_char(out, ')');
    } else if (needs_value(flag)) {
        sink_char(out, ':');
        write_zsh_text(out, flag->value);
        sink_text(out, takes_path(flag) ? ":_files" : ": ");
    }
    sink_char(out, '\'');
}

static void write_zsh(struct sink *out)
{
    sink_text(out, "#compdef fireside\n\nif ((CURRENT == 2)); then\n    local -a known=(\n");
    each_listed_command (command) {
        sink_printf(out, "        '%s:", command->name);
        write_zsh_text(out, command->summary);
        sink_text(out, "'\n");
    }
    sink_text(out, "    )\n    _describe command known\n    return\nfi\n"
                   "shift words\n((CURRENT--))\ncase $words[1] in\n");
    each_listed_command (command) {
        sink_printf(out, "%s)\n    _arguments -S", command->name);
        each_flag (flag, command) {
            AUTO(free) char *form = mem_format("%s%s", dashes(command), flag->name);
            write_zsh_flag(out, form, flag);
            if (flag->letter)
                write_zsh_flag(out, (char[]){ '-', flag->letter, '\0' }, flag);
        }
        sink_printf(out, " \\\n        '%s' ;;\n",
                    command->runs_a_program ? "*:::command:_normal" : "*:file:_files");
    }
    sink_text(out, "esac\n");
}

static struct error *run_generate(const struct arguments *arguments, int *status)
{
    static const struct {
        const char *name;
        void (*write)(struct sink *out);
    } writers[] = { { "man", write_man }, { "bash", write_bash }, { "zsh", write_zsh } };
    (void)status;
    AUTO(sink_deinit) struct sink out = sink_to_fd(STDOUT_FILENO);
    for (size_t i = 0; arguments->operands.count == 1 && i < COUNT_OF(writers); i++)
        if (strcmp(arguments->operands.at[0], writers[i].name) == 0) {
            writers[i].write(&out);
            return sink_flush(&out);
        }
    return error_new(ERROR_USAGE, "generate takes one of man, bash or zsh");
}

const struct command generate_command = {
    .name = "generate",
    .operands = "man|bash|zsh",
    .description = "Prints the man page, or the completions for a shell. 'make install' runs it.",
    .examples = "fireside generate man | man -l -",
    .run = run_generate,
};
