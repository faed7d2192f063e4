// Functions that share a name. Each pair burns 30 ms and 90 ms.
#include <utility>

#include "burn.h"

#define APART __attribute__((noinline))

APART void parse(int milliseconds)
{
    BURN(milliseconds);
}

APART void parse(double milliseconds)
{
    BURN(milliseconds);
}

APART static void scan(const char *, unsigned long milliseconds)
{
    BURN(milliseconds);
}

APART static void scan(const std::pair<int, int> &milliseconds)
{
    BURN(milliseconds.first);
}

template <int> struct column_of_a_very_wide_table {
};

/** Its symbol is longer than the 1,024 bytes that libiberty takes by default. */
template <class... Columns> APART void evaluate()
{
    BURN(120);
}

template <int... Numbers> void evaluate_all(std::integer_sequence<int, Numbers...>)
{
    evaluate<column_of_a_very_wide_table<Numbers>...>();
}

int main(int argc, char **argv)
{
    parse(120 * argc);
    parse(360.0 * argc);
    scan(argv[0], 120UL * argc);
    scan({ 360 * argc, 0 });
    [argc]() APART { BURN(120 * argc); }();
    [argc]() APART { BURN(360 * argc); }();
    evaluate_all(std::make_integer_sequence<int, 110>{});
    return 0;
}
