// Judges a figure of a whole run, such as its elapsed time, by a t-test on logarithms, which tame
// one slow run.
#include <math.h>

#include "analysis/statistics/distribution.h"
#include "analysis/statistics/fitting.h"
#include "analysis/statistics/statistics.h"
#include "fireside/base/vec.h"

/** Keeps the bounds finite when a few wild runs say next to nothing. */
#define WIDEST_RATIO 1e6
/** From this many pairs up, a fifth at each end is trimmed: a busy machine spoils single runs. */
enum { LEAST_PAIRS_TO_TRIM = 10, TRIM_ONE_IN = 5, MOST_RUNS_NEEDED = 1000000 };
/** A few pairs are tested both ways. The tests mostly agree, so each keeps this much of the alpha.
 */
#define EITHER_TEST 0.7
/** The normal deviate below which nine draws in ten fall. */
#define NINE_IN_TEN 1.282

/** An estimate of the logarithm of new / base, less that of the ratio of the means. */
struct estimate {
    double centre, error;
    size_t degrees;
};

/** Each run against the mean of its side. The caller frees them. */
static double *logs_of(const struct design *design, const struct reading *row)
{
    struct change means = change_unjudged(design, row);
    double *logs = NEW_ARRAY(double, design_run_count(design));
    for (size_t run = 0; run < design_run_count(design); run++)
        logs[run] = log(
            fmax(row[run].value / (design_side(design, run) == SIDE_BASE ? means.base : means.new),
                 LEAST_SLOWDOWN));
    return logs;
}

static double mean_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

static double squares_of(const double *values, size_t count)
{
    double mean = mean_of(values, count), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += square(values[i] - mean);
    return sum;
}

static struct estimate estimate_unpaired(const struct design *design, const double *logs)
{
    size_t base = design->runs[SIDE_BASE], new = design->runs[SIDE_NEW],
           degrees = base + new - SIDE_COUNT;
    double variance =
        degrees ? (squares_of(logs, base) + squares_of(logs + base, new)) / (double)degrees
                : square(ASSUMED_DRIFT);
    return (struct estimate){ mean_of(logs + base, new) - mean_of(logs, base),
                              sqrt(variance / (double)base + variance / (double)new), degrees };
}

static size_t pairs_trimmed(size_t count)
{
    return count >= LEAST_PAIRS_TO_TRIM ? count / TRIM_ONE_IN : 0;
}

/** Drift that is slower than a round falls out of each pair's difference. The error of a trimmed
 * mean is Yuen's. */
static struct estimate estimate_paired(const struct design *design, const double *logs)
{
    size_t count = design->runs[SIDE_BASE], trimmed = pairs_trimmed(count),
           kept = count - 2 * trimmed;
    AUTO(free) double *differences = NEW_ARRAY(double, count);
    for (size_t i = 0; i < count; i++)
        differences[i] = logs[count + i] - logs[i];
    median_of(differences, count);
    for (size_t i = 0; i < trimmed; i++) {
        differences[i] = differences[trimmed];
        differences[count - 1 - i] = differences[count - 1 - trimmed];
    }
    return (struct estimate){ mean_of(differences + trimmed, kept),
                              sqrt(squares_of(differences, count) / (double)(kept * (kept - 1))),
                              kept - 1 };
}

static double margin_of(struct estimate estimate, double alpha)
{
    return student_critical(alpha, estimate.degrees) * estimate.error;
}

/** It lowers `*alpha` where it chooses between two tests. */
static struct estimate estimate_best(const struct design *design, const struct reading *row,
                                     double *alpha)
{
    AUTO(free) double *logs = logs_of(design, row);
    struct estimate unpaired = estimate_unpaired(design, logs);
    if (!design->is_paired || !unpaired.degrees)
        return unpaired;
    struct estimate paired = estimate_paired(design, logs);
    if (pairs_trimmed(design->runs[SIDE_BASE]))
        return paired;
    *alpha *= EITHER_TEST; // With no drift, pairing only halves the degrees of freedom.
    return margin_of(paired, *alpha) < margin_of(unpaired, *alpha) ? paired : unpaired;
}

struct change change_judge_total(const struct design *design, const struct reading *row,
                                 struct total_test test)
{
    struct change change = change_unjudged(design, row);
    struct estimate estimate = estimate_best(design, row, &test.alpha);
    double sampling = student_critical(test.alpha, 0) * sqrt(test.sampling);
    // Several runs show their sampling noise themselves, unless they agree by luck.
    double margin = estimate.degrees
                        ? fmax(margin_of(estimate, test.alpha), sampling)
                        : hypot(test.is_exact ? 0 : margin_of(estimate, test.alpha), sampling);
    margin = fmin(margin, log(WIDEST_RATIO));
    change_include(&change, exp(estimate.centre - margin) * change.new - change.base, 0);
    change_include(&change, exp(estimate.centre + margin) * change.new - change.base, 0);
    change_include(&change, change_amount(&change),
                   fmax(design->min_effect * change.base, test.least_change));
    return change;
}

/** In logarithms, what `runs` a side would find, if `made` gave this estimate. */
static double findable(struct estimate estimate, double alpha, size_t made, size_t runs)
{
    size_t degrees = runs == made ? estimate.degrees : runs - 2 * pairs_trimmed(runs) - 1;
    return (student_critical(alpha, degrees > 200 ? 0 : degrees) + NINE_IN_TEN) * estimate.error *
           sqrt((double)made / (double)runs);
}

struct sensitivity sensitivity_of(const struct design *design, const struct reading *row,
                                  double alpha, double change)
{
    size_t made = design->runs[SIDE_BASE], runs = made;
    struct estimate estimate = estimate_best(design, row, &alpha);
    while (runs < MOST_RUNS_NEEDED && findable(estimate, alpha, made, runs) > log1p(change))
        runs += 1 + runs / 20;
    return (struct sensitivity){
        expm1(fmin(findable(estimate, alpha, made, made), log(WIDEST_RATIO))), runs
    };
}
