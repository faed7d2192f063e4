// Twenty stages of equal work, for comparisons with a known answer.
// Usage: stages STEPS [HEAVY_STAGE]; that stage does 60% more.
#include <stdint.h>
#include <stdlib.h>

static volatile uint64_t result;

// Each stage has a constant of its own, so that the compiler cannot fold them into one.
#define DEFINE_STAGE(number)                                                                       \
    __attribute__((noinline, aligned(64))) static void stage_##number(uint64_t steps)              \
    {                                                                                              \
        uint64_t value = number;                                                                   \
        for (uint64_t i = 0; i < steps; i++)                                                       \
            value = (value ^ (value >> 29)) * 0xbf58476d1ce4e5b9U;                                 \
        result = value;                                                                            \
    }
#define LIST_STAGE(number) stage_##number,
#define FIVE_STAGES(each, a, b, c, d, e) each(a) each(b) each(c) each(d) each(e)
#define ALL_STAGES(each)                                                                           \
    FIVE_STAGES(each, 1, 2, 3, 4, 5)                                                               \
    FIVE_STAGES(each, 6, 7, 8, 9, 10)                                                              \
    FIVE_STAGES(each, 11, 12, 13, 14, 15) FIVE_STAGES(each, 16, 17, 18, 19, 20)

ALL_STAGES(DEFINE_STAGE)

int main(int argc, char **argv)
{
    static void (*const stages[])(uint64_t) = { ALL_STAGES(LIST_STAGE) };
    uint64_t steps = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    uint64_t heavy = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
    for (size_t i = 0; i < sizeof stages / sizeof *stages; i++)
        stages[i](i + 1 == heavy ? steps * 16 / 10 : steps);
    return 0;
}
