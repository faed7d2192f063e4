// known_loop MILLIONS: runs that many million instructions in `counted_loop`, on aarch64.
#include "../workloads/workload.h"

DISTINCT static void counted_loop(long turns)
{
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
}

int main(int argc, char **argv)
{
    counted_loop(number_argument(argc, argv, 1, 1) * 500000);
    return 0;
}
