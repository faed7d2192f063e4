#include "analysis/diff/wording.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "analysis/amount.h"
#include "fireside/base/sink.h"
#include "fireside/profile/names.h"

enum { LONGEST_NAME = 60, MANY_FUNCTIONS = 6 };
#define NOTABLE_PART 0.005
#define LITTLE_IN_COMMON 0.25
/** Waiting is named as the cause only if CPU time explains less than this of the growth. */
#define WAITING_CPU_PART 0.25
/** A program that used more CPUs than this ran in parallel. */
#define PARALLEL_CPUS 1.1

static struct formatted format_percent(double fraction, const char *sign)
{
    struct formatted out;
    double percent = 100 * fabs(fraction);
    snprintf(out.text, sizeof out.text, "%s%.*f%%", sign,
             percent < 9.95 || (percent > 99.4 && percent < 100), percent);
    return out;
}

/** From where "+100%" would be written. */
static bool is_doubled(const struct change *change)
{
    return change->new >= 1.9995 * change->base;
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
    if (is_doubled(change))
        return format_ratio(change, "×");
    return format_percent(amount / change->base, amount > 0 ? "+" : MINUS_SIGN);
}

char *wording_name(const struct comparison *comparison, subject_id subject)
{
    const struct subjects *subjects = comparison_subjects(comparison);
    char *label = subject_label(subjects, subject);
    if (strlen(label) <= LONGEST_NAME)
        return label;
    free(label);
    struct slice whole = slice_of(subjects->at[subject].display);
    struct slice shown = utf8_trim_cut(slice_head(whole, LONGEST_NAME));
    return mem_format("%.*s%s", SLICE_ARGS(shown), shown.length < whole.length ? "…" : "");
}

char *wording_scope(const struct comparison *comparison)
{
    return comparison->scope ? mem_format("Filters: %s.", comparison->scope) : NULL;
}

const char *wording_whole(const struct comparison *comparison)
{
    return comparison->scope ? "what is kept" : "the whole run";
}

char *wording_measure(const struct comparison *comparison, const struct measure *measure)
{
    return mem_format("%s%s", measure->label,
                      comparison->is_part && !measure->counts ? ", unfiltered" : "");
}

char *wording_total(const struct comparison *comparison)
{
    if (comparison->whole_is_covered && comparison->metric.time == CPU_TIME)
        return NULL;
    return mem_format("%s%s%s%s", comparison->metric.noun, comparison->scope ? " kept" : "",
                      comparison->metric.time == THREAD_TIME ? ", summed over threads" : "",
                      comparison->model.design.by_share ? ", once scaled" : "");
}

static void write_name(struct sink *sink, const struct comparison *comparison, subject_id subject)
{
    AUTO(free) char *name = wording_name(comparison, subject);
    sink_text(sink, name);
}

