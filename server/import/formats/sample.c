// The report of macOS's `sample`, which Activity Monitor's "Sample Process" also writes:
//     2433 Thread_13078   DispatchQueue_1: com.apple.main-thread  (serial)
//     + 2433 main  (in Slack) + 294  [0x10e3817e6]  electron_main.cc:276
#include "import/formats/apple_report.h"
#include "import/frame_text.h"
#include "import/text.h"

#define TREE_MARKS "+!:|"

enum section { SECTION_TITLE, SECTION_HEADER, SECTION_GRAPH, SECTION_SUMMARY, SECTION_IMAGES };

struct sample_reader {
    struct import *import;
    struct apple_report *report;
    enum section section;
    process_id process;
    bool promises_more; // The last row's tree marks lead on to a sibling, or the row is partial.
    bool has_addresses;
};

/** Removes the tree marks and the count. */
static bool take_row_start(struct slice *line, struct outline_row *row)
{
    *row = (struct outline_row){ .indent = outline_take_indent(line, TREE_MARKS) };
    bool has_count = text_to_count(slice_take_word(line), &row->total[0]);
    *line = slice_trim_start(*line);
    return has_count && line->length;
}

static bool names_a_thread(struct slice text)
{
    return slice_starts_with(text, "Thread_") && !slice_find(text, " (in ");
}

static bool is_thread_row(struct slice line)
{
    struct outline_row row;
    return take_row_start(&line, &row) && names_a_thread(line);
}

static enum confidence sample_sniff(struct slice head)
{
    if (text_has_line(head, "Analysis of sampling "))
        return CONFIDENCE_CERTAIN;
    if (!slice_find(head, " Thread_"))
        return CONFIDENCE_NONE;
    for (struct slice line; text_take_line(&head, &line);)
        if (is_thread_row(line))
            return CONFIDENCE_LIKELY;
    return CONFIDENCE_NONE;
}

/** "Thread_12: name   DispatchQueue_1: queue  (serial)"; a queue stands in for a missing name. */
static thread_id read_thread(struct sample_reader *reader, struct slice text)
{
    slice_take_prefix(&text, "Thread_");
    int64_t tid = 0;
    struct slice number = slice_take_word(&text), kind;
    slice_take_suffix(&number, ":");
    bool is_numbered = text_to_count(number, &tid);
    const char *queue = slice_find(text, " DispatchQueue_");
    struct slice name = slice_trim(slice_between(text.at, queue ?: slice_end(text)));
    if (!name.length && queue) {
        slice_take_until(&text, ':');
        frame_take_brackets(&text, &kind);
        name = slice_trim(text);
    }
    return builder_thread(reader->import->builder, reader->process, tid,
                          name.length || is_numbered ? name : number);
}

/** Removes an image's name and its closing bracket. The name may hold brackets of its own. */
static struct slice take_image(struct slice *text)
{
    size_t length = 0;
    for (size_t depth = 1; length < text->length; length++) {
        depth += text->at[length] == '(';
        if (text->at[length] == ')' && !--depth)
            break;
    }
    struct slice image = slice_head(*text, length);
    *text = slice_skip(*text, length + 1);
    return image;
}

/** Of several offsets and addresses ("+ 12,40,...  [0x1c,0x38,...]"), the first is kept. */
static struct frame_text parse_frame(struct slice text)
{
    struct frame_text frame = { 0 };
    const char *image = slice_find_last(text, " (in "), *address = slice_find_last(text, " [0x");
    const char *name_end = image ?: address ?: slice_end(text);
    frame.name = slice_trim_end(slice_between(text.at, name_end));
    struct slice rest = slice_between(name_end, slice_end(text));
    if (slice_take_prefix(&rest, " (in "))
        frame.module = take_image(&rest);
    if (slice_is(frame.module, "<unknown binary>"))
        frame.module.length = 0;

    rest = slice_trim_start(rest);
    if (slice_take_prefix(&rest, "load address "))
        slice_take_word(&rest);
    rest = slice_trim_start(rest);
    if (slice_take_prefix(&rest, "+ ")) {
        struct slice offsets = slice_take_word(&rest);
        (slice_starts_with(offsets, "0x") ? slice_take_hex : slice_take_decimal)(&offsets,
                                                                                 &frame.offset);
    }
    rest = slice_trim_start(rest);
    if (slice_take_prefix(&rest, "[0x")) {
        slice_take_hex(&rest, &frame.address);
        slice_take_until(&rest, ']');
    }
    frame_read_source(&frame, slice_trim(rest));
    if (slice_is(frame.name, "???")) {
        frame.flags = FUNCTION_UNKNOWN;
        frame.name.length = frame.module.length ? 0 : frame.name.length;
    }
    return frame;
}

