// Folded stacks: "main;parse;read 12", root first. difffolded.pl writes two counts on each line.
#include "fireside/base/units.h"
#include "import/blocks.h"
#include "import/detect.h"
#include "import/frame_cache.h"
#include "import/text.h"

enum { MAX_TITLE_LINES = 20, USUAL_DECIMALS = 9, MAX_WORDS_IN_A_NAME = 4 };

/** What only many lines together can tell. */
struct dialect {
    size_t stacks, chains;   // Lines that end in a count, and those of them with several frames.
    size_t titles, failures; // Other lines, above the first stack and below it.
    size_t strays;           // Those of `stacks` that read more like a log, a table or prose.
    bool has_two_counts, columns_are_a_guess;
    enum comma_meaning comma;
    bool comma_is_a_guess;
};

/** A metric whose scale grows finer as fractions turn up. */
struct count_column {
    metric_id metric;
    int64_t total;
};

struct folded {
    struct import *import;
    struct dialect dialect;
    struct count_column samples, base;
    size_t titles_left;
};

/** Neighbours mostly share a long prefix, which is then neither split nor hashed again. */
struct split_line {
    uint32_t shared, added; // Frames that it has from the line before, and its own pieces.
};

struct level {
    const struct piece *piece;
    stack_id stack;
};

struct folded_lane {
    struct folded *folded;
    struct frame_cache frames;
    VEC(struct split_line) lines; // One for each line of the block that is not blank.
    piece_list pieces;
    VEC(size_t) ends; // While scanning: where each frame of the line before ends.

    VEC(struct level) levels; // While reading: the frames of the current line,
    size_t built;             // and how many of them have their stack.
};

/** "#name" may be a frame, as JavaScript's private methods are. */
static bool is_comment(struct slice line)
{
    line = slice_trim_start(line);
    return slice_starts_with(line, "#") &&
           (line.length == 1 || line.at[1] == ' ' || !char_is_digit(slice_end(line)[-1]));
}

static bool take_count(struct slice *line, enum comma_meaning comma, struct decimal *count)
{
    return text_to_decimal(text_take_last_word(line), comma, count);
}

/** A sentence may hold a semicolon too, but with a space after it. */
static bool is_chain(struct slice line)
{
    const char *semicolon = slice_find(line, ";");
    return semicolon && semicolon != slice_find(line, "; ");
}

static bool starts_with_blank_line(struct slice text)
{
    struct slice gap = slice_between(text.at, slice_trim_start(text).at);
    return gap.length < text.length && (slice_find(gap, "\n") || slice_find(gap, "\r"));
}

/** "Profile of run", but not "GC Thread" or "Parser::run(char const*, int)". */
static bool is_a_phrase(struct slice text)
{
    if (*text.at < 'A' || *text.at > 'Z' || slice_find(text, "(") || slice_find(text, "<") ||
        slice_find(text, "::"))
        return false;
    return slice_find(text, ": ") || slice_find(text, " ") != slice_find_last(text, " ");
}

/**
 * Whether a line that ends in a number is, all the same, a heading such as "Run of 3 May 2024". It
 * is if it has several words, is no root of the stacks below, and its place or wording sets it
 * apart from them.
 */
static bool is_title(struct slice line, struct slice below)
{
    if (text_is_prompt(line))
        return true;
    text_take_last_word(&line);
    if (is_chain(line) || !slice_find(slice_trim(line), " "))
        return false;
    bool is_apart = false;
    for (int i = 0; i < MAX_TITLE_LINES; i++) {
        bool follows_blank = starts_with_blank_line(below);
        struct slice next;
        struct decimal count;
        if (!text_take_line(&below, &next))
            break;
        // In a file that is double-spaced throughout, a blank line means nothing.
        is_apart |= follows_blank && !starts_with_blank_line(below);
        if (slice_find(next, ";")) {
            struct slice root = slice_take_until(&next, ';');
            return !slice_equals(root, line) &&
                   (is_apart || (is_a_phrase(line) && !slice_find(root, " ")));
        }
        is_apart |= !is_comment(next) && !take_count(&next, COMMA_IS_DECIMAL, &count);
    }
    return false;
}

