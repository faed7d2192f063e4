#include "analysis/diff/metric.h"

#include <math.h>

#include "analysis/amount.h"
#include "analysis/views/timeline.h"
#include "fireside/profile/heap.h"

/** Rates this close are one rate. */
#define RATE_TOLERANCE 0.02

static bool has_unit(const struct profile *profile, metric_id metric, const char *unit)
{
    return metric != METRIC_NONE && strcmp(profile_metric_unit(profile, metric), unit) == 0;
}

static struct run_metric plain(const struct profile *profile, metric_id metric)
{
    return (struct run_metric){ metric, amount_value(&profile->metrics[metric], 1) };
}

/** The default metric if it has that unit, else the first that has, or METRIC_NONE. */
static metric_id metric_in_unit(const struct profile *profile, const char *unit)
{
    if (has_unit(profile, profile->default_metric, unit))
        return profile->default_metric;
    for (metric_id m = 0; m < profile->metric_count; m++)
        if (has_unit(profile, m, unit))
            return m;
    return METRIC_NONE;
}

/** The time that one sample stands for, or 0. */
static double sample_interval_ns(const struct profile *profile)
{
    metric_id samples = metric_in_unit(profile, UNIT_SAMPLES);
    metric_id time = metric_in_unit(profile, UNIT_NANOSECONDS);
    if (samples == METRIC_NONE)
        return 0;
    if (profile_interval_ns(profile))
        return (double)profile_interval_ns(profile);
    if (time == METRIC_NONE || profile_counts_metric(profile, time) != samples ||
        !profile_metric_total(profile, samples))
        return 0;
    return (double)profile_metric_total(profile, time) /
           (double)profile_metric_total(profile, samples);
}

struct choice {
    struct profile *const *profiles;
    size_t count;
    struct diff_metric *metric;
};

// Each of these fills in the metric and returns true, if every run has what it looks for.

static bool choose_named(const struct choice *choice, const char *name)
{
    metric_id first = profile_find_metric(choice->profiles[0], name);
    if (first == METRIC_NONE)
        return false;
    choice->metric->name = profile_metric_name(choice->profiles[0], first);
    choice->metric->unit = profile_metric_unit(choice->profiles[0], first);
    for (size_t run = 0; run < choice->count; run++) {
        metric_id metric = profile_find_metric(choice->profiles[run], name);
        if (!has_unit(choice->profiles[run], metric, choice->metric->unit))
            return false;
        choice->metric->runs[run] = plain(choice->profiles[run], metric);
    }
    return true;
}

static bool choose_time(const struct choice *choice)
{
    choice->metric->name = "time";
    choice->metric->unit = UNIT_NANOSECONDS;
    for (size_t run = 0; run < choice->count; run++) {
        const struct profile *profile = choice->profiles[run];
        metric_id time = metric_in_unit(profile, UNIT_NANOSECONDS);
        struct run_metric *chosen = &choice->metric->runs[run];
        if (time != METRIC_NONE) {
            *chosen = plain(profile, time);
        } else if (sample_interval_ns(profile) > 0) {
            *chosen = plain(profile, metric_in_unit(profile, UNIT_SAMPLES));
            chosen->factor *= sample_interval_ns(profile);
        } else {
            return false;
        }
    }
    return true;
}

/** Each run's count of samples, whatever its format calls it. */
static bool choose_samples(const struct choice *choice)
{
    choice->metric->name = choice->metric->unit = UNIT_SAMPLES;
    for (size_t run = 0; run < choice->count; run++) {
        metric_id samples = metric_in_unit(choice->profiles[run], UNIT_SAMPLES);
        if (samples == METRIC_NONE)
            return false;
        choice->metric->runs[run] = plain(choice->profiles[run], samples);
    }
    return true;
}

/** Each of perf's runs may have one period, and yet not the same as another's. */
static bool choose_unequal_periods(const struct choice *choice)
{
    const char *event = header_text(choice->profiles[0], "event");
    for (size_t run = 1; run < choice->count; run++)
        if (header_integer(choice->profiles[run], "period") !=
            header_integer(choice->profiles[0], "period"))
            return choose_named(choice, event);
    return false;
}

