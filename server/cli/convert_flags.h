// The flags that shape a picture, under flamegraph.pl's names.
#pragma once

#include "cli/command.h"
#include "export/export.h"

extern const struct flag picture_flags[];

/** The defaults, changed by those flags. */
MUST_USE struct error *picture_options(const struct arguments *arguments,
                                       struct export_options *out);
/** Reads a number above 0. It leaves the value alone if the flag is absent. */
MUST_USE struct error *arguments_positive(const struct arguments *arguments, const char *name,
                                          double *value);
/** Reads a flag such as "0.5" or "0.5%". It leaves both results alone if the flag is absent. */
MUST_USE struct error *arguments_threshold(const struct arguments *arguments, const char *name,
                                           double *value, bool *is_percent);
