#include "session/process_set.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "capture/permissions.h"
#include "fireside/base/units.h"
#include "session/cgroup.h"

// Descendants need looking for only until a fork can no longer have slipped past the attachment.
enum { SCANS_FOR_CHILDREN = 3, EMPTY_SCANS_TO_END = 2 };

enum pid_state { PID_UNSEEN, PID_SEEN_ONCE, PID_LEFT_OUT };

struct unrecorded_child {
    pid_t pid;
    int64_t baseline_ns, cpu_ns;
};

void process_set_deinit(struct process_set *set)
{
    free(set->cgroup);
    map_deinit(&set->state_of_pid);
    vec_deinit(&set->unrecorded);
}

static bool is_recorder(pid_t pid)
{
    return pid == getpid() || pid == getppid();
}

/** A thread's id stands for its process. */
static struct error *add_named(pid_list *pids, pid_t id)
{
    pid_t pid = (pid_t)procfs_status_number(id, "Tgid", 0);
    if (!pid)
        return error_new(ERROR_NOT_FOUND,
                         "there is no process %d; 'ps -e' lists them, and --name takes a name", id);
    if (procfs_has_ended(pid))
        return error_new(ERROR_NOT_FOUND,
                         "process %d has already ended; to record it from its start, use 'fireside "
                         "record -- COMMAND'",
                         id);
    if (is_recorder(pid))
        return error_new(ERROR_USAGE, "process %d is this recorder", id);
    if (!pid_list_has(pids, pid))
        vec_push(pids, pid);
    return NULL;
}

/** Appends the descendants of the named processes, each after its parent. */
static void list_descendants(const struct capture_plan *plan, pid_list *out)
{
    AUTO(vec_deinit) pid_list family = { 0 };
    AUTO(vec_deinit) pid_list threads = { 0 };
    AUTO(vec_deinit) pid_list children = { 0 };
    for (size_t i = 0; i < plan->named_count; i++)
        vec_push(&family, plan->pids.at[i]);
    for (size_t next = 0; next < family.count; next++) {
        pid_t parent = family.at[next];
        procfs_list_threads(parent, &threads);
        vec_each (tid, &threads) {
            procfs_list_children(parent, *tid, &children);
            vec_each (child, &children)
                if (!is_recorder(*child) && !pid_list_has(&family, *child))
                    vec_push(&family, *child);
        }
    }
    for (size_t i = plan->named_count; i < family.count; i++)
        vec_push(out, family.at[i]);
}

static void list_members(const struct process_set *set, pid_list *pids)
{
    if (set->cgroup)
        cgroup_list_processes(set->cgroup, pids);
    else if (set->options->all_processes)
        procfs_list_processes(pids);
    else if (set->options->children)
        list_descendants(set->plan, pids);
}

/** Whether it is a program that this user may look into. Those that are denied are counted. */
static bool admit(struct process_set *set, pid_t pid)
{
    *map_slot(&set->state_of_pid, (uint64_t)pid) = PID_LEFT_OUT;
    if (is_recorder(pid) || procfs_stat(pid).is_kernel_thread || procfs_has_ended(pid))
        return false;
    AUTO(free) char *path = mem_format("/proc/%d/maps", pid);
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    set->denied += fd < 0 && (errno == EACCES || errno == EPERM);
    if (fd >= 0)
        process_log_add_running(set->plan->processes, pid);
    return fd >= 0;
}

static struct error *explain_emptiness(const struct process_set *set, const pid_list *members)
{
    if (set->denied) {
        struct restrictions restrictions = restrictions_read(members->at[0]);
        return error_wrap(explain_ptrace_refusal(&restrictions, EPERM),
                          "none of the %s processes%s%s may be recorded",
                          format_count(set->denied).text, set->cgroup ? " in " : "",
                          set->cgroup ?: "");
    }
    if (set->cgroup)
        return error_new(
            ERROR_NOT_FOUND,
            "no process is running in the cgroup %s; start the service or container first",
            set->cgroup);
    return error_new(ERROR_NOT_FOUND,
                     "no other process is running; to start one, use 'fireside record -- COMMAND'");
}

/** A shell or a build tool is busy through its children. */
static int64_t family_cpu_ns(pid_t pid)
{
    return process_cpu_ns(pid) + procfs_stat(pid).children_cpu_ns;
}

