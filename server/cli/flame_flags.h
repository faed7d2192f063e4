// The flags of flamegraph.pl that apply only to the SVG of one profile.
#pragma once

#include "cli/command.h"
#include "export/export.h"

extern const struct flag flame_flags[];

/** `*links` gets the text of --nameattr's file, which the options borrow and the caller frees. */
MUST_USE struct error *flame_options(const struct arguments *arguments,
                                     const struct exporter *exporter,
                                     struct export_options *options, char **links);
/** For --negate: draws a profile that has two counts on each line as the difference of the two. */
MUST_USE struct error *flame_write_two_sided(const struct arguments *arguments,
                                             struct profile *profile, struct export_options options,
                                             struct sink *sink);
