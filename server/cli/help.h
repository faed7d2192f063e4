// The command table, shown to people.
#pragma once

#include "cli/command.h"
#include "fireside/base/sink.h"

/** Start with `{ .command = command }`. */
struct flag_cursor {
    const struct command *command;
    size_t list, row;
};

/** Each of the command's flags, --help last, then null. */
const struct flag *flag_next(struct flag_cursor *cursor);
bool flag_has_choices(const struct flag *flag);

void help_write_overview(struct sink *sink);
void help_write_command(struct sink *sink, const struct command *command);
