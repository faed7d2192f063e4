#include "fireside/base/cache.h"

#include <pthread.h>

#include "fireside/base/map.h"
#include "fireside/base/vec.h"

enum { MAX_ITEMS = 1024 }; // Few enough for a linear search, and for each to hold a descriptor.

struct cache_item {
    const struct cache_kind *kind;
    uint64_t hash;
    char *key;
    void *value; // Null while some thread creates it.
    size_t bytes;
};
typedef VEC(struct cache_item) cache_items;

struct cache {
    pthread_mutex_t mutex;
    pthread_cond_t created;
    cache_items items;   // The least recently used first.
    cache_items dropped; // Released once the mutex is free.
    size_t bytes, max_bytes;
};

struct cache *cache_create(size_t max_bytes)
{
    struct cache *cache = NEW(struct cache);
    *cache = (struct cache){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                             .max_bytes = max_bytes };
    return cache;
}

void cache_destroy(struct cache *cache)
{
    cache_forget(cache, "");
    vec_deinit(&cache->items);
    free(cache);
}

static struct cache_item *find(const struct cache *cache, const struct cache_item *wanted)
{
    vec_each (item, &cache->items)
        if (item->hash == wanted->hash && item->kind == wanted->kind &&
            strcmp(item->key, wanted->key) == 0)
            return item;
    return NULL;
}

static struct cache_item take_out(struct cache *cache, struct cache_item *item)
{
    struct cache_item taken = *item;
    memmove(item, item + 1, (size_t)(cache->items.at + --cache->items.count - item) * sizeof *item);
    return taken;
}

static void drop(struct cache *cache, struct cache_item *item)
{
    cache->bytes -= item->bytes;
    vec_push(&cache->dropped, take_out(cache, item));
}

static void unlock(struct cache *cache)
{
    AUTO(vec_deinit) cache_items dropped = cache->dropped;
    cache->dropped = (cache_items){ 0 };
    pthread_mutex_unlock(&cache->mutex);
    vec_each (item, &dropped) {
        if (item->value)
            item->kind->release(item->value);
        free(item->key);
    }
}

static bool has_newer_of_its_kind(const struct cache *cache, const struct cache_item *item)
{
    for (const struct cache_item *newer = &vec_last(&cache->items); newer > item; newer--)
        if (newer->kind == item->kind && newer->value)
            return true;
    return false;
}

static void evict(struct cache *cache)
{
    for (size_t i = 0; i < cache->items.count &&
                       (cache->bytes > cache->max_bytes || cache->items.count > MAX_ITEMS);)
        if (cache->items.at[i].value && has_newer_of_its_kind(cache, &cache->items.at[i]))
            drop(cache, &cache->items.at[i]);
        else
            i++;
}

static bool is_stale(const struct cache_item *item)
{
    return item->kind->is_stale && item->kind->is_stale(item->value);
}

/** If this finds nothing, the caller must create the value and call `fill`. */
static void *find_or_reserve(struct cache *cache, struct cache_item wanted)
{
    struct cache_item *item;
    pthread_mutex_lock(&cache->mutex);
    while ((item = find(cache, &wanted)) && !item->value)
        pthread_cond_wait(&cache->created, &cache->mutex);
    if (item && is_stale(item))
        drop(cache, TAKE(item));
    void *reference = item ? item->kind->retain(item->value) : NULL;
    if (item)
        wanted = take_out(cache, item);
    else
        wanted.key = mem_strdup(wanted.key);
    vec_push(&cache->items, wanted);
    unlock(cache);
    return reference;
}

static void fill(struct cache *cache, struct cache_item made)
{
    pthread_mutex_lock(&cache->mutex);
    made.key = take_out(cache, find(cache, &made)).key;
    made.bytes += strlen(made.key);
    cache->bytes += made.value ? made.bytes : 0;
    vec_push(made.value ? &cache->items : &cache->dropped, made);
    evict(cache);
    pthread_cond_broadcast(&cache->created);
    unlock(cache);
}

void *cache_peek(struct cache *cache, const struct cache_kind *kind, const char *key)
{
    if (!cache)
        return NULL;
    pthread_mutex_lock(&cache->mutex);
    const struct cache_item *item =
        find(cache, &(struct cache_item){ kind, hash_bytes(key, strlen(key)), .key = (char *)key });
    void *reference = item && item->value && !is_stale(item) ? kind->retain(item->value) : NULL;
    unlock(cache);
    return reference;
}

struct error *cache_get(struct cache *cache, const struct cache_kind *kind, const char *key,
                        const void *context, void *out)
{
    struct cache_item item = { kind, hash_bytes(key, strlen(key)), .key = (char *)key };
    void *reference = cache ? find_or_reserve(cache, item) : NULL;
    if (!reference) {
        struct error *error = kind->create(context, &item.value, &item.bytes);
        if (error)
            item.value = NULL;
        else
            reference = kind->retain(item.value);
        if (cache)
            fill(cache, item);
        else if (item.value)
            kind->release(item.value);
        TRY(error);
    }
    memcpy(out, &reference, sizeof reference);
    return NULL;
}

/** With no text, it drops what is stale. */
static void forget(struct cache *cache, const char *text)
{
    pthread_mutex_lock(&cache->mutex);
    for (size_t i = cache->items.count; i-- > 0;) {
        struct cache_item *item = &cache->items.at[i];
        if (item->value && (text ? strstr(item->key, text) != NULL : is_stale(item)))
            drop(cache, item);
    }
    unlock(cache);
}

void cache_forget(struct cache *cache, const char *text)
{
    forget(cache, text);
}

void cache_forget_stale(struct cache *cache)
{
    forget(cache, NULL);
}

size_t cache_bytes(struct cache *cache)
{
    pthread_mutex_lock(&cache->mutex);
    size_t bytes = cache->bytes;
    pthread_mutex_unlock(&cache->mutex);
    return bytes;
}
