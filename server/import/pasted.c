#include "import/pasted.h"

#include "import/detect.h"
#include "import/text.h"

/** A program that colours its output also sets the colour back. */
static bool has_colours(struct slice head)
{
    static const char *const resets[] = { "\033[0m", "\033[m", "\033[00m", "\033[39m", "\033[0;" };
    for (size_t i = 0; i < COUNT_OF(resets) && memchr(head.at, '\033', head.length); i++)
        if (slice_find(head, resets[i]))
            return true;
    return false;
}

/** Whether they part fields or indent lines somewhere, and do not only stand within names. */
static bool has_no_break_spaces(struct slice head)
{
    if (slice_find(head, "\u00a0") && !slice_find(head, " "))
        return true;
    for (const char *found, *start = head.at; (found = slice_find(head, "\u00a0"));) {
        head = slice_between(found + strlen("\u00a0"), slice_end(head));
        struct slice rest = head;
        bool precedes_count = text_take_number(&rest).length &&
                              (!rest.length || *rest.at == '\n' || *rest.at == '\r');
        if (found == start || char_is_space(found[-1]) || found[-1] == '>' || precedes_count ||
            slice_starts_with(head, "\u00a0") || slice_starts_with(head, " "))
            return true;
    }
    return false;
}

static struct slice leading(struct slice line, const char *characters)
{
    size_t length = 0;
    while (length < line.length && strchr(characters, line.at[length]))
        length++;
    return slice_head(line, length);
}

/** The "> " or "> > " that starts most lines. The rest may say who wrote them. */
static struct slice quoting_of(struct slice head)
{
    struct slice shared = SLICE("");
    size_t lines = 0, quoted = 0;
    for (struct slice line; text_take_line(&head, &line);) {
        struct slice margin = leading(line, "> \t");
        if (margin.length == line.length)
            continue;
        lines++;
        if (slice_find(margin, ">"))
            shared = quoted++ ? slice_head(shared, text_common_prefix(shared, margin)) : margin;
    }
    const char *last = slice_find_last(shared, ">");
    if (!last || quoted * 2 < lines || (quoted == 1 && lines > 1))
        return SLICE("");
    return slice_head(shared, (size_t)(last - shared.at) + 1 +
                                  (last + 1 < slice_end(shared) && last[1] == ' '));
}

/** DTrace indents everything, and its frames always by as much. Returns what was added to that. */
static size_t indent_beyond_dtraces(struct slice head)
{
    enum { FRAME_INDENT = 14 };
    for (struct slice line; text_take_line(&head, &line);)
        if (slice_find(line, "`"))
            return MAX(leading(line, " \t").length, FRAME_INDENT) - FRAME_INDENT;
    return 0;
}

static struct slice indent_of(struct slice head)
{
    struct slice rest = head, line, shared = SLICE("");
    bool is_padded = true;
    for (size_t count = 0; (!count || shared.length) && text_take_line(&rest, &line); count++) {
        shared =
            count ? slice_head(shared, text_common_prefix(shared, line)) : leading(line, " \t");
        struct slice word = slice_take_word(&line);
        is_padded &=
            slice_take_hex(&word, &(uint64_t){ 0 }) && !word.length && !slice_find(line, ": ");
    }
    if (!shared.length)
        return shared;
    const struct importer *importer = detect_format(head, NULL).importer;
    if (importer && strcmp(importer->name, "dtrace") == 0)
        return slice_head(shared, indent_beyond_dtraces(head));
    return importer && is_padded ? SLICE("") : shared; // A number is padded to its column.
}

void pasted_text_clean(struct import *import)
{
    struct input *input = import->input;
    struct slice head = input_peek(input, DETECT_HEAD_BYTES);
    if (!head.length || memchr(head.at, '\0', head.length))
        return;
    if (has_colours(head)) {
        input_remove_colours(input);
        header_warn(import->builder->profile, "left out the terminal's colour codes");
    }
    if (has_no_break_spaces(input_peek(input, DETECT_HEAD_BYTES)))
        input_replace_no_break_spaces(input);
    input_remove_margin(input, quoting_of(input_peek(input, DETECT_HEAD_BYTES)));
    input_remove_margin(input, indent_of(input_peek(input, DETECT_HEAD_BYTES)));
}
