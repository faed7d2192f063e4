// pprof's profile.proto. Its fields come in any order and samples usually precede what they refer
// to, so the message is kept in memory and passed over once for each kind of field.
#include <ctype.h>
#include <inttypes.h>

#include "codec/pprof_fields.h"
#include "codec/protobuf.h"
#include "import/formats/pprof_prune.h"
#include "import/id_tables.h"
#include "import/importer.h"
#include "import/sample_times.h"

enum { FIELD_LIMIT = 16 }; // No message has a field with a number this high.

/** A message's numbers, by field. */
struct numbers {
    uint64_t of[FIELD_LIMIT];
};

struct sample_type {
    metric_id metric, negative_metric;
    int64_t factor; // To nanoseconds or bytes, or 1.
};

struct mapping {
    module_id module;
    uint64_t bias; // An address less this is the module's own.
    bool has_file_offsets;
};

struct source_function {
    string_id name, file;
    uint32_t line;
    string_id given_name; // It tells functions apart, and may say more than `name`.
};

struct step {
    uint64_t location;
    stack_id stack;
};

typedef VEC(uint64_t) number_list;

struct pprof {
    struct builder *builder;
    bool keeps_labels;
    struct sink message;
    struct slice runs[FIELD_LIMIT]; // By number: from the first such field to the end of the last.
    struct error *error;
    struct string_pool strings;
    VEC(struct sample_type) types;
    int64_t period_factor; // To nanoseconds, or 0.

    // Each id leads to 1 + an index.
    struct id_map mapping_of_id, function_of_id, location_of_id;
    VEC(struct mapping) mappings;
    VEC(struct source_function) functions;
    VEC(uint32_t) location_starts; // In `frames`; the next location's start is this one's end.
    VEC(frame_id) frames;          // Innermost first.
    struct map function_of_name;

    number_list locations, values; // Of the sample being read.
    VEC(struct step) previous;     // The last, outermost first.
    size_t undefined, misshapen, negative;
};

static void pprof_deinit(struct pprof *pprof)
{
    sink_deinit(&pprof->message);
    error_free(pprof->error);
    string_pool_deinit(&pprof->strings);
    id_map_deinit(&pprof->mapping_of_id);
    id_map_deinit(&pprof->function_of_id);
    id_map_deinit(&pprof->location_of_id);
    map_deinit(&pprof->function_of_name);
    vec_deinit(&pprof->types);
    vec_deinit(&pprof->mappings);
    vec_deinit(&pprof->functions);
    vec_deinit(&pprof->location_starts);
    vec_deinit(&pprof->frames);
    vec_deinit(&pprof->locations);
    vec_deinit(&pprof->values);
    vec_deinit(&pprof->previous);
}
DEFINE_AUTO_IN_PLACE(struct pprof, pprof_deinit)

/** Notes an error unless `rest`, what a loop over part of the message left, is empty. */
static void expect_nothing(struct pprof *pprof, struct slice rest)
{
    if (rest.length && !pprof->error)
        pprof->error = error_new(ERROR_BAD_INPUT, "byte %td: this is not valid protobuf",
                                 rest.at - pprof->message.buffer);
}

static struct numbers numbers_of(struct pprof *pprof, struct slice message)
{
    struct numbers numbers = { 0 };
    for (struct protobuf_field field; protobuf_take_field(&message, &field);)
        if (field.number < FIELD_LIMIT && field.type != WIRE_BYTES)
            numbers.of[field.number] = field.value;
    expect_nothing(pprof, message);
    return numbers;
}

/** A repeated number may be packed or stand alone. */
static void append_numbers(struct pprof *pprof, struct protobuf_field field, number_list *list)
{
    vec_reserve(list, list->count + field.bytes.length + 1);
    if (field.type != WIRE_BYTES)
        list->at[list->count++] = field.value;
    uint64_t *next = list->at + list->count;
    while (protobuf_take_varint(&field.bytes, next))
        next++;
    list->count = (size_t)(next - list->at);
    expect_nothing(pprof, field.bytes);
}

