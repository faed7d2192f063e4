// How a subject looks: its colour, and its name when there is little room.
#include <ctype.h>

#include "analysis/subject.h"
#include "fireside/base/map.h"
#include "fireside/base/sink.h"
#include "fireside/profile/names.h"

/** Up to the first '.', so that another version of a library keeps its colour. */
static uint64_t hash_stem(const char *text)
{
    return hash_bytes(text, strcspn(text, "."));
}

struct subject_colour subject_colour(const struct subject *subject)
{
    static const struct {
        int first, count;
    } hues[] = {
        [KIND_PROGRAM] = { 12, 34 }, [KIND_LIBRARY] = { 150, 85 }, [KIND_KERNEL] = { 275, 20 },
        [KIND_UNKNOWN] = { 30, 1 },  [KIND_WAITING] = { 215, 1 },  [KIND_SYNTHETIC] = { 220, 1 },
    };
    AUTO(free) char *name = name_shorten(subject->name); // A compiler's clone is the same function.
    uint64_t own = hash_bytes(name, strlen(name));
    uint64_t family =
        subject->kind == KIND_LIBRARY ? hash_stem(path_basename(subject->module)) : own;
    return (struct subject_colour){
        hues[subject->kind].first + (int)(family % (uint64_t)hues[subject->kind].count),
        (int)((own >> 32) % 100),
    };
}

static bool is_word(char c)
{
    return isalnum((uint8_t)c) || c == '_';
}

/** How far the bracket that starts `text` reaches, or 0 if it never closes. */
static size_t bracket_length(struct slice text)
{
    size_t depth = 0;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.at[i];
        if (strchr("<([{", c))
            depth++;
        else if (strchr(">)]}", c) && !(c == '>' && i && text.at[i - 1] == '-') && !--depth)
            return i + 1;
    }
    return 0;
}

/** Writes the operator that starts `text`, if one does, and returns how far it reaches. */
static size_t write_operator(struct sink *bare, struct slice text)
{
    struct slice rest = text;
    if (!slice_take_prefix(&rest, "operator") || (rest.length && is_word(*rest.at)))
        return 0;
    if (slice_take_prefix(&rest, " ")) { // "operator new", or a conversion to a type.
        struct slice type = slice_take_until(&rest, '(');
        type = slice_take_until(&type, '<');
        const char *scope = slice_find_last(type, "::");
        sink_text(bare, "operator ");
        sink_slice(bare, scope ? slice_between(scope + 2, slice_end(type)) : type);
        return text.length;
    }
    if (!slice_take_prefix(&rest, "()") && !slice_take_prefix(&rest, "[]"))
        while (rest.length && strchr("<>=!+-*/%&|^~,", *rest.at))
            rest = slice_skip(rest, 1);
    sink_slice(bare, slice_between(text.at, rest.at));
    slice_take_prefix(&rest, " "); // As in "operator< <int>".
    return text.length - rest.length;
}

/** The type in Rust's "<Type as Trait>" or "<impl Trait for Type>". */
static struct slice implementing_type(struct slice bracket)
{
    struct slice inside = { bracket.at + 1, bracket.length - 2 };
    const char *after = slice_find_last(inside, " for ");
    if (slice_take_prefix(&inside, "impl ") && after && after >= inside.at)
        inside = slice_between(after + 5, slice_end(inside));
    const char *before = slice_find(inside, " as ");
    inside = before ? slice_between(inside.at, before) : inside;
    inside = slice_take_until(&inside, '<');
    const char *scope = slice_find_last(inside, "::");
    return scope ? slice_between(scope + 2, slice_end(inside)) : inside;
}

/** Writes what is kept of the bracket that starts `text`, if one does, and returns its reach. */
static size_t write_bracket(struct sink *bare, struct slice text, bool starts_part)
{
    size_t length = strchr("<([{", *text.at) ? bracket_length(text) : 0;
    struct slice bracket = slice_head(text, length), after = slice_skip(text, length);
    if (!length)
        return 0;
    if (*text.at == '(' && !starts_part && !slice_find(after, "::"))
        return text.length; // The parameters, and then only qualifiers.
    if (slice_starts_with(bracket, "{lambda"))
        sink_text(bare, "{lambda}");
    else if (*text.at == '{')
        sink_slice(bare, bracket);
    else if (*text.at == '<' && starts_part && slice_starts_with(after, "::"))
        sink_slice(bare, implementing_type(bracket));
    return length;
}

/** The name without template arguments, parameters, qualifiers and return type. */
static void write_bare(struct sink *bare, struct slice rest)
{
    while (rest.length) {
        bool starts_part = !bare->length || slice_ends_with(sink_contents(bare), "::");
        size_t length = starts_part ? write_operator(bare, rest) : 0;
        length = length ?: write_bracket(bare, rest, starts_part);
        if (!length && slice_starts_with(rest, " const::"))
            length = strlen(" const");
        else if (!length && *rest.at == ' ')
            bare->length = 0; // What came before was a return type.
        else if (!length && (*rest.at != ':' || !starts_part))
            sink_char(bare, *rest.at);
        rest = slice_skip(rest, MAX(length, 1));
    }
}

char *name_shorten(const char *name)
{
    struct slice text = name_without_suffixes(slice_of(name));
    slice_take_suffix(&text, " const");
    bool has_parameters = slice_ends_with(text, ")") && !slice_find(text, " (") &&
                          is_word(*text.at) && !slice_find(text, "/");
    if (!slice_find(text, "::") && !has_parameters) {
        // Go and Java put a package's whole path first.
        const char *slash = slice_find(text, " ") ? NULL : slice_find_last(text, "/");
        if (slash && is_word(*text.at) && is_word(slash[1]) && strpbrk(slash, ".:"))
            text = slice_between(slash + 1, slice_end(text));
        return mem_strndup(text.at, text.length);
    }
    AUTO(sink_deinit) struct sink sink = { 0 };
    write_bare(&sink, text);
    struct slice bare = sink_contents(&sink);
    slice_take_suffix(&bare, "::");
    // The last two parts that have names; a lambda or closure is told apart by what holds it.
    struct slice scopes = bare;
    for (int named = 0; named < 2 && scopes.length;) {
        const char *scope = slice_find_last(scopes, "::");
        const char *part = scope ? scope + 2 : scopes.at;
        named += *part != '{';
        bare = slice_between(part, slice_end(bare));
        scopes = slice_between(scopes.at, scope ? scope : scopes.at);
    }
    return bare.length ? mem_strndup(bare.at, bare.length) : mem_strdup(name);
}
