// The `processes` question: the process tree, with each one's cost under the query.
#include "analysis/views/processes.h"

#include "page/questions.h"

enum { MAX_ROWS = 5000, MAX_COMMAND_BYTES = 1000 };

static int descending(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)right, *(const int64_t *)left);
}

/** The least cost with children that is shown. No child outweighs its parent, so no row is an
 * orphan. */
static int64_t least_shown(const struct process_costs *costs, const struct selection *selection)
{
    if (costs->processes.count <= MAX_ROWS)
        return !selection_keeps_all(selection);
    AUTO(vec_deinit) VEC(int64_t) totals = { 0 };
    vec_each (process, &costs->processes)
        vec_push(&totals, process->subtree_total);
    vec_sort(&totals, descending);
    return MAX(totals.at[MAX_ROWS], 1);
}

static void put_process(struct reply *reply, const struct process_cost *process)
{
    struct json_writer *json = &reply->json;
    struct slice kept = utf8_trim_cut(slice_head(slice_of(process->command), MAX_COMMAND_BYTES));
    AUTO(free) char *command = mem_strndup(kept.at, kept.length);
    struct process_cost bounded = *process;
    bounded.command = command;
    AUTO(free) char *brief = process_short_command(&bounded);
    json_put_int(json, "pid", process->pid);
    json_put_text(json, "command", command);
    json_put_text(json, "short", brief);
    json_put_int(json, "depth", process->depth);
    reply_weight(reply, "own", process->total);
    reply_weight(reply, "total", process->subtree_total);
    if (process->has_lifetime) {
        json_put_int(json, "start", process->start);
        json_put_int(json, "end", process->end);
    }
}

static int by_process(const void *left, const void *right)
{
    const struct thread_cost *a = left, *b = right;
    return COMPARE(a->process, b->process) ?: COMPARE(a->thread, b->thread);
}

struct error *answer_processes(const struct question *question)
{
    struct json_writer *json = &question->reply->json;
    AUTO(process_costs_deinit) struct process_costs costs = { 0 };
    process_costs_create(question->source.selection, &costs);
    vec_sort(&costs.threads, by_process);
    AUTO(free) uint32_t *threads_end = NEW_ARRAY(uint32_t, costs.processes.count + 1);
    vec_each (thread, &costs.threads)
        threads_end[thread->process + 1]++;
    for (size_t i = 0; i < costs.processes.count; i++)
        threads_end[i + 1] += threads_end[i];

    int64_t least = least_shown(&costs, question->source.selection), shown = 0;
    json_put_column (json, "processes", i, costs.processes.count) {
        uint32_t index = costs.tree_order[i];
        if (costs.processes.at[index].subtree_total < least || shown == MAX_ROWS)
            continue;
        shown++;
        json_open_object(json, NULL);
        put_process(question->reply, &costs.processes.at[index]);
        json_put_column (json, "threads", t, threads_end[index + 1] - threads_end[index])
            json_put_int(json, NULL, costs.threads.at[threads_end[index] + t].thread);
        json_close_object(json);
    }
    json_put_int(json, "omitted", (int64_t)costs.processes.count - shown);
    return NULL;
}
