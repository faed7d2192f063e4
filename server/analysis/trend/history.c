#include "analysis/trend/history.h"

#include <math.h>

#include "analysis/statistics/fitting.h"
#include "fireside/base/map.h"

enum { MAX_FUNCTIONS = 200 };
// The machine's speed is read from functions with this many samples, if there are enough of them.
enum { STEADY_SAMPLES = 20, LEAST_STEADY = 5, MAX_STEADY = 40 };
#define GRAIN_SHARE 1e-5
/** A function that moved this many deviations more than the others did has changed by itself. */
#define OWN_CHANGE_DEVIATIONS 4

double history_mean(const struct history *history, const double *costs, size_t first, size_t end)
{
    size_t first_run = history->commits[first].first_run, end_run = history->commits[end].first_run;
    double sum = 0;
    for (size_t run = first_run; run < end_run; run++)
        sum += costs[run];
    return sum / (double)(end_run - first_run);
}

typedef VEC(const struct run_costs *) run_list;

static void list_runs(const struct series *series, struct history *history, run_list *runs)
{
    history->commits = NEW_ARRAY(struct history_commit, series->points.count + 1);
    vec_each (point, &series->points) {
        if (point->sound_count)
            history->commits[history->commit_count++] =
                (struct history_commit){ (size_t)(point - series->points.at), runs->count };
        for (size_t i = 0; i < point->sound_count; i++)
            vec_push(runs, &point->runs[i]->costs);
    }
    history->commits[history->commit_count].first_run = history->run_count = runs->count;

    history->total = NEW_ARRAY(double, runs->count);
    history->noise = series->latest->costs.noise;
    double total = 0, samples = 0;
    for (size_t run = 0; run < runs->count; run++) {
        total += history->total[run] = runs->at[run]->total;
        samples += runs->at[run]->samples;
        history->unlisted = fmax(history->unlisted, runs->at[run]->unlisted_self);
    }
    history->grain = history->noise == NOISE_SAMPLED && samples > 0
                         ? total / samples
                         : GRAIN_SHARE * total / (double)MAX(runs->count, 1);
}

struct candidate {
    struct history_function function;
    uint64_t key;
};

static int by_peak(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return COMPARE(b->function.peak_share, a->function.peak_share) ?: COMPARE(a->key, b->key);
}

static int by_mean(const void *left, const void *right)
{
    const struct history_function *a = left, *b = right;
    return COMPARE(b->mean, a->mean) ?: COMPARE(b->peak_share, a->peak_share);
}

/** Fills in `functions`, and gives each one's key its number from 1. */
static void choose_functions(struct history *history, const run_list *runs, struct map *number_of)
{
    AUTO(vec_deinit) VEC(struct candidate) candidates = { 0 };
    AUTO(map_deinit) struct map seen = { 0 };
    vec_each (run, runs) {
        struct run_costs costs = **run;
        for (struct function_cost cost;
             run_costs_next(&costs, &cost) && cost.self > LEAST_SHARE * costs.total;) {
            uint64_t *number = map_slot(&seen, cost.key);
            if (!*number) {
                vec_push(
                    &candidates,
                    (struct candidate){ { .name = cost.name, .display = cost.display }, cost.key });
                *number = candidates.count;
            }
            double *peak = &candidates.at[*number - 1].function.peak_share;
            *peak = fmax(*peak, cost.self / costs.total);
        }
    }
    vec_sort(&candidates, by_peak);
    for (size_t i = 0; i < MIN(candidates.count, MAX_FUNCTIONS); i++) {
        candidates.at[i].function.self = NEW_ARRAY(double, runs->count);
        vec_push(&history->functions, candidates.at[i].function);
        *map_slot(number_of, candidates.at[i].key) = i + 1;
    }
}

static void read_functions(struct history *history, const run_list *runs)
{
    AUTO(map_deinit) struct map number_of = { 0 };
    choose_functions(history, runs, &number_of);
    for (size_t run = 0; run < runs->count; run++) {
        struct run_costs costs = *runs->at[run];
        for (struct function_cost cost; run_costs_next(&costs, &cost) && cost.self > 0;) {
            const uint64_t *number = map_find(&number_of, cost.key);
            if (number) {
                history->functions.at[*number - 1].self[run] = cost.self;
                history->functions.at[*number - 1].mean += cost.self / (double)runs->count;
            }
        }
    }
    vec_sort(&history->functions, by_mean);
}

/** The logarithm of how much slower the steady functions were in this run than in the one before.
 */
static double log_slowdown_since_last(const struct history *history, size_t run)
{
    double ratios[MAX_STEADY], sorted[MAX_STEADY], variances[MAX_STEADY];
    size_t count = 0;
    for (size_t i = 0; i < history->steady_count; i++) {
        const struct history_function *function = &history->functions.at[i];
        if (function->self[run] > 0 && function->self[run - 1] > 0) {
            sorted[count] = ratios[count] = log(function->self[run] / function->self[run - 1]);
            variances[count++] = 2 * (square(ASSUMED_JITTER) + history->grain / function->mean);
        }
    }
    // A plain mean's errors cancel from one run to the next, where a median's would add up.
    double median = median_of(sorted, count), sum = 0, weight = 0;
    for (size_t i = 0; i < count; i++)
        if (square(ratios[i] - median) < square(OWN_CHANGE_DEVIATIONS) * variances[i]) {
            sum += ratios[i] / variances[i];
            weight += 1 / variances[i];
        }
    return weight > 0 ? sum / weight : 0;
}

static void fit_slowdowns(struct history *history)
{
    size_t steady = 0;
    while (history->noise != NOISE_EXACT && steady < MIN(history->functions.count, MAX_STEADY) &&
           history->functions.at[steady].mean >= STEADY_SAMPLES * history->grain)
        steady++;
    history->steady_count = steady < LEAST_STEADY ? 0 : steady;

    double *slowdown = history->slowdown = NEW_ARRAY(double, history->run_count), mean = 0;
    for (size_t run = 1; run < history->run_count; run++) {
        slowdown[run] = slowdown[run - 1] + log_slowdown_since_last(history, run);
        mean += slowdown[run] / (double)history->run_count;
    }
    for (size_t run = 0; run < history->run_count; run++)
        slowdown[run] = exp(slowdown[run] - mean);
}

void history_create(const struct series *series, struct history *out)
{
    AUTO(vec_deinit) run_list runs = { 0 };
    *out = (struct history){ 0 };
    list_runs(series, out, &runs);
    read_functions(out, &runs);
    fit_slowdowns(out);
}

void history_deinit(struct history *history)
{
    vec_each (function, &history->functions)
        free(function->self);
    vec_deinit(&history->functions);
    free(history->commits);
    free(history->total);
    free(history->slowdown);
    *history = (struct history){ 0 };
}
