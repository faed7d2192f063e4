#include "analysis/trend/changes.h"

#include <math.h>

#include "analysis/statistics/fitting.h"
#include "analysis/trend/history.h"
#include "analysis/trend/steps.h"

/** Exact counts still move a little, as with the length of a path. */
#define EXACT_JITTER 0.001
/** A total's step this near to functions' that explain half of it is the same step. */
enum { NEAR_COMMITS = 2 };
/** Where no function stepped by itself, those that hold this much of the total's step are named. */
#define NAMED_PART 0.2
/** Functions that came and went are a rename if no more than this part of their cost is left. */
#define RENAME_REMAINDER 0.25

/**
 * Sampling noise grows as a cost's root, and jitter as the cost. On this scale the two together
 * are the same at any cost, and for a large cost it is the logarithm.
 */
static double stabilise(double samples)
{
    double root = ASSUMED_JITTER * sqrt(samples);
    return 2 * log(root + sqrt(1 + square(root)));
}

static void find_steps(const struct history *history, const double *costs, bool is_total,
                       double alpha, step_list *out)
{
    AUTO(free) struct level *levels = NEW_ARRAY(struct level, history->commit_count);
    for (size_t commit = 0, run = 0; commit < history->commit_count; commit++)
        for (struct level *level = &levels[commit]; run < history->commits[commit + 1].first_run;
             run++) {
            double slowdown = is_total ? 1 : history->slowdown[run];
            // A function that a run's summary has no room for has not dropped to nothing.
            double cost = fmax(costs[run], history->unlisted);
            double value = stabilise(cost / slowdown / history->grain);
            double distance = value - level->mean; // Welford's running mean and squares.
            level->mean += distance / (double)++level->runs;
            level->squares += distance * (value - level->mean);
        }
    double samples = history_mean(history, costs, 0, history->commit_count) / history->grain;
    double least = square(EXACT_JITTER);
    if (history->noise == NOISE_SAMPLED)
        least += square(ASSUMED_JITTER) / (1 + square(ASSUMED_JITTER) * samples);
    double drift = is_total || !history->steady_count ? square(ASSUMED_DRIFT) : 0;
    double assumed = history->noise == NOISE_EXACT ? 0
                     : is_total                    ? drift
                                                   : drift + square(ASSUMED_JITTER);
    steps_find(levels, history->commit_count, (struct step_noise){ least + assumed, least }, alpha,
               out);
}

static struct stepped_cost cost_across(const struct history *history, const double *costs,
                                       const struct step *step)
{
    return (struct stepped_cost){ .base = history_mean(history, costs, step->first, step->at),
                                  .new = history_mean(history, costs, step->at, step->end) };
}

static struct stepped_cost function_across(const struct history *history,
                                           const struct history_function *function,
                                           const struct step *step)
{
    struct stepped_cost cost = cost_across(history, function->self, step);
    cost.name = function->name;
    cost.display = function->display;
    return cost;
}

static double amount_of(const struct stepped_cost *cost)
{
    return cost->new - cost->base;
}

/** Whether what was measured moved the way that the step did, and by enough to matter. */
static bool matters(const struct history *history, const struct stepped_cost *cost,
                    const struct step *step)
{
    double whole = history_mean(history, history->total, step->first, step->end);
    double least = fmax(DEFAULT_MIN_EFFECT * cost->base, LEAST_SHARE * whole);
    return copysign(1, step->size) * amount_of(cost) > fmax(least, 2 * history->unlisted);
}

/**
 * A real change in one function is partly taken for a slower machine, and then all the others seem
 * to have got faster. So a function must also have stepped against the median function.
 */
static bool stands_out(const struct history *history, const struct step *step)
{
    AUTO(vec_deinit) VEC(double) moves = { 0 };
    struct stepped_cost machine = cost_across(history, history->slowdown, step);
    for (size_t i = 0; i < history->steady_count; i++) {
        struct stepped_cost other = cost_across(history, history->functions.at[i].self, step);
        if (other.base > 0 && other.new > 0)
            vec_push(&moves, log(other.new / other.base *machine.base / machine.new));
    }
    double common = copysign(1, step->size) * median_of(moves.at, moves.count);
    // That median is noisy too, so it is only asked to leave most of the margin.
    return fabs(step->size) - fmax(common, 0) > 0.75 * step->margin;
}

