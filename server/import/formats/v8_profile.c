#include "import/formats/v8_profile.h"

#include "import/id_tables.h"

/** A node whose closing brace is still to come. */
struct open_node {
    int64_t id, parent, hits, line;
    string_id name, url;
    size_t first_child, first_ticks; // Where its own start in `children` and `ticks`.
    bool has_id, has_parent, in_children;
};

struct node_reader {
    struct v8_profile *profile;
    struct json_reader *json;
    struct builder *builder;
    VEC(struct open_node) open;
    v8_numbers children;
    VEC(struct v8_ticks) ticks;
};

static void read_place(struct node_reader *reader, struct open_node *node, struct slice key,
                       int first_line)
{
    if (slice_is(key, "functionName"))
        node->name = json_read_name(reader->json, reader->builder);
    else if (slice_is(key, "url"))
        node->url = json_read_name(reader->json, reader->builder);
    else if (!slice_is(key, "lineNumber"))
        json_skip(reader->json);
    else if (json_read_integer(reader->json, &node->line) && node->line < INT32_MAX)
        node->line += 1 - first_line;
}

static void read_ticks(struct node_reader *reader)
{
    struct v8_ticks ticks = { 0 };
    json_each_member (key, reader->json) {
        if (slice_is(key, "line"))
            json_read_integer(reader->json, &ticks.line);
        else if (slice_is(key, "ticks"))
            json_read_integer(reader->json, &ticks.count);
        else
            json_skip(reader->json);
    }
    vec_push(&reader->ticks, ticks);
}

static void read_node_member(struct node_reader *reader, struct open_node *node, struct slice key)
{
    struct json_reader *json = reader->json;
    if (slice_is(key, "id")) {
        node->has_id = json_read_integer(json, &node->id);
    } else if (slice_is(key, "callFrame")) {
        json_each_member (inner, json)
            read_place(reader, node, inner, 0);
    } else if (slice_is(key, "hitCount")) {
        json_read_integer(json, &node->hits);
    } else if (slice_is(key, "children")) {
        node->in_children = json_enter_array(json);
    } else if (slice_is(key, "parent")) {
        node->has_parent = json_read_integer(json, &node->parent);
    } else if (slice_is(key, "selfSize")) {
        reader->profile->is_heap = json_read_scaled(json, 1, &node->hits);
    } else if (slice_is(key, "positionTicks")) {
        json_each_item (json)
            read_ticks(reader);
    } else {
        read_place(reader, node, key, 1);
    }
}

static frame_id frame_of(struct builder *builder, const struct open_node *node)
{
    struct slice name = profile_slice(builder->profile, node->name);
    bool is_synthetic = !node->url && slice_starts_with(name, "(");
    if (is_synthetic && slice_is(name, "(root)"))
        return 0;
    struct function_row function = {
        .name = node->name ? node->name : builder_string(builder, SLICE("(anonymous)")),
        .file = node->url,
        .line = node->url ? line_number(node->line) : 0,
        .flags = is_synthetic ? FUNCTION_SYNTHETIC : 0,
    };
    struct frame_row frame = { .file = function.file, .line = function.line };
    frame.function = builder_function(builder, function);
    return builder_frame(builder, frame);
}

static void open_node(struct node_reader *reader)
{
    if (json_enter_object(reader->json))
        vec_push(&reader->open, (struct open_node){ .first_child = reader->children.count,
                                                    .first_ticks = reader->ticks.count });
}

static void close_node(struct node_reader *reader)
{
    struct v8_profile *profile = reader->profile;
    struct open_node node = vec_pop(&reader->open);
    if (!node.has_id)
        node.id = INT64_MIN + (int64_t)profile->nodes.count;
    vec_push(&profile->nodes,
             (struct v8_node){ node.id, node.hits, frame_of(reader->builder, &node) });
    if (node.has_parent)
        vec_push(&profile->links, (struct v8_link){ node.parent, node.id });
    while (reader->children.count > node.first_child)
        vec_push(&profile->links, (struct v8_link){ node.id, vec_pop(&reader->children) });
    while (reader->ticks.count > node.first_ticks) {
        vec_last(&reader->ticks).node = node.id;
        vec_push(&profile->ticks, vec_pop(&reader->ticks));
    }
    if (reader->open.count)
        vec_push(&reader->children, node.id);
}

