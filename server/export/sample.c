// The text that macOS's `sample` prints: a header, a call graph for each thread, two summaries and
// the binary images.
#include <inttypes.h>
#include <time.h>

#include "analysis/views/timeline.h"
#include "export/export.h"
#include "export/sample_tree.h"
#include "fireside/base/escape.h"
#include "fireside/base/units.h"
#include "fireside/profile/header.h"

enum { LEAST_SUMMARISED = 5 };

struct printer {
    const struct profile *profile;
    const struct export_options *options;
    const struct sample_tree *tree;
    struct sink *sink;
};

static void write_field(struct sink *sink, const char *name, const char *value)
{
    if (!*value)
        return;
    sink_printf(sink, "%-17s", name);
    escape_terminal(sink, value);
    sink_char(sink, '\n');
}

static void write_date(const struct printer *printer)
{
    struct tm start = { 0 };
    char text[64] = "";
    if (strptime(header_text(printer->profile, "start"), "%Y-%m-%dT%H:%M:%S", &start))
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S.000 +0000", &start);
    write_field(printer->sink, "Date/Time:", text);
}

static void write_header(const struct printer *printer, module_id program, int64_t interval_ns)
{
    const struct profile *profile = printer->profile;
    struct sink *sink = printer->sink;
    process_id process = profile->processes.count > 1;
    const char *path = profile_text(profile, profile->modules.path[program]);
    AUTO(free) char *fallback = export_profile_name(profile, printer->options);
    const char *name = profile_text(profile, profile->processes.name[process]);
    name = *name ? name : *path ? path_basename(path) : fallback;
    int64_t pid = profile->processes.pid[process];

    sink_text(sink, "Analysis of sampling ");
    escape_terminal(sink, name);
    sink_printf(sink, " (pid %" PRId64 ") every %.7g millisecond%s\n", pid,
                (double)interval_ns / NS_PER_MS, interval_ns == NS_PER_MS ? "" : "s");
    AUTO(free) char *process_text = mem_format("%s [%" PRId64 "]", name, pid);
    write_field(sink, "Process:", process_text);
    write_field(sink, "Path:", path);
    write_field(sink, "Identifier:", name);
    sink_char(sink, '\n');
    write_date(printer);
    write_field(sink, "OS Version:", header_text(profile, "os"));
    write_field(sink, "Report Version:", "7");
    write_field(sink, "Analysis Tool:", "fireside");
    sink_text(sink, "----\n\n");
}

static void write_function(const struct printer *printer, function_id function)
{
    const struct profile *profile = printer->profile;
    const char *name = profile_function_name(profile, function);
    module_id module = profile->functions.module[function];
    escape_terminal(printer->sink, *name ? name : "???");
    if (!module)
        return;
    sink_text(printer->sink, "  (in ");
    escape_terminal(printer->sink,
                    path_basename(profile_text(profile, profile->modules.path[module])));
    sink_char(printer->sink, ')');
}

/** As "main  (in app) + 731,744,...  [0x1a2b,0x1a38,...]  main.c:12". */
static void write_location(const struct printer *printer, const struct sample_location *location)
{
    const struct frame_table *frames = &printer->profile->frames;
    struct sink *sink = printer->sink;
    frame_id first = location->first, second = location->second;
    write_function(printer, frames->function[first]);
    if (!printer->profile->functions.module[frames->function[first]]) {
        if (!frames->address[first] && !frames->line[first])
            return;
        sink_text(sink, "  (in <unknown binary>)");
    }
    const char *more = location->has_more ? ",..." : "";
    sink_printf(sink, " + %u", frames->offset[first]);
    if (second)
        sink_printf(sink, ",%u%s", frames->offset[second], more);
    sink_printf(sink, "  [0x%" PRIx64, frames->address[first]);
    if (second)
        sink_printf(sink, ",0x%" PRIx64 "%s", frames->address[second], more);
    sink_char(sink, ']');
    if (frames->line[first] && frames->file[first]) {
        const char *file = profile_text(printer->profile, frames->file[first]);
        sink_text(sink, "  ");
        escape_terminal(sink, printer->options->full_paths ? file : path_basename(file));
        sink_printf(sink, ":%u", frames->line[first]);
    }
}

