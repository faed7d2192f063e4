// fireside doctor: tries each way of recording, and gives the cure for those that are denied.
#include "cli/recording/doctor.h"

#include <unistd.h>

#include "cli/command.h"
#include "cli/terminal.h"
#include "fireside/base/escape.h"
#include "fireside/recorder.h"

static void write_result(void *context, const struct check_result *result)
{
    struct sink *out = context;
    bool has_colour = terminal_has_colour(STDOUT_FILENO);
    const char *colour = result->works ? "\033[32m" : "\033[33m";
    sink_printf(out, "%-19s %s%-3s%s  ", result->name, has_colour ? colour : "",
                result->works ? "yes" : "no", has_colour ? "\033[0m" : "");
    escape_terminal(out, result->detail);
    sink_char(out, '\n');
}

struct error *doctor_list_events(void)
{
    AUTO(sink_deinit) struct sink out = sink_to_fd(STDOUT_FILENO);
    recorder_check_events(write_result, &out);
    sink_text(&out,
              "\nA raw hardware code is written as r01c2. NAME/period=N/ takes a sample every "
              "N occurrences.\n");
    return sink_flush(&out);
}

static struct error *run_doctor(const struct arguments *arguments, int *status)
{
    (void)status;
    if (arguments->operands.count)
        return error_new(ERROR_USAGE, "doctor takes no arguments");
    AUTO(sink_deinit) struct sink out = sink_to_fd(STDOUT_FILENO);
    bool can_record = recorder_check_machine(write_result, &out);
    if (can_record)
        sink_text(&out, "\nRecording works here. Try: fireside record -- COMMAND\n");
    TRY(sink_flush(&out));
    return can_record ? NULL
                      : error_new(ERROR_DENIED, "nothing can be recorded here, for the reasons "
                                                "above; every other command works");
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "show what this machine lets you record, and how to allow more",
    .operands = "",
    .description = "Tries each engine and mode as the current user, and changes nothing. For each "
                   "that is denied, it names the setting responsible and the cure. It fails only "
                   "if nothing can be recorded.",
    .examples = "fireside doctor",
    .run = run_doctor,
};