/** Reads a node and any that are nested in it, without recursion. */
static void read_node(struct node_reader *reader)
{
    struct json_reader *json = reader->json;
    struct slice key;
    int64_t child;
    for (open_node(reader); reader->open.count;) {
        struct open_node *node = &vec_last(&reader->open);
        if (!node->in_children && json_next_member(json, &key))
            read_node_member(reader, node, key);
        else if (!node->in_children)
            close_node(reader);
        else if (!json_next_item(json))
            node->in_children = false;
        else if (json_peek(json) == VALUE_OBJECT)
            open_node(reader);
        else if (json_read_integer(json, &child))
            vec_push(&reader->children, child);
    }
}

static void read_nodes(struct v8_profile *profile, struct json_reader *json,
                       struct builder *builder)
{
    struct node_reader reader = { .profile = profile, .json = json, .builder = builder };
    if (json_peek(json) == VALUE_OBJECT) {
        profile->is_nested = true;
        read_node(&reader);
    } else {
        json_each_item (json)
            read_node(&reader);
    }
    vec_deinit(&reader.open);
    vec_deinit(&reader.children);
    vec_deinit(&reader.ticks);
}

/** Other trace events, and heap profiles, put other things under the same names. */
static void read_numbers(struct json_reader *json, int64_t factor, v8_numbers *numbers)
{
    if (!json_is_next(json, VALUE_ARRAY))
        return;
    json_each_item (json) {
        bool is_record = json_peek(json) == VALUE_OBJECT;
        struct decimal number;
        int64_t value = 0; // What is not a number still keeps its place.
        if (json_try_number(json, &number))
            decimal_times(number, factor, &value);
        if (!is_record && !json->error)
            vec_push(numbers, value);
    }
}

void v8_profile_read_member(struct v8_profile *profile, struct json_reader *json,
                            struct builder *builder, struct slice key)
{
    struct decimal *moment = slice_is(key, "startTime") ? &profile->start
                             : slice_is(key, "endTime") ? &profile->end
                                                        : NULL;
    if (slice_is(key, "nodes") || slice_is(key, "head"))
        read_nodes(profile, json, builder);
    else if (slice_is(key, "samples"))
        read_numbers(json, 1, &profile->samples);
    else if (slice_is(key, "lines"))
        read_numbers(json, 1, &profile->lines);
    else if (slice_is(key, "timeDeltas"))
        read_numbers(json, NS_PER_US, &profile->deltas);
    else if (slice_is(key, "timestamps"))
        read_numbers(json, NS_PER_US, &profile->timestamps);
    else if (moment)
        json_try_number(json, moment);
    else
        json_skip(json);
}

#define MOVE_ITEMS(to, from)                                                                       \
    ({                                                                                             \
        vec_each (moved, from)                                                                     \
            vec_push(to, *moved);                                                                  \
        (from)->count = 0;                                                                         \
    })

void v8_profile_append(struct v8_profile *profile, struct v8_profile *piece)
{
    vec_resize(&profile->lines, profile->samples.count); // Not every piece has them.
    MOVE_ITEMS(&profile->nodes, &piece->nodes);
    MOVE_ITEMS(&profile->links, &piece->links);
    MOVE_ITEMS(&profile->ticks, &piece->ticks);
    MOVE_ITEMS(&profile->samples, &piece->samples);
    MOVE_ITEMS(&profile->lines, &piece->lines);
    MOVE_ITEMS(&profile->deltas, &piece->deltas);
    MOVE_ITEMS(&profile->timestamps, &piece->timestamps);
    if (!profile->start.digits)
        profile->start = piece->start;
    if (piece->end.digits)
        profile->end = piece->end;
    profile->is_nested |= piece->is_nested;
}

void v8_profile_deinit(struct v8_profile *profile)
{
    vec_deinit(&profile->nodes);
    vec_deinit(&profile->links);
    vec_deinit(&profile->ticks);
    vec_deinit(&profile->samples);
    vec_deinit(&profile->lines);
    vec_deinit(&profile->deltas);
    vec_deinit(&profile->timestamps);
    *profile = (struct v8_profile){ 0 };
}

/** Turns the nodes of one profile into stacks. */
struct resolver {
    struct v8_profile *source;
    struct builder *builder;
    struct node_tree tree;
    struct id_map next_ticks; // By node: 1 + where in `ticks` its unused hits start.
};

/** The file says how many of a node's hits fell on each line, but not which, so they go in turn. */
static int64_t take_ticked_line(struct resolver *resolver, int64_t node)
{
    const __auto_type ticks = &resolver->source->ticks;
    uint32_t next = id_map_get(&resolver->next_ticks, (uint64_t)node);
    if (!next || next > ticks->count || ticks->at[next - 1].node != node)
        return 0;
    if (ticks->at[next - 1].count > 1)
        ticks->at[next - 1].count--;
    else
        id_map_set(&resolver->next_ticks, (uint64_t)node, next + 1);
    return ticks->at[next - 1].line;
}

