// The report of macOS's spindump, in its heavy and timeline layouts, and the hang and resource
// reports that the system writes with it:
//   Thread 0x3316    Thread name "main"    11 samples (1-11)    priority 46 (base 46)
//   11  parse + 35 (Parser.swift:31,1 in Editor + 17460) [0x10772db33] 1-11
//    *2   vm_fault + 223 (kernel + 39327) [0xffffff800021999f] (running) 4-5
#include "import/formats/apple_report.h"
#include "import/frame_text.h"
#include "import/text.h"

enum section {
    SECTION_TITLE,
    SECTION_FIELDS, // Also excerpts, which repeat what follows, and whatever trails the report.
    SECTION_THREAD,
    SECTION_POWER_FIELDS, // A resource report has one tree for a whole process, and no states.
    SECTION_POWER_TREE,
    SECTION_KERNEL_STACK, // Before 10.8, a second tree that counts the same samples again.
    SECTION_IMAGES,
};

struct spindump {
    struct import *import;
    struct apple_report *report;
    enum section section;
    process_id process;
    bool has_kernel_stacks;
};

static enum confidence spindump_sniff(struct slice head)
{
    bool has_steps = text_has_line(head, "Steps:");
    bool has_threads = text_has_line(head, "Thread 0x") || text_has_line(head, "Thread id:");
    if (has_steps && (has_threads || text_has_line(head, "Data Source:")))
        return CONFIDENCE_CERTAIN;
    if (text_has_line(head, "Powerstats for:") || (has_threads && slice_find(head, ") [0x")))
        return CONFIDENCE_LIKELY;
    return CONFIDENCE_NONE;
}

/** What follows `label` up to the next quotation mark. */
static struct slice quoted_after(struct slice line, const char *label)
{
    const char *found = slice_find(line, label);
    struct slice rest =
        slice_between(found ? found + strlen(label) : slice_end(line), slice_end(line));
    return slice_take_until(&rest, '"');
}

static const char *find_sample_count(struct slice line)
{
    return slice_find_last(line, " samples (") ?: slice_find_last(line, " sample (");
}

/** Work that moves between threads is headed by its queue or its task instead. */
static bool is_thread_heading(struct slice text)
{
    if (slice_starts_with(text, "Thread 0x") || slice_starts_with(text, "Thread id:"))
        return true;
    return *text.at >= 'A' && *text.at <= 'Z' && find_sample_count(text) &&
           slice_find(text, " priority ");
}

static struct error *open_thread(struct spindump *reader, struct slice text)
{
    uint64_t tid = 0;
    struct slice number = text;
    slice_take_word(&number);
    number = slice_trim_start(number);
    slice_take_prefix(&number, "id:");
    number = slice_trim_start(number);
    if (slice_starts_with(number, "0x"))
        slice_take_hex(&number, &tid);
    struct slice name = quoted_after(text, "Thread name \"");
    if (!name.length)
        name = quoted_after(text, "DispatchQueue \"");
    struct outline_row row = {
        .thread = builder_thread(reader->import->builder, reader->process,
                                 tid > PROFILE_MAX_VALUE ? 0 : (int64_t)tid, name),
        .total = { OUTLINE_UNKNOWN },
    };
    struct slice before = slice_between(text.at, find_sample_count(text) ?: text.at);
    text_to_count(text_take_last_word(&before), &row.total[0]);
    reader->section = SECTION_THREAD;
    return outline_add(&reader->report->outline, row);
}

/** "Parser.swift:31,1 in Editor + 17460", "Editor + 17460", or from before 10.8 "in Editor". */
static void read_place(struct frame_text *frame, struct slice place, uint64_t *image_offset)
{
    frame_take_offset(&place, " + ", image_offset);
    const char *in = slice_find(place, " in ");
    struct slice source = slice_between(place.at, in ?: place.at);
    if (!slice_take_prefix(&place, "in ") && slice_find(source, ".")) {
        frame_read_source(frame, source);
        place = slice_skip(place, source.length + strlen(" in "));
    }
    frame->module = place;
}

/** Leaves in `text` what follows the address: the thread's state and the range of ticks. */
static struct frame_text take_frame(struct slice *text)
{
    struct frame_text frame = { 0 };
    const char *address = slice_find_last(*text, " [0x"), *end = address;
    if (!address && slice_starts_with(*text, "<") && (end = slice_find_last(*text, ">"))) {
        end++;
        frame.flags = FUNCTION_SYNTHETIC;
    }
    struct slice name = slice_between(text->at, end ?: slice_end(*text)), place;
    *text = slice_skip(*text, name.length);
    if (slice_take_prefix(text, " [0x")) {
        slice_take_hex(text, &frame.address);
        slice_take_until(text, ']');
    }
    uint64_t image_offset = 0;
    name = slice_trim_end(name);
    frame.inlined = slice_take_suffix(&name, " [inlined]") || slice_find(*text, "[inlined]");
    frame_take_offset(&name, " + ", &frame.offset);
    if (frame_take_brackets(&name, &place))
        read_place(&frame, place, &image_offset);
    frame_take_offset(&name, " + ", &frame.offset);
    frame.name = name;
    if (slice_is(name, "???")) {
        frame.flags = FUNCTION_UNKNOWN;
        frame.name.length = frame.module.length ? 0 : name.length;
        frame.offset = image_offset;
    }
    return frame;
}

/** The first tick of a closing "3-11" or "4", or 0. */
static int64_t first_tick(struct slice tail)
{
    struct slice range = text_take_last_word(&tail);
    int64_t first;
    return text_to_count(slice_take_until(&range, '-'), &first) ? first : 0;
}

