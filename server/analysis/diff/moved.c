// A caller and a callee are linked if the callee's cost under that caller changed, and the caller's
// own changed the other way. A linked group whose changes cancel out has only moved its cost.
#include "analysis/diff/moved.h"

#include <math.h>

#include "fireside/base/map.h"

/** Changes are alike from this ratio up, and cancel out if less than it is left over. */
#define MATERIAL 0.25

struct link {
    subject_id caller, callee;
    double change; // In the callee's self cost directly under the caller.
};

struct move_search {
    struct comparison *comparison;
    VEC(struct link) links;
    subject_id *group; // Union-find: each subject's parent, or 0 at the top of a group.
};

static double self_change(const struct comparison *comparison, subject_id subject)
{
    return change_amount(&comparison->functions[subject].cost[COST_SELF]);
}

static bool is_flagged(const struct comparison *comparison, subject_id subject)
{
    return comparison->functions[subject].cost[COST_SELF].verdict != VERDICT_NOISE;
}

/** Halves the path as it goes, so that chains stay short. */
static subject_id group_of(const struct move_search *search, subject_id subject)
{
    subject_id *above = search->group;
    for (; above[subject]; subject = above[subject])
        if (above[above[subject]])
            above[subject] = above[above[subject]];
    return subject;
}

static void collect_links(struct move_search *search)
{
    const struct comparison *comparison = search->comparison;
    AUTO(map_deinit) struct map known = { 0 };
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct source *source = &comparison->sources[run];
        const struct call_tree *tree = &source->selection->tree;
        double sign = design_side(&comparison->model.design, run) == SIDE_NEW ? 1 : -1;
        for (node_id n = 1; n < tree->count; n++) {
            int64_t self = selection_self(source->selection, n);
            subject_id caller = self ? source_subject(source, tree->parent[n]) : 0;
            subject_id callee = source_subject(source, n);
            if (!caller || caller == callee ||
                !(is_flagged(comparison, caller) || is_flagged(comparison, callee)))
                continue;
            uint64_t *row = map_slot(&known, (uint64_t)caller << 32 | callee);
            if (!*row) {
                vec_push(&search->links, (struct link){ caller, callee, 0 });
                *row = search->links.count;
            }
            search->links.at[*row - 1].change += sign * (double)self * source->scale;
        }
    }
}

static bool joins(const struct comparison *comparison, const struct link *link)
{
    const struct function_change *caller = &comparison->functions[link->caller];
    const struct function_change *callee = &comparison->functions[link->callee];
    // Two levels may be inlined at once, and then both come or go together.
    if (caller->presence != PRESENCE_BOTH && caller->presence == callee->presence)
        return true;
    double above = self_change(comparison, link->caller);
    double below = self_change(comparison, link->callee);
    if (above * below >= 0 || link->change * below <= 0)
        return false;
    // A callee that merely wobbled takes no part; one that is gone or new does, however small.
    bool callee_moved = is_flagged(comparison, link->callee) || callee->presence != PRESENCE_BOTH;
    return callee_moved && fabs(above) >= MATERIAL * fabs(link->change);
}

/** Whether the members' changes add up to noise, and to little beside what moved. */
static bool cancels_out(const struct comparison *comparison, const subject_id *members,
                        size_t count)
{
    AUTO(free) struct reading *sum = NEW_ARRAY(struct reading, comparison->run_count);
    double gained = 0, lost = 0;
    for (size_t i = 0; i < count; i++) {
        const struct change *change = &comparison->functions[members[i]].cost[COST_SELF];
        AUTO(free) struct reading *row = readings_row(&comparison->readings[COST_SELF], members[i]);
        double amount = change->new / comparison->model.shift - change->base;
        *(amount > 0 ? &gained : &lost) += fabs(amount);
        for (size_t run = 0; run < comparison->run_count; run++) {
            sum[run].value += row[run].value;
            sum[run].samples += row[run].samples;
        }
    }
    return fabs(gained - lost) < MATERIAL * fmax(gained, lost) &&
           !change_judge(&comparison->model, sum, comparison->family[COST_SELF]).verdict;
}

static int by_group(const void *a, const void *b, void *search)
{
    return COMPARE(group_of(search, *(const subject_id *)a),
                   group_of(search, *(const subject_id *)b));
}

static int by_size(const void *a, const void *b)
{
    return COMPARE(fabs(((const struct link *)b)->change), fabs(((const struct link *)a)->change));
}

/** Keeps the links that join, largest first, and lists their ends group by group. */
static void form_groups(struct move_search *search, subject_list *members)
{
    AUTO(free) bool *listed = NEW_ARRAY(bool, comparison_subjects(search->comparison)->count);
    size_t kept = 0;
    vec_each (link, &search->links) {
        if (!joins(search->comparison, link))
            continue;
        subject_id ends[] = { link->caller, link->callee };
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            if (!listed[ends[i]])
                vec_push(members, ends[i]);
            listed[ends[i]] = true;
            ends[i] = group_of(search, ends[i]);
        }
        if (ends[0] != ends[1])
            search->group[MAX(ends[0], ends[1])] = MIN(ends[0], ends[1]);
        search->links.at[kept++] = *link;
    }
    search->links.count = kept;
    vec_sort(&search->links, by_size);
    if (members->count)
        qsort_r(members->at, members->count, sizeof *members->at, by_group, search);
}

static void note_move(struct comparison *comparison, subject_id subject, subject_id other,
                      bool other_is_caller)
{
    struct function_change *function = &comparison->functions[subject];
    if (!function->moved_with && is_flagged(comparison, subject)) {
        function->moved_with = other;
        function->move = other_is_caller ? MOVE_WITH_CALLER : MOVE_WITH_CALLEE;
        function->moved[COST_SELF] = fabs(self_change(comparison, subject));
    }
}

void comparison_find_moves(struct comparison *comparison)
{
    uint32_t count = comparison_subjects(comparison)->count;
    subject_id first_flagged = 1;
    while (first_flagged < count && !is_flagged(comparison, first_flagged))
        first_flagged++;
    if (first_flagged == count)
        return;

    AUTO(free) subject_id *group = NEW_ARRAY(subject_id, count);
    struct move_search search = { comparison, .group = group };
    AUTO(vec_deinit) subject_list members = { 0 };
    collect_links(&search);
    form_groups(&search, &members);
    AUTO(free) bool *cancels = NEW_ARRAY(bool, count);
    for (size_t first = 0, end = 0; first < members.count; first = end) {
        while (end < members.count && by_group(&members.at[first], &members.at[end], &search) == 0)
            end++;
        cancels[group_of(&search, members.at[first])] =
            cancels_out(comparison, members.at + first, end - first);
    }
    vec_each (link, &search.links)
        if (cancels[group_of(&search, link->caller)]) {
            note_move(comparison, link->callee, link->caller, true);
            note_move(comparison, link->caller, link->callee, false);
        }
    vec_deinit(&search.links);
}
