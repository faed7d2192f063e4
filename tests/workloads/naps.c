// naps [MS]: on one CPU, a thread spins while three others take sleeps that are far shorter than a
// tick. So those three spend most of their time woken, and queued for the CPU inside their call.
// A fifth only computes, so that the first must queue too, after each stop.
#include <poll.h>
#include <sched.h>
#include <sys/select.h>

#include "workload.h"

enum { FIRST_NAP_US = 300 * 1000, NAP_US = 200 }; // The first is long enough for a tick to see.

static DISTINCT void in_nanosleep(long us)
{
    nanosleep(&(struct timespec){ .tv_nsec = 1000 * us }, NULL);
}

static DISTINCT void in_select(long us)
{
    select(0, NULL, NULL, NULL, &(struct timeval){ .tv_usec = us });
}

static DISTINCT void in_ppoll(long us)
{
    ppoll(NULL, 0, &(struct timespec){ .tv_nsec = 1000 * us }, NULL);
}

static void (*naps[])(long) = { in_nanosleep, in_select, in_ppoll };

static void *keep_napping(void *which)
{
    void (*nap)(long) = *(void (**)(long))which;
    // Batch threads do not take the CPU when they wake.
    require(!sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }), "sched_setscheduler");
    for (long us = FIRST_NAP_US;; us = NAP_US)
        nap(us);
    return NULL;
}

static void *compete(void *unused)
{
    for (;;)
        __asm__ volatile("");
    return unused;
}

static DISTINCT void stay_busy(double ms)
{
    for (double end_ms = clock_ms(CLOCK_MONOTONIC) + ms; clock_ms(CLOCK_MONOTONIC) < end_ms;)
        poll(NULL, 0, 0);
}

int main(int argc, char **argv)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    require(!sched_setaffinity(0, sizeof cpus, &cpus), "sched_setaffinity");
    for (size_t i = 0; i < sizeof naps / sizeof *naps; i++)
        start_thread(keep_napping, &naps[i]);
    start_thread(compete, NULL);
    stay_busy((double)number_argument(argc, argv, 1, 1000));
}
