// Critical values of the distributions that the tests of change use.
#pragma once

#include <stddef.h>

/** The x beyond which, on either side, Student's t has probability `alpha`; 0 degrees is normal. */
double student_critical(double alpha, size_t degrees);

struct normal_part {
    double weight, deviation;
};

/** The same for a mixture of normal distributions around zero, whose weights add up to 1. */
double mixture_critical(double alpha, const struct normal_part *parts, size_t count);
