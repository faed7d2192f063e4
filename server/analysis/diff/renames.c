// A function that went and one that came are the same if they have the same callers, and nothing
// else fits as well. What is left over is for netting.c.
#include "analysis/diff/renames.h"

#include <math.h>

#include "fireside/base/map.h"

/** A function with fewer samples, or a smaller share, may be on one side only by chance. */
enum { LEAST_SAMPLES = 12 };
#define LEAST_SHARE 0.001
enum { MOST_CANDIDATES = 200 }; // The heaviest of each side, since all pairs are tried.

#define SAME_CALLERS 0.7    // The overlap of their costs by caller.
#define SIMILAR_NAME 0.5    // The part of the longer name that both begin or end with.
#define SIMILAR_COST 0.8    // The ratio of their costs, where several came and went,
#define PLAUSIBLE_COST 0.25 // and where one did.
/** In a split, the other new parts make up what the largest lacks. In an addition, under this much.
 */
#define MADE_UP_PART 0.25

struct candidate {
    subject_id subject;
    double total;
    struct map cost_by_caller; // As fractions of `total`, in units of 2^-40.
    size_t rivals;             // How many of the other side have its callers.
    double rivals_total;
    struct candidate *best;
    double best_score;
};
typedef VEC(struct candidate) candidate_list;

static int heaviest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: COMPARE(a->subject, b->subject);
}

static void find_candidates(const struct comparison *comparison, const struct design *design,
                            candidate_list sides[SIDE_COUNT])
{
    AUTO(free) struct reading *totals = readings_row(&comparison->readings[COST_TOTAL], 0);
    struct change whole = change_unjudged(design, totals);
    for (subject_id s = 1; s < comparison_subjects(comparison)->count; s++) {
        AUTO(free) struct reading *row = readings_row(&comparison->readings[COST_TOTAL], s);
        struct change means = change_unjudged(design, row);
        double samples = 0, total = means.base + means.new;
        for (size_t run = 0; run < comparison->run_count; run++)
            samples += row[run].samples;
        enum side side = means.new > 0 ? SIDE_NEW : SIDE_BASE;
        if (presence_of(&means) != PRESENCE_BOTH &&
            total > LEAST_SHARE * (side == SIDE_NEW ? whole.new : whole.base) &&
            (samples >= LEAST_SAMPLES || design->noise != NOISE_SAMPLED) &&
            comparison_subjects(comparison)->at[s].kind != KIND_SYNTHETIC)
            vec_push(&sides[side], (struct candidate){ .subject = s, .total = total });
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        vec_sort(&sides[side], heaviest_first);
        sides[side].count = MIN(sides[side].count, MOST_CANDIDATES);
    }
}

static void read_callers(const struct comparison *comparison, candidate_list sides[SIDE_COUNT])
{
    uint32_t count = comparison_subjects(comparison)->count;
    AUTO(free) struct candidate **candidate_of = NEW_ARRAY(struct candidate *, count);
    for (int side = 0; side < SIDE_COUNT; side++)
        vec_each (candidate, &sides[side])
            candidate_of[candidate->subject] = candidate;
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct source *source = &comparison->sources[run];
        const struct call_tree *tree = &source->selection->tree;
        AUTO(free) node_id *counted_until = NEW_ARRAY(node_id, count);
        for (node_id n = 1; n < tree->count; n++) {
            struct candidate *candidate = candidate_of[source_subject(source, n)];
            if (!candidate || n < counted_until[candidate->subject])
                continue;
            counted_until[candidate->subject] = tree->end[n];
            double part =
                (double)selection_total(source->selection, n) * source->scale / candidate->total;
            *map_slot(&candidate->cost_by_caller, source_subject(source, tree->parent[n])) +=
                (uint64_t)(0x1p40 * fmin(part, 1));
        }
    }
}

static double caller_overlap(const struct candidate *a, const struct candidate *b)
{
    double overlap = 0;
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&a->cost_by_caller, &cursor, &entry);) {
        const uint64_t *other = map_find(&b->cost_by_caller, entry.key);
        overlap += other ? (double)MIN(*other, entry.value) / 0x1p40 : 0;
    }
    return overlap;
}

