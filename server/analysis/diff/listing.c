#include "analysis/diff/listing.h"

#include <math.h>

#include "analysis/views/lines.h"
#include "fireside/base/map.h"

/** Past this many pairs of rows, they are lined up by position. */
enum { MAX_ALIGNED_PAIRS = 16 << 20 };
enum { OWN_FILE = 1, LEAST_ADDRESS_DIGITS = 3 };
/** A change within noise leads only where nothing changed beyond it. */
#define NOISE_INTEREST 1e-9

struct side_row {
    struct instruction_cost at; // A line has no function or address.
    size_t group; // Its file's or function's number. The function's own file is OWN_FILE on both
                  // sides.
    int64_t position; // Its line or address; the base's lines are shifted to meet the new side's.
    size_t costs;     // Where its cost in each run starts.
    uint64_t key;     // Rows of the two sides may pair up if this is equal.
};
typedef VEC(struct side_row) side_rows;

struct aligner {
    const struct comparison *comparison;
    bool is_assembly, is_by_text;
    side_rows sides[SIDE_COUNT];
    struct map row_of[SIDE_COUNT], group_of;
    uint64_t own_file[SIDE_COUNT];
    uint32_t first_line[SIDE_COUNT]; // Where the function is defined, or 0.
    VEC(struct cost) costs;
    listing_rows *out;

    // The hunk: the rows since the last pair, which only one side has.
    size_t hunk_start;
    struct cost *hunk_costs;
    const struct side_row *last_pair[SIDE_COUNT];
};

static void aligner_deinit(struct aligner *aligner)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        vec_deinit(&aligner->sides[side]);
        map_deinit(&aligner->row_of[side]);
    }
    map_deinit(&aligner->group_of);
    vec_deinit(&aligner->costs);
    free(aligner->hunk_costs);
}
DEFINE_AUTO_IN_PLACE(struct aligner, aligner_deinit)

static size_t group_of(struct aligner *aligner, enum side side, const struct instruction_cost *at)
{
    const char *name = path_basename(at->file);
    uint64_t key = aligner->is_assembly ? at->function : hash_bytes(name, strlen(name));
    if (!aligner->sides[side].count)
        aligner->own_file[side] = key;
    if (!aligner->is_assembly && key == aligner->own_file[side])
        return OWN_FILE;
    uint64_t *group = map_slot(&aligner->group_of, key);
    return *group = *group ?: OWN_FILE + aligner->group_of.count;
}

static void add_row(struct aligner *aligner, size_t run, struct instruction_cost at)
{
    enum side side = design_side(&aligner->comparison->model.design, run);
    side_rows *rows = &aligner->sides[side];
    size_t group = group_of(aligner, side, &at);
    int64_t position = aligner->is_assembly ? (int64_t)(at.address & PROFILE_MAX_VALUE) : at.line;
    uint64_t *index = map_slot(&aligner->row_of[side], hash_combine(group, (uint64_t)position));
    if (!*index) {
        vec_push(rows, (struct side_row){ at, group, position, aligner->costs.count, 0 });
        vec_resize(&aligner->costs, aligner->costs.count + aligner->comparison->run_count);
        *index = rows->count;
    }
    struct side_row *row = &rows->at[*index - 1];
    row->at.text = row->at.text ?: at.text;
    cost_add(&aligner->costs.at[row->costs + run], at.cost);
}

static void add_run(struct aligner *source_code, struct aligner *assembly, size_t run,
                    const uint8_t *marks)
{
    const struct source *source = &source_code->comparison->sources[run];
    const struct subjects *own = &source->selection->subjects;
    AUTO(free) uint8_t *own_marks = NEW_ARRAY(uint8_t, own->count);
    for (subject_id s = 1; s < own->count; s++)
        if ((own_marks[s] = marks[source->subject_of[s]]) && own->at[s].line)
            source_code->first_line[design_side(&source_code->comparison->model.design, run)] =
                own->at[s].line;
    if (!memchr(own_marks, true, own->count))
        return;
    AUTO(annotation_deinit) struct annotation annotation;
    annotation_create(source->selection, own_marks, &annotation);
    vec_each (line, &annotation.lines)
        add_row(
            source_code, run,
            (struct instruction_cost){
                .text = line->text, .file = line->file, .line = line->line, .cost = line->cost });
    for (size_t i = 0; assembly->out && i < annotation.instructions.count; i++) {
        struct instruction_cost at = annotation.instructions.at[i];
        at.function = source->subject_of[at.function];
        add_row(assembly, run, at);
    }
}

static int by_position(const void *left, const void *right)
{
    const struct side_row *a = left, *b = right;
    return COMPARE(a->group, b->group) ?: COMPARE(a->position, b->position);
}

