#include "analysis/trend/steps.h"

#include <math.h>

#include "analysis/statistics/distribution.h"
#include "analysis/statistics/fitting.h"

// A step is judged on a few commits each side, so that a machine's slow drift does not add up to
// one. The short windows find a change that was soon taken back.
enum { WINDOW = 8, SHORT_WINDOW = 3 };
static const struct {
    size_t before, after;
} shapes[] = {
    { WINDOW, WINDOW }, { WINDOW, SHORT_WINDOW }, { SHORT_WINDOW, WINDOW }, { WINDOW, 1 },
    { 1, WINDOW },
};
/** The shapes overlap, so at each commit they are about this many independent tests. */
#define TESTS_PER_COMMIT 3
/** The assumed variance counts as this many degrees of freedom, until the data have enough. */
enum { ASSUMED_DEGREES = 2, ENOUGH_DEGREES = 12, MAX_DEGREES = 100 };
/** Successive differences overlap, so each is worth less than one degree of freedom. */
#define DEGREES_PER_DIFFERENCE 0.65
/** The median of a squared standard normal, and how many deviations out an outlier begins. */
#define MEDIAN_SQUARE 0.455
#define OUTLIER_DEVIATIONS 3.5

struct estimate {
    double squares, degrees;
};

static struct estimate with_assumption(struct estimate estimate, double assumed_variance)
{
    double degrees = estimate.degrees < ENOUGH_DEGREES ? ASSUMED_DEGREES : 0;
    return (struct estimate){ estimate.squares + degrees * assumed_variance,
                              estimate.degrees + degrees };
}

/**
 * One run's variance. The differences between successive commits show it together with whatever
 * the runs of a commit share, such as their machine. Those that are far out may be steps.
 */
static struct estimate estimate_noise(const struct level *levels, size_t count,
                                      struct step_noise noise)
{
    struct estimate within = { 0 }, between = { 0 };
    AUTO(free) double *squares = NEW_ARRAY(double, count);
    for (size_t i = 0; i < count; i++) {
        within.squares += levels[i].squares;
        within.degrees += (double)levels[i].runs - 1;
        if (i)
            squares[i - 1] = square(levels[i].mean - levels[i - 1].mean) /
                             (1 / (double)levels[i].runs + 1 / (double)levels[i - 1].runs);
    }
    within = with_assumption(within, noise.assumed_variance);
    double usual = fmax(within.squares / within.degrees, noise.least_variance);

    // A long history's median comes from an even sample of it.
    double sample[MAX_DEGREES];
    size_t sampled = MIN(count - 1, COUNT_OF(sample));
    for (size_t i = 0; i < sampled; i++)
        sample[i] = squares[i * (count - 1) / sampled];
    double typical = sampled > SHORT_WINDOW ? median_of(sample, sampled) / MEDIAN_SQUARE : 0;
    bool has_repeats = within.degrees > ASSUMED_DEGREES;
    if (!has_repeats && sampled >= ENOUGH_DEGREES)
        usual = noise.least_variance;
    for (size_t i = 0; i + 1 < count; i++)
        if (squares[i] <= square(OUTLIER_DEVIATIONS) * fmax(typical, usual)) {
            between.squares += DEGREES_PER_DIFFERENCE * squares[i];
            between.degrees += DEGREES_PER_DIFFERENCE;
        }
    between = with_assumption(between, has_repeats ? usual : noise.assumed_variance);
    double degrees = between.degrees + (has_repeats ? fmin(within.degrees, ENOUGH_DEGREES) : 0);
    return (struct estimate){ fmax(between.squares / between.degrees, usual) * degrees, degrees };
}

/** Running sums over the levels before each one. */
struct sums {
    double weight, weighted;
    size_t runs;
};

struct search {
    struct sums *before;
    double critical;
    bool is_noiseless;
};

static struct step measure(const struct search *search, size_t first, size_t at, size_t end)
{
    const struct sums *a = &search->before[first], *b = &search->before[at],
                      *c = &search->before[end];
    double left = b->weight - a->weight, right = c->weight - b->weight;
    // One run may have been disturbed in a way that no variance foresees.
    bool rests_on_one_run = MIN(b->runs - a->runs, c->runs - b->runs) == 1 && !search->is_noiseless;
    return (struct step){
        first,
        at,
        end,
        .size = (c->weighted - b->weighted) / right - (b->weighted - a->weighted) / left,
        .margin = (rests_on_one_run ? 2 : 1) * search->critical * sqrt(1 / left + 1 / right),
    };
}

static bool is_clearer(const struct step *step, const struct step *other)
{
    return fabs(step->size) * other->margin > fabs(other->size) * step->margin;
}

static struct step measure_within(const struct search *search, size_t low, size_t at, size_t high,
                                  size_t shape)
{
    return measure(search, at - MIN(at - low, shapes[shape].before), at,
                   MIN(high, at + shapes[shape].after));
}

/** Splits the levels from `low` to `high` at their clearest step, and then each part. */
static void split(const struct search *search, size_t low, size_t high, step_list *out)
{
    while (high - low > 1) {
        struct step best = { .size = 1, .margin = 1 };
        for (size_t at = low + 1; at < high; at++)
            for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
                struct step step = measure_within(search, low, at, high, shape);
                if (is_clearer(&step, &best))
                    best = step;
            }
        if (!best.at)
            return;
        split(search, low, best.at, out);
        vec_push(out, best);
        low = best.at;
    }
}

/** Once its neighbours are known, a step moves to where it fits the levels between them best. */
static struct step settle(const struct search *search, size_t low, struct step step, size_t high)
{
    size_t first = step.at - MIN(step.at - low, WINDOW), end = MIN(high, step.at + WINDOW);
    struct step best = measure(search, first, step.at, end);
    for (size_t at = first + 1; at < end; at++) {
        struct step moved = measure(search, first, at, end);
        if (moved.size * step.size > 0 && is_clearer(&moved, &best))
            best = moved;
    }
    return best;
}

void steps_find(const struct level *levels, size_t count, struct step_noise noise, double alpha,
                step_list *out)
{
    if (count < 2)
        return;
    struct estimate estimate = estimate_noise(levels, count, noise);
    double variance = estimate.squares / estimate.degrees;
    AUTO(free) struct sums *before = NEW_ARRAY(struct sums, count + 1);
    for (size_t i = 0; i < count; i++) {
        // A commit whose runs disagree far more than usual counts for less.
        double own = levels[i].runs > 1 ? levels[i].squares / ((double)levels[i].runs - 1) : 0;
        double weight =
            (double)levels[i].runs / (own > square(OUTLIER_DEVIATIONS) * variance ? own : variance);
        before[i + 1] =
            (struct sums){ before[i].weight + weight, before[i].weighted + weight * levels[i].mean,
                           before[i].runs + levels[i].runs };
    }
    double tests = count == 2 ? 1 : TESTS_PER_COMMIT * ((double)count - 1);
    struct search search = {
        before,
        student_critical(alpha / tests, (size_t)fmin(estimate.degrees, MAX_DEGREES)),
        .is_noiseless = noise.assumed_variance <= noise.least_variance,
    };
    AUTO(vec_deinit) step_list found = { 0 };
    split(&search, 0, count, &found);
    for (size_t i = 0, low = 0; i < found.count; i++) {
        size_t high = i + 1 < found.count ? found.at[i + 1].at : count;
        struct step step = settle(&search, low, found.at[i], high);
        if (fabs(step.size) > step.margin) {
            vec_push(out, step);
            low = step.at;
        }
    }
}
