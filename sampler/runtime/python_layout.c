#include "runtime/python_layout.h"

// tests/all/python.test.mjs checks each row against a real interpreter.
// clang-format off
static const struct python_layout layouts[] = {
    //     interpreters  thread    C frame  frame             code                         string
    {  9,  32, 0,  8,    176, 24,  0,  0,   24, 32, 104,  0,  176, 40, 104, 112, 120,  0,  48, 72 },
    { 10,  32, 0,  8,    176, 24,  0,  0,   24, 32,  96,  0,  176, 40, 104, 112, 120,  0,  48, 72 },
    { 11,  40, 0, 16,    152, 56,  8, 16,   48, 32,  56,  0,  184, 72, 112, 128, 136,  0,  48, 72 },
    { 12,  40, 0, 72,    136, 56,  0,  8,    8,  0,  56, 70,  192, 68, 112, 128, 136, 92,  40, 56 },
    { 13,   0, 0,  0,    152, 72,  0,  0,    8,  0,  56, 70,  200, 68, 112, 128, 136, 92,  40, 56 },
    { 14,   0, 0,  0,    152, 72,  0,  0,    8,  0,  56, 74,  208, 68, 112, 128, 136, 92,  40, 56 },
};
// clang-format on

const struct python_layout *python_layout_of(unsigned minor)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}
