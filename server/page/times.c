// The activity strip, the heat map, the threads and the timeline.
#include <math.h>

#include "analysis/amount.h"
#include "analysis/search.h"
#include "analysis/views/activity.h"
#include "fireside/base/units.h"
#include "page/questions.h"

enum { DEFAULT_STEPS = 600, MAX_STEPS = 16384, MAX_CELLS = 4 << 20 };
enum { MAX_LANES = 64, DEFAULT_DEPTH = 512, MAX_BOXES_IN_LANE = 1 << 21 };
enum { FLAG_INLINED = 1, FLAG_WAITING = 8, FLAG_ENDS_START_UP = 16 };
enum { MAX_HEAT_ROWS = 100, MAX_HEAT_COLUMNS = 2000 };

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

/** Marks what `q` matches, or else what `function` names. Null if that is nothing. */
static uint8_t *marks_for(const struct question *question, bool is_search)
{
    const struct subjects *subjects = question->reply->subjects;
    const char *text = params_text(question->params, is_search ? "q" : "function");
    if (!text || !*text)
        return NULL;
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, subjects->count);
    AUTO(error_free) struct error *error = is_search
                                               ? search_functions(subjects, text, marks)
                                               : subjects_resolve(subjects, text, false, marks);
    return error || !memchr(marks, true, subjects->count) ? NULL : TAKE(marks);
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
    activity_by_thread(selection, window, (thread_id)first, (thread_id)end, by_thread, together);
    put_steps(question->reply, "all", together, window.steps);
    json_put_column (&question->reply->json, "lanes", lane, count)
        put_steps(question->reply, NULL, by_thread + lane * window.steps, window.steps);
    for (int is_search = false; is_search <= true; is_search++) {
        AUTO(free) uint8_t *marks = marks_for(question, is_search);
        if (!marks)
            continue;
        memset(together, 0, window.steps * sizeof *together);
        activity_of_marked(selection, window, marks, together);
        put_steps(question->reply, is_search ? "matched" : "selected", together, window.steps);
    }
    return NULL;
}

/** Where seconds outnumber columns, several share one, and add up offset by offset. */
struct error *answer_heat(const struct question *question)
{
    const struct selection *selection = question->source.selection;
    if (!selection->profile->has_times)
        return error_new(ERROR_USAGE, "this profile has no times");
    int64_t rows = MAX_HEAT_ROWS / 2, columns = MAX_HEAT_COLUMNS;
    TRY(params_integer(question->params, "rows", 1, MAX_HEAT_ROWS, &rows));
    TRY(params_integer(question->params, "columns", 1, MAX_HEAT_COLUMNS, &columns));
    int64_t seconds = (timeline_duration(selection->profile) - 1) / NS_PER_SECOND + 1;
    if (seconds > MAX_CELLS)
        return error_new(ERROR_USAGE, "a heat map holds at most %d seconds", MAX_CELLS);
    rows = MIN(rows, MAX_CELLS / seconds);
    struct time_window window = { 0, seconds * NS_PER_SECOND, (uint32_t)(seconds * rows) };
    AUTO(free) double *steps = NEW_ARRAY(double, window.steps);
    AUTO(free) uint8_t *marks = marks_for(question, true) ?: marks_for(question, false);
    if (marks)
        activity_of_marked(selection, window, marks, steps);
    else
        activity_by_thread(selection, window, 0, 0, NULL, steps);

    int64_t in_column = (seconds - 1) / columns + 1;
    uint32_t count = (uint32_t)(((seconds - 1) / in_column + 1) * rows);
    AUTO(free) double *cells = NEW_ARRAY(double, count);
    for (uint32_t step = 0; step < window.steps; step++)
        cells[step / rows / in_column * rows + step % rows] += steps[step];
    json_put_int(&question->reply->json, "rows", rows);
    json_put_int(&question->reply->json, "seconds", in_column);
    json_put_bool(&question->reply->json, "isMarked", marks);
    put_steps(question->reply, "cells", cells, count);
    return NULL;
}

struct error *answer_threads(const struct question *question)
{
    struct json_writer *json = &question->reply->json;
    uint32_t count = question->source.selection->profile->threads.count;
    AUTO(free) struct thread_activity *threads = activity_of_threads(question->source.selection);
    json_open_object(json, "threads");
    json_put_column (json, "total", i, count)
        reply_weight(question->reply, NULL, threads[i].total);
    json_put_column (json, "running", i, count)
        reply_weight(question->reply, NULL, threads[i].running);
    json_put_column (json, "start", i, count)
        json_put_int(json, NULL, threads[i].start);
    json_put_column (json, "end", i, count)
        json_put_int(json, NULL, threads[i].end);
    json_close_object(json);
    return NULL;
}

struct error *answer_occurrence(const struct question *question)
{
    struct json_writer *json = &question->reply->json;
    int64_t time = -1, thread = 0;
    TRY(params_integer(question->params, "time", -1, INT64_MAX, &time));
    TRY(params_integer(question->params, "lane", 0, INT32_MAX, &thread));
    AUTO(free) uint8_t *marks = marks_for(question, true);
    struct occurrence found = { 0 };
    if (marks)
        found = activity_next_occurrence(question->source.selection, marks, time, (thread_id)thread,
                                         params_flag(question->params, "backward"));
    if (!found.subject)
        return NULL;
    json_open_object(json, "found");
    json_put_int(json, "start", found.start);
    json_put_int(json, "end", found.end);
    json_put_int(json, "thread", found.thread);
    json_put_int(json, "depth", found.depth);
    reply_subject(question->reply, "subject", found.subject);
    json_close_object(json);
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
        json_put_int(json, NULL,
                     boxes[i].inlined * FLAG_INLINED | boxes[i].waiting * FLAG_WAITING |
                         boxes[i].ends_start_up * FLAG_ENDS_START_UP);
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

static void put_states(struct json_writer *json, const struct chart_state *states, size_t count)
{
    json_open_object(json, "states");
    json_put_column (json, "start", i, count)
        json_put_int(json, NULL, states[i].start);
    json_put_column (json, "end", i, count)
        json_put_int(json, NULL, states[i].end);
    json_put_column (json, "waiting", i, count)
        json_put_int(json, NULL, states[i].waiting);
    json_put_column (json, "gaps", i, count)
        json_put_int(json, NULL, states[i].gaps_ns);
    json_close_object(json);
}

static void put_lane(const struct question *question, thread_id thread, struct time_window window,
                     uint32_t depth)
{
    const struct selection *selection = question->source.selection;
    struct json_writer *json = &question->reply->json;
    AUTO(vec_deinit) chart_boxes boxes = { 0 };
    AUTO(vec_deinit) chart_spans spans = { 0 };
    AUTO(vec_deinit) chart_states states = { 0 };
    if (selection->profile->has_times) {
        bool folds_start_up = !params_flag(question->params, "unfold");
        timeline_chart(selection, thread, window, depth, folds_start_up, &boxes);
        timeline_states(selection, thread, window, &states);
    }
    timeline_spans(selection->profile, thread, window, &spans);
    json_open_object(json, NULL);
    json_put_int(json, "thread", thread);
    put_boxes(question->reply, boxes.at, boxes.count);
    put_spans(json, selection->profile, spans.at, spans.count);
    put_states(json, states.at, states.count);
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
