/* Marks regions of a program for the Fireside profiler. For C99 and C++, with nothing to link.
 *
 *     fireside_region_begin("parse");
 *     ...
 *     fireside_region_end();
 *
 * Regions nest, belong to the thread that began them, and may end in another file or library. The
 * first 103 bytes of the name are copied. Unless Fireside is recording the program, a call
 * costs one predictable branch; anywhere but on 64-bit Linux it does nothing.
 *
 * Those two functions are the interface. Every other name here is private.
 */
#ifndef FIRESIDE_H
#define FIRESIDE_H

#if defined(__linux__) && defined(__LP64__) && defined(__GNUC__)

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __cplusplus
#pragma GCC system_header /* Keeps warnings about C idioms out of C++ builds. */
extern "C" {
#endif

/* Version 1 of the protocol: this variable names a file that holds one ring, which all threads and
 * processes write to. Compiled programs depend on every detail, so a change needs a new variable,
 * and recorders go on offering this one. */
#define FIRESIDE_V1_VARIABLE "FIRESIDE_REGIONS_V1"
#define FIRESIDE_V1_MAGIC 0x3156534e4f474552u
#define FIRESIDE_V1_MARKS 0x40000u

struct fireside_v1_mark {
    uint64_t ticket; /* Its number plus 1, stored last. */
    int64_t time_ns; /* CLOCK_MONOTONIC. */
    int32_t pid, tid;
    char name[104]; /* Empty for an end. */
};

struct fireside_v1_ring {
    uint64_t magic, tickets, unused[14];
    struct fireside_v1_mark marks[FIRESIDE_V1_MARKS];
};

/* Version 2 adds a way for a recorder that attaches later. An ELF note leads it to this switch,
 * which it turns on. The program then maps a ring of its own, which the recorder reads from
 * outside, and turns the switch off again once the recorder has stopped moving `until_ns` on. */
#define FIRESIDE_V2_NOTE "Fireside"
#define FIRESIDE_V2_MARKS 0x8000u
#define FIRESIDE_V2_LEASE_NS 2000000000
#define FIRESIDE_V2_OFF 1
#define FIRESIDE_V2_ON 2

struct fireside_v2_ring {
    int64_t until_ns;
    uint64_t tickets, unused[14];
    struct fireside_v1_mark marks[FIRESIDE_V2_MARKS];
};

struct fireside_v2_switch {
    struct fireside_v2_ring *ring;
    unsigned char state, unused[7]; /* The state is 0 at first, and while version 1 is in use. */
};

/* One of each for a whole program or shared library. */
#define FIRESIDE_V1_SHARED __attribute__((weak, visibility("hidden")))
extern FIRESIDE_V1_SHARED struct fireside_v2_switch fireside_v2;
extern FIRESIDE_V1_SHARED struct fireside_v1_ring *fireside_v1_mapped;
extern FIRESIDE_V1_SHARED __thread int32_t fireside_v1_ids[2];
__attribute__((used)) struct fireside_v2_switch fireside_v2;
struct fireside_v1_ring *fireside_v1_mapped;
__thread int32_t fireside_v1_ids[2];

/* Strict C hides the usual declarations of these. */
extern long fireside_v1_syscall(long, ...) __asm__("syscall");
extern int fireside_v1_clock(int, void *) __asm__("clock_gettime");

#define FIRESIDE_V1_FUNCTION static __attribute__((no_instrument_function))

FIRESIDE_V1_FUNCTION void fireside_v1_forked(void)
{
    fireside_v1_ids[0] = 0;
}

FIRESIDE_V1_FUNCTION struct fireside_v1_ring *fireside_v1_connect(void)
{
    struct fireside_v1_ring *ring = NULL;
    int saved_errno = errno;
    const char *path = getauxval(AT_SECURE) ? NULL : getenv(FIRESIDE_V1_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_NONBLOCK | O_NOCTTY) : -1;
    if (fd >= 0 && lseek(fd, 0, SEEK_END) == (long)sizeof *ring) {
        void *memory = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory != MAP_FAILED && *(uint64_t *)memory == FIRESIDE_V1_MAGIC &&
            pthread_atfork(NULL, NULL, fireside_v1_forked) == 0)
            ring = (struct fireside_v1_ring *)memory;
    }
    if (fd >= 0)
        close(fd);
    if (ring)
        __atomic_store_n(&fireside_v1_mapped, ring, __ATOMIC_RELEASE);
    errno = saved_errno;
    return ring;
}

FIRESIDE_V1_FUNCTION int64_t fireside_v2_now(void)
{
    int64_t now[2];
    fireside_v1_clock(1 /* CLOCK_MONOTONIC */, now);
    return now[0] * 1000000000 + now[1];
}