/** Of the base's rows from `first` up to `end`, how many would meet one of the new side's. */
static size_t count_pairs(const struct aligner *aligner, const struct side_row *first,
                          const struct side_row *end, int64_t shift)
{
    size_t pairs = 0;
    for (const struct side_row *row = first; row < end; row++)
        pairs += map_find(&aligner->row_of[SIDE_NEW],
                          hash_combine(row->group, (uint64_t)(row->position + shift))) != NULL;
    return pairs;
}

/** Lines count from the function's first line, or from a file's first that has a cost, whichever
 * pairs more. */
static void shift_base(struct aligner *aligner)
{
    side_rows *base = &aligner->sides[SIDE_BASE], *new = &aligner->sides[SIDE_NEW];
    for (size_t first = 0, end = 0, other = 0; first < base->count; first = end) {
        size_t group = base->at[first].group;
        while (end < base->count && base->at[end].group == group)
            end++;
        while (other < new->count &&new->at[other].group < group)
            other++;
        if (other == new->count || new->at[other].group != group)
            continue;
        const uint32_t *defined = aligner->first_line;
        bool is_defined = group == OWN_FILE && defined[SIDE_BASE] && defined[SIDE_NEW];
        int64_t best = is_defined ? (int64_t)defined[SIDE_NEW] - defined[SIDE_BASE] : 0;
        int64_t by_first = new->at[other].position - base->at[first].position;
        if (count_pairs(aligner, base->at + first, base->at + end, by_first) >
            count_pairs(aligner, base->at + first, base->at + end, best))
            best = by_first;
        for (size_t i = first; i < end; i++)
            base->at[i].position += best;
    }
}

/** An instruction's text without its addresses, which move with any change to the program. */
static uint64_t hash_instruction(const char *text)
{
    uint64_t hash = 0;
    while (*text) {
        size_t digits = strncmp(text, "0x", 2) == 0 ? strspn(text + 2, "0123456789abcdef") : 0;
        if (strncmp(text, " <+", 3) == 0) // A jump's offset within the function.
            break;
        bool is_address = digits >= LEAST_ADDRESS_DIGITS;
        hash = hash_combine(hash, is_address ? 0 : (uint8_t)*text);
        text += is_address ? 2 + digits : 1;
    }
    return hash;
}

static bool has_text(const side_rows *rows)
{
    vec_each (row, rows)
        if (row->at.text)
            return true;
    return false;
}

static void set_keys(const struct aligner *aligner, side_rows *rows)
{
    vec_each (row, rows) {
        struct slice text = slice_trim(slice_of(row->at.text ?: ""));
        uint64_t own = !aligner->is_by_text || !row->at.text ? (uint64_t)row->position
                       : aligner->is_assembly                ? hash_instruction(row->at.text)
                                                             : hash_bytes(text.at, text.length);
        row->key = hash_combine(row->group, own);
    }
}

static double interest_of(const struct change *change)
{
    return fabs(change_amount(change)) * (change->verdict ? 1 : NOISE_INTEREST);
}

/** Whether a side's listing has every line between two pairs, so that it truly lacks the others. */
static bool is_unbroken(const struct aligner *aligner,
                        const struct side_row *const next[SIDE_COUNT], enum side side)
{
    const struct side_row *last = aligner->last_pair[side];
    return last && next[side] && last->group == next[side]->group &&
           next[side]->position - last->position == next[side] - last;
}

/** An edited line goes and comes, so only what a hunk changed by in all is of interest. */
static void end_hunk(struct aligner *aligner, const struct side_row *const next[SIDE_COUNT])
{
    const struct comparison *comparison = aligner->comparison;
    if (aligner->hunk_start == aligner->out->count)
        return;
    struct listing_row *first = aligner->out->at + aligner->hunk_start,
                       *end = aligner->out->at + aligner->out->count, *largest = first;
    struct change net = comparison_judge(comparison, aligner->hunk_costs, COST_TOTAL,
                                         comparison->family[COST_TOTAL]);
    double sign = copysign(1, change_amount(&net));
    unsigned with_text = 0;
    for (struct listing_row *row = first; row < end; row++) {
        with_text |= row->text ? row->presence : 0;
        if (sign * change_amount(&row->cost[COST_TOTAL]) >
            sign * change_amount(&largest->cost[COST_TOTAL]))
            largest = row;
    }
    largest->interest = interest_of(&net);
    for (struct listing_row *row = first; row < end && aligner->is_by_text; row++)
        row->is_edit =
            row->text &&
            (aligner->is_assembly || with_text == PRESENCE_BOTH ||
             is_unbroken(aligner, next, row->presence == PRESENCE_ADDED ? SIDE_BASE : SIDE_NEW));
    memset(aligner->hunk_costs, 0, comparison->run_count * sizeof *aligner->hunk_costs);
}