static void each_field(struct pprof *pprof, uint32_t number,
                       void (*read)(struct pprof *, struct protobuf_field))
{
    struct slice rest = pprof->runs[number];
    for (struct protobuf_field field; !pprof->error && protobuf_take_field(&rest, &field);)
        if (field.number == number)
            read(pprof, field);
}

static struct slice text_of(const struct pprof *pprof, uint64_t index)
{
    return string_pool_get(&pprof->strings, index);
}

static void read_string(struct pprof *pprof, struct protobuf_field field)
{
    string_pool_add(&pprof->strings, field.bytes);
}

/** A name that is missing or taken gets the metric's number. */
static metric_id add_metric(struct builder *builder, struct slice name, const char *unit,
                            enum metric_basis basis)
{
    AUTO(free) char *unique = utf8_mend(name.length ? name : SLICE("value"));
    while (profile_find_metric(builder->profile, unique) != METRIC_NONE) {
        AUTO(free) char *taken = unique;
        unique = mem_format("%s_%u", taken, builder->profile->metric_count + 1);
    }
    return builder_metric(builder, slice_of(unique), unit, basis);
}

static void read_sample_type(struct pprof *pprof, struct protobuf_field field)
{
    struct numbers type = numbers_of(pprof, field.bytes);
    struct slice name = text_of(pprof, type.of[TYPE_NAME]);
    struct slice given_unit = text_of(pprof, type.of[TYPE_UNIT]);
    int64_t factor = time_unit_ns(given_unit);
    AUTO(free) char *unit = utf8_mend(given_unit.length ? given_unit : SLICE(UNIT_COUNT));
    // Go lists every goroutine and thread; its other profiles are sampled and then scaled.
    bool is_census = slice_is(name, "goroutine") || slice_is(name, "threadcreate");
    metric_id metric;
    if (factor)
        metric = add_metric(pprof->builder, name, UNIT_NANOSECONDS, BASIS_SCALED);
    else if ((factor = byte_unit_size(given_unit)))
        metric = add_metric(pprof->builder, name, UNIT_BYTES, BASIS_SCALED);
    else if (slice_is(name, "samples") || slice_is(name, "sample"))
        metric = add_metric(pprof->builder, name, UNIT_SAMPLES, BASIS_COUNTED);
    else
        metric = add_metric(pprof->builder, name, unit, is_census ? BASIS_EXACT : BASIS_SCALED);
    vec_push(&pprof->types, (struct sample_type){ metric, METRIC_NONE, factor ? factor : 1 });
    pprof->error = pprof->error ? pprof->error : builder_check(pprof->builder);
}

static void read_mapping(struct pprof *pprof, struct protobuf_field field)
{
    struct numbers mapping = numbers_of(pprof, field.bytes);
    module_id module = builder_module(pprof->builder, text_of(pprof, mapping.of[MAPPING_FILE]),
                                      text_of(pprof, mapping.of[MAPPING_BUILD_ID]));
    uint64_t bias = module ? mapping.of[MAPPING_START] - mapping.of[MAPPING_OFFSET] : 0;
    vec_push(&pprof->mappings,
             (struct mapping){ module, bias, module && mapping.of[MAPPING_START] });
    id_map_set(&pprof->mapping_of_id, mapping.of[MAPPING_ID], pprof->mappings.count);
}

/**
 * Pyroscope's client for Node renames a function to FILE:NAME:LINE, with the working folder as a
 * dot. Left so, it would be another function after any edit above it. Says if the name is one such.
 */
static bool split_node_name(struct slice whole, struct slice file, struct slice *name,
                            int64_t *line)
{
    const char *last = whole.length && isdigit((unsigned char)slice_end(whole)[-1])
                           ? slice_find_last(whole, ":")
                           : NULL;
    if (!last || !parse_integer(slice_between(last + 1, slice_end(whole)), 0, UINT32_MAX, line))
        return false;
    struct slice head = slice_between(whole.at, last);
    const char *first = slice_find(head, ":(anonymous") ?: slice_find_last(head, ":");
    if (!first || first + 1 == last)
        return false;
    struct slice path = slice_between(whole.at, first);
    *name = slice_between(first + 1, last);
    slice_take_prefix(&path, "file://");
    slice_take_prefix(&path, ".");
    return path.length <= file.length && (path.length || !file.length) &&
           slice_equals(path, slice_skip(file, file.length - path.length));
}

