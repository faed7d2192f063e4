// Contention with known holders. `locks ROUNDS` prints the milliseconds that the waiter lost to
// each holder, by its own clock. Other threads wait in every way that is no contention. It prints
// "ready" first, and with 0 rounds goes on until it is ended.
#include <semaphore.h>

#include "workload.h"

static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER, calm = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static struct {
    long before;
    pthread_mutex_t robust, inheriting;
} shared;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t taken, served;
static long rounds;

/** Each holder sleeps or spins until the waiter has had that long to wait. */
static DISTINCT void hold(double ms, int sleeps)
{
    sem_post(&taken);
    if (sleeps)
        usleep((useconds_t)(ms * 1000));
    else
        burn_ms(ms);
}

#define HOLDER(name, lock, unlock, which, ms, sleeps)                                              \
    static DISTINCT void name(void)                                                                \
    {                                                                                              \
        lock(which);                                                                               \
        hold(ms, sleeps);                                                                          \
        unlock(which);                                                                             \
    }
HOLDER(long_holder, pthread_mutex_lock, pthread_mutex_unlock, &queue, 30, 0)
HOLDER(sleeping_holder, pthread_mutex_lock, pthread_mutex_unlock, &queue, 15, 1)
HOLDER(table_writer, pthread_rwlock_wrlock, pthread_rwlock_unlock, &table, 20, 1)
HOLDER(table_reader, pthread_rwlock_rdlock, pthread_rwlock_unlock, &table, 10, 1)
HOLDER(robust_holder, pthread_mutex_lock, pthread_mutex_unlock, &shared.robust, 10, 1)
HOLDER(inheriting_holder, pthread_mutex_lock, pthread_mutex_unlock, &shared.inheriting, 10, 1)

static struct {
    const char *name;
    void (*hold)(void);
    pthread_mutex_t *mutex; // Null for the rwlock.
    double waited_ms;
} turns[] = {
    { "long_holder", long_holder, &queue, 0 },
    { "sleeping_holder", sleeping_holder, &queue, 0 },
    { "table_writer", table_writer, NULL, 0 },
    { "table_reader", table_reader, NULL, 0 },
    { "robust_holder", robust_holder, &shared.robust, 0 },
    { "inheriting_holder", inheriting_holder, &shared.inheriting, 0 },
};
enum { TURNS = sizeof turns / sizeof *turns };

static DISTINCT void *waiter(void *unused)
{
    for (long i = 0; !rounds || i < rounds * TURNS; i++) {
        pthread_mutex_t *mutex = turns[i % TURNS].mutex;
        sem_wait(&taken);
        double start_ms = clock_ms(CLOCK_MONOTONIC);
        if (turns[i % TURNS].hold == sleeping_holder)
            pthread_mutex_timedlock(mutex, &(struct timespec){ .tv_sec = time(NULL) + 600 });
        else if (mutex)
            pthread_mutex_lock(mutex);
        else if (turns[i % TURNS].hold == table_writer)
            pthread_rwlock_rdlock(&table);
        else
            pthread_rwlock_wrlock(&table);
        turns[i % TURNS].waited_ms += clock_ms(CLOCK_MONOTONIC) - start_ms;
        mutex ? pthread_mutex_unlock(mutex) : pthread_rwlock_unlock(&table);
        sem_post(&served);
    }
    return unused;
}

static DISTINCT void *idle_on_condition(void *unused)
{
    pthread_mutex_lock(&calm);
    for (;;)
        pthread_cond_wait(&never, &calm);
    return unused;
}

/** In its second round, a barrier for two has a futex that reads as a contended mutex's does. */
static DISTINCT void *idle_at_barrier(void *unused)
{
    for (;;)
        pthread_barrier_wait(&barrier);
    return unused;
}

int main(int argc, char **argv)
{
    rounds = number_argument(argc, argv, 1, 10);
    pthread_mutexattr_t robust, inheriting;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared.robust, &robust);
    pthread_mutexattr_init(&inheriting);
    pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&shared.inheriting, &inheriting);
    sem_init(&taken, 0, 0);
    sem_init(&served, 0, 0);
    pthread_barrier_init(&barrier, NULL, 2);
    start_thread(idle_on_condition, NULL);
    start_thread(idle_at_barrier, NULL);
    pthread_barrier_wait(&barrier);
    pthread_t thread = start_thread(waiter, NULL);
    announce("ready");
    alarm(120); // In case a test that fails leaves it behind.
    for (long i = 0; !rounds || i < rounds * TURNS; i++) {
        turns[i % TURNS].hold();
        sem_wait(&served);
    }
    pthread_join(thread, NULL);
    for (int i = 0; i < TURNS; i++)
        printf("%s %.1f\n", turns[i].name, turns[i].waited_ms);
    return 0;
}
