#include "session/cpu_share.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "fireside/base/units.h"

// A claim that holds gives the claimant as much time as the whole crowd, and one that does not
// gives it a thirty-second. The race is in CPU time, so other work on the machine does not sway it.
enum { PRIORITY_STEPS = 20, CROWD_THREADS = 32, CROWD_HANDICAP = 8 };
#define RACE_NS (20 * NS_PER_MS)

void cpu_share_claim(void)
{
    setsid();
    int niceness = getpriority(PRIO_PROCESS, 0);
    for (int steps = PRIORITY_STEPS; steps > 0; steps--) // RLIMIT_NICE may allow only some.
        if (setpriority(PRIO_PROCESS, 0, niceness - steps) == 0)
            return;
}

static bool child_wins_race(clockid_t crowd)
{
    cpu_share_claim();
    // The race starts once the crowd is running.
    int64_t idle_ns = clock_read_ns(crowd), start_ns = idle_ns;
    for (; start_ns && start_ns < idle_ns + RACE_NS / 4; start_ns = clock_read_ns(crowd))
        usleep(1000);
    int64_t goal_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + RACE_NS;
    while (clock_read_ns(crowd) - start_ns < CROWD_HANDICAP * RACE_NS)
        if (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) >= goal_ns)
            return true;
    return false;
}

static void *spin(void *start)
{
    pthread_barrier_wait(start);
    for (;;)
        clock_now_ns();
    return NULL;
}

static bool exits_with_zero(pid_t child)
{
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/** Runs in a process of its own, whose exit ends the crowd. */
static bool race_on_one_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    static pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, CROWD_THREADS + 1);
    pthread_t thread;
    for (int i = 0; i < CROWD_THREADS; i++)
        if (pthread_create(&thread, NULL, spin, &start) != 0)
            return false;
    clockid_t crowd;
    if (clock_getcpuclockid(getpid(), &crowd) != 0)
        return false;
    pid_t claimant = fork();
    if (claimant == 0)
        _exit(!child_wins_race(crowd));
    pthread_barrier_wait(&start);
    return exits_with_zero(claimant);
}

bool cpu_share_can_be_claimed(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(!race_on_one_cpu());
    return exits_with_zero(child);
}
