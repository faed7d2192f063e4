#include "import/nesting.h"

#include "fireside/base/units.h"
#include "import/id_tables.h"

/** How far below the innermost frame to look for the one that an event leaves. */
enum { MAX_SEARCH_DEPTH = 64 };

static int compare_by_time(const void *left, const void *right)
{
    const struct frame_event *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static int compare_outermost_first(const void *left, const void *right)
{
    const struct frame_event *a = left, *b = right;
    return a->time == b->time && a->end != b->end ? COMPARE(b->end, a->end) : compare_by_time(a, b);
}

/**
 * Of two events that cover the same time, the first written is the caller, unless this file writes
 * each event as it ends, as compilers do.
 */
static void number_events(frame_events *events)
{
    int64_t callers_first = 0;
    for (size_t i = 1; i < events->count; i++) {
        const struct frame_event *a = &events->at[i - 1], *b = &events->at[i];
        if (a->kind == EVENT_WHOLE && b->kind == EVENT_WHOLE)
            callers_first +=
                (a->time <= b->time && b->end <= a->end) - (b->time <= a->time && a->end <= b->end);
    }
    for (size_t i = 0; i < events->count; i++) {
        bool is_reversed = callers_first < 0 && events->at[i].kind == EVENT_WHOLE;
        events->at[i].order = (int64_t)(is_reversed ? 2 * events->count - i : i);
    }
}

typedef VEC(struct frame_event *) open_events;

#define END_UNKNOWN INT64_MIN

static bool is_same_function(const struct nesting *nesting, const struct frame_event *a,
                             const struct frame_event *b)
{
    const function_id *function = nesting->builder->profile->frames.function;
    return function[a->frame] == function[b->frame];
}

/** Some writers put the end of an event of no length before its beginning. */
static bool ends_an_instant(const struct nesting *nesting, frame_events *events,
                            struct frame_event *exit)
{
    size_t next = (size_t)(exit - events->at) + 1;
    for (size_t i = next;
         i < MIN(events->count, next + MAX_SEARCH_DEPTH) && events->at[i].time == exit->time; i++)
        if (events->at[i].kind == EVENT_ENTER && is_same_function(nesting, &events->at[i], exit)) {
            events->at[i].kind = EVENT_WHOLE;
            events->at[i].end = exit->time;
            return true;
        }
    return false;
}

/**
 * Ends the innermost open event of that name, or else the innermost of all. Those within it end
 * with it, unless their own ends are still to come.
 */
static void end_open_event(struct nesting *nesting, frame_events *events, open_events *open,
                           struct frame_event *exit)
{
    size_t found = open->count;
    for (size_t depth = 1;
         found == open->count && depth <= MIN(open->count, (size_t)MAX_SEARCH_DEPTH); depth++)
        if (is_same_function(nesting, open->at[open->count - depth], exit))
            found = open->count - depth;
    if (found == open->count && exit->frame && ends_an_instant(nesting, events, exit))
        return;
    if (!open->count) {
        nesting->never_entered++;
        return;
    }
    found = MIN(found, open->count - 1);
    open->at[found]->end = exit->time;
    for (open->count--; found < open->count; found++) {
        open->at[found] = open->at[found + 1];
        if (open->at[found]->end == END_UNKNOWN)
            open->at[found]->end = exit->time;
    }
}

/** Gives every entry its end, and drops the exits. */
static void pair_events(struct nesting *nesting, frame_events *events)
{
    AUTO(vec_deinit) open_events open = { 0 };
    int64_t latest = INT64_MIN;
    size_t kept = 0;
    vec_sort(events, compare_by_time);
    vec_each (event, events) {
        latest = MAX(latest, event->kind == EVENT_WHOLE ? event->end : event->time);
        if (event->kind == EVENT_ENTER || event->kind == EVENT_UNFINISHED)
            event->end = END_UNKNOWN;
        if (event->kind == EVENT_ENTER)
            vec_push(&open, &events->at[kept]);
        if (event->kind != EVENT_LEAVE)
            events->at[kept++] = *event;
        else
            end_open_event(nesting, events, &open, event);
    }
    events->count = kept;
    vec_each (event, &open)
        (*event)->kind = EVENT_UNFINISHED;
    vec_each (event, events) {
        if (event->kind == EVENT_UNFINISHED) {
            event->end = event->end == END_UNKNOWN ? latest : event->end;
            nesting->never_left++;
        }
    }
}

struct sweep {
    struct nesting *nesting;
    thread_id thread;
    stack_id stack;
    VEC(int64_t) ends; // Of each frame in `stack`.
    int64_t now;
};

static void advance(struct sweep *sweep, int64_t time)
{
    if (time <= sweep->now)
        return;
    struct sample_row row = { sweep->stack, sweep->thread, sweep->now, false };
    if (sweep->stack)
        builder_weighted_sample(sweep->nesting->builder, row, sweep->nesting->metric,
                                time - sweep->now);
    sweep->now = time;
}

static void leave(struct sweep *sweep, int64_t time)
{
    advance(sweep, time);
    sweep->ends.count--;
    sweep->stack = sweep->nesting->builder->profile->stacks.parent[sweep->stack];
}

/**
 * Rounded times make events overlap. One that lies mostly within the innermost frame is its callee,
 * and holds it open; any other follows it. Either way each moment is counted once.
 */
static void leave_all_but_callers(struct sweep *sweep, const struct frame_event *event)
{
    while (sweep->ends.count) {
        int64_t end = vec_last(&sweep->ends);
        if (end <= event->time) {
            leave(sweep, end);
            continue;
        }
        int64_t inside = end - event->time, outside = event->end - end;
        sweep->nesting->overlapping += MIN(inside, outside) > NS_PER_US;
        if (inside >= outside)
            break;
        leave(sweep, event->time);
    }
}

static void count_call(struct sweep *sweep, frame_id frame)
{
    const struct profile *profile = sweep->nesting->builder->profile;
    uint64_t caller = profile->frames.function[profile->stacks.frame[sweep->stack]];
    ++*map_slot(&sweep->nesting->calls, caller << 32 | profile->frames.function[frame]);
}

void nesting_add_thread(struct nesting *nesting, thread_id thread, frame_events *events)
{
    number_events(events);
    pair_events(nesting, events);
    vec_sort(events, compare_outermost_first);
    struct sweep sweep = { .nesting = nesting, .thread = thread, .now = INT64_MIN };
    vec_each (event, events) {
        leave_all_but_callers(&sweep, event);
        advance(&sweep, event->time);
        if (nesting->counts_calls)
            count_call(&sweep, event->frame);
        sweep.stack = builder_stack(nesting->builder, sweep.stack, event->frame);
        vec_push(&sweep.ends, event->end);
    }
    while (sweep.ends.count)
        leave(&sweep, vec_last(&sweep.ends));
    vec_deinit(&sweep.ends);
    vec_deinit(events);
}

void nesting_finish(struct nesting *nesting)
{
    struct builder *builder = nesting->builder;
    struct map_entry pair;
    for (size_t cursor = 0; map_next(&nesting->calls, &cursor, &pair);) {
        builder_edge(builder, pair.key >> 32, (function_id)pair.key, (int64_t)pair.value);
        builder_tally(builder, (function_id)pair.key, (int64_t)pair.value);
    }
    map_deinit(&nesting->calls);
    warn_of_count(builder, nesting->never_entered, "events that end and never began, left out");
    warn_of_count(builder, nesting->never_left,
                  "events that never end, taken to last until their caller's end or their thread's "
                  "last event");
    warn_of_count(builder, nesting->overlapping,
                  "events that overlap another without lying inside it, made to fit");
}
