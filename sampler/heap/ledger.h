// The heap's accounts: it turns the events of each process into rows of what was allocated, what
// was live at the peak and what was left. It holds the sampled blocks that are live or were at the
// peak, and nothing that grows with time. It knows stacks, threads and times only as numbers.
#pragma once

#include "fireside/base/vec.h"
#include "heap/protocol.h"

enum heap_row_kind { ROW_ALLOCATED, ROW_FREED, ROW_AT_PEAK, ROW_LEFT };

/** Live bytes that no sampled block can stand for have this stack. */
#define HEAP_STACK_UNSAMPLED UINT32_MAX

/** Where and when something was allocated. */
struct heap_origin {
    uint32_t stack, thread;
    int64_t time_ns;
};

struct heap_row {
    enum heap_row_kind kind;
    struct heap_origin origin;
    int64_t freed_ns; // For ROW_FREED, which is only of blocks that were freed at a later time.
    int64_t bytes, calls;
    double bytes_variance, calls_variance;
};

struct heap_block {
    struct heap_origin origin;
    uint64_t order; // Among all sampled blocks; 0 for a free place.
    uint64_t size : 52, stride : 12;
};

typedef VEC(struct heap_block) heap_blocks;

/** One process, from its fork or exec. A zeroed one is new. */
struct heap_account {
    int64_t live_bytes;
    struct heap_origin latest; // Of its last sample.
    heap_blocks blocks;
    VEC(uint32_t) free_places;
    struct map place_of_address;
    VEC(struct held_samples) held;
    struct map held_of_site; // To an index plus one.
};

/** A zeroed one is new. */
struct heap_ledger {
    VEC(struct heap_row) rows; // For the caller to take, with heap_ledger_clear_rows.
    int64_t calls, bytes, left_bytes, live_bytes, peak_bytes, peak_ns;
    int64_t recent_high; // Of the live bytes, since the caller last set it.

    // Private.
    struct map row_of_key;
    uint64_t last_order, peak_order;
    heap_blocks gone_since_peak;
    struct heap_origin at_peak;
};

/** For HEAP_ALLOCATE and the kinds after it. `origin` needs a stack only for that one. */
void heap_ledger_apply(struct heap_ledger *ledger, struct heap_account *account,
                       const struct heap_event *event, struct heap_origin origin);
/**
 * The process has ended, or called exec. `samplers` is the shared array, from which the balances of
 * its sites are read. Apply each thread's last level first.
 */
void heap_ledger_close(struct heap_ledger *ledger, struct heap_account *account,
                       const struct heap_sampler *samplers);
/** Once every account is closed: adds the rows of the peak. */
void heap_ledger_finish(struct heap_ledger *ledger);
void heap_ledger_clear_rows(struct heap_ledger *ledger);
void heap_ledger_deinit(struct heap_ledger *ledger);