static bool choose_any(const struct choice *choice)
{
    const struct profile *first = choice->profiles[0];
    // Where any run's periods differ, its records cannot be counted as if they were alike.
    for (size_t run = 0; run < choice->count; run++) {
        const struct profile *profile = choice->profiles[run];
        const char *name = profile_metric_name(profile, profile->default_metric);
        if (header_flag(profile, "uneven_periods") && choose_named(choice, name))
            return true;
    }
    if (choose_unequal_periods(choice) ||
        choose_named(choice, profile_metric_name(first, first->default_metric)))
        return true;
    bool is_timed = has_unit(first, first->default_metric, UNIT_NANOSECONDS) ||
                    has_unit(first, first->default_metric, UNIT_SAMPLES);
    if (is_timed && choose_time(choice))
        return true;
    for (metric_id m = 0; m < first->metric_count; m++)
        if (choose_named(choice, profile_metric_name(first, m)))
            return true;
    return choose_time(choice) || choose_samples(choice);
}

static bool choose_columns(const struct choice *choice)
{
    const struct profile *profile = choice->profiles[0];
    metric_id base = profile_find_metric(profile, "base");
    if (choice->count != 2 || profile != choice->profiles[1] ||
        !header_flag(profile, "two_sided") || base == METRIC_NONE ||
        !choose_named(choice, "samples"))
        return false;
    choice->metric->runs[SIDE_BASE] = plain(profile, base);
    return true;
}

static bool rates_differ(const struct choice *choice)
{
    double least = INFINITY, most = 0;
    for (size_t run = 0; run < choice->count; run++) {
        double interval = sample_interval_ns(choice->profiles[run]);
        if (interval > 0) {
            least = fmin(least, interval);
            most = fmax(most, interval);
        }
    }
    return most > least * (1 + RATE_TOLERANCE);
}

static enum noise_kind noise_of(const struct choice *choice)
{
    size_t exact = 0;
    for (size_t run = 0; run < choice->count; run++) {
        const struct profile *profile = choice->profiles[run];
        metric_id metric = choice->metric->runs[run].metric;
        if (profile->metrics[metric].basis == BASIS_EXACT ||
            profile_metric_has_errors(profile, metric))
            exact++;
        else if (profile_counts_metric(profile, metric) == METRIC_NONE)
            return NOISE_HIDDEN;
    }
    return exact == choice->count ? NOISE_EXACT : NOISE_SAMPLED;
}

static void write_metrics(struct sink *sink, const struct profile *profile)
{
    for (metric_id m = 0; m < profile->metric_count; m++) {
        sink_printf(sink, "%s%s", m ? ", " : "", profile_metric_name(profile, m));
        if (!has_unit(profile, m, profile_metric_name(profile, m)))
            sink_printf(sink, " (%s)", profile_metric_unit(profile, m));
    }
}

/** Names the first run's metrics, and those of the first run that is at odds with it. */
static struct error *nothing_in_common(const struct design *design, struct choice choice,
                                       const char *wanted)
{
    size_t count = choice.count;
    for (choice.count = 2; choice.count < count; choice.count++)
        if (!(wanted ? choose_named(&choice, wanted) : choose_any(&choice)))
            break;
    size_t odd = choice.count - 1;
    AUTO(sink_deinit) struct sink text = { 0 };
    sink_text(&text, "the base has ");
    write_metrics(&text, choice.profiles[0]);
    sink_text(&text, odd == design->runs[SIDE_BASE]         ? ", and the new side has "
                     : design_side(design, odd) == SIDE_NEW ? ", and one new run has "
                                                            : ", and another base run has ");
    write_metrics(&text, choice.profiles[odd]);
    struct slice found = sink_contents(&text);
    if (wanted)
        return error_new(ERROR_USAGE, "not every run has the metric '%s': %.*s", wanted,
                         SLICE_ARGS(found));
    return error_new(ERROR_USAGE, "the runs have no metric in common: %.*s; record both alike",
                     SLICE_ARGS(found));
}

