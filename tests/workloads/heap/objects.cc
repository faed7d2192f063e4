// Every form of `new`, as a program and as a library that a C program loads.
#include <cstddef>
#include <new>

struct Plain {
    char bytes[40];
};

struct alignas(128) Aligned {
    char bytes[256];
};

template <typename Type> static Type *seen(Type *object)
{
    asm volatile("" : : "r"(object) : "memory");
    return object;
}

/** 8 calls and 1,480 bytes, of which 40 are left. */
extern "C" __attribute__((noinline)) void make_objects()
{
    seen(new Plain);
    delete seen(new (std::nothrow) Plain);
    delete[] seen(new Plain[3]);
    delete[] seen(new (std::nothrow) char[0]);
    delete seen(new Aligned);
    delete seen(new (std::nothrow) Aligned);
    delete[] seen(new Aligned[2]);
    delete[] seen(new (std::nothrow) Aligned[1]);
}

extern "C" int run()
{
    static volatile std::size_t too_much = std::size_t(1) << 60;
    bool has_thrown = false;
#ifdef FAILS
    try {
        seen(new char[too_much]);
    } catch (const std::bad_alloc &) {
        has_thrown = true;
    }
#else
    has_thrown = too_much;
#endif
    for (int i = 0; i < 1000; i++)
        make_objects();
    return !has_thrown;
}

int main()
{
    return run();
}
