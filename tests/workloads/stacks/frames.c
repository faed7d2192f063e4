// Burns CPU time under one awkward kind of frame, which the argument names.
#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"

static char **arguments;

DISTINCT static void leaf(void)
{
    BURN(100);
}

static void handler(__attribute__((unused)) int signal)
{
    leaf();
    KEEP_FRAME();
}

DISTINCT static void signalled(int flags)
{
    static char other_stack[64 << 10];
    sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof other_stack }, NULL);
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
    raise(SIGUSR1);
    KEEP_FRAME();
}

DISTINCT static void descend(int depth)
{
    char padding[200] = { 0 };
    depth ? descend(depth - 1) : leaf();
    __asm__ volatile("" : : "r"(padding) : "memory");
}

// Two callers of the same depth: stitching one's stack onto the other's would show.
DISTINCT static void first_descent(void)
{
    descend(999);
    KEEP_FRAME();
}

DISTINCT static void second_descent(void)
{
    descend(1000);
    KEEP_FRAME();
}

DISTINCT static void untouched_buffer(size_t size)
{
    char *buffer = alloca(size);
    leaf();
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

/** Asks of every page, since starting the program has already touched the top of the stack. */
static bool is_mapped(const char *buffer, size_t size)
{
    size_t page_bytes = (size_t)getpagesize();
    for (size_t page = (size_t)buffer & -page_bytes; page < (size_t)buffer + size;
         page += page_bytes) {
        unsigned char state = 0;
        if (mincore((void *)page, 1, &state) != 0 || !(state & 1))
            return false;
    }
    return true;
}

/** Burns until something has mapped the buffer's pages, for 5 s at most, and then under `leaf`. */
DISTINCT static void buffer_mapped_later(size_t size)
{
    char *buffer = alloca(size);
    for (int turn = 0; turn < 500 && !is_mapped(buffer, size); turn++)
        BURN(10);
    leaf();
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

/** gcc describes such a frame with a DWARF expression. */
DISTINCT static void realigned(size_t size)
{
    _Alignas(256) char aligned[256];
    char *buffer = alloca(size);
    leaf();
    __asm__ volatile("" : : "r"(aligned), "r"(buffer) : "memory");
}

enum { PAGE_BYTES = 4096 };

/**
 * A stub is one instruction, which on some CPUs a timer all but never catches. This unmaps the page
 * that holds strlen's, so that the thread spends a page fault there. Its own page is another.
 */
DISTINCT __attribute__((aligned(PAGE_BYTES))) static void through_stubs(void)
{
    static const char *volatile text = "";
    char *stub;
#ifdef __x86_64__
    __asm__("lea strlen@PLT(%%rip), %0" : "=r"(stub));
#else
    stub = NULL; // Stubs of several instructions are caught without that.
#endif
    for (double until = CPU_MS() + 400; CPU_MS() < until;) {
        struct timespec now;
        for (int i = 0; i < 100; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
        madvise(stub - (size_t)stub % PAGE_BYTES, PAGE_BYTES, MADV_DONTNEED);
        __asm__ volatile("" : : "r"(strlen(text)) : "memory");
    }
#ifdef __x86_64__
    __asm__ volatile("jmp 1f; .balign 4096; 1:"); // lld puts the stubs after the last function.
#endif
}

static void coroutine(void)
{
    leaf();
    KEEP_FRAME();
}

DISTINCT static void switched(void)
{
    static char stack[64 << 10];
    ucontext_t home, away;
    getcontext(&away);
    away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
    away.uc_link = &home;
    makecontext(&away, coroutine, 0);
    swapcontext(&home, &away);
}

/** Deletes the library that it has loaded, says so, and runs it until it is killed. */
DISTINCT static void upgraded(void)
{
    void (*run)(void) = (void (*)(void))dlsym(dlopen(arguments[0], RTLD_NOW), "plugin_run");
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    unlink(arguments[0]);
    announce("ready");
    for (int i = 0; i < 600; i++)
        run();
}

/** Loads each library in turn, which puts them all at one address. */
DISTINCT static void plugins(void)
{
    for (char **path = arguments; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        ((void (*)(void))dlsym(library, "plugin_run"))();
        dlclose(library);
    }
}

/** The same, but copies each over the one file that it loads, and then waits for input. */
DISTINCT static void overwritten(void)
{
    for (char **path = arguments; *path; path++) {
        FILE *from = fopen(*path, "r"), *to = fopen("plugin.so", "w");
        for (int byte; (byte = getc(from)) != EOF;)
            putc(byte, to);
        fclose(from);
        fclose(to);
        void *library = dlopen("./plugin.so", RTLD_NOW);
        ((void (*)(void))dlsym(library, "plugin_run"))();
        dlclose(library);
        getchar();
    }
}

/** Puts another file in this program's place. */
DISTINCT static void replaced(const char *self)
{
    if (rename(arguments[0], self) != 0)
        exit(1);
    leaf();
    KEEP_FRAME();
}

/** Runs code that has no unwind information, and leaves the frame pointer as it finds it. */
DISTINCT static void generated(void)
{
    static const char count_down[] = "\x48\xff\xcf\x75\xfb\xc3"; // dec rdi; jnz back; ret
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
    memcpy(code, count_down, sizeof count_down);
    for (double until = CPU_MS() + 100; CPU_MS() < until;)
        ((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    arguments = argv + 2;
    if (strcmp(kind, "signal") == 0 || strcmp(kind, "altstack") == 0) {
        signalled(kind[0] == 'a' ? SA_ONSTACK : 0);
    } else if (strcmp(kind, "deep") == 0) {
        first_descent();
        second_descent();
    } else if (strcmp(kind, "buffer") == 0) {
        untouched_buffer(strtoul(arguments[0], NULL, 10));
    } else if (strcmp(kind, "mapped-later") == 0) {
        buffer_mapped_later(strtoul(arguments[0], NULL, 10));
    } else if (strcmp(kind, "realigned") == 0) {
        realigned((size_t)argc);
    } else if (strcmp(kind, "stubs") == 0) {
        through_stubs();
    } else if (strcmp(kind, "coroutine") == 0) {
        switched();
    } else if (strcmp(kind, "upgraded") == 0) {
        upgraded();
    } else if (strcmp(kind, "plugins") == 0) {
        plugins();
    } else if (strcmp(kind, "overwritten") == 0) {
        overwritten();
    } else if (strcmp(kind, "replaced") == 0) {
        replaced(argv[0]);
    } else if (strcmp(kind, "generated") == 0) {
        generated();
    } else {
        return 2;
    }
    return 0;
}
