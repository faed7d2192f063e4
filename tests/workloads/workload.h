// What the workloads share.
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/** A function that keeps its own frame and name, whatever the optimiser would like. */
#if defined(__clang__)
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif

static inline double clock_ms(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/** Uses that much CPU time in the calling function, however busy the machine is. */
static inline __attribute__((always_inline)) void burn_ms(double ms)
{
    double end_ms = clock_ms(CLOCK_THREAD_CPUTIME_ID) + ms;
    do {
        for (unsigned i = 0; i < 300000; i++)
            __asm__ volatile("" : "+r"(i));
    } while (clock_ms(CLOCK_THREAD_CPUTIME_ID) < end_ms);
}

static inline long number_argument(int argc, char **argv, int index, long fallback)
{
    return index < argc ? strtol(argv[index], NULL, 10) : fallback;
}

static inline void require(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(99);
    }
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, run, argument) == 0, "pthread_create");
    return thread;
}

static inline void announce(const char *line)
{
    puts(line);
    fflush(stdout);
}
