// Callgrind's format, for KCachegrind and callgrind_annotate: each function's own cost by line, and
// the inclusive cost of its calls. Every metric is an event.
#include <ctype.h>

#include "export/export.h"
#include "fireside/base/escape.h"
#include "fireside/base/map.h"
#include "fireside/profile/header.h"

/** The cost of one line of a function: its own, or that of a call made there. */
struct entry {
    function_id function, callee; // Callee 0 is the line's own cost.
    string_id file;
    uint32_t line;
    size_t costs; // Where they start in the writer's `costs`, one for each metric.
};

enum name_kind { NAME_OBJECT, NAME_FILE, NAME_FUNCTION, NAME_KIND_COUNT };

struct writer {
    const struct profile *profile;
    struct sink *sink;
    metric_id order[PROFILE_MAX_METRICS]; // Of the events.
    VEC(struct entry) entries;
    VEC(int64_t) costs;
    struct map entry_of; // By frame (or function, with no line) and callee; plus one.
    struct map calls;    // By caller and callee, where the profile counted them.
    string_id *file_of;  // For each function.
    struct map defined[NAME_KIND_COUNT]; // A name is spelled once, and then goes by its number.
};

static uint64_t pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/** The entry's costs. A frame of 0 stands for `function` with no line. */
static int64_t *costs_at(struct writer *writer, function_id function, frame_id frame,
                         function_id callee)
{
    const struct frame_table *frames = &writer->profile->frames;
    uint32_t line = frames->line[frame];
    uint32_t location = line ? writer->profile->functions.count + frame : function;
    uint64_t *slot = map_slot(&writer->entry_of, pair(location, callee));
    if (!*slot) {
        string_id file =
            line && frames->file[frame] ? frames->file[frame] : writer->file_of[function];
        vec_push(&writer->entries,
                 (struct entry){ function, callee, file, line, writer->costs.count });
        vec_resize(&writer->costs, writer->costs.count + writer->profile->metric_count);
        *slot = writer->entries.count;
    }
    return writer->costs.at + writer->entries.at[*slot - 1].costs;
}

/**
 * Readers add up a function's incoming calls for its total, so only the outermost of a recursion
 * carries a cost. This marks the others. The caller frees it.
 */
static bool *find_recursive_stacks(const struct profile *profile)
{
    const struct stack_table *stacks = &profile->stacks;
    bool *is_recursive = NEW_ARRAY(bool, stacks->count);
    AUTO(free) stack_id *open_until = NEW_ARRAY(stack_id, profile->functions.count);
    for (stack_id stack = 1; stack < stacks->count; stack++) {
        stack_id *until = &open_until[stacks->function[stack]];
        is_recursive[stack] = stack < *until;
        *until = MAX(*until, stacks->end[stack]);
    }
    return is_recursive;
}

static void add_stacks(struct writer *writer, metric_id metric, const bool *is_recursive,
                       bool with_calls)
{
    const struct profile *profile = writer->profile;
    const struct stack_table *stacks = &profile->stacks;
    AUTO(free) int64_t *weights = export_whole_weights(profile, metric, 0);
    AUTO(free) int64_t *cost = NEW_ARRAY(int64_t, stacks->count);
    for (uint32_t row = 0; row < profile->samples.count; row++)
        cost[profile->samples.stack[row]] += weights[row];
    for (stack_id stack = 0; stack < stacks->count; stack++)
        if (cost[stack])
            costs_at(writer, stacks->function[stack], stacks->frame[stack], 0)[metric] +=
                cost[stack];
    for (stack_id stack = stacks->count - 1; with_calls && stack > 0; stack--) {
        stack_id parent = stacks->parent[stack];
        cost[parent] += cost[stack];
        if (cost[stack] && parent && stacks->function[stack])
            costs_at(writer, stacks->function[parent], stacks->frame[parent],
                     stacks->function[stack])[metric] += is_recursive[stack] ? 0 : cost[stack];
    }
}

