// Spends a known amount of CPU time on the very line that asks for it, with no inlined frame
// between.
#pragma once

#include "../workload.h"

/** After a call, keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("")

#define CPU_MS() clock_ms(CLOCK_THREAD_CPUTIME_ID)

#define BURN(milliseconds)                                                                         \
    for (double until_ = CPU_MS() + (milliseconds); CPU_MS() < until_;)                            \
        for (unsigned long turn_ = 0, value_ = 1; turn_ < 100000; turn_++, value_ *= 3)            \
    __asm__ volatile("" : "+r"(value_))
