// heaptrack's log. Each line is a letter and numbers in hexadecimal. Definitions are numbered in
// the order of their lines, from 1, or for `a` from 0:
//   s LENGTH TEXT                               a string; before version 3 it has no length
//   i ADDRESS MODULE [FUNCTION [FILE LINE]]...  a place in the code, innermost inlined first
//   t PLACE PARENT                              a stack
//   a SIZE STACK                                a kind of allocation, which `+ N` makes and `- N`
//   frees
#include "fireside/base/units.h"
#include "import/heap/heap.h"
#include "import/id_tables.h"
#include "import/text.h"

enum { NEWEST_VERSION = 3, SIZED_STRINGS_VERSION = 3 };

struct place {
    size_t first_frame, frame_count; // Leaf first.
};

struct trace {
    stack_id stack;
    uint32_t depth;
    int64_t figures[HEAP_METRIC_COUNT]; // HEAP_LEAK_BYTES is what is live now.
    uint64_t
        peak_number; // HEAP_PEAK_BYTES is as of this peak. It has not changed since any later one.
};

struct allocation {
    int64_t size, live;
    size_t trace;
};

struct heaptrack {
    struct import *import;
    uint64_t version;
    struct string_pool strings;
    frame_list frames;
    VEC(struct place) places;
    VEC(struct trace) traces;
    VEC(struct allocation) allocations;
    int64_t total_bytes, live_bytes, peak_bytes;
    uint64_t peak_number; // How often the peak has risen.
    struct sink command;
    bool is_in_command, has_end;
    size_t undefined;
};

static void heaptrack_deinit(struct heaptrack *log)
{
    string_pool_deinit(&log->strings);
    vec_deinit(&log->frames);
    vec_deinit(&log->places);
    vec_deinit(&log->traces);
    vec_deinit(&log->allocations);
    sink_deinit(&log->command);
}
DEFINE_AUTO_IN_PLACE(struct heaptrack, heaptrack_deinit)

static bool take_number(struct slice *line, uint64_t *number)
{
    struct slice word = slice_take_word(line);
    return slice_take_hex(&word, number) && !word.length;
}

static bool is_pair(struct slice line, const char *prefix, uint64_t *first, uint64_t *second)
{
    return slice_take_prefix(&line, prefix) && take_number(&line, first) &&
           take_number(&line, second) && !line.length;
}

/** "v 10400 3" is heaptrack 1.4.0, with version 3 of the format. */
static bool read_version(struct slice line, uint64_t *version)
{
    uint64_t release;
    return is_pair(line, "v ", &release, version) && release >= 0x10000 && *version;
}

static enum confidence heaptrack_sniff(struct slice head)
{
    uint64_t version;
    for (struct slice line; text_take_line(&head, &line);)
        if (read_version(slice_trim_start(line), &version) && text_take_line(&head, &line) &&
            text_is_one_of(slice_take_word(&line), "X x I s A"))
            return CONFIDENCE_CERTAIN;
    return CONFIDENCE_NONE;
}

static struct slice string_at(struct heaptrack *log, uint64_t number)
{
    log->undefined += number > log->strings.strings.count;
    return string_pool_get(&log->strings, number - 1);
}

// A definition that cannot be read still takes its number, or all later ones would be misread.

static bool read_string(struct heaptrack *log, struct slice line)
{
    uint64_t length;
    bool is_read = log->version < SIZED_STRINGS_VERSION || take_number(&line, &length);
    string_pool_add(&log->strings, slice_trim_start(line));
    return is_read;
}

static bool read_place(struct heaptrack *log, struct slice line)
{
    struct place place = { log->frames.count, 0 };
    uint64_t address = 0, module = 0;
    bool is_read = take_number(&line, &address) && take_number(&line, &module);
    do {
        uint64_t fields[3] = { 0 };
        for (size_t i = 0; i < COUNT_OF(fields) && line.length; i++)
            is_read &= take_number(&line, &fields[i]);
        struct frame_text frame = { string_at(log, fields[0]),
                                    string_at(log, module),
                                    string_at(log, fields[1]),
                                    line_number((int64_t)fields[2]),
                                    address,
                                    .inlined = is_read && line.length };
        vec_push(&log->frames, frame_text_intern(log->import->builder, frame));
        place.frame_count++;
    } while (is_read && line.length);
    vec_push(&log->places, place);
    return is_read;
}

static bool read_trace(struct heaptrack *log, struct slice line)
{
    struct builder *builder = log->import->builder;
    uint64_t number = 0, parent = 0;
    bool is_read = is_pair(line, "", &number, &parent) && number < log->places.count &&
                   parent < log->traces.count;
    const struct trace *above = &log->traces.at[is_read ? parent : 0];
    struct trace trace = { .stack = above->stack, .depth = above->depth };
    struct place place = log->places.at[is_read ? number : 0];
    if (!is_read)
        trace.stack = builder_stack(builder, 0, undefined_frame(builder));
    for (size_t i = place.frame_count; i--; trace.depth++)
        trace.stack = builder_stack(builder, trace.stack, log->frames.at[place.first_frame + i]);
    vec_push(&log->traces, trace);
    return is_read;
}

static bool read_allocation(struct heaptrack *log, struct slice line)
{
    uint64_t size, trace;
    bool is_read =
        is_pair(line, "", &size, &trace) && size <= PROFILE_MAX_VALUE && trace < log->traces.count;
    vec_push(&log->allocations, is_read ? (struct allocation){ (int64_t)size, .trace = trace }
                                        : (struct allocation){ .size = -1 });
    return is_read;
}

