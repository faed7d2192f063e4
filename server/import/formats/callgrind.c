// The callgrind format, as written by valgrind's callgrind and cachegrind, Xdebug and others:
//   fn=(2) parse      the function whose costs follow; later, "fn=(2)" alone means the same
//   16 20 4           a position and its self costs
//   cfn=(3) read
//   calls=5 40        calls, and the position they go to
//   +1 400 90         the position they come from, and their inclusive costs
//   jcnd=9/10 +4      a jump that was taken 9 times in 10, and the position it goes to
#include "fireside/base/units.h"
#include "import/estimate.h"
#include "import/formats/callgrind_header.h"
#include "import/formats/callgrind_jumps.h"
#include "import/text.h"

enum name_table { OBJECTS, FILES, FUNCTIONS, NAME_TABLE_COUNT };

/** A function's name, and whether it had callgrind's mark of recursion, as "fib'2" has. */
struct function_name {
    string_id name;
    bool is_recursive;
};

struct callgrind {
    struct import *import;
    struct callgrind_header header;
    struct call_graph graph;
    struct map names[NAME_TABLE_COUNT]; // From a number to its string.
    struct map defined;                 // The nodes that had an "fn=" line.
    bool has_data;
    bool lacks_costs; // No cost line has followed the last "key=value".

    module_id object, callee_object;
    string_id function_file, file, callee_file;
    bool has_function_file, has_callee_object, has_callee_file;
    uint32_t node;
    struct function_name callee;
    uint64_t position[CALLGRIND_MAX_POSITIONS];
    bool expects_call_cost;
    int64_t calls;
    uint32_t callee_line;

    callgrind_jumps jumps;
    struct callgrind_jump
        jump; // Its `to` is set while it waits for the position that it comes from.
    string_id jump_file, jump_function; // 0 for the current ones.
};

static enum confidence callgrind_sniff(struct slice head)
{
    if (text_has_line(head, "# callgrind format"))
        return CONFIDENCE_CERTAIN;
    if (!text_has_line(head, "events:"))
        return text_has_line(head, "creator: callgrind-") ? CONFIDENCE_CERTAIN : CONFIDENCE_NONE;
    if (text_has_line(head, "fn=") || text_has_line(head, "creator: callgrind-") ||
        text_has_line(head, "creator: xdebug") || text_has_line(head, "desc: I1 cache:"))
        return CONFIDENCE_CERTAIN;
    bool has_more = text_has_line(head, "summary:") || text_has_line(head, "positions:") ||
                    text_has_line(head, "cmd:") || text_has_line(head, "creator:");
    return has_more ? CONFIDENCE_LIKELY : CONFIDENCE_NONE;
}

/** "(7) name" defines a number, "(7)" refers to it, and "(below main)" is just a name. */
static string_id read_name(struct callgrind *reader, enum name_table table, struct slice text)
{
    struct builder *builder = reader->import->builder;
    struct slice rest = text = slice_trim(text);
    uint64_t number;
    bool is_numbered = slice_take_prefix(&rest, "(") && slice_take_decimal(&rest, &number) &&
                       slice_take_prefix(&rest, ")");
    if (is_numbered && !rest.length) {
        const uint64_t *known = map_find(&reader->names[table], number);
        return known ? (string_id)*known : table == FUNCTIONS ? builder_string(builder, text) : 0;
    }
    struct slice name = is_numbered ? slice_trim_start(rest) : text;
    string_id id = table != FUNCTIONS && slice_is(name, "???") ? 0 : builder_string(builder, name);
    if (is_numbered)
        *map_slot(&reader->names[table], number) = id;
    return id;
}

static module_id read_object(struct callgrind *reader, struct slice text)
{
    struct builder *builder = reader->import->builder;
    string_id id = read_name(reader, OBJECTS, text);
    AUTO(free) char *path = mem_strdup(profile_text(builder->profile, id));
    return builder_module(builder, slice_of(path), SLICE(""));
}

static struct function_name read_function(struct callgrind *reader, struct slice text)
{
    struct builder *builder = reader->import->builder;
    string_id id = read_name(reader, FUNCTIONS, text) ?: builder_string(builder, SLICE("???"));
    struct slice name = profile_slice(builder->profile, id);
    // With --separate-callers, "odd'2'even'main" is a function of its own, and may call itself.
    if (slice_find(name, "'2'"))
        reader->header.marks_recursion = false;
    size_t length = name.length;
    while (length && char_is_digit(name.at[length - 1]))
        length--;
    if (length < 2 || length == name.length || name.at[length - 1] != '\'')
        return (struct function_name){ id, false };
    AUTO(free) char *plain = mem_strndup(name.at, length - 1);
    return (struct function_name){ builder_string(builder, slice_of(plain)), true };
}

