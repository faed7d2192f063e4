// A program to attach to. One thread works all the time, and others come and go. It prints "ready",
// and on reading the end of its input prints "done" and exits with 7.
#include "workload.h"

static DISTINCT void handle_request(void)
{
    burn_ms(5);
    getppid();
}

static DISTINCT void *early_worker(void *unused)
{
    for (;;)
        handle_request();
    return unused;
}

static DISTINCT void *late_worker(void *unused)
{
    burn_ms(20);
    return unused;
}

static void *start_late_workers(void *unused)
{
    for (;;) {
        pthread_join(start_thread(late_worker, NULL), NULL);
        usleep(20000);
    }
    return unused;
}

int main(void)
{
    start_thread(early_worker, NULL);
    start_thread(start_late_workers, NULL);
    announce("ready");
    while (getchar() != EOF)
        continue;
    announce("done");
    return 7;
}
