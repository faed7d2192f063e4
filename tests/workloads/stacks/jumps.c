// A loop of 7 trips, and conditions that hold 10%, 50% and 90% of the time.
static volatile int sink, trips = 7;

__attribute__((noinline)) static void decide(int n)
{
    for (int i = 0; i < trips; i++)
        sink += i;
    if (n % 10 < 1)
        sink += 1;
    if (n % 10 < 5)
        sink += 2;
    if (n % 10 < 9)
        sink += 3;
}

int main(void)
{
    for (int n = 0; n < 1000; n++)
        decide(n);
    return 0;
}
