// Divides MILLISECONDS of CPU time 5:3:2 over three functions, one of them inlined, and prints the
// shares that it measured.
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

DISTINCT static void large(double milliseconds)
{
    BURN(milliseconds * 0.5); // The hottest line.
}

DISTINCT static void medium(double milliseconds)
{
    BURN(milliseconds * 0.3);
}

__attribute__((always_inline)) static inline void small(double milliseconds)
{
    BURN(milliseconds * 0.2);
}

DISTINCT static void run(double milliseconds)
{
    double start = CPU_MS();
    large(milliseconds);
    double first = CPU_MS();
    medium(milliseconds);
    double second = CPU_MS();
    small(milliseconds);
    double end = CPU_MS(), total = end - start;
    printf("{\"large\": %f, \"medium\": %f, \"small\": %f}\n", (first - start) / total,
           (second - first) / total, (end - second) / total);
}

int main(int argc, char **argv)
{
    run(argc > 1 ? strtod(argv[1], NULL) : 100);
    return 0;
}
