#include "analysis/diff/wording.h"

#include <math.h>
#include <stdio.h>

#include "analysis/amount.h"
#include "fireside/base/sink.h"
#include "fireside/profile/names.h"

enum { LONGEST_NAME = 60 };

static struct formatted format_percent(double fraction, const char *sign)
{
    struct formatted out;
    double percent = 100 * fabs(fraction);
    snprintf(out.text, sizeof out.text, "%s%.*f%%", sign,
             percent < 9.95 || (percent > 99.4 && percent < 100), percent);
    return out;
}

/** "2.4" or "85". */
static struct formatted format_ratio(const struct change *change, const char *prefix)
{
    struct formatted out;
    double ratio = change->new / change->base;
    if (ratio < 9.95)
        snprintf(out.text, sizeof out.text, "%s%.1f", prefix, ratio);
    else
        snprintf(out.text, sizeof out.text, "%s%.40s", prefix, format_number(round(ratio)).text);
    return out;
}

struct formatted change_format_relative(const struct change *change)
{
    double amount = change_amount(change);
    if (amount == 0)
        return (struct formatted){ "0%" };
    if (change->base <= 0)
        return (struct formatted){ "from 0" };
    if (change->new >= 2 * change->base)
        return format_ratio(change, "×");
    return format_percent(amount / change->base, amount > 0 ? "+" : MINUS_SIGN);
}

static void write_name(struct sink *sink, const struct comparison *comparison, subject_id subject)
{
    const char *name = comparison_subjects(comparison)->at[subject].name;
    AUTO(free) char *shown = strlen(name) > LONGEST_NAME
                                 ? name_shorten(name)
                                 : subject_reference(comparison_subjects(comparison), subject);
    sink_text(sink, shown);
}

static bool is_timed(const struct diff_metric *metric)
{
    return strcmp(metric->unit, UNIT_NANOSECONDS) == 0 || strcmp(metric->unit, UNIT_SAMPLES) == 0;
}

/** "is 31% slower", "takes 2.4 times as long", or for other metrics "has 31% more Ir". */
static void write_size(struct sink *sink, const struct comparison *comparison,
                       const struct change *change)
{
    const struct diff_metric *metric = &comparison->metric;
    double amount = change_amount(change);
    if (change->base <= 0 || change->new <= 0)
        sink_printf(sink, "went from %s to %s",
                    diff_metric_format(metric, change->base, false).text,
                    diff_metric_format(metric, change->new, false).text);
    else if (comparison->model.design.by_share)
        sink_printf(sink, "went from %s to %s of the run",
                    format_percent(change->base / comparison->model.base_total, "").text,
                    format_percent(change->new / comparison->model.base_total, "").text);
    else if (!is_timed(metric))
        sink_printf(sink, "has %s %s %s", format_percent(amount / change->base, "").text,
                    amount > 0 ? "more" : "less", metric->name);
    else if (change->new >= 2 * change->base)
        sink_printf(sink, "takes %s times as long", format_ratio(change, "").text);
    else if (amount > 0)
        sink_printf(sink, "is %s slower", format_percent(amount / change->base, "").text);
    else
        sink_printf(sink, "takes %s less time", format_percent(amount / change->base, "").text);
}

static void write_function(struct sink *sink, const struct comparison *comparison,
                           subject_id subject, enum cost_kind kind)
{
    const struct function_change *function = &comparison->functions[subject];
    write_name(sink, comparison, subject);
    sink_char(sink, ' ');
    if (function->presence == PRESENCE_BOTH)
        write_size(sink, comparison, &function->cost[kind]);
    else
        sink_text(sink, function->presence == PRESENCE_ADDED ? "is new" : "is gone");
}

/** How large a change the data would probably have missed, as a fraction of the base. */
static double detection_limit(const struct change *change)
{
    return (change->high - change->low) / 2 / change->base;
}

static struct formatted format_roughly(double fraction)
{
    struct formatted out;
    snprintf(out.text, sizeof out.text, "%.*f%%", fraction < 0.0095, 100 * fraction);
    return out;
}

