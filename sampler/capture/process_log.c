#include "capture/process_log.h"

#include <errno.h>

#include "capture/row_builder.h"
#include "fireside/base/escape.h"
#include "fireside/base/units.h"

enum { MAX_COMMAND_BYTES = 16 << 10 };
#define SAME_EXEC_NS (100 * NS_PER_US)

/** The payload of an observation, whose task and times are the process's. */
struct lifetime {
    pid_t parent;
    struct task_name parent_name;
    bool needs_samples; // It is the moment between a fork and its exec.
    char command[];
};

static void unlock_auto(struct process_log **log)
{
    pthread_mutex_unlock(&(*log)->lock);
}

/** Holds the lock until the end of the scope. */
#define LOCK(log)                                                                                  \
    AUTO(unlock) struct process_log *locked_ = (pthread_mutex_lock(&(log)->lock), (log))

void process_log_init(struct process_log *log, struct observer *observer)
{
    *log = (struct process_log){ .observer = observer };
    pthread_mutex_init(&log->lock, NULL);
}

void process_log_deinit(struct process_log *log)
{
    vec_each (process, &log->all)
        free(process->command);
    vec_deinit(&log->all);
    map_deinit(&log->living);
    pthread_mutex_destroy(&log->lock);
}

static void add_rows(struct row_builder *rows, const struct observation *seen)
{
    const struct lifetime *lifetime = (const void *)seen->payload;
    struct builder *builder = rows->builder;
    if (lifetime->needs_samples && !row_builder_has_rows(rows, &seen->task))
        return;
    struct lifetime_row row = { .start = row_builder_time(rows, seen->time_ns),
                                .end = row_builder_time(rows, seen->time_ns + seen->duration_ns) };
    row.process = builder_process(builder, seen->task.pid, slice_of(seen->task.process_name.text));
    if (lifetime->parent)
        row.parent =
            builder_process(builder, lifetime->parent, slice_of(lifetime->parent_name.text));
    row.command = builder_string(builder, slice_of(lifetime->command));
    builder_lifetime(builder, row);
}

static void report_lifetime(struct process_log *log, const struct logged_process *process,
                            int64_t end_ns, bool needs_samples)
{
    if (log->omits_lifetimes)
        return;
    const char *command = process->command ?: "";
    size_t bytes = sizeof(struct lifetime) + strlen(command) + 1;
    AUTO(free) struct lifetime *lifetime = mem_zalloc(bytes, 1);
    lifetime->parent = process->parent ? log->all.at[process->parent - 1].pid : 0;
    lifetime->parent_name = process->parent_name;
    lifetime->needs_samples = needs_samples;
    memcpy(lifetime->command, command, strlen(command) + 1);
    struct observation seen = {
        OBSERVED_CUSTOM, add_rows,
        .task = { process->pid, process->pid, process->name, process->name },
        .time_ns = process->start_ns, .duration_ns = MAX(end_ns - process->start_ns, 0)
    };
    observer_report_bytes(log->observer, &seen, lifetime, bytes);
}

static struct logged_process *find(const struct process_log *log, pid_t pid)
{
    const uint64_t *index = map_find(&log->living, (uint64_t)pid);
    return index ? &log->all.at[*index - 1] : NULL;
}

static void set_parent(struct process_log *log, struct logged_process *process, pid_t parent_pid)
{
    struct logged_process *parent = find(log, parent_pid);
    if (!parent || parent == process)
        return;
    parent->has_children = true;
    process->parent = (size_t)(parent - log->all.at) + 1;
    process->parent_name = parent->name;
}

static void end(struct process_log *log, struct logged_process *process, int64_t time_ns)
{
    process->end_ns = time_ns;
    map_remove(&log->living, (uint64_t)process->pid);
    if (!process->is_refused)
        report_lifetime(log, process, time_ns, false);
    free(TAKE(process->command));
}

static struct logged_process *add(struct process_log *log, struct logged_process process)
{
    struct logged_process *earlier = find(log, process.pid);
    if (earlier)
        end(log, earlier, earlier->vanished_ns ?: process.start_ns);
    vec_push(&log->all, process);
    *map_slot(&log->living, (uint64_t)process.pid) = log->all.count;
    return &vec_last(&log->all);
}

