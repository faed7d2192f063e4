// Allocates in ways whose answers are known: allocations MODE [ROUNDS]. It uses no stdio, which
// would allocate too. Each function that allocates says what it comes to.
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "workload.h"

#define SITE DISTINCT static
#define REPEAT(count) for (long i = 0; i < (count); i++)

static long rounds = 1000;
static void *volatile last, *volatile kept[5000];

SITE void *checked_alloc(size_t size)
{
    return last = malloc(size);
}

SITE void *buffer_create(size_t size)
{
    return checked_alloc(size);
}

/** Each round: 96 bytes, freed. */
SITE void parse_request(void)
{
    free(buffer_create(96));
}

/** One round in 500: 96 bytes through the same wrappers, at the same depth, and never freed. */
SITE void remember_session(void)
{
    last = buffer_create(96);
}

/** Five times: 777 bytes, never freed. */
SITE void load_plugin(void)
{
    last = buffer_create(777);
}

/** Halfway: 5,000 blocks of 3,000 bytes, which make the peak, all freed. */
SITE void rebuild_index(void)
{
    REPEAT(5000) kept[i] = buffer_create(3000);
    REPEAT(5000) free(kept[i]);
}

static void sites(void)
{
    REPEAT(rounds)
    {
        parse_request();
        if (i % 500 == 499)
            remember_session();
        if (i % (rounds / 5) == 3)
            load_plugin();
        if (i == rounds / 2)
            rebuild_index();
    }
}

static void killed(void)
{
    sites();
    raise(SIGKILL);
}

static void loop(void)
{
    REPEAT(rounds) free(last = malloc(128));
}

/** So deep that what called it is not part of the site. */
SITE void descend(int depth, size_t size)
{
    if (depth)
        descend(depth - 1, size);
    else
        free(buffer_create(size));
    __asm__ volatile("");
}

SITE void far_small(void)
{
    descend(12, 130);
}

SITE void far_large(void)
{
    descend(12, 250);
}

/** Each round: 130 bytes three times, and 250 once, in one site and a fixed rhythm. */
static void distant(void)
{
    REPEAT(4 * rounds)
    {
        if (i % 4)
            far_small();
        else
            far_large();
    }
}

/** Each round: 9 calls and 2,306 bytes, all freed. */
SITE void family(void)
{
    REPEAT(rounds)
    {
        void *aligned;
        if (posix_memalign(&aligned, 64, 100) == 0)
            free(last = aligned);
        free(last = aligned_alloc(64, 256));
        free(last = memalign(64, 300));
        free(last = valloc(400));
        free(last = calloc(5, 100));
        free(last = reallocarray(NULL, 7, 100));
        static const char *volatile text = "a string of forty characters, and a NUL.";
        free(last = strdup(text));
        free(last = strndup(text, 8));
        free(last = malloc(0));
    }
}

/** One block grows by 500 bytes each round, survives a realloc that fails, and is left. */
SITE void grow(void)
{
    static volatile size_t too_much = (size_t)1 << 61;
    REPEAT(rounds) kept[0] = realloc(kept[0], 500 * (i + 1));
    last = realloc(kept[0], too_much);
}

/** 1,000 blocks of 200 bytes, left. */
SITE void before_fork(void)
{
    REPEAT(1000) kept[i] = malloc(200);
}

/** Frees its copies of those, and leaves 1,000 blocks of 30. */
SITE void in_child(void)
{
    REPEAT(1000)
    {
        free(kept[i]);
        last = malloc(30);
    }
    _exit(0);
}

/** The second child is made behind the C library's back. */
static void forks(void)
{
    before_fork();
    REPEAT(2)
    {
        if ((i ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork()) == 0)
            in_child();
        wait(NULL);
    }
}

static void execs(void)
{
    before_fork();
    execl("/proc/self/exe", "allocations", "grow", "10", NULL);
}

/** 50 bytes, left, as its thread ends. */
SITE void at_thread_end(void *unused)
{
    (void)unused;
    last = malloc(50);
}

/** Frees the block that it is given, and leaves 70 bytes. */
SITE void *in_thread(void *given)
{
    static pthread_key_t key;
    if (!given)
        pthread_key_create(&key, at_thread_end);
    pthread_setspecific(key, &key);
    free(given);
    return last = malloc(70);
}

SITE void *for_thread(void)
{
    return malloc(90);
}

static void *churn(void *unused)
{
    REPEAT(100 * rounds) parse_request();
    return unused;
}

/** A thread for each round, one after another, and then four at once. */
static void threads(void)
{
    pthread_t all[4];
    REPEAT(rounds)
    {
        pthread_create(all, NULL, in_thread, i ? for_thread() : NULL);
        pthread_join(*all, NULL);
    }
    REPEAT(4) pthread_create(&all[i], NULL, churn, NULL);
    REPEAT(4) pthread_join(all[i], NULL);
}

SITE void on_coroutine(void)
{
    REPEAT(rounds) last = malloc(11);
}

SITE void in_handler(int number)
{
    // NOLINTNEXTLINE(bugprone-signal-handler): the signal comes from raise.
    last = malloc(number ? 13 : 0);
}

SITE void interrupted(void)
{
    REPEAT(100) raise(SIGUSR1);
}

/** On a stack with nothing readable above it, and under a signal frame. */
static void stacks(void)
{
    enum { BYTES = 1 << 16 };
    static ucontext_t home, away;
    char *stack = mmap(NULL, 2 * BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack, BYTES, PROT_READ | PROT_WRITE);
    getcontext(&away);
    away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = BYTES };
    away.uc_link = &home;
    makecontext(&away, on_coroutine, 0);
    swapcontext(&home, &away);
    signal(SIGUSR1, in_handler);
    interrupted();
}

static void mapped(void)
{
    enum { BYTES = 80 << 20 };
    last = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(last, 1, BYTES);
}

/** Loads, runs and unloads each library that is named on its own, likely at one address. */
static void plugins(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW | RTLD_LOCAL);
        if (!library || ((int (*)(void))dlsym(library, "run"))())
            exit(1);
        dlclose(library);
    }
}

/** 1,000,000 bytes, for the middle one of five spells. */
SITE void fill_cache(void)
{
    REPEAT(10) kept[i] = malloc(100000);
}

static void spells(void)
{
    enum { SPELL_US = 100000 };
    load_plugin();
    usleep(2 * SPELL_US);
    fill_cache();
    usleep(SPELL_US);
    REPEAT(10) free(kept[i]);
    usleep(2 * SPELL_US);
}

/** Allocates more than a ring holds once its input has ended. */
static void patient(void)
{
    char byte;
    load_plugin();
    if (write(STDOUT_FILENO, "ready\n", 6) < 0 || read(STDIN_FILENO, &byte, 1) < 0)
        exit(1);
    sites();
    if (write(STDOUT_FILENO, "done\n", 5) < 0)
        exit(1);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        { "sites", sites },     { "killed", killed }, { "loop", loop },     { "distant", distant },
        { "family", family },   { "grow", grow },     { "forks", forks },   { "execs", execs },
        { "threads", threads }, { "stacks", stacks }, { "mapped", mapped }, { "spells", spells },
        { "patient", patient },
    };
    if (count > 1 && strcmp(arguments[1], "plugins") == 0) {
        plugins(arguments + 2);
        return 0;
    }
    if (count > 2)
        rounds = strtol(arguments[2], NULL, 10);
    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(arguments[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