static struct error *read_row(struct sample_reader *reader, struct slice line)
{
    struct slice text = line;
    struct outline_row row;
    if (!take_row_start(&text, &row)) {
        import_skip_line(reader->import, "expected a count and a frame");
        return NULL;
    }
    reader->promises_more = !char_is_digit(*slice_trim_start(line).at);
    if (names_a_thread(text)) {
        outline_close(&reader->report->outline, 0);
        row.thread = read_thread(reader, text);
        reader->promises_more = true;
        return outline_add(&reader->report->outline, row);
    }
    bool is_whole = slice_find(text, " [0x") && slice_find(text, "]");
    if (reader->has_addresses && !is_whole && input_line_is_unterminated(reader->import->input)) {
        reader->promises_more = true;
        return NULL;
    }
    reader->has_addresses |= is_whole;
    row.frame = frame_text_intern(reader->import->builder, parse_frame(text));
    return outline_add(&reader->report->outline, row);
}

/** "Analysis of sampling Slack (pid 2252) every 1 millisecond". */
static void read_opening(struct sample_reader *reader, struct slice text)
{
    struct builder *builder = reader->import->builder;
    const char *every = slice_find_last(text, " every ");
    int64_t interval_ns, pid = 0;
    if (every) {
        struct slice interval = slice_between(every + strlen(" every "), slice_end(text));
        if (text_to_duration(interval, &interval_ns))
            header_set_integer(builder->profile, "interval_ns", interval_ns);
        text = slice_between(text.at, every);
    }
    struct slice inside;
    if (frame_take_brackets(&text, &inside) && slice_take_prefix(&inside, "pid "))
        text_to_count(inside, &pid);
    reader->process = builder_process(builder, pid, text);
}

static enum section section_opened_by(struct slice line, enum section current)
{
    static const struct {
        const char *heading;
        enum section section;
    } headings[] = {
        { "Sampling process ", SECTION_HEADER },
        { "Analysis of sampling ", SECTION_HEADER },
        { "Process:", SECTION_HEADER },
        { "Call graph:", SECTION_GRAPH },
        { "Total number in stack", SECTION_SUMMARY },
        { "Sort by top of stack", SECTION_SUMMARY },
        { "Sample analysis of ", SECTION_SUMMARY },
        { "Binary images ", SECTION_SUMMARY },
        { "Binary Images:", SECTION_IMAGES },
    };
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        if (slice_starts_with(line, headings[i].heading))
            return headings[i].section;
    return current != SECTION_GRAPH && is_thread_row(line) ? SECTION_GRAPH : current;
}

static bool is_cut_footer(enum section section, struct slice line)
{
    if (section == SECTION_IMAGES)
        return apple_image_is_cut(line);
    // A summary's row ends in an address, a line number or a count.
    return slice_find(line, " (in ") && !slice_ends_with(line, "]") &&
           !char_is_digit(slice_end(line)[-1]);
}

static struct error *read_line(struct sample_reader *reader, struct slice line)
{
    struct slice text = slice_trim_start(line), key, value;
    reader->section = section_opened_by(text, reader->section);
    if (reader->section == SECTION_GRAPH && !slice_is(text, "Call graph:"))
        return read_row(reader, line);
    outline_close(&reader->report->outline, 0);
    reader->promises_more =
        reader->section <= SECTION_GRAPH ||
        (input_line_is_unterminated(reader->import->input) && is_cut_footer(reader->section, text));
    if (reader->section == SECTION_TITLE)
        import_skip_title(reader->import);
    else if (reader->section == SECTION_IMAGES)
        apple_read_image(reader->report, text);
    else if (slice_take_prefix(&text, "Analysis of sampling "))
        read_opening(reader, text);
    else if (reader->section == SECTION_HEADER && apple_split_field(text, &key, &value))
        apple_read_field(reader->report, key, value);
    return NULL;
}

static struct error *sample_read(struct import *import)
{
    struct builder *builder = import->builder;
    AUTO(apple_report_deinit) struct apple_report report = apple_report_start(import);
    struct sample_reader reader = { .import = import, .report = &report };
    header_set_text(builder->profile, "mode", SLICE("wall"));
    for (struct slice line; import_line(import, &line);)
        TRY(read_line(&reader, line));
    if (reader.promises_more && reader.section != SECTION_TITLE)
        import_cut_short(import);
    apple_report_finish(&report);
    return NULL;
}

const struct importer sample_importer = {
    .name = "sample",
    .summary = "the report of macOS's sample or of Activity Monitor",
    .sniff = sample_sniff,
    .read = sample_read,
};