/** As "takes 31% more CPU time", "has 2.4 times the samples" or "has 31% less Ir". */
static void write_size(struct sink *sink, const struct comparison *comparison,
                       const struct change *change)
{
    const struct diff_metric *metric = &comparison->metric;
    double amount = change_amount(change);
    bool is_count = strcmp(metric->unit, UNIT_SAMPLES) == 0;
    const char *verb = metric->time && !is_count ? "takes" : "has";
    if (change->base <= 0 || change->new <= 0)
        sink_printf(sink, "went from %s to %s %s%s", format_value(change->base, metric->unit).text,
                    format_value(change->new, metric->unit).text, is_count ? "" : "of ",
                    metric->noun);
    else if (comparison->model.design.by_share)
        sink_printf(sink, "went from %s to %s of the %s",
                    format_percent(change->base / comparison->model.base_total, "").text,
                    format_percent(change->new / comparison->model.base_total, "").text,
                    metric->noun);
    else if (is_doubled(change))
        sink_printf(sink, "%s %s times the %s", verb, format_ratio(change, "").text, metric->noun);
    else
        sink_printf(sink, "%s %s %s %s", verb, format_percent(amount / change->base, "").text,
                    amount > 0 ? "more"
                    : is_count ? "fewer"
                               : "less",
                    metric->noun);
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

/** A sentence of clauses. */
struct sentence {
    struct sink text;
    bool has_clause;
};

/** Starts a clause with words of our own, which unlike a name may take a capital. */
static struct sink *start_clause(struct sentence *sentence, const char *words)
{
    struct sink *text = &sentence->text;
    sink_text(text, sentence->has_clause ? "; " : "");
    bool is_first = !text->length;
    sink_text(text, words);
    if (is_first && *words)
        text->buffer[0] = (char)toupper((uint8_t)*words);
    sentence->has_clause = true;
    return text;
}

/** Returns how many changed. Of regions, only the first is named. */
static size_t write_measures(struct sentence *sentence, const measure_list *measures)
{
    size_t changed = 0, regions = 0, count = 0;
    vec_each (measure, measures)
        if (measure->counts && measure->change.verdict)
            count += measure->kind != MEASURE_REGION || !regions++;
    regions = 0;
    vec_each (measure, measures) {
        const struct change *change = &measure->change;
        if (!measure->counts || !change->verdict || (measure->kind == MEASURE_REGION && regions++))
            continue;
        if (changed++)
            sink_printf(&sentence->text, "%s%s", changed == count ? " and " : ", ", measure->label);
        else
            start_clause(sentence, measure->label);
        bool lasts = measure->kind == MEASURE_REGION, grew = change->verdict == VERDICT_SLOWER;
        struct formatted percent = format_percent(change_amount(change) / change->base, "");
        if (is_doubled(change))
            sink_printf(&sentence->text, " %s %s times as %s", lasts ? "lasts" : "is",
                        format_ratio(change, "").text,
                        lasts || measure->kind == MEASURE_ELAPSED ? "long" : "high");
        else if (lasts)
            sink_printf(&sentence->text, " is %s %s", percent.text, grew ? "longer" : "shorter");
        else
            sink_printf(&sentence->text, " %s %s", grew ? "grew" : "fell", percent.text);
    }
    if (regions > 1)
        sink_printf(&sentence->text, ", and %zu other region%s changed", regions - 1,
                    regions > 2 ? "s" : "");
    return changed;
}

/** A measure that the comparison is about, or null. */
static const struct measure *counted(const struct comparison *comparison, enum measure_kind kind)
{
    const struct measure *measure = measures_find(&comparison->measures, kind);
    return measure && measure->counts ? measure : NULL;
}

static void write_unchanged(struct sentence *sentence, const struct comparison *comparison)
{
    const char *names[3];
    size_t count = 0;
    for (enum measure_kind kind = MEASURE_ELAPSED; kind <= MEASURE_CPU; kind++)
        if (counted(comparison, kind) && !counted(comparison, kind)->change.verdict)
            names[count++] = counted(comparison, kind)->label;
    if (!count && !comparison->whole_is_covered && !counted(comparison, MEASURE_ELAPSED) &&
        !comparison->whole.verdict && !comparison->model.design.by_share)
        names[count++] = wording_whole(comparison);
    if (count)
        sink_printf(start_clause(sentence, names[0]), " %s%s%s within noise",
                    count > 1 ? "and " : "is", count > 1 ? names[1] : "", count > 1 ? " are" : "");
}

/** Elapsed time grew, and by far more than CPU time did. */
static void write_waiting(struct sink *text, const struct comparison *comparison)
{
    const struct measure *elapsed = counted(comparison, MEASURE_ELAPSED),
                         *cpu = counted(comparison, MEASURE_CPU);
    if (!elapsed || !cpu || elapsed->change.verdict != VERDICT_SLOWER ||
        change_amount(&cpu->change) > WAITING_CPU_PART * change_amount(&elapsed->change))
        return;
    // On a busy machine more work also means more time in the queue for a CPU.
    if (cpu->change.verdict == VERDICT_SLOWER &&
        change_amount(&cpu->change) / cpu->change.base >
            WAITING_CPU_PART * change_amount(&elapsed->change) / elapsed->change.base)
        return;
    bool was_parallel = cpu->change.base > PARALLEL_CPUS * elapsed->change.base;
    sink_printf(text, " The program waits more%s%s.",
                was_parallel ? ", or does less in parallel" : "",
                comparison->metric.time == THREAD_TIME ? "" : ", and --mode wall shows where");
}

/** How large a change the data would probably have missed. */
static void write_detection_limit(struct sink *sink, const struct change *change, const char *where)
{
    double fraction = (change->high - change->low) / 2 / change->base;
    sink_printf(sink, "%.*f%% in %s", fraction < 0.0095, 100 * fraction, where);
}

/** So many names differ that these are hardly two builds of one program. */
static bool have_little_in_common(const struct comparison *comparison)
{
    double shared = 0, all = 0;
    size_t unshared = 0;
    for (subject_id s = 1; s < comparison_subjects(comparison)->count; s++) {
        const struct function_change *function = &comparison->functions[s];
        double cost = function->cost[COST_SELF].base + function->cost[COST_SELF].new;
        bool is_shared = function->presence == PRESENCE_BOTH && !function->renamed_from;
        all += cost;
        shared += is_shared ? cost : 0;
        unshared +=
            !is_shared && cost > NOTABLE_PART * (comparison->whole.base + comparison->whole.new);
    }
    return unshared >= MANY_FUNCTIONS && shared < LITTLE_IN_COMMON * all &&
           presence_of(&comparison->whole) == PRESENCE_BOTH;
}

static void write_no_change(struct sentence *sentence, const struct comparison *comparison,
                            enum cost_kind kind, const subject_list *ranked)
{
    const struct change *heaviest = NULL;
    bool has_moves = false;
    vec_each (subject, ranked) {
        const struct function_change *function = &comparison->functions[*subject];
        has_moves |= function->cost[kind].verdict || function->renamed_from;
        if (!function->cost[COST_SELF].verdict &&
            function->cost[COST_SELF].base > (heaviest ? heaviest->base : 0))
            heaviest = &function->cost[COST_SELF];
    }
    if (have_little_in_common(comparison)) {
        start_clause(sentence, "the sides have few functions in common, so little can be compared");
        write_unchanged(sentence, comparison);
        return;
    }
    struct sink *text = start_clause(sentence, "no change found");
    sink_text(text, comparison->first_clause && comparison->model.design.by_share ? " in the shares"
                                                                                  : "");
    sink_text(text, has_moves ? ", apart from cost that moved or changed its name" : "");
    struct limit {
        const struct change *change;
        const char *where;
    } limits[4];
    size_t count = 0;
    for (enum measure_kind measure = MEASURE_ELAPSED; measure <= MEASURE_CPU; measure++)
        if (counted(comparison, measure))
            limits[count++] = (struct limit){ &counted(comparison, measure)->change,
                                              counted(comparison, measure)->label };
    if (!count && !comparison->model.design.by_share && comparison->whole.base > 0)
        limits[count++] = (struct limit){ &comparison->whole, wording_whole(comparison) };
    if (heaviest && !isnan(heaviest->low))
        limits[count++] = (struct limit){ heaviest, "the heaviest function" };
    for (size_t i = 0; i < count; i++) {
        sink_text(text, !i ? "; one under about " : i + 1 == count ? ", or " : ", ");
        write_detection_limit(text, limits[i].change, limits[i].where);
    }
    sink_text(text, !count ? "" : count > 1 ? ", would be missed" : " would be missed");
}

static void write_changes(struct sentence *sentence, const struct comparison *comparison,
                          enum cost_kind kind, const subject_list *ranked)
{
    const struct change *whole = &comparison->whole;
    size_t changed = 0, measures = write_measures(sentence, &comparison->measures);
    vec_each (subject, ranked)
        changed += comparison_net_verdict(comparison, *subject, kind) != VERDICT_NOISE;
    bool says_whole = whole->verdict && !comparison->whole_is_covered;
    if (!measures && !says_whole && !changed) {
        write_no_change(sentence, comparison, kind, ranked);
        return;
    }
    struct sink *text = &sentence->text;
    if (says_whole) {
        sink_char(start_clause(sentence, wording_whole(comparison)), ' ');
        write_size(text, comparison, whole);
        sink_text(text, changed ? "" : ", and no one function stands out");
    }
    if (changed)
        write_function(start_clause(sentence, ""), comparison, ranked->at[0], kind);
    if (changed > 1)
        sink_printf(text, ", and %s other function%s changed",
                    format_count((int64_t)changed - 1).text, changed > 2 ? "s" : "");
    write_unchanged(sentence, comparison);
}

char *wording_verdict(const struct comparison *comparison, enum cost_kind kind,
                      const subject_list *ranked)
{
    const struct change *whole = &comparison->whole;
    struct sentence sentence = { 0 };
    if (comparison->scope)
        sink_printf(&sentence.text, "Filtered (%s): ", comparison->scope);
    if (comparison->first_clause)
        start_clause(&sentence, comparison->first_clause);
    bool has_measures = counted(comparison, MEASURE_ELAPSED) || counted(comparison, MEASURE_CPU);
    if (whole->base + whole->new <= 0 && !has_measures)
        start_clause(&sentence, "there is nothing to compare: neither side has any samples");
    else if (!design_knows_noise(&comparison->model.design) && !has_measures)
        sink_printf(start_clause(&sentence, "the noise is unknown"),
                    ", so nothing is judged; the total went from %s to %s",
                    format_value(whole->base, comparison->metric.unit).text,
                    format_value(whole->new, comparison->metric.unit).text);
    else
        write_changes(&sentence, comparison, kind, ranked);
    sink_char(&sentence.text, '.');
    write_waiting(&sentence.text, comparison);
    return sink_take_string(&sentence.text);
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
                 mem_format(
                     "%s The minimum effect is %g%% of a function "
                     "and %g%% of the total; smaller changes count as noise.",
                     comparison->metric.has_errors
                         ? "The totals are exact, and the bounds allow for the sampling of stacks."
                         : "The counts are exact.",
                     100 * design->min_effect, 100 * EXACT_FLOOR * design->min_effect));
    else if (!design_is_repeated(design))
        vec_push(notes, mem_format("With one run a side only sampling noise is known, so a wide "
                                   "margin is added for the rest. %s",
                                   more_runs));
    if (design->by_share)
        vec_push(notes,
                 mem_strdup("Shares are compared: every run is scaled to the base's total."));
    if (comparison->measures.count && !comparison->measures.at->counts && !design->by_share)
        vec_push(notes, mem_strdup("Unfiltered measures are no part of the verdict."));
    if (have_little_in_common(comparison))
        vec_push(notes, mem_strdup("Most of the cost is in functions that only one side has. The "
                                   "sides may be different programs, or one may lack symbols."));
    vec_each (caveat, &comparison->caveats)
        vec_push(notes, mem_strdup(*caveat));
}

