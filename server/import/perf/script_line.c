#include "import/perf/script_line.h"

#include "fireside/base/units.h"
#include "import/text.h"

// The widths to which perf pads, which tell numbers apart when nothing else does.
enum { PERIOD_WIDTH = 10, ADDRESS_WIDTH = 16 };
#define FIRST_KERNEL_ADDRESS UINT64_C(0xffff800000000000)

static bool parse_time(struct slice word, int64_t *ns)
{
    struct decimal seconds;
    return char_is_digit(*word.at) && slice_take_suffix(&word, ":") &&
           (slice_find(word, ".") || slice_find(word, ",")) &&
           text_to_decimal(word, COMMA_IS_DECIMAL, &seconds) &&
           decimal_to_weight(seconds, NS_PER_SECOND, ns);
}

static bool parse_id(struct slice text, int64_t *id)
{
    return parse_integer(text, -1, INT32_MAX, id);
}

static bool is_cpu(struct slice word)
{
    int64_t cpu;
    return slice_take_prefix(&word, "[") && slice_take_suffix(&word, "]") && parse_id(word, &cpu);
}

static bool parse_thread(struct slice word, struct perf_heading *out)
{
    const char *slash = slice_find(word, "/");
    if (!slash)
        return parse_id(word, &out->tid);
    out->has_pid = parse_id(slice_between(slash + 1, slice_end(word)), &out->tid) &&
                   parse_id(slice_between(word.at, slash), &out->pid);
    return out->has_pid;
}

static bool is_made_of(struct slice word, const char *letters)
{
    for (size_t i = 0; i < word.length; i++)
        if (!word.at[i] || !strchr(letters, word.at[i]))
            return false;
    return word.length > 0;
}

/** The fields that -F +misc and +tod put between the thread and the time. */
static bool is_annotation(struct slice word)
{
    return is_made_of(word, "KUHGgMESp") ||
           (word.length >= sizeof "00:00:00" && is_made_of(word, "0123456789-:.") &&
            slice_find(word, word.at[2] == ':' ? ":" : "-"));
}

/** Reads "command pid/tid [cpu]" from its end. Returns whether there was more than a command. */
static bool read_owner(struct slice text, struct perf_heading *out)
{
    out->command = slice_trim(text);
    struct slice word = text_take_last_word(&text);
    while (is_annotation(word))
        word = text_take_last_word(&text);
    bool has_cpu = is_cpu(word);
    if (has_cpu) {
        out->command = slice_trim(text);
        word = text_take_last_word(&text);
    }
    if (!parse_thread(word, out)) {
        out->tid = 0;
        return has_cpu;
    }
    out->command = slice_trim(text);
    return true;
}

static bool is_wide(struct slice word, const char *padding_start, size_t width)
{
    return (size_t)(slice_end(word) - padding_start) > width;
}

/** Reads "period event: rest". */
static void read_event(struct slice text, struct perf_heading *out)
{
    struct slice rest = text, word = slice_take_word(&rest);
    if (text_to_count(word, &out->period)) {
        struct slice after = rest, next = slice_take_word(&after);
        // An address may be all digits too, but it is padded further.
        out->has_period = slice_ends_with(next, ":") || !is_wide(word, text.at, ADDRESS_WIDTH);
    }
    if (out->has_period) {
        text = rest;
        word = slice_take_word(&rest);
    }
    out->rest = text;
    if (slice_take_suffix(&word, ":") || slice_starts_with(word, "PERF_RECORD_")) {
        out->event = word;
        out->rest = rest;
    }
}

bool perf_parse_timed(struct slice line, struct perf_heading *out)
{
    *out = (struct perf_heading){ .command = SLICE(""), .event = SLICE("") };
    struct slice rest = line;
    for (struct slice word; (word = slice_take_word(&rest)).length;) {
        if (parse_time(word, &out->time_ns)) {
            out->has_time = true;
            read_owner(slice_between(line.at, word.at), out);
            read_event(rest, out);
            return true;
        }
    }
    return false;
}

static bool is_hex(struct slice word)
{
    uint64_t value;
    return slice_take_hex(&word, &value) && !word.length;
}

