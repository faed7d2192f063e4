// Two threads take two locks in opposite orders. It prints "ready" once neither can go on.
#include "workload.h"

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t each_has_one;

static DISTINCT void *deposit(void *unused)
{
    pthread_setname_np(pthread_self(), "depositor");
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&each_has_one);
    pthread_mutex_lock(&ledger);
    return unused;
}

static DISTINCT void *audit(void *unused)
{
    pthread_setname_np(pthread_self(), "auditor");
    pthread_mutex_lock(&ledger);
    pthread_barrier_wait(&each_has_one);
    pthread_mutex_lock(&accounts);
    return unused;
}

int main(void)
{
    pthread_barrier_init(&each_has_one, NULL, 3);
    pthread_t depositor = start_thread(deposit, NULL);
    start_thread(audit, NULL);
    pthread_barrier_wait(&each_has_one);
    announce("ready");
    alarm(120); // In case a test that fails leaves it behind.
    pthread_join(depositor, NULL);
    return 0;
}