static bool has_time_of_day(struct slice text)
{
    for (size_t i = 1; i + 5 < text.length; i++)
        if (text.at[i] == ':' && text.at[i + 3] == ':' && char_is_digit(text.at[i - 1]) &&
            char_is_digit(text.at[i + 1]) && char_is_digit(text.at[i + 2]) &&
            char_is_digit(text.at[i + 4]))
            return true;
    return false;
}

/** For a line with one frame, which has nothing else to show that it is a stack. */
static bool could_be_a_name(struct slice text)
{
    size_t depth = 0, words = 1, letters = 0;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.at[i];
        depth += c == '(' || c == '<' || c == '[';
        depth -= depth && (c == ')' || c == '>' || c == ']');
        letters += (uint8_t)c >= 'A';
        words += !depth && c == ' ';
        bool parts_fields = c == '\t' || c == ',' || c == '"' || c == '|' ||
                            (c == ' ' && i && text.at[i - 1] == ' ');
        if (!depth && parts_fields && !slice_find(text, "operator"))
            return false;
    }
    bool is_a_setting =
        slice_ends_with(text, "=") ? !slice_find(text, "operator") : slice_ends_with(text, ":");
    return letters && words <= MAX_WORDS_IN_A_NAME && !is_a_setting &&
           !slice_starts_with(text, "#define ");
}

static bool is_stray(struct slice stack)
{
    struct slice rest = stack = slice_trim(stack), root = slice_take_until(&rest, ';');
    struct decimal count;
    if (has_time_of_day(root) || slice_find(root, " HTTP/"))
        return true;
    if (is_chain(stack) || slice_find(stack, "\t"))
        return !is_chain(stack);
    rest = stack;
    if (take_count(&rest, COMMA_IS_DECIMAL, &count) && rest.length) // The first of two counts.
        stack = rest;
    rest = stack;
    bool has_number = take_count(&rest, COMMA_IS_DECIMAL, &count);
    bool is_table = has_number && take_count(&rest, COMMA_IS_DECIMAL, &count);
    return is_table || !could_be_a_name(slice_find(stack, ";") ? root : stack);
}

static struct dialect survey(struct slice head)
{
    struct dialect dialect = { 0 };
    AUTO(map_deinit) struct map paired_stacks = { 0 };
    size_t pairs = 0, repeats = 0, commas = 0, decimal_commas = 0, grouping_commas = 0;
    bool is_terminated = slice_ends_with(head, "\n") || slice_ends_with(head, "\r");
    bool may_stop_in_a_line = head.length >= DETECT_HEAD_BYTES;
    for (struct slice line; text_take_line(&head, &line);) {
        if (is_comment(line) || (may_stop_in_a_line && !head.length))
            continue;
        struct slice stack = line, word = text_take_last_word(&stack);
        struct decimal count;
        if (!text_to_decimal(word, COMMA_IS_DECIMAL, &count) ||
            (!dialect.stacks && is_title(line, head))) {
            ++*(dialect.stacks ? &dialect.failures : &dialect.titles);
            continue;
        }
        if (!stack.length)
            continue;
        dialect.stacks++;
        dialect.chains += slice_find(stack, ";") != NULL;
        dialect.strays += is_stray(stack);
        const char *comma = slice_find(word, ",");
        if (comma) {
            commas++;
            grouping_commas += comma != slice_find_last(word, ",") ||
                               slice_find(slice_between(comma, slice_end(word)), ".");
            decimal_commas +=
                comma == slice_find_last(word, ",") && !slice_find(word, ".") &&
                (slice_end(word) - comma != 4 || comma - word.at > 3 || *word.at == '0');
        }
        bool may_be_cut = !head.length && !is_terminated && pairs > 2;
        bool is_pair = take_count(&stack, COMMA_IS_DECIMAL, &count) && stack.length;
        pairs += is_pair || may_be_cut;
        repeats += is_pair && (*map_slot(&paired_stacks, hash_bytes(stack.at, stack.length)))++;
    }
    // difffolded.pl writes each stack once, so in "thread 1 5" and "thread 2 3" the id is a name's.
    bool is_all_pairs = pairs && pairs == dialect.stacks;
    dialect.has_two_counts = is_all_pairs && (dialect.chains || !repeats);
    dialect.columns_are_a_guess = is_all_pairs && (!dialect.chains || repeats);
    // A fixed number of decimals would put a comma in every count.
    bool is_grouped = !decimal_commas && (grouping_commas || commas < dialect.stacks);
    dialect.comma = is_grouped ? COMMA_IS_THOUSANDS : COMMA_IS_DECIMAL;
    dialect.comma_is_a_guess = commas && !decimal_commas && !grouping_commas;
    return dialect;
}

