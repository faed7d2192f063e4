// pprof's profile.proto, gzipped. Samples of one stack in one thread are summed.
#include <time.h>

#include "analysis/views/path_tree.h"
#include "analysis/views/timeline.h"
#include "codec/output.h"
#include "codec/pprof_fields.h"
#include "codec/protobuf.h"
#include "export/export.h"
#include "fireside/base/units.h"
#include "fireside/profile/header.h"

enum { GZIP_LEVEL = 3 };

struct encoder {
    const struct profile *profile;
    struct sink *out;
    struct sink message, part; // One message within another, while they are built.

    uint32_t *index_of_string; // In pprof's table, which holds only the strings that are used.
    uint32_t string_count, function_count;
    struct map function_ids; // By function and file: pprof has no file for a line.
    uint32_t thread_key, tid_key, pid_key, process_key;

    // A location is a machine frame and those inlined into it, so it is a short path of frames.
    struct path_tree locations;
    path_id *location_of_stack;
    stack_id *caller_of_stack; // The stack below that location.

    metric_id order[PROFILE_MAX_METRICS]; // Of the sample types.
};

static uint32_t add_string(struct encoder *encoder, const char *text)
{
    protobuf_write_bytes(encoder->out, PROFILE_STRING, slice_of(text));
    return encoder->string_count++;
}

static uint32_t string_index(struct encoder *encoder, string_id id)
{
    if (id && !encoder->index_of_string[id])
        encoder->index_of_string[id] = add_string(encoder, profile_text(encoder->profile, id));
    return encoder->index_of_string[id];
}

static void write_value_type(struct encoder *encoder, uint32_t field, uint32_t type,
                             const char *unit)
{
    protobuf_write_integer(&encoder->message, TYPE_NAME, type);
    protobuf_write_integer(&encoder->message, TYPE_UNIT, add_string(encoder, unit));
    protobuf_write_nested(encoder->out, field, &encoder->message);
}

/** The chosen metric goes last, which is the default for readers that know no better. */
static void write_sample_types(struct encoder *encoder, metric_id chosen)
{
    const struct profile *profile = encoder->profile;
    for (metric_id i = 0; i < profile->metric_count; i++) {
        metric_id metric = i + 1 == profile->metric_count ? chosen : i + (i >= chosen);
        const char *unit = profile_metric_unit(profile, metric);
        encoder->order[i] = metric;
        write_value_type(encoder, PROFILE_SAMPLE_TYPE,
                         string_index(encoder, profile->metrics[metric].name),
                         strcmp(unit, UNIT_SAMPLES) == 0 ? UNIT_COUNT : unit);
    }
    protobuf_write_integer(encoder->out, PROFILE_DEFAULT_TYPE,
                           string_index(encoder, profile->metrics[chosen].name));
}

static void write_header(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    struct tm start = { 0 };
    if (strptime(header_text(profile, "start"), "%Y-%m-%dT%H:%M:%S", &start))
        protobuf_write_integer(encoder->out, PROFILE_TIME,
                               (uint64_t)timegm(&start) * NS_PER_SECOND);
    protobuf_write_integer(encoder->out, PROFILE_DURATION,
                           (uint64_t)MAX(header_integer(profile, "duration_ns"), 0));
    if (profile_interval_ns(profile)) {
        bool is_wall = strcmp(header_text(profile, "mode"), "wall") == 0;
        write_value_type(encoder, PROFILE_PERIOD_TYPE,
                         add_string(encoder, is_wall ? "wall" : "cpu"), UNIT_NANOSECONDS);
        protobuf_write_integer(encoder->out, PROFILE_PERIOD,
                               (uint64_t)profile_interval_ns(profile));
    }
    AUTO(free) char *command = header_command_line(profile);
    if (*command)
        protobuf_write_integer(encoder->out, PROFILE_COMMENT, add_string(encoder, command));
}

