#include "capture/thread.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fireside/base/units.h"

struct error *thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                           void *argument)
{
    errno = pthread_create(thread, NULL, run, argument);
    if (errno)
        return error_from_errno("cannot start the recorder's %s thread", name);
    pthread_setname_np(*thread, name);
    return NULL;
}

void thread_request_low_latency(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    // Since Linux 6.12 a thread that asks for short slices preempts others when it wakes. Earlier
    // kernels ignore the request. This is struct sched_attr, which glibc 2.36 does not declare.
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = { 0 };
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime_ns = 100 * NS_PER_US;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
