// Which threads and moments a query keeps.
#pragma once

#include "analysis/query.h"
#include "fireside/profile/profile.h"

struct time_span {
    uint64_t thread;
    int64_t start, end;
};

struct filter {
    const struct profile *profile;
    const struct query *query;
    uint8_t *keeps_thread;        // Null keeps all.
    VEC(struct time_span) region; // In order, and not overlapping.
};

/** Borrows the profile and the query. Names that are not there add to `notices`, if it is given. */
void filter_init(struct filter *filter, const struct profile *profile, const struct query *query,
                 string_list *notices);
void filter_deinit(struct filter *filter);
DEFINE_AUTO_IN_PLACE(struct filter, filter_deinit)

bool filter_region_covers(const struct filter *filter, thread_id thread, int64_t time);

static inline bool filter_keeps(const struct filter *filter, thread_id thread, int64_t time)
{
    const struct query *query = filter->query;
    return (!filter->keeps_thread || filter->keeps_thread[thread]) &&
           (!query->has_range || (time >= query->range_start_ns && time < query->range_end_ns)) &&
           (!query->region || filter_region_covers(filter, thread, time));
}
