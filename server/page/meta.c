// What a profile has, so that the page knows what to offer.
#include "analysis/amount.h"
#include "analysis/heap.h"
#include "analysis/views/timeline.h"
#include "fireside/base/map.h"
#include "fireside/profile/header.h"
#include "fireside/profile/schema.h"
#include "fireside/symbolize.h"
#include "page/questions.h"

enum { MAX_REGION_NAMES = 1000, MEMORY_STEPS = 400 };

static bool is_any_set(const void *column, size_t count, size_t width)
{
    const char *bytes = column;
    return count && (bytes[0] || memcmp(bytes, bytes + 1, count * width - 1) != 0);
}

static void put_metrics(const struct profile *profile, struct json_writer *json)
{
    json_put_column (json, "metrics", m, profile->metric_count) {
        const struct metric *metric = &profile->metrics[m];
        metric_id counts = profile_counts_metric(profile, (metric_id)m);
        json_open_object(json, NULL);
        json_put_text(json, "name", profile_text(profile, metric->name));
        json_put_text(json, "unit", profile_text(profile, metric->unit));
        json_put_text(json, "basis", metric_basis_names[metric->basis]);
        amount_write(json_put_raw(json, "total"), metric,
                     profile_metric_total(profile, (metric_id)m));
        if (counts == METRIC_NONE)
            json_put_text(json, "samples", NULL);
        else
            json_put_int(json, "samples", profile_metric_total(profile, counts));
        json_close_object(json);
    }
    json_put_text(json, "defaultMetric", profile_metric_name(profile, profile->default_metric));
}

static void put_regions(const struct profile *profile, struct json_writer *json)
{
    AUTO(map_deinit) struct map seen = { 0 };
    json_put_column (json, "regions", i, profile->spans.count)
        if (profile->spans.kind[i] == SPAN_REGION && seen.count < MAX_REGION_NAMES &&
            !(*map_slot(&seen, profile->spans.name[i]))++)
            json_put_text(json, NULL, profile_text(profile, profile->spans.name[i]));
}

/** Its id where that names it alone, since a row's number may change with the importer. */
static char *thread_reference(const struct profile *profile, const struct map *uses, thread_id id)
{
    int64_t tid = profile->threads.tid[id];
    return tid > 0 && *map_find(uses, (uint64_t)tid) == 1 ? mem_format("%lld", (long long)tid)
                                                          : mem_format("#%u", id);
}

static void put_threads(const struct profile *profile, struct json_writer *json)
{
    const struct thread_table *threads = &profile->threads;
    const struct sample_table *samples = &profile->samples;
    AUTO(free) int64_t *total = NEW_ARRAY(int64_t, threads->count);
    AUTO(free) bool *is_used = NEW_ARRAY(bool, threads->count);
    for (uint32_t i = 0; i < samples->count; i++) {
        total[samples->thread[i]] += samples->weight[profile->default_metric][i];
        is_used[samples->thread[i]] = true;
    }
    for (uint32_t i = 0; i < profile->spans.count; i++)
        is_used[profile->spans.thread[i]] = true;
    AUTO(vec_deinit) VEC(thread_id) ids = { 0 };
    AUTO(map_deinit) struct map uses = { 0 };
    for (thread_id t = 0; t < threads->count; t++) {
        ++*map_slot(&uses, (uint64_t)threads->tid[t]);
        if (is_used[t])
            vec_push(&ids, t);
    }

    json_open_object(json, "threads");
    json_put_column (json, "id", i, ids.count)
        json_put_int(json, NULL, ids.at[i]);
    json_put_column (json, "ref", i, ids.count) {
        AUTO(free) char *reference = thread_reference(profile, &uses, ids.at[i]);
        json_put_text(json, NULL, reference);
    }
    json_put_column (json, "name", i, ids.count)
        json_put_text(json, NULL, profile_text(profile, threads->name[ids.at[i]]));
    json_put_column (json, "tid", i, ids.count)
        json_put_int(json, NULL, threads->tid[ids.at[i]]);
    json_put_column (json, "process", i, ids.count)
        json_put_text(json, NULL,
                      profile_text(profile, profile->processes.name[threads->process[ids.at[i]]]));
    json_put_column (json, "pid", i, ids.count)
        json_put_int(json, NULL, profile->processes.pid[threads->process[ids.at[i]]]);
    json_put_column (json, "total", i, ids.count)
        amount_write(json_put_raw(json, NULL), &profile->metrics[profile->default_metric],
                     total[ids.at[i]]);
    json_close_object(json);
}

