// A flame graph of one profile, coloured as the page colours it.
#include <math.h>

#include "analysis/amount.h"
#include "analysis/search.h"
#include "analysis/views/costs.h"
#include "export/flame_chart.h"
#include "export/named_palettes.h"
#include "export/palette.h"
#include "export/svg_graph.h"
#include "fireside/base/map.h"
#include "fireside/profile/header.h"

struct painter {
    const struct selection *selection;
    const struct graph *graph;
    const struct export_options *options;
    struct subject_colour *colours; // For each subject; a hue of 0 has yet to be worked out.
    struct map link_of_name;        // From a hash, to an index in `links`.
    string_list links;
    bool *is_waker; // For each box that has been drawn.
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
    double shown = fmin((double)cost.total * painter->options->factor, (double)PROFILE_MAX_VALUE);
    bool has_own_suffix = strcmp(unit, UNIT_NANOSECONDS) == 0 || strcmp(unit, UNIT_BYTES) == 0;
    if (word && has_own_suffix)
        sink_text(details, format_count(llround(amount_value(metric, shown))).text);
    else
        sink_text(details, amount_format(profile, selection->metric, shown).text);
    if (!word && !has_own_suffix)
        word = strcmp(unit, UNIT_COUNT) == 0 ? profile_text(profile, metric->name) : unit;
    if (word)
        sink_printf(details, " %s", word);
    if (cost.total_samples &&
        profile_counts_metric(profile, selection->metric) != selection->metric)
        sink_printf(details, ", %s samples", format_count(cost.total_samples).text);
    long hundredths =
        lround(1e4 * (double)cost.total / (double)MAX(graph_cost(painter->graph, 0, 0).total, 1));
    sink_printf(details, ", %ld.%02ld%%", hundredths / 100, hundredths % 100); // Faster than %f.
}

static uint32_t fill_of(struct painter *painter, uint32_t index)
{
    const struct export_options *options = painter->options;
    const struct box *box = &painter->graph->boxes.at[index];
    const struct subject *subject = &painter->selection->subjects.at[box->subject];
    if (options->palette) {
        painter->is_waker[index] =
            painter->is_waker[box->parent] || strcmp(subject->name, "--") == 0;
        uint64_t seed = options->has_random_shades
                            ? hash_u64(index)
                            : hash_bytes(subject->name, strlen(subject->name));
        return named_palette_fill(options->palette, subject, box->inlined, painter->is_waker[index],
                                  seed);
    }
    struct subject_colour *colour = &painter->colours[box->subject];
    if (!colour->hue)
        *colour = subject_colour(subject);
    return palette_fill(subject->kind, *colour, box->inlined);
}

static void read_links(struct painter *painter)
{
    for (struct slice rest = slice_of(painter->options->links ?: ""); rest.length;) {
        struct slice link = slice_take_until(&rest, '\n'), name = slice_take_until(&link, '\t');
        *map_slot(&painter->link_of_name, hash_bytes(name.at, name.length)) = painter->links.count;
        vec_push(&painter->links, mem_strndup(link.at, link.length));
    }
}

static void painter_deinit(struct painter *painter)
{
    free(painter->colours);
    free(painter->is_waker);
    map_deinit(&painter->link_of_name);
    string_list_deinit(&painter->links);
}
DEFINE_AUTO_IN_PLACE(struct painter, painter_deinit)

static void describe_box(void *context, uint32_t index, struct svg_paint *paint,
                         struct sink *details)
{
    struct painter *painter = context;
    const struct box *box = &painter->graph->boxes.at[index];
    const struct subject *subject = &painter->selection->subjects.at[box->subject];
    const uint64_t *link =
        painter->links.count
            ? map_find(&painter->link_of_name, hash_bytes(subject->name, strlen(subject->name)))
            : NULL;
    paint->link = link ? painter->links.at[*link] : NULL;
    paint->fill = fill_of(painter, index);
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

/** With --total, the root stands for that much, and the rest shrink to their part of it. */
static struct error *build_graph(const struct selection *selection,
                                 const struct export_options *options, struct graph *graph)
{
    double unit = (double)export_unit_weight(selection->profile, selection->metric),
           actual = (double)MAX(selection_total(selection, 0), 1),
           total = fmin(fmax(options->total * unit, actual), 0x1p62);
    struct graph_request request = svg_graph_request(options);
    request.min_width *= total / actual;
    if (options->is_chart)
        flame_chart_build(selection, &request, graph);
    else
        TRY(graph_build(&(struct source){ .selection = selection }, 1, &selection->subjects,
                        &request, graph));
    if (total == actual)
        return NULL;
    graph->costs[0] = (struct cost){ .total = llround(total) };
    for (size_t i = 1; i < graph->boxes.count; i++) {
        graph->boxes.at[i].x *= actual / total;
        graph->boxes.at[i].width *= actual / total;
    }
    return NULL;
}

static struct error *svg_write(const struct selection *selection,
                               const struct export_options *options, struct sink *sink)
{
    AUTO(graph_deinit) struct graph graph = { 0 };
    TRY(build_graph(selection, options, &graph));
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

    AUTO(painter_deinit) struct painter painter = {
        selection, &graph, options, NEW_ARRAY(struct subject_colour, selection->subjects.count),
        .is_waker = NEW_ARRAY(bool, graph.boxes.count)
    };
    read_links(&painter);
    struct svg_legend_entry legend[SUBJECT_KIND_COUNT + 1];
    make_legend(&painter, legend);
    svg_graph_write(&(struct svg_graph){ &graph, &selection->subjects, describe_box, &painter,
                                         options->palette ? NULL : legend, matched },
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
