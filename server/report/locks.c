// The locks that threads waited for, each with the stacks that held it and that waited the most.
#include "fireside/profile/locks.h"

#include <inttypes.h>

#include "analysis/classify.h"
#include "fireside/base/map.h"
#include "fireside/profile/header.h"
#include "fireside/profile/writer.h"
#include "report/report.h"

enum { STACKS_OF_A_LOCK = 5, FRAMES_FOR_PEOPLE = 4 };
// Shares of a lock's time. A row is split where a major callee leaves much to the others, or to the
// function itself.
#define MAJOR_SHARE 0.1
#define OTHER_CALLEES_SHARE 0.04
#define OWN_SHARE 0.2
#define FOLLOWED_SHARE 0.75 // Of a row's time.

/** One metric's call tree, whose top boxes are the locks. */
struct side {
    struct selection *selection;
    struct graph graph;
    struct branch {
        uint32_t end, heaviest_child;
        double most_in_callee, all_in_callees; // Of those that lead to the program's own code.
        bool has_fork, leads_to_own;           // At it, or below it.
    } * branches;
};

struct stack_row {
    uint32_t box;
    int64_t total;
};
typedef VEC(struct stack_row) stack_rows;

static void side_deinit(struct side *side)
{
    if (side->selection)
        selection_release(side->selection);
    graph_deinit(&side->graph);
    free(side->branches);
}
DEFINE_AUTO_IN_PLACE(struct side, side_deinit)

static int64_t total_of(const struct side *side, uint32_t box)
{
    return graph_cost(&side->graph, box, 0).total;
}

static const struct subject *subject_of(const struct side *side, uint32_t box)
{
    return &side->selection->subjects.at[side->graph.boxes.at[box].subject];
}

static struct error *side_init(struct side *side, struct report *report, const char *metric)
{
    TRY(query_set(&report->query, "metric", metric));
    TRY(selection_create(report_selection(report)->profile, &report->query, &side->selection));
    TRY(graph_build(&(struct source){ .selection = side->selection }, 1, &side->selection->subjects,
                    &(struct graph_request){ 0 }, &side->graph));
    uint32_t count = (uint32_t)side->graph.boxes.count;
    side->branches = NEW_ARRAY(struct branch, count);
    for (uint32_t box = count; box--;) {
        struct branch *parent = &side->branches[side->graph.boxes.at[box].parent];
        side->branches[box].end = MAX(side->branches[box].end, box + 1);
        parent->end = MAX(parent->end, side->branches[box].end);
        parent->heaviest_child = box; // Siblings lie widest first.
    }
    return NULL;
}

/** Whether it is the program's own, or stands for what is not known. */
static bool is_worth_naming(const struct subject *subject)
{
    return subject->kind == KIND_SYNTHETIC || subject_is_own(subject);
}

static void find_forks(struct side *side, uint32_t lock)
{
    double whole = (double)total_of(side, lock);
    for (uint32_t box = side->branches[lock].end; --box > lock;) {
        struct branch *branch = &side->branches[box],
                      *parent = &side->branches[side->graph.boxes.at[box].parent];
        double most = branch->most_in_callee, all = branch->all_in_callees;
        double total = (double)total_of(side, box);
        branch->has_fork |=
            most >= MAJOR_SHARE * whole &&
            (all - most >= OTHER_CALLEES_SHARE * whole || total - all >= OWN_SHARE * whole);
        branch->leads_to_own |= is_worth_naming(subject_of(side, box));
        parent->has_fork |= branch->has_fork;
        if (branch->leads_to_own) {
            parent->leads_to_own = true;
            parent->all_in_callees += total;
            parent->most_in_callee = MAX(parent->most_in_callee, total);
        }
    }
}

/** Goes down for as long as most of the time goes the same way. */
static uint32_t follow(const struct side *side, uint32_t box)
{
    double least = FOLLOWED_SHARE * (double)total_of(side, box);
    bool has_own = side->branches[box].leads_to_own;
    for (uint32_t child; (child = side->branches[box].heaviest_child) &&
                         (double)total_of(side, child) >= least &&
                         side->branches[child].leads_to_own == has_own;)
        box = child;
    return box;
}

static int by_total(const void *left, const void *right)
{
    const struct stack_row *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: COMPARE(a->box, b->box);
}

/** Calls into libraries count as their caller's own time. */
static bool counts_for_caller(const struct side *side, uint32_t box)
{
    const struct box *place = &side->graph.boxes.at[box];
    return place->depth > 2 && !side->branches[box].leads_to_own;
}

/** Each subtree below the forks is a row. No two rows share any time. */
static void list_stacks(struct side *side, uint32_t lock, stack_rows *rows)
{
    if (!lock)
        return;
    find_forks(side, lock);
    for (uint32_t box = lock + 1; box < side->branches[lock].end;) {
        struct branch *branch = &side->branches[box];
        if (strcmp(subject_of(side, box)->name, LOCK_HANDOVER_FRAME) == 0)
            *branch = (struct branch){ .end = branch->end }; // It is one row, whoever came before.
        if (counts_for_caller(side, box)) {
            box = branch->end;
            continue;
        }
        int64_t total =
            total_of(side, box) - (branch->has_fork ? (int64_t)branch->all_in_callees : 0);
        if (total)
            vec_push(rows, (struct stack_row){ branch->has_fork ? box : follow(side, box), total });
        box = branch->has_fork ? box + 1 : branch->end;
    }
    vec_sort(rows, by_total);
}

