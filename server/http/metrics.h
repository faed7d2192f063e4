// What the server counts of its work, for Prometheus. Any thread may call it.
#pragma once

#include "http/request.h"

ALLOCATES struct metrics *metrics_create(void);
void metrics_destroy(struct metrics *metrics);

/** `status` is 0 for a request whose client left before the answer. */
void metrics_count_request(const struct request *request, unsigned status, int64_t duration_ns);
