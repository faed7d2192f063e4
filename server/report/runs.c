#include "report/runs.h"

#include "analysis/amount.h"
#include "analysis/copy.h"

void runs_deinit(struct runs *runs)
{
    vec_each (selection, &runs->each)
        selection_release(*selection);
    vec_each (group_of, &runs->grouped)
        free(*group_of);
    vec_deinit(&runs->grouped);
    vec_deinit(&runs->each);
    free(runs->sources);
    string_list_deinit(&runs->paths);
    matching_deinit(&runs->matching);
    subjects_deinit(&runs->groups);
}

static struct error *merge_runs(struct runs *runs, const struct query *query)
{
    AUTO(profile_release) struct profile *sum = NULL;
    TRY(profile_from_selections(runs->each.at, runs->each.count, &sum));
    struct selection *selection;
    TRY(selection_create(sum, &(struct query){ .metric = query->metric }, &selection));
    while (runs->each.count)
        selection_release(vec_pop(&runs->each));
    vec_push(&runs->each, selection);
    return NULL;
}

struct error *runs_finish(struct runs *runs, const struct query *query, bool merge)
{
    if (merge && runs->each.count > 1)
        TRY(merge_runs(runs, query));
    runs->sources = NEW_ARRAY(struct source, runs->each.count);
    for (size_t run = 0; run < runs->each.count; run++) {
        const struct selection *selection = runs->each.at[run];
        double unit = amount_value(&selection->profile->metrics[selection->metric], 1);
        runs->sources[run] = (struct source){ .selection = selection, .scale = unit };
    }
    runs->subjects = &runs->each.at[0]->subjects;
    if (runs->each.count > 1) {
        matching_create(runs->sources, runs->each.count, 0, &runs->matching);
        runs->subjects = &runs->matching.subjects;
    }
    return NULL;
}

void runs_group(struct runs *runs, enum grouping grouping)
{
    AUTO(free) subject_id *group_of = subjects_group(runs->subjects, grouping, &runs->groups);
    for (struct source *source = runs->sources; source < runs->sources + runs->each.count;
         source++) {
        uint32_t count = source->selection->subjects.count;
        subject_id *subject_of = NEW_ARRAY(subject_id, count);
        for (subject_id id = 0; id < count; id++)
            subject_of[id] = group_of[source->subject_of ? source->subject_of[id] : id];
        vec_push(&runs->grouped, subject_of);
        source->subject_of = subject_of;
    }
    runs->subjects = &runs->groups;
}
