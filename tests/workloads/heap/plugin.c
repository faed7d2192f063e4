// Built twice, with NAME as two names of one length, so that the same addresses mean other code.
#include <stdlib.h>

#ifndef NAME
#define NAME plugin_one
#endif

static void *volatile last;

__attribute__((noinline)) static void NAME(void)
{
    last = malloc(321);
}

int run(void)
{
    NAME();
    return !last;
}
