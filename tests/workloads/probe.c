// probe perf|ptrace|group: exits with 0 if the kernel gives this user that facility. The tests skip
// by its answer, so it shares no code with the recorder, whose faults must not turn into skips.
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

static bool has_perf(void)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = 1000000,
        .exclude_kernel = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    size_t ring_bytes = 2 * (size_t)getpagesize();
    return fd >= 0 && mmap(NULL, ring_bytes, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED;
}

static pid_t start_spinning(bool in_new_session)
{
    pid_t parent = getpid(), child = fork();
    require(child >= 0, "fork");
    if (child)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) // It ended before the signal was asked for.
        _exit(0);
    if (in_new_session)
        setsid();
    burn_ms(10000);
    _exit(0);
}

static bool has_ptrace(void)
{
    return ptrace(PTRACE_SEIZE, start_spinning(false), 0, 0) == 0;
}

static double cpu_ms(pid_t pid)
{
    clockid_t clock;
    require(clock_getcpuclockid(pid, &clock) == 0, "clock_getcpuclockid");
    return clock_ms(clock);
}

/** Whether a new session gets a share of a CPU to itself, and not one rival's share. */
static bool has_scheduling_group(void)
{
    enum { RIVALS = 24, RACE_MS = 240 };
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pid_t loner = start_spinning(true), rivals[RIVALS];
    while (cpu_ms(loner) < 1)
        usleep(1000);
    for (int i = 0; i < RIVALS; i++)
        rivals[i] = start_spinning(false);
    double loner_start_ms = cpu_ms(loner);
    for (double rivals_ms = 0; rivals_ms < RACE_MS; usleep(10000)) {
        rivals_ms = 0;
        for (int i = 0; i < RIVALS; i++)
            rivals_ms += cpu_ms(rivals[i]);
    }
    return cpu_ms(loner) - loner_start_ms > RACE_MS / 4.0;
}

int main(int argc, char **argv)
{
    const char *facility = argc == 2 ? argv[1] : "";
    if (strcmp(facility, "perf") == 0)
        return !has_perf();
    if (strcmp(facility, "ptrace") == 0)
        return !has_ptrace();
    require(strcmp(facility, "group") == 0, "probe perf|ptrace|group");
    return !has_scheduling_group();
}
