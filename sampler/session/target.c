#include "session/target.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fireside/base/map.h"
#include "fireside/base/units.h"
#include "process/procfs.h"

#define GRACE_NS (2 * NS_PER_SECOND)
enum { CHECK_INTERVAL_US = 5000 };

struct target target_watch(pid_t pid, bool is_child)
{
    return (struct target){ .pid = pid,
                            .is_child = is_child,
                            .fd = (int)syscall(SYS_pidfd_open, pid, 0) };
}

void target_deinit(struct target *target)
{
    if (target->pid)
        close_auto(&target->fd);
}

bool target_has_ended(const struct target *target)
{
    if (target->fd < 0)
        return procfs_has_ended(target->pid);
    return poll(&(struct pollfd){ .fd = target->fd, .events = POLLIN }, 1, 0) > 0;
}

/** Since Linux 6.15 a pidfd remembers the status, even after the parent has taken it. */
static bool ask_pidfd(int fd, int *wait_status)
{
    enum { INFO_EXIT = 1 << 3 };
    struct pidfd_exit_info {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t wait_status;
    } info = { .mask = INFO_EXIT };
    if (ioctl(fd, _IOWR(0xff, 11, struct pidfd_exit_info), &info) != 0 || !(info.mask & INFO_EXIT))
        return false;
    *wait_status = info.wait_status;
    return true;
}

void target_collect_status(struct target *target)
{
    if (target->has_status)
        return;
    if (target->is_child) {
        target->has_status =
            wait4(target->pid, &target->wait_status, 0, &target->usage) == target->pid;
        return;
    }
    struct task_stat stat = procfs_stat(target->pid);
    target->wait_status = stat.wait_status;
    target->has_status = stat.state == 'Z' || ask_pidfd(target->fd, &target->wait_status);
}

/** Asks each child of this process to end, once; or kills them all. */
static void signal_children(struct map *asked, bool kills)
{
    AUTO(vec_deinit) pid_list pids = { 0 };
    procfs_list_processes(&pids);
    vec_each (pid, &pids) {
        if (procfs_status_number(*pid, "PPid", 0) != getpid())
            continue;
        if (kills || (*map_slot(asked, (uint64_t)*pid))++ == 0) {
            kill(*pid, kills ? SIGKILL : SIGTERM);
            kill(*pid, SIGCONT);
        }
    }
}

/** Says whether any child is left. */
static bool reap_children(void)
{
    pid_t reaped;
    while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return reaped == 0;
}

void target_terminate_command(void)
{
    // A shell that is ended leaves its children running. From now on they become ours.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    AUTO(map_deinit) struct map asked = { 0 };
    // One that has taken another user's identity cannot be signalled, so there is a limit.
    for (int64_t start_ns = clock_now_ns();
         reap_children() && clock_now_ns() - start_ns < 2 * GRACE_NS;) {
        signal_children(&asked, clock_now_ns() - start_ns > GRACE_NS);
        usleep(CHECK_INTERVAL_US);
    }
}
