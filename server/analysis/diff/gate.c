#include "analysis/diff/gate.h"

#include "analysis/amount.h"
#include "analysis/diff/wording.h"

const char *const gate_part_names[GATE_PART_COUNT] = { "elapsed", "cpu", "memory", "functions" };

static unsigned part_of(const struct measure *measure)
{
    return measure->kind == MEASURE_REGION ? GATE_ELAPSED : 1U << measure->kind;
}

bool gate_watches(const struct gate *gate, const struct measure *measure)
{
    return gate->parts & part_of(measure) && (measure->counts || gate->is_chosen);
}

/** `what` ends in a verb that an amount follows. */
static void check_amount(const struct gate *gate, const char *what, double amount, double base,
                         const char *unit, struct gate_result *out)
{
    if (!(amount > 0 && amount > gate->limit * base))
        return;
    struct formatted growth = format_value(amount, unit);
    vec_push(&out->failures,
             gate->limit > 0
                 ? mem_format("%s by %s, which is more than %g%% of the base's total of %s", what,
                              growth.text, 100 * gate->limit, format_value(base, unit).text)
                 : mem_format("%s by %s, which is beyond noise", what, growth.text));
}

static void check_worst_function(const struct gate *gate, const struct comparison *comparison,
                                 double base, struct gate_result *out)
{
    subject_id worst = 0;
    double worst_amount = 0;
    for (subject_id s = 1; s < comparison_subjects(comparison)->count; s++) {
        const struct function_change *function = &comparison->functions[s];
        double amount = change_amount(&function->cost[gate->kind]) - function->moved[gate->kind];
        if (comparison_net_verdict(comparison, s, gate->kind) == VERDICT_SLOWER &&
            amount > worst_amount) {
            worst = s;
            worst_amount = amount;
        }
    }
    AUTO(free) char *name = wording_name(comparison, worst);
    AUTO(free) char *what = mem_format("the %s of %s grew", comparison->metric.noun, name);
    check_amount(gate, what, worst_amount, base, comparison->metric.unit, out);
}

/** A thread that only waits adds thread time and delays nothing. So unless something lasts longer,
 * only the time in which functions run is judged. */
static struct error *check_functions(const struct gate *gate, const struct comparison *comparison,
                                     const struct comparison_request *request,
                                     struct gate_result *out)
{
    bool ignores_waiting = comparison->metric.time == THREAD_TIME && comparison->whole_is_covered;
    vec_each (measure, &comparison->measures)
        ignores_waiting &=
            part_of(measure) != GATE_ELAPSED || measure->change.verdict != VERDICT_SLOWER;
    AUTO(comparison_release) struct comparison *running = NULL;
    if (ignores_waiting) {
        struct query query = *request->query; // It borrows.
        query.state = STATE_RUNNING;
        struct comparison_request narrowed = *request;
        narrowed.query = &query;
        TRY(comparison_create(&narrowed, &running));
    }
    // Idle threads must not raise the limit either, nor may a program that hardly runs lower it.
    double base = comparison->whole.base;
    if (running && strcmp(comparison->metric.unit, UNIT_NANOSECONDS) == 0)
        base = MAX(running->whole.base,
                   measures_find(&comparison->measures, MEASURE_ELAPSED)->change.base);
    check_worst_function(gate, running ?: comparison, base, out);
    return NULL;
}

struct error *gate_check(const struct gate *gate, const struct comparison *comparison,
                         const struct comparison_request *request, struct gate_result *out)
{
    unsigned known = GATE_FUNCTIONS;
    vec_each (measure, &comparison->measures) {
        known |= part_of(measure);
        AUTO(free) char *what = mem_format("%s grew", measure->label);
        if (gate_watches(gate, measure) && measure->change.verdict == VERDICT_SLOWER)
            check_amount(gate, what, change_amount(&measure->change), measure->change.base,
                         measure->unit, out);
    }
    size_t before = out->failures.count;
    if (gate->parts & GATE_FUNCTIONS)
        TRY(check_functions(gate, comparison, request, out));

    // The metric's total is that of the functions, and it stands in for a measure that is missing.
    const struct diff_metric *metric = &comparison->metric;
    unsigned stands_for = strcmp(metric->unit, UNIT_BYTES) == 0 ? GATE_MEMORY
                          : metric->time == THREAD_TIME         ? 0
                                                                : GATE_CPU;
    bool is_watched =
        !comparison->whole_is_covered && gate->parts & (GATE_FUNCTIONS | (stands_for & ~known));
    if (is_watched && before == out->failures.count &&
        comparison->whole.verdict == VERDICT_SLOWER) {
        AUTO(free) char *what =
            mem_format("the %s of %s grew", metric->noun, wording_whole(comparison));
        check_amount(gate, what, change_amount(&comparison->whole), comparison->whole.base,
                     metric->unit, out);
    }

    for (size_t bit = 0; gate->is_chosen && bit < GATE_PART_COUNT; bit++)
        if (gate->parts & ~(known | stands_for) & 1U << bit)
            vec_push(&out->warnings,
                     mem_format("--fail-on %s cannot fail, since not every run has that measure",
                                gate_part_names[bit]));
    if (!design_knows_noise(&comparison->model.design))
        vec_push(
            &out->warnings,
            mem_strdup("--fail-above cannot fail while the noise is unknown; give several runs"));
    return NULL;
}

void gate_result_deinit(struct gate_result *result)
{
    string_list_deinit(&result->failures);
    string_list_deinit(&result->warnings);
}
