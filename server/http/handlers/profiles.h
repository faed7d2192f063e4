// Catalogue entries as the API shows them.
#pragma once

#include "http/request.h"

json_t *entry_to_json(const struct request *request, const struct entry *entry);
/** Reads `q`, `name`, `label`, `trash`, `sort`, `order`, `offset` and `limit`. */
MUST_USE struct error *filter_from_request(const struct request *request, struct entry_filter *out);
void entry_filter_deinit(struct entry_filter *filter);
DEFINE_AUTO_IN_PLACE(struct entry_filter, entry_filter_deinit)
