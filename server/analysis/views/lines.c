#include "analysis/views/lines.h"

#include "fireside/base/map.h"
#include "fireside/profile/header.h"

enum {
    CONTEXT_LINES = 3,
    MAX_FILLED_GAP = 2,
    MAX_OWN_LINES = 3000,     // A function's body is shown whole up to this length.
    CONTEXT_INSTRUCTIONS = 6, // Around inlined code, within its host.
    MAX_INSTRUCTION_BYTES = 15,
};

/** A line or an address, and the cost met there. */
struct site {
    uint32_t owner; // A file's string, or a function.
    uint64_t position;
    struct cost cost;
    node_id counted_until;
    string_id file;
    uint32_t line;
    bool is_own; // In one of the marked functions, and not only in code inlined into them.
};

struct sites {
    VEC(struct site) all;
    struct map index;
};

static uint64_t key_of(uint32_t owner, uint64_t position)
{
    return hash_combine(hash_u64(position), owner);
}

static struct site *site_at(struct sites *sites, uint32_t owner, uint64_t position)
{
    uint64_t *row = map_slot(&sites->index, key_of(owner, position));
    if (!*row) {
        vec_push(&sites->all, (struct site){ .owner = owner, .position = position });
        *row = sites->all.count;
    }
    return &sites->all.at[*row - 1];
}

static void sites_deinit(struct sites *sites)
{
    vec_deinit(&sites->all);
    map_deinit(&sites->index);
}
DEFINE_AUTO_IN_PLACE(struct sites, sites_deinit)

static int by_owner_then_position(const void *left, const void *right, void *context)
{
    const struct site *a = left, *b = right;
    if (a->owner == b->owner)
        return COMPARE(a->position, b->position);
    uint64_t weight_a = *map_find(context, a->owner), weight_b = *map_find(context, b->owner);
    return weight_a != weight_b ? COMPARE(weight_b, weight_a) : COMPARE(a->owner, b->owner);
}

/** Each owner's sites together and in order; the marked functions' own first, then the heaviest.
 */
static void sort_sites(struct sites *sites)
{
    AUTO(map_deinit) struct map weight = { 0 };
    vec_each (site, &sites->all) {
        uint64_t *sum = map_slot(&weight, site->owner);
        *sum = (*sum + (uint64_t)site->cost.self) | (uint64_t)site->is_own << 63;
    }
    if (sites->all.count)
        qsort_r(sites->all.at, sites->all.count, sizeof(struct site), by_owner_then_position,
                &weight);
    map_deinit(&sites->index);
}

/** Where the known instructions start, and for each frame 1 + how far into one its address lies. */
struct instruction_starts {
    struct map known;
    uint8_t *offset_of_frame;
};

static void instruction_starts_deinit(struct instruction_starts *starts)
{
    map_deinit(&starts->known);
    free(starts->offset_of_frame);
}
DEFINE_AUTO_IN_PLACE(struct instruction_starts, instruction_starts_deinit)

/**
 * A caller's address lies within its call instruction, and a sample's at that one's first byte.
 * They are one site, or a recursive stack that has both would count twice.
 */
static uint64_t instruction_start(struct instruction_starts *starts, const struct profile *profile,
                                  function_id function, frame_id frame)
{
    const struct instruction_table *code = &profile->instructions;
    if (!starts->offset_of_frame) {
        starts->offset_of_frame = NEW_ARRAY(uint8_t, profile->frames.count);
        for (uint32_t i = 0; i < code->count; i++)
            map_slot(&starts->known, key_of(code->function[i], code->address[i]));
    }
    uint64_t address = profile->frames.address[frame];
    uint8_t *offset = &starts->offset_of_frame[frame];
    for (uint8_t back = 0; !*offset && back < MAX_INSTRUCTION_BYTES; back++)
        if (map_find(&starts->known, key_of(function, address - back)))
            *offset = back + 1;
    *offset = *offset ?: 1;
    return address - (*offset - 1);
}

