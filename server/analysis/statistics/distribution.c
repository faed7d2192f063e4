#include "analysis/statistics/distribution.h"

#include <math.h>
#include <stdbool.h>

/** P(|T| > t). With whole degrees of freedom it is a finite series in the angle's cosine. */
static double student_tail(double t, size_t degrees)
{
    if (!degrees)
        return erfc(t / M_SQRT2);
    double angle = atan(t / sqrt((double)degrees)), cosine = cos(angle);
    bool odd = degrees % 2;
    double sum = 0, term = odd ? cosine : 1;
    for (size_t power = odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return 1 - (odd ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum);
}

double student_critical(double alpha, size_t degrees)
{
    double low = 1e-3, high = 1e6;
    for (int step = 0; step < 40; step++) {
        double middle = sqrt(low * high);
        *(student_tail(middle, degrees) > alpha ? &low : &high) = middle;
    }
    return high;
}

double mixture_critical(double alpha, const struct normal_part *parts, size_t count)
{
    double low = INFINITY, high = 0;
    for (size_t i = 0; i < count; i++) {
        low = fmin(low, parts[i].deviation);
        high = fmax(high, 10 * parts[i].deviation);
    }
    if (!(low > 0 && low < high))
        return high;
    while (high > 1.002 * low) {
        double middle = sqrt(low * high), tail = 0;
        for (size_t i = 0; i < count; i++)
            tail += parts[i].weight * erfc(middle / (M_SQRT2 * parts[i].deviation));
        *(tail > alpha ? &low : &high) = middle;
    }
    return high;
}
