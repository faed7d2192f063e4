// A library that is built twice, with the same code under two names.
#include "burn.h"

#ifndef WORKER
#define WORKER plugin_worker
#endif

DISTINCT static void WORKER(void)
{
    BURN(100);
}

void plugin_run(void)
{
    WORKER();
    KEEP_FRAME();
}