static void read_function(struct pprof *pprof, struct protobuf_field field)
{
    struct numbers function = numbers_of(pprof, field.bytes);
    uint64_t name = function.of[FUNCTION_NAME];
    if (!text_of(pprof, name).length)
        name = function.of[FUNCTION_SYSTEM_NAME];
    pprof->undefined += name >= pprof->strings.strings.count;
    struct source_function source = {
        .name = string_pool_intern(&pprof->strings, pprof->builder, name),
        .file = string_pool_intern(&pprof->strings, pprof->builder, function.of[FUNCTION_FILE]),
        .line = line_number(function.of[FUNCTION_LINE]),
    };
    source.given_name = source.name;
    struct slice own_name;
    int64_t line;
    if (split_node_name(text_of(pprof, name), text_of(pprof, function.of[FUNCTION_FILE]), &own_name,
                        &line)) {
        source.name = builder_string(pprof->builder, own_name);
        source.line = source.line ?: (uint32_t)line;
    }
    vec_push(&pprof->functions, source);
    id_map_set(&pprof->function_of_id, function.of[FUNCTION_ID], pprof->functions.count);
}

/** Symbolisers repeat a function for each file that its lines lie in; as in pprof, they are one. */
static void add_frame(struct pprof *pprof, struct source_function source, struct mapping mapping,
                      struct frame_row frame)
{
    struct builder *builder = pprof->builder;
    module_id module = mapping.module;
    struct function_row row = { source.name, module, source.file, .line = source.line };
    if (!row.name) {
        AUTO(free) char *name = mem_format("0x%" PRIx64, frame.address);
        row.name = builder_string(builder, frame.address ? slice_of(name) : SLICE("[unknown]"));
        row.flags = FUNCTION_UNKNOWN;
    }
    const struct profile *profile = builder->profile;
    if (slice_starts_with(profile_slice(profile, profile->modules.path[module]), "[kernel"))
        row.flags |= FUNCTION_KERNEL;
    else if (mapping.has_file_offsets)
        row.flags |= FUNCTION_FILE_OFFSETS;
    uint64_t *function = map_slot(&pprof->function_of_name,
                                  (uint64_t)(source.given_name ?: row.name) << 32 | module);
    if (!*function)
        *function = builder_function(builder, row);
    frame.function = (function_id)*function;
    frame.file = source.file;
    vec_push(&pprof->frames, builder_frame(builder, frame));
}

static void read_location(struct pprof *pprof, struct protobuf_field location)
{
    struct numbers numbers = numbers_of(pprof, location.bytes);
    uint32_t row = id_map_get(&pprof->mapping_of_id, numbers.of[LOCATION_MAPPING]);
    struct mapping mapping = row ? pprof->mappings.at[row - 1] : (struct mapping){ 0 };
    uint64_t address = numbers.of[LOCATION_ADDRESS];
    struct frame_row frame = { .address = address ? address - mapping.bias : 0, .inlined = true };
    // Each line is held until the next, since all but the last are inlined.
    struct source_function source = { 0 };
    bool is_holding = false;
    for (struct protobuf_field field; protobuf_take_field(&location.bytes, &field);) {
        if (field.number != LOCATION_LINE)
            continue;
        if (is_holding)
            add_frame(pprof, source, mapping, frame);
        struct numbers line = numbers_of(pprof, field.bytes);
        row = id_map_get(&pprof->function_of_id, line.of[LINE_FUNCTION]);
        pprof->undefined += !row && line.of[LINE_FUNCTION];
        source = row ? pprof->functions.at[row - 1] : (struct source_function){ 0 };
        frame.line = line_number(line.of[LINE_NUMBER]);
        is_holding = true;
    }
    frame.inlined = false;
    add_frame(pprof, source, mapping, frame);
    id_map_set(&pprof->location_of_id, numbers.of[LOCATION_ID], pprof->location_starts.count);
    vec_push(&pprof->location_starts, pprof->frames.count);
}

