#include "cli/merge.h"

#include "analysis/copy.h"
#include "cli/load.h"

const struct flag merge_flags[] = {
    { "merge", 0, NULL, "sum several files, or folders of runs, into one profile" },
    { 0 },
};

typedef VEC(struct selection *) selection_list;

static void selection_list_deinit(selection_list *selections)
{
    vec_each (selection, selections)
        selection_release(*selection);
    vec_deinit(selections);
}
DEFINE_AUTO_IN_PLACE(selection_list, selection_list_deinit)

/** A run that lacks the first one's metric would add nothing to the sum, and say nothing. */
static struct error *add_run(const struct arguments *arguments, const char *path,
                             selection_list *runs)
{
    AUTO(profile_release) struct profile *profile = NULL;
    AUTO(query_deinit) struct query query = { 0 };
    TRY(load_profile(arguments, path, &profile));
    if (runs->count)
        TRY(query_set(&query, "metric",
                      profile_metric_name(runs->at[0]->profile, runs->at[0]->metric)));
    struct selection *selection;
    TRY(error_wrap(selection_create(profile, &query, &selection),
                   "%s cannot be added to the files before it", path));
    vec_push(runs, selection);
    return NULL;
}

struct error *merge_operands(const struct arguments *arguments, struct profile **out)
{
    AUTO(string_list_deinit) string_list paths = { 0 };
    AUTO(selection_list_deinit) selection_list runs = { 0 };
    vec_each (operand, &arguments->operands)
        TRY(load_list_runs(*operand, &paths));
    if (!paths.count)
        return error_new(ERROR_USAGE, "--merge needs files, or a folder of runs");
    vec_each (path, &paths)
        TRY(add_run(arguments, *path, &runs));
    return profile_from_selections(runs.at, runs.count, out);
}