static void write_no_change(struct sink *sink, const struct comparison *comparison,
                            enum cost_kind kind, const subject_list *ranked)
{
    const struct change *heaviest = NULL;
    vec_each (subject, ranked) {
        const struct function_change *function = &comparison->functions[*subject];
        if (!function->moved_with &&
            function->cost[COST_SELF].base > (heaviest ? heaviest->base : 0))
            heaviest = &function->cost[COST_SELF];
    }
    sink_text(sink, "No change found");
    if (ranked->count && comparison->functions[ranked->at[0]].moved_with &&
        comparison->functions[ranked->at[0]].cost[kind].verdict)
        sink_text(sink, ", apart from cost that moved between a function and its caller");
    if (!heaviest || comparison->whole.base <= 0)
        return;
    sink_text(sink, "; one under about ");
    if (!comparison->model.design.by_share)
        sink_printf(sink, "%s in the whole run, or ",
                    format_roughly(detection_limit(&comparison->whole)).text);
    sink_printf(sink, "%s in the heaviest function%s would be missed",
                format_roughly(detection_limit(heaviest)).text,
                comparison->model.design.by_share ? "" : ",");
}

char *wording_verdict(const struct comparison *comparison, enum cost_kind kind,
                      const subject_list *ranked)
{
    size_t changed = 0;
    vec_each (subject, ranked)
        changed += comparison_net_verdict(comparison, *subject, kind) != VERDICT_NOISE;
    const struct change *whole = &comparison->whole;
    struct sink text = { 0 };
    if (whole->base + whole->new <= 0) {
        sink_text(&text, "There is nothing to compare: neither side has any samples");
    } else if (!design_knows_noise(&comparison->model.design)) {
        sink_printf(&text,
                    "The noise is unknown, so nothing is judged; the total went from %s to %s",
                    diff_metric_format(&comparison->metric, whole->base, false).text,
                    diff_metric_format(&comparison->metric, whole->new, false).text);
    } else if (!whole->verdict && !changed) {
        write_no_change(&text, comparison, kind, ranked);
    } else {
        if (whole->verdict) {
            sink_text(&text, "The whole run ");
            write_size(&text, comparison, whole);
            sink_text(&text, changed ? "; " : ", and no one function stands out");
        }
        if (changed)
            write_function(&text, comparison, ranked->at[0], kind);
        if (changed > 1)
            sink_printf(&text, ", and %s other function%s changed",
                        format_count((int64_t)changed - 1).text, changed > 2 ? "s" : "");
        if (!whole->verdict && !comparison->model.design.by_share)
            sink_text(&text, "; the whole run is within noise");
    }
    sink_char(&text, '.');
    return sink_take_string(&text);
}

void wording_notes(const struct comparison *comparison, string_list *notes)
{
    static const char more_runs[] = "For more runs, use fireside compare or record --runs 5.";
    const struct design *design = &comparison->model.design;
    if (!design_knows_noise(design))
        vec_push(notes,
                 mem_format("This format hides its sample counts, so with one run a side the "
                            "noise is unknown. %s",
                            more_runs));
    else if (design->noise == NOISE_EXACT)
        vec_push(notes,
                 mem_format("The counts are exact. The minimum effect is %g%% of a function "
                            "and %g%% of the whole run; smaller changes count as noise.",
                            100 * design->min_effect, 100 * EXACT_FLOOR * design->min_effect));
    else if (!design_is_repeated(design))
        vec_push(notes, mem_format("With one run a side only sampling noise is known, so a wide "
                                   "margin is added for the rest. %s",
                                   more_runs));
    if (design->by_share)
        vec_push(notes,
                 mem_strdup("Shares are compared: every run is scaled to the base's total."));
    vec_each (caveat, &comparison->caveats)
        vec_push(notes, mem_strdup(*caveat));
}

char *wording_move(const struct comparison *comparison, subject_id subject)
{
    const struct function_change *function = &comparison->functions[subject];
    if (!function->moved_with)
        return NULL;
    struct sink text = { 0 };
    sink_printf(&text, "cost moved %s its %s ",
                change_amount(&function->cost[COST_SELF]) < 0 ? "to" : "from",
                function->moved_with_caller ? "caller" : "callee");
    write_name(&text, comparison, function->moved_with);
    sink_text(&text, ", as when inlining changes");
    return sink_take_string(&text);
}

char *wording_interval(const struct diff_metric *metric, const struct change *change)
{
    if (isnan(change->low))
        return mem_strdup("");
    return mem_format("%s to %s", diff_metric_format(metric, change->low, true).text,
                      diff_metric_format(metric, change->high, true).text);
}
