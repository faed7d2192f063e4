// Exact call counts from a program built with -finstrument-functions. A library that this binary
// carries is preloaded into the program, and counts in memory that outlives it.
#pragma once

#include "symbols/symbolizer.h"

struct call_counter;

/** Create it before forking whatever unwinds, which finds the library by its descriptor. */
MUST_USE struct error *call_counter_create(struct call_counter **out);
void call_counter_destroy(struct call_counter *counter);
DEFINE_AUTO(struct call_counter, call_counter_destroy)

/** Appends the "NAME=value" settings for the child, which replace any of the same name. */
void call_counter_environment(const struct call_counter *counter, string_list *settings);

/**
 * Adds edges and tallies, once the program has ended. If no call was counted, the error names the
 * compiler flag; the rest of the profile is still good.
 */
MUST_USE struct error *call_counter_collect(struct call_counter *counter,
                                            struct symbolizer *symbolizer, struct builder *builder);
