#include "analysis/copy.h"

#include "fireside/profile/branch_log.h"
#include "fireside/profile/heap.h"

/** One selection on its way into the builder. The arrays say where its rows went; 0 is "not yet".
 */
struct copy {
    struct builder *builder;
    const struct selection *selection;
    const struct profile *from;
    metric_id metrics[PROFILE_MAX_METRICS];
    int64_t factors[PROFILE_MAX_METRICS]; // To reach the new metric's decimals.
    function_id *functions;               // By subject.
    frame_id *frames;
    thread_id *threads;
    bool keeps_times;
};

static string_id copy_string(struct copy *copy, string_id id)
{
    return builder_string(copy->builder, profile_slice(copy->from, id));
}

static module_id copy_module(struct copy *copy, module_id id)
{
    const struct module_table *modules = &copy->from->modules;
    return builder_module(copy->builder, profile_slice(copy->from, modules->path[id]),
                          profile_slice(copy->from, modules->build_id[id]));
}

static function_id copy_function(struct copy *copy, subject_id id)
{
    const struct function_table *functions = &copy->from->functions;
    if (!id || copy->functions[id])
        return copy->functions[id];
    const struct subject *subject = &copy->selection->subjects.at[id];
    bool is_library = id >= functions->count;
    struct function_row row = {
        .name = builder_string(copy->builder, slice_of(subject->name)),
        .module = copy_module(copy, is_library ? id - functions->count : functions->module[id]),
        .file = builder_string(copy->builder, slice_of(subject->file)),
        .line = subject->line,
        .flags = is_library ? 0 : functions->flags[id],
        .signature = is_library ? 0 : copy_string(copy, functions->signature[id]),
    };
    return copy->functions[id] = builder_function(copy->builder, row);
}

static frame_id copy_place(struct copy *copy, frame_id id)
{
    const struct frame_table *frames = &copy->from->frames;
    if (id && !copy->frames[id]) {
        struct frame_row row = {
            copy_function(copy, frames->function[id]), frames->address[id], frames->offset[id],
            copy_string(copy, frames->file[id]),       frames->line[id],    frames->inlined[id]
        };
        copy->frames[id] = builder_frame(copy->builder, row);
    }
    return copy->frames[id];
}

static frame_id copy_frame(struct copy *copy, node_id node)
{
    frame_id id = copy->selection->tree.frame[node];
    subject_id subject = copy->selection->tree.function[node];
    if (subject == copy->from->frames.function[id])
        return copy_place(copy, id);
    // A collapsed library has no place.
    return builder_frame(copy->builder,
                         (struct frame_row){ .function = copy_function(copy, subject) });
}

static process_id copy_process(struct copy *copy, process_id id)
{
    const struct profile *from = copy->from;
    return id ? builder_process(copy->builder, from->processes.pid[id],
                                profile_slice(from, from->processes.name[id]))
              : 0;
}

static thread_id copy_thread(struct copy *copy, thread_id id)
{
    const struct profile *from = copy->from;
    if (!id || copy->threads[id])
        return copy->threads[id];
    process_id process = copy_process(copy, from->threads.process[id]);
    return copy->threads[id] = builder_thread(copy->builder, process, from->threads.tid[id],
                                              profile_slice(from, from->threads.name[id]));
}

static void copy_lifetimes(struct copy *copy)
{
    const struct lifetime_table *lifetimes = &copy->from->lifetimes;
    for (uint32_t i = 0; i < lifetimes->count; i++) {
        process_id process = copy_process(copy, lifetimes->process[i]);
        process_id parent = copy_process(copy, lifetimes->parent[i]);
        builder_lifetime(copy->builder,
                         (struct lifetime_row){ process, parent,
                                                copy_string(copy, lifetimes->command[i]),
                                                lifetimes->start[i], lifetimes->end[i] });
    }
}

static void copy_weights(const struct copy *copy, int64_t *const *from, uint32_t from_row,
                         int64_t **to, uint32_t to_row)
{
    for (metric_id m = 0; m < copy->from->metric_count; m++)
        if (__builtin_mul_overflow(from[m][from_row], copy->factors[m],
                                   &to[copy->metrics[m]][to_row]))
            to[copy->metrics[m]][to_row] = INT64_MAX; // Which validation refuses.
}

static void mark_used(const struct call_tree *tree, node_id node, stack_id *is_used)
{
    for (node_id n = node; n && n != NODE_NONE && !is_used[n]; n = tree->parent[n])
        is_used[n] = true;
}