bool perf_parse_untimed(struct slice line, struct perf_heading *out)
{
    *out = (struct perf_heading){ .command = SLICE(""), .event = SLICE(""), .rest = SLICE("") };
    struct slice rest = line, owner = line;
    for (const char *end = line.at; rest.length; end = rest.at) {
        struct slice word = slice_take_word(&rest);
        bool is_address = is_hex(word) && is_wide(word, end, ADDRESS_WIDTH);
        if (is_address || slice_ends_with(word, ":")) {
            owner = slice_between(line.at, end);
            out->rest = is_address ? slice_between(end, slice_end(line)) : rest;
            out->event = is_address ? SLICE("") : slice_head(word, word.length - 1);
            break;
        }
    }
    struct slice before = owner, last = text_take_last_word(&before);
    out->has_period =
        is_wide(last, slice_end(before), PERIOD_WIDTH) && text_to_count(last, &out->period);
    bool has_thread = read_owner(out->has_period ? before : owner, out);
    return has_thread || out->has_period || owner.length < line.length;
}

struct slice perf_find_frame(struct slice rest)
{
    // A data address, or a tracepoint's fields, may come first.
    struct slice found = SLICE(""), words = rest;
    for (const char *end = rest.at; words.length; end = words.at) {
        struct slice word = slice_take_word(&words);
        bool opens_a_frame = end == rest.at && slice_ends_with(rest, ")");
        if (is_hex(word) && (opens_a_frame || is_wide(word, end, ADDRESS_WIDTH)))
            found = slice_between(word.at, slice_end(rest));
    }
    return found;
}

static uint8_t flags_of(const struct frame_text *frame)
{
    struct slice module = frame->module;
    if (slice_starts_with(module, "[kernel.") || slice_starts_with(module, "[guest.kernel") ||
        slice_find(module, "vmlinu") || slice_ends_with(module, ".ko") ||
        slice_find(module, ".ko.") || frame->address >= FIRST_KERNEL_ADDRESS)
        return FUNCTION_KERNEL;
    if ((slice_find(module, "perf-") && slice_ends_with(module, ".map")) ||
        slice_find(module, "jitted-") || slice_starts_with(module, "[JIT"))
        return FUNCTION_JIT;
    return 0;
}

bool perf_parse_frame(struct slice line, struct frame_text *out, bool *has_module)
{
    *out = (struct frame_text){ 0 };
    struct slice address = slice_take_word(&line);
    if (!slice_take_hex(&address, &out->address) || address.length)
        return false;
    line = slice_trim(line);
    *has_module = frame_take_brackets(&line, &out->module);
    uint64_t module_offset;
    frame_take_offset(&out->module, "+", &module_offset);
    out->inlined = slice_is(out->module, "inlined");
    if (out->inlined || text_is_one_of(out->module, "[unknown] unknown"))
        out->module.length = 0;
    out->flags = flags_of(out);
    if (slice_find_last(line, "+0x"))
        frame_take_offset(&line, "+", &out->offset);
    out->name = line;
    if (slice_is(line, "[unknown]")) {
        out->flags |= FUNCTION_UNKNOWN;
        out->name.length = out->module.length ? 0 : line.length;
        out->offset = 0;
    }
    return true;
}

bool perf_parse_source(struct slice line, struct frame_text *frame)
{
    if (!slice_take_prefix(&line, "  ") || !line.length || char_is_space(*line.at))
        return false;
    bool inlined = slice_take_suffix(&line, " (inlined)");
    struct slice note, file;
    if (slice_find(line, " (discriminator "))
        frame_take_brackets(&line, &note);
    file = line;
    uint64_t number;
    bool has_line = frame_take_offset(&file, ":", &number);
    // Without debug information it reads "libc.so.6[27249]", "main+23", "??:?" or ":0".
    if (!has_line && !slice_is(line, ":0") && !slice_ends_with(line, "]") &&
        !slice_ends_with(line, "?") &&
        (slice_find(line, " ") || !frame_take_offset(&file, "+", &number)))
        return false;
    if (has_line && number)
        frame_read_source(frame, line);
    frame->inlined |= inlined;
    return true;
}
