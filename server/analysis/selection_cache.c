// A page asks several questions of one query at once, and more on each zoom: they share a
// selection.
#include "analysis/selection.h"
#include "fireside/base/cache.h"

struct selection_request {
    const struct profile *profile;
    const struct query *query;
    const struct cache_kind *kind;
};

size_t selection_bytes(const struct selection *selection)
{
    bool has_own_counts =
        selection->samples_before && selection->samples_before != selection->weight_before;
    const struct profile *profile = selection->profile;
    uint64_t per_sample =
        (selection->kept_stacks == profile->samples.stack ? 0 : sizeof(stack_id)) +
        (profile->lender ? sizeof(int64_t) * (3 + profile->metric_count) : 0);
    uint64_t per_node = sizeof(int64_t) * (1 + has_own_counts + !!selection->variance_before) +
                        (selection->node_of_stack ? 4 * sizeof(node_id) : 0);
    return selection->tree.count * per_node + selection->subjects.count * sizeof(struct subject) +
           profile->samples.count * per_sample +
           (selection->node_of_stack ? profile->stacks.count * sizeof(node_id) : 0);
}

static char *key_of(const struct profile *profile, const struct query *query)
{
    AUTO(free) char *text = query_key(query);
    return mem_format("%p %s", (const void *)profile, text);
}

static struct error *create(const void *context, void **value, size_t *bytes)
{
    const struct selection_request *request = context;
    const struct profile *profile = request->profile;
    const struct query *query = request->query;
    // A page has often shown the whole profile just before it asks for a transform.
    AUTO(free) char *key = key_of(profile, &(struct query){ .metric = query->metric });
    AUTO(selection_release) struct selection *whole =
        cache_peek(profile->cache, request->kind, key);
    struct selection *selection = NULL;
    if (whole && whole->is_plain && !query_filters_samples(query))
        selection = selection_reshape(whole, query);
    else
        TRY(selection_create(profile, query, &selection));
    *bytes = selection_bytes(*value = selection);
    return NULL;
}

static void *retain(void *selection)
{
    atomic_fetch_add(&((struct selection *)selection)->references, 1);
    return selection;
}

static void release(void *selection)
{
    selection_release(selection);
}

struct error *selection_get(const struct profile *profile, const struct query *query,
                            struct selection **out)
{
    static const struct cache_kind kind = { create, retain, release, NULL };
    AUTO(free) char *key = key_of(profile, query);
    return cache_get(profile->cache, &kind, key,
                     &(struct selection_request){ profile, query, &kind }, out);
}
