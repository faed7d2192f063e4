// A 32-bit program that needs no 32-bit libc: it spins, then exits with a system call.
static volatile unsigned sum;

void begin(void)
{
    for (unsigned i = 0; i < 300000000; i++)
        sum += i;
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}
