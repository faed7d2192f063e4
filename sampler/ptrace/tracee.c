#include "ptrace/tracee.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "fireside/base/units.h"

#define MAX_NAME_AGE_NS (250 * NS_PER_MS)
#define MAX_ROW_NS (500 * NS_PER_MS)
#define MIN_ROW_NS (10 * NS_PER_MS)
#define ROW_NS_PER_THREAD (500 * NS_PER_US)
enum { CALLS_TO_WATCH = 4 };

void tracee_table_init(struct tracee_table *table, const struct capture_plan *plan)
{
    *table = (struct tracee_table){ .plan = plan, .has_program = !plan->is_launched };
    stack_reader_init(&table->stacks, plan->observer);
    table->spare_files = descriptors_to_spare();
}

void tracee_table_deinit(struct tracee_table *table)
{
    while (table->all.count)
        tracee_remove(table, vec_last(&table->all));
    vec_deinit(&table->all);
    vec_deinit(&table->processes);
    vec_deinit(&table->woken);
    map_deinit(&table->by_tid);
    stack_reader_deinit(&table->stacks);
}

int64_t tracee_table_row_ns(const struct tracee_table *table)
{
    return MIN(MAX((int64_t)table->all.count * ROW_NS_PER_THREAD, MIN_ROW_NS), MAX_ROW_NS);
}

struct tracee *tracee_find(const struct tracee_table *table, pid_t tid)
{
    const uint64_t *value = map_find(&table->by_tid, (uint64_t)tid);
    return value ? (struct tracee *)(uintptr_t)*value : NULL;
}

struct traced_process *tracee_find_process(const struct tracee_table *table, pid_t pid)
{
    vec_each (process, &table->processes)
        if ((*process)->pid == pid)
            return *process;
    return NULL;
}

static bool logs_processes(const struct tracee_table *table)
{
    return table->plan->clock == ENGINE_PTRACE && !table->is_detaching;
}

static struct traced_process *add_process(struct tracee_table *table, pid_t pid)
{
    struct traced_process *process = NEW(struct traced_process);
    *process = (struct traced_process){ .pid = pid,
                                        .name = procfs_task_name(pid),
                                        .executable_id = procfs_executable_id(pid) };
    process->parent = procfs_stat(pid).parent;
    const struct traced_process *parent = tracee_find_process(table, process->parent);
    if (logs_processes(table))
        process_log_fork(table->plan->processes, pid, process->parent, process->name,
                         clock_now_ns());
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
    if (logs_processes(table) && procfs_has_ended(process->pid))
        process_log_end(table->plan->processes, process->pid, clock_now_ns());
    mapping_table_forget(table->stacks.processes, process->pid);
    vec_deinit(&process->breakpoints);
    free(process);
}

static int open_task_file(const struct task_identity *task, enum task_file file)
{
    AUTO(free) char *path = mem_format("/proc/%d/task/%d/%s", task->pid, task->tid,
                                       file == FILE_SCHEDULE ? "schedstat" : "syscall");
    return open(path, O_RDONLY | O_CLOEXEC);
}

struct slice tracee_read_file(const struct tracee *tracee, enum task_file file, char *buffer,
                              size_t size)
{
    AUTO(close) int opened = tracee->files[file] < 0 ? open_task_file(&tracee->task, file) : -1;
    ssize_t length = pread(MAX(tracee->files[file], opened), buffer, size, 0);
    return (struct slice){ buffer, (size_t)MAX(length, 0) };
}

static void report_identity(struct tracee_table *table, struct tracee *tracee)
{
    tracee_report(table, tracee,
                  &(struct observation){ .kind = OBSERVED_THREAD, .time_ns = tracee->named_at_ns });
}

/** Gives it an id and its present name. */
static void identify(struct tracee_table *table, struct tracee *tracee, pid_t tid)
{
    tracee->task = (struct task_identity){ tracee->process->pid, tid, tracee->process->name,
                                           procfs_task_name(tid) };
    tracee->inner_tid = 0;
    tracee->started_ns = tracee->named_at_ns = clock_now_ns();
    for (enum task_file file = 0; file < TASK_FILE_COUNT; file++) {
        tracee->files[file] = table->spare_files > 0 ? open_task_file(&tracee->task, file) : -1;
        table->spare_files -= tracee->files[file] >= 0;
    }
    *map_slot(&table->by_tid, (uint64_t)tid) = (uintptr_t)tracee;
    if (table->has_program)
        report_identity(table, tracee);
}

static void forget_identity(struct tracee_table *table, struct tracee *tracee)
{
    tracee_flush_row(table, tracee);
    map_remove(&table->by_tid, (uint64_t)tracee->task.tid);
    for (enum task_file file = 0; file < TASK_FILE_COUNT; file++) {
        table->spare_files += tracee->files[file] >= 0;
        close_auto(&tracee->files[file]);
    }
}

struct tracee *tracee_adopt(struct tracee_table *table, pid_t tid)
{
    struct tracee *tracee = tracee_find(table, tid);
    if (tracee)
        return tracee;
    pid_t pid = (pid_t)procfs_status_number(tid, "Tgid", tid);
    tracee = NEW(struct tracee);
    tracee->process = tracee_find_process(table, pid) ?: add_process(table, pid);
    tracee->process->thread_count++;
    tracee->is_seized = true;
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
    vec_deinit(&tracee->earlier_children);
    map_deinit(&tracee->ticks.frame_pointers);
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
    tracee->process->executable_id = procfs_executable_id(pid);
    tracee->process->breakpoints.count = tracee->process->syscall_return_addr = 0;
    tracee->process->knows_trap_handler = false;
    if (logs_processes(table))
        process_log_exec(table->plan->processes, pid, tracee->process->name, clock_now_ns());
    map_deinit(&tracee->ticks.frame_pointers);
    tracee->has_breakpoints = tracee->needs_breakpoints = false;
    tracee->restart.phase = RESTART_NONE;
    table->has_program = true;
    identify(table, tracee, pid);
    return tracee;
}

void tracee_interrupt(struct tracee *tracee)
{
    if (!tracee->is_interrupted)
        tracee->is_interrupted = ptrace(PTRACE_INTERRUPT, tracee->task.tid, NULL, NULL) == 0;
}

void tracee_watch_calls(struct tracee *tracee)
{
    tracee->call.credit =
        tracee->call.awaits_sigreturn ? MAX(tracee->call.credit, CALLS_TO_WATCH) : CALLS_TO_WATCH;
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
    tracee->call.has_stack = false;
}

void tracee_read_call_stack(struct tracee_table *table, struct tracee *tracee)
{
    if (!tracee->call.has_stack)
        tracee_read_stack(table, tracee, &tracee->call.registers);
    tracee->call.has_stack = true;
}

void tracee_refresh_name(struct tracee_table *table, struct tracee *tracee, bool is_urgent)
{
    int64_t now_ns = clock_now_ns(), age_ns = tracee->named_at_ns - tracee->started_ns;
    if (!is_urgent && now_ns - tracee->named_at_ns < MIN(age_ns, MAX_NAME_AGE_NS))
        return;
    struct task_name name = procfs_task_name(tracee->task.tid);
    tracee->named_at_ns = now_ns;
    if (!name.text[0] || strcmp(name.text, tracee->task.thread_name.text) == 0)
        return;
    tracee->task.thread_name = name;
    report_identity(table, tracee);
}

void tracee_report(struct tracee_table *table, struct tracee *tracee, struct observation *seen)
{
    if (table->is_detaching)
        return;
    if (seen->count)
        tracee_refresh_name(table, tracee, false);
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
