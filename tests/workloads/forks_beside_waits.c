// forks_beside_waits [CHILDREN]: after a byte of input one thread starts children, with SIGCHLD
// left ignored, while others are in calls that any signal would break. It prints how many were
// broken.
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "workload.h"

enum { AT_ONCE = 5 };

static long child_count;
static atomic_long short_writes, broken_waits;

static void wait_in_vain(int epoll, int ms)
{
    broken_waits += epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, ms) != 0;
}

static void *wait_for_ever(void *unused)
{
    for (int epoll = epoll_create1(0);;)
        wait_in_vain(epoll, 600 * 1000);
    return unused;
}

static void *write_for_ever(void *unused)
{
    static char bytes[1 << 20];
    for (;;) {
        int ends[2];
        require(pipe(ends) == 0, "pipe");
        short_writes += write(ends[1], bytes, sizeof bytes) != sizeof bytes;
        close(ends[0]);
        close(ends[1]);
    }
    return unused;
}

/** A child's end finds it forking, in waitpid, in another wait, or at work. */
static void *start_children(void *unused)
{
    int epoll = epoll_create1(0);
    for (long round = 0; round < child_count / AT_ONCE; round++) {
        for (int i = 0; i < AT_ONCE; i++)
            if (fork() == 0)
                _exit(0);
        if (round % 3 == 1)
            wait_in_vain(epoll, 3);
        while (waitpid(-1, NULL, round % 3 == 2 ? WNOHANG : 0) >= 0)
            continue;
    }
    return unused;
}

int main(int argc, char **argv)
{
    child_count = (long)number_argument(argc, argv, 1, 100);
    start_thread(wait_for_ever, NULL);
    start_thread(write_for_ever, NULL);
    announce("ready");
    getchar();
    pthread_join(start_thread(start_children, NULL), NULL);
    printf("{\"short_writes\": %ld, \"broken_waits\": %ld}\n", (long)short_writes,
           (long)broken_waits);
    return 0;
}
