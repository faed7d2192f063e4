// A page asks several questions of one query at once, and more on each zoom: they share a
// selection.
#include <pthread.h>

#include "analysis/selection.h"

enum { MAX_ENTRIES = 64 };

struct entry {
    const struct profile *profile;
    char *key;
    struct selection *selection; // Null while some thread is making it.
    uint64_t bytes, last_used;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static VEC(struct entry) entries;
static uint64_t budget_bytes = 256 << 20, used_bytes, ticks;

static uint64_t bytes_of(const struct selection *selection)
{
    bool has_own_counts =
        selection->samples_before && selection->samples_before != selection->weight_before;
    uint64_t per_node =
        sizeof(int64_t) * (1 + has_own_counts) + (selection->owns_tree ? 4 * sizeof(node_id) : 0);
    return selection->tree.count * per_node + selection->subjects.count * sizeof(struct subject) +
           (selection->is_plain ? 0 : selection->profile->samples.count * sizeof(node_id));
}

static struct entry *find(const struct profile *profile, const char *key)
{
    vec_each (entry, &entries)
        if (entry->profile == profile && strcmp(entry->key, key) == 0)
            return entry;
    return NULL;
}

static void remove_entry(struct entry *entry)
{
    used_bytes -= entry->bytes;
    selection_release(entry->selection);
    free(entry->key);
    *entry = vec_pop(&entries);
}

/** The newest stays whatever its size, since its user is about to ask again. */
static void evict(void)
{
    while (used_bytes > budget_bytes || entries.count > MAX_ENTRIES) {
        struct entry *oldest = NULL;
        vec_each (entry, &entries)
            if (entry->selection && (!oldest || entry->last_used < oldest->last_used))
                oldest = entry;
        if (!oldest || oldest->last_used == ticks)
            return;
        remove_entry(oldest);
    }
}

static struct selection *use(struct entry *entry)
{
    entry->last_used = ++ticks;
    atomic_fetch_add(&entry->selection->references, 1);
    return entry->selection;
}

struct error *selection_get(const struct profile *profile, const struct query *query,
                            struct selection **out)
{
    AUTO(free) char *key = query_key(query);
    struct entry *entry;
    pthread_mutex_lock(&lock);
    while ((entry = find(profile, key)) && !entry->selection)
        pthread_cond_wait(&finished, &lock);
    if (entry)
        *out = use(entry);
    else
        vec_push(&entries, (struct entry){ .profile = profile, .key = mem_strdup(key) });
    pthread_mutex_unlock(&lock);
    if (entry)
        return NULL;

    struct selection *selection = NULL;
    struct error *error = selection_create(profile, query, &selection);
    pthread_mutex_lock(&lock);
    entry = find(profile, key);
    if (error) {
        remove_entry(entry);
    } else {
        entry->selection = selection;
        used_bytes += entry->bytes = bytes_of(selection);
        *out = use(entry);
        evict();
    }
    pthread_cond_broadcast(&finished);
    pthread_mutex_unlock(&lock);
    return error;
}

void selection_cache_set_budget(uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    budget_bytes = bytes;
    evict();
    pthread_mutex_unlock(&lock);
}

void selection_cache_forget(const struct profile *profile)
{
    pthread_mutex_lock(&lock);
    for (size_t i = entries.count; i-- > 0;)
        if (entries.at[i].profile == profile && entries.at[i].selection)
            remove_entry(&entries.at[i]);
    pthread_mutex_unlock(&lock);
}
