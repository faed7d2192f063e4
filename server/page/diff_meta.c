// What the two sides of a diff are, and what they have in common.
#include "analysis/amount.h"
#include "fireside/base/map.h"
#include "fireside/profile/header.h"
#include "page/diff_questions.h"

static const struct profile *profile_of(const struct comparison *comparison, size_t run)
{
    return comparison->sources[run].selection->profile;
}

static void put_side(const struct comparison *comparison, enum side side, struct json_writer *json)
{
    const struct design *design = &comparison->model.design;
    const struct profile *first = profile_of(comparison, side ? design->runs[SIDE_BASE] : 0);
    AUTO(free) char *command = header_command_line(first);
    json_open_object(json, NULL);
    json_put_int(json, "runs", (int64_t)design->runs[side]);
    json_put_text(json, "command", command);
    json_put_value(json, "header", first->header);
    json_close_object(json);
}

static void put_metric(struct json_writer *json, const char *name, const char *unit, double total)
{
    json_open_object(json, NULL);
    json_put_text(json, "name", name);
    json_put_text(json, "unit", unit);
    diff_put_amount(json, "total", total);
    json_close_object(json);
}

/** Of a run of the new side. */
static double mean_total(const struct comparison *comparison, const char *name)
{
    const size_t *runs = comparison->model.design.runs;
    double sum = 0;
    for (size_t run = runs[SIDE_BASE]; run < comparison->run_count; run++) {
        const struct profile *profile = profile_of(comparison, run);
        metric_id metric = profile_find_metric(profile, name);
        sum +=
            amount_value(&profile->metrics[metric], (double)profile_metric_total(profile, metric));
    }
    return sum / (double)runs[SIDE_NEW];
}

static void put_metrics(const struct comparison *comparison, struct json_writer *json)
{
    const struct profile *first = profile_of(comparison, 0);
    json_open_array(json, "metrics");
    put_metric(json, comparison->metric.name, comparison->metric.unit, comparison->whole.new);
    for (metric_id m = 0; m < first->metric_count && !header_flag(first, "two_sided"); m++) {
        const char *name = profile_metric_name(first, m);
        bool is_offered = strcmp(name, comparison->metric.name) != 0;
        for (size_t run = 1; run < comparison->run_count; run++)
            is_offered &= profile_find_metric(profile_of(comparison, run), name) != METRIC_NONE;
        if (is_offered)
            put_metric(json, name, profile_metric_unit(first, m), mean_total(comparison, name));
    }
    json_close_array(json);
    json_put_text(json, "defaultMetric", comparison->metric.name);
}

struct named_thread {
    const char *name;
    double total;
};

/** Ids differ from run to run, so threads go by name. */
static void put_threads(const struct comparison *comparison, struct json_writer *json)
{
    AUTO(vec_deinit) VEC(struct named_thread) threads = { 0 };
    AUTO(map_deinit) struct map known = { 0 };
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct profile *profile = profile_of(comparison, run);
        const int64_t *weight = profile->samples.weight[comparison->metric.runs[run].metric];
        AUTO(free) int64_t *totals = NEW_ARRAY(int64_t, profile->threads.count);
        for (uint32_t i = 0; i < profile->samples.count; i++)
            totals[profile->samples.thread[i]] += weight[i];
        for (thread_id t = 0; t < profile->threads.count; t++) {
            struct slice name = profile_slice(profile, profile->threads.name[t]);
            if (!name.length || !totals[t])
                continue;
            uint64_t *row = map_slot(&known, hash_bytes(name.at, name.length));
            if (!*row) {
                vec_push(&threads, (struct named_thread){ name.at, 0 });
                *row = threads.count;
            }
            threads.at[*row - 1].total += (double)totals[t] * comparison->sources[run].scale / 2;
        }
    }
    static const char *const named[] = { "ref", "name" }, *const zeroed[] = { "tid", "pid" };
    json_open_object(json, "threads");
    json_put_column (json, "id", i, threads.count)
        json_put_int(json, NULL, (int64_t)i);
    for (size_t column = 0; column < COUNT_OF(named); column++) {
        json_put_column (json, named[column], i, threads.count)
            json_put_text(json, NULL, threads.at[i].name);
        json_put_column (json, zeroed[column], i, threads.count)
            json_put_int(json, NULL, 0);
    }
    json_put_column (json, "process", i, threads.count)
        json_put_text(json, NULL, "");
    json_put_column (json, "total", i, threads.count)
        diff_put_amount(json, NULL, threads.at[i].total);
    json_close_object(json);
}

static void put_features(const struct comparison *comparison, struct json_writer *json)
{
    bool waiting = false, inlined = false, lines = false, source = false, estimated = false,
         interpreter = false;
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct profile *profile = profile_of(comparison, run);
        for (uint32_t i = 0; i < profile->samples.count && !waiting; i++)
            waiting = profile->samples.waiting[i];
        for (frame_id f = 0; f < profile->frames.count; f++) {
            inlined |= profile->frames.inlined[f];
            lines |= profile->frames.line[f] > 0;
        }
        source |= profile->sources.count > 0;
        interpreter |= profile_has_interpreter(profile);
        estimated |= header_flag(profile, "estimated");
    }
    json_put_bool(json, "hasWaiting", waiting);
    json_put_bool(json, "hasInlined", inlined);
    json_put_bool(json, "hasInterpreter", interpreter);
    json_put_bool(json, "hasLines", lines);
    json_put_bool(json, "hasSource", source);
    json_put_bool(json, "estimated", estimated);
}

void diff_answer_meta(const struct comparison *comparison, struct json_writer *json)
{
    json_open_object(json, NULL);
    sink_text(json_put_raw(json, "header"), "{}");
    json_open_array(json, "regions");
    vec_each (measure, &comparison->measures)
        if (measure->kind == MEASURE_REGION)
            json_put_text(json, NULL, measure_region(measure));
    json_close_array(json);
    json_put_text(json, "command", "");
    json_put_column (json, "sides", side, SIDE_COUNT)
        put_side(comparison, (enum side)side, json);
    put_metrics(comparison, json);
    put_features(comparison, json);
    put_threads(comparison, json);
    json_close_object(json);
}
