#include "http/answer_cache.h"

#include <pthread.h>

#include "fireside/base/map.h"
#include "fireside/base/vec.h"

enum { MAX_ANSWERS = 512 }; // Few enough to search in a line.

struct cached_answer {
    uint64_t hash, last_use;
    char *key, *bytes;
    size_t length;
};

struct answer_cache {
    pthread_mutex_t mutex;
    VEC(struct cached_answer) answers;
    size_t bytes, max_bytes;
    uint64_t uses;
};

struct answer_cache *answer_cache_create(size_t max_bytes)
{
    struct answer_cache *cache = NEW(struct answer_cache);
    *cache = (struct answer_cache){ .mutex = PTHREAD_MUTEX_INITIALIZER, .max_bytes = max_bytes };
    return cache;
}

static void drop_oldest(struct answer_cache *cache)
{
    struct cached_answer *oldest = cache->answers.at;
    vec_each (answer, &cache->answers)
        if (answer->last_use < oldest->last_use)
            oldest = answer;
    cache->bytes -= oldest->length + strlen(oldest->key);
    free(oldest->key);
    free(oldest->bytes);
    *oldest = vec_pop(&cache->answers);
}

void answer_cache_destroy(struct answer_cache *cache)
{
    while (cache->answers.count)
        drop_oldest(cache);
    vec_deinit(&cache->answers);
    free(cache);
}

static struct cached_answer *find(const struct answer_cache *cache, const char *key)
{
    uint64_t hash = hash_bytes(key, strlen(key));
    vec_each (answer, &cache->answers)
        if (answer->hash == hash && strcmp(answer->key, key) == 0)
            return answer;
    return NULL;
}

bool answer_cache_get(struct answer_cache *cache, const char *key, struct sink *out)
{
    pthread_mutex_lock(&cache->mutex);
    struct cached_answer *answer = find(cache, key);
    if (answer) {
        answer->last_use = ++cache->uses;
        sink_write(out, answer->bytes, answer->length);
    }
    pthread_mutex_unlock(&cache->mutex);
    return answer;
}

void answer_cache_put(struct answer_cache *cache, const char *key, struct slice answer)
{
    size_t bytes = answer.length + strlen(key);
    pthread_mutex_lock(&cache->mutex);
    if (bytes <= cache->max_bytes / 4 && !find(cache, key)) {
        while (cache->answers.count == MAX_ANSWERS || cache->bytes + bytes > cache->max_bytes)
            drop_oldest(cache);
        cache->bytes += bytes;
        vec_push(&cache->answers, (struct cached_answer){
                                      .hash = hash_bytes(key, strlen(key)),
                                      .last_use = ++cache->uses,
                                      .key = mem_strdup(key),
                                      .bytes = mem_copy(answer.at, answer.length, 1),
                                      .length = answer.length,
                                  });
    }
    pthread_mutex_unlock(&cache->mutex);
}