static stack_id push_location(struct pprof *pprof, stack_id stack, uint64_t id)
{
    uint32_t row = id_map_get(&pprof->location_of_id, id);
    if (!row) {
        pprof->undefined++;
        return builder_stack(pprof->builder, stack, undefined_frame(pprof->builder));
    }
    for (uint32_t i = pprof->location_starts.at[row]; i > pprof->location_starts.at[row - 1]; i--)
        stack = builder_stack(pprof->builder, stack, pprof->frames.at[i - 1]);
    return stack;
}

static stack_id stack_of_locations(struct pprof *pprof)
{
    const number_list *ids = &pprof->locations;
    size_t depth = 0, most = MIN(ids->count, pprof->previous.count);
    while (depth < most && pprof->previous.at[depth].location == ids->at[ids->count - 1 - depth])
        depth++;
    stack_id stack = depth ? pprof->previous.at[depth - 1].stack : 0;
    for (pprof->previous.count = depth; depth < ids->count; depth++) {
        uint64_t id = ids->at[ids->count - 1 - depth];
        stack = push_location(pprof, stack, id);
        vec_push(&pprof->previous, (struct step){ id, stack });
    }
    return stack;
}

/** A sample's labels say which thread it is from, or else stand in for one. */
struct labels {
    int64_t pid, tid;
    struct slice process, thread;
    struct sink others;
};

static void keep_label(const struct pprof *pprof, struct slice key, struct slice text,
                       struct sink *out)
{
    if (text.length && out->length <= pprof->builder->max_name_bytes)
        sink_printf(out, SAMPLE_LABEL_START "%.*s=%.*s", SLICE_ARGS(key), SLICE_ARGS(text));
}

static void read_label(struct pprof *pprof, struct slice message, struct labels *labels)
{
    struct numbers label = numbers_of(pprof, message);
    struct slice key = text_of(pprof, label.of[LABEL_KEY]);
    struct slice text = text_of(pprof, label.of[LABEL_TEXT]);
    uint64_t number = label.of[LABEL_NUMBER];
    slice_take_decimal(&(struct slice){ text.at, text.length }, &number);
    if (pprof->keeps_labels)
        keep_label(pprof, key, text, &labels->others);
    else if (slice_is(key, "pid") || slice_is(key, "process id"))
        labels->pid = (int64_t)number;
    else if (slice_is(key, "tid") || slice_is(key, "thread id") || slice_is(key, "thread_id"))
        labels->tid = (int64_t)number;
    else if (slice_is(key, "process") || slice_is(key, "comm"))
        labels->process = text;
    else if (slice_is(key, "thread") || slice_is(key, "thread name") ||
             slice_is(key, "thread_name") || slice_is(key, "thread_comm"))
        labels->thread = text;
    else if (text.length && labels->others.length <= pprof->builder->max_name_bytes)
        sink_printf(&labels->others, "%s%.*s=%.*s", labels->others.length ? " " : "",
                    SLICE_ARGS(key), SLICE_ARGS(text));
}

static thread_id thread_of(struct builder *builder, const struct labels *labels)
{
    struct slice name = labels->thread.length ? labels->thread : sink_contents(&labels->others);
    process_id process = 0;
    if (labels->pid || labels->process.length)
        process = builder_process(builder, labels->pid, labels->process);
    return process || labels->tid || name.length
               ? builder_thread(builder, process, labels->tid, name)
               : 0;
}

/** `pprof -diff_base` negates one side. No weight is negative, so that side gets its own metric. */
static metric_id negative_metric(struct pprof *pprof, struct sample_type *type)
{
    struct profile *profile = pprof->builder->profile;
    if (type->negative_metric == METRIC_NONE) {
        AUTO(free) char *name =
            mem_format("%s_negative", profile_metric_name(profile, type->metric));
        AUTO(free) char *unit = mem_strdup(profile_metric_unit(profile, type->metric));
        type->negative_metric =
            add_metric(pprof->builder, slice_of(name), unit, profile->metrics[type->metric].basis);
    }
    pprof->negative++;
    return type->negative_metric;
}

