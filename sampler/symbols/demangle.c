#include "symbols/demangle.h"

#include <stdlib.h>

#define HAVE_DECL_BASENAME 1 // Or libiberty declares another.
#include <libiberty/demangle.h>

#include "fireside/profile/names.h"

bool symbol_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

char *demangle(const char *symbol)
{
    struct slice rest = slice_of(symbol);
    struct slice stem = name_without_suffixes(slice_take_until(&rest, '@'));
    AUTO(free) char *plain = mem_strndup(stem.at, stem.length);
    // The automatic style tries Rust first, whose older names are also valid C++.
    AUTO(free) char *readable =
        symbol_is_mangled(plain) ? cplus_demangle(plain, DMGL_AUTO | DMGL_ANSI) : NULL;
    const char *name = readable ? readable : plain;
    return mem_format("%.*s%s%s", LONGEST_FUNCTION_NAME, name,
                      strlen(name) > LONGEST_FUNCTION_NAME ? "..." : "",
                      slice_is(rest, "plt") ? "@plt" : "");
}