struct error *process_set_find(struct process_set *set, struct capture_plan *plan)
{
    const struct recording_options *options = set->options = plan->options;
    set->plan = plan;
    if (options->pid)
        TRY(add_named(&plan->pids, options->pid));
    vec_each (pid, &options->other_pids)
        TRY(add_named(&plan->pids, *pid));
    plan->named_count = plan->pids.count;
    vec_each (pid, &plan->pids)
        process_log_add_running(plan->processes, *pid);
    if (options->cgroup)
        TRY(cgroup_find(options->cgroup, &set->cgroup));

    AUTO(vec_deinit) pid_list members = { 0 };
    list_members(set, &members);
    vec_each (pid, &members)
        if (!map_find(&set->state_of_pid, (uint64_t)*pid) && admit(set, *pid))
            vec_push(&plan->pids, *pid);
    if (!plan->pids.count)
        return explain_emptiness(set, &members);
    if (!options->children && plan->named_count) {
        list_descendants(plan, &members);
        vec_each (pid, &members)
            vec_push(&set->unrecorded,
                     (struct unrecorded_child){ *pid, .baseline_ns = family_cpu_ns(*pid) });
    }
    return NULL;
}

static void poll_unrecorded(struct process_set *set)
{
    vec_each (child, &set->unrecorded) {
        int64_t cpu_ns = family_cpu_ns(child->pid);
        child->cpu_ns = MAX(child->cpu_ns, cpu_ns - child->baseline_ns);
    }
}

bool process_set_update(struct process_set *set, struct sources *sources)
{
    if (!set->options)
        return true;
    poll_unrecorded(set);
    if (set->plan->named_count && set->scans++ >= SCANS_FOR_CHILDREN)
        return true;
    AUTO(vec_deinit) pid_list members = { 0 };
    list_members(set, &members);
    // A source tells of a fork a moment after it, so only one that is unknown twice is a newcomer.
    struct map before = set->state_of_pid;
    set->state_of_pid = (struct map){ 0 };
    vec_each (pid, &members) {
        const uint64_t *state = map_find(&before, (uint64_t)*pid);
        if ((state && *state == PID_LEFT_OUT) || process_log_has(set->plan->processes, *pid))
            *map_slot(&set->state_of_pid, (uint64_t)*pid) = PID_LEFT_OUT;
        else if (!state)
            *map_slot(&set->state_of_pid, (uint64_t)*pid) = PID_SEEN_ONCE;
        else if (admit(set, *pid))
            sources_add_process(sources, *pid);
    }
    map_deinit(&before);
    set->empty_scans = set->cgroup && !members.count ? set->empty_scans + 1 : 0;
    return set->empty_scans < EMPTY_SCANS_TO_END;
}

static void report_unrecorded(struct process_set *set, struct recording_status *status)
{
    int64_t busy = 0, cpu_ns = 0;
    poll_unrecorded(set);
    vec_each (child, &set->unrecorded) {
        busy += child->cpu_ns > 0;
        cpu_ns += child->cpu_ns;
    }
    status->has_unrecorded_children = cpu_ns > MAX(status->elapsed_ns / 100, 5 * NS_PER_MS);
    if (status->has_unrecorded_children)
        observer_warn(set->plan->observer,
                      "%s child %s already running, used %s of CPU time, and %s not recorded; add "
                      "--children to 'fireside record' for %s",
                      format_count(busy).text, busy == 1 ? "process was" : "processes were",
                      format_duration((double)cpu_ns).text, busy == 1 ? "is" : "are",
                      busy == 1 ? "it" : "them");
}

void process_set_report(struct process_set *set, struct recording_status *status)
{
    if (!set->options)
        return;
    const struct process_log *log = set->plan->processes;
    report_unrecorded(set, status);
    status->denied_processes = set->denied + log->refused;
    if (set->denied)
        observer_warn(set->plan->observer,
                      "%s %s not recorded, being another user's or having more privileges; run "
                      "fireside with sudo to include %s",
                      format_count(set->denied).text,
                      set->denied == 1 ? "process is" : "processes are",
                      set->denied == 1 ? "it" : "them");
    if (log->refused)
        observer_warn(
            set->plan->observer,
            "%s %s not recorded, as %s refused: %s; --pid with one of them gives the cause and the "
            "cure",
            format_count(log->refused).text, log->refused == 1 ? "process is" : "processes are",
            set->plan->clock == ENGINE_PERF ? "perf was" : "ptrace was", strerror(log->refusal));
}
