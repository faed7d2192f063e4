// The XML of `xctrace export`: a table with a row for each sample. An element is written out once,
// with an `id`, and after that as an empty one with a `ref`.
#include "import/foreign.h"
#include "import/frame_text.h"
#include "import/id_tables.h"
#include "import/text.h"
#include "import/xml.h"

enum kind {
    OTHER,
    TIME,
    DURATION, // This and the next two are weights.
    CYCLES,
    EVENTS,
    TID,
    PID,
    PROCESS,
    THREAD,
    STATE,
    BINARY,
    PATH,
    SOURCE,
    FRAME,
    ADDRESSES, // What Xcode wrote in place of frames before version 14.3.
    BACKTRACE,
    ROW,
    KIND_COUNT
};

static const char *const elements[KIND_COUNT] = {
    [TIME] = "sample-time",
    [DURATION] = "weight",
    [CYCLES] = "cycle-weight",
    [EVENTS] = "pmc-event",
    [TID] = "tid",
    [PID] = "pid",
    [PROCESS] = "process",
    [THREAD] = "thread",
    [STATE] = "thread-state",
    [BINARY] = "binary",
    [PATH] = "path",
    [SOURCE] = "source",
    [FRAME] = "frame",
    [ADDRESSES] = "text-addresses",
    [BACKTRACE] = "backtrace",
    [ROW] = "row",
};

/** Each element stands for one number: a count, or a row of the table that its kind suggests. */
struct element {
    enum kind kind;
    bool is_reference, is_inlined;
    uint64_t id, address;
    string_id name;
    uint32_t kinds_held; // A bit for each kind of child.
    uint64_t child[KIND_COUNT];
    size_t first_frame; // Where its own start in `frames`.
};

struct xctrace {
    struct import *import;
    struct builder *builder;
    VEC(struct element) open;
    struct map value_of_id[KIND_COUNT];
    struct map load_address_of_module;
    frame_list frames;
    frame_list fragments; // The frames of each list of addresses, and a 0 after each.
    metric_id samples, weights[KIND_COUNT];
    enum kind first_kind;
    int64_t first_weight; // -1 once they have differed.
    size_t weightless_rows, undefined, unnamed;
};

static enum confidence xctrace_sniff(struct slice head)
{
    return xml_has_root(head, "trace-query-result") ? CONFIDENCE_SIGNATURE : CONFIDENCE_NONE;
}

static enum kind kind_of(const char *name)
{
    for (enum kind kind = TIME; kind < KIND_COUNT; kind++)
        if (strcmp(name, elements[kind]) == 0)
            return kind;
    return strcmp(name, "tagged-backtrace") == 0 ? BACKTRACE : OTHER;
}

static uint64_t hex_attribute(xml_attributes attributes, const char *name)
{
    struct slice text = slice_of(xml_attribute(attributes, name));
    uint64_t value;
    return slice_take_hex(&text, &value) ? value : 0;
}

/** A process reads "app (12)", and a thread "main  0x84c1 (app, pid: 12)" or "main (0x84c1) (…)".
 */
static struct slice bare_name(struct slice text, enum kind kind)
{
    struct slice inside;
    frame_take_brackets(&text, &inside);
    struct slice rest = text, last = text_take_last_word(&rest);
    bool has_id = slice_starts_with(last, "0x") || slice_starts_with(last, "(0x");
    return slice_trim(kind == THREAD && has_id ? rest : text);
}

static module_id read_binary(struct xctrace *reader, xml_attributes attributes)
{
    const char *path = xml_attribute(attributes, "path");
    module_id module =
        builder_module(reader->builder, slice_of(*path ? path : xml_attribute(attributes, "name")),
                       slice_of(xml_attribute(attributes, "UUID")));
    *map_slot(&reader->load_address_of_module, module) = hex_attribute(attributes, "load-addr");
    return module;
}

