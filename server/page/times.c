// The activity strip and the timeline.
#include <math.h>

#include "analysis/amount.h"
#include "analysis/timeline.h"
#include "fireside/base/units.h"
#include "page/questions.h"

enum { DEFAULT_STEPS = 600, MAX_STEPS = 16384, MAX_CELLS = 4 << 20 };
enum { MAX_LANES = 64, DEFAULT_DEPTH = 512, MAX_BOXES_IN_LANE = 1 << 21 };
enum { FLAG_INLINED = 1, FLAG_WAITING = 8 };

static struct error *read_window(const struct question *question, struct time_window *out)
{
    const struct profile *profile = question->source.selection->profile;
    if (!profile->has_times && !profile->spans.count)
        return error_new(ERROR_USAGE, "this profile has no times");
    double start = 0, end = 0, steps = DEFAULT_STEPS;
    TRY(params_real(question->params, "start", 0, 0x1p61, &start));
    TRY(params_real(question->params, "end", 0, 0x1p62, &end));
    TRY(params_real(question->params, "steps", 1, MAX_STEPS, &steps));
    *out = (struct time_window){ (int64_t)start, (int64_t)ceil(end), (uint32_t)steps };
    if (!params_text(question->params, "end"))
        out->end = MAX(timeline_duration(profile), out->start + 1);
    if (out->end <= out->start)
        return error_new(ERROR_USAGE, "the end must come after the start");
    json_put_int(&question->reply->json, "start", out->start);
    json_put_int(&question->reply->json, "end", out->end);
    return NULL;
}

static void put_steps(struct reply *reply, const char *key, const double *weights, uint32_t count)
{
    json_put_column (&reply->json, key, i, count) {
        double value = amount_value(reply->metric, weights[i]);
        json_put_real(&reply->json, NULL, value >= 100 ? round(value) : value, 3);
    }
}

struct error *answer_activity(const struct question *question)
{
    const struct selection *selection = question->source.selection;
    struct time_window window;
    TRY(read_window(question, &window));
    struct slice lanes = slice_of(params_text(question->params, "lanes") ?: "0:0");
    int64_t first = 0, end = 0;
    if (!parse_integer(slice_take_until(&lanes, ':'), 0, INT32_MAX, &first) ||
        !parse_integer(lanes, first, INT32_MAX, &end))
        return error_new(ERROR_USAGE, "lanes must be FIRST:END");
    end = MAX(first, MIN(end, selection->profile->threads.count));
    size_t count = (size_t)(end - first);
    if (count * window.steps > MAX_CELLS)
        return error_new(ERROR_USAGE, "ask for fewer lanes or steps at once");

    AUTO(free) double *by_thread = NEW_ARRAY(double, count *window.steps);
    AUTO(free) double *together = NEW_ARRAY(double, window.steps);
    timeline_activity(selection, window, (thread_id)first, (thread_id)end, by_thread, together);
    put_steps(question->reply, "all", together, window.steps);
    json_put_column (&question->reply->json, "lanes", lane, count)
        put_steps(question->reply, NULL, by_thread + lane * window.steps, window.steps);
    return NULL;
}

static void put_boxes(struct reply *reply, const struct chart_box *boxes, size_t count)
{
    struct json_writer *json = &reply->json;
    json_open_object(json, "boxes");
    json_put_column (json, "start", i, count)
        json_put_int(json, NULL, boxes[i].start);
    json_put_column (json, "end", i, count)
        json_put_int(json, NULL, boxes[i].end);
    json_put_column (json, "depth", i, count)
        json_put_int(json, NULL, boxes[i].depth);
    json_put_column (json, "subject", i, count)
        reply_subject(reply, NULL, boxes[i].subject);
    json_put_column (json, "flags", i, count)
        json_put_int(json, NULL, boxes[i].inlined * FLAG_INLINED | boxes[i].waiting * FLAG_WAITING);
    json_close_object(json);
}

static void put_spans(struct json_writer *json, const struct profile *profile,
                      const struct chart_span *spans, size_t count)
{
    const struct span_table *table = &profile->spans;
    json_open_object(json, "spans");
    json_put_column (json, "start", i, count)
        json_put_int(json, NULL, spans[i].start);
    json_put_column (json, "end", i, count)
        json_put_int(json, NULL, spans[i].end);
    json_put_column (json, "depth", i, count)
        json_put_int(json, NULL, spans[i].depth);
    json_put_column (json, "name", i, count)
        json_put_text(json, NULL, profile_text(profile, table->name[spans[i].row]));
    json_put_column (json, "kind", i, count)
        json_put_text(json, NULL, table->kind[spans[i].row] == SPAN_REGION ? "region" : "syscall");
    json_put_column (json, "error", i, count)
        json_put_text(json, NULL, profile_text(profile, table->error[spans[i].row]));
    json_put_column (json, "count", i, count)
        json_put_int(json, NULL, spans[i].count);
    json_close_object(json);
}

static void put_lane(const struct question *question, thread_id thread, struct time_window window,
                     uint32_t depth)
{
    const struct selection *selection = question->source.selection;
    struct json_writer *json = &question->reply->json;
    AUTO(vec_deinit) chart_boxes boxes = { 0 };
    AUTO(vec_deinit) chart_spans spans = { 0 };
    if (selection->profile->has_times)
        timeline_chart(selection, thread, window, depth, &boxes);
    timeline_spans(selection->profile, thread, window, &spans);
    json_open_object(json, NULL);
    json_put_int(json, "thread", thread);
    put_boxes(question->reply, boxes.at, boxes.count);
    put_spans(json, selection->profile, spans.at, spans.count);
    json_close_object(json);
}

struct error *answer_timeline(const struct question *question)
{
    struct time_window window;
    int64_t depth = DEFAULT_DEPTH, lanes = 0;
    TRY(read_window(question, &window));
    TRY(params_integer(question->params, "depth", 1, INT32_MAX, &depth));
    depth = MIN(depth, MAX_BOXES_IN_LANE / window.steps);
    json_put_column (&question->reply->json, "lanes", i, question->params->count) {
        struct params one = { &question->params->at[i], 1 };
        int64_t thread = -1;
        TRY(params_integer(&one, "lane", 0, question->source.selection->profile->threads.count - 1,
                           &thread));
        if (thread < 0)
            continue;
        if (++lanes > MAX_LANES)
            return error_new(ERROR_USAGE, "ask for at most %d lanes at once", MAX_LANES);
        put_lane(question, (thread_id)thread, window, (uint32_t)depth);
    }
    answer_search(question, NULL);
    return NULL;
}
