// The state of this process and thread, and their connection to the recorder.
#pragma once

#include "heap/preload/path.h"

#pragma GCC visibility push(hidden)

#define EXPORTED __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/** It lies in memory that a fork leaves zeroed, so that a child starts afresh however it was made.
 */
struct process {
    _Atomic uint32_t generation; // Not 0 while it is connected.
    bool has_given_up;
    pid_t pid;
    pthread_mutex_t lock; // For sending, and for all that follows.
    struct heap_channel *channel;
    uint32_t rung_at; // What had been written when the recorder was last woken.
    size_t sampler_count, next_checked;
    struct owned_sampler {
        pid_t tid;
        struct heap_sampler *sampler;
        struct path *paths;
    } samplers[HEAP_MAX_SAMPLERS];
    code_address frames[HEAP_MAX_FRAMES];
};

enum hook_state {
    HOOK_IDLE,
    HOOK_BUSY,    // What is allocated now is the allocator's own business, or ours.
    HOOK_WRAPPED, // The next allocation is that of a function such as `new`, which counts it.
};

struct thread {
    uint8_t state;
    uint32_t generation;          // That of the process, if the rest is valid.
    struct heap_sampler *sampler; // Null if it takes every stack.
    struct path *paths;
    uint64_t random, sample_count;
    int64_t paid_until_ns;
    bool is_over_budget;
    pid_t tid;
    char name[16];
};

extern struct process *process;
extern struct heap_shared *shared; // Null if there is no recorder.
extern __thread struct thread self;

INLINE bool thread_is_connected(void)
{
    return self.generation == atomic_load_explicit(&process->generation, memory_order_relaxed);
}

/** Zeroed, or null. With `is_wiped`, a forked child finds it zeroed again. */
void *map_memory(size_t bytes, bool is_wiped);
/** Once for each program, before any other. */
void channel_open_shared(void);
/** Connects the thread, and first the process. False if there is no recorder. */
bool channel_connect(void);
/** The program runs on, and nothing more is recorded of this process. */
void channel_give_up(enum heap_failure failure);

// These need the process's lock. They are false once the recorder has gone.

/** Fills in the thread and the time, and adds the thread's level. It waits while the ring is full.
 */
bool channel_send(struct heap_event *event, const code_address *frames);
/** Waits until the recorder has dealt with all that was sent. */
bool channel_await(void);
/** Tells the recorder the thread's name, if it is new. */
void channel_send_name(void);

#pragma GCC visibility pop