/** The stack of a node, with its innermost frame moved to `line` if that is known. */
static stack_id stack_of(struct resolver *resolver, int64_t node, int64_t line)
{
    struct builder *builder = resolver->builder;
    const struct profile *profile = builder->profile;
    uint32_t row = node_tree_row(&resolver->tree, (uint64_t)node);
    stack_id stack = node_tree_stack(&resolver->tree, builder, row);
    if (!line_number(line) || !profile->frames.file[profile->stacks.frame[stack]])
        return stack;
    frame_id frame = profile->stacks.frame[stack];
    struct frame_row place = { .function = profile->frames.function[frame],
                               .file = profile->frames.file[frame],
                               .line = line_number(line) };
    return builder_stack(builder, profile->stacks.parent[stack], builder_frame(builder, place));
}

static void add_hits(struct resolver *resolver, thread_id thread)
{
    struct builder *builder = resolver->builder;
    metric_id metric = resolver->source->is_heap
                           ? builder_metric(builder, SLICE("bytes"), UNIT_BYTES, BASIS_SCALED)
                           : builder_metric(builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED);
    vec_each (node, &resolver->source->nodes) {
        if (!node->hits)
            continue;
        struct sample_row row = { .stack = stack_of(resolver, node->id, 0), .thread = thread };
        builder_weighted_sample(builder, row, metric, node->hits);
    }
}

static int64_t moment_ns(const struct v8_profile *source, struct decimal moment)
{
    int64_t ns = 0;
    decimal_times(moment, source->is_nested ? NS_PER_SECOND : NS_PER_US, &ns);
    return time_add(ns, 0);
}

static void add_samples(struct resolver *resolver, thread_id thread, struct slice time_name)
{
    const struct v8_profile *source = resolver->source;
    struct builder *builder = resolver->builder;
    size_t count = source->samples.count;
    size_t timed = MAX(source->deltas.count, source->timestamps.count);
    int64_t time = moment_ns(source, source->start), end = moment_ns(source, source->end);
    // Samples with no times of their own are spread evenly.
    int64_t step = !timed && end > time ? (end - time) / (int64_t)count : 0;
    if (timed && timed < count)
        warn_of_count(builder, count - timed, "samples that have no time");

    const struct profile *profile = builder->profile;
    string_id idle = builder_string(builder, SLICE("(idle)"));
    AUTO(vec_deinit) timed_samples samples = { 0 };
    vec_reserve(&samples, count);
    for (size_t i = 0; i < count; i++) {
        if (i < source->timestamps.count)
            time = time_add(source->timestamps.at[i], 0);
        else
            time = time_add(time, i < source->deltas.count ? source->deltas.at[i] : i ? step : 0);
        int64_t node = source->samples.at[i];
        int64_t line = i < source->lines.count ? source->lines.at[i] : 0;
        stack_id stack = stack_of(resolver, node, line ? line : take_ticked_line(resolver, node));
        function_id function = profile->frames.function[profile->stacks.frame[stack]];
        bool waiting = profile->functions.name[function] == idle;
        vec_push(&samples, (struct timed_sample){ time, 1, stack, waiting });
    }
    timed_samples_add(&samples, builder, thread, sampled_metrics_add(builder, time_name), end);
}

void v8_profile_add(struct v8_profile *profile, struct builder *builder, thread_id thread,
                    struct slice time_name)
{
    struct resolver resolver = { .source = profile, .builder = builder };
    vec_each (node, &profile->nodes)
        node_tree_define(&resolver.tree, (uint64_t)node->id, node->frame);
    vec_each (link, &profile->links)
        node_tree_link(&resolver.tree, (uint64_t)link->parent, (uint64_t)link->child);
    vec_deinit(&profile->links);
    for (size_t i = profile->ticks.count; i > 0; i--)
        id_map_set(&resolver.next_ticks, (uint64_t)profile->ticks.at[i - 1].node, (uint32_t)i);

    // Hit counts often disagree with the samples, so they serve only where there are none.
    if (profile->samples.count) {
        vec_deinit(&profile->nodes);
        add_samples(&resolver, thread, time_name);
    } else {
        add_hits(&resolver, thread);
    }
    warn_of_undefined(builder, resolver.tree.faults);
    node_tree_deinit(&resolver.tree);
    id_map_deinit(&resolver.next_ticks);
}
