#include "analysis/views/branches.h"

#include "analysis/amount.h"

enum { MAX_JUMPS_ON_A_LINE = 3 };

static int64_t sum(int64_t a, int64_t b)
{
    return MIN(a + b, PROFILE_MAX_VALUE);
}

static void add_counts(struct branch_row *row, struct branch_row added)
{
    row->count = sum(row->count, added.count);
    row->mispredicted = sum(row->mispredicted, added.mispredicted);
    row->loop_entries = sum(row->loop_entries, added.loop_entries);
    row->loop_trips = sum(row->loop_trips, added.loop_trips);
}

static int by_count(const void *left, const void *right)
{
    const struct branch_row *a = left, *b = right;
    return COMPARE(b->count, a->count) ?: COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to);
}

void branches_rank(const struct profile *profile, branch_list *out)
{
    const struct branch_table *table = &profile->branches;
    AUTO(map_deinit) struct map row_of_pair = { 0 };
    for (uint32_t i = 0; i < table->count; i++) {
        struct branch_row added = { table->from[i],      table->to[i],
                                    table->taken[i],     table->mispredicted[i],
                                    table->executed[i],  table->loop_entries[i],
                                    table->loop_trips[i] };
        uint64_t *slot = map_slot(&row_of_pair, (uint64_t)added.from << 32 | added.to);
        if (!*slot) {
            vec_push(out, added);
            *slot = out->count;
            continue;
        }
        struct branch_row *row = &out->at[*slot - 1];
        add_counts(row, added);
        row->executed = row->executed && added.executed ? sum(row->executed, added.executed) : 0;
    }
    vec_sort(out, by_count);
}

bool branches_are_exact(const struct profile *profile)
{
    return strcmp(header_text(profile, "branch_counts"), "exact") == 0;
}

bool branches_have_mispredictions(const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->branches.count; i++)
        if (profile->branches.mispredicted[i])
            return true;
    return header_flag(profile, "has_mispredictions");
}

/** Makes one row of each instruction's. One that has several targets is left with a `to` of 0. */
static void merge_targets(const struct profile *profile, branch_list *rows)
{
    AUTO(map_deinit) struct map row_of_frame = { 0 };
    size_t kept = 0;
    vec_each (row, rows) {
        uint64_t *slot = map_slot(&row_of_frame, row->from);
        if (!*slot || !profile->frames.address[row->from]) { // A line may hold several jumps.
            rows->at[kept++] = *row;
            *slot = kept;
            continue;
        }
        struct branch_row *first = &rows->at[*slot - 1];
        add_counts(first, *row);
        first->executed = MAX(first->executed, row->executed);
        first->to = 0;
    }
    rows->count = kept;
}

static void describe(const struct profile *profile, const struct branch_row *jump,
                     bool has_mispredictions, bool names_target, struct sink *words)
{
    const struct frame_table *frames = &profile->frames;
    int64_t runs = MAX(jump->executed, jump->count);
    if (jump->loop_entries) {
        struct formatted trips =
            format_number((double)jump->loop_trips / (double)jump->loop_entries);
        sink_printf(words, "loop of %s trip%s, ", trips.text, strcmp(trips.text, "1") ? "s" : "");
    }
    struct formatted share = format_share((double)jump->count, (double)MAX(runs, 1));
    if (jump->executed && frames->address[jump->from])
        sink_printf(words, "taken %s of %s", share.text, format_count(runs).text);
    else
        sink_printf(words, "taken %s time%s", format_count(jump->count).text,
                    jump->count == 1 ? "" : "s");
    if (jump->executed && !frames->address[jump->from]) // callgrind may have left some runs out.
        sink_printf(words, " (at most %s)", share.text);
    if (names_target && frames->line[jump->to] &&
        frames->file[jump->to] == frames->file[jump->from])
        sink_printf(words, " to line %u", frames->line[jump->to]);
    // A CPU records only the branches that it took; callgrind simulates every run.
    int64_t predictions = branches_are_exact(profile) ? runs : jump->count;
    if (has_mispredictions)
        sink_printf(words, ", %s mispredicted",
                    format_share((double)jump->mispredicted, (double)MAX(predictions, 1)).text);
}

