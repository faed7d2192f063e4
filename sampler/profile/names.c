#include "fireside/profile/names.h"

#include <ctype.h>

#include "fireside/base/sink.h"

enum { RUST_HASH_DIGITS = 16, LEAST_ADDRESS_DIGITS = 4 };

static size_t run_length(struct slice text, int (*belongs)(int))
{
    size_t length = 0;
    while (length < text.length && belongs((uint8_t)text.at[length]))
        length++;
    return length;
}

static int is_version_part(int c)
{
    return isdigit(c) || c == '.';
}

static int is_word_part(int c)
{
    return isalnum(c) || c == '_';
}

static bool at_word_end(struct slice text)
{
    return !text.length || !is_word_part((uint8_t)*text.at);
}

/** Removes a run of at least `least` such bytes, if the text starts with one. */
static bool take_run(struct slice *text, int (*belongs)(int), size_t least)
{
    size_t length = run_length(*text, belongs);
    if (length >= least)
        *text = slice_skip(*text, length);
    return length >= least;
}

// Each of these removes one kind of unstable text from the start of `rest`, and says whether it was
// there. On false, `rest` may be left anywhere.

static bool take_clone_suffix(struct slice *rest)
{
    static const char *const numbered[] = { ".constprop.", ".isra.",        ".part.",
                                            ".cold.",      ".llvm.",        ".lto_priv.",
                                            ".__uniq.",    ".specialized.", ".localalias." };
    for (size_t i = 0; i < COUNT_OF(numbered); i++)
        if (slice_take_prefix(rest, numbered[i]))
            return rest->length && char_is_digit(*rest->at) ? take_run(rest, isxdigit, 1)
                                                            : take_run(rest, isxdigit, 8);
    return (slice_take_prefix(rest, ".cold") || slice_take_prefix(rest, ".localalias") ||
            slice_take_prefix(rest, ".abi0")) &&
           at_word_end(*rest);
}

/** How demanglers spell a suffix: " [clone .isra.0]" and " (.llvm.123)". */
static bool take_demangled_suffix(struct slice *rest)
{
    bool is_square = slice_take_prefix(rest, " [clone .");
    if (!is_square && !slice_take_prefix(rest, " (."))
        return false;
    const char *end = slice_find(*rest, is_square ? "]" : ")");
    struct slice suffix = slice_between(rest->at - 1, slice_end(*rest));
    if (!end || (!is_square && !take_clone_suffix(&suffix)))
        return false;
    *rest = slice_between(end + 1, slice_end(*rest));
    return true;
}

/** "::h0123456789abcdef". */
static bool take_rust_hash(struct slice *rest)
{
    return slice_take_prefix(rest, "::h") && run_length(*rest, isxdigit) == RUST_HASH_DIGITS &&
           take_run(rest, isxdigit, 1) && at_word_end(*rest);
}

static bool take_mangled_rust_hash(struct slice *rest)
{
    if (!slice_take_prefix(rest, "17h") || run_length(*rest, isxdigit) < RUST_HASH_DIGITS)
        return false;
    *rest = slice_skip(*rest, RUST_HASH_DIGITS);
    return slice_starts_with(*rest, "E");
}

/** The bracket in "core[5d8d4b3e2b1c9a70]::fmt". */
static bool take_crate_hash(struct slice *rest)
{
    return slice_take_prefix(rest, "[") && take_run(rest, isxdigit, 8) &&
           slice_take_prefix(rest, "]") && slice_starts_with(*rest, "::");
}

static bool take_offset(struct slice *rest)
{
    return (slice_take_prefix(rest, "+0x") || slice_take_prefix(rest, " + 0x") ||
            slice_take_prefix(rest, "/0x") || slice_take_prefix(rest, "@0x")) &&
           take_run(rest, isxdigit, 1) && at_word_end(*rest);
}

/** "@@GLIBC_2.14". */
static bool take_symbol_version(struct slice *rest)
{
    if (!slice_take_prefix(rest, "@@") && !slice_take_prefix(rest, "@"))
        return false;
    return take_run(rest, isupper, 2) && take_run(rest, is_word_part, 1) &&
           take_run(rest, is_version_part, 0) && !rest->length;
}

/** The "-2.31" of "libc-2.31.so". */
static bool take_library_version(struct slice *rest)
{
    const char *start = rest->at;
    if (!slice_take_prefix(rest, "-") || !take_run(rest, is_version_part, 2))
        return false;
    *rest = slice_between(MAX(start, rest->at - 1), slice_end(*rest));
    return slice_starts_with(*rest, ".so") && at_word_end(slice_skip(*rest, strlen(".so")));
}

/** The suffixes come first. */
static bool (*const takers[])(struct slice *) = {
    take_clone_suffix, take_demangled_suffix, take_rust_hash,      take_mangled_rust_hash,
    take_crate_hash,   take_offset,           take_symbol_version, take_library_version,
};
enum { SUFFIX_TAKERS = 3 };

static bool take_unstable(struct slice *rest, size_t taker_count)
{
    for (size_t i = 0; i < taker_count && strchr(". :1[+/@-", *rest->at); i++) {
        struct slice after = *rest;
        if (takers[i](&after)) {
            *rest = after;
            return true;
        }
    }
    return false;
}