static enum confidence folded_sniff(struct slice head)
{
    struct dialect seen = survey(head);
    bool is_plausible = seen.strays * 2 < seen.stacks;
    // With no chains to go by, a line above the data is taken for a table's heading.
    bool is_flat_profile = seen.strays * 4 < seen.stacks && seen.failures * 4 <= seen.stacks &&
                           (!seen.titles || text_is_prompt(slice_trim_start(head)));
    if (slice_starts_with(head, "# austin:"))
        return CONFIDENCE_CERTAIN;
    if (seen.chains && seen.stacks >= seen.failures && seen.titles <= MAX_TITLE_LINES)
        return !is_plausible                     ? CONFIDENCE_DOUBTFUL
               : seen.chains > 2 * seen.failures ? CONFIDENCE_LIKELY
                                                 : CONFIDENCE_WEAK;
    if (seen.stacks && seen.stacks >= seen.titles + 2 * seen.failures)
        return is_flat_profile ? CONFIDENCE_WEAK : CONFIDENCE_DOUBTFUL;
    bool is_one_long_stack = head.length >= DETECT_HEAD_BYTES && !seen.stacks && !seen.titles &&
                             slice_find(head, ";") && !memchr(head.at, '\0', head.length);
    return is_one_long_stack ? CONFIDENCE_WEAK : CONFIDENCE_NONE;
}

static struct slice frames_of(const struct dialect *dialect, struct slice line)
{
    text_take_last_word(&line);
    if (dialect->has_two_counts)
        text_take_last_word(&line);
    line = slice_trim_start(line);
    slice_take_prefix(&line, ";");
    slice_take_suffix(&line, ";");
    return line;
}

/** It stops one frame past the limit on depth. */
static void split_frames(struct folded_lane *lane, struct slice text, struct slice previous)
{
    size_t same = text_common_prefix(text, previous);
    bool ends_a_frame =
        same < text.length ? text.at[same] == ';' : same && text.at[same - 1] != ';';
    size_t whole = same + ends_a_frame;
    while (lane->ends.count && vec_last(&lane->ends) >= whole)
        lane->ends.count--;
    size_t shared = lane->ends.count, max_depth = lane->folded->import->options->max_depth;
    for (size_t start = shared ? vec_last(&lane->ends) + 1 : 0;
         start < text.length && lane->ends.count <= max_depth; start = vec_last(&lane->ends) + 1) {
        const char *end = memchr(text.at + start, ';', text.length - start) ?: slice_end(text);
        vec_push(&lane->pieces, (struct piece){ .text = slice_between(text.at + start, end) });
        vec_push(&lane->ends, (size_t)(end - text.at));
    }
    vec_push(&lane->lines,
             (struct split_line){ (uint32_t)shared, (uint32_t)(lane->ends.count - shared) });
}

static void scan_block(void *context, struct slice text)
{
    struct folded_lane *lane = context;
    lane->lines.count = lane->pieces.count = lane->ends.count = 0;
    for (struct slice line, previous = SLICE(""); text_take_line(&text, &line); previous = line) {
        line = frames_of(&lane->folded->dialect, line);
        split_frames(lane, line, previous);
    }
    frame_cache_find(&lane->frames, &lane->pieces);
}

static frame_id read_frame(struct folded_lane *lane, const struct piece *piece)
{
    frame_id *frame = frame_cache_at(&lane->frames, piece);
    if (!*frame) {
        struct slice name = slice_trim(piece->text);
        *frame = builder_plain_frame(lane->folded->import->builder,
                                     name.length ? name : SLICE("[unknown]"));
    }
    return *frame;
}

static struct error *read_stack(struct folded_lane *lane, stack_id *out)
{
    struct import *import = lane->folded->import;
    stack_id stack = lane->built ? lane->levels.at[lane->built - 1].stack : 0;
    for (; lane->built < lane->levels.count; lane->built++) {
        struct level *level = &lane->levels.at[lane->built];
        level->stack = stack =
            builder_stack(import->builder, stack, read_frame(lane, level->piece));
    }
    *out = stack;
    return import_check_depth(import, lane->levels.count);
}

