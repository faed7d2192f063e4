// speedscope's own format: several profiles, sampled or evented, over one table of frames. The
// table and each profile's unit may come last, so everything is held until the document ends.
#include "import/id_tables.h"
#include "import/json_document.h"
#include "import/nesting.h"
#include "import/sample_times.h"

enum { MAX_DECIMALS = 6 };

struct buffered_event {
    struct decimal at;
    uint32_t frame;
    bool opens;
};

/** One of the file's profiles, which becomes a thread. */
struct part {
    string_id name, unit;
    struct decimal start;
    VEC(stack_id) stacks; // In `held_stacks`.
    VEC(struct decimal) weights;
    VEC(struct buffered_event) events;
};

struct speedscope {
    struct json_reader *json;
    struct builder *builder;
    VEC(frame_id) frames;
    VEC(struct part) parts;
    struct builder *held_stacks; // Only its tree is used, with the file's frame numbers.
    VEC(stack_id) previous;      // The last sample, at each depth.
    VEC(stack_id) stack_of_held;
    size_t undefined, unweighed;
};

static void speedscope_deinit(struct speedscope *file)
{
    vec_each (part, &file->parts) {
        vec_deinit(&part->stacks);
        vec_deinit(&part->weights);
        vec_deinit(&part->events);
    }
    vec_deinit(&file->parts);
    vec_deinit(&file->frames);
    vec_deinit(&file->previous);
    vec_deinit(&file->stack_of_held);
    builder_destroy(file->held_stacks);
}
DEFINE_AUTO_IN_PLACE(struct speedscope, speedscope_deinit)

/** py-spy and rbspy give the line being run, so it belongs to the frame and not the function. */
static void read_frame(struct speedscope *file)
{
    struct json_reader *json = file->json;
    struct function_row function = { 0 };
    int64_t line = 0;
    json_each_member (key, json) {
        if (slice_is(key, "name"))
            function.name = json_read_name(json, file->builder);
        else if (slice_is(key, "file"))
            function.file = json_read_name(json, file->builder);
        else if (slice_is(key, "line"))
            json_read_integer(json, &line);
        else
            json_skip(json);
    }
    if (!function.name)
        function.name = builder_string(file->builder, SLICE("(anonymous)"));
    struct frame_row frame = { .function = builder_function(file->builder, function),
                               .file = function.file,
                               .line = line_number(line) };
    if (!json->error)
        vec_push(&file->frames, builder_frame(file->builder, frame));
}

static uint32_t read_frame_number(struct json_reader *json)
{
    int64_t number = -1;
    json_read_integer(json, &number);
    return (uint32_t)MIN((uint64_t)number, UINT32_MAX);
}

static void read_sample(struct speedscope *file, struct part *part)
{
    const struct stack_table *held = &file->held_stacks->profile->stacks;
    stack_id stack = 0;
    size_t depth = 0;
    json_each_item (file->json) {
        uint32_t frame = read_frame_number(file->json);
        if (depth == file->previous.count || held->frame[file->previous.at[depth]] != frame) {
            file->previous.count = depth;
            vec_push(&file->previous, builder_stack(file->held_stacks, stack, frame));
        }
        stack = file->previous.at[depth++];
    }
    if (!file->json->error)
        vec_push(&part->stacks, stack);
}

static void read_event(struct json_reader *json, struct part *part)
{
    struct buffered_event event = { .frame = UINT32_MAX };
    struct slice type;
    json_each_member (key, json) {
        if (slice_is(key, "at"))
            json_read_number(json, &event.at);
        else if (slice_is(key, "frame"))
            event.frame = read_frame_number(json);
        else if (!slice_is(key, "type"))
            json_skip(json);
        else if (json_read_string(json, &type) && slice_is(type, "O"))
            event.opens = true;
    }
    if (!json->error)
        vec_push(&part->events, event);
}

