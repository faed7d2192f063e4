// A flame graph of one profile, coloured as the page colours it.
#include <math.h>

#include "analysis/amount.h"
#include "analysis/costs.h"
#include "analysis/search.h"
#include "export/palette.h"
#include "export/svg_graph.h"
#include "fireside/profile/header.h"

struct painter {
    const struct selection *selection;
    const struct graph *graph;
    const struct export_options *options;
    struct subject_colour *colours; // For each subject; a hue of 0 has yet to be worked out.
};

static const char *const kind_labels[SUBJECT_KIND_COUNT] = {
    [KIND_PROGRAM] = "program",   [KIND_LIBRARY] = "library", [KIND_KERNEL] = "kernel",
    [KIND_UNKNOWN] = "no symbol", [KIND_WAITING] = "waiting", [KIND_SYNTHETIC] = "not code",
    [KIND_PYTHON] = "Python",
};

/** As "2.86 s, 2,851 samples, 23.10%"; with only a count, it reads as flamegraph.pl's does. */
static void write_weight(const struct painter *painter, struct cost cost, struct sink *details)
{
    const struct selection *selection = painter->selection;
    const struct profile *profile = selection->profile;
    const struct metric *metric = &profile->metrics[selection->metric];
    const char *unit = profile_metric_unit(profile, selection->metric);
    const char *word = painter->options->count_name;
    bool has_own_suffix = strcmp(unit, UNIT_NANOSECONDS) == 0 || strcmp(unit, UNIT_BYTES) == 0;
    if (word && has_own_suffix)
        sink_text(details, format_count(llround(amount_value(metric, (double)cost.total))).text);
    else
        sink_text(details, amount_format(profile, selection->metric, (double)cost.total).text);
    if (!word && !has_own_suffix)
        word = strcmp(unit, UNIT_COUNT) == 0 ? profile_text(profile, metric->name) : unit;
    if (word)
        sink_printf(details, " %s", word);
    if (cost.total_samples &&
        profile_counts_metric(profile, selection->metric) != selection->metric)
        sink_printf(details, ", %s samples", format_count(cost.total_samples).text);
    long hundredths =
        lround(1e4 * (double)cost.total / (double)MAX(selection_total(selection, 0), 1));
    sink_printf(details, ", %ld.%02ld%%", hundredths / 100, hundredths % 100); // Faster than %f.
}

static void describe_box(void *context, uint32_t index, struct svg_paint *paint,
                         struct sink *details)
{
    struct painter *painter = context;
    const struct box *box = &painter->graph->boxes.at[index];
    const struct subject *subject = &painter->selection->subjects.at[box->subject];
    struct subject_colour *colour = &painter->colours[box->subject];
    if (!colour->hue)
        *colour = subject_colour(subject);
    paint->fill = palette_fill(subject->kind, *colour, box->inlined);
    write_weight(painter, graph_cost(painter->graph, index, 0), details);
    const struct selection *selection = painter->selection;
    if (!index && !selection_keeps_all(selection))
        sink_printf(
            details, " of what the filters keep, %s of the run",
            format_share((double)selection_total(selection, 0), (double)selection->unfiltered_total)
                .text);
    if (*subject->module)
        sink_printf(details, ", %sin %s", box->inlined ? "inlined " : "",
                    path_basename(subject->module));
}

/** The kinds of code in the picture, each in the colour of its first box. One kind needs no key. */
static void make_legend(const struct painter *painter,
                        struct svg_legend_entry legend[SUBJECT_KIND_COUNT + 1])
{
    const struct subject *first[SUBJECT_KIND_COUNT] = { 0 };
    vec_each (box, &painter->graph->boxes) {
        const struct subject *subject = &painter->selection->subjects.at[box->subject];
        if (box->subject && !first[subject->kind])
            first[subject->kind] = subject;
    }
    size_t count = 0;
    for (enum subject_kind kind = 0; kind < SUBJECT_KIND_COUNT; kind++)
        if (first[kind])
            legend[count++] = (struct svg_legend_entry){
                kind_labels[kind],
                { .fill = palette_fill(kind, subject_colour(first[kind]), false) }
            };
    legend[count > 1 ? count : 0].label = NULL;
}

/** What a reader must know to trust the picture, or null. */
static const char *caveat_of(const struct selection *selection)
{
    if (!selection_total(selection, 0))
        return "There are no samples.";
    if (header_flag(selection->profile, "estimated"))
        return "An estimate: the profile has a call graph and no stacks.";
    return NULL;
}

/** The share of the samples that a search matches, to free; null with no search. */
static char *describe_matches(const struct selection *selection, const char *search)
{
    if (!search)
        return NULL;
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, selection->subjects.count);
    error_free(search_functions(&selection->subjects, search, marks));
    struct cost cost = costs_of_marked(&(struct source){ .selection = selection }, marks);
    return mem_format(", which matches %s",
                      format_share((double)cost.total, (double)selection_total(selection, 0)).text);
}

static struct error *svg_write(const struct selection *selection,
                               const struct export_options *options, struct sink *sink)
{
    struct graph_request request = svg_graph_request(options);
    AUTO(graph_deinit) struct graph graph = { 0 };
    TRY(graph_build(&(struct source){ .selection = selection }, 1, &selection->subjects, &request,
                    &graph));
    AUTO(free) char *name = export_profile_name(selection->profile, options);
    const char *caveat = caveat_of(selection);
    AUTO(free) char *both =
        caveat && options->subtitle ? mem_format("%s · %s", options->subtitle, caveat) : NULL;
    struct export_options titled = *options;
    AUTO(free) char *scope = export_scope(selection, options);
    AUTO(free) char *matched = describe_matches(selection, options->search);
    titled.scope = scope;
    titled.title = options->title ? options->title : name;
    titled.subtitle = both ? both : caveat ? caveat : options->subtitle;

    AUTO(free) struct subject_colour *colours =
        NEW_ARRAY(struct subject_colour, selection->subjects.count);
    struct painter painter = { selection, &graph, options, colours };
    struct svg_legend_entry legend[SUBJECT_KIND_COUNT + 1];
    make_legend(&painter, legend);
    svg_graph_write(&(struct svg_graph){ &graph, &selection->subjects, describe_box, &painter,
                                         legend, matched },
                    &titled, sink);
    return NULL;
}

const struct exporter svg_exporter = {
    .name = "svg",
    .extensions = ".svg",
    .media_type = "image/svg+xml",
    .knows_estimates = true,
    .write = svg_write,
};