static struct decimal decimal_of(int64_t weight, uint32_t decimals)
{
    return (struct decimal){ .digits = (uint64_t)weight, .exponent = -(int32_t)decimals };
}

/** Moves the metric's decimal point, rounding if it moves left. */
static void rescale(struct profile *profile, struct count_column *column, uint32_t decimals)
{
    struct metric *metric = &profile->metrics[column->metric];
    int64_t *weight = profile->samples.weight[column->metric];
    column->total = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        decimal_to_weight(decimal_of(weight[i], metric->decimals), power_of_ten(decimals),
                          &weight[i]);
        column->total += weight[i];
    }
    metric->decimals = decimals;
    metric->basis = BASIS_SCALED;
}

/** Rounds to nine places, or to six figures if that is finer: 0.30000000000000004 is 0.3. */
static struct decimal without_noise(struct decimal count)
{
    int64_t weight = 0;
    uint32_t decimals = USUAL_DECIMALS;
    while (decimal_to_weight(count, power_of_ten(decimals), &weight)) {
        if (weight >= 100000 || decimals == PROFILE_MAX_DECIMALS)
            return decimal_of(weight, decimals);
        decimals++;
    }
    return count;
}

/** Sets the newest sample's weight, at the finest scale at which the total still fits. */
static struct error *weigh(struct profile *profile, struct count_column *column,
                           struct decimal count)
{
    const struct metric *metric = &profile->metrics[column->metric];
    int64_t weight = (int64_t)count.digits, scaled_total = column->total;
    if (count.exponent < -USUAL_DECIMALS)
        count = without_noise(count);
    uint32_t places =
        count.exponent ? (uint32_t)MIN(decimal_places(count), PROFILE_MAX_DECIMALS) : 0;
    uint32_t decimals = MAX(metric->decimals, places);
    for (;; decimals--) {
        struct decimal total = decimal_of(column->total, metric->decimals);
        bool is_scaled = !(count.exponent | total.exponent) ||
                         (decimal_to_weight(count, power_of_ten(decimals), &weight) &&
                          decimal_to_weight(total, power_of_ten(decimals), &scaled_total));
        if (is_scaled && weight <= PROFILE_MAX_VALUE - scaled_total)
            break;
        if (!decimals)
            return error_new(ERROR_BAD_INPUT, "the counts add up to more than 2^62");
    }
    if (decimals != metric->decimals)
        rescale(profile, column, decimals);
    profile->samples.weight[column->metric][profile->samples.count - 1] = weight;
    column->total += weight;
    return NULL;
}

static void explain_bad_count(struct import *import, struct slice line)
{
    struct slice word = text_take_last_word(&line);
    struct decimal count;
    size_t digits = 0;
    while (digits < word.length && char_is_digit(word.at[digits]))
        digits++;
    if (digits && digits == word.length)
        import_skip_line(import, "the count is too large");
    else if (slice_take_prefix(&word, "-") && text_to_decimal(word, COMMA_IS_DECIMAL, &count))
        import_skip_line(import, "the count is negative");
    else
        import_skip_line(import, "expected a count");
}

static struct error *read_line(struct folded_lane *lane, struct slice line)
{
    struct folded *folded = lane->folded;
    struct import *import = folded->import;
    struct profile *profile = import->builder->profile;
    struct slice text = line;
    struct decimal count, base;
    if (!take_count(&text, folded->dialect.comma, &count)) {
        explain_bad_count(import, line);
        return NULL;
    }
    if (folded->dialect.has_two_counts && !take_count(&text, folded->dialect.comma, &base)) {
        import_skip_line(import, "expected two counts, as on the other lines");
        return NULL;
    }
    struct sample_row sample = { 0 };
    TRY(read_stack(lane, &sample.stack));
    builder_sample(import->builder, sample);
    TRY(weigh(profile, &folded->samples, count));
    return folded->dialect.has_two_counts ? weigh(profile, &folded->base, base) : NULL;
}