static void read_part(struct speedscope *file)
{
    struct json_reader *json = file->json;
    struct part part = { 0 };
    json_each_member (key, json) {
        if (slice_is(key, "name")) {
            part.name = json_read_name(json, file->builder);
        } else if (slice_is(key, "unit")) {
            part.unit = json_read_name(json, file->builder);
        } else if (slice_is(key, "startValue")) {
            json_read_number(json, &part.start);
        } else if (slice_is(key, "samples")) {
            json_each_item (json)
                read_sample(file, &part);
        } else if (slice_is(key, "weights")) {
            json_each_item (json) {
                struct decimal weight = { 0 };
                if (json_read_number(json, &weight) || !json->error)
                    vec_push(&part.weights, weight);
            }
        } else if (slice_is(key, "events")) {
            json_each_item (json)
                read_event(json, &part);
        } else {
            json_skip(json);
        }
    }
    vec_push(&file->parts, part);
}

static void read_shared(struct speedscope *file)
{
    json_each_member (key, file->json) {
        if (slice_is(key, "frames")) {
            json_each_item (file->json)
                read_frame(file);
        } else {
            json_skip(file->json);
        }
    }
}

static frame_id frame_of(struct speedscope *file, uint32_t number)
{
    if (number < file->frames.count)
        return file->frames.at[number];
    file->undefined++;
    return undefined_frame(file->builder);
}

/** Where a part's numbers go, and what they are multiplied by. */
struct scale {
    metric_id metric;
    int64_t factor;
    bool is_time;
};

/** Finds or adds the metric. Fractions of a unit other than time need decimals. */
static struct scale scale_of(struct builder *builder, const struct part *part)
{
    struct scale scale = { 0 };
    bool is_weighed = part->weights.count || !part->stacks.count;
    AUTO(free) char *unit =
        mem_strdup(is_weighed ? profile_text(builder->profile, part->unit) : "");
    scale.factor = time_unit_ns(slice_of(unit));
    scale.is_time = scale.factor;
    if (scale.is_time) {
        scale.metric = builder_metric(builder, SLICE("time"), UNIT_NANOSECONDS, BASIS_SCALED);
        return scale;
    }
    if (!*unit || strcmp(unit, "none") == 0)
        scale.metric = builder_metric(builder, SLICE("samples"), UNIT_SAMPLES,
                                      part->events.count ? BASIS_SCALED : BASIS_COUNTED);
    else
        scale.metric = builder_metric(builder, slice_of(unit), unit, BASIS_SCALED);
    struct metric *metric = &builder->profile->metrics[scale.metric];
    int places = (int)metric->decimals;
    vec_each (weight, &part->weights)
        places = MAX(places, decimal_places(*weight));
    vec_each (event, &part->events)
        places = MAX(places, decimal_places(event->at));
    metric->decimals = (uint32_t)MIN(places, MAX_DECIMALS);
    scale.factor = power_of_ten(metric->decimals);
    if (places)
        metric->basis = BASIS_SCALED;
    return scale;
}

/** A number that is too large becomes one that the builder will refuse by name. */
static int64_t scaled(struct decimal number, struct scale scale)
{
    int64_t value = INT64_MAX;
    decimal_times(number, scale.factor, &value);
    return value;
}

static void add_samples(struct speedscope *file, const struct part *part, thread_id thread,
                        struct scale scale)
{
    size_t count = part->stacks.count;
    if (part->weights.count) {
        count = MIN(count, part->weights.count);
        file->unweighed += MAX(part->stacks.count, part->weights.count) - count;
    }
    struct sample_row row = { .thread = thread, .time = time_add(scaled(part->start, scale), 0) };
    for (size_t i = 0; i < count; i++) {
        struct decimal one = { .digits = 1 };
        int64_t weight = scaled(part->weights.count ? part->weights.at[i] : one, scale);
        row.stack = file->stack_of_held.at[part->stacks.at[i]];
        if (weight < 0) {
            file->unweighed++;
            continue;
        }
        builder_weighted_sample(file->builder, row, scale.metric, weight);
        row.time = time_add(row.time, weight);
    }
}

static void add_events(struct speedscope *file, const struct part *part, thread_id thread,
                       struct scale scale, struct nesting *nesting)
{
    frame_events events = { 0 };
    vec_each (event, &part->events)
        vec_push(&events, (struct frame_event){ .time = time_add(scaled(event->at, scale), 0),
                                                .frame = frame_of(file, event->frame),
                                                .kind = event->opens ? EVENT_ENTER : EVENT_LEAVE });
    nesting->metric = scale.metric;
    nesting_add_thread(nesting, thread, &events);
}

