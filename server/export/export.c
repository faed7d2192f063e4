#include "export/export.h"

#include <math.h>
#include <strings.h>

#include "analysis/copy.h"
#include "analysis/views/call_diagram.h"
#include "fireside/profile/header.h"

extern const struct exporter json_exporter;
extern const struct exporter folded_exporter;
extern const struct exporter svg_exporter;
extern const struct exporter html_exporter;
extern const struct exporter pprof_exporter;
extern const struct exporter speedscope_exporter;
extern const struct exporter callgrind_exporter;
extern const struct exporter sample_exporter;
extern const struct exporter dot_exporter;

const struct exporter *const exporters[] = {
    &json_exporter,       &folded_exporter,    &svg_exporter,    &html_exporter, &pprof_exporter,
    &speedscope_exporter, &callgrind_exporter, &sample_exporter, &dot_exporter,  NULL,
};

struct export_options export_defaults(void)
{
    return (struct export_options){
        .width = 1200,
        .row_height = 16,
        .font_size = 12,
        .min_width = 0.1,
        .font_width = CHARACTER_EMS,
        .factor = 1,
        .nodes = DIAGRAM_USUAL_NODES,
        .to = 1,
    };
}

struct error *export_options_of_view(const struct params *params, struct export_options *out)
{
    *out = export_defaults();
    out->view = *params;
    out->zoom = params_text(params, "zoom");
    out->search = params_text(params, "q");
    out->function = params_text(params, "function");
    out->selected_box = params_text(params, "keep");
    out->link = params_text(params, "link");
    out->reverse = params_flag(params, "invert");
    out->icicle = !params_flag(params, "flip");
    int64_t nodes = out->nodes;
    TRY(params_integer(params, "nodes", DIAGRAM_LEAST_NODES, DIAGRAM_MAX_NODES, &nodes));
    out->nodes = (int)nodes;
    TRY(params_real(params, "from", 0, 1, &out->from));
    TRY(params_real(params, "until", 0, 1, &out->to));
    return out->from < out->to ? NULL : error_new(ERROR_USAGE, "from must be less than until");
}

const struct exporter *exporter_find(const char *name)
{
    for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
        if (strcmp((*exporter)->name, name) == 0)
            return *exporter;
    return NULL;
}

/** An extension that ends in '.' starts the name instead, as "callgrind." does. */
static bool has_extension(struct slice name, struct slice extension)
{
    if (name.length < extension.length)
        return false;
    size_t start = slice_ends_with(extension, ".") ? 0 : name.length - extension.length;
    return strncasecmp(name.at + start, extension.at, extension.length) == 0;
}

const struct exporter *exporter_for_path(const char *path)
{
    struct slice name = slice_of(path_basename(path)), bare = name;
    if (!slice_take_suffix(&bare, ".gz"))
        slice_take_suffix(&bare, ".zst");
    const struct exporter *best = NULL;
    size_t longest = 0; // ".speedscope.json" beats ".json", and any ending beats a start.
    for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
        for (struct slice rest = slice_of((*exporter)->extensions); rest.length;) {
            struct slice extension = slice_take_word(&rest);
            size_t length = slice_ends_with(extension, ".") ? 1 : extension.length;
            if (length > longest &&
                (has_extension(name, extension) || has_extension(bare, extension))) {
                best = *exporter;
                longest = length;
            }
        }
    return best;
}

const char *exporter_metric(const struct exporter *exporter, const struct profile *profile)
{
    bool has_samples = profile_find_metric(profile, "samples") != METRIC_NONE &&
                       !header_flag(profile, "uneven_periods");
    return exporter->prefers_samples && has_samples ? "samples" : NULL;
}

struct error *export_materialise(const struct selection *selection, struct profile **out,
                                 metric_id *metric)
{
    *metric = selection->metric;
    if (selection->is_plain) {
        *out = profile_retain(selection->profile);
        return NULL;
    }
    TRY(profile_from_selections((struct selection *[]){ (struct selection *)selection }, 1, out));
    *metric = profile_find_metric(*out, profile_metric_name(selection->profile, *metric));
    return NULL;
}

char *export_profile_name(const struct profile *profile, const struct export_options *options)
{
    if (*header_text(profile, "title"))
        return mem_strdup(header_text(profile, "title"));
    AUTO(free) char *command = header_command_line(profile);
    return mem_strdup(*command ? command : options->name ? options->name : "profile");
}

char *export_scope(const struct selection *selection, const struct export_options *options)
{
    return options->scope ? mem_strdup(options->scope) : selection_scope(selection);
}

module_id export_program_module(const struct profile *profile)
{
    AUTO(subjects_deinit) struct subjects subjects = { 0 };
    subjects_of_profile(&subjects, profile);
    for (function_id function = 1; function < profile->functions.count; function++)
        if (subjects.at[function].kind == KIND_PROGRAM && profile->functions.module[function])
            return profile->functions.module[function];
    return 0;
}

int64_t export_unit_weight(const struct profile *profile, metric_id metric)
{
    return llround(pow(10, profile->metrics[metric].decimals));
}

int64_t *export_whole_weights(const struct profile *profile, metric_id metric, int64_t unit)
{
    if (!unit)
        unit = export_unit_weight(profile, metric);
    int64_t *weights = NEW_ARRAY(int64_t, profile->samples.count), carried = unit / 2;
    for (uint32_t row = 0; row < profile->samples.count; row++) {
        carried += profile->samples.weight[metric][row];
        weights[row] = carried / unit;
        carried %= unit;
    }
    return weights;
}

static int by_thread_and_time(const void *a, const void *b, void *context)
{
    const struct sample_table *samples = context;
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    if (samples->thread[x] != samples->thread[y])
        return COMPARE(samples->thread[x], samples->thread[y]);
    return samples->time[x] != samples->time[y] ? COMPARE(samples->time[x], samples->time[y])
                                                : COMPARE(x, y);
}

uint32_t *export_samples_by_thread(const struct profile *profile)
{
    uint32_t *rows = NEW_ARRAY(uint32_t, profile->samples.count);
    for (uint32_t row = 0; row < profile->samples.count; row++)
        rows[row] = row;
    qsort_r(rows, profile->samples.count, sizeof *rows, by_thread_and_time,
            (void *)&profile->samples);
    return rows;
}