static char *quote_command(char *const *words, size_t count)
{
    struct sink line = { 0 };
    for (size_t i = 0; i < count && line.length < MAX_COMMAND_BYTES; i++) {
        sink_text(&line, i ? " " : "");
        if (count == 1) // It may be a title, such as "nginx: worker process".
            sink_text(&line, words[i]);
        else
            escape_shell(&line, words[i]);
    }
    if (line.length >= MAX_COMMAND_BYTES) {
        line.length = MAX_COMMAND_BYTES;
        sink_text(&line, "...");
    }
    return sink_take_string(&line);
}

void process_log_add_command(struct process_log *log, pid_t pid, char *const *command)
{
    size_t count = 0;
    while (command[count])
        count++;
    LOCK(log);
    add(log, (struct logged_process){ .pid = pid, .command = quote_command(command, count) });
}

bool process_log_read_command(struct process_log *log, pid_t pid)
{
    AUTO(string_list_deinit) string_list words = { 0 };
    procfs_command(pid, &words);
    struct task_name name = procfs_task_name(pid);
    LOCK(log);
    struct logged_process *process = find(log, pid);
    if (!process || !process->lacks_command)
        return true;
    if (!words.count) // It is still in exec, or has ended.
        return false;
    process->lacks_command = false;
    if (strcmp(name.text, process->name.text) == 0) { // Otherwise it has called exec again.
        free(process->command);
        process->command = quote_command(words.at, words.count);
    }
    return true;
}

void process_log_add_running(struct process_log *log, pid_t pid)
{
    struct logged_process process = { .pid = pid,
                                      .name = procfs_task_name(pid),
                                      .has_own_program = true,
                                      .lacks_command = true,
                                      .start_ns = clock_now_ns(),
                                      .baseline_ns = process_cpu_ns(pid) };
    pid_t parent = procfs_stat(pid).parent;
    {
        LOCK(log);
        set_parent(log, add(log, process), parent);
    }
    process_log_read_command(log, pid);
}

void process_log_begin(struct process_log *log)
{
    LOCK(log);
    vec_each (process, &log->all)
        if (process->has_own_program && !process->exec_ns && !process->end_ns)
            process->baseline_ns = MAX(process_cpu_ns(process->pid), process->baseline_ns);
    vec_each (process, &log->all)
        if (!process->parent && !process->end_ns)
            set_parent(log, process, procfs_stat(process->pid).parent);
}

bool process_log_has(struct process_log *log, pid_t pid)
{
    LOCK(log);
    const struct logged_process *process = find(log, pid);
    return process && !process->vanished_ns;
}

void process_log_list_running(struct process_log *log, running_program_list *out)
{
    LOCK(log);
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&log->living, &cursor, &entry);) {
        const struct logged_process *process = &log->all.at[entry.value - 1];
        if (!process->is_refused && !process->vanished_ns)
            vec_push(out, (struct running_program){ process->pid, process->exec_ns });
    }
}

static bool read_clock(struct logged_process *process)
{
    int64_t clock_ns = process->vanished_ns ? 0 : process_cpu_ns(process->pid);
    process->cpu_ns = MAX(process->cpu_ns, clock_ns - process->baseline_ns);
    return clock_ns;
}

static void poll_process(struct logged_process *process, bool is_end)
{
    int64_t now_ns = clock_now_ns();
    if (!read_clock(process)) {
        if (!process->vanished_ns && procfs_has_ended(process->pid))
            process->vanished_ns = now_ns;
        return;
    }
    process->alive_ns = now_ns;
    if (is_end) {
        process->is_polled_at_end = true;
        process->children_cpu_ns = procfs_stat(process->pid).children_cpu_ns;
        process->peak_rss_bytes = procfs_status_number(process->pid, "VmHWM", 0) * 1024;
    }
}

