#include "analysis/amount.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static int64_t divisor_of(const struct metric *metric)
{
    int64_t divisor = 1;
    for (uint32_t i = 0; i < metric->decimals; i++)
        divisor *= 10;
    return divisor;
}

double amount_value(const struct metric *metric, double weight)
{
    return weight / (double)divisor_of(metric);
}

struct formatted format_value(double value, const char *unit)
{
    if (strcmp(unit, UNIT_NANOSECONDS) == 0)
        return format_duration(value);
    return strcmp(unit, UNIT_BYTES) == 0 ? format_bytes(value) : format_number(value);
}

struct formatted format_signed(double value, const char *unit)
{
    struct formatted out;
    snprintf(out.text, sizeof out.text, "%s%.40s",
             value < 0   ? MINUS_SIGN
             : value > 0 ? "+"
                         : "",
             format_value(fabs(value), unit).text);
    return out;
}

struct formatted amount_format(const struct profile *profile, metric_id metric, double weight)
{
    return format_value(amount_value(&profile->metrics[metric], weight),
                        profile_metric_unit(profile, metric));
}

char *amount_with_unit(const struct profile *profile, metric_id metric, double weight)
{
    const char *unit = profile_metric_unit(profile, metric);
    struct formatted amount = amount_format(profile, metric, weight);
    if (strcmp(unit, UNIT_NANOSECONDS) == 0 || strcmp(unit, UNIT_BYTES) == 0)
        return mem_strdup(amount.text);
    bool is_bare = !*unit || strcmp(unit, UNIT_COUNT) == 0;
    const char *word = is_bare ? profile_metric_name(profile, metric) : unit;
    bool is_one_sample = strcmp(amount.text, "1") == 0 && strcmp(word, UNIT_SAMPLES) == 0;
    return mem_format("%s %s", amount.text, is_one_sample ? "sample" : word);
}

void amount_write(struct sink *sink, const struct metric *metric, int64_t weight)
{
    int64_t divisor = divisor_of(metric), fraction = imaxabs(weight % divisor);
    sink_text(sink, weight < 0 && weight > -divisor ? "-" : "");
    sink_int(sink, weight / divisor);
    int digits = (int)metric->decimals;
    for (; fraction && fraction % 10 == 0; fraction /= 10)
        digits--;
    if (fraction)
        sink_printf(sink, ".%0*" PRId64, digits, fraction);
}

struct formatted format_share(double part, double whole)
{
    double percent = whole != 0 ? 100 * part / whole : 0;
    if (percent > 0 && percent < 0.05)
        return (struct formatted){ "<0.1%" };
    bool is_all = fabs(percent - 100) < 1e-10;
    struct formatted out = { ">99.9%" };
    if (is_all || percent < 99.95 || percent > 100)
        snprintf(out.text, sizeof out.text, "%.*f%%", percent != 0 && !is_all, percent);
    return out;
}

/** By perf's name, with any modifiers, as in "cycles:u"; never its count of records. */
static metric_id find_event(const struct profile *profile, const char *event)
{
    for (metric_id m = 0; m < profile->metric_count; m++) {
        struct slice name = slice_of(profile_metric_name(profile, m));
        if (!slice_ends_with(name, " samples") && slice_is(slice_take_until(&name, ':'), event))
            return m;
    }
    return METRIC_NONE;
}

size_t metric_ratios(const struct profile *profile, struct metric_ratio ratios[MAX_METRIC_RATIOS])
{
    static const struct {
        const char *name, *description, *numerator, *denominator;
        double factor;
    } known[] = {
        { "IPC", "instructions per cycle", "instructions", "cycles", 1 },
        { "cache MPKI", "cache misses per thousand instructions", "cache-misses", "instructions",
          1e3 },
        { "branch MPKI", "branch misses per thousand instructions", "branch-misses", "instructions",
          1e3 },
        { "cache miss %", "misses per hundred cache references", "cache-misses", "cache-references",
          100 },
        { "branch miss %", "misses per hundred branches", "branch-misses", "branches", 100 },
        { "faults/ms", "page faults per millisecond", "page-faults", "time", 1e6 },
        { "D1 MPKI", "first-level data read misses per thousand instructions", "D1mr", "Ir", 1e3 },
    };
    _Static_assert(COUNT_OF(known) <= MAX_METRIC_RATIOS, "callers make room for them all");
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        ratios[count] =
            (struct metric_ratio){ known[i].name, known[i].description,
                                   find_event(profile, known[i].numerator),
                                   find_event(profile, known[i].denominator), known[i].factor };
        count += ratios[count].numerator != METRIC_NONE && ratios[count].denominator != METRIC_NONE;
    }
    return count;
}