static void add_sample(struct pprof *pprof, thread_id thread)
{
    struct sample_row sample = { .stack = stack_of_locations(pprof), .thread = thread };
    uint32_t row = builder_sample(pprof->builder, sample);
    for (size_t i = 0; i < pprof->types.count; i++) {
        struct sample_type *type = &pprof->types.at[i];
        uint64_t value = pprof->values.at[i];
        bool is_negative = (int64_t)value < 0;
        metric_id metric = is_negative ? negative_metric(pprof, type) : type->metric;
        int64_t *weight = &pprof->builder->profile->samples.weight[metric][row];
        if (__builtin_mul_overflow(is_negative ? -value : value, type->factor, weight))
            *weight = INT64_MAX; // The builder refuses it by name.
    }
}

static void read_sample(struct pprof *pprof, struct protobuf_field sample)
{
    struct labels labels = { .process = SLICE(""), .thread = SLICE("") };
    pprof->locations.count = pprof->values.count = 0;
    for (struct protobuf_field field; protobuf_take_field(&sample.bytes, &field);) {
        if (field.number == SAMPLE_LOCATION)
            append_numbers(pprof, field, &pprof->locations);
        else if (field.number == SAMPLE_VALUE)
            append_numbers(pprof, field, &pprof->values);
        else if (field.number == SAMPLE_LABEL)
            read_label(pprof, field.bytes, &labels);
    }
    expect_nothing(pprof, sample.bytes);
    if (pprof->values.count == pprof->types.count)
        add_sample(pprof, thread_of(pprof->builder, &labels));
    else
        pprof->misshapen++;
    sink_deinit(&labels.others);
}

static void read_period_type(struct pprof *pprof, struct protobuf_field field)
{
    pprof->period_factor =
        time_unit_ns(text_of(pprof, numbers_of(pprof, field.bytes).of[TYPE_UNIT]));
}

static void read_comment(struct pprof *pprof, struct protobuf_field field)
{
    append_numbers(pprof, field, &pprof->values);
}

static void describe(struct pprof *pprof)
{
    enum { MAX_COMMENTS = 100 };
    struct profile *profile = pprof->builder->profile;
    struct numbers top = numbers_of(pprof, sink_contents(&pprof->message));
    pprof_prune(profile, text_of(pprof, top.of[PROFILE_DROP_FRAMES]),
                text_of(pprof, top.of[PROFILE_KEEP_FRAMES]));
    header_set_start(profile, (int64_t)top.of[PROFILE_TIME]);
    if ((int64_t)top.of[PROFILE_DURATION] > 0)
        header_set_integer(profile, "duration_ns", (int64_t)top.of[PROFILE_DURATION]);
    each_field(pprof, PROFILE_PERIOD_TYPE, read_period_type);
    int64_t interval;
    if (!__builtin_mul_overflow(top.of[PROFILE_PERIOD], pprof->period_factor, &interval) &&
        interval)
        header_set_integer(profile, "interval_ns", interval);

    pprof->values.count = 0;
    each_field(pprof, PROFILE_COMMENT, read_comment);
    json_t *comments = pprof->values.count ? json_array() : NULL;
    for (size_t i = 0; i < MIN(pprof->values.count, (size_t)MAX_COMMENTS); i++)
        json_array_append_new(comments, json_text(text_of(pprof, pprof->values.at[i])));
    if (comments)
        json_object_set_new(profile->header, "comments", comments);

    // As in pprof, the default is the last unless the file names one.
    struct slice wanted = text_of(pprof, top.of[PROFILE_DEFAULT_TYPE]);
    metric_id counted = METRIC_NONE;
    profile->default_metric = vec_last(&pprof->types).metric;
    vec_each (type, &pprof->types) {
        if (slice_is(wanted, profile_metric_name(profile, type->metric)))
            profile->default_metric = type->metric;
        if (profile->metrics[type->metric].basis == BASIS_COUNTED)
            counted = type->metric;
    }
    vec_each (type, &pprof->types) {
        if (profile->metrics[type->metric].basis == BASIS_SCALED)
            profile->metrics[type->metric].counts = counted;
    }
}