static void open_element(void *context, const char *name, xml_attributes attributes)
{
    struct xctrace *reader = context;
    struct element element = { kind_of(name), .first_frame = reader->frames.count };
    const char *reference = xml_attribute(attributes, "ref");
    const char *id = *reference ? reference : xml_attribute(attributes, "id");
    element.is_reference = *reference;
    element.id = *id ? hash_bytes(id, strlen(id)) : 0;
    if (element.kind == PROCESS || element.kind == THREAD) {
        struct slice text = bare_name(slice_of(xml_attribute(attributes, "fmt")), element.kind);
        element.name = builder_string(reader->builder, text);
    } else if (element.kind == FRAME) {
        element.name = builder_string(reader->builder, slice_of(xml_attribute(attributes, "name")));
        element.address = hex_attribute(attributes, "addr");
        element.is_inlined = strcmp(xml_attribute(attributes, "inlined"), "true") == 0;
    } else if (element.kind == BINARY && !element.is_reference) {
        element.child[BINARY] = read_binary(reader, attributes);
    } else if (element.kind == SOURCE) {
        int64_t line = 0;
        text_to_count(slice_of(xml_attribute(attributes, "line")), &line);
        element.child[SOURCE] = line_number(line);
    }
    vec_push(&reader->open, element);
}

static frame_id make_frame(struct xctrace *reader, const struct element *element)
{
    struct builder *builder = reader->builder;
    const struct profile *profile = builder->profile;
    module_id module = (module_id)element->child[BINARY];
    struct function_row function = { element->name, module, .flags = 0 };
    if (!element->name || slice_starts_with(profile_slice(profile, element->name), "0x")) {
        // An offset is the same in every run, where an address is not.
        const uint64_t *start = map_find(&reader->load_address_of_module, module);
        AUTO(free) char *path = mem_strdup(profile_text(profile, profile->modules.path[module]));
        AUTO(free) char *name = frame_text_unknown_name(
            (struct frame_text){ .module = slice_of(path),
                                 .address = element->address,
                                 .offset = element->address - (start ? *start : 0) });
        function.name = builder_string(builder, slice_of(name));
        function.flags = FUNCTION_UNKNOWN;
    }
    return builder_frame(
        builder, (struct frame_row){ builder_function(builder, function), element->address, 0,
                                     (string_id)(element->child[SOURCE] >> 32),
                                     (uint32_t)element->child[SOURCE], element->is_inlined });
}

/** Returns where they start in `fragments`, plus 1. */
static uint64_t read_addresses(struct xctrace *reader, struct slice text)
{
    size_t start = reader->fragments.count;
    for (uint64_t address; slice_take_decimal(&text, &address); text = slice_trim_start(text))
        if (address)
            vec_push(&reader->fragments,
                     frame_text_intern(reader->builder, (struct frame_text){ .address = address }));
    vec_push(&reader->fragments, 0);
    return start + 1;
}

static stack_id make_stack(struct xctrace *reader, const struct element *element)
{
    stack_id stack = (stack_id)element->child[BACKTRACE];
    for (size_t i = reader->frames.count; i-- > element->first_frame;)
        stack = builder_stack(reader->builder, stack, reader->frames.at[i]);
    return stack;
}

static void add_sample(struct xctrace *reader, const struct element *row)
{
    static const char *const names[] = {
        [DURATION] = "time", [CYCLES] = "cycles", [EVENTS] = "events"
    };
    struct builder *builder = reader->builder;
    enum kind kind = DURATION;
    while (kind <= EVENTS && !(row->kinds_held >> kind & 1))
        kind++;
    if (kind > EVENTS) {
        reader->weightless_rows++;
        return;
    }
    int64_t weight = (int64_t)row->child[kind];
    if (!reader->first_kind) {
        reader->samples = builder_metric(builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED);
        reader->first_kind = kind;
        reader->first_weight = weight;
    } else if (weight != reader->first_weight) {
        reader->first_weight = -1;
    }
    if (!reader->weights[kind])
        reader->weights[kind] =
            builder_metric(builder, slice_of(names[kind]),
                           kind == DURATION ? UNIT_NANOSECONDS : UNIT_COUNT, BASIS_SCALED);
    builder->profile->has_times |= row->kinds_held >> TIME & 1;
    struct sample_row sample = { (stack_id)row->child[BACKTRACE], (thread_id)row->child[THREAD],
                                 (int64_t)row->child[TIME], row->child[STATE] };
    uint32_t added = builder_weighted_sample(builder, sample, reader->weights[kind], weight);
    builder->profile->samples.weight[reader->samples][added] = kind == reader->first_kind;
}