static void write_thread(const struct printer *printer, thread_id thread)
{
    const char *name = profile_text(printer->profile, printer->profile->threads.name[thread]);
    if (!slice_starts_with(slice_of(name), "Thread_"))
        sink_printf(printer->sink, "Thread_%" PRId64 "%s", printer->profile->threads.tid[thread],
                    *name ? ": " : "");
    escape_terminal(printer->sink, name);
}

struct step {
    path_id path;
    size_t indent_length;
    uint32_t marks; // How many of the levels above it draw a line to a later sibling.
    bool is_followed;
};
typedef VEC(struct step) steps;

static int lightest_first(const void *a, const void *b, void *context)
{
    const struct sample_location *locations = context;
    path_id x = ((const struct step *)a)->path, y = ((const struct step *)b)->path;
    return locations[x].total != locations[y].total
               ? COMPARE(locations[x].total, locations[y].total)
               : COMPARE(y, x);
}

static void push_children(const struct printer *printer, steps *pending, struct step child)
{
    const struct path *paths = printer->tree->paths.paths.at;
    size_t first = pending->count;
    child.is_followed = true;
    for (child.path = paths[child.path].first_child; child.path;
         child.path = paths[child.path].next_sibling)
        vec_push(pending, child);
    if (pending->count == first)
        return;
    qsort_r(pending->at + first, pending->count - first, sizeof child, lightest_first,
            printer->tree->locations.at);
    pending->at[first].is_followed = false;
}

static void write_call_graph(const struct printer *printer)
{
    sink_text(printer->sink, "Call graph:\n");
    AUTO(sink_deinit) struct sink indent = { 0 };
    sink_text(&indent, "    ");
    AUTO(vec_deinit) steps pending = { 0 };
    push_children(printer, &pending, (struct step){ .indent_length = indent.length });
    while (pending.count) {
        struct step step = vec_pop(&pending);
        const struct path *path = &printer->tree->paths.paths.at[step.path];
        const struct sample_location *location = &printer->tree->locations.at[step.path];
        indent.length = step.indent_length;
        sink_slice(printer->sink, sink_contents(&indent));
        sink_printf(printer->sink, "%" PRId64 " ", location->total);
        if (path->parent)
            write_location(printer, location);
        else
            write_thread(printer, path->key);
        sink_char(printer->sink, '\n');
        sink_char(&indent, step.is_followed ? "+!:|"[step.marks++ % 4] : ' ');
        sink_char(&indent, ' ');
        step.indent_length = indent.length;
        push_children(printer, &pending, step);
    }
}

struct tally {
    uint32_t id;
    int64_t count;
};
typedef VEC(struct tally) tallies;

static int largest_first(const void *a, const void *b)
{
    const struct tally *x = a, *y = b;
    return x->count != y->count ? COMPARE(y->count, x->count) : COMPARE(x->id, y->id);
}

static void rank(const int64_t *counts, uint32_t count, tallies *out)
{
    for (uint32_t id = 1; id < count; id++)
        if (counts[id] >= LEAST_SUMMARISED)
            vec_push(out, (struct tally){ id, counts[id] });
    vec_sort(out, largest_first);
}

/** The first counts the rows of the call graph that a frame has, and the second counts samples. */
static void write_summaries(const struct printer *printer)
{
    const struct profile *profile = printer->profile;
    struct sink *sink = printer->sink;
    AUTO(free) int64_t *rows = NEW_ARRAY(int64_t, profile->frames.count);
    AUTO(free) int64_t *self = NEW_ARRAY(int64_t, profile->functions.count);
    for (path_id path = 1; path < printer->tree->locations.count; path++) {
        frame_id frame = printer->tree->locations.at[path].first;
        rows[frame]++;
        self[profile->frames.function[frame]] += printer->tree->paths.paths.at[path].self;
    }
    AUTO(vec_deinit) tallies frames = { 0 };
    rank(rows, profile->frames.count, &frames);
    sink_text(sink, "\nTotal number in stack (recursive counted multiple, when >=5):\n");
    vec_each (frame, &frames) {
        sink_printf(sink, "        %" PRId64 "       ", frame->count);
        write_location(printer, &(struct sample_location){ .first = frame->id });
        sink_char(sink, '\n');
    }
    AUTO(vec_deinit) tallies functions = { 0 };
    rank(self, profile->functions.count, &functions);
    sink_text(sink, "\nSort by top of stack, same collapsed (when >= 5):\n");
    vec_each (function, &functions) {
        sink_text(sink, "        ");
        write_function(printer, function->id);
        sink_printf(sink, "        %" PRId64 "\n", function->count);
    }
}