/* Returns the ring that is in use, which may be another thread's; or null. */
FIRESIDE_V1_FUNCTION struct fireside_v2_ring *fireside_v2_map(void)
{
    struct fireside_v2_ring *ring = NULL, *made;
    int saved_errno = errno;
    void *memory = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | 0x20 /* MAP_ANONYMOUS */, -1, 0);
    if (memory != MAP_FAILED) {
        made = (struct fireside_v2_ring *)memory;
        made->until_ns = fireside_v2_now() + FIRESIDE_V2_LEASE_NS;
        if (pthread_atfork(NULL, NULL, fireside_v1_forked) == 0 &&
            __atomic_compare_exchange_n(&fireside_v2.ring, &ring, made, 0, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            ring = made;
        else
            munmap(memory, sizeof *ring);
    }
    errno = saved_errno;
    return ring;
}

/* The next mark of whichever ring is being read. If none is, it turns the switch off. */
FIRESIDE_V1_FUNCTION struct fireside_v1_mark *fireside_v2_take(uint64_t *ticket, int64_t now_ns)
{
    struct fireside_v1_ring *shared = __atomic_load_n(&fireside_v1_mapped, __ATOMIC_ACQUIRE);
    struct fireside_v2_ring *own = __atomic_load_n(&fireside_v2.ring, __ATOMIC_ACQUIRE);
    unsigned char state = __atomic_load_n(&fireside_v2.state, __ATOMIC_RELAXED);
    if (!shared && !own)
        shared = fireside_v1_connect();
    if (shared) {
        *ticket = __atomic_fetch_add(&shared->tickets, 1, __ATOMIC_ACQ_REL);
        return &shared->marks[*ticket % FIRESIDE_V1_MARKS];
    }
    if (!own && state == FIRESIDE_V2_ON)
        own = fireside_v2_map();
    if (own && now_ns < __atomic_load_n(&own->until_ns, __ATOMIC_RELAXED)) {
        *ticket = __atomic_fetch_add(&own->tickets, 1, __ATOMIC_ACQ_REL);
        return &own->marks[*ticket % FIRESIDE_V2_MARKS];
    }
    __atomic_compare_exchange_n(&fireside_v2.state, &state, FIRESIDE_V2_OFF, 0, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    return NULL;
}

FIRESIDE_V1_FUNCTION __attribute__((noinline)) void fireside_v1_write(const char *name, int begins)
{
    int64_t now_ns = fireside_v2_now();
    uint64_t ticket = 0;
    struct fireside_v1_mark *mark = fireside_v2_take(&ticket, now_ns);
    size_t i;
#if defined(__x86_64__) || defined(__aarch64__)
    /* The note's type is the version, and it holds the distance from there to the switch. */
    __asm__(".pushsection .note.fireside, \"a\", @note\n"
            ".balign 4\n"
            ".long 9, 8, 2\n"
            ".asciz \"" FIRESIDE_V2_NOTE "\"\n"
            ".balign 4\n"
            ".quad fireside_v2 - .\n"
            ".popsection");
#endif
    if (!mark)
        return;
    if (!fireside_v1_ids[0]) {
        fireside_v1_ids[1] = (int32_t)fireside_v1_syscall(SYS_gettid);
        fireside_v1_ids[0] = getpid();
    }
    if (begins && !(name && name[0]))
        name = "(unnamed)";
    for (i = 0; i < sizeof mark->name - 1 && name[i]; i++)
        mark->name[i] = name[i];
    mark->name[i] = '\0';
    mark->pid = fireside_v1_ids[0];
    mark->tid = fireside_v1_ids[1];
    mark->time_ns = now_ns;
    __atomic_store_n(&mark->ticket, ticket + 1, __ATOMIC_RELEASE);
}

FIRESIDE_V1_FUNCTION __inline__ void fireside_region_begin(const char *name)
{
    if (__builtin_expect(__atomic_load_n(&fireside_v2.state, __ATOMIC_RELAXED) != FIRESIDE_V2_OFF,
                         0))
        fireside_v1_write(name, 1);
}

FIRESIDE_V1_FUNCTION __inline__ void fireside_region_end(void)
{
    if (__builtin_expect(__atomic_load_n(&fireside_v2.state, __ATOMIC_RELAXED) != FIRESIDE_V2_OFF,
                         0))
        fireside_v1_write("", 0);
}

#ifdef __cplusplus
}
#endif

#else

static inline void fireside_region_begin(const char *name)
{
    (void)name;
}

static inline void fireside_region_end(void)
{
}

#endif
#endif
