// A common caller is the nearest caller that both sides have. Under each, what added functions
// gained is set against what removed ones lost. A function of both sides takes part only to make up
// a difference: it was split, or another was merged into it.
#include "analysis/diff/netting.h"

#include <math.h>

#include "fireside/base/map.h"

/** A function's change is put down to its own callees from this much of it up. */
#define CALLEES_PART 0.25
/** A function has absorbed a removed sibling only if it gained this much of what that one lost. */
#define MERGED_PART 0.5

enum { LOSS, GAIN };

/** The change in a function's self cost under one common caller. */
struct entry {
    subject_id caller, function;
    double change;
};

struct account {
    double one_sided[2]; // Of the functions that went, and of those that came.
    double sum[2];       // Of all that take part.
    const struct entry *largest[2];
};

struct netting {
    struct comparison *comparison;
    VEC(struct entry) entries;
    struct account *accounts; // For each subject, as a caller.
};

static bool is_one_sided(const struct comparison *comparison, subject_id subject)
{
    return subject && comparison->functions[subject].presence != PRESENCE_BOTH;
}

static bool may_take_part(const struct comparison *comparison, subject_id subject)
{
    const struct function_change *function = &comparison->functions[subject];
    return !function->moved_with &&
           (is_one_sided(comparison, subject) || function->cost[COST_SELF].verdict);
}

static void collect_entries(struct netting *netting)
{
    const struct comparison *comparison = netting->comparison;
    AUTO(map_deinit) struct map known = { 0 };
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct source *source = &comparison->sources[run];
        const struct call_tree *tree = &source->selection->tree;
        double scale = design_side(&comparison->model.design, run) == SIDE_NEW
                           ? source->scale / comparison->model.shift
                           : -source->scale;
        AUTO(free) subject_id *caller = NEW_ARRAY(subject_id, tree->count);
        for (node_id n = 1; (n = selection_next_weighted(source->selection, n)) < tree->count;
             n++) {
            subject_id above = source_subject(source, tree->parent[n]),
                       function = source_subject(source, n);
            caller[n] = above == function || is_one_sided(comparison, above)
                            ? caller[tree->parent[n]]
                            : above;
            int64_t self = selection_self(source->selection, n);
            if (!self || !may_take_part(comparison, function))
                continue;
            uint64_t *row = map_slot(&known, (uint64_t)caller[n] << 32 | function);
            if (!*row) {
                vec_push(&netting->entries, (struct entry){ caller[n], function, 0 });
                *row = netting->entries.count;
            }
            netting->entries.at[*row - 1].change += scale * (double)self;
        }
    }
}

/** What the one-sided functions under a caller leave for a loss, or for a gain, to make up. */
static double left_for(const struct account *account, int direction)
{
    return account->one_sided[!direction] - account->one_sided[direction];
}

/** Files a function of both sides under itself or its caller, or returns false. */
static bool file_survivor(const struct netting *netting, struct entry *entry)
{
    const struct change *self = &netting->comparison->functions[entry->function].cost[COST_SELF];
    int direction = self->verdict == VERDICT_SLOWER ? GAIN : LOSS;
    if ((entry->change > 0) != direction)
        return false;
    if (left_for(&netting->accounts[entry->function], direction) >=
        CALLEES_PART * fabs(change_amount(self))) {
        entry->caller = entry->function;
        return true;
    }
    double left = left_for(&netting->accounts[entry->caller], direction);
    return left > 0 && (direction == LOSS || entry->change >= MERGED_PART * left);
}

static void balance_accounts(struct netting *netting)
{
    vec_each (entry, &netting->entries)
        if (is_one_sided(netting->comparison, entry->function))
            netting->accounts[entry->caller].one_sided[entry->change > 0] += fabs(entry->change);
    vec_each (entry, &netting->entries) {
        if (!is_one_sided(netting->comparison, entry->function) && !file_survivor(netting, entry))
            entry->change = 0;
        struct account *account = &netting->accounts[entry->caller];
        int direction = entry->change > 0;
        account->sum[direction] += fabs(entry->change);
        if (fabs(entry->change) >
            (account->largest[direction] ? fabs(account->largest[direction]->change) : 0))
            account->largest[direction] = entry;
    }
}