/** The frames from the lock down, without the libraries' that lead to the first of its own. */
static char *stack_text(const struct side *side, uint32_t box, size_t most_frames)
{
    bool is_for_people = most_frames < SIZE_MAX;
    const struct box *boxes = side->graph.boxes.at;
    AUTO(vec_deinit) VEC(const char *) names = { 0 };
    size_t shown = 0;
    for (; boxes[box].depth > 1; box = boxes[box].parent) {
        const struct subject *subject = subject_of(side, box);
        vec_push(&names, is_for_people ? subject->display : subject->name);
        shown = is_worth_naming(subject) && !subject_start_up(subject) ? names.count : shown;
    }
    names.count = is_for_people && shown ? shown : names.count;
    struct sink text = { 0 };
    if (names.count > most_frames) {
        sink_text(&text, "… > ");
        names.count = most_frames;
    }
    while (names.count) {
        sink_text(&text, vec_pop(&names));
        sink_text(&text, !names.count ? "" : is_for_people ? " > " : ";");
    }
    return sink_take_string(&text);
}

/** How many frames people must see of a row to tell it from the others that are listed. */
static size_t frames_to_tell_apart(const struct side *side, const stack_rows *rows, size_t listed,
                                   size_t row)
{
    const struct box *boxes = side->graph.boxes.at;
    size_t most = FRAMES_FOR_PEOPLE;
    for (size_t other = 0; other < listed; other++) {
        size_t frames = 1;
        for (uint32_t a = rows->at[row].box, b = rows->at[other].box;
             a != b && boxes[a].subject == boxes[b].subject;
             a = boxes[a].parent, b = boxes[b].parent)
            frames++;
        most = MAX(most, frames);
    }
    return most;
}

static uint32_t find_lock(const struct side *side, const struct map *box_of_subject,
                          subject_id lock)
{
    const uint64_t *box = map_find(box_of_subject, lock);
    return box && total_of(side, (uint32_t)*box) ? (uint32_t)*box : 0;
}

/** In JSON a lock's stacks are a table of their own. Elsewhere they follow its row. */
static void add_stacks(struct report *report, struct text_table *table, struct side *side,
                       uint32_t lock, const char *lock_name, const char *role)
{
    AUTO(vec_deinit) stack_rows rows = { 0 };
    list_stacks(side, lock, &rows);
    bool is_for_people = text_format_is_for_people(report->format);
    size_t limit = is_for_people && report->top ? MIN(rows.count, STACKS_OF_A_LOCK) : rows.count;
    AUTO(text_table_deinit) struct text_table nested = report_table(report);
    text_table_column(&nested, (struct text_column){ .key = "name", .kind = CELL_TEXT });
    text_table_column(&nested, (struct text_column){ .key = "stack", .kind = CELL_TEXT });
    text_table_column(&nested, (struct text_column){ .key = "total", .kind = CELL_NUMBER });
    for (size_t i = 0; i < limit; i++) {
        const struct stack_row *row = &rows.at[i];
        if (is_for_people && i && row->total * 200 < total_of(side, lock))
            break;
        AUTO(free) char *stack = stack_text(
            side, row->box,
            is_for_people ? frames_to_tell_apart(side, &rows, MIN(limit, STACKS_OF_A_LOCK), i)
                          : SIZE_MAX);
        if (report->format == FORMAT_JSON) {
            text_table_cell(&nested, subject_of(side, row->box)->name);
            text_table_cell(&nested, stack);
            report_duration_cell(&nested, row->total);
            continue;
        }
        text_table_cell(table, lock_name);
        text_table_cell(table, "");
        report_share_cell(table, (double)row->total, (double)total_of(side, lock));
        report_duration_cell(table, row->total);
        text_table_indented(table, "  ", role);
        text_table_cell(table, stack);
    }
    if (report->format != FORMAT_JSON)
        return;
    AUTO(sink_deinit) struct sink json = { 0 };
    text_table_write(&nested, &json);
    AUTO(free) char *text = sink_take_string(&json);
    text_table_value(table, "", text);
}

static void add_lock(struct report *report, struct text_table *table, struct side *waits,
                     uint32_t waited, struct side *holds, uint32_t held)
{
    struct slice slice = SLICE("");
    enum lock_kind kind = lock_of_frame_name(slice_of(subject_of(waits, waited)->name), &slice);
    AUTO(free) char *name = mem_strndup(slice.at, slice.length);
    text_table_cell(table, name);
    text_table_cell(table, lock_kind_names[kind]);
    report_share_cell(table, (double)total_of(waits, waited), (double)total_of(waits, 0));
    text_table_style(table, STYLE_BOLD);
    report_duration_cell(table, total_of(waits, waited));
    text_table_style(table, STYLE_BOLD);
    if (report->format != FORMAT_JSON) {
        bool is_for_people = text_format_is_for_people(report->format);
        text_table_cell(table, is_for_people ? lock_kind_names[kind] : "lock");
        text_table_style(table, STYLE_BOLD);
        text_table_cell(table, is_for_people ? name : "");
        text_table_style(table, STYLE_BOLD);
    }
    add_stacks(report, table, holds, held, name, "holder");
    add_stacks(report, table, waits, waited, name, "waiter");
}

