// The text of `perf script`, and of simpleperf's report_sample.py: a heading for each sample, then
// its frames, leaf first. A record ends at the next heading, so blank lines need not be exact.
#include "import/blocks.h"
#include "import/frame_cache.h"
#include "import/perf/metrics.h"
#include "import/perf/script_branches.h"
#include "import/perf/script_chains.h"
#include "import/text.h"

enum { SNIFFED_LINES = 400 };

/** A frame that may be inlined. Its module is then that of the next, so it is interned later. */
struct inlined_frame {
    size_t place;
    struct function_row function;
    struct frame_row row;
};

struct record {
    bool is_open, has_heading;
    struct sample_row sample;
    struct perf_event event;
    int64_t period;
    frame_id heading_frame; // Used only if no call stack follows.
};

struct perf {
    struct import *import;
    struct builder *builder;
    struct perf_events events;
    struct frame_cache cache;
    struct script_branches branches;
    struct map processes; // From pid.
    bool is_timed, has_data, has_modules, is_cut;
    uint64_t last_line_number;
    int64_t lost;

    struct record record;
    frame_list frames;
    VEC(struct inlined_frame) inlined;
    VEC(stack_id) last_path; // The stacks of the record before, root first.
};

static bool is_ignored(struct slice line)
{
    return *line.at == '|' || slice_starts_with(line, "PERF_RECORD_"); // -F +srccode, and rounds.
}

static bool is_comment(struct slice line)
{
    return slice_is(line, "#") || slice_starts_with(line, "# ");
}

static enum confidence perf_sniff(struct slice head)
{
    if (text_has_line(head, "# captured on") && !text_has_line(head, "# Overhead") &&
        !text_has_line(head, "# Children") && text_has_line(head, "# ========"))
        return CONFIDENCE_CERTAIN;
    size_t lines = 0, headings = 0, frames = 0;
    for (struct slice line; lines < SNIFFED_LINES && text_take_line(&head, &line);) {
        struct perf_heading heading;
        struct frame_text frame;
        bool has_module;
        if (is_comment(line) || is_ignored(line))
            continue;
        lines++;
        if (script_branches_take(&line).length)
            headings++;
        else if (perf_parse_timed(line, &heading))
            headings += heading.event.length || (heading.tid && !heading.rest.length) ||
                        perf_find_frame(heading.rest).length;
        else if (perf_parse_untimed(line, &heading) && perf_find_frame(heading.rest).length)
            frames++;
        else if (perf_parse_frame(line, &frame, &has_module))
            frames +=
                has_module && (slice_find(frame.module, "/") || slice_find(frame.module, "["));
    }
    if (headings && (headings + frames) * 4 >= lines)
        return CONFIDENCE_LIKELY;
    return frames && frames * 3 >= lines ? CONFIDENCE_WEAK : CONFIDENCE_NONE;
}

/** perf calls a frame inlined even when it only has two names; then no frame shares its address. */
static void resolve_inlined(struct perf *perf)
{
    const struct profile *profile = perf->builder->profile;
    while (perf->inlined.count) {
        struct inlined_frame frame = vec_pop(&perf->inlined);
        frame_id host = frame.place + 1 < perf->frames.count ? perf->frames.at[frame.place + 1] : 0;
        frame.row.inlined &= host && profile->frames.address[host] == frame.row.address;
        if (frame.row.inlined)
            frame.function.module = profile->functions.module[profile->frames.function[host]];
        frame.row.function = builder_function(perf->builder, frame.function);
        perf->frames.at[frame.place] = builder_frame(perf->builder, frame.row);
    }
}

/** The record's stack. What it shares with the one before needs no look-up. */
static stack_id build_stack(struct perf *perf)
{
    const struct stack_table *stacks = &perf->builder->profile->stacks;
    size_t count = perf->frames.count, depth = 0;
    while (depth < MIN(count, perf->last_path.count) &&
           stacks->frame[perf->last_path.at[depth]] == perf->frames.at[count - 1 - depth])
        depth++;
    vec_resize(&perf->last_path, count);
    stack_id stack = depth ? perf->last_path.at[depth - 1] : 0;
    for (; depth < count; depth++)
        perf->last_path.at[depth] = stack =
            builder_stack(perf->builder, stack, perf->frames.at[count - 1 - depth]);
    return stack;
}

