// What Python's cProfile and profile modules save: one dictionary, in the format of `marshal`.
//   {(file, line, name): (outermost calls, calls, self seconds, total seconds, callers)}
// The callers map the same kind of key to (calls, outermost calls, self, total), or to just calls.
#include <inttypes.h>
#include <math.h>

#include "fireside/base/cursor.h"
#include "fireside/base/units.h"
#include "import/estimate.h"
#include "import/id_tables.h"
#include "import/importer.h"

enum {
    IS_REMEMBERED = 0x80, // In a value's type: a later 'r' may refer to it.
    FIGURES = 4,
    LONG_DIGIT_BITS = 15,
    TIME = 0, // The only metric.
};
enum { CALLS = 1, CALLER_CALLS = 0, SELF = 2, TOTAL = 3 };

struct value {
    enum { INVALID, END, NUMBER, TEXT, FUNCTION, COSTS, EMPTY_DICTIONARY } kind;
    uint32_t id;             // A string, or a function's node. Its site has the same number.
    double numbers[FIGURES]; // A NUMBER has only the first.
};

struct totals {
    uint32_t node;
    int64_t calls, ns;
};

struct pstats {
    struct import *import;
    struct call_graph graph;
    struct map node_of_key;
    VEC(struct value) remembered;
    VEC(string_id) interned; // Python 2's way to repeat a string.
    VEC(struct totals) totals;
    bool is_cut;
};

static enum confidence pstats_sniff(struct slice head)
{
    struct cursor cursor = { .rest = head };
    if ((cursor_unsigned(&cursor, 1) & ~IS_REMEMBERED) != '{')
        return CONFIDENCE_NONE;
    uint64_t tuple = cursor_unsigned(&cursor, 1) & ~IS_REMEMBERED;
    bool has_key =
        (tuple == '(' || tuple == ')') && cursor_unsigned(&cursor, tuple == '(' ? 4 : 1) == 3;
    int type = (int)(cursor_unsigned(&cursor, 1) & ~IS_REMEMBERED);
    return has_key && type && strchr("stuaAzZ", type) ? CONFIDENCE_CERTAIN : CONFIDENCE_NONE;
}

/** Valid until more is read. */
static struct slice take_bytes(struct pstats *reader, size_t count)
{
    struct slice bytes = slice_head(input_peek(reader->import->input, count), count);
    input_skip(reader->import->input, bytes.length);
    reader->is_cut |= bytes.length < count;
    return bytes;
}

static uint64_t take_unsigned(struct pstats *reader, size_t size)
{
    return bytes_unsigned(take_bytes(reader, size), 0, size);
}

/** Returns the value's type. `*slot` is its place among the remembered, plus 1, or 0. */
static int take_type(struct pstats *reader, size_t *slot)
{
    int type = (int)take_unsigned(reader, 1);
    if (type & IS_REMEMBERED)
        vec_push(&reader->remembered, (struct value){ .kind = INVALID });
    *slot = type & IS_REMEMBERED ? reader->remembered.count : 0;
    return type & ~IS_REMEMBERED;
}

static struct value number(double value)
{
    return (struct value){ isfinite(value) ? NUMBER : INVALID, .numbers = { value } };
}

static struct value take_long(struct pstats *reader)
{
    int32_t digits = (int32_t)take_unsigned(reader, 4);
    double value = 0;
    if (digits < 0 || digits > 64 / LONG_DIGIT_BITS + 1)
        return (struct value){ .kind = INVALID };
    for (int i = 0; i < digits; i++)
        value += ldexp((double)take_unsigned(reader, 2), i * LONG_DIGIT_BITS);
    return number(value);
}

static struct value take_text(struct pstats *reader, int type)
{
    struct builder *builder = reader->import->builder;
    size_t length = take_unsigned(reader, type == 'z' || type == 'Z' ? 1 : 4);
    // One byte past the limit is enough for the builder to refuse it.
    string_id text = builder_string(
        builder, take_bytes(reader, MIN(length, (size_t)builder->max_name_bytes + 1)));
    if (type == 't')
        vec_push(&reader->interned, text);
    return (struct value){ TEXT, .id = text };
}