/** Positions are absolute, or relative to the last cost line's: "+4", "-2", "*". */
static bool take_positions(const struct callgrind *reader, struct slice *text, uint64_t *out)
{
    for (size_t i = 0; i < reader->header.position_count; i++) {
        struct slice word = slice_take_word(text);
        uint64_t value = 0;
        bool is_same = slice_take_prefix(&word, "*");
        bool is_forward = !is_same && slice_take_prefix(&word, "+");
        bool is_back = !is_same && !is_forward && slice_take_prefix(&word, "-");
        bool is_hex = slice_starts_with(word, "0x");
        if ((!is_same && !(is_hex ? slice_take_hex : slice_take_decimal)(&word, &value)) ||
            word.length)
            return false;
        out[i] = is_back                 ? reader->position[i] - value
                 : is_forward || is_same ? reader->position[i] + value
                                         : value;
    }
    return true;
}

static uint32_t line_of(const struct callgrind *reader, const uint64_t *position)
{
    size_t column = reader->header.line_position;
    return column < CALLGRIND_MAX_POSITIONS && position[column] <= UINT32_MAX
               ? (uint32_t)position[column]
               : 0;
}

static bool parse_cost(struct slice word, int64_t factor, int64_t *cost)
{
    struct decimal number = { 0 };
    bool is_negative = slice_take_prefix(&word, "-");
    if (slice_starts_with(word, "0x")) {
        if (!slice_take_hex(&word, &number.digits) || word.length ||
            number.digits > PROFILE_MAX_VALUE)
            return false;
    } else if (!slice_is(word, ".") && !text_to_decimal(word, COMMA_IS_DECIMAL, &number)) {
        return false;
    }
    *cost = (int64_t)number.digits;
    if ((number.exponent || factor != 1) && !decimal_to_weight(number, factor, cost))
        return false;
    *cost = is_negative ? -*cost : *cost;
    return true;
}

static uint32_t take_call(struct callgrind *reader, uint32_t site)
{
    struct call_graph *graph = &reader->graph;
    uint32_t target =
        call_graph_node(graph, reader->callee.name,
                        reader->has_callee_object ? reader->callee_object : reader->object,
                        reader->has_callee_file ? reader->callee_file : reader->file);
    if (!graph->nodes.at[target].line)
        graph->nodes.at[target].line = reader->callee_line;
    uint32_t arc = call_graph_arc(graph, site, target, reader->callee.is_recursive);
    if (!reader->header.lacks_calls)
        graph->arcs.at[arc].calls = cost_sum(graph->arcs.at[arc].calls, reader->calls);
    reader->has_callee_object = reader->has_callee_file = false;
    return arc;
}

static uint32_t site_at(struct callgrind *reader, uint32_t node, string_id file,
                        const uint64_t *position)
{
    return call_graph_site(
        &reader->graph, (struct call_site){ .node = node,
                                            .file = file,
                                            .line = line_of(reader, position),
                                            .address = position[reader->header.address_position] });
}

static void read_costs(struct callgrind *reader, struct slice line)
{
    const struct callgrind_header *header = &reader->header;
    bool is_call = reader->expects_call_cost;
    struct callgrind_jump jump = reader->jump;
    reader->jump.to = 0;
    reader->expects_call_cost = reader->lacks_costs = reader->header.is_closed = false;
    // Valgrind ends every line, so this one was cut, perhaps inside a number.
    if (header->is_from_valgrind && input_line_is_unterminated(reader->import->input))
        return;
    uint64_t position[CALLGRIND_MAX_POSITIONS + 1] = { 0 };
    int64_t costs[PROFILE_MAX_METRICS];
    size_t count = 0;
    bool is_read = take_positions(reader, &line, position);
    if (is_read)
        memcpy(reader->position, position, sizeof reader->position);
    for (; is_read && line.length && count < header->event_count; count++)
        is_read = parse_cost(slice_take_word(&line), header->events[count].factor, &costs[count]);
    if (!is_read || !reader->node || !header->event_count || line.length) {
        import_skip_line(reader->import, "%s",
                         !is_read               ? "expected a position and costs"
                         : !header->event_count ? "costs come before any 'events:' line"
                         : !reader->node        ? "costs come before any 'fn=' line"
                                                : "there are more costs than events");
        return;
    }
    if (!count && !is_call && !jump.to)
        return;
    uint32_t site = site_at(reader, reader->node, reader->file, position),
             row = is_call ? take_call(reader, site) : site;
    jump.from = site;
    if (jump.to)
        vec_push(&reader->jumps, jump);
    for (size_t i = 0; i < count; i++)
        cost_column_add(
            &(is_call ? reader->graph.inclusive : reader->graph.self)[header->events[i].metric],
            row, costs[i]);
}