/** Austin's "# mode: wall" and its like. */
static void read_comment(struct profile *profile, struct slice line)
{
    line = slice_skip(slice_trim_start(line), 1);
    struct slice key = slice_take_word(&line), value = slice_trim(line);
    int64_t microseconds;
    if (slice_is(key, "mode:") && (slice_is(value, "wall") || slice_is(value, "cpu")))
        header_set_text(profile, "mode", value);
    if (slice_is(key, "duration:") && text_to_count(value, &microseconds) &&
        microseconds < PROFILE_MAX_VALUE / NS_PER_US)
        header_set_integer(profile, "duration_ns", microseconds * NS_PER_US);
}

/** Names keep the suffixes that FlameGraph's scripts give them, which tell their kind. */
static void flag_functions(struct profile *profile)
{
    for (function_id id = 1; id < profile->functions.count; id++) {
        struct slice name = profile_slice(profile, profile->functions.name[id]);
        uint8_t *flags = &profile->functions.flags[id];
        if (slice_take_suffix(&name, "_[k]") || slice_is(name, "[kernel]"))
            *flags |= FUNCTION_KERNEL;
        if (slice_take_suffix(&name, "_[j]"))
            *flags |= FUNCTION_JIT;
        if (slice_is(name, "[unknown]"))
            *flags |= FUNCTION_UNKNOWN;
        if (slice_is(name, "[cut]"))
            *flags |= FUNCTION_SYNTHETIC;
    }
}

static struct error *read_block(void *context)
{
    struct folded_lane *lane = context;
    struct folded *folded = lane->folded;
    const struct split_line *split = lane->lines.at;
    const struct piece *piece = lane->pieces.at;
    for (struct slice line; import_line(folded->import, &line); split++) {
        lane->levels.count = split->shared;
        lane->built = MIN(lane->built, split->shared);
        for (uint32_t i = 0; i < split->added; i++)
            vec_push(&lane->levels, (struct level){ .piece = piece++ });
        if (is_comment(line))
            read_comment(folded->import->builder->profile, line);
        else if (folded->titles_left && folded->titles_left-- &&
                 (!is_chain(line) || text_is_prompt(line)))
            import_skip_title(folded->import);
        else
            TRY(read_line(lane, line));
    }
    return NULL;
}

static void folded_lane_deinit(struct folded_lane *lane)
{
    frame_cache_deinit(&lane->frames);
    vec_deinit(&lane->lines);
    vec_deinit(&lane->pieces);
    vec_deinit(&lane->ends);
    vec_deinit(&lane->levels);
}
DEFINE_AUTO_IN_PLACE(struct folded_lane, folded_lane_deinit)

static struct error *folded_read(struct import *import)
{
    struct builder *builder = import->builder;
    struct folded folded = { .import = import };
    folded.dialect = survey(input_peek(import->input, DETECT_HEAD_BYTES));
    folded.samples.metric = builder_metric(builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED);
    if (folded.dialect.has_two_counts) {
        folded.base.metric = builder_metric(builder, SLICE("base"), UNIT_SAMPLES, BASIS_COUNTED);
        header_set_flag(builder->profile, "two_sided");
    }
    if (folded.dialect.columns_are_a_guess)
        header_warn(
            builder->profile, "every line ends in two numbers; they were read as %s",
            folded.dialect.has_two_counts
                ? "two counts, the base and the new, as difffolded.pl writes; if the first is part "
                  "of a name, join it to the name"
                : "the end of a name and one count, not as the two counts of difffolded.pl");
    if (folded.dialect.comma_is_a_guess)
        header_warn(
            builder->profile,
            "counts such as 1,234 were read as %s; if that is wrong, write them without a comma",
            folded.dialect.comma == COMMA_IS_THOUSANDS ? "1234" : "1.234");
    folded.titles_left = folded.dialect.stacks ? folded.dialect.titles : 0;
    AUTO(folded_lane_deinit) struct folded_lane first = { .folded = &folded }, second = first;
    TRY(import_blocks(import,
                      &(struct block_reader){ scan_block, read_block, { &first, &second } }));
    flag_functions(builder->profile);
    return NULL;
}

const struct importer folded_importer = {
    .name = "folded",
    .summary = "one 'a;b;c COUNT' line for each stack, as FlameGraph's scripts write",
    .sniff = folded_sniff,
    .read = folded_read,
};