static void copy_samples(struct copy *copy)
{
    const struct call_tree *tree = &copy->selection->tree;
    const struct sample_table *samples = &copy->from->samples;
    AUTO(free) stack_id *stacks = NEW_ARRAY(stack_id, tree->count); // At first: whether it is used.
    for (uint32_t i = 0; i < samples->count; i++)
        mark_used(tree, selection_node(copy->selection, i), stacks);
    const struct free_table *frees = &copy->from->frees;
    uint32_t free_count = copy->selection->is_plain && copy->keeps_times ? frees->count : 0;
    for (uint32_t i = 0; i < free_count; i++)
        mark_used(tree, frees->stack[i], stacks);
    for (node_id n = 1; n < tree->count; n++)
        if (stacks[n])
            stacks[n] = builder_stack(copy->builder, stacks[tree->parent[n]], copy_frame(copy, n));
    for (uint32_t i = 0; i < samples->count; i++) {
        if (selection_node(copy->selection, i) == NODE_NONE)
            continue;
        struct sample_row row = { stacks[selection_node(copy->selection, i)],
                                  copy_thread(copy, samples->thread[i]),
                                  copy->keeps_times ? samples->time[i] : 0, samples->waiting[i] };
        uint32_t added = builder_sample(copy->builder, row);
        copy_weights(copy, samples->weight, i, copy->builder->profile->samples.weight, added);
        copy->builder->profile->samples.error[added] = samples->error[i];
    }
    for (uint32_t i = 0; i < free_count; i++)
        builder_free(copy->builder,
                     (struct free_row){ stacks[frees->stack[i]],
                                        copy_thread(copy, frees->thread[i]), frees->allocated[i],
                                        frees->freed[i], frees->bytes[i], frees->error[i] });
}

static void copy_call_graph(struct copy *copy)
{
    const struct edge_table *edges = &copy->from->edges;
    const struct tally_table *tallies = &copy->from->tallies;
    struct profile *to = copy->builder->profile;
    for (uint32_t i = 0; i < edges->count; i++) {
        function_id caller = copy_function(copy, edges->caller[i]);
        uint32_t added = builder_edge(copy->builder, caller, copy_function(copy, edges->callee[i]),
                                      edges->calls[i]);
        copy_weights(copy, edges->weight, i, to->edges.weight, added);
    }
    for (uint32_t i = 0; i < tallies->count; i++) {
        uint32_t added = builder_tally(copy->builder, copy_function(copy, tallies->function[i]),
                                       tallies->calls[i]);
        copy_weights(copy, tallies->weight, i, to->tallies.weight, added);
    }
    const struct branch_table *branches = &copy->from->branches;
    for (uint32_t i = 0; i < branches->count; i++) {
        frame_id from = copy_place(copy, branches->from[i]);
        builder_branch(copy->builder,
                       (struct branch_row){ from, copy_place(copy, branches->to[i]),
                                            branches->taken[i], branches->mispredicted[i],
                                            branches->executed[i], branches->loop_entries[i],
                                            branches->loop_trips[i] });
    }
}

static void copy_spans(struct copy *copy)
{
    const struct span_table *spans = &copy->from->spans;
    for (uint32_t i = 0; i < spans->count; i++) {
        if (!copy->selection->keeps_span[i])
            continue;
        string_id name = copy_string(copy, spans->name[i]);
        thread_id thread = copy_thread(copy, spans->thread[i]);
        builder_span(copy->builder,
                     (struct span_row){ name, thread, spans->start[i], spans->duration[i],
                                        spans->kind[i], copy_string(copy, spans->error[i]) });
    }
}

/** `seen` holds what earlier runs of the same program gave already. */
static void copy_code(struct copy *copy, struct map *seen)
{
    const struct source_table *sources = &copy->from->sources;
    const struct instruction_table *code = &copy->from->instructions;
    for (uint32_t i = 0; i < sources->count; i++) {
        string_id file = copy_string(copy, sources->file[i]);
        if (!(*map_slot(seen, (uint64_t)file << 32 | sources->line[i]))++)
            builder_source_line(copy->builder, file, sources->line[i],
                                profile_slice(copy->from, sources->text[i]));
    }
    for (uint32_t i = 0; i < code->count; i++) {
        function_id function = copy->functions[code->function[i]];
        if (!function || (*map_slot(seen, hash_combine(hash_u64(function), code->address[i])))++)
            continue;
        string_id text = copy_string(copy, code->text[i]);
        builder_instruction(copy->builder, (struct instruction_row){
                                               function, code->address[i], text,
                                               copy_string(copy, code->file[i]), code->line[i] });
    }
}