static uint64_t value_of(struct xctrace *reader, const struct element *element, struct slice text)
{
    struct builder *builder = reader->builder;
    const uint64_t *child = element->child;
    AUTO(free) char *name = element->kind == PROCESS || element->kind == THREAD
                                ? mem_strdup(profile_text(builder->profile, element->name))
                                : NULL;
    int64_t number = 0;
    switch (element->kind) {
    case PROCESS:
        return builder_process(builder, (int64_t)child[PID], slice_of(name));
    case THREAD:
        return builder_thread(builder, (process_id)child[PROCESS], (int64_t)child[TID],
                              slice_of(name));
    case STATE:
        return text.length && !slice_is(text, "Running");
    case BINARY:
        return child[BINARY];
    case PATH:
        return builder_string(builder, text);
    case SOURCE:
        return child[PATH] << 32 | (uint32_t)child[SOURCE];
    case FRAME:
        return make_frame(reader, element);
    case ADDRESSES:
        return read_addresses(reader, text);
    case BACKTRACE:
        return make_stack(reader, element);
    case ROW:
        add_sample(reader, element);
        return 0;
    default:
        if (!text_to_count(text, &number) && element->kind <= EVENTS)
            import_skip_line(reader->import, "expected a whole number in <%s>",
                             elements[element->kind]);
        return (uint64_t)number;
    }
}

static void hand_to_parent(struct xctrace *reader, enum kind kind, uint64_t value)
{
    struct element *parent = &vec_last(&reader->open);
    parent->child[kind] = value;
    parent->kinds_held |= 1U << kind;
    if (parent->kind != BACKTRACE || reader->frames.count > reader->builder->max_depth)
        return;
    if (kind == FRAME)
        vec_push(&reader->frames, value ? (frame_id)value : undefined_frame(reader->builder));
    for (; kind == ADDRESSES && value && reader->fragments.at[value - 1]; value++)
        vec_push(&reader->frames, reader->fragments.at[value - 1]);
    reader->unnamed += kind == ADDRESSES;
}

static void close_element(void *context, const char *name, struct slice text)
{
    (void)name;
    struct xctrace *reader = context;
    struct element element = vec_pop(&reader->open);
    if (element.kind == OTHER)
        return;
    struct map *known = &reader->value_of_id[element.kind];
    uint64_t value;
    if (element.is_reference) {
        const uint64_t *found = map_find(known, element.id);
        reader->undefined += !found;
        value = found ? *found : 0;
    } else {
        value = value_of(reader, &element, slice_trim(text));
        if (element.id)
            *map_slot(known, element.id) = value;
    }
    reader->frames.count = element.first_frame;
    if (reader->open.count)
        hand_to_parent(reader, element.kind, value);
}

/** As with perf's periods, samples are the default only if all weigh the same. */
static void choose_metric(struct xctrace *reader)
{
    struct profile *profile = reader->builder->profile;
    metric_id weights = reader->weights[reader->first_kind];
    profile->metrics[weights].counts = reader->samples;
    if (reader->first_weight < 0)
        profile->default_metric = weights;
    else if (reader->first_kind == DURATION)
        header_set_integer(profile, "interval_ns", reader->first_weight);
}

static void xctrace_deinit(struct xctrace *reader)
{
    vec_deinit(&reader->open);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        map_deinit(&reader->value_of_id[kind]);
    map_deinit(&reader->load_address_of_module);
    vec_deinit(&reader->frames);
    vec_deinit(&reader->fragments);
}
DEFINE_AUTO_IN_PLACE(struct xctrace, xctrace_deinit)

static struct error *xctrace_read(struct import *import)
{
    struct builder *builder = import->builder;
    AUTO(xctrace_deinit) struct xctrace reader = { .import = import, .builder = builder };
    xml_read(import, (struct xml_listener){ open_element, close_element, &reader });
    if (reader.weightless_rows && !reader.first_kind)
        return error_new(ERROR_BAD_INPUT,
                         "the rows of this table from Instruments are not weighted "
                         "samples; run " XCTRACE_COMMAND " and use that");
    if (reader.first_kind)
        choose_metric(&reader);
    warn_of_count(builder, reader.weightless_rows, "rows left out because they have no weight");
    warn_of_count(builder, reader.undefined, "references to elements that the file lacks");
    if (reader.unnamed)
        header_warn(builder->profile, "its stacks have addresses and no names; xctrace exports "
                                      "names since Xcode 14.3");
    builder_rebase_times(builder);
    functions_adopt_files(builder->profile);
    return NULL;
}

const struct importer xctrace_importer = {
    .name = "xctrace",
    .summary = "the XML of 'xctrace export', for Instruments' Time Profiler or CPU Profiler",
    .sniff = xctrace_sniff,
    .read = xctrace_read,
};