static void close_record(struct perf *perf)
{
    struct record *record = &perf->record;
    if (!record->is_open)
        return;
    if (!perf->frames.count && record->heading_frame)
        vec_push(&perf->frames, record->heading_frame);
    resolve_inlined(perf);
    if (perf->is_cut)
        vec_push(&perf->frames, frame_text_label(perf->builder, SLICE("[cut]")));
    record->sample.stack = build_stack(perf);
    uint32_t row = builder_weighted_sample(perf->builder, record->sample, record->event.records, 1);
    if (record->event.periods != METRIC_NONE)
        perf->builder->profile->samples.weight[record->event.periods][row] = record->period;
    perf->frames.count = 0;
    record->is_open = false;
}

static thread_id thread_of(struct perf *perf, const struct perf_heading *heading)
{
    if (!heading->command.length && !heading->tid)
        return 0;
    process_id process = 0;
    if (heading->has_pid) {
        uint64_t *known = map_slot(&perf->processes, (uint64_t)heading->pid);
        if (!*known)
            *known = builder_process(perf->builder, heading->pid, heading->command);
        process = (process_id)*known;
        // A process bears the latest name of its main thread.
        if (heading->pid == heading->tid)
            perf->builder->profile->processes.name[process] =
                builder_string(perf->builder, heading->command);
    }
    return builder_thread(perf->builder, process, heading->tid, heading->command);
}

static frame_id read_heading_frame(struct perf *perf, struct slice text)
{
    frame_id *known = frame_cache_slot(&perf->cache, text);
    struct frame_text frame;
    bool has_module;
    if (!*known && perf_parse_frame(text, &frame, &has_module))
        *known = frame_text_intern(perf->builder, frame);
    return *known;
}

static void open_record(struct perf *perf, const struct perf_heading *heading)
{
    close_record(perf);
    perf->has_data = true;
    if (slice_starts_with(heading->event, "PERF_RECORD_")) {
        struct slice rest = heading->rest;
        int64_t lost;
        if (slice_is(heading->event, "PERF_RECORD_LOST") &&
            text_to_count(text_take_last_word(&rest), &lost))
            perf->lost = MIN(perf->lost + lost, PROFILE_MAX_VALUE);
        return;
    }
    if (input_line_is_unterminated(perf->import->input) && !heading->event.length &&
        perf->record.event.name) {
        import_cut_short(perf->import);
        return;
    }
    struct slice frame = perf_find_frame(heading->rest);
    perf->is_timed |= heading->has_time;
    perf->builder->profile->has_times = perf->is_timed;
    perf->record = (struct record){
        .is_open = true,
        .has_heading = true,
        .sample = { .thread = thread_of(perf, heading), .time = heading->time_ns },
        .event = perf_events_find(&perf->events, heading),
        .period = heading->has_period ? heading->period : 0,
        .heading_frame = frame.length ? read_heading_frame(perf, frame) : 0,
    };
}

/** For frames whose heading was left out with -F, or could not be read. */
static void open_bare_record(struct perf *perf)
{
    close_record(perf);
    struct record *record = &perf->record;
    if (!perf->events.count)
        record->event =
            perf_events_find(&perf->events, &(struct perf_heading){ .event = SLICE("") });
    *record = (struct record){ .is_open = true,
                               .sample.time = record->sample.time,
                               .event = record->event };
    perf->has_data = true;
}

/** The source of the frame on the line before. */
static void read_source(struct perf *perf, const struct frame_text *source)
{
    const struct frame_table *frames = &perf->builder->profile->frames;
    frame_id *last = perf->frames.count ? &vec_last(&perf->frames) : &perf->record.heading_frame;
    struct frame_row row = {
        frames->function[*last],
        frames->address[*last],
        frames->offset[*last],
        builder_string(perf->builder, source->file),
        source->line,
        false,
    };
    if (perf->inlined.count && vec_last(&perf->inlined).place + 1 == perf->frames.count) {
        struct frame_row *waiting = &vec_last(&perf->inlined).row;
        waiting->file = row.file;
        waiting->line = row.line;
        waiting->inlined |= source->inlined;
    } else if (*last) {
        *last = builder_frame(perf->builder, row);
    }
}

/** The frame of a line that is new to the cache, or 0 if it must wait for resolve_inlined. */
static frame_id add_frame(struct perf *perf, struct frame_text frame, bool has_module)
{
    // With -F +srcline, the mark of an inlined frame moves to the next line.
    if (!frame.inlined && (has_module || !frame.name.length))
        return frame_text_intern(perf->builder, frame);
    struct inlined_frame waiting = {
        .place = perf->frames.count,
        .function = { .name = builder_string(perf->builder, frame.name), .flags = frame.flags },
        .row = { .address = frame.address,
                 .offset = frame.offset > UINT32_MAX ? 0 : (uint32_t)frame.offset,
                 .inlined = frame.inlined },
    };
    vec_push(&perf->inlined, waiting);
    return 0;
}

