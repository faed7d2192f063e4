// Does what a careless tracer would disturb, and prints what it saw as JSON: long writes to a pipe,
// and timed waits that are peppered with a signal that it ignores. It handles another, too.
#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "workload.h"

enum { BLOCK_WORDS = 1 << 19, BLOCK_COUNT = 24, TIMEOUT_MS = 100, SIGNAL_GAP_US = 10000 };

static unsigned block[BLOCK_WORDS];

static int count_wrong_words(int fd)
{
    FILE *input = fdopen(fd, "r");
    int wrong = 0, blocks = 0;
    for (; fread(block, sizeof block, 1, input) == 1; blocks++)
        for (unsigned i = 0; i < BLOCK_WORDS; i++)
            wrong += block[i] != i;
    return wrong + (blocks != BLOCK_COUNT);
}

/** How many writes came back short, plus one if the reader got the wrong bytes. */
static int count_bad_writes(void)
{
    int ends[2], bad = 0, status;
    require(pipe(ends) == 0, "pipe");
    if (fork() == 0) {
        close(ends[1]);
        _exit(count_wrong_words(ends[0]) != 0);
    }
    for (unsigned i = 0; i < BLOCK_WORDS; i++)
        block[i] = i;
    for (int i = 0; i < BLOCK_COUNT; i++)
        bad += write(ends[1], block, sizeof block) != sizeof block;
    close(ends[1]);
    wait(&status);
    return bad + (status != 0);
}

static pid_t start_pestering(int number)
{
    pid_t parent = getpid(), child = fork();
    if (child)
        return child;
    while (getppid() == parent && kill(parent, number) == 0)
        usleep(SIGNAL_GAP_US);
    _exit(0);
}

static void stop_pestering(pid_t child)
{
    kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

static void do_nothing(int number)
{
    (void)number;
}

int main(void)
{
    alarm(60); // A time-out that each signal resets would never end.
    int bad_writes = count_bad_writes(), epoll = epoll_create1(0);
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);

    pid_t pest = start_pestering(SIGWINCH);
    double start_ms = clock_ms(CLOCK_MONOTONIC);
    int interruptions = epoll_wait(epoll, &event, 1, TIMEOUT_MS) != 0;
    sigtimedwait(&none, NULL, &(struct timespec){ .tv_nsec = TIMEOUT_MS * 1000000L });
    interruptions += errno != EAGAIN;
    int is_early = clock_ms(CLOCK_MONOTONIC) - start_ms < 2 * TIMEOUT_MS;
    stop_pestering(pest);

    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
    pest = start_pestering(SIGUSR1);
    int handler_interrupts = epoll_wait(epoll, &event, 1, 30000) < 0 && errno == EINTR;
    stop_pestering(pest);
    printf("{\"badWrites\": %d, \"interruptions\": %d, \"early\": %d, \"handlerInterrupts\": %d}\n",
           bad_writes, interruptions, is_early, handler_interrupts);
    return 0;
}