static void copy_selection(struct builder *builder, const struct selection *selection,
                           struct map *seen_code)
{
    const struct profile *from = selection->profile;
    AUTO(free) function_id *functions = NEW_ARRAY(function_id, selection->subjects.count);
    AUTO(free) frame_id *frames = NEW_ARRAY(frame_id, from->frames.count);
    AUTO(free) thread_id *threads = NEW_ARRAY(thread_id, from->threads.count);
    struct copy copy = { builder,
                         selection,
                         from,
                         .functions = functions,
                         .frames = frames,
                         .threads = threads,
                         .keeps_times = builder->profile->has_times };
    for (metric_id m = 0; m < from->metric_count; m++) {
        copy.metrics[m] = profile_find_metric(builder->profile, profile_metric_name(from, m));
        copy.factors[m] = 1;
        for (uint32_t i = from->metrics[m].decimals;
             i < builder->profile->metrics[copy.metrics[m]].decimals; i++)
            copy.factors[m] *= 10;
    }
    copy_samples(&copy);
    // Calls describe the whole run and no part of it, and exact inclusive costs only its own shape.
    if (selection->is_plain || (selection_keeps_all(selection) && !header_flag(from, "estimated")))
        copy_call_graph(&copy);
    copy_spans(&copy);
    copy_lifetimes(&copy);
    copy_code(&copy, seen_code);
}

static struct error *add_metrics(struct builder *builder, const struct profile *from)
{
    struct profile *to = builder->profile;
    for (metric_id m = 0; m < from->metric_count; m++) {
        const char *name = profile_metric_name(from, m), *unit = profile_metric_unit(from, m);
        metric_id id = builder_metric(builder, slice_of(name), unit, from->metrics[m].basis);
        TRY(builder_check(builder));
        if (strcmp(profile_metric_unit(to, id), unit) != 0)
            return error_new(ERROR_USAGE,
                             "the metric '%s' is in %s in one profile and %s in another", name,
                             profile_metric_unit(to, id), unit);
        to->metrics[id].decimals = MAX(to->metrics[id].decimals, from->metrics[m].decimals);
    }
    for (metric_id m = 0; m < from->metric_count; m++)
        if (from->metrics[m].counts != METRIC_NONE)
            to->metrics[profile_find_metric(to, profile_metric_name(from, m))].counts =
                profile_find_metric(to, profile_metric_name(from, from->metrics[m].counts));
    return NULL;
}

static void add_to_header(struct profile *to, const struct profile *from)
{
    // A measure that only some runs have would be the sum of those alone.
    static const struct {
        const char *field;
        bool needs_every_run;
    } sums[] = {
        { "duration_ns", false }, { "lost_samples", false }, { "cut_samples", false },
        { "elapsed_ns", true },   { "cpu_ns", true },
    };
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        int64_t ours = header_integer(to, sums[i].field),
                theirs = header_integer(from, sums[i].field), sum;
        if (sums[i].needs_every_run && !(ours && theirs))
            json_object_del(to->header, sums[i].field);
        else if (!__builtin_add_overflow(ours, theirs, &sum) && sum)
            header_set_integer(to, sums[i].field, sum);
    }
    if (header_integer(from, "peak_rss_bytes") > header_integer(to, "peak_rss_bytes"))
        header_set_integer(to, "peak_rss_bytes", header_integer(from, "peak_rss_bytes"));
    header_set_integer(to, "merged_runs",
                       MIN(header_integer(to, "merged_runs") ?: 1, INT32_MAX) +
                           MIN(header_integer(from, "merged_runs") ?: 1, INT32_MAX));
    static const char *const flags[] = { "estimated", "cut_short" };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (header_flag(from, flags[i]))
            header_set_flag(to, flags[i]);
    // These are true of the sum only if they are of every run.
    static const char *const shared[] = { "command", "commit",      "commit_time",
                                          "host",    "exit_status", "signal" };
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (!json_equal(json_object_get(to->header, shared[i]),
                        json_object_get(from->header, shared[i])))
            json_object_del(to->header, shared[i]);
}

struct error *profile_from_selections(struct selection *const *selections, size_t count,
                                      struct profile **out)
{
    AUTO(builder_destroy) struct builder *builder = builder_create();
    AUTO(map_deinit) struct map seen_code = { 0 };
    struct profile *to = builder->profile;
    const struct profile *first = selections[0]->profile;
    builder->max_depth = builder->max_name_bytes = UINT32_MAX; // They were checked on the way in.
    json_decref(to->header);
    to->header = json_deep_copy(first->header);
    to->has_times = true;
    for (size_t i = 0; i < count; i++) {
        TRY(add_metrics(builder, selections[i]->profile));
        to->has_times &= selections[i]->profile->has_times;
        if (i)
            add_to_header(to, selections[i]->profile);
    }
    to->default_metric = profile_find_metric(to, profile_metric_name(first, selections[0]->metric));
    for (size_t i = 0; i < count; i++)
        copy_selection(builder, selections[i], &seen_code);
    const struct memory_table *memory = &first->memory;
    for (uint32_t i = 0; count == 1 && selections[0]->is_plain && i < memory->count; i++)
        builder_memory(builder, memory->time[i], memory->heap[i], memory->resident[i]);
    return builder_finish(builder, out);
}