/** Writers may merge samples, so a row is known to be one only if all last equally long. */
static void count_even_samples(struct builder *builder)
{
    struct profile *profile = builder->profile;
    const struct sample_table *samples = &profile->samples;
    if (profile->metric_count != 1 || samples->count < 2)
        return;
    for (uint32_t i = 1; i < samples->count; i++)
        if (samples->weight[0][i] != samples->weight[0][0])
            return;
    header_set_integer(profile, "interval_ns", samples->weight[0][0]);
    metric_id counts = sampled_metrics_add(builder, SLICE("time")).samples;
    for (uint32_t i = 0; i < samples->count; i++)
        samples->weight[counts][i] = 1;
}

static void add_parts(struct speedscope *file)
{
    struct builder *builder = file->builder;
    struct profile *profile = builder->profile;
    const struct stack_table *held = &file->held_stacks->profile->stacks;
    vec_push(&file->stack_of_held, 0);
    for (stack_id s = 1; s < held->count; s++) {
        stack_id parent = file->stack_of_held.at[held->parent[s]];
        vec_push(&file->stack_of_held,
                 builder_stack(builder, parent, frame_of(file, held->frame[s])));
    }
    // Parts may share a metric, so its decimals are settled before any weight is scaled.
    bool all_sampled = true;
    profile->has_times = file->parts.count;
    vec_each (part, &file->parts) {
        profile->has_times &= scale_of(builder, part).is_time;
        all_sampled &= !part->events.count;
    }
    struct nesting nesting = { .builder = builder };
    vec_each (part, &file->parts) {
        thread_id thread = builder_thread(builder, 0, 0, profile_slice(profile, part->name));
        struct scale scale = scale_of(builder, part);
        add_samples(file, part, thread, scale);
        add_events(file, part, thread, scale, &nesting);
    }
    nesting_finish(&nesting);
    if (profile->has_times && all_sampled)
        count_even_samples(builder);
    for (uint32_t i = 0; !profile->has_times && i < profile->samples.count; i++)
        profile->samples.time[i] = 0;
    builder_rebase_times(builder);
    warn_of_undefined(builder, file->undefined);
    warn_of_count(builder, file->unweighed,
                  "samples left out because a stack or weight is missing, or the weight negative");
}

static struct error *speedscope_read(struct import *import)
{
    AUTO(json_reader_deinit) struct json_reader json = json_document_open(import);
    AUTO(speedscope_deinit) struct speedscope file = { 0 };
    file.json = &json;
    file.builder = import->builder;
    file.held_stacks = builder_create();
    struct slice title;
    json_each_member (key, &json) {
        if (slice_is(key, "profiles")) {
            json_each_item (&json)
                read_part(&file);
        } else if (slice_is(key, "shared")) {
            read_shared(&file);
        } else if (!slice_is(key, "name")) {
            json_skip(&json);
        } else if (json_read_string(&json, &title) && title.length) {
            header_set_text(file.builder->profile, "title", title);
        }
    }
    TRY(json_document_close(import, &json));
    add_parts(&file);
    return NULL;
}

static enum confidence speedscope_sniff(struct slice head)
{
    const char *schema = json_head_find(head, 1, "$schema");
    if (schema && slice_find(slice_head(slice_between(schema, slice_end(head)), 64), "speedscope"))
        return CONFIDENCE_CERTAIN;
    bool has_frames = json_head_find(head, 1, "shared") && json_head_find(head, 2, "frames");
    bool has_parts = json_head_find(head, 1, "profiles") &&
                     (json_head_find(head, 3, "samples") || json_head_find(head, 3, "events"));
    return has_frames || has_parts ? CONFIDENCE_LIKELY : CONFIDENCE_NONE;
}

const struct importer speedscope_importer = {
    .name = "speedscope",
    .summary = "speedscope's JSON, from py-spy, rbspy or dotnet-trace",
    .sniff = speedscope_sniff,
    .read = speedscope_read,
};
