#include "analysis/views/processes.h"

#include "fireside/base/map.h"
#include "fireside/base/sink.h"
#include "fireside/base/units.h"

enum { SHORT_COMMAND_BYTES = 60 };
/** A lifetime that starts this soon after the pid's last one is an exec, and not a reused pid. */
#define EXEC_GAP_NS NS_PER_MS

struct grouping_state {
    const struct profile *profile;
    struct process_costs *out;
    struct map first_of_pid; // 1 + its first index. A pid's processes are adjacent, and in order.
    struct map count_of_pid;
};

/** A file that gives no pids still tells its processes apart by name. */
static uint64_t pid_key(const struct profile *profile, process_id process)
{
    int64_t pid = profile->processes.pid[process];
    return pid > 0 ? (uint64_t)pid << 1 | 1 : (uint64_t)process << 1;
}

static struct process_cost *add_process(struct grouping_state *state, process_id process)
{
    const struct profile *profile = state->profile;
    vec_push(&state->out->processes,
             (struct process_cost){ .pid = profile->processes.pid[process],
                                    .name = profile_text(profile, profile->processes.name[process]),
                                    .command = "",
                                    .parent = NO_PROCESS });
    if (!(*map_slot(&state->count_of_pid, pid_key(profile, process)))++)
        *map_slot(&state->first_of_pid, pid_key(profile, process)) = state->out->processes.count;
    return &vec_last(&state->out->processes);
}

/** The process that had the pid at that time. */
static uint32_t process_at(struct grouping_state *state, process_id process, int64_t time)
{
    uint64_t key = pid_key(state->profile, process);
    if (!map_find(&state->first_of_pid, key))
        add_process(state, process);
    size_t low = *map_find(&state->first_of_pid, key) - 1;
    for (size_t high = low + *map_find(&state->count_of_pid, key); high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(state->out->processes.at[middle].start <= time ? &low : &high) = middle;
    }
    return (uint32_t)low;
}

static int by_pid_then_start(const void *left, const void *right, void *context)
{
    const struct profile *profile = context;
    const struct lifetime_table *lifetimes = &profile->lifetimes;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(pid_key(profile, lifetimes->process[a]), pid_key(profile, lifetimes->process[b]))
               ?: COMPARE(lifetimes->start[a], lifetimes->start[b]) ?: COMPARE(a, b);
}

static void add_lifetimes(struct grouping_state *state)
{
    const struct profile *profile = state->profile;
    const struct lifetime_table *lifetimes = &profile->lifetimes;
    AUTO(free) uint32_t *order = NEW_ARRAY(uint32_t, lifetimes->count);
    AUTO(free) process_id *parents = NEW_ARRAY(process_id, lifetimes->count); // For each process.
    for (uint32_t i = 0; i < lifetimes->count; i++)
        order[i] = i;
    qsort_r(order, lifetimes->count, sizeof *order, by_pid_then_start, (void *)profile);
    struct process_cost *process = NULL;
    for (uint32_t i = 0; i < lifetimes->count; i++) {
        uint32_t row = order[i];
        process_id id = lifetimes->process[row];
        if (!process ||
            pid_key(profile, id) != pid_key(profile, lifetimes->process[order[i - 1]]) ||
            lifetimes->start[row] > process->end + EXEC_GAP_NS) {
            process = add_process(state, id);
            process->has_lifetime = true;
            process->start = lifetimes->start[row];
            parents[state->out->processes.count - 1] = lifetimes->parent[row];
        }
        process->name = profile_text(profile, profile->processes.name[id]);
        if (lifetimes->command[row])
            process->command = profile_text(profile, lifetimes->command[row]);
        process->end = MAX(process->end, lifetimes->end[row]);
    }
    for (size_t i = 0, count = state->out->processes.count; i < count; i++)
        if (parents[i]) {
            uint32_t parent = process_at(state, parents[i], state->out->processes.at[i].start);
            state->out->processes.at[i].parent = parent;
        }
}

static void add_samples(struct grouping_state *state, const struct selection *selection)
{
    const struct profile *profile = state->profile;
    const struct sample_table *samples = &profile->samples;
    metric_id counts = profile_counts_metric(profile, selection->metric);
    AUTO(map_deinit) struct map row_of = { 0 };
    for (uint32_t i = 0; i < samples->count; i++) {
        int64_t weight = samples->weight[selection->metric][i];
        if (!weight || !selection_keeps(selection, i))
            continue;
        thread_id thread = samples->thread[i];
        uint32_t process = process_at(state, profile->threads.process[thread], samples->time[i]);
        uint64_t *row = map_slot(&row_of, (uint64_t)process << 32 | thread);
        if (!*row) {
            vec_push(&state->out->threads,
                     (struct thread_cost){ .thread = thread, .process = process });
            *row = state->out->threads.count;
        }
        state->out->threads.at[*row - 1].total += weight;
        state->out->threads.at[*row - 1].samples +=
            counts == METRIC_NONE ? 0 : samples->weight[counts][i];
    }
    vec_each (thread, &state->out->threads) {
        state->out->processes.at[thread->process].total += thread->total;
        state->out->processes.at[thread->process].samples += thread->samples;
    }
}

