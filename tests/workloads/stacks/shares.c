// Spends its time in two functions of its own and in the C library, and touches new pages at two
// very different rates. Usage: shares ROUNDS
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, TEXT_BYTES = 1 << 16, STEPS = 20000 };

static volatile size_t sink;
static char text[TEXT_BYTES];

__attribute__((noinline)) static void spin(int steps)
{
    for (int i = 0; i < steps; i++)
        sink = sink * 3 + 1;
}

__attribute__((noinline)) static void scan(void)
{
    for (int i = 0; i < 20; i++)
        sink += strlen(text + sink % 2);
}

__attribute__((noinline)) static void touch(size_t pages)
{
    char *bytes = mmap(NULL, pages * PAGE_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; bytes != MAP_FAILED && i < pages; i++)
        bytes[i * PAGE_BYTES] = 1;
    munmap(bytes, pages * PAGE_BYTES);
}

int main(int argc, char **argv)
{
    memset(text, 'a', TEXT_BYTES - 1);
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds--;) {
        spin(STEPS);
        scan();
        touch(rounds % 100 ? 1 : 200);
    }
    return 0;
}
