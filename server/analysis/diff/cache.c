#include "analysis/diff/cache.h"

#include <pthread.h>

#include "fireside/base/sink.h"

enum { SLOTS = 4 };

static struct slot {
    pthread_mutex_t making; // Held while the comparison is made or read, so it is made only once.
    char *key;
    struct comparison *comparison;
    size_t users;
    uint64_t last_used;
} slots[SLOTS] = { [0 ... SLOTS - 1] = { .making = PTHREAD_MUTEX_INITIALIZER } };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t ticks;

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

/** The key's slot, or the stalest idle one made over to it, or null if all are in use. */
static struct slot *claim(const char *key)
{
    struct slot *stalest = NULL;
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        if (slot->key && strcmp(slot->key, key) == 0)
            return slot;
        if (!slot->users && (!stalest || slot->last_used < stalest->last_used))
            stalest = slot;
    }
    if (stalest) {
        comparison_release(TAKE(stalest->comparison));
        free(stalest->key);
        stalest->key = mem_strdup(key);
    }
    return stalest;
}

struct error *comparison_get(const struct comparison_request *request, struct comparison **out)
{
    AUTO(free) char *key = request_key(request);
    pthread_mutex_lock(&lock);
    struct slot *slot = claim(key);
    if (slot) {
        slot->users++;
        slot->last_used = ++ticks;
    }
    pthread_mutex_unlock(&lock);
    if (!slot)
        return comparison_create(request, out);

    pthread_mutex_lock(&slot->making);
    struct error *error = slot->comparison ? NULL : comparison_create(request, &slot->comparison);
    if (!error)
        *out = comparison_retain(slot->comparison);
    pthread_mutex_unlock(&slot->making);

    pthread_mutex_lock(&lock);
    slot->users--;
    pthread_mutex_unlock(&lock);
    return error;
}

void comparison_cache_forget(const struct profile *profile)
{
    pthread_mutex_lock(&lock);
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        for (size_t run = 0; !slot->users && slot->comparison && run < slot->comparison->run_count;
             run++)
            if (slot->comparison->sources[run].selection->profile == profile)
                comparison_release(TAKE(slot->comparison));
    pthread_mutex_unlock(&lock);
}