/** Sets the depths. A file may make its processes their own ancestors; such a cycle is broken. */
static void measure_depths(struct process_cost *processes, size_t count)
{
    enum { UNSEEN, ON_PATH, DONE };
    AUTO(free) uint8_t *state = NEW_ARRAY(uint8_t, count);
    AUTO(vec_deinit) VEC(uint32_t) path = { 0 };
    for (uint32_t i = 0; i < count; i++) {
        uint32_t next = i;
        for (; next != NO_PROCESS && state[next] == UNSEEN; next = processes[next].parent) {
            state[next] = ON_PATH;
            vec_push(&path, next);
        }
        if (next != NO_PROCESS && state[next] == ON_PATH)
            processes[vec_last(&path)].parent = NO_PROCESS;
        while (path.count) {
            uint32_t at = vec_pop(&path), parent = processes[at].parent;
            processes[at].depth = parent == NO_PROCESS ? 0 : processes[parent].depth + 1;
            state[at] = DONE;
        }
    }
}

static int by_depth_then_cost(const void *left, const void *right, void *context)
{
    const struct process_cost *all = context, *a = &all[*(const uint32_t *)left],
                              *b = &all[*(const uint32_t *)right];
    return COMPARE(a->depth, b->depth) ?: COMPARE(b->subtree_total, a->subtree_total)
                                       ?: COMPARE(a->start, b->start) ?: COMPARE(a, b);
}

static void order_tree(struct process_costs *costs)
{
    struct process_cost *processes = costs->processes.at;
    size_t count = costs->processes.count;
    AUTO(free) uint32_t *order = NEW_ARRAY(uint32_t, count);
    AUTO(free) uint32_t *size = NEW_ARRAY(uint32_t, count);
    AUTO(free) uint32_t *next_child = NEW_ARRAY(uint32_t, count); // Where it goes in the order.
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_depth_then_cost, processes);
    for (size_t i = count; i-- > 0;) {
        struct process_cost *process = &processes[order[i]];
        process->subtree_total += process->total;
        size[order[i]]++;
        if (process->parent != NO_PROCESS) {
            processes[process->parent].subtree_total += process->subtree_total;
            size[process->parent] += size[order[i]];
        }
    }
    qsort_r(order, count, sizeof *order, by_depth_then_cost, processes);
    costs->tree_order = NEW_ARRAY(uint32_t, count);
    for (uint32_t i = 0, next_root = 0; i < count; i++) {
        uint32_t parent = processes[order[i]].parent;
        uint32_t *next = parent == NO_PROCESS ? &next_root : &next_child[parent];
        costs->tree_order[*next] = order[i];
        next_child[order[i]] = *next + 1;
        *next += size[order[i]];
    }
}

static int by_total(const void *left, const void *right)
{
    const struct thread_cost *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: COMPARE(a->thread, b->thread) ?: COMPARE(a->process, b->process);
}

void process_costs_create(const struct selection *selection, struct process_costs *out)
{
    *out = (struct process_costs){ 0 };
    struct grouping_state state = { .profile = selection->profile, .out = out };
    add_lifetimes(&state);
    add_samples(&state, selection);
    map_deinit(&state.first_of_pid);
    map_deinit(&state.count_of_pid);
    vec_sort(&out->threads, by_total);
    measure_depths(out->processes.at, out->processes.count);
    order_tree(out);
}

void process_costs_deinit(struct process_costs *costs)
{
    vec_deinit(&costs->processes);
    vec_deinit(&costs->threads);
    free(TAKE(costs->tree_order));
}

static struct slice last_component(struct slice path)
{
    const char *slash = slice_find_last(path, "/");
    return slash ? slice_between(slash + 1, slice_end(path)) : path;
}

/** Whether it ends as a file's name does: "parse.c", but not ".c" or "1.5". */
static bool has_extension(struct slice word)
{
    struct slice name = last_component(word);
    const char *dot = slice_find_last(name, ".");
    return dot && dot > name.at && dot + 1 < slice_end(name) && !char_is_digit(dot[1]);
}

char *process_short_command(const struct process_cost *process)
{
    struct slice rest = slice_of(process->command);
    struct slice program =
        *process->command == '\'' ? SLICE("") : last_component(slice_take_word(&rest));
    if (!*process->command || program.length + rest.length <= SHORT_COMMAND_BYTES ||
        slice_find(rest, "-c '")) // A shell's script is no list of options.
        return *process->command ? mem_format("%.*s%.*s", SLICE_ARGS(program), SLICE_ARGS(rest))
                                 : mem_strdup(process->name);
    AUTO(sink_deinit) struct sink text = { 0 };
    sink_slice(&text, program);
    bool follows_option = false, was_dropped = false;
    for (struct slice word; (word = slice_take_word(&rest)).length;) {
        bool is_option = *word.at == '-' || slice_starts_with(word, "'-");
        bool is_dropped = is_option || (follows_option && !has_extension(word));
        if (!is_dropped || !was_dropped)
            sink_printf(&text, "%s%.*s", text.length ? " " : "",
                        SLICE_ARGS(is_dropped ? SLICE("…") : word));
        follows_option = is_option;
        was_dropped = is_dropped;
    }
    return sink_take_string(&text);
}
