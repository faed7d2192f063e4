// Counts every allocation, and chooses those whose stacks are taken. What runs each time is here,
// to be inlined into the hooks. The thread's state must be HOOK_BUSY throughout.
#pragma once

#include "heap/preload/caller.h"
#include "heap/preload/sizes.h"

#pragma GCC visibility push(hidden)

enum { LEVEL_SLACK_BYTES = 64 << 10 }; // How far a thread's level moves before it is reported.

INLINE unsigned size_class(size_t size)
{
    return 63 - (unsigned)__builtin_clzll(size << 1 | 1);
}

INLINE uint64_t path_key(uint64_t return_addr, size_t size)
{
    return return_addr << 8 | size_class(size);
}

INLINE struct path *path_of(uint64_t key, uint64_t sp)
{
    return &self.paths[(key + (sp << 20)) * 0x9e3779b97f4a7c15U >> (64 - PATH_BITS)];
}

/** Each word is read only if those below it matched, which shows that its frame is there. */
INLINE bool path_matches(const struct path *path, uint64_t key, uint64_t sp)
{
    if (path->key != key || path->sp != sp)
        return false;
#pragma GCC unroll 8
    for (size_t i = 0; i < SITE_CALLERS; i++)
        if (stack_word(sp + path->offsets[i]) != path->words[i])
            return false;
    return path->site->tag == path->tag;
}

INLINE void level_rise(struct heap_level *level, size_t size)
{
    level->change += (int64_t)size;
    level->high = MAX(level->high, level->change);
}

INLINE void site_count(struct heap_site *site, size_t size)
{
    site->balance.calls++;
    site->balance.bytes += (int64_t)size;
    site->countdown--;
}

void count_block_slowly(const void *block, size_t size, uint64_t return_addr, uint64_t sp,
                        uint64_t fp);

INLINE void count_block(const void *block, size_t size, struct heap_caller caller)
{
    uint8_t *cell = size_cell(block);
    if (LIKELY(thread_is_connected() && self.sampler && cell)) {
        uint64_t key = path_key(caller.return_addr, size);
        const struct path *path = path_of(key, caller.sp);
        struct heap_level *level = &self.sampler->level;
        if (LIKELY(path_matches(path, key, caller.sp) && path->site->countdown > 1 &&
                   level->change + (int64_t)size < LEVEL_SLACK_BYTES)) {
            site_count(path->site, size);
            level_rise(level, size);
            cell_set(cell, size, false);
            return;
        }
    }
    count_block_slowly(block, size, caller.return_addr, caller.sp, caller.fp);
}

/** With the lock held, for a block whose cell has been emptied. */
void report_free(const void *block, size_t size, bool was_sampled);
void forget_block_slowly(const void *block, uint8_t *cell);

/** Call it before the block is freed, since another thread may be given its address at once. */
INLINE void forget_block(const void *block)
{
    uint8_t *cell = size_cell(block);
    if (!cell || !*cell || self.state == HOOK_BUSY)
        return;
    if (LIKELY(!(*cell & CELL_SAMPLED) && thread_is_connected() && self.sampler &&
               self.sampler->level.change > -LEVEL_SLACK_BYTES))
        self.sampler->level.change -= (int64_t)cell_take(cell);
    else
        forget_block_slowly(block, cell);
}

#pragma GCC visibility pop
