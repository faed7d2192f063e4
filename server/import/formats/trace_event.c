// Chrome's trace events, from DevTools, compilers, build tools and Hermes. Durations (B, E, X) nest
// into stacks, asynchronous pairs (b, e) become spans, and samples are kept in metrics of their
// own. Events come in any order and threads are named last, so all is held until the document ends.
#include "import/formats/v8_profile.h"
#include "import/id_tables.h"
#include "import/nesting.h"

/** An event or a sample, as written. */
struct event {
    char phase;
    string_id name;
    string_id given_name, file; // From its arguments, as is the line.
    struct decimal line;
    struct identity pid, tid;
    int64_t time, duration, thread_duration, weight;
    uint64_t id, category; // Digests.
    uint32_t stack_frame;  // A row of `stack_frames`.
    bool has_global_id, has_time, has_duration, has_thread_duration;
    struct v8_profile piece;
};

/** What happened on one thread. */
struct track {
    struct identity pid, tid;
    string_id name;
    frame_events events;
    timed_samples samples; // Until the end, each stack is a row of `stack_frames`.
};

struct async_event {
    uint64_t key; // Shared by the two ends of a pair.
    int64_t time;
    size_t order;
    string_id name;
    uint32_t track;
    bool begins;
};

struct track_profile {
    uint32_t track;
    struct v8_profile profile;
};

struct trace {
    struct json_reader *json;
    struct builder *builder;
    VEC(struct track) tracks;
    VEC(struct async_event) async_events;
    VEC(struct track_profile) profiles;
    struct map track_of_key, profile_of_key, name_of_process; // The first two hold 1 + an index.
    struct node_tree stack_frames;
    size_t incomplete;
};

static void trace_deinit(struct trace *trace)
{
    vec_each (track, &trace->tracks) {
        vec_deinit(&track->events);
        vec_deinit(&track->samples);
    }
    vec_each (held, &trace->profiles)
        v8_profile_deinit(&held->profile);
    vec_deinit(&trace->tracks);
    vec_deinit(&trace->async_events);
    vec_deinit(&trace->profiles);
    map_deinit(&trace->track_of_key);
    map_deinit(&trace->profile_of_key);
    map_deinit(&trace->name_of_process);
    node_tree_deinit(&trace->stack_frames);
}
DEFINE_AUTO_IN_PLACE(struct trace, trace_deinit)

static uint64_t digest_of_text(struct slice text)
{
    struct slice rest = text;
    uint64_t number;
    bool is_number = slice_take_decimal(&rest, &number) && !rest.length;
    return is_number ? number : hash_bytes(text.at, text.length);
}

/** Ids are numbers or strings, and 7 is the same as "7". */
static uint64_t read_digest(struct json_reader *json)
{
    struct decimal number = { 0 };
    struct slice text;
    if (json_peek(json) == VALUE_STRING)
        return json_read_string(json, &text) ? digest_of_text(text) : 0;
    json_try_number(json, &number);
    return decimal_bits(number);
}

static uint64_t digest_of_identity(struct identity identity)
{
    return hash_combine(hash_u64((uint64_t)identity.number), identity.name);
}

static void read_data(struct trace *trace, struct v8_profile *piece)
{
    struct json_reader *json = trace->json;
    json_each_member (key, json) {
        if (slice_is(key, "nodes") || slice_is(key, "head")) {
            json_skip(json); // Outside "cpuProfile" these are the page's own.
        } else if (!slice_is(key, "cpuProfile")) {
            v8_profile_read_member(piece, json, trace->builder, key);
        } else if (json_is_next(json, VALUE_OBJECT)) {
            json_each_member (inner, json)
                v8_profile_read_member(piece, json, trace->builder, inner);
        }
    }
}

/** Arguments hold anything, so nothing in them is an error. */
static string_id read_argument(struct trace *trace)
{
    struct slice text;
    if (!json_is_next(trace->json, VALUE_STRING) || !json_read_string(trace->json, &text))
        return 0;
    return builder_string(trace->builder, slice_head(text, trace->builder->max_name_bytes));
}

static void read_arguments(struct trace *trace, struct event *event)
{
    struct json_reader *json = trace->json;
    json_each_member (key, json) {
        if (slice_is(key, "name") && (!event->phase || event->phase == 'M'))
            event->given_name = read_argument(trace);
        else if (slice_is(key, "filename"))
            event->file = read_argument(trace);
        else if (slice_is(key, "line"))
            json_try_number(json, &event->line);
        else if (!slice_is(key, "data"))
            json_skip(json);
        else if (json_is_next(json, VALUE_OBJECT))
            read_data(trace, &event->piece);
    }
}

