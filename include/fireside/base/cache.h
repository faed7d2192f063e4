// A least-recently-used cache of shared values, within a budget of bytes. Any thread may call it.
#pragma once

#include "fireside/base/error.h"

struct cache;

/** One kind of value. Different kinds may use the same key. */
struct cache_kind {
    /** Makes a value from what cache_get was given, and says how much memory it holds. */
    struct error *(*create)(const void *context, void **value, size_t *bytes);
    /** A reference for the caller of cache_get. */
    void *(*retain)(void *value);
    /** Drops the reference that `create` gave. It may use the cache. */
    void (*release)(void *value);
    /** Optional: whether the value must be created again. */
    bool (*is_stale)(const void *value);
};

/** The newest value of each kind stays even past the budget, since its user is about to return. */
ALLOCATES struct cache *cache_create(size_t max_bytes);
void cache_destroy(struct cache *cache);
DEFINE_AUTO(struct cache, cache_destroy)

/**
 * Finds or creates the value of a key; threads that want the same one wait for the first. `out` is
 * the address of a pointer, which gets the result of `retain`. A null cache keeps nothing.
 */
MUST_USE struct error *cache_get(struct cache *cache, const struct cache_kind *kind,
                                 const char *key, const void *context, void *out);
/** A reference to the value if it is at hand, and otherwise null. It never waits or creates. */
void *cache_peek(struct cache *cache, const struct cache_kind *kind, const char *key);
/** Drops the values whose keys contain the text. */
void cache_forget(struct cache *cache, const char *text);
void cache_forget_stale(struct cache *cache);
/** What its values hold now. */
size_t cache_bytes(struct cache *cache);