static double name_likeness(const char *a, const char *b)
{
    size_t left = strlen(a), right = strlen(b), most = MIN(left, right), start = 0, end = 0;
    while (start < most && a[start] == b[start])
        start++;
    while (start + end < most && a[left - end - 1] == b[right - end - 1])
        end++;
    return (double)(start + end) / (double)MAX(MAX(left, right), 1);
}

static double cost_likeness(const struct candidate *a, const struct candidate *b)
{
    return fmin(a->total, b->total) / fmax(a->total, b->total);
}

static void offer(struct candidate *candidate, struct candidate *other, double score)
{
    candidate->rivals++;
    candidate->rivals_total += other->total;
    if (score > candidate->best_score) {
        candidate->best = other;
        candidate->best_score = score;
    }
}

/** Whether one went, and of those that came one has all its cost, so that the rest are additions.
 */
static bool keeps_its_cost(const struct candidate *old, const struct candidate *new)
{
    return new->rivals == 1 &&
           fabs(old->total - new->total) < MADE_UP_PART *(old->rivals_total - new->total);
}

/** Where one went and two came, it was split, unless one of them has its very name or cost. */
static bool is_rename(const struct subject *subjects, const struct candidate *old,
                      const struct candidate *new)
{
    double names = name_likeness(subjects[old->subject].name, subjects[new->subject].name);
    if (new->best != old || (old->rivals != new->rivals &&names < 1 && !keeps_its_cost(old, new)))
        return false;
    double costs = cost_likeness(old, new);
    if (old->rivals == 1 || names == 1)
        return names >= SIMILAR_NAME || costs >= PLAUSIBLE_COST;
    return costs >= SIMILAR_COST; // A wrong pair would look like a regression.
}

/** A module's unnamed code is many functions, so no one function can be its other name. */
static bool has_name(const struct subjects *subjects, const struct candidate *candidate)
{
    return subjects->at[candidate->subject].kind != KIND_UNKNOWN;
}

static bool join_pairs(struct comparison *comparison, candidate_list sides[SIDE_COUNT])
{
    const struct subjects *subjects = comparison_subjects(comparison);
    vec_each (old, &sides[SIDE_BASE])
        vec_each (new, &sides[SIDE_NEW])
            if (has_name(subjects, old) == has_name(subjects, new) &&
                caller_overlap(old, new) >= SAME_CALLERS) {
                double names =
                    name_likeness(subjects->at[old->subject].name, subjects->at[new->subject].name);
                double score =
                    (names == 1) + (names >= SIMILAR_NAME ? names : 0) + cost_likeness(old, new);
                offer(old, new, score);
                offer(new, old, score);
            }
    AUTO(free) subject_id *becomes = NEW_ARRAY(subject_id, subjects->count);
    bool found = false;
    vec_each (old, &sides[SIDE_BASE])
        if (old->best && is_rename(subjects->at, old, old->best)) {
            becomes[old->subject] = old->best->subject;
            comparison->functions[old->best->subject].renamed_from = old->subject;
            found = true;
        }
    for (size_t run = 0; found && run < comparison->run_count; run++) {
        subject_id *subject_of = comparison->matching.subject_of[run];
        for (subject_id own = 1; own < comparison->sources[run].selection->subjects.count; own++)
            subject_of[own] = becomes[subject_of[own]] ?: subject_of[own];
    }
    return found;
}

bool comparison_join_renames(struct comparison *comparison)
{
    candidate_list sides[SIDE_COUNT] = { 0 };
    find_candidates(comparison, &comparison->model.design, sides);
    if (sides[SIDE_BASE].count && sides[SIDE_NEW].count)
        read_callers(comparison, sides);
    bool found = join_pairs(comparison, sides);
    for (int side = 0; side < SIDE_COUNT; side++) {
        vec_each (candidate, &sides[side])
            map_deinit(&candidate->cost_by_caller);
        vec_deinit(&sides[side]);
    }
    return found;
}
