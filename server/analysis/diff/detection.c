#include "analysis/diff/detection.h"

#include "fireside/base/units.h"

void detection_add_run(struct detection *detection, enum side side, int64_t elapsed_ns,
                       int64_t cpu_ns)
{
    vec_push(&detection->times[MEASURE_ELAPSED][side], (double)elapsed_ns);
    vec_push(&detection->times[MEASURE_CPU][side], (double)cpu_ns);
}

struct outlook {
    struct sensitivity worst;
    bool is_short;                     // Some measure needs more runs, and only such are named.
    const char *names[TIMED_MEASURES]; // Of the measures in which the change can be found at all.
    size_t name_count, rounds;
};

static struct outlook outlook_of(const struct detection *detection)
{
    size_t rounds = detection->times[0][SIDE_BASE].count;
    struct design design = { { rounds, rounds }, .is_paired = true };
    struct outlook outlook = { .worst.runs_needed = rounds, .rounds = rounds };
    AUTO(free) struct reading *row = NEW_ARRAY(struct reading, SIDE_COUNT * rounds);
    for (int kind = 0; kind < TIMED_MEASURES && rounds > 1; kind++) {
        const struct measure_rule *rule = &measure_rules[kind];
        bool is_known = detection->watches[kind];
        for (size_t run = 0; run < SIDE_COUNT * rounds; run++) {
            row[run].value = detection->times[kind][run / rounds].at[run % rounds];
            is_known &= row[run].value > 0;
        }
        if (!is_known ||
            detection->change * change_unjudged(&design, row).base < rule->least_change)
            continue;
        struct sensitivity own = sensitivity_of(&design, row, rule->alpha, detection->change);
        bool is_short = own.runs_needed > rounds;
        if (outlook.is_short && !is_short)
            continue;
        if (is_short && !outlook.is_short)
            outlook.name_count = 0;
        outlook.is_short = is_short;
        outlook.worst.smallest = MAX(outlook.worst.smallest, own.smallest);
        outlook.worst.runs_needed = MAX(outlook.worst.runs_needed, own.runs_needed);
        outlook.names[outlook.name_count++] = rule->label;
    }
    return outlook;
}

size_t detection_runs_needed(const struct detection *detection)
{
    return outlook_of(detection).worst.runs_needed;
}

char *detection_describe(const struct detection *detection, const char *limit)
{
    struct outlook outlook = outlook_of(detection);
    double percent = 100 * detection->change;
    if (outlook.rounds < 2)
        return mem_format(
            "A change of %g%% could not be looked for: only one run a side fitted in %s.", percent,
            limit);
    if (!outlook.name_count)
        return mem_format("A change of %g%% could not be looked for: in runs this short it is "
                          "under %s, which counts as noise. Give the commands more work.",
                          percent,
                          format_duration(measure_rules[MEASURE_ELAPSED].least_change).text);
    AUTO(free) char *names =
        mem_format("%s%s%s", outlook.names[0], outlook.name_count > 1 ? " or " : "",
                   outlook.name_count > 1 ? outlook.names[1] : "");
    if (!outlook.is_short)
        return mem_format(
            "It took %zu runs a side to be able to find a change of %g%% in %s, nine times in ten.",
            outlook.rounds, percent, names);
    return mem_format("There were too few runs, so a change of %g%% in %s could be missed: finding "
                      "it needs about %s runs a side, and %s allowed %zu, which find about %s%%.",
                      percent, names, format_count((int64_t)outlook.worst.runs_needed).text, limit,
                      outlook.rounds, format_number(100 * outlook.worst.smallest).text);
}

void detection_deinit(struct detection *detection)
{
    for (int kind = 0; kind < TIMED_MEASURES; kind++)
        for (int side = 0; side < SIDE_COUNT; side++)
            vec_deinit(&detection->times[kind][side]);
}