static void write_deadlocks(struct report *report, const json_t *deadlocks)
{
    if (report->format == FORMAT_JSON) {
        AUTO(json_decref) json_t *list = deadlocks ? json_deep_copy(deadlocks) : json_array();
        sink_text(report->out, ",\"deadlocks\":");
        sink_json(report->out, list, false);
    }
    size_t i, j;
    const json_t *deadlock, *thread;
    json_array_foreach (deadlocks, i, deadlock) {
        report_say(report, "\nDeadlock:");
        json_array_foreach (json_object_get(deadlock, "threads"), j, thread) {
            const char *texts[] = { "thread", "holds", "waits_for", "function", "file" };
            for (size_t k = 0; k < COUNT_OF(texts); k++)
                texts[k] = json_string_value(json_object_get(thread, texts[k])) ?: "";
            json_int_t line = json_integer_value(json_object_get(thread, "line"));
            AUTO(free) char *place =
                line ? mem_format(" (%s:%lld)", path_basename(texts[4]), line) : NULL;
            report_say(report, "  thread %lld (%s) holds %s and waits for %s in %s%s",
                       json_integer_value(json_object_get(thread, "tid")), texts[0], texts[1],
                       texts[2], texts[3], place ?: "");
        }
    }
}

struct error *report_locks(struct report *report)
{
    const struct profile *profile = report_selection(report)->profile;
    if (profile_find_metric(profile, METRIC_LOCK_WAIT) == METRIC_NONE ||
        profile_find_metric(profile, METRIC_LOCK_HELD) == METRIC_NONE)
        return error_new(ERROR_USAGE,
                         "this profile has no locks; record them with 'fireside record --locks'");
    if (report->query.transforms.count || report->query.state)
        return error_new(ERROR_USAGE, "only --thread, --range and --region filter the locks view");
    AUTO(side_deinit) struct side waits = { 0 };
    AUTO(side_deinit) struct side holds = { 0 };
    TRY(side_init(&waits, report, METRIC_LOCK_WAIT));
    // A thread that is asked about waits for others, so its holders are of every thread.
    bool has_threads = report->query.threads.count;
    string_list_deinit(&report->query.threads);
    TRY(side_init(&holds, report, METRIC_LOCK_HELD));
    AUTO(map_deinit) struct map held_box = { 0 };
    for (uint32_t box = 1; box < holds.graph.boxes.count; box = holds.branches[box].end)
        *map_slot(&held_box, holds.graph.boxes.at[box].subject) = box;

    bool is_json = report->format == FORMAT_JSON;
    const struct text_column columns[] = {
        { NULL, is_json ? "name" : "lock", CELL_TEXT, 0 },
        { NULL, "kind", CELL_WORD, 0 },
        { "wait %", report_csv_key(report, "percent"), CELL_NUMBER, 0 },
        { "wait", "total", CELL_NUMBER, 0 },
        { "what", is_json ? "holders" : "role", is_json ? CELL_NUMBER : CELL_WORD, 0 },
        { "lock or stack", is_json ? "waiters" : "stack", is_json ? CELL_NUMBER : CELL_PATH, 0 },
    };
    AUTO(text_table_deinit) struct text_table table = report_table(report);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        text_table_column(&table, columns[i]);
    size_t count = 0;
    for (uint32_t box = 1; box < waits.graph.boxes.count; box = waits.branches[box].end)
        count++;
    size_t limit = report_row_limit(report, count);
    for (uint32_t box = 1, row = 0; row < limit; box = waits.branches[box].end, row++)
        add_lock(report, &table, &waits, box, &holds,
                 find_lock(&holds, &held_box, waits.graph.boxes.at[box].subject));

    report_begin_unweighted(
        report, "Time that threads waited for each lock. Below a lock, the same time is shared out "
                "twice: by what its holder was doing, and by where the waiter was.");
    if (has_threads)
        report_say(report, "The holders' time is that of all waiters, not only of those chosen.");
    if (is_json)
        sink_printf(report->out, ",\"total\":%" PRId64, total_of(&waits, 0));
    if (count || !text_format_is_for_people(report->format))
        report_write_table(report, "locks", &table);
    else
        report_say(
            report,
            "\nNo thread was found waiting for a lock. Semaphores, condition variables and the "
            "locks of Python, Go and Java do not count; --view stacks shows every wait.");
    report_say_left_out(report, count - limit, "lock");
    write_deadlocks(report, json_object_get(profile->header, "deadlocks"));
    return NULL;
}
