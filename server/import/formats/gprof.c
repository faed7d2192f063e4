// The text of GNU and BSD gprof: a flat profile and a call graph, in either order or alone. An
// entry of the graph lists a function's callers, then the function, then its callees:
//                 0.00    0.25       1/1           main [1]
//   [3]     52.8    0.00    0.25       1+464     fib [3]
//                 0.25    0.00     465/525         leaf [2]
#include "fireside/base/units.h"
#include "import/estimate.h"
#include "import/frame_text.h"
#include "import/text.h"

enum section { SECTION_TITLE, SECTION_PROSE, SECTION_FLAT, SECTION_GRAPH };
enum { MAX_NUMBERS = 6 };
enum { TIME, SAMPLES }; // The metrics.

/** The numbers that open a row, and the index that closes it. */
struct row {
    size_t count;
    struct slice numbers[MAX_NUMBERS];
    uint64_t index; // From the "[3]" after the name, or 0.
};

/** A line above or below an entry's own. */
struct arc_line {
    uint32_t site;
    uint64_t index;
    int64_t calls, time;
};

/** What the two tables say of one site. The flat profile is believed where it has a row. */
struct site_totals {
    bool is_in_flat;
    int64_t flat_self, flat_calls, graph_self, graph_calls, graph_total;
};

struct gprof {
    struct import *import;
    struct call_graph graph;
    enum section section;
    bool has_table, stops_in_a_sentence;
    double flat_percent;
    int64_t unit; // What 1.00 in a column weighs.
    int64_t interval;
    VEC(struct site_totals) figures; // By site.

    VEC(struct arc_line) callers;
    bool has_entry_line, is_whole_cycle;
    struct arc_line entry;
    struct map seen_arcs; // Most are listed twice: under the caller and above the callee.
};

static enum section section_opened_by(struct slice line, enum section current)
{
    static const char *const prose[] = {
        "%",
        "Flat profile",
        "flat profile",
        "Call graph",
        "call graph",
        "granularity:",
        "Each sample counts",
        "This table",
        "Index by function",
        "Copyright",
    };
    bool ends_in_name = slice_ends_with(line, " name") || slice_ends_with(line, "\tindex") ||
                        slice_ends_with(line, " index");
    if ((slice_starts_with(line, "time ") || *line.at == '%') && slice_find(line, " calls ") &&
        ends_in_name)
        return SECTION_FLAT;
    if (slice_starts_with(line, "index ") && slice_find(line, " self ") && ends_in_name)
        return SECTION_GRAPH;
    for (size_t i = 0; i < COUNT_OF(prose); i++)
        if (slice_starts_with(line, prose[i]) &&
            (i || current != SECTION_TITLE || slice_find(line, "cumulative")))
            return SECTION_PROSE;
    return current;
}

static enum confidence gprof_sniff(struct slice head)
{
    if (text_has_line(head, "Each sample counts as ") ||
        text_has_line(head, "granularity: each sample hit"))
        return CONFIDENCE_CERTAIN;
    if (!slice_find(head, " self "))
        return CONFIDENCE_NONE;
    for (struct slice line; text_take_line(&head, &line);)
        if (section_opened_by(slice_trim_start(line), SECTION_PROSE) != SECTION_PROSE)
            return CONFIDENCE_LIKELY;
    return CONFIDENCE_NONE;
}

static bool is_number(struct slice word)
{
    if (text_is_one_of(word, "nan -nan NaN inf"))
        return true;
    for (size_t i = 0; i < word.length; i++)
        if (!char_is_digit(word.at[i]) && (!word.at[i] || !strchr(".,+/", word.at[i])))
            return false;
    return word.length > 0;
}

/** Removes a closing " [3]", or the " (41)" of a function that has no entry. */
static uint64_t take_index(struct slice *name)
{
    struct slice rest = *name, word = text_take_last_word(&rest);
    int64_t index;
    if (word.length < 3 || !rest.length || (*word.at != '[' && *word.at != '(') ||
        !text_to_count((struct slice){ word.at + 1, word.length - 2 }, &index))
        return 0;
    *name = rest;
    return (uint64_t)index;
}