/** A profile knows only the addresses that it saw, so those bound each image. */
static void write_images(const struct printer *printer, module_id program)
{
    const struct profile *profile = printer->profile;
    struct sink *sink = printer->sink;
    AUTO(free) uint64_t *lowest = NEW_ARRAY(uint64_t, profile->modules.count);
    AUTO(free) uint64_t *highest = NEW_ARRAY(uint64_t, profile->modules.count);
    for (frame_id frame = 1; frame < profile->frames.count; frame++) {
        module_id module = profile->functions.module[profile->frames.function[frame]];
        uint64_t address = profile->frames.address[frame];
        lowest[module] = highest[module] ? MIN(lowest[module], address) : address;
        highest[module] = MAX(highest[module], address);
    }
    sink_text(sink, "\nBinary Images:\n");
    for (module_id module = 1; module < profile->modules.count; module++) {
        const char *path = profile_text(profile, profile->modules.path[module]);
        AUTO(free) char *low = mem_format("0x%" PRIx64, lowest[module]);
        AUTO(free) char *high = mem_format("0x%" PRIx64, highest[module]);
        sink_printf(sink, "%18s - %18s %c", low, high, module == program ? '+' : ' ');
        escape_terminal(sink, path_basename(path));
        sink_text(sink, " (0) <");
        string_id build_id = profile->modules.build_id[module];
        escape_terminal(sink, build_id ? profile_text(profile, build_id) : "0");
        sink_text(sink, "> ");
        escape_terminal(sink, path);
        sink_char(sink, '\n');
    }
}

/** The format counts samples, so time with no known interval is cut into enough of them. */
static int64_t choose_interval(const struct profile *profile, metric_id metric, bool is_time)
{
    int64_t interval = profile_interval_ns(profile);
    if (interval)
        return interval;
    int64_t total_ns = profile_metric_total(profile, metric) / export_unit_weight(profile, metric);
    return is_time && total_ns < NS_PER_SECOND ? NS_PER_US : NS_PER_MS;
}

static struct error *sample_write(const struct selection *selection,
                                  const struct export_options *options, struct sink *sink)
{
    AUTO(profile_release) struct profile *profile = NULL;
    metric_id metric;
    TRY(export_materialise(selection, &profile, &metric));
    bool is_time = strcmp(profile_metric_unit(profile, metric), UNIT_NANOSECONDS) == 0;
    int64_t interval = choose_interval(profile, metric, is_time), unit = 0;
    if (is_time && __builtin_mul_overflow(interval, export_unit_weight(profile, metric), &unit))
        unit = PROFILE_MAX_VALUE;
    AUTO(free) int64_t *counts =
        export_whole_weights(profile, metric, MIN(unit, PROFILE_MAX_VALUE));
    AUTO(sample_tree_deinit) struct sample_tree tree;
    sample_tree_init(&tree, profile, counts);

    struct printer printer = { profile, options, &tree, sink };
    module_id program = export_program_module(profile);
    write_header(&printer, program, interval);
    write_call_graph(&printer);
    write_summaries(&printer);
    write_images(&printer, program);
    return NULL;
}

const struct exporter sample_exporter = {
    .name = "sample",
    .extensions = ".sample.txt .sample",
    .media_type = "text/plain; charset=utf-8",
    .prefers_samples = true,
    .write = sample_write,
};
