#include "analysis/diff/measures.h"

#include "fireside/base/map.h"
#include "fireside/base/units.h"
#include "fireside/profile/header.h"

const struct measure_rule measure_rules[] = {
    [MEASURE_ELAPSED] = { "elapsed", "elapsed time", UNIT_NANOSECONDS, 0.008, 1e6 },
    [MEASURE_CPU] = { "cpu", "CPU time", UNIT_NANOSECONDS, 0.008, 1e6 },
    [MEASURE_MEMORY] = { "memory", "peak memory", UNIT_BYTES, 0.002, 1 << 20 },
    [MEASURE_REGION] = { "region:", "region ", UNIT_NANOSECONDS, 0.005, 1e5 },
};

/** Following threads in wall-clock time costs the program up to about this much for each sample. */
#define CPU_NS_PER_WALL_SAMPLE 5e3

int64_t profile_elapsed_ns(const struct profile *profile)
{
    // The first release wrote only how long it recorded, and how the program ended.
    bool has_exited = json_object_get(profile->header, "exit_status") &&
                      !header_integer(profile, "signal") && !header_flag(profile, "stopped");
    return MAX(header_integer(profile, "elapsed_ns")
                   ?: has_exited ? header_integer(profile, "duration_ns")
                                 : 0,
               0);
}

static const char *round_of(const struct profile *profile)
{
    return json_string_value(
               json_object_get(json_object_get(profile->header, "labels"), ROUND_LABEL))
               ?: "";
}

bool runs_are_paired(const struct design *design, struct profile *const *runs)
{
    size_t count = design->runs[SIDE_BASE];
    bool are_paired = count == design->runs[SIDE_NEW];
    for (size_t run = 0; are_paired && run < count; run++)
        are_paired =
            *round_of(runs[run]) && strcmp(round_of(runs[run]), round_of(runs[count + run])) == 0;
    return are_paired;
}

/** Takes the row, and keeps it if every run has a value. Returns whether only some have. */
static bool add_measure(const struct design *design, enum measure_kind kind, const char *region,
                        struct reading *row, measure_list *out)
{
    size_t known = 0;
    for (size_t run = 0; run < design_run_count(design); run++)
        known += row[run].value > 0;
    if (known < design_run_count(design)) {
        free(row);
        return known > 0;
    }
    vec_push(out, (struct measure){
                      .kind = kind,
                      .name = mem_format("%s%s", measure_rules[kind].name, region),
                      .label = mem_format("%s%s", measure_rules[kind].label, region),
                      .unit = measure_rules[kind].unit,
                      .row = row,
                      .test = { .alpha = measure_rules[kind].alpha,
                                .least_change = measure_rules[kind].least_change },
                      .counts = true,
                  });
    return false;
}

static int by_name_then_start(const void *left, const void *right, void *context)
{
    const struct span_table *spans = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(spans->name[a], spans->name[b]) ?: COMPARE(spans->start[a], spans->start[b]);
}

struct region {
    const char *name;
    struct reading *row;
};

struct regions {
    VEC(struct region) all;
    struct map index;
    size_t run_count;
};

/** A region lasts for as long as any thread is in it, so nesting and threads do not add up. */
static void add_durations(struct regions *regions, const struct profile *profile, size_t run)
{
    const struct span_table *spans = &profile->spans;
    AUTO(vec_deinit) VEC(uint32_t) order = { 0 };
    for (uint32_t i = 0; i < spans->count; i++)
        if (spans->kind[i] == SPAN_REGION)
            vec_push(&order, i);
    if (order.count)
        qsort_r(order.at, order.count, sizeof *order.at, by_name_then_start, (void *)spans);
    int64_t open_until = 0;
    vec_each (span, &order) {
        struct slice name = profile_slice(profile, spans->name[*span]);
        uint64_t *number = map_slot(&regions->index, hash_bytes(name.at, name.length));
        if (!*number) {
            vec_push(&regions->all,
                     (struct region){ name.at, NEW_ARRAY(struct reading, regions->run_count) });
            *number = regions->all.count;
        }
        if (span == order.at || spans->name[span[-1]] != spans->name[*span])
            open_until = 0;
        int64_t start = MAX(spans->start[*span], open_until);
        open_until = MAX(open_until, spans->start[*span] + spans->duration[*span]);
        regions->all.at[*number - 1].row[run].value += (double)(open_until - start);
    }
}