static struct value take_scalar(struct pstats *reader, int type)
{
    uint64_t word;
    double real;
    switch (type) {
    case '0':
        return (struct value){ .kind = END };
    case 'i':
        return number((int32_t)take_unsigned(reader, 4));
    case 'I':
        return number((double)(int64_t)take_unsigned(reader, 8));
    case 'l':
        return take_long(reader);
    case 'g':
        word = take_unsigned(reader, 8);
        memcpy(&real, &word, sizeof real);
        return number(real);
    case 'r':
        word = take_unsigned(reader, 4);
        return word < reader->remembered.count ? reader->remembered.at[word] : (struct value){ 0 };
    case 'R':
        word = take_unsigned(reader, 4);
        return word < reader->interned.count
                   ? (struct value){ TEXT, .id = reader->interned.at[word] }
                   : (struct value){ 0 };
    default:
        return type && strchr("stuaAzZ", type) ? take_text(reader, type) : (struct value){ 0 };
    }
}

static struct value remember(struct pstats *reader, size_t slot, struct value value)
{
    if (slot)
        reader->remembered.at[slot - 1] = value;
    return reader->is_cut ? (struct value){ .kind = INVALID } : value;
}

static struct value take_item(struct pstats *reader)
{
    size_t slot;
    int type = take_type(reader, &slot);
    return remember(reader, slot, take_scalar(reader, type));
}

static size_t take_tuple_length(struct pstats *reader, int type)
{
    return type == '(' || type == ')' ? take_unsigned(reader, type == '(' ? 4 : 1) : 0;
}

/** Functions of one name in one file, such as "__init__", differ by their line. */
static struct value take_function(struct pstats *reader)
{
    struct value file = take_item(reader), line = take_item(reader), name = take_item(reader);
    if (file.kind != TEXT || line.kind != NUMBER || name.kind != TEXT)
        return (struct value){ .kind = INVALID };
    struct call_graph *graph = &reader->graph;
    bool is_built_in = slice_is(profile_slice(graph->builder->profile, file.id), "~");
    struct function_row function = {
        .name = name.id,
        .file = is_built_in ? 0 : file.id,
        .line = line_number((int64_t)fmin(fmax(line.numbers[0], 0), INT32_MAX)),
        .flags = is_built_in ? 0 : FUNCTION_PYTHON,
    };
    uint64_t *node =
        map_slot(&reader->node_of_key, hash_combine(hash_combine(name.id, file.id), function.line));
    if (!*node) {
        vec_resize(&graph->nodes, MAX(graph->nodes.count, 1));
        vec_push(&graph->nodes, function);
        *node = call_graph_site(graph, (struct call_site){ .node = (uint32_t)graph->nodes.count - 1,
                                                           .file = function.file,
                                                           .line = function.line });
    }
    return (struct value){ FUNCTION, .id = (uint32_t)*node };
}

static struct value take_costs(struct pstats *reader)
{
    struct value costs = { .kind = COSTS };
    for (size_t i = 0; i < FIGURES && costs.kind; i++) {
        struct value item = take_item(reader);
        costs.numbers[i] = item.numbers[0];
        costs.kind = item.kind == NUMBER ? COSTS : INVALID;
    }
    return costs;
}

static struct value take_value(struct pstats *reader)
{
    size_t slot;
    int type = take_type(reader, &slot);
    size_t length = take_tuple_length(reader, type);
    return remember(reader, slot,
                    length == 3         ? take_function(reader)
                    : length == FIGURES ? take_costs(reader)
                                        : take_scalar(reader, type));
}

static int64_t whole(double value)
{
    return llround(fmax(fmin(value, 0x1p62), -0x1p61));
}

static int64_t nanoseconds(double seconds)
{
    return whole(seconds * (double)NS_PER_SECOND);
}

