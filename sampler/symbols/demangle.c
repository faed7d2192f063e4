#include "symbols/demangle.h"

#include <stdlib.h>

#define HAVE_DECL_BASENAME 1 // Or libiberty declares another.
#include <libiberty/demangle.h>

bool symbol_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/** Where ".word" stands as a whole part of the name, or null. */
static const char *find_suffix(struct slice name, const char *suffix)
{
    for (const char *at; (at = slice_find(name, suffix));) {
        name = slice_between(at + strlen(suffix), slice_end(name));
        if (!name.length || (name.length > 1 && name.at[0] == '.'))
            return at;
    }
    return NULL;
}

bool symbol_is_fragment(const char *symbol)
{
    return find_suffix(slice_of(symbol), ".cold") || find_suffix(slice_of(symbol), ".part");
}

static struct slice without_suffixes(struct slice name)
{
    static const char *const suffixes[] = { ".cold",       ".part",     ".isra",
                                            ".constprop",  ".lto_priv", ".llvm",
                                            ".localalias", ".__uniq",   ".abi0" };
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *at = find_suffix(name, suffixes[i]);
        if (at && at > name.at)
            name = slice_between(name.at, at);
    }
    return name;
}

char *demangle(const char *symbol)
{
    struct slice rest = slice_of(symbol);
    struct slice stem = without_suffixes(slice_take_until(&rest, '@'));
    AUTO(free) char *plain = mem_strndup(stem.at, stem.length);
    // The automatic style tries Rust first, whose older names are also valid C++.
    AUTO(free) char *readable =
        symbol_is_mangled(plain) ? cplus_demangle(plain, DMGL_AUTO | DMGL_ANSI) : NULL;
    const char *name = readable ? readable : plain;
    return mem_format("%.*s%s%s", LONGEST_FUNCTION_NAME, name,
                      strlen(name) > LONGEST_FUNCTION_NAME ? "..." : "",
                      slice_is(rest, "plt") ? "@plt" : "");
}