/** A call-graph profile has exact edges, which beat those of its estimated stacks. */
static void add_edges(struct writer *writer, bool with_costs)
{
    const struct profile *profile = writer->profile;
    const struct edge_table *edges = &profile->edges;
    AUTO(map_deinit) struct map sampled = { 0 };
    vec_each (entry, &writer->entries)
        *map_slot(&sampled, pair(entry->function, entry->callee)) = 1;
    for (uint32_t row = 0; row < edges->count; row++) {
        uint64_t key = pair(edges->caller[row], edges->callee[row]);
        if (!edges->caller[row] || !edges->callee[row])
            continue;
        *map_slot(&writer->calls, key) += (uint64_t)edges->calls[row];
        if (map_find(&sampled, key))
            continue;
        int64_t *costs = costs_at(writer, edges->caller[row], 0, edges->callee[row]);
        for (metric_id metric = 0; with_costs && metric < profile->metric_count; metric++)
            costs[metric] =
                MIN(PROFILE_MAX_VALUE, costs[metric] + edges->weight[metric][row] /
                                                           export_unit_weight(profile, metric));
    }
}

static void find_files(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    writer->file_of =
        mem_copy(profile->functions.file, profile->functions.count, sizeof(string_id));
    for (frame_id frame = 1; frame < profile->frames.count; frame++)
        if (!writer->file_of[profile->frames.function[frame]])
            writer->file_of[profile->frames.function[frame]] = profile->frames.file[frame];
}

static void gather(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    find_files(writer);
    bool has_exact_edges = header_flag(profile, "estimated") && profile->edges.count;
    AUTO(free) bool *is_recursive = find_recursive_stacks(profile);
    for (metric_id metric = 0; metric < profile->metric_count; metric++)
        add_stacks(writer, metric, is_recursive, !has_exact_edges);
    add_edges(writer, has_exact_edges);
}

static void write_name(struct writer *writer, const char *key, enum name_kind kind, string_id name)
{
    sink_printf(writer->sink, "%s=(%u)", key, name + 1);
    if (!(*map_slot(&writer->defined[kind], name))++) {
        const char *unknown = kind == NAME_FUNCTION ? "[no stack]" : "???";
        sink_char(writer->sink, ' ');
        escape_terminal(writer->sink, name ? profile_text(writer->profile, name) : unknown);
    }
    sink_char(writer->sink, '\n');
}

static string_id object_of(const struct writer *writer, function_id function)
{
    return writer->profile->modules.path[writer->profile->functions.module[function]];
}

static void write_costs(const struct writer *writer, const int64_t *costs)
{
    for (metric_id i = 0; i < writer->profile->metric_count; i++) {
        sink_char(writer->sink, ' ');
        sink_int(writer->sink, costs[writer->order[i]]);
    }
    sink_char(writer->sink, '\n');
}

static int by_location(const void *a, const void *b)
{
    const struct entry *x = a, *y = b;
    uint64_t x_call = pair(x->function, x->callee), y_call = pair(y->function, y->callee);
    return x_call != y_call ? COMPARE(x_call, y_call)
                            : COMPARE(pair(x->file, x->line), pair(y->file, y->line));
}

/** Frames at several addresses may share a line. */
static void merge_entries(struct writer *writer)
{
    vec_sort(&writer->entries, by_location);
    size_t kept = 0;
    vec_each (entry, &writer->entries) {
        const struct entry *last = kept ? &writer->entries.at[kept - 1] : NULL;
        bool is_same_call = last && last->function == entry->function && entry->callee &&
                            last->callee == entry->callee;
        // A count is known only for the pair of functions, so it cannot be split between lines.
        bool is_counted =
            is_same_call && map_find(&writer->calls, pair(entry->function, entry->callee));
        if (!last || (by_location(last, entry) != 0 && !is_counted)) {
            writer->entries.at[kept++] = *entry;
            continue;
        }
        for (metric_id metric = 0; metric < writer->profile->metric_count; metric++)
            writer->costs.at[last->costs + metric] += writer->costs.at[entry->costs + metric];
    }
    writer->entries.count = kept;
}

static void write_call(struct writer *writer, const struct entry *entry)
{
    // Only what differs is given: callgrind_annotate shortens the paths of "fl" but not of "cfi".
    if (object_of(writer, entry->callee) != object_of(writer, entry->function))
        write_name(writer, "cob", NAME_OBJECT, object_of(writer, entry->callee));
    if (writer->file_of[entry->callee] != entry->file)
        write_name(writer, "cfi", NAME_FILE, writer->file_of[entry->callee]);
    write_name(writer, "cfn", NAME_FUNCTION, writer->profile->functions.name[entry->callee]);
    // callgrind_annotate takes what follows "calls=0" for the caller's own cost.
    const uint64_t *calls = map_find(&writer->calls, pair(entry->function, entry->callee));
    sink_text(writer->sink, "calls=");
    sink_int(writer->sink, calls && *calls ? (int64_t)MIN(*calls, (uint64_t)PROFILE_MAX_VALUE) : 1);
    sink_printf(writer->sink, " %u\n", writer->profile->functions.line[entry->callee]);
}

