#include "ptrace/tracee.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "fireside/base/units.h"

#define MAX_NAME_AGE_NS (250 * NS_PER_MS)

void tracee_table_init(struct tracee_table *table, const struct capture_plan *plan)
{
    *table = (struct tracee_table){ .plan = plan, .has_program = !plan->is_launched };
    stack_reader_init(&table->stacks, plan->observer);
}

void tracee_table_deinit(struct tracee_table *table)
{
    while (table->all.count)
        tracee_remove(table, vec_last(&table->all));
    vec_deinit(&table->all);
    vec_deinit(&table->processes);
    map_deinit(&table->by_tid);
    stack_reader_deinit(&table->stacks);
}

struct tracee *tracee_find(const struct tracee_table *table, pid_t tid)
{
    const uint64_t *value = map_find(&table->by_tid, (uint64_t)tid);
    return value ? (struct tracee *)(uintptr_t)*value : NULL;
}

static struct traced_process *find_process(const struct tracee_table *table, pid_t pid)
{
    vec_each (process, &table->processes)
        if ((*process)->pid == pid)
            return *process;
    return NULL;
}

static struct traced_process *add_process(struct tracee_table *table, pid_t pid)
{
    struct traced_process *process = NEW(struct traced_process);
    *process = (struct traced_process){ .pid = pid, .name = procfs_task_name(pid) };
    const struct traced_process *parent =
        find_process(table, (pid_t)procfs_status_number(pid, "PPid", 0));
    if (parent) {
        process->awaits_entry = parent->awaits_entry;
        vec_each (address, &parent->breakpoints)
            vec_push(&process->breakpoints, *address);
    }
    vec_push(&table->processes, process);
    return process;
}

static void remove_process(struct tracee_table *table, struct traced_process *process)
{
    vec_each (other, &table->processes)
        if (*other == process)
            *other = vec_pop(&table->processes);
    mapping_table_forget(table->stacks.processes, process->pid);
    vec_deinit(&process->breakpoints);
    free(process);
}

static int open_task_file(const struct task_identity *task, const char *name)
{
    AUTO(free) char *path = mem_format("/proc/%d/task/%d/%s", task->pid, task->tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/** Gives it an id and its present name. */
static void identify(struct tracee_table *table, struct tracee *tracee, pid_t tid)
{
    tracee->task = (struct task_identity){ tracee->process->pid, tid, tracee->process->name,
                                           procfs_task_name(tid) };
    tracee->started_ns = tracee->named_at_ns = clock_now_ns();
    tracee->ticks.schedule_fd = open_task_file(&tracee->task, "schedstat");
    tracee->ticks.syscall_fd = open_task_file(&tracee->task, "syscall");
    *map_slot(&table->by_tid, (uint64_t)tid) = (uintptr_t)tracee;
    if (table->has_program)
        tracee_report(table, tracee, &(struct observation){ .kind = OBSERVED_THREAD });
}

static void forget_identity(struct tracee_table *table, struct tracee *tracee)
{
    tracee_flush_row(table, tracee);
    map_remove(&table->by_tid, (uint64_t)tracee->task.tid);
    close_auto(&tracee->ticks.schedule_fd);
    close_auto(&tracee->ticks.syscall_fd);
}

struct tracee *tracee_adopt(struct tracee_table *table, pid_t tid)
{
    struct tracee *tracee = tracee_find(table, tid);
    if (tracee)
        return tracee;
    pid_t pid = (pid_t)procfs_status_number(tid, "Tgid", tid);
    tracee = NEW(struct tracee);
    tracee->process = find_process(table, pid) ?: add_process(table, pid);
    tracee->process->thread_count++;
    tracee->needs_breakpoints = tracee->process->breakpoints.count;
    tracee->end = STACK_CUT_UNREADABLE;
    vec_push(&table->all, tracee);
    identify(table, tracee, tid);
    return tracee;
}

void tracee_remove(struct tracee_table *table, struct tracee *tracee)
{
    forget_identity(table, tracee);
    vec_each (other, &table->all)
        if (*other == tracee)
            *other = vec_pop(&table->all);
    if (--tracee->process->thread_count == 0)
        remove_process(table, tracee->process);
    vec_deinit(&tracee->frames);
    free(tracee);
}

struct tracee *tracee_note_exec(struct tracee_table *table, pid_t pid, pid_t former_tid)
{
    struct tracee *tracee = tracee_adopt(table, tracee_find(table, former_tid) ? former_tid : pid);
    struct tracee *old_main = tracee_find(table, pid);
    if (old_main && old_main != tracee) // It vanishes with no report of its end.
        tracee_remove(table, old_main);
    forget_identity(table, tracee);
    mapping_table_forget(table->stacks.processes, pid);
    tracee->process->name = procfs_task_name(pid);
    tracee->process->breakpoints.count = 0;
    tracee->has_breakpoints = tracee->needs_breakpoints = false;
    tracee->restart = (struct restart){ 0 };
    table->has_program = true;
    identify(table, tracee, pid);
    return tracee;
}

void tracee_interrupt(struct tracee *tracee)
{
    if (!tracee->is_interrupted)
        tracee->is_interrupted = ptrace(PTRACE_INTERRUPT, tracee->task.tid, NULL, NULL) == 0;
}

void tracee_read_stack(struct tracee_table *table, struct tracee *tracee,
                       const struct registers *registers)
{
    tracee_flush_row(table, tracee);
    struct raw_sample sample = {
        .pid = tracee->task.pid, .tid = tracee->task.tid, .registers = *registers, .live = true
    };
    struct unwound_stack stack = stack_reader_read(&table->stacks, &sample, NULL, 0);
    vec_resize(&tracee->frames, stack.count);
    if (stack.count)
        memcpy(tracee->frames.at, stack.frames, stack.count * sizeof *stack.frames);
    tracee->end = stack.end;
}

/** Nothing announces a new name. Most threads get theirs early, so a young one is asked often. */
static void refresh_name(struct tracee *tracee)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns - tracee->named_at_ns <
        MIN(tracee->named_at_ns - tracee->started_ns, MAX_NAME_AGE_NS))
        return;
    struct task_name name = procfs_task_name(tracee->task.tid);
    if (name.text[0])
        tracee->task.thread_name = name;
    tracee->named_at_ns = now_ns;
}

void tracee_report(struct tracee_table *table, struct tracee *tracee, struct observation *seen)
{
    if (seen->kind != OBSERVED_THREAD)
        refresh_name(tracee);
    seen->task = tracee->task;
    observer_report(
        table->plan->observer, seen,
        (struct unwound_stack){ tracee->frames.at, tracee->frames.count, .end = tracee->end });
}

void tracee_flush_row(struct tracee_table *table, struct tracee *tracee)
{
    if (!tracee->row.count)
        return;
    tracee_report(table, tracee,
                  &(struct observation){ .kind = OBSERVED_TICKS,
                                         .time_ns = tracee->row.time_ns,
                                         .count = tracee->row.count,
                                         .waiting = tracee->row.waiting });
    tracee->row.count = 0;
}
