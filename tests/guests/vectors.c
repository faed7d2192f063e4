// vectors MILLISECONDS: runs through frames whose size depends on the length of SVE's vectors.
#include "../workloads/stacks/burn.h"

#if defined(__ARM_FEATURE_SVE)

#include <arm_sve.h>

#define LINGER() __asm__ volatile(".rept 600; nop; .endr")

static float values[64];

DISTINCT static void scalar(void)
{
    LINGER();
}

DISTINCT static void inner_scalar(void)
{
    LINGER();
}

DISTINCT static void leaf_with_vector(void)
{
    svfloat32_t local = svdup_f32(1);
    __asm__ volatile("" : : "r"(&local) : "memory");
    LINGER();
}

/** It must save most of the vector registers before it calls a function that need not. */
DISTINCT static svfloat32_t takes_vector(svfloat32_t vector)
{
    inner_scalar();
    return svmul_x(svptrue_b32(), vector, vector);
}

DISTINCT static void keeps_vector(void)
{
    svfloat32_t vector = svld1(svptrue_b32(), values);
    scalar();
    leaf_with_vector();
    svst1(svptrue_b32(), values, takes_vector(vector));
}

DISTINCT static void turn(void)
{
    for (int i = 0; i < 500; i++)
        keeps_vector();
}

int main(int argc, char **argv)
{
    for (double until = CPU_MS() + (double)number_argument(argc, argv, 1, 100); CPU_MS() < until;)
        turn();
    return 0;
}

#endif