static void read_calls(struct callgrind *reader, struct slice text)
{
    uint64_t target[CALLGRIND_MAX_POSITIONS];
    reader->expects_call_cost = true;
    reader->calls = 0;
    if (!text_to_count(slice_take_word(&text), &reader->calls))
        import_skip_line(reader->import, "expected a number of calls");
    reader->callee_line = take_positions(reader, &text, target) ? line_of(reader, target) : 0;
    if (!reader->callee.name)
        reader->callee = read_function(reader, SLICE("???"));
}

static void read_jump(struct callgrind *reader, struct slice text, bool is_conditional)
{
    uint64_t target[CALLGRIND_MAX_POSITIONS + 1] = { 0 };
    string_id file = reader->jump_file ?: reader->file, function = reader->jump_function;
    reader->jump_file = reader->jump_function = 0;
    if (!reader->node || !callgrind_take_jump_counts(&text, is_conditional, &reader->jump) ||
        !take_positions(reader, &text, target)) {
        import_skip_line(reader->import, "expected the counts and the target of a function's jump");
        return;
    }
    bool leaves = function && function != reader->graph.nodes.at[reader->node].name;
    uint32_t node =
        leaves ? call_graph_node(&reader->graph, function, reader->object, file) : reader->node;
    reader->jump.to = site_at(reader, node, file, target);
}

static void enter_function(struct callgrind *reader, struct slice text)
{
    if (reader->has_function_file) // Some writers give only "fi=".
        reader->file = reader->function_file;
    string_id name = read_function(reader, text).name;
    reader->node = call_graph_node(&reader->graph, name, reader->object, reader->file);
    map_slot(&reader->defined, reader->node);
    reader->has_callee_object = reader->has_callee_file = reader->expects_call_cost = false;
}

/** False if the line is not "key=value" with a key that the format has. */
static bool read_specification(struct callgrind *reader, struct slice line)
{
    struct slice key = slice_take_until(&line, '=');
    if (slice_is(key, "fn")) {
        enter_function(reader, line);
    } else if (slice_is(key, "calls")) {
        read_calls(reader, line);
    } else if (slice_is(key, "cfn")) {
        reader->callee = read_function(reader, line);
    } else if (slice_is(key, "cfi") || slice_is(key, "cfl")) {
        reader->callee_file = read_name(reader, FILES, line);
        reader->has_callee_file = true;
    } else if (slice_is(key, "cob")) {
        reader->callee_object = read_object(reader, line);
        reader->has_callee_object = true;
    } else if (slice_is(key, "fl")) {
        reader->file = reader->function_file = read_name(reader, FILES, line);
        reader->has_function_file = true;
    } else if (slice_is(key, "fi") || slice_is(key, "fe")) {
        reader->file = read_name(reader, FILES, line);
    } else if (slice_is(key, "ob")) {
        reader->object = read_object(reader, line);
    } else if (slice_is(key, "jump") || slice_is(key, "jcnd")) {
        read_jump(reader, line, slice_is(key, "jcnd"));
    } else if (slice_is(key, "jfi")) {
        reader->jump_file = read_name(reader, FILES, line);
    } else if (slice_is(key, "jfn")) {
        reader->jump_function = read_function(reader, line).name;
    } else {
        return text_is_one_of(key, "rec bb ln frfn");
    }
    return true;
}

static void read_line(struct callgrind *reader, struct slice line)
{
    char first = *line.at;
    if (reader->has_data && (char_is_digit(first) || first == '+' || first == '-' || first == '*'))
        read_costs(reader, line);
    else if (first == '#')
        return;
    else if (read_specification(reader, line))
        reader->has_data = reader->lacks_costs = true;
    else if (callgrind_header_read(&reader->header, line))
        reader->has_data = true;
    else if (reader->has_data)
        import_skip_line(reader->import, "expected costs, 'key=value' or 'key: value'");
    else
        import_skip_title(reader->import);
}

/**
 * Functions of one name in different files stay apart, with two exceptions. Cachegrind, which has
 * no calls, gives inlined code the header's file. And many writers leave out a callee's file.
 */
static void merge_nodes(struct callgrind *reader)
{
    struct call_graph *graph = &reader->graph;
    const struct profile *profile = graph->builder->profile;
    AUTO(map_deinit) struct map by_object = { 0 };
    AUTO(map_deinit) struct map by_name = { 0 };
    for (uint32_t i = (uint32_t)graph->nodes.count; i-- > 1;) {
        struct function_row *node = &graph->nodes.at[i];
        struct slice name = profile_slice(profile, node->name);
        node->flags = slice_starts_with(name, "0x") || slice_is(name, "???") ? FUNCTION_UNKNOWN : 0;
        if (!map_find(&reader->defined, i))
            continue;
        uint64_t *first = map_slot(&by_object, (uint64_t)node->name << 32 | node->module);
        if (!*first || !slice_ends_with(profile_slice(profile, node->file), ".h"))
            *map_slot(&by_name, node->name) = *first = i;
    }
    for (uint32_t i = 1; i < graph->nodes.count; i++) {
        struct function_row *node = &graph->nodes.at[i];
        if (graph->arcs.count && map_find(&reader->defined, i))
            continue;
        const uint64_t *same = map_find(&by_object, (uint64_t)node->name << 32 | node->module)
                                   ?: map_find(&by_name, node->name);
        if (same)
            *node = graph->nodes.at[*same];
    }
}

