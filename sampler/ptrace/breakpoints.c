#include "ptrace/breakpoints.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>

#include "fireside/base/units.h"
#include "ptrace/sigtrap.h"

void breakpoints_deinit(struct breakpoints *breakpoints)
{
    vec_each (wanted, &breakpoints->wanted)
        error_free(wanted->absence);
    vec_deinit(&breakpoints->wanted);
}

/** Whether the process is of a kind that only leads to the program that the user has in mind. */
static bool is_launcher(pid_t pid)
{
    static const char *const launchers[] = {
        "bash", "busybox", "cargo",   "chrt",  "ctest",   "dash",    "env",     "ionice",
        "make", "nice",    "ninja",   "nohup", "numactl", "setarch", "setpriv", "setsid",
        "sh",   "stdbuf",  "taskset", "time",  "timeout", "unshare", "xargs",   "zsh",
    };
    AUTO(free) char *executable = procfs_link(pid, "exe");
    for (size_t i = 0; executable && i < COUNT_OF(launchers); i++)
        if (strcmp(path_basename(executable), launchers[i]) == 0)
            return true;
    return false;
}

static void look_up_all(struct breakpoints *breakpoints, struct mapping_table *table, pid_t pid,
                        address_list *addresses)
{
    const string_list *names = &breakpoints->plan->options->counted_functions;
    mapping_table_scan(table, pid);
    vec_resize(&breakpoints->wanted, names->count);
    for (size_t i = 0; i < names->count; i++) {
        struct wanted_function *wanted = &breakpoints->wanted.at[i];
        AUTO(free) char *caveat = NULL;
        AUTO(error_free) struct error *absence =
            lookup_function(table, pid, names->at[i], addresses, &caveat);
        wanted->was_found |= !absence;
        if (caveat)
            observer_warn(breakpoints->plan->observer, "%s", caveat);
        if (absence && (!wanted->absence || !breakpoints->has_seen_program)) {
            error_free(wanted->absence);
            wanted->absence = TAKE(absence);
        }
    }
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/** Two names may be aliases of one function, whose calls must not count twice. */
static void drop_repeats(address_list *addresses)
{
    vec_sort(addresses, compare_addresses);
    size_t kept = 0;
    vec_each (address, addresses)
        if (!kept || addresses->at[kept - 1] != *address)
            addresses->at[kept++] = *address;
    addresses->count = kept;
}

struct error *breakpoints_check_found(struct breakpoints *breakpoints)
{
    vec_each (wanted, &breakpoints->wanted)
        if (!wanted->was_found && wanted->absence)
            return TAKE(wanted->absence);
    return NULL;
}

struct error *breakpoints_install(struct breakpoints *breakpoints, pid_t pid,
                                  address_list *for_tracer)
{
    AUTO(vec_deinit) address_list addresses = { 0 };
    bool is_first = !breakpoints->wanted.count;
    bool is_program = !breakpoints->plan->is_launched || !is_launcher(pid);
    AUTO(stack_reader_deinit) struct stack_reader reader;
    stack_reader_init(&reader, breakpoints->plan->observer);
    look_up_all(breakpoints, reader.processes, pid, &addresses);
    breakpoints->has_seen_program |= is_program;
    if (breakpoints->processes_left ? --breakpoints->processes_left == 0 : is_first && is_program)
        TRY(breakpoints_check_found(breakpoints));
    drop_repeats(&addresses);
    if (addresses.count > cpu.breakpoint_count)
        return error_new(ERROR_LIMIT,
                         "with their overloads and copies these functions have %zu entry points, "
                         "and the CPU has %u hardware breakpoints; name fewer, or build with "
                         "-finstrument-functions and use --calls alone",
                         addresses.count, cpu.breakpoint_count);
    const struct capture_plan *plan = breakpoints->plan;
    vec_each (address, &addresses) {
        if (plan->count_breakpoint)
            TRY(plan->count_breakpoint(plan->breakpoint_context, pid, *address,
                                       stack_reader_code_address(&reader, pid, *address)));
        else
            vec_push(for_tracer, *address);
    }
    return NULL;
}

void breakpoints_await_entry(struct tracee *tracee)
{
    uint64_t entry = procfs_auxiliary_value(tracee->task.pid, AT_ENTRY);
    if (!entry)
        return;
    vec_push(&tracee->process->breakpoints, entry);
    tracee->process->awaits_entry = tracee->needs_breakpoints = true;
}

void breakpoints_update(struct breakpoints *breakpoints, struct tracee *tracee,
                        const struct stopped_thread *thread)
{
    if (!tracee->needs_breakpoints || !sigtrap_learn(tracee, thread))
        return;
    const address_list *addresses = &tracee->process->breakpoints;
    tracee->needs_breakpoints = false;
    tracee->has_breakpoints = addresses->count;
    if (!cpu_set_breakpoints(tracee->task.tid, addresses->at, addresses->count) && errno != ESRCH)
        observer_fail(breakpoints->plan->observer,
                      error_from_errno("cannot set a hardware breakpoint for --calls"));
}

void breakpoints_clear(struct tracee *tracee)
{
    if (tracee->has_breakpoints)
        cpu_set_breakpoints(tracee->task.tid, NULL, 0);
    tracee->has_breakpoints = tracee->needs_breakpoints = false;
}

int breakpoints_step_past(struct tracee *tracee)
{
    if (!cpu.repeats_breakpoints)
        return 0;
    pid_t tid = tracee->task.tid;
    const address_list *addresses = &tracee->process->breakpoints;
    cpu_set_breakpoints(tid, NULL, 0);
    int signal = stopped_thread_step(tid);
    cpu_set_breakpoints(tid, addresses->at, addresses->count);
    return signal;
}

static void reach_entry(struct breakpoints *breakpoints, struct tracee_table *table,
                        struct tracee *tracee)
{
    struct traced_process *process = tracee->process;
    breakpoints_clear(tracee);
    process->awaits_entry = false;
    process->breakpoints.count = 0;
    struct error *error = breakpoints_install(breakpoints, process->pid, &process->breakpoints);
    if (error) {
        kill(process->pid, SIGKILL); // It has yet to run any code of its own.
        observer_fail(breakpoints->plan->observer, error);
        return;
    }
    vec_each (other, &table->all) { // A library's constructor may have started threads.
        if ((*other)->process != process || !process->breakpoints.count)
            continue;
        (*other)->needs_breakpoints = true;
        (*other)->wants_stop = *other != tracee;
    }
}

void breakpoints_hit(struct breakpoints *breakpoints, struct tracee_table *table,
                     struct tracee *tracee, const struct stopped_thread *thread)
{
    if (!sigtrap_restore(tracee, thread))
        observer_warn(breakpoints->plan->observer,
                      "a breakpoint for --calls reset the program's handler of SIGTRAP, which "
                      "could not be put back; the perf engine counts calls with no signal");
    if (table->is_detaching)
        return;
    if (tracee->process->awaits_entry) {
        reach_entry(breakpoints, table, tracee);
        return;
    }
    tracee_read_stack(table, tracee, &thread->registers);
    tracee_report(
        table, tracee,
        &(struct observation){ .kind = OBSERVED_CALLS, .time_ns = clock_now_ns(), .count = 1 });
}
