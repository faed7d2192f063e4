// Spends a known amount of CPU time in the function that uses it, however busy the machine is.
#pragma once

#include <time.h>

#define NOINLINE __attribute__((noinline))
/** After a call, keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("")

__attribute__((unused, no_instrument_function)) static double thread_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#define BURN(milliseconds)                                                                         \
    for (double until_ = thread_milliseconds() + (milliseconds); thread_milliseconds() < until_;)  \
        for (unsigned long turn_ = 0, value_ = 1; turn_ < 100000; turn_++, value_ *= 3)            \
    __asm__ volatile("" : "+r"(value_))
