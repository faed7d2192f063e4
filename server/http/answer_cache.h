// Recent answers, compressed, so that a link which a whole team opens is worked out once. A key
// names content and not ids, so an answer never goes stale. Any thread may call it.
#pragma once

#include "fireside/base/sink.h"

struct answer_cache;

ALLOCATES struct answer_cache *answer_cache_create(size_t max_bytes);
void answer_cache_destroy(struct answer_cache *cache);

/** Appends the answer, if it is there. */
bool answer_cache_get(struct answer_cache *cache, const char *key, struct sink *out);
/** Keeps a copy, at the cost of the answers that were used longest ago. */
void answer_cache_put(struct answer_cache *cache, const char *key, struct slice answer);