static void gather(const struct selection *selection, const uint8_t *marks, struct sites *lines,
                   struct sites *addresses, struct cost *unplaced)
{
    const struct call_tree *tree = &selection->tree;
    const struct profile *profile = selection->profile;
    const struct frame_table *frames = &profile->frames;
    AUTO(free) uint8_t *inside = NEW_ARRAY(uint8_t, tree->count);
    AUTO(instruction_starts_deinit) struct instruction_starts starts = { 0 };
    node_id unplaced_until = 0;
    for (node_id n = 1; (n = selection_next_weighted(selection, n)) < tree->count; n++) {
        frame_id frame = tree->frame[n];
        bool is_own = !marks || marks[tree->function[n]];
        inside[n] = is_own || (frames->inlined[frame] && inside[tree->parent[n]]);
        if (!inside[n])
            continue;
        string_id file = frames->file[frame] ?: profile->functions.file[frames->function[frame]];
        if (frames->line[frame]) {
            struct site *line = site_at(lines, file, frames->line[frame]);
            cost_add_node(&line->cost, selection, n, &line->counted_until);
            line->is_own |= is_own;
        } else {
            cost_add_node(unplaced, selection, n, &unplaced_until);
        }
        if (!marks || !frames->address[frame])
            continue;
        node_id host = n;
        while (frames->inlined[tree->frame[host]] && tree->parent[host])
            host = tree->parent[host];
        function_id function = frames->function[tree->frame[host]];
        struct site *address =
            site_at(addresses, function, instruction_start(&starts, profile, function, frame));
        cost_add_node(&address->cost, selection, n, &address->counted_until);
        address->is_own = marks[function];
        address->file = file; // The innermost frame comes last.
        address->line = frames->line[frame];
    }
}

static void add_if_known(struct sites *lines, const struct map *texts, string_id file,
                         int64_t first, int64_t last)
{
    for (int64_t line = MAX(first, 1); line <= MIN(last, UINT32_MAX); line++)
        if (map_find(texts, key_of(file, (uint64_t)line)))
            site_at(lines, file, (uint64_t)line);
}

static void add_context(const struct profile *profile, const uint8_t *marks,
                        const struct map *texts, struct sites *lines)
{
    const struct function_table *functions = &profile->functions;
    size_t costed = lines->all.count;
    for (function_id f = 1; f < functions->count; f++) {
        if (!marks[f] || !functions->line[f])
            continue;
        int64_t first = functions->line[f], last = first;
        for (size_t i = 0; i < costed; i++) {
            struct site line = lines->all.at[i];
            if (line.is_own && line.owner == functions->file[f] &&
                (int64_t)line.position < first + MAX_OWN_LINES)
                last = MAX(last, (int64_t)line.position);
        }
        add_if_known(lines, texts, functions->file[f], first - 1, last);
    }
    for (size_t i = 0; i < costed; i++) {
        struct site line = lines->all.at[i];
        add_if_known(lines, texts, line.owner, (int64_t)line.position - CONTEXT_LINES,
                     (int64_t)line.position + CONTEXT_LINES);
    }
    // A gap of a line or two takes as much room to mark as to show.
    for (size_t i = 0, shown = lines->all.count; i < shown; i++) {
        struct site line = lines->all.at[i];
        for (int64_t gap = 1; gap <= MAX_FILLED_GAP; gap++)
            if (map_find(&lines->index, key_of(line.owner, line.position + gap + 1)))
                add_if_known(lines, texts, line.owner, (int64_t)line.position + 1,
                             (int64_t)line.position + gap);
    }
}