struct slice name_without_suffixes(struct slice name)
{
    for (size_t length = 1; length < name.length; length++) {
        struct slice rest = slice_skip(name, length);
        bool may_start = *rest.at == '.' || *rest.at == ' ' || slice_starts_with(rest, "::h");
        if (may_start && take_unstable(&rest, SUFFIX_TAKERS))
            return slice_head(name, length);
    }
    return name;
}

bool name_is_fragment(struct slice name)
{
    struct slice suffixes = slice_skip(name, name_without_suffixes(name).length);
    return slice_find(suffixes, ".cold") || slice_find(suffixes, ".part.");
}

/** Removes the number that follows ".so" or a JVM's "$$Lambda". */
static void take_serial(struct slice written, struct slice *rest)
{
    if (rest->length < 2 || !char_is_digit(rest->at[1]))
        return;
    if (*rest->at == '.' && slice_ends_with(written, ".so"))
        take_run(rest, is_version_part, 1);
    else if (slice_ends_with(written, "$$Lambda") && slice_take_prefix(rest, "$"))
        take_run(rest, isdigit, 1);
}

static bool is_address(struct slice name)
{
    bool is_bracketed = slice_take_prefix(&name, "[");
    return slice_take_prefix(&name, "0x") && take_run(&name, isxdigit, LEAST_ADDRESS_DIGITS) &&
           slice_is(name, is_bracketed ? "]" : "");
}

char *name_normalise(struct slice name)
{
    if (is_address(name))
        return mem_strdup("[unknown]");
    struct slice file;
    if (name_split_jit(&name, &file, &(uint32_t){ 0 })) {
        const char *slash = slice_find_last(file, "/");
        file = slash ? slice_between(slash + 1, slice_end(file)) : file;
        return mem_format("%.*s%s%.*s", SLICE_ARGS(name), file.length ? " " : "", SLICE_ARGS(file));
    }
    struct sink stable = { 0 };
    while (name.length) {
        if (stable.length && take_unstable(&name, COUNT_OF(takers)))
            continue;
        sink_char(&stable, *name.at);
        name = slice_skip(name, 1);
        take_serial(sink_contents(&stable), &name);
    }
    return sink_take_string(&stable);
}

void name_split_location(struct slice *name, struct slice *file)
{
    const char *open = slice_find_last(*name, " (");
    if (!open || open == name->at)
        return;
    struct slice location = slice_between(open + 2, slice_end(*name));
    struct slice path = slice_take_until(&location, ':');
    if (slice_find(path, ".") && take_run(&location, isdigit, 1) && slice_is(location, ")")) {
        *name = slice_between(name->at, open);
        *file = path;
    }
}

static bool take_last_number(struct slice *text, uint64_t *number)
{
    const char *colon = slice_find_last(*text, ":");
    struct slice digits = colon ? slice_between(colon + 1, slice_end(*text)) : SLICE("");
    if (!slice_take_decimal(&digits, number) || digits.length)
        return false;
    *text = slice_between(text->at, colon);
    return true;
}

bool name_split_jit(struct slice *name, struct slice *file, uint32_t *line)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"
    };
    struct slice rest = *name;
    size_t kind = 0;
    while (kind < COUNT_OF(kinds) && !slice_take_prefix(&rest, kinds[kind]))
        kind++;
    uint64_t number = 0;
    if (kind == COUNT_OF(kinds) || !slice_find(rest, " ") || !take_last_number(&rest, &number))
        return false;
    take_last_number(&rest, &number); // If there are two, the last was the column.
    if (*rest.at && strchr("~^+*-", *rest.at))
        rest = slice_skip(rest, rest.length > 1 && rest.at[1] == '\'' ? 2 : 1);
    // Both a name ("get size") and a path may hold spaces.
    const char *space = slice_find(rest, " file://") ?: slice_find(rest, " /") ?: slice_find_last(rest, " ");
    *name = space == rest.at ? SLICE("(anonymous)") : slice_between(rest.at, space);
    *file = slice_between(space + 1, slice_end(rest));
    slice_take_prefix(file, "file://");
    *line = (uint32_t)number;
    return true;
}

char *name_jit_path(struct slice name)
{
    bool is_url = slice_find(name, " file://");
    struct slice file = SLICE("");
    name_split_jit(&name, &file, &(uint32_t){ 0 });
    struct sink path = { 0 };
    while (file.length) {
        struct slice digits = slice_head(slice_skip(file, 1), 2);
        uint64_t byte = 0;
        bool is_escape = is_url && *file.at == '%' && run_length(digits, isxdigit) == 2 &&
                         slice_take_hex(&digits, &byte) && byte;
        sink_char(&path, is_escape ? (char)byte : *file.at);
        file = slice_skip(file, is_escape ? 3 : 1);
    }
    return sink_take_string(&path);
}

struct slice module_stem(const char *path)
{
    static const char *const extensions[] = { ".so", ".dylib", ".dll" };
    struct slice stem = slice_of(path_basename(path));
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        const char *found = slice_find(stem, extensions[i]);
        if (found && found > stem.at)
            stem = slice_between(stem.at, found);
    }
    const char *dash = slice_find_last(stem, "-");
    if (dash && dash > stem.at &&
        run_length(slice_between(dash + 1, slice_end(stem)), isxdigit) == RUST_HASH_DIGITS)
        return slice_between(stem.at, dash);
    while (stem.length > 1 &&
           (is_version_part((uint8_t)stem.at[stem.length - 1]) || stem.at[stem.length - 1] == '-'))
        stem.length--;
    return stem;
}