static void write_entries(struct writer *writer)
{
    string_id file = 0;
    vec_each (entry, &writer->entries) {
        if (entry == writer->entries.at || entry[-1].function != entry->function) {
            sink_char(writer->sink, '\n');
            file = writer->file_of[entry->function];
            write_name(writer, "ob", NAME_OBJECT, object_of(writer, entry->function));
            write_name(writer, "fl", NAME_FILE, file);
            write_name(writer, "fn", NAME_FUNCTION,
                       writer->profile->functions.name[entry->function]);
        }
        if (entry->file != file)
            write_name(writer, "fi", NAME_FILE, file = entry->file);
        if (entry->callee)
            write_call(writer, entry);
        sink_int(writer->sink, entry->line);
        write_costs(writer, writer->costs.at + entry->costs);
    }
}

/** An event's name is one word. */
static void write_event_name(const struct writer *writer, metric_id metric)
{
    for (const char *next = profile_metric_name(writer->profile, metric); *next; next++)
        sink_char(writer->sink, isalnum((unsigned char)*next) || *next == '-' ? *next : '_');
}

static void write_header(const struct writer *writer, const char *name)
{
    const struct profile *profile = writer->profile;
    struct sink *sink = writer->sink;
    sink_text(sink, "# callgrind format\nversion: 1\ncreator: fireside\ncmd: ");
    escape_terminal(sink, name);
    sink_text(sink, writer->calls.count ? "\n" : "\ndesc: Calls: not counted\n");
    sink_text(sink, "positions: line\n");
    for (metric_id i = 0; i < profile->metric_count; i++) {
        sink_text(sink, "event: ");
        write_event_name(writer, writer->order[i]);
        sink_text(sink, " : ");
        escape_terminal(sink, profile_metric_name(profile, writer->order[i]));
        sink_text(sink, " (");
        escape_terminal(sink, profile_metric_unit(profile, writer->order[i]));
        sink_text(sink, ")\n");
    }
    sink_text(sink, "events:");
    for (metric_id i = 0; i < profile->metric_count; i++) {
        sink_char(sink, ' ');
        write_event_name(writer, writer->order[i]);
    }
    int64_t totals[PROFILE_MAX_METRICS] = { 0 };
    vec_each (entry, &writer->entries)
        for (metric_id metric = 0; !entry->callee && metric < profile->metric_count; metric++)
            totals[metric] += writer->costs.at[entry->costs + metric];
    sink_text(sink, "\nsummary:");
    write_costs(writer, totals);
}

static void writer_deinit(struct writer *writer)
{
    vec_deinit(&writer->entries);
    vec_deinit(&writer->costs);
    map_deinit(&writer->entry_of);
    map_deinit(&writer->calls);
    free(writer->file_of);
    for (size_t kind = 0; kind < NAME_KIND_COUNT; kind++)
        map_deinit(&writer->defined[kind]);
}

static struct error *callgrind_write(const struct selection *selection,
                                     const struct export_options *options, struct sink *sink)
{
    AUTO(profile_release) struct profile *profile = NULL;
    metric_id chosen;
    TRY(export_materialise(selection, &profile, &chosen));
    struct writer writer = { .profile = profile, .sink = sink };
    for (metric_id i = 0; i < profile->metric_count; i++) // Readers sort by the first event.
        writer.order[i] = i ? i - (i <= chosen) : chosen;
    gather(&writer);
    merge_entries(&writer);
    AUTO(free) char *name = export_profile_name(profile, options);
    write_header(&writer, name);
    write_entries(&writer);
    writer_deinit(&writer);
    return NULL;
}

const struct exporter callgrind_exporter = {
    .name = "callgrind",
    .extensions = ".callgrind callgrind.",
    .media_type = "text/plain; charset=utf-8",
    .knows_estimates = true,
    .write = callgrind_write,
};
