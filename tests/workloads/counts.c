// Things that can be counted exactly.
//   counts calls N [THREADS]   each thread calls `counted` N times, a tenth from `rare_caller`
//   counts syscalls N          N getppid calls, 5 failed chdir calls, and 11 getppid in a child
//   counts pages N             touches N fresh pages
//   counts kernel MS           spends MS in user mode and MS in the kernel; prints its CPU time
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

enum { MAX_THREADS = 64 };

static long amount;

static DISTINCT void counted(void)
{
    __asm__ volatile("nop");
}

static DISTINCT void rare_caller(void)
{
    counted();
}

static DISTINCT void *make_calls(void *unused)
{
    for (long i = 1; i <= amount; i++) {
        if (i % 10)
            counted();
        else
            rare_caller();
    }
    return unused;
}

static void make_calls_in_threads(long count)
{
    pthread_t threads[MAX_THREADS];
    for (long i = 1; i < count; i++)
        threads[i % MAX_THREADS] = start_thread(make_calls, NULL);
    make_calls(NULL);
    for (long i = 1; i < count; i++)
        pthread_join(threads[i % MAX_THREADS], NULL);
}

static DISTINCT void ask_for_parent(long count)
{
    for (long i = 0; i < count; i++)
        getppid();
}

static DISTINCT void ask_in_child(void)
{
    if (fork() == 0) {
        for (int i = 0; i < 11; i++)
            getppid();
        _exit(0);
    }
    wait(NULL);
}

static void make_syscalls(void)
{
    ask_for_parent(amount);
    for (int i = 0; i < 5; i++)
        require(chdir("/no/such/folder") != 0, "chdir");
    ask_in_child();
}

static DISTINCT void touch_pages(void)
{
    size_t page_bytes = (size_t)getpagesize(), bytes = (size_t)amount * page_bytes;
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED, "mmap");
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < bytes; at += page_bytes)
        ((volatile char *)pages)[at] = 1;
}

static DISTINCT void work_in_user_mode(void)
{
    burn_ms((double)amount);
}

static DISTINCT void work_in_kernel(void)
{
    static char zeros[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    double end_ms = clock_ms(CLOCK_THREAD_CPUTIME_ID) + (double)amount;
    while (clock_ms(CLOCK_THREAD_CPUTIME_ID) < end_ms)
        require(read(fd, zeros, sizeof zeros) == sizeof zeros, "a short read of /dev/zero");
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    amount = number_argument(argc, argv, 2, 0);
    if (strcmp(what, "calls") == 0) {
        make_calls_in_threads(number_argument(argc, argv, 3, 1));
    } else if (strcmp(what, "syscalls") == 0) {
        make_syscalls();
    } else if (strcmp(what, "pages") == 0) {
        touch_pages();
    } else {
        work_in_user_mode();
        work_in_kernel();
        printf("%f\n", clock_ms(CLOCK_PROCESS_CPUTIME_ID));
    }
    return 0;
}
