#include "import/perf/script_branches.h"

#include "import/frame_text.h"
#include "import/perf/script_line.h"

static bool take_one_of(struct slice *text, const char *letters)
{
    bool is_there = text->length && *text->at && strchr(letters, *text->at);
    *text = slice_skip(*text, is_there);
    return is_there;
}

/** Where the first record's flags start: its prediction, and two marks of transactions. */
static const char *find_flags(struct slice text)
{
    for (const char *slash; (slash = memchr(text.at, '/', text.length));) {
        struct slice flags = text = slice_between(slash + 1, slice_end(text));
        bool has_prediction = take_one_of(&flags, "PM-");
        take_one_of(&flags, "N");
        if (has_prediction && take_one_of(&flags, "/") && take_one_of(&flags, "X-") &&
            take_one_of(&flags, "/") && take_one_of(&flags, "A-") && take_one_of(&flags, "/"))
            return slash;
    }
    return NULL;
}

/** Removes "(/bin/app)", which newer versions of perf set off with a space. */
static struct slice take_module(struct slice *text)
{
    size_t start = text->length;
    for (int depth = 0; slice_ends_with(*text, ")") && start--;) {
        depth += (text->at[start] == ')') - (text->at[start] == '(');
        if (depth)
            continue;
        struct slice module = slice_between(text->at + start + 1, slice_end(*text) - 1);
        *text = slice_trim_end(slice_head(*text, start));
        return module;
    }
    return SLICE("");
}

/** Removes "/TO" from "FROM/TO", and returns TO. Java's names hold slashes, and paths do. */
static struct slice take_target(struct slice *ends)
{
    struct slice rest = *ends;
    take_module(&rest);
    const char *bracket = slice_find_last(rest, ")/"), *end = slice_end(*ends),
               *slash = bracket ? bracket + 1 : slice_find_last(rest, "/");
    if (!slash)
        return slice_between(end, end);
    *ends = slice_between(ends->at, slash);
    return slice_between(slash + 1, end);
}

struct slice script_branches_take(struct slice *line)
{
    const char *end = slice_end(*line), *flags = find_flags(*line);
    struct slice before = slice_between(line->at, flags ?: line->at);
    if (!take_target(&before).length)
        return slice_between(end, end);
    take_module(&before);
    // A first record that has names touches the frame before it.
    for (int depth = 0; before.length; before.length--) {
        char last = slice_end(before)[-1];
        if (!depth && (char_is_space(last) || last == ')'))
            break;
        depth = MAX(depth + (last == '>') - (last == '<'), 0);
    }
    *line = slice_trim_end(before);
    return slice_between(slice_end(before), end);
}

/** 0 for an entry of the CPU's buffer that was not yet filled. */
static frame_id frame_of(struct script_branches *branches, struct builder *builder,
                         struct slice text)
{
    frame_id *known = frame_cache_slot(&branches->cache, text);
    if (*known)
        return *known;
    struct slice module = take_module(&text), digits = text;
    uint64_t address = 0;
    bool is_address = slice_starts_with(text, "0x") && slice_take_hex(&digits, &address);
    if (is_address ? !address : slice_is(text, "[unknown]") && slice_is(module, "[unknown]"))
        return 0;
    if (is_address && !module.length)
        return *known = frame_text_intern(builder, (struct frame_text){ .address = address });
    AUTO(free) char *line =
        mem_format("%.*s %.*s (%.*s)", SLICE_ARGS(is_address ? text : SLICE("0")),
                   SLICE_ARGS(is_address ? SLICE("[unknown]") : text), SLICE_ARGS(module));
    struct frame_text frame;
    if (perf_parse_frame(slice_of(line), &frame, &(bool){ false }))
        *known = frame_text_intern(builder, frame);
    return *known;
}

struct slice script_branches_read(struct script_branches *branches, struct builder *builder,
                                  struct slice records)
{
    branches->taken.count = 0;
    for (const char *start; (start = find_flags(records));) {
        struct slice ends = slice_trim_start(slice_between(records.at, start));
        records = slice_between(start, slice_end(records));
        struct slice flags = slice_take_word(&records), to = take_target(&ends);
        struct branch_record record = { .from = frame_of(branches, builder, ends),
                                        .is_mispredicted = flags.at[1] == 'M' };
        record.to = frame_of(branches, builder, to);
        if ((!record.from && !record.to) || flags.at[2] == 'N') // That one was not taken.
            continue;
        frame_id unknown = record.from && record.to
                               ? 0
                               : frame_text_intern(builder, (struct frame_text){ .address = 0 });
        record.from = record.from ?: unknown;
        record.to = record.to ?: unknown;
        branches->log.has_mispredictions |= flags.at[1] != '-';
        vec_push(&branches->taken, record);
    }
    branch_log_add_records(&branches->log, branches->taken.at, branches->taken.count);
    return slice_trim(records);
}

void script_branches_deinit(struct script_branches *branches)
{
    branch_log_deinit(&branches->log);
    frame_cache_deinit(&branches->cache);
    vec_deinit(&branches->taken);
}