static bool read_frame(struct perf *perf, struct slice line, bool follows_blank)
{
    frame_id *known = frame_cache_slot(&perf->cache, line);
    struct frame_text frame;
    bool has_module = false;
    if (!*known) {
        if (!perf_parse_frame(line, &frame, &has_module))
            return false;
        perf->is_cut =
            !has_module && perf->has_modules && input_line_is_unterminated(perf->import->input);
        if (perf->is_cut)
            return true;
        perf->has_modules |= has_module;
    }
    if (!perf->record.is_open || (follows_blank && !perf->record.has_heading))
        open_bare_record(perf);
    if (!*known)
        *known = add_frame(perf, frame, has_module);
    vec_push(&perf->frames, *known);
    return true;
}

static void read_comment(struct perf *perf, struct slice line)
{
    static const struct {
        const char *key, *field;
    } fields[] = { { "hostname", "host" },
                   { "os release", "os" },
                   { "cpudesc", "cpu" },
                   { "cmdline", "command" } };
    line = slice_skip(line, 1);
    struct slice key = slice_trim(slice_take_until(&line, ':'));
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (slice_is(key, fields[i].key))
            header_set_text(perf->builder->profile, fields[i].field, slice_trim(line));
}

/** Without an event or a frame of its own, a first heading differs from a title by what follows. */
static bool is_untimed_heading(struct perf *perf, struct slice line, struct perf_heading *heading)
{
    if (perf->is_timed || text_is_prompt(line) ||
        perf_parse_source(line, &(struct frame_text){ 0 }))
        return false;
    bool is_indented = char_is_space(*line.at), has_fields = perf_parse_untimed(line, heading);
    if (is_indented && perf->record.is_open && !perf->record.heading_frame)
        return heading->event.length > 0;
    if (perf->has_data)
        return has_fields || (!is_indented && !slice_find(line, " "));
    struct slice buffered = input_peek(perf->import->input, 0), next;
    return perf_find_frame(heading->rest).length || (heading->event.length && heading->tid) ||
           (text_take_line(&buffered, &next) && *next.at == '\t');
}

static bool has_timed_heading(struct slice head)
{
    struct perf_heading heading;
    for (struct slice line; text_take_line(&head, &line);)
        if (!is_comment(line) && perf_parse_timed(line, &heading))
            return true;
    return false;
}

/** Any line but an indented frame. */
static void read_other_line(struct perf *perf, struct slice line, bool follows_blank)
{
    struct perf_heading heading;
    struct frame_text source = { 0 };
    if (is_comment(line)) {
        read_comment(perf, line);
    } else if (is_ignored(line)) {
        return;
    } else if (perf_parse_timed(line, &heading) || is_untimed_heading(perf, line, &heading)) {
        open_record(perf, &heading);
    } else if (perf->record.is_open && perf_parse_source(line, &source)) {
        read_source(perf, &source);
    } else if (!perf->has_data) {
        import_skip_title(perf->import);
    } else if (!(char_is_space(*line.at) || slice_ends_with(line, ")")) ||
               !read_frame(perf, line, follows_blank)) {
        import_skip_line(perf->import, "expected a sample or a frame");
        if (follows_blank && !char_is_space(*line.at))
            close_record(perf);
    }
}

static void read_line(struct perf *perf, struct slice line)
{
    struct input *input = perf->import->input;
    bool follows_blank = input_line_number(input) > perf->last_line_number + 1;
    perf->last_line_number = input_line_number(input);
    if (*line.at == '\t' && read_frame(perf, line, follows_blank))
        return;
    struct slice records = is_comment(line) ? SLICE("") : script_branches_take(&line);
    if (records.length && script_branches_read(&perf->branches, perf->builder, records).length &&
        input_line_is_unterminated(input))
        import_cut_short(perf->import);
    if (line.length)
        read_other_line(perf, line, follows_blank);
    else if (!perf->record.is_open || (!perf->record.has_heading && !perf->frames.count))
        open_bare_record(perf);
}

struct perf_lane {
    struct perf *perf;
    struct script_chains chains;
};

static void scan_block(void *lane, struct slice text)
{
    script_chains_scan(&((struct perf_lane *)lane)->chains, text);
}

