// The command table, and the one place where an error becomes an exit status.
#include <unistd.h>

#include "cli/edition.h"
#include "cli/help.h"
#include "cli/terminal.h"
#include "cli/version.h"
#include "fireside/base/suggestions.h"

extern const struct command record_command;
extern const struct command sample_command;
extern const struct command watch_command;
extern const struct command open_command;
extern const struct command report_command;
extern const struct command convert_command, symbolize_command;
extern const struct command diff_command;
extern const struct command compare_command;
extern const struct command serve_command;
extern const struct command push_command;
extern const struct command backup_command;
extern const struct command check_command;
extern const struct command migrate_command;
extern const struct command token_command;
extern const struct command doctor_command;
extern const struct command index_command;
extern const struct command worker_command;
extern const struct command generate_command;

const struct command *const commands[] = {
    &record_command,  &sample_command,    &watch_command,  &open_command,     &report_command,
    &convert_command, &symbolize_command, &diff_command,   &compare_command,  &serve_command,
    &push_command,    &backup_command,    &check_command,  &migrate_command,  &token_command,
    &doctor_command,  &index_command,     &worker_command, &generate_command, NULL,
};

static struct error *find_command(const char *name, const struct command **out)
{
    struct suggestions suggestions = { .typed = name };
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0) {
            *out = *command;
            return NULL;
        }
        if ((*command)->summary)
            suggestions_offer(&suggestions, (*command)->name);
    }
    AUTO(free) char *hint = suggestions_hint(&suggestions);
    if (!*hint && access(name, F_OK) == 0)
        return error_new(ERROR_USAGE, "'%s' is not a command; try 'fireside %s %s'", name,
                         access(name, X_OK) == 0 ? "record --" : "open", name);
    return error_new(ERROR_USAGE, "'%s' is not a %s%s", name, *name == '-' ? "flag" : "command",
                     *hint ? hint : "; see 'fireside --help'");
}

static struct error *dispatch(char **argv, const struct command **command, int *status)
{
    AUTO(sink_deinit) struct sink out = sink_to_fd(*argv ? STDOUT_FILENO : STDERR_FILENO);
    struct slice first = slice_of(*argv ? *argv : "help");
    bool wants_help = slice_is(first, "help") || slice_is(first, "--help") || slice_is(first, "-h");
    if (slice_is(first, "--version") || slice_is(first, "version")) {
        sink_printf(&out, "fireside %s (commit %s%s)\n", fireside_version, fireside_commit,
                    edition_suffix);
    } else if (wants_help && (!*argv || !argv[1])) {
        help_write_overview(&out);
        *status = *argv ? 0 : EXIT_ERROR;
    } else {
        TRY(find_command(argv[wants_help], command));
        TRY(edition_check_command(*command));
        AUTO(arguments_deinit) struct arguments arguments = { 0 };
        TRY(arguments_parse(*command, argv + wants_help + 1, &arguments));
        TRY(edition_check_flags(&arguments));
        if (!wants_help && !arguments_has(&arguments, "help"))
            return (*command)->run(&arguments, status);
        help_write_command(&out, *command);
    }
    return sink_flush(&out);
}

int main(int argc, char **argv)
{
    const struct command *command = NULL;
    int status = 0;
    AUTO(error_free) struct error *error = dispatch(argv + (argc > 0), &command, &status);
    terminal_progress_end();
    if (!error)
        return status;
    terminal_say("%s", error->message);
    return status ? status : command && command->runs_a_program ? EXIT_RECORDER_FAILED : EXIT_ERROR;
}
