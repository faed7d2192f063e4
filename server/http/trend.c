// The points of the library's trend chart: a series of profiles, and one function's cost in each.
#include "analysis/amount.h"
#include "analysis/costs.h"
#include "http/profiles.h"
#include "http/routes.h"

enum { MAX_POINTS = 200 };

/** Sets `cost` ({self, total}) on the point, or null if the profile lacks the function. */
static struct error *add_function_cost(struct store *store, const struct entry *entry,
                                       const char *function, json_t *point)
{
    AUTO(profile_release) struct profile *profile = NULL;
    AUTO(selection_release) struct selection *selection = NULL;
    TRY(indexes_get(&store->indexes, &entry->content, &profile));
    TRY(selection_get(profile, &(struct query){ 0 }, &selection));
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, selection->subjects.count);
    AUTO(error_free) struct error *absent =
        subjects_resolve(&selection->subjects, function, false, marks);
    struct cost cost = costs_of_marked(&(struct source){ .selection = selection }, marks);
    const struct metric *metric = &profile->metrics[selection->metric];
    json_object_set_new(point, "cost",
                        absent
                            ? json_null()
                            : json_pack("{sf sf}", "self", amount_value(metric, (double)cost.self),
                                        "total", amount_value(metric, (double)cost.total)));
    return NULL;
}

struct error *handle_trend(struct request *request)
{
    struct store *store = request->site->store;
    AUTO(entry_filter_deinit) struct entry_filter filter = { 0 };
    AUTO(entry_list_deinit) struct entry_list list = { 0 };
    TRY(filter_from_request(request, &filter));
    filter.order = ORDER_CREATED;
    filter.descending = true;
    filter.offset = 0;
    filter.limit = MAX_POINTS;
    TRY(catalogue_list(store->catalogue, &filter, &list));

    const char *function = params_text(&request->params, "function");
    AUTO(json_decref) json_t *points = json_array();
    for (size_t i = list.entries.count; i-- > 0;) {
        const struct entry *entry = &list.entries.at[i];
        json_t *point = entry_to_json(request, entry);
        json_array_append_new(points, point);
        if (function && *function)
            TRY(error_wrap(add_function_cost(store, entry, function, point), "%s", entry->name));
    }
    reply_json(request, MHD_HTTP_OK, json_pack("{sO sI}", "profiles", points, "total", list.total));
    return NULL;
}