static void write_mapping(struct encoder *encoder, module_id module)
{
    const struct module_table *modules = &encoder->profile->modules;
    struct sink *message = &encoder->message;
    protobuf_write_integer(message, MAPPING_ID, module);
    protobuf_write_integer(message, MAPPING_LIMIT, UINT64_MAX); // Addresses are the module's own.
    protobuf_write_integer(message, MAPPING_FILE, string_index(encoder, modules->path[module]));
    protobuf_write_integer(message, MAPPING_BUILD_ID,
                           string_index(encoder, modules->build_id[module]));
    // It has names, files, lines and inlined frames, so pprof need not look for the binary.
    for (uint32_t has = 0; has < 4; has++)
        protobuf_write_integer(message, MAPPING_HAS_NAMES + has, 1);
    protobuf_write_nested(encoder->out, PROFILE_MAPPING, message);
}

/** pprof takes the first mapping for the program. */
static void write_mappings(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    module_id program = export_program_module(profile);
    if (program)
        write_mapping(encoder, program);
    for (module_id module = 1; module < profile->modules.count; module++)
        if (module != program)
            write_mapping(encoder, module);
}

static uint64_t function_id_of(struct encoder *encoder, frame_id frame)
{
    const struct profile *profile = encoder->profile;
    function_id function = profile->frames.function[frame];
    string_id own_file = profile->functions.file[function];
    string_id file = profile->frames.file[frame] ? profile->frames.file[frame] : own_file;
    uint64_t *id = map_slot(&encoder->function_ids, (uint64_t)function << 32 | file);
    if (*id)
        return *id;
    *id = ++encoder->function_count;
    AUTO(sink_deinit) struct sink message = { 0 };
    protobuf_write_integer(&message, FUNCTION_ID, *id);
    protobuf_write_integer(&message, FUNCTION_NAME,
                           string_index(encoder, profile->functions.name[function]));
    protobuf_write_integer(&message, FUNCTION_FILE, string_index(encoder, file));
    protobuf_write_integer(&message, FUNCTION_LINE,
                           file == own_file ? profile->functions.line[function] : 0);
    protobuf_write_nested(encoder->out, PROFILE_FUNCTION, &message);
    return *id;
}

static void write_location(struct encoder *encoder, path_id location)
{
    const struct profile *profile = encoder->profile;
    const struct path *paths = encoder->locations.paths.at;
    frame_id frame = paths[location].key;
    protobuf_write_integer(&encoder->message, LOCATION_ID, location);
    protobuf_write_integer(&encoder->message, LOCATION_ADDRESS, profile->frames.address[frame]);
    for (path_id level = location; level; level = paths[level].parent) {
        frame = paths[level].key;
        protobuf_write_integer(&encoder->part, LINE_FUNCTION, function_id_of(encoder, frame));
        protobuf_write_integer(&encoder->part, LINE_NUMBER, profile->frames.line[frame]);
        protobuf_write_nested(&encoder->message, LOCATION_LINE, &encoder->part);
    }
    protobuf_write_integer(&encoder->message, LOCATION_MAPPING,
                           profile->functions.module[profile->frames.function[frame]]);
    protobuf_write_nested(encoder->out, PROFILE_LOCATION, &encoder->message);
}

static void write_locations(struct encoder *encoder)
{
    const struct stack_table *stacks = &encoder->profile->stacks;
    for (stack_id stack = 1; stack < stacks->count; stack++) {
        stack_id parent = stacks->parent[stack];
        bool is_inlined = parent && encoder->profile->frames.inlined[stacks->frame[stack]];
        path_id host = is_inlined ? encoder->location_of_stack[parent] : 0;
        encoder->location_of_stack[stack] =
            path_tree_child(&encoder->locations, host, stacks->frame[stack]);
        encoder->caller_of_stack[stack] = is_inlined ? encoder->caller_of_stack[parent] : parent;
    }
    for (path_id location = 1; location < encoder->locations.paths.count; location++)
        write_location(encoder, location);
}

static void write_label(struct encoder *encoder, uint32_t key, uint32_t field, uint64_t value)
{
    if (!value)
        return;
    protobuf_write_integer(&encoder->part, LABEL_KEY, key);
    protobuf_write_integer(&encoder->part, field, value);
    protobuf_write_nested(&encoder->message, SAMPLE_LABEL, &encoder->part);
}