/** The shares of the default metric that say less than they might, and the worst unnamed module. */
static void put_gaps(const struct profile *profile, struct json_writer *json)
{
    const struct function_table *functions = &profile->functions;
    const struct sample_table *samples = &profile->samples;
    AUTO(free) int64_t *self = NEW_ARRAY(int64_t, functions->count);
    for (uint32_t i = 0; i < samples->count; i++)
        self[profile->stacks.function[samples->stack[i]]] +=
            samples->waiting[i] ? 0 : samples->weight[profile->default_metric][i];
    AUTO(free) int64_t *unnamed_in = NEW_ARRAY(int64_t, profile->modules.count);
    int64_t unnamed = 0, unsampled = 0, kernel = 0;
    module_id worst = 0;
    unsigned folded_away =
        metric_folds_interpreter(profile, profile->default_metric) ? FUNCTION_INTERPRETER : 0;
    for (function_id f = 1; f < functions->count; f++) {
        const char *name = self[f] ? profile_function_name(profile, f) : "";
        if (strcmp(name, "[unsampled]") == 0) {
            unsampled += self[f];
        } else if (strcmp(name, "[kernel]") == 0) {
            kernel += self[f];
        } else if (!(functions->flags[f] & folded_away) &&
                   (functions->flags[f] & FUNCTION_UNKNOWN || strcmp(name, "[unknown]") == 0)) {
            unnamed += self[f];
            unnamed_in[functions->module[f]] += self[f];
            worst =
                unnamed_in[functions->module[f]] > unnamed_in[worst] ? functions->module[f] : worst;
        }
    }
    double total = (double)MAX(profile_metric_total(profile, profile->default_metric), 1);
    json_open_object(json, "gaps");
    json_put_real(json, "unnamed", (double)unnamed / total, 6);
    json_put_text(json, "unnamedModule", profile_text(profile, profile->modules.path[worst]));
    json_put_real(json, "unsampled", (double)unsampled / total, 6);
    json_put_real(json, "kernel", (double)kernel / total, 6);
    json_close_object(json);
}

static void put_levels(const struct profile *profile, struct json_writer *json, const char *key,
                       const int64_t *column)
{
    int64_t levels[MEMORY_STEPS];
    heap_levels(profile, column, timeline_duration(profile), MEMORY_STEPS, levels);
    json_put_column (json, key, i, MEMORY_STEPS)
        json_put_int(json, NULL, levels[i]);
}

static void put_memory(const struct profile *profile, struct json_writer *json)
{
    const struct memory_table *memory = &profile->memory;
    if (!memory->count)
        return;
    uint32_t peak = heap_peak_row(profile);
    json_open_object(json, "memory");
    put_levels(profile, json, "heap", memory->heap);
    put_levels(profile, json, "resident", memory->resident);
    json_put_int(json, "peak", memory->heap[peak]);
    json_put_int(json, "peakTime", memory->time[peak]);
    json_close_object(json);
}

void answer_meta(const struct profile *profile, struct json_writer *json)
{
    const struct frame_table *frames = &profile->frames;
    AUTO(free) char *command = header_command_line(profile);
    json_put_value(json, "header", profile->header);
    json_put_text(json, "command", command);
    put_metrics(profile, json);
    put_memory(profile, json);
    json_put_bool(json, "hasTimes", profile->has_times);
    json_put_int(json, "duration", timeline_duration(profile));
    json_put_bool(json, "hasWaiting",
                  is_any_set(profile->samples.waiting, profile->samples.count, 1));
    json_put_bool(json, "hasInlined", is_any_set(frames->inlined, frames->count, 1));
    json_put_bool(json, "hasInterpreter", profile_has_interpreter(profile));
    AUTO(string_list_deinit) string_list unnamed = { 0 };
    profile_naming_advice(profile, NULL, &unnamed);
    json_put_column (json, "unnamed", i, unnamed.count)
        json_put_text(json, NULL, unnamed.at[i]);
    json_put_bool(json, "hasLines", is_any_set(frames->line, frames->count, sizeof *frames->line));
    json_put_bool(json, "hasSource", profile->sources.count || profile->instructions.count);
    json_put_bool(json, "hasCalls",
                  is_any_set(profile->tallies.calls, profile->tallies.count, sizeof(int64_t)));
    json_put_bool(json, "hasSpans", profile->spans.count);
    json_put_bool(json, "estimated", header_flag(profile, "estimated"));
    put_gaps(profile, json);
    put_regions(profile, json);
    put_threads(profile, json);
}