static void add_regions(const struct design *design, struct profile *const *runs, measure_list *out,
                        string_list *caveats)
{
    struct regions regions = { .run_count = design_run_count(design) };
    for (size_t run = 0; run < regions.run_count; run++)
        add_durations(&regions, runs[run], run);
    size_t first = out->count;
    size_t partial = 0;
    const char *example = NULL;
    vec_each (region, &regions.all)
        if (add_measure(design, MEASURE_REGION, region->name, region->row, out) && !partial++)
            example = region->name;
    if (partial == 1)
        vec_push(caveats,
                 mem_format("Region %s is not in every run, so it is not judged.", example));
    else if (partial)
        vec_push(
            caveats,
            mem_format("%zu regions, such as %s, are not in every run, so they are not judged.",
                       partial, example));
    for (size_t i = first; i < out->count; i++)
        out->at[i].test.alpha /= (double)(out->count - first);
    vec_deinit(&regions.all);
    map_deinit(&regions.index);
}

/** How much more CPU time the recorder may have cost one side than the other. */
static double cost_of_tracing(const struct design *design, struct profile *const *runs)
{
    double counts[SIDE_COUNT] = { 0 };
    for (size_t run = 0; run < design_run_count(design); run++) {
        metric_id samples = profile_find_metric(runs[run], "samples");
        enum side side = design_side(design, run);
        if (samples != METRIC_NONE && strcmp(header_text(runs[run], "mode"), "wall") == 0)
            counts[side] +=
                (double)profile_metric_total(runs[run], samples) / (double)design->runs[side];
    }
    return CPU_NS_PER_WALL_SAMPLE * (MAX(counts[0], counts[1]) - MIN(counts[0], counts[1]));
}

static int in_order(const void *left, const void *right)
{
    const struct measure *a = left, *b = right;
    return COMPARE(a->kind, b->kind) ?: change_compare(&a->change, &b->change) ?: strcmp(a->name, b->name);
}

void measures_judge(const struct design *design, struct profile *const *runs, measure_list *out,
                    string_list *caveats)
{
    for (enum measure_kind kind = 0; kind < MEASURE_REGION; kind++) {
        struct reading *row = NEW_ARRAY(struct reading, design_run_count(design));
        for (size_t run = 0; run < design_run_count(design); run++)
            row[run].value =
                (double)(kind == MEASURE_ELAPSED
                             ? profile_elapsed_ns(runs[run])
                             : header_integer(runs[run],
                                              kind == MEASURE_CPU ? "cpu_ns" : "peak_rss_bytes"));
        // caveats.c says why a recording has no elapsed time.
        if (add_measure(design, kind, "", row, out) && kind != MEASURE_ELAPSED)
            vec_push(caveats, mem_format("Not every run gives its %s, so that is not judged.",
                                         measure_rules[kind].label));
    }
    add_regions(design, runs, out, caveats);
    vec_each (measure, out) {
        if (measure->kind == MEASURE_CPU)
            measure->test.least_change += cost_of_tracing(design, runs);
        measure->change = change_judge_total(design, measure->row, measure->test);
    }
    vec_sort(out, in_order);
}

void measures_deinit(measure_list *measures)
{
    vec_each (measure, measures) {
        free(measure->name);
        free(measure->label);
        free(measure->row);
    }
    vec_deinit(measures);
}

const struct measure *measures_find(const measure_list *measures, enum measure_kind kind)
{
    vec_each (measure, measures)
        if (measure->kind == kind)
            return measure;
    return NULL;
}
