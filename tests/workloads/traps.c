// traps block|ignore: calls counted() while SIGTRAP is blocked or ignored, which is when the kernel
// resets its handling for a breakpoint. It exits with 0 if the signal is still handled as it asked.
#include <signal.h>

#include "workload.h"

static volatile sig_atomic_t handled;

DISTINCT void counted(void)
{
    __asm__ volatile("");
}

static void on_trap(int number)
{
    handled += number == SIGTRAP;
}

int main(int argc, char **argv)
{
    int blocks = argc > 1 && strcmp(argv[1], "block") == 0;
    sigset_t mask, before;
    sigemptyset(&mask);
    if (blocks)
        sigfillset(&mask);
    signal(SIGTRAP, blocks ? on_trap : SIG_IGN);
    sigprocmask(SIG_BLOCK, &mask, &before);
    for (int i = 0; i < 3; i++)
        counted();
    sigprocmask(SIG_SETMASK, &before, &mask);
    raise(SIGTRAP);
    return handled != blocks || sigismember(&mask, SIGTRAP) != blocks;
}
