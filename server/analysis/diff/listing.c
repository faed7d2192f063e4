#include "analysis/diff/listing.h"

#include "analysis/lines.h"
#include "fireside/base/map.h"

/** Past this many pairs of lines, they are lined up by number. */
enum { MAX_ALIGNED_PAIRS = 16 << 20 };

struct side_line {
    struct line_row row;
    size_t file_rank; // Files keep the order in which they first came.
    size_t costs;     // Where its cost in each run starts.
    uint64_t key;     // Lines of the two sides may pair up if this is equal.
};
typedef VEC(struct side_line) side_lines;

struct listing_builder {
    const struct comparison *comparison;
    side_lines sides[SIDE_COUNT];
    struct map line_of[SIDE_COUNT], rank_of_file[SIDE_COUNT];
    VEC(struct cost) costs;
    listing_lines *out;
};

static void add_line(struct listing_builder *builder, size_t run, const struct line_row *row)
{
    enum side side = design_side(&builder->comparison->model.design, run);
    side_lines *lines = &builder->sides[side];
    const char *name = path_basename(row->file);
    uint64_t file = hash_bytes(name, strlen(name));
    uint64_t *rank = map_slot(&builder->rank_of_file[side], file);
    if (!*rank)
        *rank = builder->rank_of_file[side].count + 1;
    uint64_t *index = map_slot(&builder->line_of[side], hash_combine(file, row->line));
    if (!*index) {
        vec_push(lines, (struct side_line){ *row, *rank, builder->costs.count, 0 });
        vec_resize(&builder->costs, builder->costs.count + builder->comparison->run_count);
        *index = lines->count;
    }
    struct side_line *line = &lines->at[*index - 1];
    line->row.text = line->row.text ?: row->text;
    cost_add(&builder->costs.at[line->costs + run], row->cost);
}

static void add_run(struct listing_builder *builder, size_t run, const uint8_t *marks)
{
    const struct source *source = &builder->comparison->sources[run];
    uint32_t count = source->selection->subjects.count;
    AUTO(free) uint8_t *own_marks = NEW_ARRAY(uint8_t, count);
    for (subject_id s = 1; s < count; s++)
        own_marks[s] = marks[source->subject_of[s]];
    if (!memchr(own_marks, true, count))
        return;
    AUTO(annotation_deinit) struct annotation annotation;
    annotation_create(source->selection, own_marks, &annotation);
    vec_each (row, &annotation.lines)
        add_line(builder, run, row);
}

static int by_position(const void *left, const void *right)
{
    const struct side_line *a = left, *b = right;
    return COMPARE(a->file_rank, b->file_rank) ?: COMPARE(a->row.line, b->row.line);
}

static bool has_text(const side_lines *lines)
{
    vec_each (line, lines)
        if (line->row.text)
            return true;
    return false;
}

static void set_keys(side_lines *lines, bool by_text)
{
    vec_sort(lines, by_position);
    vec_each (line, lines) {
        struct slice text = slice_trim(slice_of(line->row.text ?: ""));
        line->key = by_text && line->row.text ? hash_bytes(text.at, text.length)
                                              : hash_combine(line->file_rank, line->row.line);
    }
}

/** Either line may be null. */
static void emit(struct listing_builder *builder, const struct side_line *base,
                 const struct side_line *new)
{
    const struct comparison *comparison = builder->comparison;
    AUTO(free) struct cost *costs = NEW_ARRAY(struct cost, comparison->run_count);
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct side_line *own =
            design_side(&comparison->model.design, run) == SIDE_BASE ? base : new;
        if (own)
            costs[run] = builder->costs.at[own->costs + run];
    }
    const struct line_row *row = new ? &new->row : &base->row;
    struct listing_line line = {
        .file = row->file,
        .text = row->text ?: (base ? base->row.text : NULL),
        .line = row->line,
        .presence = (base ? PRESENCE_REMOVED : 0) | (new ? PRESENCE_ADDED : 0),
    };
    for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
        line.cost[kind] = comparison_judge(comparison, costs, kind, comparison->family[kind]);
    vec_push(builder->out, line);
}

/** At [b * (new->count + 1) + n], the longest common subsequence of the lines from b and n on. */
static uint16_t *common_lengths(const side_lines *base, const side_lines *new)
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

static bool are_alike(const side_lines *base, size_t b, const side_lines *new, size_t n)
{
    return b < base->count && n < new->count && base->at[b].key == new->at[n].key;
}

static void align(struct listing_builder *builder)
{
    side_lines *base = &builder->sides[SIDE_BASE], *new = &builder->sides[SIDE_NEW];
    bool by_text = has_text(base) && has_text(new) && base->count * new->count <= MAX_ALIGNED_PAIRS;
    set_keys(base, by_text);
    set_keys(new, by_text);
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
            emit(builder, &base->at[b++], &new->at[n++]);
        else if (longest ? longest[(b + 1) * stride + n] >= longest[b * stride + n + 1]
                         : by_position(&base->at[b], &new->at[n]) < 0)
            emit(builder, &base->at[b++], NULL);
        else
            emit(builder, NULL, &new->at[n++]);
    }
    while (b < base->count)
        emit(builder, &base->at[b++], NULL);
    while (n < new->count)
        emit(builder, NULL, &new->at[n++]);
}

/** A line that only the base has is listed in the new side's file of the same rank. */
static void use_new_paths(struct listing_builder *builder)
{
    AUTO(map_deinit) struct map path_of_rank = { 0 };
    vec_each (line, &builder->sides[SIDE_NEW])
        *map_slot(&path_of_rank, line->file_rank) = (uintptr_t)line->row.file;
    vec_each (line, &builder->sides[SIDE_BASE]) {
        const uint64_t *found = map_find(&path_of_rank, line->file_rank);
        const char *path = found ? (const char *)(uintptr_t)*found : "";
        bool is_own_file = found && line->file_rank == builder->sides[SIDE_BASE].at->file_rank;
        if (is_own_file || strcmp(path_basename(path), path_basename(line->row.file)) == 0)
            line->row.file = path;
    }
}

void listing_create(const struct comparison *comparison, const uint8_t *marks, listing_lines *out)
{
    struct listing_builder builder = { .comparison = comparison, .out = out };
    for (size_t run = 0; run < comparison->run_count; run++)
        add_run(&builder, run, marks);
    use_new_paths(&builder);
    align(&builder);
    for (int side = 0; side < SIDE_COUNT; side++) {
        vec_deinit(&builder.sides[side]);
        map_deinit(&builder.line_of[side]);
        map_deinit(&builder.rank_of_file[side]);
    }
    vec_deinit(&builder.costs);
}