/** With -l a name ends in "(file.c:12 @ 11d3)", and with --inline-file-names in "(file.c:12)". */
static uint32_t read_site(struct gprof *reader, struct slice name)
{
    const char *cycle = slice_find_last(name, " <cycle ");
    if (cycle)
        name = slice_trim_end(slice_between(name.at, cycle));
    struct frame_text frame = { 0 };
    struct slice plain = name, place;
    if (frame_take_brackets(&plain, &place) && slice_find(place, ":") && !slice_find(place, "::")) {
        frame_read_source(&frame, slice_trim_end(slice_take_until(&place, '@')));
        place = slice_trim(place);
        slice_take_hex(&place, &frame.address);
        name = plain;
    }
    struct builder *builder = reader->import->builder;
    struct call_site site = {
        .node = call_graph_node(&reader->graph, builder_string(builder, name), 0, 0),
        .file = builder_string(builder, frame.file),
        .line = frame.line,
        .address = frame.address,
    };
    uint32_t id = call_graph_site(&reader->graph, site);
    vec_resize(&reader->figures, reader->graph.sites.count);
    return id;
}

/** Removes the numbers and the index, leaving the name. */
static struct row take_row(struct slice *line)
{
    struct row row = { 0 };
    for (struct slice rest = *line, word; row.count < MAX_NUMBERS; *line = rest) {
        if (!is_number(word = slice_take_word(&rest)) || !rest.length)
            break;
        row.numbers[row.count++] = word;
    }
    *line = slice_trim(*line);
    row.index = take_index(line);
    return row;
}

static bool parse_time(const struct gprof *reader, struct slice word, int64_t *time)
{
    struct decimal number;
    return text_to_decimal(word, COMMA_IS_DECIMAL, &number) &&
           decimal_to_weight(number, reader->unit, time);
}

/** The first number of "465/525", or of "1+464", where the second counts calls to itself. */
static int64_t leading_count(struct slice word)
{
    uint64_t count = 0;
    slice_take_decimal(&word, &count);
    return (int64_t)MIN(count, PROFILE_MAX_VALUE);
}

/** Percent, cumulative and self time; then, if it was counted, calls and two times for each. */
static void read_flat_row(struct gprof *reader, struct slice line)
{
    struct row row = take_row(&line);
    int64_t self;
    if (row.count < 3 || is_number(line) || !parse_time(reader, row.numbers[2], &self)) {
        import_skip_line(reader->import, "expected a row of the flat profile");
        return;
    }
    struct decimal percent;
    if (text_to_decimal(row.numbers[0], COMMA_IS_DECIMAL, &percent))
        reader->flat_percent += decimal_to_double(percent);
    uint32_t site = read_site(reader, line);
    struct site_totals *figures = &reader->figures.at[site];
    figures->is_in_flat = true;
    figures->flat_self = cost_sum(figures->flat_self, self);
    if (row.count > 3)
        figures->flat_calls = cost_sum(figures->flat_calls, leading_count(row.numbers[3]));
}

static void add_arc(struct gprof *reader, struct arc_line caller, struct arc_line callee,
                    struct arc_line figures)
{
    struct call_graph *graph = &reader->graph;
    if ((*map_slot(&reader->seen_arcs, caller.index << 32 ^ callee.index))++)
        return;
    uint32_t arc = call_graph_arc(graph, caller.site, graph->sites.at[callee.site].node, false);
    graph->arcs.at[arc].calls = cost_sum(graph->arcs.at[arc].calls, figures.calls);
    cost_column_add(&graph->inclusive[TIME], arc, figures.time);
}

/** Index, percent, self and children's time, and perhaps calls. */
static bool read_entry_line(struct gprof *reader, struct slice line)
{
    slice_take_word(&line);
    struct row row = take_row(&line);
    int64_t self, children;
    if (row.count < 3 || !row.index || !parse_time(reader, row.numbers[1], &self) ||
        !parse_time(reader, row.numbers[2], &children))
        return false;
    reader->has_entry_line = true;
    reader->is_whole_cycle = slice_ends_with(line, " as a whole>");
    if (reader->is_whole_cycle)
        return true;
    reader->entry = (struct arc_line){ .site = read_site(reader, line), .index = row.index };
    struct site_totals *figures = &reader->figures.at[reader->entry.site];
    figures->graph_self = cost_sum(figures->graph_self, self);
    figures->graph_total = cost_sum(figures->graph_total, self + children);
    if (row.count > 3)
        figures->graph_calls = cost_sum(figures->graph_calls, leading_count(row.numbers[3]));
    vec_each (caller, &reader->callers)
        add_arc(reader, *caller, reader->entry, *caller);
    return true;
}