static int by_cost(const void *left, const void *right)
{
    const struct line_row *a = left, *b = right;
    if (a->cost.self != b->cost.self)
        return COMPARE(b->cost.self, a->cost.self);
    if (a->cost.total != b->cost.total)
        return COMPARE(b->cost.total, a->cost.total);
    return strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

static void list_lines(const struct profile *profile, const uint8_t *marks, struct sites *lines,
                       struct annotation *out)
{
    const struct source_table *sources = &profile->sources;
    AUTO(map_deinit) struct map texts = { 0 };
    for (uint32_t i = 0; i < sources->count; i++)
        *map_slot(&texts, key_of(sources->file[i], sources->line[i])) = sources->text[i];
    if (marks && sources->count)
        add_context(profile, marks, &texts, lines);
    sort_sites(lines);
    vec_each (line, &lines->all) {
        const uint64_t *text = map_find(&texts, key_of(line->owner, line->position));
        vec_push(&out->lines,
                 (struct line_row){ profile_text(profile, line->owner), (uint32_t)line->position,
                                    text ? profile_text(profile, (string_id)*text) : NULL,
                                    line->cost });
    }
    if (!marks)
        vec_sort(&out->lines, by_cost);
}

static int by_address(const void *left, const void *right)
{
    const struct instruction_cost *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(!a->text, !b->text);
}

typedef VEC(struct instruction_cost) listing;

/** Of a function that only hosts the marked code, keeps the instructions near a cost. */
static void append_listing(const listing *rows, bool is_own, struct annotation *out)
{
    for (size_t i = 0; i < rows->count; i++) {
        bool is_wanted = is_own;
        for (size_t near = i - MIN(i, CONTEXT_INSTRUCTIONS);
             !is_wanted && near <= i + CONTEXT_INSTRUCTIONS && near < rows->count; near++)
            is_wanted = rows->at[near].cost.total;
        if (is_wanted)
            vec_push(&out->instructions, rows->at[i]);
    }
}

/** `costs` are those of one function, in order. */
static void list_function(const struct profile *profile, const struct site *costs, size_t count,
                          struct annotation *out)
{
    const struct instruction_table *known = &profile->instructions;
    function_id function = costs->owner;
    AUTO(vec_deinit) listing rows = { 0 };
    for (uint32_t i = 0; i < known->count; i++)
        if (known->function[i] == function)
            vec_push(&rows, (struct instruction_cost){ function, known->address[i],
                                                       profile_text(profile, known->text[i]),
                                                       profile_text(profile, known->file[i]),
                                                       known->line[i], (struct cost){ 0 } });
    for (const struct site *cost = costs; cost < costs + count; cost++)
        vec_push(&rows, (struct instruction_cost){ function, cost->position, NULL,
                                                   profile_text(profile, cost->file), cost->line,
                                                   cost->cost });
    // A cost joins the instruction at its address.
    vec_sort(&rows, by_address);
    size_t kept = 0;
    vec_each (row, &rows) {
        struct instruction_cost *last = kept ? &rows.at[kept - 1] : NULL;
        if (!row->text && last && last->text && row->address == last->address)
            cost_add(&last->cost, row->cost);
        else
            rows.at[kept++] = *row;
    }
    rows.count = kept;
    append_listing(&rows, costs->is_own, out);
}

void annotation_create(const struct selection *selection, const uint8_t *marks,
                       struct annotation *out)
{
    AUTO(sites_deinit) struct sites lines = { 0 };
    AUTO(sites_deinit) struct sites addresses = { 0 };
    *out = (struct annotation){ 0 };
    gather(selection, marks, &lines, &addresses, &out->unplaced);
    list_lines(selection->profile, marks, &lines, out);
    sort_sites(&addresses);
    const struct site *all = addresses.all.at;
    for (size_t first = 0, end = 0; first < addresses.all.count; first = end) {
        while (end < addresses.all.count && all[end].owner == all[first].owner)
            end++;
        list_function(selection->profile, all + first, end - first, out);
    }
}

void annotation_deinit(struct annotation *annotation)
{
    vec_deinit(&annotation->lines);
    vec_deinit(&annotation->instructions);
}

const char *annotation_why_no_source(const struct profile *profile)
{
    if (header_flag(profile, "source_omitted"))
        return "Source was left out of this profile, with --no-source or --redact.";
    const char *format = header_text(profile, "source_format");
    if (strcmp(format, "perf-data") == 0 || strcmp(format, "gperftools-cpu") == 0)
        return "Source is found only for hot code that was built with -g, when the file is opened "
               "or pushed on a machine that has the programs and their source.";
    if (!*header_text(profile, "engine"))
        return "This kind of file carries no source text. A profile from 'fireside record' does.";
    return "A recording keeps source only for hot code that was built with -g and whose files were "
           "on the machine at the time.";
}
