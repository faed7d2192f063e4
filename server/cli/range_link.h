// Links to a range of a service's windows: its page, a comparison's page, or /api/merge.
#pragma once

#include "fireside/base/slice.h"
#include "fireside/base/vec.h"

/** Strings are owned. A query is one for /api/merge, without `to`. */
struct range_link {
    char *site; // With no slash at the end.
    char *query;
    char *base_query;    // Null unless it is a comparison.
    bool is_filtered;    // Its view leaves out or reshapes samples.
    string_list ignored; // The names of other parameters that neither query has.
};
void range_link_deinit(struct range_link *link);
DEFINE_AUTO_IN_PLACE(struct range_link, range_link_deinit)

bool range_link_parse(const char *url, struct range_link *out);
/** A link to the same windows between other times, with that `by`. The caller frees it. */
ALLOCATES char *range_link_between(const struct range_link *link, int64_t from, int64_t until,
                                   const char *by);
/** Replaces the link's metric. */
void range_link_set_metric(struct range_link *link, const char *metric);
