// waits ROUNDS WAIT_MS WORK_MS: alternates epoll_wait and work, and prints what it saw as JSON.
#include <errno.h>
#include <sys/epoll.h>

#include "workload.h"

static int interruptions, early_returns;

static DISTINCT double wait_for_events(int epoll, int timeout_ms)
{
    struct epoll_event event;
    double start_ms = clock_ms(CLOCK_MONOTONIC);
    interruptions += epoll_wait(epoll, &event, 1, timeout_ms) < 0 && errno == EINTR;
    double waited_ms = clock_ms(CLOCK_MONOTONIC) - start_ms;
    early_returns += waited_ms < timeout_ms;
    return waited_ms;
}

static DISTINCT void work(double ms)
{
    burn_ms(ms);
}

int main(int argc, char **argv)
{
    int epoll = epoll_create1(0);
    double start_ms = clock_ms(CLOCK_MONOTONIC), waited_ms = 0;
    for (long round = number_argument(argc, argv, 1, 100); round > 0; round--) {
        waited_ms += wait_for_events(epoll, (int)number_argument(argc, argv, 2, 6));
        work((double)number_argument(argc, argv, 3, 4));
    }
    printf("{\"waitingShare\": %f, \"interruptions\": %d, \"earlyReturns\": %d}\n",
           waited_ms / (clock_ms(CLOCK_MONOTONIC) - start_ms), interruptions, early_returns);
    return 0;
}
