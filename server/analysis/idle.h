// The well-known functions in which a thread, or a whole CPU, only waits.
#pragma once

#include "fireside/profile/profile.h"

enum idleness {
    NOT_IDLE,
    IDLE_CALL, // It blocks: a sample waits if only kernel frames lie below it.
    IDLE_LOOP, // Every sample that passes through it is idle.
};

/** An `enum idleness` for each function. The caller frees it. */
ALLOCATES uint8_t *idleness_of_functions(const struct profile *profile);
/** For each stack, whether a sample that ends there is idle. The caller frees it. */
ALLOCATES uint8_t *idleness_of_stacks(const struct profile *profile);
/** For each stack, whether it is taking a lock, so that its waiting is not idleness. To free. */
ALLOCATES bool *stacks_taking_locks(const struct profile *profile);