static uint64_t line_key(const char *file, uint32_t line)
{
    return hash_combine(hash_bytes(file, strlen(file)), line);
}

static uint64_t address_key(const struct profile *profile, function_id function, uint64_t address)
{
    return hash_combine(hash_u64(address), profile->functions.module[function]);
}

static void add_note(struct branch_notes *notes, uint64_t *slot, struct slice words)
{
    if (!*slot) {
        vec_push(&notes->texts, mem_strndup(words.at, words.length));
        *slot = notes->texts.count;
        return;
    }
    AUTO(free) char *earlier = notes->texts.at[*slot - 1];
    notes->texts.at[*slot - 1] = mem_format("%s; %.*s", earlier, SLICE_ARGS(words));
}

/** A line is spared the jumps that are always taken and never mispredicted, such as calls. */
static bool is_worth_a_line(const struct branch_row *jump)
{
    return jump->executed != jump->count || jump->mispredicted || jump->loop_entries;
}

void branch_notes_create(const struct selection *selection, const uint8_t *marks,
                         const struct annotation *annotation, struct branch_notes *out)
{
    const struct profile *profile = selection->profile;
    const struct frame_table *frames = &profile->frames;
    *out = (struct branch_notes){ .profile = profile };
    AUTO(vec_deinit) branch_list jumps = { 0 };
    AUTO(map_deinit) struct map jumps_of_line = { 0 };
    AUTO(sink_deinit) struct sink words = { 0 };
    branches_rank(profile, &jumps);
    merge_targets(profile, &jumps);
    vec_each (row, &annotation->instructions)
        map_slot(&out->of_address, address_key(profile, row->function, row->address));
    bool has_mispredictions = branches_have_mispredictions(profile);
    const char *scope = selection_keeps_all(selection) ? "" : " (whole run)";
    vec_each (jump, &jumps) {
        function_id function = frames->function[jump->from];
        uint64_t *listed =
            map_find(&out->of_address, address_key(profile, function, frames->address[jump->from]));
        if (listed) {
            words.length = 0;
            describe(profile, jump, has_mispredictions, false, &words);
            sink_text(&words, scope);
            add_note(out, listed, sink_contents(&words));
        }
        if ((marks && !marks[function] && !listed) || !is_worth_a_line(jump))
            continue;
        string_id file = frames->file[jump->from] ?: profile->functions.file[function];
        uint64_t key = line_key(profile_text(profile, file), frames->line[jump->from]);
        uint64_t earlier = (*map_slot(&jumps_of_line, key))++;
        words.length = 0;
        describe(profile, jump, has_mispredictions, true, &words);
        sink_text(&words, scope);
        if (earlier <= MAX_JUMPS_ON_A_LINE)
            add_note(out, map_slot(&out->of_line, key),
                     earlier < MAX_JUMPS_ON_A_LINE ? sink_contents(&words) : SLICE("and more"));
    }
}

static const char *note_at(const struct branch_notes *notes, const struct map *places, uint64_t key)
{
    const uint64_t *slot = map_find(places, key);
    return slot && *slot ? notes->texts.at[*slot - 1] : NULL;
}

const char *branch_note_of_line(const struct branch_notes *notes, const char *file, uint32_t line)
{
    return note_at(notes, &notes->of_line, line_key(file, line));
}

const char *branch_note_of_instruction(const struct branch_notes *notes,
                                       const struct instruction_cost *instruction)
{
    return note_at(notes, &notes->of_address,
                   address_key(notes->profile, instruction->function, instruction->address));
}

void branch_notes_deinit(struct branch_notes *notes)
{
    string_list_deinit(&notes->texts);
    map_deinit(&notes->of_line);
    map_deinit(&notes->of_address);
}
