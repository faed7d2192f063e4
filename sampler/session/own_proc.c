#include "session/own_proc.h"

#include <sched.h>
#include <sys/mount.h>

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
        status ? "belongs to an outer pid namespace" : "does not show this process");
}

struct error *own_proc_ensure(void)
{
    AUTO(error_free) struct error *refusal = own_proc_check();
    if (refusal && unshare(CLONE_NEWNS) == 0 &&
        mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0)
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
    return refusal ? own_proc_check() : NULL;
}