static void write_sample(struct encoder *encoder, uint32_t row, int64_t *const *weights)
{
    const struct profile *profile = encoder->profile;
    for (stack_id stack = profile->samples.stack[row]; stack;
         stack = encoder->caller_of_stack[stack])
        protobuf_write_varint(&encoder->part, encoder->location_of_stack[stack]);
    protobuf_write_nested(&encoder->message, SAMPLE_LOCATION, &encoder->part);
    for (metric_id i = 0; i < profile->metric_count; i++)
        protobuf_write_varint(&encoder->part, (uint64_t)weights[encoder->order[i]][row]);
    protobuf_write_nested(&encoder->message, SAMPLE_VALUE, &encoder->part);

    thread_id thread = profile->samples.thread[row];
    process_id process = profile->threads.process[thread];
    write_label(encoder, encoder->thread_key, LABEL_TEXT,
                string_index(encoder, profile->threads.name[thread]));
    write_label(encoder, encoder->tid_key, LABEL_NUMBER, (uint64_t)profile->threads.tid[thread]);
    write_label(encoder, encoder->process_key, LABEL_TEXT,
                string_index(encoder, profile->processes.name[process]));
    write_label(encoder, encoder->pid_key, LABEL_NUMBER, (uint64_t)profile->processes.pid[process]);
    protobuf_write_nested(encoder->out, PROFILE_SAMPLE, &encoder->message);
}

static void write_samples(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    encoder->thread_key = add_string(encoder, "thread");
    encoder->tid_key = add_string(encoder, "tid");
    encoder->process_key = add_string(encoder, "process");
    encoder->pid_key = add_string(encoder, "pid");
    int64_t *weights[PROFILE_MAX_METRICS];
    for (metric_id metric = 0; metric < profile->metric_count; metric++)
        weights[metric] = export_whole_weights(profile, metric, 0);

    AUTO(map_deinit) struct map first_rows = { 0 }; // Plus one; each gathers the later weights.
    AUTO(vec_deinit) VEC(uint32_t) distinct = { 0 };
    for (uint32_t row = 0; row < profile->samples.count; row++) {
        uint64_t key = (uint64_t)profile->samples.thread[row] << 32 | profile->samples.stack[row];
        uint64_t *first = map_slot(&first_rows, key);
        for (metric_id metric = 0; *first && metric < profile->metric_count; metric++)
            weights[metric][*first - 1] += weights[metric][row];
        if (!*first) {
            *first = row + 1;
            vec_push(&distinct, row);
        }
    }
    vec_each (row, &distinct)
        write_sample(encoder, *row, weights);
    for (metric_id metric = 0; metric < profile->metric_count; metric++)
        free(weights[metric]);
}

static void encode(const struct profile *profile, metric_id metric, struct sink *out)
{
    struct encoder encoder = {
        .profile = profile,
        .out = out,
        .index_of_string = NEW_ARRAY(uint32_t, profile->strings.count),
        .location_of_stack = NEW_ARRAY(path_id, profile->stacks.count),
        .caller_of_stack = NEW_ARRAY(stack_id, profile->stacks.count),
    };
    path_tree_init(&encoder.locations);
    add_string(&encoder, "");
    write_sample_types(&encoder, metric);
    write_header(&encoder);
    write_mappings(&encoder);
    write_locations(&encoder);
    write_samples(&encoder);

    sink_deinit(&encoder.message);
    sink_deinit(&encoder.part);
    map_deinit(&encoder.function_ids);
    path_tree_deinit(&encoder.locations);
    free(encoder.index_of_string);
    free(encoder.location_of_stack);
    free(encoder.caller_of_stack);
}

static struct error *pprof_write(const struct selection *selection,
                                 const struct export_options *options, struct sink *sink)
{
    AUTO(profile_release) struct profile *profile = NULL;
    metric_id metric;
    TRY(export_materialise(selection, &profile, &metric));
    AUTO(sink_deinit) struct sink plain = { 0 };
    encode(profile, metric, options->sink_is_compressed ? sink : &plain);
    if (!options->sink_is_compressed)
        gzip_write(sink, sink_contents(&plain), GZIP_LEVEL);
    return NULL;
}

const struct exporter pprof_exporter = {
    .name = "pprof",
    .extensions = ".pb.gz .pprof .pb .prof",
    .media_type = "application/octet-stream",
    .is_binary = true,
    .write = pprof_write,
};