static void read_member(struct trace *trace, struct event *event, struct slice key)
{
    struct json_reader *json = trace->json;
    struct slice text;
    if (slice_is(key, "ph")) {
        if (json_read_string(json, &text) && text.length)
            event->phase = *text.at;
    } else if (slice_is(key, "name")) {
        event->name = json_read_name(json, trace->builder);
    } else if (slice_is(key, "pid")) {
        event->pid = json_read_identity(json, trace->builder);
    } else if (slice_is(key, "tid")) {
        event->tid = json_read_identity(json, trace->builder);
    } else if (slice_is(key, "ts")) {
        event->has_time = json_read_scaled(json, NS_PER_US, &event->time);
    } else if (slice_is(key, "dur")) {
        event->has_duration = json_read_scaled(json, NS_PER_US, &event->duration);
    } else if (slice_is(key, "tdur")) {
        event->has_thread_duration = json_read_scaled(json, NS_PER_US, &event->thread_duration);
    } else if (slice_is(key, "weight")) {
        json_read_scaled(json, 1, &event->weight);
    } else if (slice_is(key, "cat")) {
        event->category = read_digest(json);
    } else if (slice_is(key, "id")) {
        event->id = read_digest(json);
    } else if (slice_is(key, "sf")) {
        event->stack_frame = node_tree_row(&trace->stack_frames, read_digest(json));
    } else if (slice_is(key, "id2")) {
        json_each_member (scope, json) {
            event->has_global_id = slice_is(scope, "global");
            event->id = read_digest(json);
        }
    } else if (!slice_is(key, "args")) {
        json_skip(json);
    } else if (json_is_next(json, VALUE_OBJECT)) {
        read_arguments(trace, event);
    }
}

static uint32_t track_of(struct trace *trace, const struct event *event)
{
    uint64_t key = hash_combine(digest_of_identity(event->pid), digest_of_identity(event->tid));
    uint64_t *slot = map_slot(&trace->track_of_key, key);
    if (!*slot) {
        vec_push(&trace->tracks, (struct track){ event->pid, event->tid, .name = event->tid.name });
        *slot = trace->tracks.count;
    }
    return (uint32_t)*slot - 1;
}

static frame_id frame_of(struct builder *builder, const struct event *event)
{
    string_id name = event->name ? event->name : builder_string(builder, SLICE("(unnamed)"));
    struct frame_row frame = { .function = builder_function(
                                   builder, (struct function_row){ .name = name }) };
    int64_t line = 0;
    if (decimal_times(event->line, 1, &line) && line_number(line)) {
        frame.file = event->file;
        frame.line = line_number(line);
    }
    return builder_frame(builder, frame);
}

static void buffer_duration(struct trace *trace, const struct event *event, enum event_kind kind)
{
    int64_t duration = event->has_duration ? event->duration : event->thread_duration;
    bool has_end = (event->has_duration || event->has_thread_duration) && duration >= 0;
    if (!event->has_time) {
        trace->incomplete++;
        return;
    }
    // Chrome writes no duration, or -1, for an event that was still running when tracing stopped.
    if (kind == EVENT_WHOLE && !has_end)
        kind = EVENT_UNFINISHED;
    struct frame_event held = { .time = event->time, .kind = kind };
    held.end = time_add(event->time, duration);
    if (event->name || kind != EVENT_LEAVE)
        held.frame = frame_of(trace->builder, event);
    uint32_t track = track_of(trace, event);
    vec_push(&trace->tracks.at[track].events, held);
}

static void buffer_async(struct trace *trace, const struct event *event, bool begins)
{
    uint64_t scope = event->has_global_id ? 0 : digest_of_identity(event->pid);
    uint64_t key = hash_combine(hash_combine(scope, event->category), event->id);
    vec_push(&trace->async_events,
             (struct async_event){ key, event->time, trace->async_events.count, event->name,
                                   track_of(trace, event), begins });
}

static void buffer_sample(struct trace *trace, const struct event *event)
{
    uint32_t track = track_of(trace, event);
    vec_push(&trace->tracks.at[track].samples,
             (struct timed_sample){ event->time, event->weight, event->stack_frame, false });
}

/** The pieces come from the profiler's own thread; only the opening event names the one sampled. */
static void buffer_piece(struct trace *trace, struct event *event, bool names_thread)
{
    uint32_t track = track_of(trace, event);
    uint64_t owner = event->id ? event->id : track;
    uint64_t *slot =
        map_slot(&trace->profile_of_key, hash_combine(digest_of_identity(event->pid), owner));
    if (!*slot || (!event->id && names_thread)) {
        vec_push(&trace->profiles, (struct track_profile){ .track = track });
        *slot = trace->profiles.count;
    }
    struct track_profile *held = &trace->profiles.at[*slot - 1];
    if (names_thread)
        held->track = track;
    v8_profile_append(&held->profile, &event->piece);
}