/** Removes the indent, in which a kernel frame's '*' takes the last place, and the count. */
static bool take_row_start(struct slice *line, struct outline_row *row)
{
    *row = (struct outline_row){ .indent = 1 + outline_take_indent(line, "*") };
    bool has_count = text_to_count(slice_take_word(line), &row->total[0]);
    *line = slice_trim_start(*line);
    return has_count && line->length;
}

static struct error *read_row(struct spindump *reader, struct slice line)
{
    struct slice text = line;
    struct outline_row row;
    if (!take_row_start(&text, &row)) {
        import_skip_line(reader->import, "expected a count and a frame");
        return NULL;
    }
    if (input_line_is_unterminated(reader->import->input) && !slice_find(text, "]"))
        return NULL;
    struct frame_text frame = take_frame(&text);
    bool is_state = reader->section == SECTION_POWER_TREE && frame.flags == FUNCTION_SYNTHETIC &&
                    !slice_find(frame.name, "truncated");
    if (is_state)
        return NULL;
    if (*slice_trim_start(line).at == '*')
        frame.flags |= FUNCTION_KERNEL;
    row.frame = frame_text_intern(reader->import->builder, frame);
    row.first_tick = first_tick(text);
    row.waiting = reader->section == SECTION_THREAD && !slice_find(text, "running") &&
                  !slice_find(text, "runnable");
    return outline_add(&reader->report->outline, row);
}

static struct error *read_field(struct spindump *reader, struct slice key, struct slice value)
{
    struct profile *profile = reader->import->builder->profile;
    struct slice inside;
    int64_t ns;
    if (reader->section != SECTION_POWER_FIELDS)
        reader->section = SECTION_FIELDS;
    apple_read_field(reader->report, key, value);
    if (slice_is(key, "Process") || slice_is(key, "Powerstats for"))
        reader->process = apple_read_process(reader->report, value);
    if (slice_is(key, "Steps") && frame_take_brackets(&value, &inside) &&
        slice_take_suffix(&inside, " sampling interval") && text_to_duration(inside, &ns)) {
        header_set_integer(profile, "interval_ns", ns);
        reader->report->outline.tick_ns = ns;
    }
    if ((slice_is(key, "Duration") || slice_is(key, "Duration Sampled")) &&
        text_to_duration(slice_take_word(&value), &ns))
        header_set_integer(profile, "duration_ns", ns);
    if (!slice_is(key, "Powerstats for"))
        return NULL;
    reader->section = SECTION_POWER_FIELDS;
    thread_id thread = builder_thread(reader->import->builder, reader->process, 0, SLICE(""));
    return outline_add(&reader->report->outline,
                       (struct outline_row){ .thread = thread, .total = { OUTLINE_UNKNOWN } });
}

static struct error *read_line(struct spindump *reader, struct slice line)
{
    struct slice text = slice_trim_start(line), key, value, rest = line;
    struct outline_row row;
    if (is_thread_heading(text)) {
        header_set_text(reader->import->builder->profile, "mode", SLICE("wall"));
        return open_thread(reader, text);
    }
    if (slice_is(text, "Binary Images:")) {
        reader->section = SECTION_IMAGES;
    } else if (slice_is(text, "Kernel stack:")) {
        reader->section = SECTION_KERNEL_STACK;
        reader->has_kernel_stacks = true;
    } else if (!slice_is(text, "User stack:") && apple_split_field(text, &key, &value)) {
        return read_field(reader, key, value);
    } else if (reader->section == SECTION_TITLE) {
        if (!slice_starts_with(text, "{\"")) // An .ips file opens with a summary in JSON.
            import_skip_title(reader->import);
    } else if (reader->section == SECTION_IMAGES) {
        apple_read_image(reader->report, text);
        if (input_line_is_unterminated(reader->import->input) && slice_find(text, "0x") &&
            apple_image_is_cut(text))
            import_cut_short(reader->import);
    } else if (reader->section == SECTION_POWER_FIELDS && take_row_start(&rest, &row)) {
        reader->section = SECTION_POWER_TREE;
        return read_row(reader, line);
    } else if (reader->section == SECTION_THREAD || reader->section == SECTION_POWER_TREE) {
        bool is_note = *text.at == '<' || slice_is(text, "User stack:");
        return is_note ? NULL : read_row(reader, line);
    }
    return NULL;
}

static struct error *spindump_read(struct import *import)
{
    struct builder *builder = import->builder;
    AUTO(apple_report_deinit) struct apple_report report = apple_report_start(import);
    struct spindump reader = { .import = import, .report = &report };
    bool has_images = false;
    for (struct slice line; import_line(import, &line);) {
        TRY(read_line(&reader, line));
        has_images |= reader.section == SECTION_IMAGES;
    }
    // Each process ends with its images.
    bool is_in_a_tree = reader.section == SECTION_THREAD || reader.section == SECTION_POWER_TREE;
    if (is_in_a_tree || (!has_images && reader.section != SECTION_TITLE))
        import_cut_short(import);
    if (reader.has_kernel_stacks)
        header_warn(builder->profile, "left out the separate kernel stacks, which count the same "
                                      "samples again");
    apple_report_finish(&report);
    return NULL;
}

const struct importer spindump_importer = {
    .name = "spindump",
    .summary = "the report of macOS's spindump, or a hang or resource report",
    .sniff = spindump_sniff,
    .read = spindump_read,
};
