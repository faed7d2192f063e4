// Makes known numbers of calls, to be built with -finstrument-functions. The argument says how.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

DISTINCT static void target()
{
    KEEP_FRAME();
}

__attribute__((always_inline)) static inline void inlined()
{
    target();
    KEEP_FRAME();
}

DISTINCT static void repeat(long count)
{
    for (long i = 0; i < count; i++)
        target();
}

static void *worker(void *count)
{
    repeat((long)count);
    for (int i = 0; i < 10; i++)
        inlined();
    return nullptr;
}

DISTINCT static void threads(long count)
{
    for (int wave = 0; wave < 2; wave++) {
        pthread_t started[4];
        for (pthread_t &thread : started)
            pthread_create(&thread, nullptr, worker, (void *)count);
        for (pthread_t thread : started)
            pthread_join(thread, nullptr);
    }
}

DISTINCT static void forks(long count)
{
    repeat(count);
    pid_t child = fork();
    repeat(count);
    if (!child)
        _exit(0);
    waitpid(child, nullptr, 0);
}

static jmp_buf escape;

DISTINCT static void leave(int depth, bool by_throwing)
{
    if (depth)
        leave(depth - 1, by_throwing);
    else if (by_throwing)
        throw 1;
    else
        longjmp(escape, 1);
    KEEP_FRAME();
}

DISTINCT static void escapes(long count)
{
    for (volatile long i = 0; i < count; i = i + 1) {
        if (!setjmp(escape))
            leave(2, false);
        target();
        try {
            leave(2, true);
        } catch (...) {
            target();
        }
    }
}

// NOLINTNEXTLINE(bugprone-exception-escape): the one call that throws is inside a try block.
int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    long count = strtol(argv[2], nullptr, 10);
    if (strcmp(argv[1], "threads") == 0)
        threads(count);
    else if (strcmp(argv[1], "fork") == 0)
        forks(count);
    else if (strcmp(argv[1], "escape") == 0)
        escapes(count);
    else
        repeat(count);
    if (strcmp(argv[1], "killed") == 0)
        raise(SIGKILL);
    return 0;
}
