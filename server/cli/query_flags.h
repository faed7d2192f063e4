// The flags that filter and reshape a profile, shared by every command that reads one.
#pragma once

#include "analysis/selection.h"
#include "cli/command.h"

extern const struct flag query_flags[];

MUST_USE struct error *query_from_arguments(const struct arguments *arguments, struct query *query);
/** Like selection_create, but a name that is not there is an error, and hidden idle time is told.
 */
MUST_USE struct error *select_for_command(const struct profile *profile, const struct query *query,
                                          struct selection **out);
