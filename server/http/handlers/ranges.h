// A request's choice of a service's windows, and what workers make of it.
#pragma once

#include "http/jobs.h"
#include "series/chart.h"

struct chosen_range {
    struct range range;
    json_t *service; // As windows_services gives it.
    json_t *metric;  // One of the service's, borrowed.
};
void chosen_range_deinit(struct chosen_range *chosen);
DEFINE_AUTO_IN_PLACE(struct chosen_range, chosen_range_deinit)

/** The metric that a service shows unless another is asked for: CPU time, if it has that. */
json_t *service_default_metric(const json_t *service);

/**
 * Reads `service`, `metric` and `by`; and after the prefix, `label` and either `span`, `last`, or
 * `from` and `until`.
 */
MUST_USE struct error *range_from_request(const struct request *request, const char *prefix,
                                          struct chosen_range *out);
/** Appends the sum of its windows, named by any symbols that were pushed. */
MUST_USE struct error *range_open_profile(struct request *request,
                                          const struct chosen_range *chosen, profile_list *out);
/** As series/chart.h describes it, with about so many steps. */
MUST_USE struct error *range_chart(struct request *request, const struct chosen_range *chosen,
                                   struct chart_request chart, struct sink *out);
/** As series/periods.h describes them. A range with no samples is an error. */
MUST_USE struct error *range_periods(struct request *request, const struct chosen_range *chosen,
                                     json_t **out);
