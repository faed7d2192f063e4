#include "heap/preload/sampler.h"

#include <errno.h>

#include "heap/preload/stacks.h"

enum {
    EXACT_CALLS = 16, // A site's first so many are always sampled.
    // A run adds one part in so many to its site's calls. A thread that has more new sites than its
    // budget allows for, as a compiler does, samples them coarsely.
    FINE_PARTS = 64,
    COARSE_PARTS = 6,
    BUDGET_NS_PER_SAMPLE = 100 * 1000,
    BUDGET_SAVED_NS = 1000 * 1000 * 1000,
    LONGEST_RUN = 512,
    LONGEST_RUN_BYTES = 256 << 10,
    SITE_WAYS = 4,
    TOP_RANK = 31,
    NAME_CHECK_SAMPLES = 1024,
};

_Static_assert(sizeof(struct heap_site) == 32, "two sites share a cache line");

static void send(struct heap_event *event)
{
    pthread_mutex_lock(&process->lock);
    channel_send(event, NULL);
    pthread_mutex_unlock(&process->lock);
}

/** The recorder hears of a site from its last exact sample on. */
static uint32_t site_number(const struct heap_site *site)
{
    return site->seen < EXACT_CALLS ? 0
                                    : heap_site_number((size_t)(self.sampler - shared->samplers),
                                                       (size_t)(site - self.sampler->sites));
}

/** A site that has lost its place starts again as a rare one, which costs time and no accuracy. */
static struct heap_site *site_of(uint64_t hash)
{
    struct heap_site *ways = &self.sampler->sites[hash % (HEAP_SITES / SITE_WAYS) * SITE_WAYS];
    uint32_t tag = (uint32_t)(hash >> 32) | 1;
    for (size_t i = 0; i < SITE_WAYS; i++)
        if (ways[i].tag == tag)
            return &ways[i];
    struct heap_site *lowest = ways;
    for (size_t i = 1; i < SITE_WAYS; i++)
        lowest = ways[i].rank < lowest->rank ? &ways[i] : lowest;
    for (size_t i = 0; lowest->rank > 1 && i < SITE_WAYS; i++)
        ways[i].rank--;
    if (site_number(lowest))
        send(&(struct heap_event){ HEAP_EVICT, .site = site_number(lowest),
                                   .balance = lowest->balance });
    *lowest = (struct heap_site){ .tag = tag, .countdown = 1, .stride = 1 };
    return lowest;
}

static struct heap_site *find_site(struct heap_caller caller, size_t size)
{
    uint64_t key = path_key(caller.return_addr, size), hash = key, sp = caller.sp, slot = sp;
    struct path *path = path_of(key, sp);
    if (path_matches(path, key, sp))
        return path->site;
    bool has_more = true;
    for (size_t i = 0; i < SITE_CALLERS; i++) {
        uint64_t next = has_more ? stack_step(&caller) : 0;
        has_more = next;
        slot = next ?: slot;
        hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15U + caller.return_addr;
        path->offsets[i] = (uint32_t)(slot - sp);
        path->words[i] = stack_word(slot);
    }
    path->key = key;
    path->sp = sp;
    path->site = site_of(hash_u64(hash));
    path->tag = path->site->tag;
    return path->site;
}

static unsigned longest_run(size_t size)
{
    return MAX(MIN((uint64_t)LONGEST_RUN_BYTES >> size_class(size), LONGEST_RUN), 1);
}

/** Runs never shorten, so that a carry cannot outweigh the sample that takes it. */
static void begin_run(struct heap_site *site, size_t size)
{
    unsigned parts = self.is_over_budget && site->seen >= EXACT_CALLS ? COARSE_PARTS : FINE_PARTS;
    unsigned stride = MAX(MIN(1 + site->seen / parts, longest_run(size)), (unsigned)site->stride);
    unsigned before = (unsigned)((hash_u64(self.random++) >> 32) * stride >> 32);
    site->carry = (int32_t)site->balance.bytes;
    site->stride = stride;
    site->countdown = (uint16_t)(before + 1);
    site->after = (uint16_t)(stride - 1 - before);
    site->is_past_sample = false;
}