static char *wording_rename(const struct comparison *comparison, subject_id subject)
{
    const struct subject *new = &comparison_subjects(comparison)->at[subject];
    subject_id from = comparison->functions[subject].renamed_from;
    const struct subject *old = &comparison_subjects(comparison)->at[from];
    if (strcmp(old->signature, new->signature) == 0)
        return mem_format("moved from %s",
                          path_basename(strcmp(old->file, new->file) != 0 && *old->file
                                            ? old->file
                                            : old->module));
    AUTO(free) char *name = wording_name(comparison, from);
    return mem_format("renamed from %s", name);
}

char *wording_move(const struct comparison *comparison, subject_id subject, enum cost_kind kind)
{
    const struct function_change *function = &comparison->functions[subject];
    if (function->renamed_from)
        return wording_rename(comparison, subject);
    if (!function->cost[kind].verdict || comparison_net_verdict(comparison, subject, kind))
        return NULL;
    const char *way = change_amount(&function->cost[kind]) < 0 ? "to" : "from";
    if (!function->moved_with || (kind == COST_TOTAL && function->move != MOVE_WITH_SIBLING))
        return mem_format("cost moved %s other functions", way);
    AUTO(free) char *other = wording_name(comparison, function->moved_with);
    if (function->move == MOVE_WITH_SIBLING)
        return mem_format("cost moved %s %s, as in a split or a merge", way, other);
    return mem_format("cost moved %s its %s %s, as when inlining changes", way,
                      function->move == MOVE_WITH_CALLER ? "caller" : "callee", other);
}

char *wording_interval(const char *unit, const struct change *change)
{
    if (isnan(change->low))
        return mem_strdup("");
    return mem_format("%s to %s", format_signed(change->low, unit).text,
                      format_signed(change->high, unit).text);
}

const char *wording_change(enum verdict verdict, const char *unit)
{
    bool is_time = strcmp(unit, UNIT_NANOSECONDS) == 0 || strcmp(unit, UNIT_SAMPLES) == 0;
    return is_time || !verdict         ? verdict_name(verdict)
           : verdict == VERDICT_SLOWER ? "more"
                                       : "less";
}