static bool read_callers(struct pstats *reader, uint32_t callee)
{
    struct call_graph *graph = &reader->graph;
    size_t slot;
    int type = take_type(reader, &slot);
    if (type != '{')
        return take_scalar(reader, type).kind == EMPTY_DICTIONARY;
    struct value caller = take_value(reader);
    if (caller.kind == END)
        remember(reader, slot, (struct value){ .kind = EMPTY_DICTIONARY });
    for (; caller.kind == FUNCTION; caller = take_value(reader)) {
        struct value costs = take_value(reader);
        if (costs.kind != COSTS && costs.kind != NUMBER)
            return false;
        uint32_t arc = call_graph_arc(graph, caller.id, callee, false);
        graph->arcs.at[arc].calls = MAX(whole(costs.numbers[CALLER_CALLS]), 0);
        cost_column_add(&graph->inclusive[TIME], arc, nanoseconds(costs.numbers[TOTAL]));
        graph->splits_by_calls |= costs.kind == NUMBER;
    }
    return caller.kind == END;
}

/** False at the first thing that is not as pstats writes it. */
static bool read_functions(struct pstats *reader)
{
    size_t slot;
    if (take_type(reader, &slot) != '{')
        return false;
    struct value function;
    while ((function = take_value(reader)).kind == FUNCTION) {
        if (take_tuple_length(reader, take_type(reader, &slot)) != FIGURES + 1)
            return false;
        struct value costs = take_costs(reader);
        if (costs.kind != COSTS)
            return false;
        cost_column_add(&reader->graph.self[TIME], function.id, nanoseconds(costs.numbers[SELF]));
        vec_push(&reader->totals, (struct totals){ function.id, MAX(whole(costs.numbers[CALLS]), 0),
                                                   MAX(nanoseconds(costs.numbers[TOTAL]), 0) });
        if (!read_callers(reader, function.id))
            return false;
    }
    return function.kind == END;
}

static void add_tallies(struct pstats *reader)
{
    struct builder *builder = reader->import->builder;
    int64_t all = profile_metric_total(builder->profile, TIME);
    vec_each (totals, &reader->totals) {
        uint32_t row =
            builder_tally(builder, reader->graph.sites.at[totals->node].function, totals->calls);
        int64_t self = cost_column_get(&reader->graph.self[TIME], totals->node);
        builder->profile->tallies.weight[TIME][row] = MIN(MAX(totals->ns, self), all);
    }
}

static void pstats_deinit(struct pstats *reader)
{
    call_graph_deinit(&reader->graph);
    map_deinit(&reader->node_of_key);
    vec_deinit(&reader->remembered);
    vec_deinit(&reader->interned);
    vec_deinit(&reader->totals);
}
DEFINE_AUTO_IN_PLACE(struct pstats, pstats_deinit)

static struct error *pstats_read(struct import *import)
{
    AUTO(pstats_deinit) struct pstats reader = { import, .graph.builder = import->builder };
    builder_metric(import->builder, SLICE("time"), UNIT_NANOSECONDS, BASIS_SCALED);
    bool is_whole = read_functions(&reader);
    uint64_t offset = input_offset(import->input);
    TRY(input_error(import->input));
    TRY(builder_check(import->builder));
    if (reader.is_cut)
        import_cut_short(import);
    else if (!is_whole && !reader.totals.count)
        return error_new(ERROR_BAD_INPUT, "byte %" PRIu64 ": this is not what pstats writes",
                         offset);
    else if (!is_whole || input_peek(import->input, 1).length)
        header_warn(import->builder->profile,
                    "what follows byte %" PRIu64 " is not what pstats writes, and was left out",
                    offset);
    TRY(estimate_stacks(&reader.graph));
    add_tallies(&reader);
    return NULL;
}

const struct importer pstats_importer = {
    .name = "pstats",
    .summary = "what Python's cProfile saves, as with 'python -m cProfile -o FILE'",
    .sniff = pstats_sniff,
    .read = pstats_read,
};
