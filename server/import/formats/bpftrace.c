// The maps that bpftrace prints. A key may hold stacks, leaf first, and other values, which become
// the roots. Each map is a metric, and the first that has stacks is "samples".
//   @cpu[
//       vfs_read+142
//   ,
//       main+35
//   , cat]: 12
#include "import/frame_text.h"
#include "import/text.h"

struct bpftrace {
    struct import *import;
    metric_id metric, first_with_stacks;
    bool has_data, is_in_key, is_in_histogram;
    stack_id stack;
    frame_list labels, part; // `part` is the stack being read.
    frame_list kernel, user;
};

/** Removes "@name[", and gives "@name". */
static bool take_opening(struct slice *line, struct slice *name)
{
    struct slice rest = *line;
    slice_take_prefix(&rest, "^C");
    if (!slice_starts_with(rest, "@") || !slice_find(rest, "["))
        return false;
    *name = slice_take_until(&rest, '[');
    if (slice_find(*name, " ") || slice_find(*name, ";"))
        return false;
    *line = rest;
    return true;
}

/** Removes "]: 12", "]: count 12, average 3, total 36", or the "]:" above a histogram. */
static bool take_closing(struct slice *line, struct slice *value)
{
    const char *closing = slice_find_last(*line, "]:");
    if (!closing)
        return false;
    *value = slice_trim(slice_between(closing + 2, slice_end(*line)));
    *line = slice_between(line->at, closing);
    if (slice_starts_with(*value, "count "))
        *value = text_take_last_word(value);
    return true;
}

static enum confidence bpftrace_sniff(struct slice head)
{
    enum confidence confidence = CONFIDENCE_NONE;
    if (!slice_find(head, "@") && !slice_find(head, "Attach"))
        return confidence;
    for (struct slice line, name, value; text_take_line(&head, &line);) {
        line = slice_trim_start(line);
        if (take_opening(&line, &name)) {
            if (!line.length || slice_ends_with(line, ","))
                return CONFIDENCE_LIKELY;
            if (take_closing(&line, &value))
                confidence = CONFIDENCE_WEAK;
        } else if (slice_starts_with(line, "Attach") && slice_find(line, " probe")) {
            bool is_all =
                !confidence && (!slice_trim(head).length || slice_is(slice_trim(head), "^C"));
            confidence = is_all && slice_starts_with(line, "Attaching ") ? CONFIDENCE_CERTAIN
                                                                         : CONFIDENCE_WEAK;
        }
    }
    return confidence;
}

/** "name+12", "name+12@file.c:7", "0x7f3a", or in perf mode "7f3a name+12 (/lib/libc.so)". */
static frame_id read_frame(struct builder *builder, struct slice text)
{
    struct frame_text frame = { .inlined = slice_take_prefix(&text, "[inlined] ") };
    struct slice rest = text, address = slice_take_word(&rest);
    uint64_t value;
    if (slice_take_hex(&address, &value) && !address.length &&
        (rest.length || slice_starts_with(text, "0x"))) {
        frame.address = value;
        text = slice_trim(rest);
        frame_take_brackets(&text, &frame.module);
    }
    const char *source = slice_find_last(text, "@");
    struct slice file = slice_between(source ? source + 1 : slice_end(text), slice_end(text));
    if (slice_find(file, ":") && char_is_digit(slice_end(file)[-1]) && !slice_find(file, "+")) {
        frame_read_source(&frame, file);
        text = slice_between(text.at, source);
    }
    frame_take_offset(&text, "+", &frame.offset);
    if (slice_is(frame.module, "[unknown]"))
        frame.module.length = 0;
    frame.name = slice_starts_with(text, "0x") ? SLICE("") : text;
    return frame_text_intern(builder, frame);
}

/** The output does not say which stack is the kernel's, but its root does. */
static bool is_kernel_stack(const struct profile *profile, const frame_list *frames)
{
    static const char *const roots[] = {
        "entry_SYS",    "entry_INT",  "asm_",         "ret_from_",  "secondary_start",
        "__secondary_", "el0",        "el1",          "0xffff",     "common_",
        "do_syscall_",  "__primary_", "start_kernel", "page_fault", "system_call",
        "apic_timer_",  "kthread",
    };
    struct slice root =
        slice_of(profile_function_name(profile, profile->frames.function[vec_last(frames)]));
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (slice_starts_with(root, roots[i]))
            return true;
    return false;
}

