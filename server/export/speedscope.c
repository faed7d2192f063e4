// speedscope's own JSON: a sampled profile for each thread, in time order, in the chosen metric.
#include "analysis/amount.h"
#include "analysis/views/timeline.h"
#include "export/export.h"
#include "fireside/base/escape.h"
#include "fireside/base/vec.h"

/** The rows of one thread's samples. */
struct lane {
    const uint32_t *rows;
    size_t count;
    int64_t total;
};

/** A frame of speedscope's is a function: its number there is one less than ours. */
static void write_frames(const struct profile *profile, struct sink *sink)
{
    const struct function_table *functions = &profile->functions;
    for (function_id function = 1; function < functions->count; function++) {
        sink_text(sink, function > 1 ? ",\n{\"name\":" : "\n{\"name\":");
        escape_json(sink, profile_function_name(profile, function));
        string_id file = functions->file[function]
                             ? functions->file[function]
                             : profile->modules.path[functions->module[function]];
        if (file) {
            sink_text(sink, ",\"file\":");
            escape_json(sink, profile_text(profile, file));
        }
        if (functions->line[function])
            sink_printf(sink, ",\"line\":%u", functions->line[function]);
        sink_char(sink, '}');
    }
}

static void write_stacks(const struct profile *profile, const struct lane *lane, struct sink *sink)
{
    AUTO(vec_deinit) VEC(function_id) path = { 0 };
    for (size_t i = 0; i < lane->count; i++) {
        for (stack_id stack = profile->samples.stack[lane->rows[i]]; stack;
             stack = profile->stacks.parent[stack])
            if (profile->stacks.function[stack])
                vec_push(&path, profile->stacks.function[stack]);
        sink_text(sink, i ? ",\n[" : "\n[");
        while (path.count) {
            sink_int(sink, vec_pop(&path) - 1);
            sink_text(sink, path.count ? "," : "");
        }
        sink_char(sink, ']');
    }
}

static void write_lane(const struct profile *profile, metric_id metric, const struct lane *lane,
                       const char *profile_name, struct sink *sink)
{
    const char *unit = profile_metric_unit(profile, metric);
    bool knows_unit = strcmp(unit, UNIT_NANOSECONDS) == 0 || strcmp(unit, UNIT_BYTES) == 0;
    thread_id thread = lane->count ? profile->samples.thread[lane->rows[0]] : 0;
    AUTO(free) char *label = thread ? profile_thread_label(profile, thread) : NULL;
    sink_text(sink, "\n{\"type\":\"sampled\",\"name\":");
    escape_json(sink, label ? label : profile_name);
    sink_printf(sink,
                ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":", knows_unit ? unit : "none");
    amount_write(sink, &profile->metrics[metric], lane->total);
    sink_text(sink, ",\"samples\":[");
    write_stacks(profile, lane, sink);
    sink_text(sink, "],\n\"weights\":[");
    for (size_t i = 0; i < lane->count; i++) {
        sink_text(sink, i ? "," : "");
        amount_write(sink, &profile->metrics[metric],
                     profile->samples.weight[metric][lane->rows[i]]);
    }
    sink_text(sink, "]}");
}

/** Writes a profile for each thread that weighs anything, and returns the heaviest one's index. */
static size_t write_lanes(const struct profile *profile, metric_id metric, const char *name,
                          struct sink *sink)
{
    const struct sample_table *samples = &profile->samples;
    AUTO(free) uint32_t *rows = export_samples_by_thread(profile);
    size_t count = 0, written = 0, heaviest = 0;
    for (uint32_t i = 0; i < samples->count; i++)
        if (samples->weight[metric][rows[i]])
            rows[count++] = rows[i];
    int64_t most = 0;
    const uint32_t *next = rows;
    do { // speedscope refuses a file with no profile at all.
        struct lane lane = { .rows = next };
        for (; next < rows + count && samples->thread[*next] == samples->thread[*lane.rows]; next++)
            lane.total += samples->weight[metric][*next];
        lane.count = (size_t)(next - lane.rows);
        sink_text(sink, written ? "," : "");
        write_lane(profile, metric, &lane, name, sink);
        heaviest = lane.total > most ? written : heaviest;
        most = MAX(most, lane.total);
        written++;
    } while (next < rows + count);
    return heaviest;
}

static struct error *speedscope_write(const struct selection *selection,
                                      const struct export_options *options, struct sink *sink)
{
    AUTO(profile_release) struct profile *profile = NULL;
    metric_id metric;
    TRY(export_materialise(selection, &profile, &metric));
    AUTO(free) char *name = export_profile_name(profile, options);
    sink_text(sink, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                    "\"exporter\":\"fireside\",\"name\":");
    escape_json(sink, name);
    sink_text(sink, ",\n\"shared\":{\"frames\":[");
    write_frames(profile, sink);
    sink_text(sink, "]},\n\"profiles\":[");
    size_t heaviest = write_lanes(profile, metric, name, sink);
    sink_printf(sink, "],\n\"activeProfileIndex\":%zu}\n", heaviest);
    return NULL;
}

const struct exporter speedscope_exporter = {
    .name = "speedscope",
    .extensions = ".speedscope.json .speedscope",
    .media_type = "application/json",
    .write = speedscope_write,
};