/** Self and children's time, which calls within a cycle lack, and calls. */
static bool read_arc_line(struct gprof *reader, struct slice line)
{
    struct row row = take_row(&line);
    int64_t self = 0, children = 0;
    if (!row.index ||
        (row.count != 1 && (row.count != 3 || !parse_time(reader, row.numbers[0], &self) ||
                            !parse_time(reader, row.numbers[1], &children))))
        return false;
    struct arc_line arc_line = { read_site(reader, line), row.index,
                                 leading_count(row.numbers[row.count - 1]), self + children };
    if (!reader->has_entry_line)
        vec_push(&reader->callers, arc_line);
    else if (!reader->is_whole_cycle)
        add_arc(reader, reader->entry, arc_line, arc_line);
    return true;
}

static void read_graph_line(struct gprof *reader, struct slice line)
{
    if (slice_starts_with(line, "-----")) {
        reader->has_entry_line = false;
        reader->callers.count = 0;
    } else if (!slice_is(line, "<spontaneous>") && !slice_starts_with(line, "called/total") &&
               !(*line.at == '[' ? read_entry_line : read_arc_line)(reader, line)) {
        import_skip_line(reader->import, "expected a row of the call graph");
    }
}

/** The flat profile's second column is in seconds, unless a simulator counted cycles. */
static void read_dimension(struct gprof *reader, struct slice dimension)
{
    struct builder *builder = reader->import->builder;
    if (builder->profile->metric_count || !dimension.length || slice_is(dimension, "samples"))
        return;
    reader->unit = time_unit_ns(dimension) ?: 1;
    if (!time_unit_ns(dimension))
        builder_metric(builder, dimension, UNIT_COUNT, BASIS_SCALED);
}

/** "Each sample counts as 0.01 seconds." */
static void read_interval(struct gprof *reader, struct slice text)
{
    struct slice number = slice_take_word(&text);
    slice_take_suffix(&text, ".");
    read_dimension(reader, slice_trim(text));
    parse_time(reader, number, &reader->interval);
}

/** Xtensa's gprof puts "(K)" or "(M)" under the headings of a table. */
static bool read_scale(struct gprof *reader, struct slice line)
{
    static const char *const scales[] = { "(K)", "(M)", "(G)" };
    for (uint32_t i = 0; i < COUNT_OF(scales); i++) {
        if (slice_starts_with(line, scales[i])) {
            reader->unit = power_of_ten(3 * (i + 1));
            return true;
        }
    }
    return false;
}

static void read_flat_heading(struct gprof *reader, struct slice line)
{
    slice_take_word(&line);
    read_dimension(reader, slice_take_word(&line));
}

/** "... for 1.92% of 0.52 seconds" is rounded, so only the usual intervals are recognised. */
static void guess_interval(struct gprof *reader, struct slice text)
{
    struct slice words[4];
    for (size_t i = COUNT_OF(words); i--;)
        words[i] = text_take_last_word(&text);
    struct decimal percent;
    int64_t total, hundred_intervals;
    if (!slice_take_suffix(&words[0], "%") ||
        !text_to_decimal(words[0], COMMA_IS_DECIMAL, &percent) ||
        !parse_time(reader, words[2], &total) ||
        !decimal_to_weight(percent, total, &hundred_intervals))
        return;
    for (int64_t usual = NS_PER_MS; usual <= 10 * NS_PER_MS; usual *= 10)
        if (hundred_intervals > 85 * usual && hundred_intervals < 115 * usual)
            reader->interval = usual;
}

static void read_line(struct gprof *reader, struct slice line)
{
    enum section before = reader->section;
    reader->section = section_opened_by(line, before);
    reader->has_table |= reader->section >= SECTION_FLAT;
    reader->stops_in_a_sentence = input_line_is_unterminated(reader->import->input) &&
                                  !slice_ends_with(line, ".") && !slice_find(line, "]") &&
                                  !slice_find(line, ")");
    if (reader->section == SECTION_TITLE)
        import_skip_title(reader->import);
    else if (slice_take_prefix(&line, "Each sample counts as "))
        read_interval(reader, line);
    else if (slice_starts_with(line, "granularity:") && !reader->interval)
        guess_interval(reader, line);
    else if (reader->section != before && reader->section == SECTION_FLAT)
        read_flat_heading(reader, line);
    else if (reader->section != before || read_scale(reader, line))
        return;
    else if (before == SECTION_FLAT)
        read_flat_row(reader, line);
    else if (before == SECTION_GRAPH)
        read_graph_line(reader, line);
}

