#include "fireside/profile/branch_log.h"

#include "fireside/profile/schema.h"
#include "profile/loops.h"

enum { MAX_RUN_BYTES = 64 << 10 };
/** Interrupts break a few runs. If more are broken, the records were filtered by kind. */
#define LEAST_SHARE_OF_WHOLE_RUNS 0.9

static int64_t sum(int64_t a, int64_t b)
{
    return MIN(a + b, PROFILE_MAX_VALUE);
}

static struct branch_row *row_of(struct branch_log *log, frame_id from, frame_id to)
{
    uint64_t *slot = map_slot(&log->row_of_pair, (uint64_t)from << 32 | to);
    if (!*slot) {
        vec_push(&log->rows, (struct branch_row){ .from = from, .to = to });
        *slot = log->rows.count;
    }
    return &log->rows.at[*slot - 1];
}

void branch_log_add_records(struct branch_log *log, const struct branch_record *records,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct branch_row *row = row_of(log, records[i].from, records[i].to);
        row->count++;
        row->mispredicted += records[i].is_mispredicted;
        if (i + 1 < count)
            ++*map_slot(&log->runs, (uint64_t)records[i + 1].to << 32 | records[i].from);
    }
}

void branch_log_add_exact(struct branch_log *log, struct branch_row added)
{
    struct branch_row *row = row_of(log, added.from, added.to);
    row->count = sum(row->count, added.count);
    row->mispredicted = sum(row->mispredicted, added.mispredicted);
    row->executed = sum(row->executed, added.executed);
    log->is_exact = true;
}

/** Where a frame lies. Offsets can be compared within one `space`, which is 0 if there is none. */
struct code_place {
    uint64_t space, offset;
};

static struct code_place place_of(const struct profile *profile, frame_id frame)
{
    function_id function = profile->frames.function[frame];
    if (profile->frames.address[frame])
        return (struct code_place){ 1 + (uint64_t)profile->functions.module[function],
                                    profile->frames.address[frame] };
    bool has_offset =
        !(profile->functions.flags[function] & FUNCTION_UNKNOWN) && !profile->frames.line[frame];
    return (struct code_place){ has_offset ? (uint64_t)function << 32 : 0,
                                profile->frames.offset[frame] };
}

/** At one place, runs start and end before a jump there reads the count. */
struct boundary {
    struct code_place place;
    int64_t starts, ends;
    struct branch_row *row;
};

static int by_place(const void *left, const void *right)
{
    const struct boundary *a = left, *b = right;
    return COMPARE(a->place.space, b->place.space) ?: COMPARE(a->place.offset, b->place.offset) ?: COMPARE(a->row, b->row);
}

/**
 * The CPU records only taken branches, but between two records it ran straight on, past every jump
 * that it did not take. Of the runs that reach a jump, those that end there took it.
 */
static void count_executions(struct branch_log *log, const struct profile *profile)
{
    AUTO(vec_deinit) VEC(struct boundary) boundaries = { 0 };
    double all_runs = 0, whole_runs = 0;
    struct map_entry run;
    for (size_t cursor = 0; map_next(&log->runs, &cursor, &run);) {
        struct code_place start = place_of(profile, run.key >> 32),
                          end = place_of(profile, (frame_id)run.key);
        all_runs += start.space && end.space ? (double)run.value : 0;
        if (!start.space || start.space != end.space || end.offset - start.offset > MAX_RUN_BYTES)
            continue;
        whole_runs += (double)run.value;
        vec_push(&boundaries, (struct boundary){ start, .starts = (int64_t)run.value });
        vec_push(&boundaries, (struct boundary){ end, .ends = (int64_t)run.value });
    }
    if (log->is_filtered || whole_runs < LEAST_SHARE_OF_WHOLE_RUNS * all_runs)
        return;
    vec_each (row, &log->rows)
        vec_push(&boundaries, (struct boundary){ place_of(profile, row->from), .row = row });
    vec_sort(&boundaries, by_place);
    int64_t passing = 0;
    for (size_t first = 0, end = 0; first < boundaries.count; first = end) {
        int64_t ending = 0, taken = 0;
        for (; end < boundaries.count &&
               !memcmp(&boundaries.at[end].place, &boundaries.at[first].place,
                       sizeof(struct code_place));
             end++) {
            passing += boundaries.at[end].starts - boundaries.at[end].ends;
            ending += boundaries.at[end].ends;
            taken += boundaries.at[end].row ? boundaries.at[end].row->count : 0;
        }
        for (size_t i = first; i < end && ending; i++)
            if (boundaries.at[i].row)
                boundaries.at[i].row->executed =
                    taken + (int64_t)(((__int128)taken * passing + ending / 2) / ending);
    }
}

