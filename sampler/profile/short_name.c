// A function's name when there is little room.
#include <ctype.h>

#include "fireside/base/sink.h"
#include "fireside/profile/names.h"

enum { LONGEST_WITH_ARGUMENTS = 80 };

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
    return slice_ends_with(text, "...") ? text.length : 0; // The name was cut.
}

/** Template arguments may follow with no space, as in "operator!=<int>" and "operator<<int>". */
static void take_operator_sign(struct slice *rest)
{
    static const char *const signs[] = { "<=>", "<<=", ">>=", "->*", "()", "[]",
                                         "->",  "++",  "--",  "&&",  "||", ">>" };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (slice_take_prefix(rest, signs[i]))
            return;
    bool is_shift = slice_starts_with(*rest, "<<") && !(rest->length > 2 && is_word(rest->at[2]));
    *rest = slice_skip(*rest, is_shift || (rest->length > 1 && rest->at[1] == '=') ? 2 : 1);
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
    take_operator_sign(&rest);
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

static size_t write_word(struct sink *bare, struct slice text)
{
    size_t length = 0;
    while (length < text.length && is_word(text.at[length]))
        length++;
    sink_write(bare, text.at, length);
    return length;
}

/** The name without template arguments, parameters, qualifiers and return type. */
static void write_bare(struct sink *bare, struct slice rest)
{
    while (rest.length) {
        bool starts_part = !bare->length || slice_ends_with(sink_contents(bare), "::");
        size_t length = starts_part ? write_operator(bare, rest) : 0;
        length = length ?: write_word(bare, rest);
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

/** "Random.next" for "java.util.Random.next". */
static struct slice without_package(struct slice method)
{
    const char *last = slice_find_last(method, ".");
    const char *dot = last ? slice_find_last(slice_between(method.at, last), ".") : NULL;
    return dot ? slice_between(dot + 1, slice_end(method)) : method;
}

char *name_shorten(const char *name)
{
    struct slice text = name_without_suffixes(slice_of(name));
    slice_take_suffix(&text, " const");
    bool has_parameters = slice_ends_with(text, ")") && !slice_find(text, " (") &&
                          is_word(*text.at) && !slice_find(text, "/");
    if (!slice_find(text, "::") && !has_parameters) {
        const char *arguments = slice_find(text, "<");
        if (text.length > LONGEST_WITH_ARGUMENTS && arguments && arguments > text.at &&
            !slice_starts_with(text, "operator") &&
            !slice_find(slice_between(text.at, arguments), "."))
            return mem_format("%.*s<…>", (int)(arguments - text.at), text.at);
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
    // A JVM's map has "int java.util.Random.next(int)".
    if (!slice_find(text, "::") &&
        slice_find(slice_between(text.at, slice_find(text, "(") ?: text.at), " "))
        bare = without_package(bare);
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

/** The bracket that ends the text, or nothing. */
static struct slice last_bracket(struct slice text)
{
    size_t depth = 0;
    for (size_t i = text.length; i-- && (depth || strchr(")>", text.at[i]));) {
        depth += text.at[i] == ')' || (text.at[i] == '>' && !(i && text.at[i - 1] == '-'));
        if ((text.at[i] == '(' || text.at[i] == '<') && !--depth)
            return slice_skip(text, i);
    }
    return SLICE("");
}

struct slice name_without_parameters(struct slice signature)
{
    struct slice text = signature;
    if (!slice_take_suffix(&text, " &&"))
        slice_take_suffix(&text, " &");
    slice_take_suffix(&text, " const");
    struct slice bracket = last_bracket(text),
                 name = slice_head(text, text.length - bracket.length);
    return slice_starts_with(bracket, "(") && name.length && !slice_ends_with(name, "operator")
               ? name
               : signature;
}

/** A list of types, without their scopes and their own arguments. */
static void write_brief_types(struct sink *out, struct slice list)
{
    for (size_t i = 0, word = out->length; i < list.length; i++) {
        struct slice rest = slice_skip(list, i);
        if (i && *rest.at == '<' && bracket_length(rest)) {
            i += bracket_length(rest) - 1;
        } else if (slice_starts_with(rest, "::")) {
            out->length = word;
            i++;
        } else {
            sink_char(out, *rest.at);
            word = is_word(*rest.at) ? word : out->length;
        }
    }
}

char *name_shorten_signature(const char *signature)
{
    struct slice text = name_without_suffixes(slice_of(signature));
    bool is_const = slice_take_suffix(&text, " const");
    struct slice types = last_bracket(text);
    AUTO(free) char *name = mem_strndup(text.at, text.length - types.length);
    AUTO(free) char *shortened = name_shorten(types.length && *types.at == '<' ? name : signature);
    struct sink out = { 0 };
    const char *lambda = slice_find_last(slice_of(shortened), "{lambda}"),
               *number = strrchr(name, '#');
    if (lambda && number && types.length) {
        sink_printf(&out, "%.*s{lambda%.*s}", (int)(lambda - shortened), shortened,
                    (int)strcspn(number, "}"), number);
        if (strcmp(lambda, "{lambda}::operator()") == 0) // Calling it is all that a lambda is for.
            return sink_take_string(&out);
        sink_text(&out, lambda + strlen("{lambda}"));
    } else {
        sink_text(&out, shortened);
    }
    write_brief_types(&out, types);
    sink_text(&out, is_const ? " const" : "");
    return sink_take_string(&out);
}
