#include "session/own_proc.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "process/procfs.h"

struct error *own_proc_check(void)
{
    // NSpid has an id for each namespace from that of /proc inwards.
    AUTO(free) char *status = procfs_read(NULL, "/proc/self/status");
    if (status && !slice_find(procfs_field(status, "NSpid"), "\t"))
        return NULL;
    return error_new(
        ERROR_DENIED,
        "/proc %s; mount one here, as 'unshare --mount-proc' does, or record from outside",
        status ? "belongs to an outer pid namespace" : "is absent, or does not show this process");
}

/** Whether the mount on /proc was also made in the namespaces that share its parent with ours. */
static bool has_spread(void)
{
    AUTO(free) char *mounts = procfs_read(NULL, "/proc/self/mountinfo");
    struct slice last = { 0 };
    for (struct slice rest = slice_of(mounts ?: ""); rest.length;)
        last = slice_take_until(&rest, '\n');
    return slice_find(last, " shared:");
}

static void mount_privately(void)
{
    // This fails where the root is a mere folder, as after chroot.
    bool is_private = mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0;
    mkdir("/proc", 0555); // An empty root has none.
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0 &&
        !is_private && has_spread())
        umount("/proc");
}

struct error *own_proc_ensure(void)
{
    AUTO(error_free) struct error *refusal = own_proc_check();
    if (refusal && unshare(CLONE_NEWNS) == 0)
        mount_privately();
    return refusal ? own_proc_check() : NULL;
}