/**
 * Says whether this call is its run's sample, and if so what it stands for. That is the stride
 * times its size, which has no bias. Adding the carry, which is nothing on average, makes the sum
 * exact.
 */
static bool end_countdown(struct heap_site *site, size_t size, struct heap_event *event)
{
    bool is_sample = !site->is_past_sample;
    if (is_sample) {
        event->stride = site->stride;
        event->block.bytes = (int64_t)(site->stride * size) + site->carry;
        site->balance.calls -= site->stride;
        site->balance.bytes -= event->block.bytes;
        site->seen = (uint16_t)MIN(site->seen + site->stride, UINT16_MAX);
        site->rank += site->rank < TOP_RANK;
        event->site = site_number(site);
        site->countdown = site->after;
        site->is_past_sample = true;
    }
    if (!site->countdown)
        begin_run(site, size);
    return is_sample;
}

static void send_sample(struct heap_event *event, struct heap_caller caller)
{
    pthread_mutex_lock(&process->lock);
    uint64_t taken = ++self.sample_count;
    if (!(taken & (taken - 1)) || taken % NAME_CHECK_SAMPLES == 0)
        channel_send_name();
    bool is_cut;
    size_t count = stack_read(caller, &is_cut);
    uint64_t stack = event->block.stack = heap_stack_hash(process->frames, count, is_cut);
    event->is_cut = is_cut;
    if (atomic_load_explicit(&shared->known_stacks[stack % HEAP_KNOWN_STACKS],
                             memory_order_relaxed) != stack)
        event->frame_count = (uint16_t)count;
    channel_send(event, process->frames);
    pthread_mutex_unlock(&process->lock);
}

static void charge_budget(int64_t now_ns)
{
    int64_t paid_ns = MAX(self.paid_until_ns, now_ns - BUDGET_SAVED_NS) + BUDGET_NS_PER_SAMPLE;
    self.paid_until_ns = MIN(paid_ns, now_ns + BUDGET_SAVED_NS / 10);
    self.is_over_budget = paid_ns > now_ns;
}

static bool count_and_sample(const void *block, size_t size, struct heap_caller caller)
{
    struct heap_event event = { HEAP_ALLOCATE, .level = { (int64_t)size, (int64_t)size },
                                .stride = 1,
                                .block = { (uintptr_t)block, size, .bytes = (int64_t)size } };
    if (self.sampler) {
        struct heap_site *site = find_site(caller, size);
        site_count(site, size);
        level_rise(&self.sampler->level, size);
        if (site->countdown || !end_countdown(site, size, &event)) {
            if (self.sampler->level.change >= LEVEL_SLACK_BYTES)
                send(&(struct heap_event){ .kind = HEAP_LEVEL });
            return false;
        }
    }
    send_sample(&event, caller);
    if (event.stride < longest_run(size))
        charge_budget(event.time_ns);
    return true;
}

void count_block_slowly(const void *block, size_t size, uint64_t return_addr, uint64_t sp,
                        uint64_t fp)
{
    if (!thread_is_connected() && !channel_connect())
        return;
    int saved_errno = errno;
    uint8_t *cell = size_cell(block) ?: size_cell_create(block);
    if (cell)
        cell_set(cell, size,
                 count_and_sample(block, size, (struct heap_caller){ return_addr, sp, fp }));
    else
        channel_give_up(HEAP_NO_MEMORY);
    errno = saved_errno;
}

void report_free(const void *block, size_t size, bool was_sampled)
{
    int saved_errno = errno;
    if (self.sampler)
        self.sampler->level.change -= (int64_t)size;
    channel_send(&(struct heap_event){ was_sampled ? HEAP_FREE : HEAP_LEVEL,
                                       .level.change = -(int64_t)size,
                                       .block.address = (uintptr_t)block },
                 NULL);
    errno = saved_errno;
}

void forget_block_slowly(const void *block, uint8_t *cell)
{
    uint8_t state = self.state;
    self.state = HOOK_BUSY;
    bool was_sampled = *cell & CELL_SAMPLED;
    size_t size = cell_take(cell);
    if (thread_is_connected() || channel_connect()) {
        pthread_mutex_lock(&process->lock);
        report_free(block, size, was_sampled);
        pthread_mutex_unlock(&process->lock);
    }
    self.state = state;
}
