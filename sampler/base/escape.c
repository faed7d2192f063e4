#include "fireside/base/escape.h"

#include <ctype.h>

/** Writes the character's replacement and returns true, or leaves it to be copied. */
typedef bool replacer(struct sink *sink, uint32_t code_point);

static inline void escape_with(struct sink *sink, const char *text, replacer *replace)
{
    for (struct slice rest = slice_of(text); rest.length;) {
        uint32_t code_point = (uint8_t)*rest.at;
        if (code_point < 0x80) {
            rest = slice_skip(rest, 1);
            if (!replace(sink, code_point))
                sink_char(sink, (char)code_point);
        } else if (!replace(sink, code_point = utf8_take(&rest))) {
            sink_code_point(sink, code_point);
        }
    }
}

/** Characters that a terminal acts on, that reorder or break a line, or that XML forbids. */
static bool is_control(uint32_t c)
{
    if (c < 0xa0)
        return c < 0x20 || c >= 0x7f;
    return (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) || c == 0xfffe ||
           c == 0xffff;
}

static bool replace_control(struct sink *sink, uint32_t c)
{
    if (!is_control(c))
        return false;
    sink_printf(sink, c < 0x100 ? "\\x%02x" : "\\u%04x", c);
    return true;
}

static bool replace_json(struct sink *sink, uint32_t c)
{
    if (c == '"' || c == '\\')
        sink_write(sink, (char[]){ '\\', (char)c }, 2);
    else if (c == '<')
        sink_text(sink, "\\u003c");
    else if (is_control(c))
        sink_printf(sink, "\\u%04x", c);
    else
        return false;
    return true;
}

static bool replace_xml(struct sink *sink, uint32_t c)
{
    static const char *const entities[] = {
        ['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;",
    };
    if (c >= COUNT_OF(entities) || !entities[c])
        return replace_control(sink, c);
    sink_text(sink, entities[c]);
    return true;
}

static bool replace_csv(struct sink *sink, uint32_t c)
{
    if (c == '"')
        sink_char(sink, '"');
    return replace_control(sink, c);
}

static bool replace_markdown(struct sink *sink, uint32_t c)
{
    if (c == '<' || c == '>' || c == '&')
        return replace_xml(sink, c);
    if (c < 0x80 && strchr("\\`*_[]|~#!$@", (int)c))
        sink_char(sink, '\\');
    return replace_control(sink, c);
}

void escape_json(struct sink *sink, const char *text)
{
    sink_char(sink, '"');
    escape_with(sink, text, replace_json);
    sink_char(sink, '"');
}

void escape_xml(struct sink *sink, const char *text)
{
    escape_with(sink, text, replace_xml);
}

void escape_csv(struct sink *sink, const char *text)
{
    // Some locales split fields at ';', which would let a formula start in mid-name.
    const char *quote = strpbrk(text, "\",;") ? "\"" : "";
    char first = text[strspn(text, " ")];
    sink_text(sink, quote);
    if (first && strchr("=+-@", first))
        sink_char(sink, '\'');
    escape_with(sink, text, replace_csv);
    sink_text(sink, quote);
}

void escape_markdown(struct sink *sink, const char *text)
{
    escape_with(sink, text, replace_markdown);
}

void escape_terminal(struct sink *sink, const char *text)
{
    const char *rest = text;
    while ((uint8_t)*rest < 0x80 && !is_control((uint8_t)*rest))
        rest++;
    sink_write(sink, text, (size_t)(rest - text));
    escape_with(sink, rest, replace_control);
}

static bool is_plain(char c, const char *also)
{
    return isascii(c) && (isalnum(c) || strchr(also, c));
}

void escape_url(struct sink *sink, const char *text)
{
    for (; *text; text++) {
        if (is_plain(*text, "-._~"))
            sink_char(sink, *text);
        else
            sink_printf(sink, "%%%02X", (uint8_t)*text);
    }
}

void escape_shell(struct sink *sink, const char *text)
{
    const char *odd = text;
    while (*odd && is_plain(*odd, "-._/=:,+@%"))
        odd++;
    if (*text && !*odd) {
        sink_text(sink, text);
        return;
    }
    sink_char(sink, '\'');
    for (; *text; text++)
        sink_slice(sink, *text == '\'' ? SLICE("'\\''") : (struct slice){ text, 1 });
    sink_char(sink, '\'');
}