/** A stack's share of the peak is noted only when it next changes, so one pass is enough. */
static void note_peak(const struct heaptrack *log, struct trace *trace)
{
    if (trace->peak_number != log->peak_number)
        trace->figures[HEAP_PEAK_BYTES] = trace->figures[HEAP_LEAK_BYTES];
    trace->peak_number = log->peak_number;
}

static bool read_event(struct heaptrack *log, struct slice line, bool allocates)
{
    uint64_t number;
    if (!take_number(&line, &number) || line.length || number >= log->allocations.count)
        return false;
    struct allocation *allocation = &log->allocations.at[number];
    if (allocation->size < 0 ||
        (allocates ? allocation->size > PROFILE_MAX_VALUE - log->total_bytes : !allocation->live))
        return false;
    struct trace *trace = &log->traces.at[allocation->trace];
    note_peak(log, trace);
    int64_t sign = allocates ? 1 : -1;
    allocation->live += sign;
    trace->figures[HEAP_LEAK_BYTES] += sign * allocation->size;
    log->live_bytes += sign * allocation->size;
    if (allocates) {
        trace->figures[HEAP_ALLOC_COUNT]++;
        trace->figures[HEAP_ALLOC_BYTES] += allocation->size;
        log->total_bytes += allocation->size;
    }
    if (log->live_bytes > log->peak_bytes) {
        log->peak_bytes = log->live_bytes;
        log->peak_number++;
    }
    return true;
}

static bool read_time(struct heaptrack *log, struct slice line)
{
    uint64_t ms;
    if (!take_number(&line, &ms) || ms > PROFILE_MAX_VALUE / NS_PER_MS)
        return false;
    header_set_integer(log->import->builder->profile, "duration_ns", (int64_t)ms * NS_PER_MS);
    return true;
}

/** Arguments are written as they are, so one that holds newlines runs on until the next record. */
static bool continues_command(const struct heaptrack *log, struct slice line)
{
    uint64_t first, second;
    struct slice text = line;
    bool is_string = slice_take_prefix(&text, "s ") &&
                     (log->version < SIZED_STRINGS_VERSION || take_number(&text, &first));
    return !is_string && !is_pair(line, "I ", &first, &second);
}

static bool read_record(struct heaptrack *log, struct slice line)
{
    struct slice rest = slice_skip(line, 2);
    if (line.length > 1 && !char_is_space(line.at[1]))
        return false;
    switch (*line.at) {
    case '+':
    case '-':
        return read_event(log, rest, *line.at == '+');
    case 's':
        return read_string(log, rest);
    case 'i':
        return read_place(log, rest);
    case 't':
        return read_trace(log, rest);
    case 'a':
        return read_allocation(log, rest);
    case 'c':
        return read_time(log, rest);
    case 'X':
        log->is_in_command = true;
        sink_slice(&log->command, rest);
        return true;
    case '#':
        log->has_end |= slice_starts_with(rest, "ips:");
        return true;
    default: // Resident memory, the machine's, an attachment, and a pattern of leaks to hide.
        return text_is_one_of(slice_head(line, 1), "R I A S");
    }
}

static struct error *read_lines(struct heaptrack *log)
{
    struct import *import = log->import;
    for (struct slice line; import_line(import, &line);) {
        line = slice_trim_start(line);
        if (!log->version) {
            if (!read_version(line, &log->version)) {
                log->version = 0;
                import_skip_title(import);
            } else if (log->version > NEWEST_VERSION) {
                return error_new(ERROR_BAD_INPUT,
                                 "this is a later version of heaptrack's format than %d; run "
                                 "'heaptrack_print -F profile.folded FILE' and use that",
                                 NEWEST_VERSION);
            }
        } else if (log->is_in_command && (log->is_in_command = continues_command(log, line))) {
            sink_printf(&log->command, "\n%.*s", SLICE_ARGS(line));
        } else if (slice_starts_with(line, "x ") || slice_starts_with(line, "m ")) {
            return error_new(ERROR_BAD_INPUT,
                             "this is heaptrack's raw data, which has no names; where it was "
                             "recorded, run 'zstd -dcf FILE | /usr/lib/heaptrack/libexec/"
                             "heaptrack_interpret > heap.txt' and use that");
        } else if (*line.at != '#' && input_line_is_unterminated(import->input)) {
            break; // Part of a number would read as another.
        } else if (!read_record(log, line)) {
            import_skip_line(import, "expected one of heaptrack's records, about things that "
                                     "earlier ones define");
        } else if (*line.at == 't') {
            TRY(import_check_depth(import, vec_last(&log->traces).depth));
        }
    }
    return NULL;
}

static struct error *heaptrack_read(struct import *import)
{
    struct builder *builder = import->builder;
    AUTO(heaptrack_deinit) struct heaptrack log = { .import = import };
    vec_resize(&log.places, 1);
    vec_resize(&log.traces, 1);
    TRY(read_lines(&log));
    if (log.version && !log.has_end)
        import_cut_short(import);
    if (log.command.length)
        header_set_text(builder->profile, "command", slice_trim(sink_contents(&log.command)));
    struct heap_metrics metrics = heap_metrics_declare(builder, HEAP_ALL_FIGURES, BASIS_EXACT);
    vec_each (trace, &log.traces) {
        note_peak(&log, trace);
        heap_add_site(builder, &metrics, trace->stack, trace->figures);
    }
    warn_of_undefined(builder, log.undefined);
    heap_drop_allocator_frames(builder);
    functions_adopt_files(builder->profile);
    return NULL;
}

const struct importer heaptrack_importer = {
    .name = "heaptrack",
    .summary = "every allocation, from heaptrack",
    .sniff = heaptrack_sniff,
    .read = heaptrack_read,
};