static void buffer_event(struct trace *trace, struct event *event)
{
    struct slice name = profile_slice(trace->builder->profile, event->name);
    bool opens_profile = (event->phase == 'P' && slice_is(name, "Profile")) ||
                         (slice_is(name, "CpuProfile") && event->piece.nodes.count);
    if (opens_profile || slice_is(name, "ProfileChunk")) {
        buffer_piece(trace, event, opens_profile);
    } else if (event->phase == 'B' || event->phase == 'E') {
        buffer_duration(trace, event, event->phase == 'B' ? EVENT_ENTER : EVENT_LEAVE);
    } else if (event->phase == 'X') {
        buffer_duration(trace, event, EVENT_WHOLE);
    } else if (event->phase && strchr("beSF", event->phase)) {
        buffer_async(trace, event, event->phase == 'b' || event->phase == 'S');
    } else if (event->phase == 'P' && event->stack_frame) {
        buffer_sample(trace, event);
    } else if (event->phase == 'M' && slice_is(name, "process_name")) {
        *map_slot(&trace->name_of_process, digest_of_identity(event->pid)) = event->given_name;
    } else if (event->phase == 'M' && slice_is(name, "thread_name")) {
        uint32_t track = track_of(trace, event);
        trace->tracks.at[track].name = event->given_name;
    }
}

/** `phase` is that of an event which names none. */
static void read_event(struct trace *trace, char phase)
{
    struct event event = { .phase = phase, .weight = 1 };
    json_each_member (key, trace->json)
        read_member(trace, &event, key);
    event.time = time_add(event.time, 0);
    if (!trace->json->error)
        buffer_event(trace, &event);
    v8_profile_deinit(&event.piece);
}

/**
 * A tracer that is killed cannot close its array, so the format lets a bare one end after any event
 * or comma. Returns false if it did.
 */
static bool read_events(struct trace *trace, char phase, bool may_stay_open)
{
    struct json_reader *json = trace->json;
    if (!json_enter_array(json))
        return true;
    for (;;) {
        if (may_stay_open && json_is_at_end(json))
            return false;
        if (!json_next_item(json) || json_leave_after_comma(json))
            return true;
        if (!may_stay_open || !json_is_at_end(json))
            read_event(trace, phase);
    }
}

static void read_stack_frame(struct trace *trace, uint64_t id)
{
    struct json_reader *json = trace->json;
    struct event named = { 0 };
    json_each_member (key, json) {
        if (slice_is(key, "name"))
            named.name = json_read_name(json, trace->builder);
        else if (slice_is(key, "parent") && json_peek(json) != VALUE_NULL)
            node_tree_link(&trace->stack_frames, read_digest(json), id);
        else
            json_skip(json);
    }
    node_tree_define(&trace->stack_frames, id, frame_of(trace->builder, &named));
}

static void read_object(struct trace *trace)
{
    struct json_reader *json = trace->json;
    int64_t start;
    json_each_member (key, json) {
        if (slice_is(key, "traceEvents")) {
            read_events(trace, '\0', false);
        } else if (slice_is(key, "samples")) {
            read_events(trace, 'P', false);
        } else if (slice_is(key, "stackFrames")) {
            json_each_member (id, json)
                read_stack_frame(trace, digest_of_text(id));
        } else if (!slice_is(key, "beginningOfTime")) {
            json_skip(json);
        } else if (json_read_scaled(json, NS_PER_US, &start)) {
            header_set_start(trace->builder->profile, start);
        }
    }
}

static thread_id thread_of(struct trace *trace, const struct track *track, const char *suffix)
{
    struct builder *builder = trace->builder;
    const uint64_t *named = map_find(&trace->name_of_process, digest_of_identity(track->pid));
    string_id process_name = named ? (string_id)*named : track->pid.name;
    process_id process =
        builder_process(builder, track->pid.number, profile_slice(builder->profile, process_name));
    AUTO(free) char *name = mem_format("%s%s", profile_text(builder->profile, track->name), suffix);
    return builder_thread(builder, process, track->tid.number, slice_trim(slice_of(name)));
}

