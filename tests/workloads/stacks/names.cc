// C++ functions that run both inlined and out of line.
#include "burn.h"

namespace shapes
{
template <typename T> struct Grid {
    __attribute__((always_inline)) void fill(T milliseconds)
    {
        BURN(milliseconds);
    }
};
} // namespace shapes

namespace
{
__attribute__((always_inline)) inline void hidden(int milliseconds)
{
    BURN(milliseconds);
}
} // namespace

int main()
{
    shapes::Grid<int> grid;
    void (shapes::Grid<int>::*volatile fill)(int) = &shapes::Grid<int>::fill;
    void (*volatile call_hidden)(int) = hidden;
    grid.fill(30);
    (grid.*fill)(30);
    hidden(30);
    call_hidden(30);
    return 0;
}