static const char *place_of_reading(struct perf *perf)
{
    return input_peek(perf->import->input, 0).at;
}

/** Reads the lines that start before `place`, and one more after a blank one. Null is the end. */
static struct error *read_up_to(struct perf *perf, const char *place)
{
    for (struct slice line;
         (!place || place_of_reading(perf) < place) && import_line(perf->import, &line);) {
        read_line(perf, line);
        TRY(import_check_depth(perf->import, perf->frames.count));
    }
    return NULL;
}

/** Takes the next lines for as long as all that read_frame would do is to add a known frame. */
static size_t take_known_frames(struct perf_lane *lane, const struct piece *lines, size_t count)
{
    struct perf *perf = lane->perf;
    struct input *input = perf->import->input;
    bool follows_blank = input_line_number(input) > perf->last_line_number;
    if (!perf->record.is_open || (follows_blank && !perf->record.has_heading))
        return 0;
    count = MIN(count, perf->builder->max_depth - perf->frames.count);
    vec_reserve(&perf->frames, perf->frames.count + count);
    frame_id *frames = perf->frames.at + perf->frames.count;
    size_t taken = 0;
    while (taken < count && (frames[taken] = *frame_cache_at(&lane->chains.cache, &lines[taken])))
        taken++;
    if (taken) {
        perf->frames.count += taken;
        input_skip_lines(input, (size_t)(slice_end(lines[taken - 1].text) - lines->text.at), taken);
        perf->last_line_number = input_line_number(input);
    }
    return taken;
}

static struct error *read_chain(struct perf_lane *lane, const struct script_chain *chain)
{
    struct perf *perf = lane->perf;
    const struct piece *first = &lane->chains.lines.at[chain->first], *end = first + chain->count;
    for (const struct piece *line = first; line < end;) {
        const char *place = chain->at + (line->text.at - first->text.at);
        TRY(read_up_to(perf, place));
        size_t taken = place_of_reading(perf) == place
                           ? take_known_frames(lane, line, (size_t)(end - line))
                           : 0;
        if (!taken) {
            TRY(read_up_to(perf, place + 1));
            if (place_of_reading(perf) == place + line->text.length)
                *frame_cache_at(&lane->chains.cache, line) =
                    *frame_cache_slot(&perf->cache, slice_trim_end(line->text));
        }
        line += MAX(taken, 1);
    }
    return NULL;
}

static struct error *read_block(void *context)
{
    struct perf_lane *lane = context;
    vec_each (chain, &lane->chains.each)
        TRY(read_chain(lane, chain));
    return read_up_to(lane->perf, NULL);
}

static struct error *read_blocks(struct perf *perf)
{
    struct perf_lane first = { .perf = perf }, second = first;
    struct error *error = import_blocks(
        perf->import, &(struct block_reader){ scan_block, read_block, { &first, &second } });
    script_chains_deinit(&first.chains);
    script_chains_deinit(&second.chains);
    return error;
}

static void perf_deinit(struct perf *perf)
{
    frame_cache_deinit(&perf->cache);
    script_branches_deinit(&perf->branches);
    map_deinit(&perf->processes);
    vec_deinit(&perf->frames);
    vec_deinit(&perf->inlined);
    vec_deinit(&perf->last_path);
}
DEFINE_AUTO_IN_PLACE(struct perf, perf_deinit)

static struct error *perf_read(struct import *import)
{
    struct builder *builder = import->builder;
    AUTO(perf_deinit) struct perf perf = { .import = import,
                                           .builder = builder,
                                           .events.builder = builder };
    perf.is_timed = has_timed_heading(input_peek(import->input, 0));
    TRY(read_blocks(&perf));
    // A last line that is blank and has no ending is the indent of a frame.
    bool ends_in_an_indent = input_line_is_unterminated(import->input) &&
                             input_line_number(import->input) == perf.last_line_number + 1;
    perf.is_cut |= ends_in_an_indent || input_is_cut_short(import->input);
    if (perf.is_cut)
        import_cut_short(import);
    close_record(&perf);
    perf_events_finish(&perf.events);
    branch_log_finish(&perf.branches.log, builder);
    if (perf.lost)
        header_set_integer(builder->profile, "lost_samples", perf.lost);
    builder_rebase_times(builder);
    frames_split_inlined_jit(builder);
    functions_adopt_files(builder->profile);
    return NULL;
}

const struct importer perf_importer = {
    .name = "perf",
    .summary = "the text of 'perf script' or of simpleperf's report_sample.py",
    .sniff = perf_sniff,
    .read = perf_read,
};