/** Tells apart the functions that own machine code; inlined code is its host's. 0 if unknown. */
static uint64_t owner_of(const struct branch_log *log, const struct profile *profile,
                         frame_id frame)
{
    function_id function = profile->frames.function[frame];
    struct code_place place = place_of(profile, frame);
    if (log->is_exact)
        return profile->frames.address[frame] ? function : 0;
    if (!place.space || profile->functions.flags[function] & FUNCTION_UNKNOWN)
        return 0;
    return hash_combine(place.space, place.offset - profile->frames.offset[frame]) | 1;
}

struct owned_row {
    uint64_t owner, offset;
    struct branch_row *row;
};

static int by_owner(const void *left, const void *right)
{
    const struct owned_row *a = left, *b = right;
    return COMPARE(a->owner, b->owner) ?: COMPARE(a->offset, b->offset) ?: COMPARE(a->row, b->row);
}

static void count_function_loops(const struct branch_log *log, const struct profile *profile,
                                 const struct owned_row *rows, size_t count)
{
    AUTO(vec_deinit) VEC(struct jump) jumps = { 0 };
    AUTO(vec_deinit) VEC(struct branch_row *) row_of_jump = { 0 };
    for (const struct owned_row *owned = rows; owned < rows + count; owned++) {
        struct branch_row *row = owned->row;
        uint64_t target_owner = owner_of(log, profile, row->to);
        // The CPU also records calls, which come back, and in recursion look like loops.
        bool is_call = !log->is_exact && (!profile->frames.offset[row->to] || !target_owner);
        if (is_call && target_owner == owned->owner)
            return;
        if (is_call)
            continue;
        vec_push(&jumps, (struct jump){ owned->offset, place_of(profile, row->to).offset,
                                        target_owner != owned->owner, row->count,
                                        .executed = row->executed });
        vec_push(&row_of_jump, row);
    }
    loops_count_trips(jumps.at, jumps.count);
    for (size_t i = 0; i < jumps.count; i++) {
        row_of_jump.at[i]->loop_entries = jumps.at[i].loop_entries;
        row_of_jump.at[i]->loop_trips = jumps.at[i].loop_trips;
    }
}

static void count_loops(struct branch_log *log, const struct profile *profile)
{
    AUTO(vec_deinit) VEC(struct owned_row) rows = { 0 };
    vec_each (row, &log->rows) {
        uint64_t owner = owner_of(log, profile, row->from);
        if (owner && row->executed)
            vec_push(&rows, (struct owned_row){ owner, place_of(profile, row->from).offset, row });
    }
    vec_sort(&rows, by_owner);
    for (size_t first = 0, end = 0; first < rows.count; first = end) {
        while (end < rows.count && rows.at[end].owner == rows.at[first].owner)
            end++;
        count_function_loops(log, profile, rows.at + first, end - first);
    }
}

void branch_log_finish(struct branch_log *log, struct builder *builder)
{
    if (!log->rows.count)
        return;
    if (!log->is_exact)
        count_executions(log, builder->profile);
    count_loops(log, builder->profile);
    vec_each (row, &log->rows)
        builder_branch(builder, *row);
    if (log->has_mispredictions)
        header_set_flag(builder->profile, "has_mispredictions");
    header_set_text(builder->profile, "branch_counts",
                    log->is_exact ? SLICE("exact") : SLICE("sampled"));
}

void branch_log_deinit(struct branch_log *log)
{
    vec_deinit(&log->rows);
    map_deinit(&log->row_of_pair);
    map_deinit(&log->runs);
}

void builder_branch(struct builder *builder, struct branch_row row)
{
    struct branch_table *branches = &builder->profile->branches;
    uint32_t id = branches->count;
    table_resize(builder->profile, TABLE_BRANCHES, id + 1);
    branches->from[id] = row.from;
    branches->to[id] = row.to;
    branches->taken[id] = row.count;
    branches->mispredicted[id] = row.mispredicted;
    branches->executed[id] = row.executed;
    branches->loop_entries[id] = row.loop_entries;
    branches->loop_trips[id] = row.loop_trips;
}
