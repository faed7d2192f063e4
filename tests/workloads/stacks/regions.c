// Marks regions in two threads, a forked child and a library. With "badly" it does that, and
// with "forever" two threads go on marking them.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "fireside.h"

void end_region_in_library(void);

DISTINCT static void marked(void)
{
    BURN(20);
}

DISTINCT static void unmarked(void)
{
    BURN(20);
}

static void *work(void *name)
{
    for (int i = 0; i < 3; i++) {
        unmarked();
        fireside_region_begin(name);
        marked();
        fireside_region_begin("inner");
        marked();
        fireside_region_end();
        end_region_in_library();
    }
    return NULL;
}

static void *work_forever(void *name)
{
    while (!work(name))
        continue;
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc > 1 && strcmp(argv[1], "forever") == 0) {
        fireside_region_end(); // It finds that no recorder is there.
        end_region_in_library();
        pthread_create(&thread, NULL, work_forever, "second thread");
        puts("ready");
        fflush(stdout);
        work_forever("first thread");
    }
    if (argc > 1) {
        fireside_region_end();
        fireside_region_begin(NULL);
        fireside_region_end();
        fireside_region_begin("forgotten");
        marked();
        return 0;
    }
    pthread_create(&thread, NULL, work, "second thread");
    work("first thread");
    pthread_join(thread, NULL);
    if (fork() == 0)
        work("child");
    wait(NULL);
    return 0;
}