static struct trend_change *change_at(const struct history *history, const struct step *step,
                                      struct trend_change *by_commit)
{
    struct trend_change *change = &by_commit[step->at];
    if (!change->point) {
        change->point = history->commits[step->at].point;
        change->total = cost_across(history, history->total, step);
    }
    return change;
}

static double net_amount(const struct trend_change *change)
{
    double net = 0;
    vec_each (function, &change->functions)
        net += amount_of(function);
    return net;
}

static void add_functions(const struct history *history, struct trend_change *by_commit)
{
    double family = 0;
    vec_each (function, &history->functions)
        family += function->peak_share;
    vec_each (function, &history->functions) {
        AUTO(vec_deinit) step_list steps = { 0 };
        find_steps(history, function->self, false, FAMILY_ALPHA * function->peak_share / family,
                   &steps);
        vec_each (step, &steps) {
            struct stepped_cost cost = function_across(history, function, step);
            if (matters(history, &cost, step) && stands_out(history, step))
                vec_push(&change_at(history, step, by_commit)->functions, cost);
        }
    }
}

static bool explains(const struct trend_change *change, const struct stepped_cost *total)
{
    return net_amount(change) / amount_of(total) >= 0.5;
}

static void name_largest_parts(const struct history *history, const struct step *step,
                               struct trend_change *change)
{
    vec_each (function, &history->functions) {
        struct stepped_cost cost = function_across(history, function, step);
        bool is_named = false;
        vec_each (named, &change->functions)
            is_named |= named->name.at == cost.name.at;
        if (!is_named && amount_of(&cost) / amount_of(&change->total) >= NAMED_PART)
            vec_push(&change->functions, cost);
    }
}

static void add_totals(const struct history *history, struct trend_change *by_commit)
{
    AUTO(vec_deinit) step_list steps = { 0 };
    find_steps(history, history->total, true, WHOLE_ALPHA, &steps);
    vec_each (step, &steps) {
        struct stepped_cost total = cost_across(history, history->total, step);
        if (!matters(history, &total, step))
            continue;
        // A function's step is the sharper of the two, since the machine's drift is not in it.
        size_t low = MAX(step->first + 1, step->at - MIN(step->at, NEAR_COMMITS));
        for (size_t near = low, high = MIN(step->end, step->at + NEAR_COMMITS + 1);
             near < high && !explains(&by_commit[step->at], &total); near++)
            if (explains(&by_commit[near], &total))
                step->at = near;
        struct trend_change *change = change_at(history, step, by_commit);
        change->is_of_total = true;
        change->total = cost_across(history, history->total, step);
        if (!explains(change, &total))
            name_largest_parts(history, step, change);
    }
}

static bool is_rename(const struct trend_change *change)
{
    double added = 0, removed = 0;
    vec_each (function, &change->functions) {
        if (function->base > 0 && function->new > 0)
            return false;
        added += function->new;
        removed += function->base;
    }
    return fabs(added - removed) <= RENAME_REMAINDER * fmin(added, removed);
}

static int by_amount(const void *left, const void *right)
{
    return COMPARE(fabs(amount_of(right)), fabs(amount_of(left)));
}

void trend_changes_find(const struct series *series, trend_changes *out)
{
    AUTO(history_deinit) struct history history = { 0 };
    history_create(series, &history);
    if (history.commit_count < 2 || !(history.grain > 0))
        return;
    AUTO(free) struct trend_change *by_commit =
        NEW_ARRAY(struct trend_change, history.commit_count);
    add_functions(&history, by_commit);
    add_totals(&history, by_commit);
    for (struct trend_change *change = by_commit; change < by_commit + history.commit_count;
         change++) {
        if (!change->is_of_total && is_rename(change)) {
            vec_deinit(&change->functions);
            continue;
        }
        double amount = change->is_of_total ? amount_of(&change->total) : net_amount(change);
        change->verdict = amount < 0 ? VERDICT_FASTER : VERDICT_SLOWER;
        vec_sort(&change->functions, by_amount);
        vec_push(out, *change);
    }
}

void trend_changes_deinit(trend_changes *changes)
{
    vec_each (change, changes)
        vec_deinit(&change->functions);
    vec_deinit(changes);
}
