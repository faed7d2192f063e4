// sleepers: two threads wait with a long time-out, one in a frame of a fixed size and one below an
// array whose length is computed.
#include <sys/epoll.h>

#include "workload.h"

enum { LONG_MS = 600 * 1000 };

static DISTINCT int in_fixed_frame(int count)
{
    struct epoll_event events[40];
    return epoll_wait(epoll_create1(0), events, count, LONG_MS) + (int)events[0].events;
}

static DISTINCT int in_growing_frame(int count)
{
    struct epoll_event events[count];
    return epoll_wait(epoll_create1(0), events, count, LONG_MS) + (int)events[0].events;
}

static void *start(void *unused)
{
    in_growing_frame(40);
    return unused;
}

int main(void)
{
    start_thread(start, NULL);
    announce("ready");
    return in_fixed_frame(40);
}
