#include "analysis/diff/ranges.h"

#include <math.h>

#include "fireside/base/units.h"

enum { HOUR = 3600, DAY = 24 * HOUR };
/** The ratios from which two sides' lengths and loads are unlike. */
static const double UNLIKE_LENGTH = 1.02, UNLIKE_LOAD = 1.25;
/** From this ratio on, a verdict that left it out would mislead. */
static const double FAR_APART = 2;

static const json_t *field_of(const struct profile *run, const char *name)
{
    return json_object_get(json_object_get(run->header, "range"), name);
}

static bool are_ranges(struct profile *const *runs, size_t count)
{
    for (size_t run = 0; run < count; run++)
        if (!field_of(runs[run], "from"))
            return false;
    return count > 0;
}

bool ranges_need_scaling(struct profile *const *runs, size_t count)
{
    return are_ranges(runs, count) && !json_is_true(field_of(runs[0], "gauge"));
}

struct extent {
    double from, seconds;
    double load; // The default metric's weight in a second.
};

static struct extent extent_of(struct profile *const *runs, size_t count)
{
    struct extent extent = { INFINITY, 0, 0 };
    for (size_t run = 0; run < count; run++) {
        double from = json_number_value(field_of(runs[run], "from"));
        extent.from = fmin(extent.from, from);
        extent.seconds += fmax(json_number_value(field_of(runs[run], "until")) - from, 1);
        extent.load += (double)profile_metric_total(runs[run], runs[run]->default_metric);
    }
    extent.load /= extent.seconds;
    return extent;
}

static bool differ_by(double a, double b, double ratio)
{
    return fmax(a, b) > ratio * fmin(a, b);
}

/** Whether they lie within one hour of the day, or share at least half of the longer one's. */
static bool share_hours(struct extent base, struct extent new)
{
    if (fmin(base.seconds, new.seconds) >= DAY)
        return true;
    double apart = fabs(remainder(new.from + new.seconds / 2 - base.from - base.seconds / 2, DAY));
    double longer = fmax(base.seconds, new.seconds), shorter = fmin(base.seconds, new.seconds);
    return apart + (longer + shorter) / 2 <= HOUR ||
           fmin(shorter, (longer + shorter) / 2 - apart) >= longer / 2;
}

char *ranges_first_clause(const struct design *design, struct profile *const *runs)
{
    if (!ranges_need_scaling(runs, design_run_count(design)))
        return NULL;
    struct extent base = extent_of(runs, design->runs[SIDE_BASE]);
    struct extent new = extent_of(runs + design->runs[SIDE_BASE], design->runs[SIDE_NEW]);
    if (!design->by_share && differ_by(base.seconds, new.seconds, FAR_APART))
        return mem_format("the ranges last %s and %s, so their amounts are unlike",
                          format_duration(base.seconds * NS_PER_SECOND).text,
                          format_duration(new.seconds *NS_PER_SECOND).text);
    if (design->by_share && fmin(base.load, new.load) > 0 &&
        differ_by(base.load, new.load, FAR_APART))
        return mem_format("the %s range cost %.1f times as much a second",
                          new.load > base.load ? "new" : "base",
                          fmax(base.load, new.load) / fmin(base.load, new.load));
    return NULL;
}

void caveats_of_ranges(const struct design *design, struct profile *const *runs,
                       string_list *caveats)
{
    if (!are_ranges(runs, design_run_count(design)))
        return;
    struct extent base = extent_of(runs, design->runs[SIDE_BASE]);
    struct extent new = extent_of(runs + design->runs[SIDE_BASE], design->runs[SIDE_NEW]);
    double shorter = fmin(base.seconds, new.seconds);
    if (shorter < 3 * HOUR)
        vec_push(caveats, mem_format("A range of %s is short, so a slow drift in the traffic can "
                                     "pass for a change; compare three hours or more to be sure.",
                                     format_duration(shorter * NS_PER_SECOND).text));
    if (!share_hours(base, new))
        vec_push(caveats, mem_strdup("The ranges cover different hours of the day, so a daily "
                                     "cycle can pass for a change."));
    if (!ranges_need_scaling(runs, 1))
        return;
    if (!design->by_share && differ_by(base.seconds, new.seconds, UNLIKE_LENGTH))
        vec_push(caveats,
                 mem_strdup("The ranges differ in length, so only their shares can be compared."));
    if (base.load > 0 && differ_by(base.load, new.load, UNLIKE_LOAD))
        vec_push(caveats, mem_format("The new range cost %.2f times as much a second as the base, "
                                     "which may be its load or its code.",
                                     new.load / base.load));
}
