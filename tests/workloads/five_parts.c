// five_parts MS: equal work in a thread, a forked child, an exec'd child, a signal handler and a
// libc callback.
#include <signal.h>
#include <sys/wait.h>

#include "workload.h"

static double part_ms;

static DISTINCT void *in_thread(void *unused)
{
    burn_ms(part_ms);
    return unused;
}

static DISTINCT void in_forked_child(void)
{
    burn_ms(part_ms);
}

static DISTINCT void in_execed_child(void)
{
    burn_ms(part_ms);
}

static DISTINCT void in_signal_handler(int number)
{
    (void)number;
    burn_ms(part_ms);
}

static DISTINCT int in_callback(const void *a, const void *b)
{
    burn_ms(part_ms);
    return a < b;
}

int main(int argc, char **argv)
{
    part_ms = (double)number_argument(argc, argv, 1, 200);
    if (argc > 2) {
        in_execed_child();
        return 0;
    }
    pthread_join(start_thread(in_thread, NULL), NULL);
    if (fork() == 0) {
        in_forked_child();
        return 0;
    }
    wait(NULL);
    if (fork() == 0)
        require(execl("/proc/self/exe", argv[0], argc > 1 ? argv[1] : "200", "child", NULL) == 0,
                "exec");
    wait(NULL);
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = in_signal_handler }, NULL);
    raise(SIGUSR1);
    int pair[] = { 1, 2 };
    qsort(pair, 2, sizeof *pair, in_callback);
    return 0;
}
