// From the names that linkers see to the names that people wrote.
#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 // Or libiberty declares another.
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> // Where the Red Hat family keeps it.
#endif

#include "fireside/base/map.h"
#include "fireside/base/sink.h"
#include "fireside/profile/names.h"

// libiberty takes stack in proportion to a symbol's length. Its own limit is 1,024 bytes, which
// ordinary templates pass; this one takes up to 4 MiB.
enum { LONGEST_SYMBOL = 16 << 10 };

/** perf undoes the outer layer of Rust's older mangling, and leaves "_$LT$demo..Grid$GT$::fmt". */
static bool is_half_demangled(const char *symbol)
{
    return strchr(symbol, '$') && (strstr(symbol, "$LT$") || strstr(symbol, "$u7b$")) &&
           strstr(symbol, "::");
}

static bool has_prefix(const char *symbol)
{
    return symbol[0] == '_' &&
           (symbol[1] == 'Z' || (symbol[1] == 'R' && symbol[2] && strchr("NIMXYC", symbol[2])));
}

bool name_is_mangled(const char *symbol)
{
    return has_prefix(symbol) || (symbol[0] == '_' && has_prefix(symbol + 1)) ||
           is_half_demangled(symbol);
}

/** As libiberty takes it: with no extra underscore from macOS, and with Rust's outer layer. */
static char *plain_symbol(struct slice stem)
{
    AUTO(free) char *text = mem_strndup(stem.at, stem.length);
    if (has_prefix(text) || !name_is_mangled(text))
        return TAKE(text);
    if (has_prefix(text + 1))
        return mem_strdup(text + 1);
    struct sink symbol = { 0 };
    sink_text(&symbol, "_ZN");
    while (stem.length) {
        struct slice part = slice_take_until(&stem, ':');
        if (part.length)
            sink_printf(&symbol, "%zu%.*s", part.length, SLICE_ARGS(part));
    }
    sink_text(&symbol, "17h0123456789abcdefE"); // Any hash will do, since it is not printed.
    return sink_take_string(&symbol);
}

struct output {
    char text[LONGEST_FUNCTION_NAME + 1];
    size_t length;
    jmp_buf when_full;
};

/** A short symbol can stand for gigabytes of text, so this leaves as soon as there is enough. */
static void append(const char *text, size_t length, void *context)
{
    struct output *output = context;
    length = MIN(length, sizeof output->text - output->length);
    memcpy(output->text + output->length, text, length);
    if ((output->length += length) == sizeof output->text)
        longjmp(output->when_full, 1);
}

static bool run_demangler(const char *symbol, int options, struct output *output)
{
    if (setjmp(output->when_full))
        return true;
    if (rust_demangle_callback(symbol, 0, append, output)) // Its older names are also valid C++.
        return true;
    output->length = 0;
    return cplus_demangle_v3_callback(symbol, options | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append,
                                      output);
}

static char *demangle(const char *symbol, int options)
{
    struct slice rest = slice_of(symbol),
                 name = name_without_suffixes(slice_take_until(&rest, '@'));
    AUTO(free) char *plain = plain_symbol(name);
    struct output output;
    output.length = 0;
    if (has_prefix(plain) && name.length <= LONGEST_SYMBOL &&
        run_demangler(plain, options, &output))
        name = (struct slice){ output.text, output.length };
    const char *stub = slice_is(rest, "plt") ? "@plt" : "";
    if (name.length <= LONGEST_FUNCTION_NAME)
        return mem_format("%.*s%s", SLICE_ARGS(name), stub);
    if (!options)
        return mem_format("%.*s...%s", LONGEST_FUNCTION_NAME, name.at, stub);
    // What was cut off may be all that tells two of them apart.
    return mem_format("%.*s #%08x...%s", LONGEST_FUNCTION_NAME, name.at,
                      (uint32_t)hash_bytes(plain, strlen(plain)), stub);
}

char *name_demangle(const char *symbol)
{
    return demangle(symbol, 0);
}

char *name_demangle_signature(const char *symbol)
{
    return demangle(symbol, DMGL_PARAMS | DMGL_RET_DROP);
}