/** stackcollapse-perf.pl weighs each sample by its period. Gives that period, or 0. */
static int64_t hidden_period(const struct profile *profile, metric_id metric)
{
    enum { LEAST_PERIOD = 10000, LEAST_ROWS = 20 };
    if (profile->metrics[metric].basis != BASIS_COUNTED || profile->samples.count < LEAST_ROWS)
        return 0;
    int64_t divisor = 0;
    for (uint32_t i = 0; i < profile->samples.count && (!divisor || divisor >= LEAST_PERIOD); i++)
        for (int64_t weight = profile->samples.weight[metric][i]; weight;) {
            int64_t rest = divisor % weight;
            divisor = weight;
            weight = rest;
        }
    return divisor >= LEAST_PERIOD && !profile->metrics[metric].decimals ? divisor : 0;
}

static void add_caveats(const struct choice *choice, string_list *caveats)
{
    size_t with_rate = 0;
    const char *mode = "", *other_mode = NULL;
    for (size_t run = 0; run < choice->count; run++) {
        const char *own = header_text(choice->profiles[run], "mode");
        if (*own && *mode && strcmp(own, mode) != 0)
            other_mode = own;
        else if (*own)
            mode = own;
        with_rate += sample_interval_ns(choice->profiles[run]) > 0;
    }
    int64_t period = hidden_period(choice->profiles[0], choice->metric->runs[0].metric);
    if (period && choice->count == SIDE_COUNT)
        vec_push(caveats,
                 mem_format("Every count is a multiple of %s. If that is a period, the noise is "
                            "understated: compare the samples themselves, or several runs.",
                            format_count(period).text));
    if (other_mode)
        vec_push(caveats,
                 mem_format("Some runs measured %s time and others %s time.", mode, other_mode));
    if (with_rate && with_rate < choice->count && strcmp(choice->metric->unit, UNIT_SAMPLES) == 0)
        vec_push(caveats, mem_strdup("Some runs do not give their sampling rate; it is taken to be "
                                     "the same in all."));
}

static bool all_have_mode(const struct choice *choice, const char *mode)
{
    for (size_t run = 0; run < choice->count; run++)
        if (strcmp(header_text(choice->profiles[run], "mode"), mode) != 0)
            return false;
    return true;
}

static void choose_words(const struct choice *choice)
{
    struct diff_metric *metric = choice->metric;
    bool is_samples = strcmp(metric->unit, UNIT_SAMPLES) == 0;
    metric->noun = metric->name;
    if (!is_samples && strcmp(metric->name, "time") != 0)
        return;
    metric->time = all_have_mode(choice, "cpu")    ? CPU_TIME
                   : all_have_mode(choice, "wall") ? THREAD_TIME
                                                   : SAMPLED_TIME;
    if (!is_samples)
        metric->noun = metric->time == CPU_TIME      ? "CPU time"
                       : metric->time == THREAD_TIME ? "thread time"
                                                     : "sampled time";
}

struct error *diff_metric_choose(const struct design *design, struct profile *const *runs,
                                 const char *wanted, string_list *caveats, struct diff_metric *out)
{
    struct choice choice = { runs, design_run_count(design), out };
    out->runs = NEW_ARRAY(struct run_metric, choice.count);
    bool found = choose_columns(&choice) ||
                 (wanted ? choose_named(&choice, wanted) ||
                               (strcmp(wanted, "time") == 0 && choose_time(&choice))
                         : choose_any(&choice));
    if (!found)
        return nothing_in_common(design, choice, wanted);
    if (strcmp(out->unit, UNIT_SAMPLES) == 0 && rates_differ(&choice)) {
        if (!choose_time(&choice))
            return error_new(ERROR_USAGE, "the runs were sampled at different rates, and some do "
                                          "not say at which; record them all at one rate");
        vec_push(caveats, mem_strdup("The sampling rates differ, so time is compared."));
    }
    out->noise = noise_of(&choice);
    for (size_t run = 0; run < choice.count; run++)
        out->has_errors |= profile_metric_has_errors(runs[run], out->runs[run].metric);
    choose_words(&choice);
    add_caveats(&choice, caveats);
    return NULL;
}

void diff_metric_deinit(struct diff_metric *metric)
{
    free(TAKE(metric->runs));
}
