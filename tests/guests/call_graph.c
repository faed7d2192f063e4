// call_graph MILLISECONDS: runs through short functions with every shape of frame, so that samples
// land in prologues and epilogues. Each has one caller, so a frame that is missed or added shows.
#include <alloca.h>

#include "../workloads/stacks/burn.h"

#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define LINGER() __asm__ volatile(".rept 12; nop; .endr") // So that it is sure to be sampled.

DISTINCT static void frameless(void)
{
    LINGER();
}

DISTINCT static void leaf_with_locals(void)
{
    char locals[64];
    LINGER();
    USE(locals);
}

DISTINCT static void small_frame(void)
{
    frameless();
    leaf_with_locals();
}

/** Its return address is far from the top of its frame. */
DISTINCT static void large_frame(void)
{
    char locals[3000];
    small_frame();
    USE(locals);
}

DISTINCT static void moving_frame(size_t bytes)
{
    char *locals = alloca(bytes);
    large_frame();
    USE(locals);
}

DISTINCT static int compare(const void *a, const void *b)
{
    LINGER();
    return *(const int *)a - *(const int *)b;
}

DISTINCT static void through_libc(void)
{
    int values[] = { 3, 1, 2 };
    qsort(values, 3, sizeof *values, compare);
    USE(values);
    for (const char *volatile empty = ""; values[0] < 10; values[0]++) // For time in the PLT.
        USE(strlen(empty));
}

DISTINCT static void through_vdso(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    USE(&now);
}

DISTINCT static void turn(size_t bytes)
{
    static unsigned seed; // Turns of one length could keep step with the samples.
    seed = seed * 1103515245 + 12345;
    for (unsigned i = 0; i < 2 + (seed >> 30); i++)
        moving_frame(bytes);
    through_libc();
    through_vdso();
}

int main(int argc, char **argv)
{
    for (double until = CPU_MS() + (double)number_argument(argc, argv, 1, 100); CPU_MS() < until;)
        for (int i = 0; i < 2000; i++)
            turn((size_t)argc * 16);
    return 0;
}
