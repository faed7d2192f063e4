// The memory that the preloaded heap library and the recorder share. The recorder carries the
// library, so the two always agree on this layout. docs/memory.md explains the method.
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fireside/base/map.h"
#include "process/code_address.h"

#define HEAP_VARIABLE "FIRESIDE_HEAP"

enum {
    HEAP_MAX_CHANNELS = 512,  // Processes at one time.
    HEAP_MAX_SAMPLERS = 1024, // Threads at one time; any more take every stack.
    HEAP_MAX_FRAMES = 4096,
    HEAP_RING_WORDS = 1 << 15,
    HEAP_SITES = 1 << 13,
    HEAP_KNOWN_STACKS = 1 << 17,
};

enum heap_rule_kind {
    HEAP_RULE_UNKNOWN,
    HEAP_RULE_FROM_SP,
    HEAP_RULE_FROM_FP,
    HEAP_RULE_OUTERMOST,
    HEAP_RULE_CUT,
    HEAP_RULE_ASK, // Only the recorder can go on from here, as from a signal frame.
};

/** What the library needs of an unwinding rule (unwind/rule.h) to replay it. */
struct heap_rule {
    _Alignas(8) int32_t offset;
    int16_t return_word;
    int8_t fp_word; // From the return address; 0 leaves the frame pointer as it is.
    uint8_t kind;
};

struct heap_frame {
    uint64_t return_addr;
    struct heap_rule rule;
    code_address code; // 0 if nothing is mapped there.
};

/** A frame's registers while it makes a call. */
struct heap_caller {
    uint64_t return_addr, sp, fp;
};

/** A stack is known by a hash of its frames, leaf first, which is the same in every process. */
static inline uint64_t heap_stack_hash(const code_address *frames, size_t count, bool is_cut)
{
    uint64_t hash = is_cut;
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15U + frames[i];
    return hash_u64(hash) ?: 1;
}

/** What a site has allocated that no sample has stood for yet. Either may be negative. */
struct heap_balance {
    int64_t bytes, calls;
};

/**
 * One thread's allocations of one size class under the same innermost frames. They are taken in
 * runs of `stride`, and one of each run, chosen at random, is sampled.
 */
struct heap_site {
    struct heap_balance balance;
    uint32_t tag;         // 0 while it is free.
    int32_t carry;        // The bytes by which the sample of the run before was out.
    uint16_t countdown;   // To this run's sample, and after that to the run's end.
    uint16_t after;       // How many of the run follow its sample.
    uint16_t seen;        // Its calls so far, which stop being counted at the top.
    uint16_t stride : 10; // The length of this run.
    uint16_t is_past_sample : 1;
    uint16_t rank : 5; // Of sites that compete for a place, the lowest goes.
};

/** How a thread has changed the live bytes since its last event, and their highest on the way. */
struct heap_level {
    int64_t change, high;
};

/** One thread writes to it. The recorder reads it once the process has ended, however it ended. */
struct heap_sampler {
    _Alignas(4096) struct heap_level level;
    _Alignas(128) struct heap_site sites[HEAP_SITES];
};

enum heap_event_kind {
    HEAP_START,    // The first of a channel. The process waits until it has been read.
    HEAP_QUESTION, // The thread waits for the frames from `caller` outwards.
    HEAP_THREAD,   // The thread's first, and one for each new name.
    HEAP_ALLOCATE, // A sample.
    HEAP_FREE,     // Of a block that was sampled.
    HEAP_EVICT,    // A site has lost its place.
    HEAP_LEVEL,    // Nothing but its level, which has moved far.
};

struct heap_event {
    uint8_t kind;
    uint8_t is_cut;
    uint16_t frame_count; // The words that follow. A stack that the recorder knows has none.
    int32_t tid;
    int64_t time_ns;
    struct heap_level level;
    uint32_t site; // 0 while it samples everything; otherwise heap_site_number.
    uint32_t stride;
    union {
        struct {
            uint64_t address, size, stack;
            int64_t bytes; // What it stands for.
        } block;
        struct heap_caller caller;
        struct heap_balance balance;
        char name[16];
    };
};

enum { HEAP_EVENT_WORDS = sizeof(struct heap_event) / sizeof(uint64_t) };

static inline uint32_t heap_site_number(size_t sampler, size_t site)
{
    return (uint32_t)(1 + sampler * HEAP_SITES + site);
}

/** The events of one process, from its fork or exec to its end or next exec. */
struct heap_channel {
    _Alignas(4096) atomic_uint written; // In words, as is `read`. Both wrap round.
    atomic_bool is_waiting;             // On `read`, as a futex.
    _Alignas(64) atomic_uint read;
    uint32_t answer_count;
    bool answer_is_cut;
    struct heap_frame answer[HEAP_MAX_FRAMES];
    uint64_t ring[HEAP_RING_WORDS];
};

/** Why a process could not be followed. */
enum heap_failure { HEAP_NO_CHANNEL, HEAP_OTHER_NAMESPACE, HEAP_NO_MEMORY, HEAP_FAILURE_COUNT };

struct heap_shared {
    pthread_mutex_t recorder; // Robust, and held for as long as the recorder reads.
    bool is_exact;
    uint64_t pid_namespace;
    atomic_uint doorbell; // A futex, on which the recorder sleeps.
    atomic_uint generations, failures[HEAP_FAILURE_COUNT];
    // The library claims these, and the recorder gives them back.
    atomic_int channel_pid[HEAP_MAX_CHANNELS];
    atomic_int sampler_channel[HEAP_MAX_SAMPLERS];    // Its index plus one.
    _Atomic uint64_t known_stacks[HEAP_KNOWN_STACKS]; // Each at its hash's remainder.
    struct heap_channel channels[HEAP_MAX_CHANNELS];
    struct heap_sampler samplers[HEAP_MAX_SAMPLERS];
};

static inline void futex_wake(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/** Returns early if the word is not `expected`. The time is less than a second. */
static inline void futex_wait(atomic_uint *word, unsigned expected, long timeout_ns)
{
    syscall(SYS_futex, word, FUTEX_WAIT, expected, &(struct timespec){ 0, timeout_ns }, NULL, 0);
}

static inline void heap_ring_doorbell(struct heap_shared *shared)
{
    shared->doorbell++;
    futex_wake(&shared->doorbell);
}
