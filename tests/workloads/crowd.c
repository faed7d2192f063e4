// crowd BUSY MS [IDLE]: BUSY threads each work for MS, while IDLE others sleep. It prints
// the CPU time that it used, in milliseconds.
#include "workload.h"

static double busy_ms;
static pthread_barrier_t all_started;

static DISTINCT void *stay_busy(void *unused)
{
    pthread_barrier_wait(&all_started);
    burn_ms(busy_ms);
    return unused;
}

static DISTINCT void *stay_idle(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    long busy = number_argument(argc, argv, 1, 500);
    busy_ms = (double)number_argument(argc, argv, 2, 10);
    for (long idle = number_argument(argc, argv, 3, 0); idle > 0; idle--)
        start_thread(stay_idle, NULL);
    pthread_t *threads = calloc((size_t)busy, sizeof *threads);
    pthread_barrier_init(&all_started, NULL, (unsigned)busy);
    for (long i = 0; i < busy; i++)
        threads[i] = start_thread(stay_busy, NULL);
    for (long i = 0; i < busy; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    printf("%.0f\n", clock_ms(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