static bool is_cut_short(const struct gprof *reader)
{
    enum { WHOLE_PERCENT = 95 }; // Rows are rounded.
    if (reader->section == SECTION_GRAPH)
        return reader->has_entry_line || reader->callers.count;
    if (reader->section == SECTION_FLAT)
        return reader->flat_percent > 0 && reader->flat_percent < WHOLE_PERCENT &&
               input_line_is_unterminated(reader->import->input);
    return reader->section == SECTION_PROSE && (!reader->has_table || reader->stops_in_a_sentence);
}

static int64_t samples_in(const struct gprof *reader, int64_t time)
{
    return (time + reader->interval / 2) / reader->interval;
}

static void add_costs(struct gprof *reader)
{
    struct call_graph *graph = &reader->graph;
    struct builder *builder = graph->builder;
    struct profile *profile = builder->profile;
    if (!profile->metric_count) {
        builder_metric(builder, SLICE("time"), UNIT_NANOSECONDS, BASIS_SCALED);
        if (reader->interval)
            header_set_integer(profile, "interval_ns", reader->interval);
    }
    for (uint32_t site = 1; site < reader->figures.count; site++) {
        const struct site_totals *figures = &reader->figures.at[site];
        cost_column_add(&graph->self[TIME], site,
                        figures->is_in_flat ? figures->flat_self : figures->graph_self);
    }
    if (!reader->interval)
        return;
    profile->metrics[TIME].counts =
        builder_metric(builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED);
    for (uint32_t site = 1; site < graph->sites.count; site++)
        cost_column_add(&graph->self[SAMPLES], site,
                        samples_in(reader, cost_column_get(&graph->self[TIME], site)));
    for (uint32_t arc = 1; arc < graph->arcs.count; arc++)
        cost_column_add(&graph->inclusive[SAMPLES], arc,
                        samples_in(reader, cost_column_get(&graph->inclusive[TIME], arc)));
}

/** A cycle's member is listed without the other members' time, and a line without its function's.
 */
static void add_tallies(struct gprof *reader)
{
    const struct call_graph *graph = &reader->graph;
    struct profile *profile = graph->builder->profile;
    int64_t total = profile_metric_total(profile, TIME);
    bool is_by_line = graph->sites.count > graph->nodes.count;
    for (uint32_t site = 1; site < reader->figures.count; site++) {
        const struct site_totals *figures = &reader->figures.at[site];
        function_id function = graph->sites.at[site].function;
        uint32_t row =
            builder_tally(graph->builder, function, figures->flat_calls ?: figures->graph_calls);
        if (is_by_line || graph->is_in_cycle[function] || !figures->graph_total)
            continue;
        int64_t time = MIN(MAX(figures->graph_total, figures->flat_self), total);
        profile->tallies.weight[TIME][row] = time;
        if (reader->interval)
            profile->tallies.weight[SAMPLES][row] = samples_in(reader, time);
    }
}

static void gprof_deinit(struct gprof *reader)
{
    call_graph_deinit(&reader->graph);
    vec_deinit(&reader->figures);
    vec_deinit(&reader->callers);
    map_deinit(&reader->seen_arcs);
}
DEFINE_AUTO_IN_PLACE(struct gprof, gprof_deinit)

static struct error *gprof_read(struct import *import)
{
    AUTO(gprof_deinit) struct gprof reader = {
        .import = import,
        .graph = { .builder = import->builder, .splits_by_calls = true },
        .unit = NS_PER_SECOND,
    };
    for (struct slice line; import_line(import, &line);)
        read_line(&reader, slice_trim_start(line));
    if (is_cut_short(&reader))
        import_cut_short(import);
    add_costs(&reader);
    TRY(input_error(import->input));
    TRY(builder_check(import->builder));
    TRY(estimate_stacks(&reader.graph));
    add_tallies(&reader);
    functions_adopt_files(import->builder->profile);
    return NULL;
}

const struct importer gprof_importer = {
    .name = "gprof",
    .summary = "the text of gprof: its flat profile, its call graph or both",
    .sniff = gprof_sniff,
    .read = gprof_read,
};
