// Divides MILLISECONDS of CPU time 5:3:2 over three functions, one of them inlined, and prints the
// shares that it measured.
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

NOINLINE static void large(double milliseconds)
{
    BURN(milliseconds * 0.5); // The hottest line.
}

NOINLINE static void medium(double milliseconds)
{
    BURN(milliseconds * 0.3);
}

__attribute__((always_inline)) static inline void small(double milliseconds)
{
    BURN(milliseconds * 0.2);
}

NOINLINE static void run(double milliseconds)
{
    double start = thread_milliseconds();
    large(milliseconds);
    double first = thread_milliseconds();
    medium(milliseconds);
    double second = thread_milliseconds();
    small(milliseconds);
    double end = thread_milliseconds(), total = end - start;
    printf("{\"large\": %f, \"medium\": %f, \"small\": %f}\n", (first - start) / total,
           (second - first) / total, (end - second) / total);
}

int main(int argc, char **argv)
{
    run(argc > 1 ? strtod(argv[1], NULL) : 100);
    return 0;
}
