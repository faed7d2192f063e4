#include "capture/permissions.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/procfs.h"

static bool has_seccomp_filter(void)
{
    return prctl(PR_GET_SECCOMP) > 0;
}

struct restrictions restrictions_read(pid_t pid)
{
    struct restrictions found = {
        .paranoid = procfs_kernel_setting("perf_event_paranoid", 2),
        .ptrace_scope = procfs_kernel_setting("yama/ptrace_scope", 0),
        .has_seccomp_filter = has_seccomp_filter(),
        .is_root = geteuid() == 0,
        .pid = pid,
        .tracer = (pid_t)procfs_status_number(pid ? pid : getpid(), "TracerPid", 0),
    };
    if (pid && !found.is_root) {
        found.owner = (uid_t)procfs_status_number(pid, "Uid", getuid());
        found.is_foreign = found.owner != getuid();
        AUTO(free) char *path = mem_format("/proc/%d/status", pid);
        struct stat file; // The kernel gives an undumpable process's files to root.
        found.is_undumpable = stat(path, &file) == 0 && file.st_uid != found.owner;
    }
    return found;
}

/** A reason that lies with the process itself and holds for both engines, or null. */
static struct error *explain_target(const struct restrictions *restrictions, int failure)
{
    pid_t pid = restrictions->pid;
    if (failure == ESRCH)
        return error_new(ERROR_NOT_FOUND, "the process ended before it could be recorded");
    if (restrictions->is_foreign) {
        const struct passwd *user = getpwuid(restrictions->owner);
        return error_new(ERROR_DENIED,
                         "process %d belongs to another user (%s); run fireside as that user, or "
                         "with sudo",
                         pid, user ? user->pw_name : "unnamed");
    }
    if (restrictions->is_undumpable)
        return error_new(ERROR_DENIED,
                         "process %d is set-user-id or has made itself undumpable; run fireside "
                         "with sudo",
                         pid);
    return NULL;
}

struct error *explain_perf_refusal(const struct restrictions *restrictions, int failure)
{
    TRY(explain_target(restrictions, failure));
    bool is_refusal = failure == EACCES || failure == EPERM;
    if (failure == EACCES && restrictions->paranoid > 2)
        return error_new(ERROR_DENIED,
                         "perf is denied by kernel.perf_event_paranoid=%d (to allow it: sudo "
                         "sysctl kernel.perf_event_paranoid=2)",
                         restrictions->paranoid);
    if (restrictions->has_seccomp_filter && (is_refusal || failure == ENOSYS))
        return error_new(ERROR_DENIED, "perf is denied by a seccomp filter (to allow it in Docker: "
                                       "--cap-add PERFMON)");
    if (failure == ENOSYS || failure == ENOENT || failure == ENODEV)
        return error_new(ERROR_DENIED, "this kernel has no perf events (CONFIG_PERF_EVENTS)");
    if (is_refusal)
        return error_new(ERROR_DENIED, "perf is denied, probably by SELinux or AppArmor (see the "
                                       "audit log, or use sudo)");
    if (failure == EMFILE)
        return error_new(ERROR_LIMIT, "perf needs a descriptor for each thread on each CPU (to "
                                      "allow more: ulimit -n)");
    return error_new(ERROR_SYSTEM, "perf_event_open failed: %s", strerror(failure));
}

struct error *explain_ptrace_refusal(const struct restrictions *restrictions, int failure)
{
    TRY(explain_target(restrictions, failure));
    int scope = restrictions->ptrace_scope;
    if (restrictions->tracer)
        return error_new(ERROR_DENIED,
                         "ptrace is in use: process %d (%s) already traces the program (end that "
                         "first)",
                         restrictions->tracer, procfs_task_name(restrictions->tracer).text);
    if (scope >= 3)
        return error_new(ERROR_DENIED, "ptrace is denied by Yama's kernel.yama.ptrace_scope=3 "
                                       "(only a restart with a lower value allows it)");
    if (scope == 2 || (scope == 1 && restrictions->pid))
        return error_new(ERROR_DENIED,
                         "ptrace is denied by Yama's kernel.yama.ptrace_scope=%d (to allow it: "
                         "sudo sysctl kernel.yama.ptrace_scope=%d%s)",
                         scope, !restrictions->pid,
                         scope == 1 ? ", or start the program with 'fireside record --'" : "");
    if (restrictions->has_seccomp_filter)
        return error_new(ERROR_DENIED, "ptrace is denied by a seccomp filter (to allow it in "
                                       "Docker: --cap-add SYS_PTRACE)");
    if (failure == EPERM || failure == EACCES)
        return error_new(ERROR_DENIED, "ptrace is denied: the program has privileges that you "
                                       "lack, or SELinux or AppArmor forbids it (try sudo)");
    return error_new(ERROR_SYSTEM, "ptrace failed: %s", strerror(failure));
}

/** Runs a probe that gives an errno in a child, which a seccomp filter may kill for trying. */
static int probe_in_child(int (*probe)(void))
{
    pid_t child = fork();
    if (child < 0)
        return errno;
    if (child == 0)
        _exit(probe());
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

static int probe_ptrace(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        return errno;
    pid_t child = fork();
    if (child == 0) {
        char nothing;
        close(ends[1]);
        _exit((int)read(ends[0], &nothing, 1));
    }
    int failure = child > 0 && ptrace(PTRACE_SEIZE, child, NULL, NULL) == 0 ? 0 : errno;
    close(ends[1]);
    waitpid(child, NULL, 0);
    return failure;
}

struct error *permissions_check_perf(int (*probe)(void))
{
    int failure = has_seccomp_filter() ? probe_in_child(probe) : probe();
    if (!failure)
        return NULL;
    struct restrictions restrictions = restrictions_read(0);
    return explain_perf_refusal(&restrictions, failure);
}

struct error *permissions_check_ptrace(void)
{
    int failure = probe_in_child(probe_ptrace);
    if (!failure)
        return NULL;
    struct restrictions restrictions = restrictions_read(0);
    return explain_ptrace_refusal(&restrictions, failure);
}
