#include "analysis/diff/cache.h"

#include "fireside/base/cache.h"
#include "fireside/base/sink.h"

/** A cached comparison retains its profiles, so their addresses cannot come to mean others. */
static char *request_key(const struct comparison_request *request)
{
    AUTO(free) char *query = query_key(request->query);
    struct sink key = { 0 };
    for (size_t run = 0; run < request->run_counts[SIDE_BASE] + request->run_counts[SIDE_NEW];
         run++)
        sink_printf(&key, "%p ", (void *)request->runs[run]);
    sink_printf(&key, "%zu %d %d %d %a %s", request->run_counts[SIDE_BASE], request->weights,
                request->by_share, request->swap_columns, request->min_effect, query);
    return sink_take_string(&key);
}

static struct error *create(const void *request, void **value, size_t *bytes)
{
    struct comparison *comparison = NULL;
    TRY(comparison_create(request, &comparison));
    *bytes = comparison_subjects(comparison)->count *
             (sizeof(struct function_change) + sizeof(struct subject) +
              comparison->run_count * sizeof(subject_id));
    for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
        *bytes += readings_bytes(&comparison->readings[kind]);
    // It keeps its selections, even once the cache has dropped them.
    for (size_t run = 0; run < comparison->run_count; run++)
        *bytes += selection_bytes(comparison->sources[run].selection);
    *value = comparison;
    return NULL;
}

static void *retain(void *comparison)
{
    return comparison_retain(comparison);
}

static void release(void *comparison)
{
    comparison_release(comparison);
}

struct error *comparison_get(const struct comparison_request *request, struct comparison **out)
{
    static const struct cache_kind kind = { create, retain, release, NULL };
    AUTO(free) char *key = request_key(request);
    return cache_get(request->runs[0]->cache, &kind, key, request, out);
}