static void close_part(struct bpftrace *reader)
{
    if (!reader->part.count)
        return;
    struct profile *profile = reader->import->builder->profile;
    bool is_kernel = is_kernel_stack(profile, &reader->part);
    vec_each (frame, &reader->part) {
        vec_push(is_kernel ? &reader->kernel : &reader->user, *frame);
        profile->functions.flags[profile->frames.function[*frame]] |=
            is_kernel ? FUNCTION_KERNEL : 0;
    }
    reader->part.count = 0;
    if (reader->first_with_stacks == METRIC_NONE)
        reader->first_with_stacks = reader->metric;
}

static void read_labels(struct bpftrace *reader, struct slice text)
{
    close_part(reader);
    while (text.length && reader->labels.count <= reader->import->builder->max_depth) {
        struct slice label = slice_trim(slice_take_until(&text, ','));
        if (label.length)
            vec_push(&reader->labels, frame_text_label(reader->import->builder, label));
    }
}

static void add_count(struct bpftrace *reader, struct slice text)
{
    int64_t count;
    if (text_to_count(text, &count))
        builder_weighted_sample(reader->import->builder,
                                (struct sample_row){ .stack = reader->stack }, reader->metric,
                                count);
    else
        import_skip_line(reader->import, "expected a count");
}

/** Reads the part of a key that is no frame: what follows "@name[", or a line such as ", cat]: 3".
 */
static struct error *read_punctuation(struct bpftrace *reader, struct slice text)
{
    struct slice value;
    reader->is_in_key = !take_closing(&text, &value);
    read_labels(reader, text);
    if (reader->is_in_key)
        return NULL;
    reader->stack = 0;
    vec_each (label, &reader->labels)
        reader->stack = builder_stack(reader->import->builder, reader->stack, *label);
    TRY(frame_list_extend(reader->import, &reader->user, &reader->stack));
    TRY(frame_list_extend(reader->import, &reader->kernel, &reader->stack));
    reader->is_in_histogram = !value.length;
    if (value.length)
        add_count(reader, value);
    return NULL;
}

static struct error *read_line(struct bpftrace *reader, struct slice line)
{
    struct import *import = reader->import;
    struct slice text = slice_trim_start(line), name;
    if (take_opening(&text, &name)) {
        if (reader->is_in_key)
            import_skip_line(import, "the stack above this line has no count");
        reader->metric = builder_metric(import->builder, name, UNIT_SAMPLES, BASIS_COUNTED);
        reader->labels.count = reader->part.count = reader->kernel.count = reader->user.count = 0;
        reader->has_data = true;
        return read_punctuation(reader, text);
    }
    if (reader->is_in_key && (*text.at == ',' || *text.at == ']'))
        return read_punctuation(reader, text);
    if (reader->is_in_key) {
        vec_push(&reader->part, read_frame(import->builder, text));
        return import_check_depth(import, reader->part.count);
    }
    if (reader->is_in_histogram && slice_ends_with(text, "|")) { // "[4, 8)   12 |@@@  |"
        struct slice bucket = slice_take_until(&text, '|');
        add_count(reader, text_take_last_word(&bucket));
    } else if (slice_starts_with(text, "Attach") || slice_is(text, "^C")) {
        return NULL;
    } else if (reader->has_data) {
        import_skip_line(import, "expected a map's entry, as in '@[...]: 12'");
    } else {
        import_skip_title(import);
    }
    return NULL;
}

static void bpftrace_deinit(struct bpftrace *reader)
{
    vec_deinit(&reader->labels);
    vec_deinit(&reader->part);
    vec_deinit(&reader->kernel);
    vec_deinit(&reader->user);
}
DEFINE_AUTO_IN_PLACE(struct bpftrace, bpftrace_deinit)

static struct error *bpftrace_read(struct import *import)
{
    AUTO(bpftrace_deinit) struct bpftrace reader = { .import = import,
                                                     .first_with_stacks = METRIC_NONE };
    for (struct slice line; import_line(import, &line);)
        TRY(read_line(&reader, line));
    if (reader.is_in_key)
        import_cut_short(import);
    struct profile *profile = import->builder->profile;
    profile->default_metric =
        reader.first_with_stacks == METRIC_NONE ? 0 : reader.first_with_stacks;
    if (profile->metric_count)
        profile->metrics[profile->default_metric].name =
            builder_string(import->builder, SLICE("samples"));
    functions_adopt_files(profile);
    return NULL;
}

const struct importer bpftrace_importer = {
    .name = "bpftrace",
    .summary = "bpftrace's maps with kstack or ustack in their keys",
    .sniff = bpftrace_sniff,
    .read = bpftrace_read,
};