static int compare_async(const void *left, const void *right)
{
    const struct async_event *a = left, *b = right;
    if (a->key != b->key)
        return COMPARE(a->key, b->key);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static bool has_only_async_events(const struct trace *trace)
{
    vec_each (track, &trace->tracks) {
        if (track->events.count || track->samples.count)
            return false;
    }
    return !trace->profiles.count;
}

/** A pair is a span, and also a duration if the trace would otherwise have no stacks. */
static void add_pair(struct trace *trace, const struct async_event *begin, int64_t end, bool nests)
{
    struct track *track = &trace->tracks.at[begin->track];
    builder_span(trace->builder,
                 (struct span_row){ begin->name, thread_of(trace, track, ""), begin->time,
                                    end - begin->time, SPAN_REGION, 0 });
    if (nests) {
        frame_id frame = frame_of(trace->builder, &(struct event){ .name = begin->name });
        vec_push(&track->events, (struct frame_event){ begin->time, end, frame, EVENT_WHOLE, 0 });
    }
}

/** A trace is a window on work in flight, so an end or a beginning that is alone is no fault. */
static void pair_async_events(struct trace *trace)
{
    bool nests = has_only_async_events(trace);
    AUTO(vec_deinit) VEC(const struct async_event *) open = { 0 };
    vec_sort(&trace->async_events, compare_async);
    vec_each (event, &trace->async_events) {
        if (open.count && vec_last(&open)->key != event->key)
            open.count = 0;
        if (event->begins)
            vec_push(&open, event);
        else if (open.count)
            add_pair(trace, vec_pop(&open), event->time, nests);
    }
}

/** Samples cover the same time as durations do, so beside those they get a metric and row apart. */
static void add_samples(struct trace *trace, bool has_durations)
{
    struct builder *builder = trace->builder;
    struct slice time_name = has_durations ? SLICE("sampled_time") : SLICE("time");
    const char *suffix = has_durations ? " (sampled)" : "";
    vec_each (track, &trace->tracks) {
        vec_each (sample, &track->samples)
            sample->stack = node_tree_stack(&trace->stack_frames, builder, sample->stack);
        if (track->samples.count)
            timed_samples_add(&track->samples, builder, thread_of(trace, track, suffix),
                              sampled_metrics_add(builder, time_name), 0);
    }
    vec_each (held, &trace->profiles) {
        if (held->profile.samples.count)
            v8_profile_add(&held->profile, builder,
                           thread_of(trace, &trace->tracks.at[held->track], suffix), time_name);
    }
    warn_of_undefined(builder, trace->stack_frames.faults);
}

static struct error *trace_event_read(struct import *import)
{
    struct builder *builder = import->builder;
    AUTO(json_reader_deinit) struct json_reader json = json_document_open(import);
    AUTO(trace_deinit) struct trace trace = { .json = &json, .builder = builder };
    if (json_peek(&json) == VALUE_ARRAY)
        read_events(&trace, '\0', true);
    else
        read_object(&trace);
    TRY(json_document_close(import, &json));

    struct nesting nesting = { .builder = builder, .counts_calls = true };
    nesting.metric = builder_metric(builder, SLICE("time"), UNIT_NANOSECONDS, BASIS_SCALED);
    builder->profile->has_times = true;
    pair_async_events(&trace);
    vec_each (track, &trace.tracks) {
        if (track->events.count)
            nesting_add_thread(&nesting, thread_of(&trace, track, ""), &track->events);
    }
    nesting_finish(&nesting);
    add_samples(&trace, builder->profile->samples.count);
    builder_rebase_times(builder);
    warn_of_count(builder, trace.incomplete, "events left out because they have no \"ts\"");
    return NULL;
}

static enum confidence trace_event_sniff(struct slice head)
{
    if (json_head_find(head, 1, "traceEvents") || json_head_find(head, 2, "ph"))
        return CONFIDENCE_CERTAIN;
    if (slice_is(slice_trim(head), "[]"))
        return CONFIDENCE_LIKELY;
    // DevTools may put source maps and screenshots by the megabyte before the events.
    bool is_devtools = json_head_find(head, 1, "metadata") &&
                       (json_head_find(head, 2, "dataOrigin") || json_head_find(head, 2, "source"));
    bool has_samples = json_head_find(head, 1, "stackFrames") || json_head_find(head, 3, "sf");
    bool has_settings =
        json_head_find(head, 1, "displayTimeUnit") || json_head_find(head, 1, "systemTraceEvents");
    return is_devtools || has_samples || has_settings ? CONFIDENCE_LIKELY : CONFIDENCE_NONE;
}

const struct importer trace_event_importer = {
    .name = "trace-event",
    .summary = "Chrome trace events, from DevTools, clang -ftime-trace or Hermes",
    .sniff = trace_event_sniff,
    .read = trace_event_read,
};
