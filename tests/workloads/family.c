// A server whose parent only waits, while two workers that it has forked already do the work. It
// prints their pids, and all end when its input does.
#include <poll.h>
#include <sys/wait.h>

#include "workload.h"

static int is_wanted(void)
{
    return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 2) == 0;
}

DISTINCT static void first_worker(void)
{
    while (is_wanted())
        burn_ms(3);
}

DISTINCT static void second_worker(void)
{
    while (is_wanted())
        burn_ms(3);
}

static pid_t start_worker(void (*work)(void))
{
    pid_t pid = fork();
    if (pid == 0) {
        work();
        _exit(0);
    }
    return pid;
}

int main(void)
{
    pid_t first = start_worker(first_worker), second = start_worker(second_worker);
    printf("%d %d ", first, second);
    announce("ready");
    while (wait(NULL) > 0)
        continue;
    return 0;
}
