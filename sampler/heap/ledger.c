#include "heap/ledger.h"

#include <math.h>

/** The sampled blocks may be scaled up by this many standard errors to meet the exact total. */
#define MOST_STRETCH 2.0

/**
 * A site's last two samples. They wait, so that they can take up what the site allocated after
 * them, or give back what it did not.
 */
struct held_samples {
    struct heap_row older, newer;
};

static void add_row(struct heap_ledger *ledger, struct heap_row row)
{
    row.bytes = MAX(row.bytes, 0); // A process can be killed halfway through a sample.
    row.calls = MAX(row.calls, 0);
    if (!row.bytes && !row.calls)
        return;
    ledger->calls += row.calls;
    ledger->bytes += row.kind == ROW_ALLOCATED ? row.bytes : 0;
    uint64_t key = hash_u64((uint64_t)row.origin.stack << 32 | row.origin.thread);
    key = hash_combine(hash_combine(key, (uint64_t)row.origin.time_ns),
                       (uint64_t)row.freed_ns << 2 | row.kind);
    uint64_t *index = map_slot(&ledger->row_of_key, key);
    if (!*index) {
        vec_push(&ledger->rows, row);
        *index = ledger->rows.count;
        return;
    }
    struct heap_row *sum = &ledger->rows.at[*index - 1];
    sum->bytes += row.bytes;
    sum->calls += row.calls;
    sum->bytes_variance += row.bytes_variance;
    sum->calls_variance += row.calls_variance;
}

/** That of `weight`, when it is counted with a chance of one in `stride`. */
static double variance_of(double weight, uint32_t stride)
{
    return weight * weight * (1 - 1.0 / stride);
}

static struct heap_row row_of_block(const struct heap_block *block, enum heap_row_kind kind)
{
    int64_t bytes = (int64_t)block->size * block->stride;
    return (struct heap_row){ kind, block->origin, .bytes = bytes,
                              .bytes_variance = variance_of((double)bytes, block->stride) };
}

static void hold_sample(struct heap_ledger *ledger, struct heap_account *account, uint32_t site,
                        struct heap_row row)
{
    uint64_t *index = map_slot(&account->held_of_site, site);
    if (!*index) {
        vec_push(&account->held, (struct held_samples){ 0 });
        *index = account->held.count;
    }
    struct held_samples *held = &account->held.at[*index - 1];
    // A site's own sum is exact, so all that is in doubt is how its stacks share it. As is usual
    // with one sample from each stratum, that is judged by how often neighbours differ.
    if (held->newer.origin.stack != row.origin.stack) {
        row.bytes_variance = variance_of((double)row.bytes, (uint32_t)row.calls);
        row.calls_variance = variance_of((double)row.calls, (uint32_t)row.calls);
    }
    add_row(ledger, held->older);
    *held = (struct held_samples){ held->newer, row };
}

static void settle_site(struct heap_ledger *ledger, struct held_samples *held,
                        struct heap_balance balance)
{
    held->newer.calls += balance.calls;
    held->newer.bytes += balance.bytes;
    held->older.bytes += MIN(held->newer.bytes, 0);
    add_row(ledger, held->older);
    add_row(ledger, held->newer);
    *held = (struct held_samples){ 0 };
}

static void note_gone(struct heap_ledger *ledger, const struct heap_block *block)
{
    if (block->order && block->order <= ledger->peak_order)
        vec_push(&ledger->gone_since_peak, *block);
}

static void free_block(struct heap_ledger *ledger, struct heap_account *account, uint64_t address,
                       int64_t time_ns)
{
    const uint64_t *place = map_find(&account->place_of_address, address);
    if (!place)
        return;
    struct heap_block *block = &account->blocks.at[*place];
    if (time_ns > block->origin.time_ns) {
        struct heap_row row = row_of_block(block, ROW_FREED);
        row.freed_ns = time_ns;
        add_row(ledger, row);
    }
    note_gone(ledger, block);
    block->order = 0;
    vec_push(&account->free_places, (uint32_t)*place);
    map_remove(&account->place_of_address, address);
}

static void allocate_block(struct heap_ledger *ledger, struct heap_account *account,
                           const struct heap_event *event, struct heap_origin origin)
{
    uint32_t stride = MAX(event->stride % (1 << 12), 1);
    struct heap_row row = { ROW_ALLOCATED, origin, .bytes = event->block.bytes, .calls = stride };
    if (event->site)
        hold_sample(ledger, account, event->site, row);
    else
        add_row(ledger, row);

    // An allocator's own functions can free a block unseen.
    free_block(ledger, account, event->block.address, origin.time_ns);
    size_t place = account->blocks.count;
    if (account->free_places.count)
        place = vec_pop(&account->free_places);
    else
        vec_resize(&account->blocks, place + 1);
    account->blocks.at[place] =
        (struct heap_block){ origin, ++ledger->last_order, event->block.size, stride };
    *map_slot(&account->place_of_address, event->block.address) = place;
    account->latest = origin;
}

