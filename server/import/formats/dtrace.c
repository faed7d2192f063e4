// DTrace's aggregations of stack(), ustack() and jstack(): frames as module`name+0x1f, leaf first,
// then the count. A blank line may part the kernel's half from the user's. Other keys of the
// aggregation, such as execname, are indented less, and become the roots.
#include "import/frame_text.h"
#include "import/outline.h"
#include "import/text.h"

enum { KEY_INDENT = 2, SNIFFED_LINES = 2000 };

struct dtrace {
    struct import *import;
    frame_list frames, keys;
    stack_id stack;
    bool has_data;
    bool is_counted; // The stack is whole, but the rows of a histogram may still add to it.
};

static bool is_probe_heading(struct slice line)
{
    return slice_starts_with(slice_trim_start(line), "CPU ") &&
           slice_ends_with(line, "FUNCTION:NAME");
}

/** The lines that dtrace itself prints, and "  1  29684   :tick-60s" when a probe fires. */
static bool is_tool_message(struct slice line)
{
    if (is_probe_heading(line) || slice_starts_with(line, "dtrace: ") || slice_is(line, "^C") ||
        slice_find(line, "--- Distribution ---"))
        return true;
    int64_t number;
    slice_take_prefix(&line, "^C");
    bool has_cpu = text_to_count(slice_take_word(&line), &number);
    return has_cpu && text_to_count(slice_take_word(&line), &number) &&
           slice_find(slice_take_word(&line), ":");
}

static bool is_code(struct slice text)
{
    return slice_find(text, "`") || slice_starts_with(text, "0x");
}

/** Removes a count that stands alone, or apart from a key before it. */
static bool take_count(struct slice *text, int64_t *count)
{
    struct slice rest = *text, word = text_take_last_word(&rest);
    if (!text_to_count(word, count) || (rest.length && word.at - slice_end(rest) < 2))
        return false;
    *text = rest;
    return true;
}

static enum confidence dtrace_sniff(struct slice head)
{
    size_t lines = 0, frames = 0, counts = 0;
    for (struct slice line; lines < SNIFFED_LINES && text_take_line(&head, &line); lines++) {
        if (is_probe_heading(line))
            return CONFIDENCE_CERTAIN;
        struct slice text = slice_trim_start(line);
        int64_t count;
        counts += take_count(&text, &count);
        bool is_markup = slice_find(text, "`") != slice_find_last(text, "`"); // As in `code`.
        frames += is_code(text) && !slice_find(text, ";") && !is_markup &&
                  (char_is_space(*line.at) || !slice_find(text, " "));
    }
    bool may_count_later = lines == SNIFFED_LINES;
    return (counts || may_count_later) && frames && (frames + counts) * 3 >= lines
               ? CONFIDENCE_LIKELY
               : CONFIDENCE_NONE;
}

static frame_id read_frame(struct builder *builder, struct slice text)
{
    struct frame_text frame = { .name = text };
    if (slice_find(text, "`"))
        frame.module = slice_take_until(&frame.name, '`');
    if (slice_find(frame.name, "+0x"))
        frame_take_offset(&frame.name, "+", &frame.offset);
    struct slice address = frame.name;
    if (slice_starts_with(address, "0x") && slice_take_hex(&address, &frame.address))
        frame.flags = FUNCTION_UNKNOWN;
    if (text_is_one_of(frame.module, "unix genunix kernel mach_kernel vmlinux") ||
        slice_starts_with(frame.module, "kernel."))
        frame.flags |= FUNCTION_KERNEL;
    return frame_text_intern(builder, frame);
}

static struct error *add_sample(struct dtrace *reader, int64_t count)
{
    struct builder *builder = reader->import->builder;
    if (!reader->is_counted) {
        reader->stack = 0;
        vec_each (key, &reader->keys)
            reader->stack = builder_stack(builder, reader->stack, *key);
        TRY(frame_list_extend(reader->import, &reader->frames, &reader->stack));
    }
    builder_weighted_sample(builder, (struct sample_row){ .stack = reader->stack }, 0, count);
    reader->is_counted = true;
    return NULL;
}

static struct error *read_line(struct dtrace *reader, struct slice line)
{
    struct builder *builder = reader->import->builder;
    struct slice text = line;
    size_t indent = outline_take_indent(&text, "");
    int64_t count;
    bool has_count = take_count(&text, &count);
    if (has_count && (slice_find(text, " |@") || slice_ends_with(text, " |"))) // quantize()
        return count ? add_sample(reader, count) : NULL;
    if (!indent && text.length && (!is_code(text) || text_is_prompt(text) || *text.at == '`')) {
        if (reader->has_data)
            import_skip_line(reader->import, "expected a frame or a count");
        else
            import_skip_title(reader->import);
        return NULL;
    }
    reader->has_data = true;
    if (reader->is_counted)
        reader->frames.count = reader->keys.count = 0;
    reader->is_counted = false;
    if (text.length && !is_code(text) && (has_count || indent == KEY_INDENT))
        vec_push(&reader->keys, frame_text_label(builder, text));
    else if (text.length)
        vec_push(&reader->frames, read_frame(builder, text));
    TRY(import_check_depth(reader->import, reader->frames.count + reader->keys.count));
    return has_count ? add_sample(reader, count) : NULL;
}

static void dtrace_deinit(struct dtrace *reader)
{
    vec_deinit(&reader->frames);
    vec_deinit(&reader->keys);
}
DEFINE_AUTO_IN_PLACE(struct dtrace, dtrace_deinit)

static struct error *dtrace_read(struct import *import)
{
    AUTO(dtrace_deinit) struct dtrace reader = { .import = import };
    builder_metric(import->builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED);
    for (struct slice line; import_line(import, &line);)
        if (!is_tool_message(line))
            TRY(read_line(&reader, line));
    if (reader.has_data && !reader.is_counted)
        import_cut_short(import);
    return NULL;
}

const struct importer dtrace_importer = {
    .name = "dtrace",
    .summary = "DTrace's aggregations of stack() and ustack()",
    .sniff = dtrace_sniff,
    .read = dtrace_read,
};
