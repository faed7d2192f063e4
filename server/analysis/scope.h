// What a query keeps, in words. Whatever leaves the page or the terminal carries them.
#pragma once

#include "analysis/query.h"
#include "fireside/profile/profile.h"

/**
 * As "2 of 5 threads (app 100, io 101); 1.5 s to 2 s; focus on parse", to free; null for a plain
 * query. With a null profile, threads are named as they were asked for.
 */
char *scope_filters(const struct query *query, const struct profile *profile);

/**
 * As "Filters: focus on parse. They keep 600 ms of 1.00 s (60.0%).", to free. It starts with the
 * metric if its unit does not tell, and is null if there is nothing to say.
 */
char *scope_sentence(const char *filters, const struct profile *profile, metric_id metric,
                     int64_t kept, int64_t whole);