/**
 * Outside a cycle, a function's inclusive cost is its own and its calls'. Inside one, those count
 * some cost twice, and it is known only where the outermost calls can be told from the others.
 */
static void tally_metric(struct callgrind *reader, metric_id metric)
{
    const struct call_graph *graph = &reader->graph;
    struct profile *profile = graph->builder->profile;
    int64_t *costs = profile->tallies.weight[metric], total = profile_metric_total(profile, metric);
    for (uint32_t i = 1; i < graph->sites.count; i++) {
        function_id function = graph->sites.at[i].function;
        if (!graph->is_in_cycle[function])
            costs[function - 1] += cost_column_get(&graph->self[metric], i);
    }
    for (uint32_t i = 1; i < graph->arcs.count; i++) {
        const struct call_arc *arc = &graph->arcs.at[i];
        int64_t cost =
            arc->caller == arc->callee ? 0 : cost_column_get(&graph->inclusive[metric], i);
        if (!graph->is_in_cycle[arc->caller])
            costs[arc->caller - 1] = cost_sum(costs[arc->caller - 1], cost);
        if (graph->is_in_cycle[arc->callee] && reader->header.marks_recursion && !arc->is_recursive)
            costs[arc->callee - 1] = cost_sum(costs[arc->callee - 1], cost);
    }
    for (uint32_t row = 0; row < profile->tallies.count; row++)
        if (costs[row] > total)
            costs[row] = graph->is_in_cycle[row + 1] ? 0 : total;
}

static void add_tallies(struct callgrind *reader)
{
    struct builder *builder = reader->import->builder;
    struct profile *profile = builder->profile;
    for (function_id function = 1; function < profile->functions.count; function++)
        builder_tally(builder, function, 0);
    for (uint32_t i = 0; i < profile->edges.count; i++) {
        int64_t *calls = &profile->tallies.calls[profile->edges.callee[i] - 1];
        *calls = cost_sum(*calls, profile->edges.calls[i]);
    }
    for (metric_id metric = 0; metric < profile->metric_count; metric++)
        tally_metric(reader, metric);
}

static void check_completeness(struct callgrind *reader)
{
    const struct callgrind_header *header = &reader->header;
    struct profile *profile = reader->import->builder->profile;
    bool stops_in_a_name = reader->lacks_costs && input_line_is_unterminated(reader->import->input);
    if (reader->expects_call_cost || (header->closing_key ? !header->is_closed : stops_in_a_name)) {
        import_cut_short(reader->import);
        return;
    }
    int64_t total = header->event_count ? profile_metric_total(profile, header->events[0].metric) /
                                              header->events[0].factor
                                        : 0;
    if (header->declared_total && header->declared_total != total)
        header_warn(profile, "the costs add up to %s, but the file's 'totals:' line says %s",
                    format_count(total).text, format_count(header->declared_total).text);
}

static void callgrind_deinit(struct callgrind *reader)
{
    callgrind_header_deinit(&reader->header);
    call_graph_deinit(&reader->graph);
    for (size_t table = 0; table < NAME_TABLE_COUNT; table++)
        map_deinit(&reader->names[table]);
    map_deinit(&reader->defined);
    vec_deinit(&reader->jumps);
}
DEFINE_AUTO_IN_PLACE(struct callgrind, callgrind_deinit)

static struct error *callgrind_read(struct import *import)
{
    AUTO(callgrind_deinit) struct callgrind reader = {
        .import = import,
        .header = callgrind_header_init(import->builder),
        .graph.builder = import->builder,
    };
    for (struct slice line; import_line(import, &line);)
        read_line(&reader, slice_trim_start(line));
    TRY(input_error(import->input));
    TRY(builder_check(import->builder));
    merge_nodes(&reader);
    reader.graph.thread = callgrind_header_thread(&reader.header);
    TRY(estimate_stacks(&reader.graph));
    add_tallies(&reader);
    callgrind_add_branches(&reader.graph, &reader.jumps);
    check_completeness(&reader);
    return NULL;
}

const struct importer callgrind_importer = {
    .name = "callgrind",
    .summary = "the output of valgrind's callgrind or cachegrind, or of Xdebug",
    .sniff = callgrind_sniff,
    .read = callgrind_read,
};