static void settle_self_costs(struct netting *netting)
{
    struct comparison *comparison = netting->comparison;
    AUTO(free) double *largest_part = NEW_ARRAY(double, comparison_subjects(comparison)->count);
    vec_each (entry, &netting->entries) {
        const struct account *account = &netting->accounts[entry->caller];
        int direction = entry->change > 0;
        const struct entry *other = account->largest[!direction];
        if (entry->change == 0 || !other)
            continue;
        double part =
            fabs(entry->change) * fmin(1, account->sum[!direction] / account->sum[direction]);
        struct function_change *function = &comparison->functions[entry->function];
        function->moved[COST_SELF] += part * (direction == GAIN ? comparison->model.shift : 1);
        if (part > largest_part[entry->function]) {
            largest_part[entry->function] = part;
            function->moved_with = other->function;
            function->move = entry->function == entry->caller   ? MOVE_WITH_CALLEE
                             : other->function == entry->caller ? MOVE_WITH_CALLER
                                                                : MOVE_WITH_SIBLING;
        }
    }
}

/** Of a function's self cost on one side, the fractions that the other side lacks, and that moved.
 */
struct fractions {
    double extra, moved;
};

static struct fractions fractions_of(const struct comparison *comparison, subject_id subject,
                                     enum side side)
{
    const struct function_change *function = &comparison->functions[subject];
    const struct change *self = &function->cost[COST_SELF];
    double own = side == SIDE_NEW ? self->new : self->base;
    double other = side == SIDE_NEW ? self->base * comparison->model.shift
                                    : self->new / comparison->model.shift;
    if (own <= other)
        return (struct fractions){ 0 };
    double moved = fmin(function->moved[COST_SELF], own - other);
    return (struct fractions){ (own - other - moved) / own, moved / own };
}

/**
 * The total of a function of both sides moved as far as the self costs below it did. That of a
 * one-sided function moved but for what the self costs below it really changed by.
 */
static void settle_totals_of_run(struct comparison *comparison, size_t run, double *opposite)
{
    const struct source *source = &comparison->sources[run];
    const struct call_tree *tree = &source->selection->tree;
    enum side side = design_side(&comparison->model.design, run);
    AUTO(free) struct fractions *before = NEW_ARRAY(struct fractions, tree->count + (size_t)1);
    for (node_id n = 0; n < tree->count; n++) {
        double self = (double)selection_self(source->selection, n) * source->scale;
        struct fractions part = self > 0 ? fractions_of(comparison, source_subject(source, n), side)
                                         : (struct fractions){ 0 };
        before[n + 1] = (struct fractions){ before[n].extra + self * part.extra,
                                            before[n].moved + self * part.moved };
    }
    AUTO(free) node_id *counted_until = NEW_ARRAY(node_id, comparison_subjects(comparison)->count);
    for (node_id n = 1; n < tree->count; n++) {
        subject_id subject = source_subject(source, n);
        struct function_change *function = &comparison->functions[subject];
        enum verdict verdict = function->cost[COST_TOTAL].verdict;
        if (n < counted_until[subject] || !verdict)
            continue;
        const struct fractions *end = &before[counted_until[subject] = tree->end[n]];
        double total = (double)selection_total(source->selection, n) * source->scale;
        if ((verdict == VERDICT_SLOWER) != (side == SIDE_NEW))
            opposite[subject] += end->moved - before[n].moved;
        else
            function->moved[COST_TOTAL] += is_one_sided(comparison, subject)
                                               ? total - (end->extra - before[n].extra)
                                               : end->moved - before[n].moved;
    }
}

/** Below a caller that holds both ends of a move, what came is made up for by what went. */
static void settle_totals(struct comparison *comparison)
{
    uint32_t count = comparison_subjects(comparison)->count;
    AUTO(free) double *opposite = NEW_ARRAY(double, count);
    for (size_t run = 0; run < comparison->run_count; run++)
        settle_totals_of_run(comparison, run, opposite);
    for (subject_id s = 1; s < count; s++)
        comparison->functions[s].moved[COST_TOTAL] =
            fmax(0, comparison->functions[s].moved[COST_TOTAL] - opposite[s]);
}

void comparison_net_by_caller(struct comparison *comparison)
{
    uint32_t count = comparison_subjects(comparison)->count;
    bool has_changes = false;
    for (subject_id s = 1; s < count; s++)
        has_changes |= comparison->functions[s].cost[COST_SELF].verdict ||
                       comparison->functions[s].cost[COST_TOTAL].verdict;
    if (!has_changes)
        return;
    AUTO(free) struct account *accounts = NEW_ARRAY(struct account, count);
    struct netting netting = { comparison, .accounts = accounts };
    collect_entries(&netting);
    balance_accounts(&netting);
    settle_self_costs(&netting);
    settle_totals(comparison);
    vec_deinit(&netting.entries);
}