/** Either row may be null. */
static void emit(struct aligner *aligner, const struct side_row *base, const struct side_row *new)
{
    const struct comparison *comparison = aligner->comparison;
    const struct side_row *const sides[SIDE_COUNT] = { base, new };
    if (base && new)
        end_hunk(aligner, sides);
    AUTO(free) struct cost *costs = NEW_ARRAY(struct cost, comparison->run_count);
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct side_row *own = sides[design_side(&comparison->model.design, run)];
        if (own)
            costs[run] = aligner->costs.at[own->costs + run];
        if (!base || !new)
            cost_add(&aligner->hunk_costs[run], costs[run]);
    }
    const struct instruction_cost *at = new ? &new->at : &base->at;
    struct listing_row row = {
        .file = at->file,
        .text = at->text ?: (base ? base->at.text : NULL),
        .line = { base ? base->at.line : 0, new ? new->at.line : 0 },
        .address = at->address,
        .function = at->function,
        .presence = (base ? PRESENCE_REMOVED : 0) | (new ? PRESENCE_ADDED : 0),
    };
    for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
        row.cost[kind] = comparison_judge(comparison, costs, kind, comparison->family[kind]);
    row.interest = base && new ? interest_of(&row.cost[COST_TOTAL]) : 0;
    vec_push(aligner->out, row);
    if (base && new) {
        aligner->hunk_start = aligner->out->count;
        memcpy(aligner->last_pair, sides, sizeof sides);
    }
}

/** At [b * (new->count + 1) + n], the longest common subsequence of the rows from b and n on. */
static uint16_t *common_lengths(const side_rows *base, const side_rows *new)
{
    size_t stride = new->count + 1;
    uint16_t *longest = NEW_ARRAY(uint16_t, (base->count + 1) * stride);
    for (size_t b = base->count; b-- > 0;)
        for (size_t n = new->count; n-- > 0;) {
            uint16_t *cell = &longest[b * stride + n];
            *cell = base->at[b].key == new->at[n].key ? cell[stride + 1] + 1
                                                      : MAX(cell[stride], cell[1]);
        }
    return longest;
}

static bool are_alike(const side_rows *base, size_t b, const side_rows *new, size_t n)
{
    return b < base->count && n < new->count && base->at[b].key == new->at[n].key;
}

/** A line that only the base has is listed in the new side's file. */
static void use_new_paths(struct aligner *aligner)
{
    AUTO(map_deinit) struct map path_of_group = { 0 };
    vec_each (row, &aligner->sides[SIDE_NEW])
        *map_slot(&path_of_group, row->group) = (uintptr_t)row->at.file;
    vec_each (row, &aligner->sides[SIDE_BASE]) {
        const uint64_t *found = map_find(&path_of_group, row->group);
        row->at.file = found ? (const char *)(uintptr_t)*found : row->at.file;
    }
}

static void align(struct aligner *aligner)
{
    side_rows *base = &aligner->sides[SIDE_BASE], *new = &aligner->sides[SIDE_NEW];
    aligner->hunk_costs = NEW_ARRAY(struct cost, aligner->comparison->run_count);
    vec_sort(base, by_position);
    vec_sort(new, by_position);
    shift_base(aligner);
    bool by_text = aligner->is_by_text =
        has_text(base) && has_text(new) && base->count * new->count <= MAX_ALIGNED_PAIRS;
    set_keys(aligner, base);
    set_keys(aligner, new);
    AUTO(free) uint16_t *longest = by_text ? common_lengths(base, new) : NULL;
    size_t b = 0, n = 0, stride = new->count + 1;
    for (bool paired = false; b < base->count && n < new->count;) {
        // A blank line or a brace is like many others, so it pairs only beside another pair, or if
        // nothing else will do.
        bool is_needed = !longest || longest[b * stride + n] > MAX(longest[(b + 1) * stride + n],
                                                                   longest[b * stride + n + 1]);
        paired = are_alike(base, b, new, n) &&
                 (paired || is_needed || are_alike(base, b + 1, new, n + 1));
        if (paired)
            emit(aligner, &base->at[b++], &new->at[n++]);
        else if (longest && base->at[b].group == new->at[n].group
                     ? longest[(b + 1) * stride + n] >= longest[b * stride + n + 1]
                     : by_position(&base->at[b], &new->at[n]) < 0)
            emit(aligner, &base->at[b++], NULL);
        else
            emit(aligner, NULL, &new->at[n++]);
    }
    while (b < base->count)
        emit(aligner, &base->at[b++], NULL);
    while (n < new->count)
        emit(aligner, NULL, &new->at[n++]);
    end_hunk(aligner, (const struct side_row *[SIDE_COUNT]){ 0 });
}

void listing_create(const struct comparison *comparison, const uint8_t *marks, listing_rows *lines,
                    listing_rows *instructions)
{
    AUTO(aligner_deinit) struct aligner source_code = { comparison, .out = lines };
    AUTO(aligner_deinit) struct aligner assembly = { comparison, true, .out = instructions };
    for (size_t run = 0; run < comparison->run_count; run++)
        add_run(&source_code, &assembly, run, marks);
    use_new_paths(&source_code);
    align(&source_code);
    if (instructions)
        align(&assembly);
}
