// Work that a sampler easily misses.
//   brief threads N       N threads of 0.4 ms each, one after another, then as long in main
//   brief processes N     N processes of 0.8 ms each
//   brief pool N          N idle threads, and then one that works for 300 ms
//   brief run COMMAND...  runs it, and prints the kernel's account of all its CPU time, in ms
#include <sys/resource.h>
#include <sys/wait.h>

#include "workload.h"

/** burn_ms looks at the clock too rarely for these. */
static inline __attribute__((always_inline)) void burn_briefly(double ms)
{
    while (clock_ms(CLOCK_THREAD_CPUTIME_ID) < ms)
        for (unsigned i = 0; i < 50000; i++)
            __asm__ volatile("" : "+r"(i));
}

DISTINCT static void *brief_thread(void *unused)
{
    burn_briefly(0.4);
    return unused;
}

DISTINCT static void brief_process(void)
{
    burn_briefly(0.8);
}

DISTINCT static void steady(double ms)
{
    burn_ms(ms);
}

DISTINCT static void *hot_worker(void *unused)
{
    burn_ms(300);
    return unused;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static double usage_ms(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
}

static int run(char **command)
{
    int status;
    if (fork() == 0)
        require(execvp(command[0], command) == 0, command[0]);
    require(wait(&status) > 0, "wait");
    printf("\n%.1f\n", usage_ms(RUSAGE_SELF) + usage_ms(RUSAGE_CHILDREN));
    return status != 0;
}

int main(int argc, char **argv)
{
    require(argc > 2, "brief threads|processes|pool N, or brief run COMMAND...");
    if (strcmp(argv[1], "run") == 0)
        return run(argv + 2);
    long count = number_argument(argc, argv, 2, 0);
    if (strcmp(argv[1], "threads") == 0) {
        for (long i = 0; i < count; i++)
            pthread_join(start_thread(brief_thread, NULL), NULL);
        steady(0.4 * (double)count);
    } else if (strcmp(argv[1], "processes") == 0) {
        for (long i = 0; i < count; i++) {
            if (fork() == 0) {
                brief_process();
                _exit(0);
            }
            wait(NULL);
        }
    } else {
        for (long i = 0; i < count; i++)
            start_thread(idle, NULL);
        pthread_join(start_thread(hot_worker, NULL), NULL);
    }
    return 0;
}