void process_log_poll(struct process_log *log, bool is_end)
{
    AUTO(vec_deinit) pid_list unread = { 0 };
    {
        LOCK(log);
        struct map_entry entry;
        for (size_t cursor = 0; map_next(&log->living, &cursor, &entry);) {
            struct logged_process *process = &log->all.at[entry.value - 1];
            if (!process->is_polled_at_end)
                poll_process(process, is_end);
            if (process->lacks_command && !process->vanished_ns)
                vec_push(&unread, process->pid);
        }
    }
    vec_each (pid, &unread)
        process_log_read_command(log, *pid);
}

void process_log_finish(struct process_log *log, int64_t end_ns)
{
    process_log_poll(log, true); // A source may have been late to tell of some.
    LOCK(log);
    vec_each (process, &log->all)
        if (!process->end_ns)
            end(log, process, MIN(process->vanished_ns ?: end_ns, end_ns));
}

void process_log_take_usage(struct process_log *log, process_usage_list *out)
{
    LOCK(log);
    AUTO(free) size_t *moved_to = NEW_ARRAY(size_t, log->all.count + 1);
    size_t kept = 0;
    for (size_t i = 0; i < log->all.count; i++) {
        struct logged_process *process = &log->all.at[i];
        if (!process->end_ns && process->vanished_ns)
            end(log, process, process->vanished_ns);
        if (!process->is_refused)
            vec_push(out, (struct process_usage){ process->pid, process->name,
                                                  process->cpu_ns - process->taken_ns,
                                                  process->end_ns });
        process->taken_ns = process->cpu_ns;
        if (process->end_ns)
            continue;
        log->all.at[kept++] = *process;
        *map_slot(&log->living, (uint64_t)process->pid) = moved_to[i + 1] = kept;
    }
    log->all.count = kept;
    vec_each (process, &log->all)
        process->parent = moved_to[process->parent];
}

pid_t process_log_busiest(struct process_log *log)
{
    LOCK(log);
    const struct logged_process *busiest = NULL;
    vec_each (process, &log->all)
        if (!process->end_ns && !process->vanished_ns && !process->is_refused &&
            (!busiest || process->cpu_ns > busiest->cpu_ns))
            busiest = process;
    return busiest ? busiest->pid : 0;
}

void process_log_fork(struct process_log *log, pid_t pid, pid_t parent, struct task_name name,
                      int64_t time_ns)
{
    LOCK(log);
    struct logged_process *process = find(log, pid);
    if (process && !process->vanished_ns)
        return;
    process = add(log, (struct logged_process){ .pid = pid, .name = name, .start_ns = time_ns });
    set_parent(log, process, parent);
    const char *inherited = process->parent ? log->all.at[process->parent - 1].command : NULL;
    process->command = inherited ? mem_strdup(inherited) : NULL;
    process->lacks_command = true; // A server's worker soon gives itself a title.
}

bool process_log_exec(struct process_log *log, pid_t pid, struct task_name name, int64_t time_ns)
{
    {
        LOCK(log);
        struct logged_process *process = find(log, pid);
        // A thread with two sets of counters tells of its exec twice.
        if (!process || time_ns - process->exec_ns < SAME_EXEC_NS)
            return true;
        bool is_command = !process->name.text[0];
        if (!is_command && (process->has_own_program || strcmp(name.text, process->name.text) != 0))
            report_lifetime(log, process, time_ns,
                            !process->has_own_program && !process->has_children);
        if (process->has_own_program)
            process->start_ns = time_ns;
        if (!is_command)
            free(TAKE(process->command));
        process->name = name;
        process->exec_ns = time_ns;
        process->has_own_program = true;
        process->lacks_command = !is_command;
    }
    return process_log_read_command(log, pid);
}

void process_log_end(struct process_log *log, pid_t pid, int64_t time_ns)
{
    LOCK(log);
    struct logged_process *process = find(log, pid);
    if (!process)
        return;
    if (!process->is_polled_at_end)
        read_clock(process); // It may still be a zombie.
    process->alive_ns = time_ns;
    end(log, process, time_ns);
}

void process_log_refuse(struct process_log *log, pid_t pid, int failure)
{
    LOCK(log);
    struct logged_process *process = find(log, pid);
    if (process)
        process->is_refused = true;
    if (failure != ESRCH && log->refused++ == 0)
        log->refusal = failure;
}
