// `contended THREADS ROUNDS`: each thread does a fixed amount of work, most of it under one mutex.
#include "workload.h"

static pthread_mutex_t hot = PTHREAD_MUTEX_INITIALIZER;
static long rounds;

static DISTINCT void work(unsigned steps)
{
    for (unsigned i = 0; i < steps; i++)
        __asm__ volatile("" : "+r"(i));
}

static void *contend(void *unused)
{
    for (long i = 0; i < rounds; i++) {
        pthread_mutex_lock(&hot);
        work(400000);
        pthread_mutex_unlock(&hot);
        work(100000);
    }
    return unused;
}

int main(int argc, char **argv)
{
    enum { MAX_THREADS = 1000 };
    pthread_t threads[MAX_THREADS];
    long count = number_argument(argc, argv, 1, 8);
    rounds = number_argument(argc, argv, 2, 1000);
    require(count <= MAX_THREADS, "too many threads");
    for (long i = 0; i < count; i++)
        threads[i] = start_thread(contend, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
