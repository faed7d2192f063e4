#include "report/runs.h"

#include "analysis/amount.h"
#include "analysis/copy.h"
#include "cli/load.h"
#include "cli/query_flags.h"
#include "cli/terminal.h"
#include "fireside/base/map.h"

void runs_deinit(struct runs *runs)
{
    for (size_t i = 0; i < runs->each.count; i++) {
        if (runs->sources)
            free((void *)runs->sources[i].subject_of);
        selection_release(runs->each.at[i]);
    }
    vec_deinit(&runs->each);
    free(runs->sources);
    string_list_deinit(&runs->paths);
    subjects_deinit(&runs->matched);
    subjects_deinit(&runs->groups);
}

static struct error *check_same_unit(const struct selection *first, const struct selection *other)
{
    const char *unit = profile_metric_unit(first->profile, first->metric);
    const char *other_unit = profile_metric_unit(other->profile, other->metric);
    if (strcmp(unit, other_unit) == 0)
        return NULL;
    return error_new(ERROR_USAGE, "its metric is in %s, and the first file's in %s", other_unit,
                     unit);
}

/** One run of many may lack a function or a thread, so that is a warning for now. */
static struct error *add_run(struct runs *runs, const struct profile *profile, const char *path,
                             struct query *query)
{
    struct selection *selection;
    TRY(selection_create(profile, query, &selection));
    vec_push(&runs->each, selection);
    TRY(check_same_unit(runs->each.at[0], selection));
    vec_each (notice, &selection->notices)
        terminal_warn("%s: %s", path, *notice);
    if (selection->idle_hidden)
        terminal_say("%s: %s of it was idle, and is hidden", path,
                     format_share(selection->idle_hidden, selection->unfiltered_total).text);
    // The first file decides the metric for the rest.
    return query_set(query, "metric", profile_metric_name(profile, selection->metric));
}

static struct error *load_each(struct runs *runs, const struct arguments *arguments,
                               struct query *query)
{
    bool any_has_all_names = false;
    vec_each (path, &runs->paths) {
        AUTO(profile_release) struct profile *profile = NULL;
        TRY(load_profile(arguments, *path, &profile));
        if (runs->paths.count > 1) {
            TRY(error_wrap(add_run(runs, profile, *path, query), "%s", *path));
        } else {
            struct selection *selection;
            TRY(select_for_command(profile, query, &selection));
            vec_push(&runs->each, selection);
        }
        any_has_all_names |= !vec_last(&runs->each)->notices.count;
    }
    if (!any_has_all_names)
        return error_new(ERROR_NOT_FOUND, "none of the files has all that the flags name");
    return NULL;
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

static uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

/** The names that mean more than one function in some run. */
static void find_shared_names(const struct runs *runs, struct map *names)
{
    vec_each (selection, &runs->each)
        for (subject_id id = 1; id < (*selection)->subjects.count; id++)
            if ((*selection)->subjects.place_detail[id])
                map_slot(names, hash_text((*selection)->subjects.at[id].name));
}

/** A name is enough where it can be, since two builds may give their binaries different names. */
static uint64_t identity_of(const struct subject *subject, const struct map *shared_names)
{
    uint64_t identity = hash_text(subject->name);
    if (!map_find(shared_names, identity))
        return identity;
    identity = hash_combine(identity, hash_text(path_basename(subject->module)));
    return hash_combine(identity, hash_text(path_basename(subject->file)));
}

static void match_functions(struct runs *runs)
{
    AUTO(map_deinit) struct map shared_names = { 0 };
    AUTO(map_deinit) struct map known = { 0 };
    find_shared_names(runs, &shared_names);
    VEC(struct subject) matched = { 0 };
    vec_push(&matched, runs->each.at[0]->subjects.at[0]);
    for (size_t run = 0; run < runs->each.count; run++) {
        const struct subjects *subjects = &runs->each.at[run]->subjects;
        subject_id *subject_of = NEW_ARRAY(subject_id, subjects->count);
        for (subject_id id = 1; id < subjects->count; id++) {
            uint64_t *slot = map_slot(&known, identity_of(&subjects->at[id], &shared_names));
            if (!*slot) {
                *slot = matched.count;
                vec_push(&matched, subjects->at[id]);
            }
            subject_of[id] = (subject_id)*slot;
        }
        runs->sources[run].subject_of = subject_of;
    }
    subjects_finish(&runs->matched, matched.at, (uint32_t)matched.count);
    runs->subjects = &runs->matched;
}

struct error *runs_load(struct runs *runs, const struct arguments *arguments, struct query *query,
                        bool merge)
{
    vec_each (operand, &arguments->operands)
        TRY(load_list_runs(*operand, &runs->paths));
    TRY(load_each(runs, arguments, query));
    if (merge && runs->each.count > 1)
        TRY(merge_runs(runs, query));
    runs->sources = NEW_ARRAY(struct source, runs->each.count);
    for (size_t run = 0; run < runs->each.count; run++) {
        const struct selection *selection = runs->each.at[run];
        double unit = amount_value(&selection->profile->metrics[selection->metric], 1);
        runs->sources[run] = (struct source){ .selection = selection, .scale = unit };
    }
    runs->subjects = &runs->each.at[0]->subjects;
    if (runs->each.count > 1)
        match_functions(runs);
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
        free((void *)source->subject_of);
        source->subject_of = subject_of;
    }
    runs->subjects = &runs->groups;
}