static void note_level(struct heap_ledger *ledger, const struct heap_account *account,
                       int64_t live_bytes, int64_t time_ns)
{
    ledger->recent_high = MAX(ledger->recent_high, live_bytes);
    if (live_bytes <= ledger->peak_bytes)
        return;
    ledger->peak_bytes = live_bytes;
    ledger->peak_ns = time_ns;
    ledger->peak_order = ledger->last_order;
    ledger->at_peak = account->latest;
    ledger->gone_since_peak.count = 0;
}

void heap_ledger_apply(struct heap_ledger *ledger, struct heap_account *account,
                       const struct heap_event *event, struct heap_origin origin)
{
    struct heap_level level = event->level;
    if (level.high > level.change)
        note_level(ledger, account, ledger->live_bytes + level.high, origin.time_ns);
    const uint64_t *held =
        event->kind == HEAP_EVICT ? map_find(&account->held_of_site, event->site) : NULL;
    if (held)
        settle_site(ledger, &account->held.at[*held - 1], event->balance);
    else if (event->kind == HEAP_ALLOCATE)
        allocate_block(ledger, account, event, origin);
    else if (event->kind == HEAP_FREE)
        free_block(ledger, account, event->block.address, origin.time_ns);
    account->live_bytes += level.change;
    ledger->live_bytes += level.change;
    note_level(ledger, account, ledger->live_bytes, origin.time_ns);
}

/**
 * Adds rows for the blocks that sum to the exact `total`. Those that stand only for themselves are
 * certain, and the others share the difference. What is too much for them to stand for has no
 * stack.
 */
static void add_live_rows(struct heap_ledger *ledger, enum heap_row_kind kind,
                          const heap_blocks *blocks, int64_t total, struct heap_origin fallback)
{
    double estimate = 0, variance = 0;
    vec_each (block, blocks) {
        if (!block->order)
            continue;
        struct heap_row row = row_of_block(block, kind);
        total -= block->stride == 1 ? row.bytes : 0;
        estimate += block->stride == 1 ? 0 : (double)row.bytes;
        variance += row.bytes_variance;
    }
    double shared = fmin(fmax((double)total, 0), estimate + MOST_STRETCH * sqrt(variance));
    double reached = 0;
    int64_t given = 0;
    vec_each (block, blocks) {
        if (!block->order)
            continue;
        struct heap_row row = row_of_block(block, kind);
        if (block->stride > 1 && estimate > 0) {
            reached += (double)row.bytes;
            row.bytes = llround(shared * (reached / estimate)) - given;
            row.bytes_variance = variance_of((double)row.bytes, block->stride);
            given += row.bytes;
        }
        add_row(ledger, row);
    }
    fallback.stack = HEAP_STACK_UNSAMPLED;
    add_row(ledger, (struct heap_row){ kind, fallback, .bytes = total - given });
}

void heap_ledger_close(struct heap_ledger *ledger, struct heap_account *account,
                       const struct heap_sampler *samplers)
{
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&account->held_of_site, &cursor, &entry);) {
        size_t number = (entry.key - 1) % ((size_t)HEAP_MAX_SAMPLERS * HEAP_SITES);
        struct held_samples *held = &account->held.at[entry.value - 1];
        if (held->newer.calls) // Otherwise it was settled when it lost its place.
            settle_site(ledger, held,
                        samplers[number / HEAP_SITES].sites[number % HEAP_SITES].balance);
    }
    add_live_rows(ledger, ROW_LEFT, &account->blocks, account->live_bytes, account->latest);
    vec_each (block, &account->blocks)
        note_gone(ledger, block);
    ledger->left_bytes += account->live_bytes;
    ledger->live_bytes -= account->live_bytes;
    vec_deinit(&account->blocks);
    vec_deinit(&account->free_places);
    vec_deinit(&account->held);
    map_deinit(&account->place_of_address);
    map_deinit(&account->held_of_site);
}

void heap_ledger_finish(struct heap_ledger *ledger)
{
    add_live_rows(ledger, ROW_AT_PEAK, &ledger->gone_since_peak, ledger->peak_bytes,
                  ledger->at_peak);
}

void heap_ledger_clear_rows(struct heap_ledger *ledger)
{
    ledger->rows.count = 0;
    map_deinit(&ledger->row_of_key);
}

void heap_ledger_deinit(struct heap_ledger *ledger)
{
    vec_deinit(&ledger->rows);
    vec_deinit(&ledger->gone_since_peak);
    map_deinit(&ledger->row_of_key);
}