/** Whether bytes that hold no whole field are the start of one. */
static bool is_cut_field(struct slice rest)
{
    struct protobuf_field field;
    return protobuf_take_head(&rest, &field) || rest.length < PROTOBUF_MAX_HEAD_BYTES;
}

/** Keeps the whole fields of the input. */
static struct error *load_message(struct import *import, struct pprof *pprof)
{
    struct sink *message = &pprof->message;
    for (struct slice bytes; (bytes = input_peek(import->input, 1)).length;) {
        sink_slice(message, bytes);
        input_skip(import->input, bytes.length);
    }
    struct slice rest = sink_contents(message);
    struct protobuf_field field;
    for (const char *start = rest.at; protobuf_take_field(&rest, &field); start = rest.at)
        if (field.number < FIELD_LIMIT)
            pprof->runs[field.number] =
                slice_between(pprof->runs[field.number].at ?: start, rest.at);
    message->length -= rest.length;
    if (rest.length && !is_cut_field(rest))
        return error_new(ERROR_BAD_INPUT, "byte %zu: this is not valid protobuf", message->length);
    if (rest.length)
        import_cut_short(import);
    return NULL;
}

static struct error *pprof_read(struct import *import)
{
    struct builder *builder = import->builder;
    AUTO(pprof_deinit) struct pprof pprof = { builder, .keeps_labels =
                                                           import->options->keeps_sample_labels };
    TRY(load_message(import, &pprof));
    vec_push(&pprof.location_starts, 0);
    each_field(&pprof, PROFILE_STRING, read_string);
    each_field(&pprof, PROFILE_SAMPLE_TYPE, read_sample_type);
    if (!pprof.types.count)
        return error_new(ERROR_BAD_INPUT, "this is not a pprof profile: it has no sample type");
    each_field(&pprof, PROFILE_MAPPING, read_mapping);
    each_field(&pprof, PROFILE_FUNCTION, read_function);
    each_field(&pprof, PROFILE_LOCATION, read_location);
    each_field(&pprof, PROFILE_SAMPLE, read_sample);
    describe(&pprof);
    warn_of_undefined(builder, pprof.undefined);
    warn_of_count(builder, pprof.misshapen,
                  "samples left out for having too few or too many values");
    warn_of_count(builder, pprof.negative, "negative values, kept in metrics named *_negative");
    return TAKE(pprof.error);
}

/** There is no magic number, so every field in `head` must be one that a profile could have. */
static enum confidence pprof_sniff(struct slice head)
{
    size_t messages = 0;
    for (struct protobuf_field field, inner; protobuf_take_field(&head, &field);) {
        bool is_message = field.number < PROFILE_STRING || field.number == PROFILE_PERIOD_TYPE;
        if (!is_message && field.number != PROFILE_STRING)
            continue;
        if (field.type != WIRE_BYTES)
            return CONFIDENCE_NONE;
        while (is_message && field.bytes.length) {
            bool is_type = field.number == PROFILE_SAMPLE_TYPE;
            if (!protobuf_take_field(&field.bytes, &inner) || inner.number >= FIELD_LIMIT ||
                (is_type && inner.type != WIRE_VARINT))
                return CONFIDENCE_NONE;
        }
        // A table of strings starts with an empty one, which text cannot imitate.
        messages += is_message ? field.value > 0 : field.value == 0;
    }
    if (!messages || (head.length && !is_cut_field(head)))
        return CONFIDENCE_NONE;
    return messages > 1 ? CONFIDENCE_CERTAIN : CONFIDENCE_LIKELY;
}

const struct importer pprof_importer = {
    .name = "pprof",
    .summary = "pprof's protobuf, from Go and many others",
    .sniff = pprof_sniff,
    .read = pprof_read,
};
