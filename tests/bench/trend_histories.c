// Finds the steps in many histories without a server, which would spawn a process for each run.
// Standard input is folded runs, each after a line "@COMMIT", and "@" alone ends a history. For
// each history it prints a line of "COMMIT:VERDICT:FUNCTION,..." for its changes.
#include <stdio.h>

#include "analysis/trend/changes.h"
#include "fireside/base/sink.h"
#include "import/import.h"

typedef VEC(struct trend_run) run_list;

static void require(struct error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        exit(1);
    }
}

static void add_run(run_list *runs, string_list *strings, const char *commit, struct slice folded)
{
    AUTO(profile_release) struct profile *profile = NULL;
    AUTO(selection_release) struct selection *selection = NULL;
    struct import_options options = import_defaults();
    require(import_memory(folded, &options, &profile));
    require(selection_create(profile, &(struct query){ 0 }, &selection));
    struct trend_run run = { .id = "", .name = "", .measured_ms = (int64_t)runs->count };
    vec_push(strings, run_costs_write(selection));
    run_costs_read(slice_of(vec_last(strings)), &run.costs);
    vec_push(strings, mem_strdup(commit));
    run.costs.commit = slice_of(vec_last(strings));
    vec_push(runs, run);
}

static void print_changes(const run_list *runs)
{
    AUTO(series_list_deinit) struct series_list list = { 0 };
    AUTO(trend_changes_deinit) trend_changes changes = { 0 };
    series_list_create(runs->at, runs->count, &list);
    trend_changes_find(list.series.at, &changes);
    vec_each (change, &changes) {
        printf(" %zu:%s:", change->point, verdict_name(change->verdict));
        vec_each (function, &change->functions)
            printf("%s%.*s", function == change->functions.at ? "" : ",",
                   SLICE_ARGS(function->name));
    }
    putchar('\n');
}

int main(void)
{
    AUTO(vec_deinit) run_list runs = { 0 };
    AUTO(string_list_deinit) string_list strings = { 0 };
    AUTO(sink_deinit) struct sink folded = { 0 };
    char line[256], commit[sizeof line] = "";
    while (fgets(line, sizeof line, stdin)) {
        if (*line != '@') {
            sink_text(&folded, line);
            continue;
        }
        if (folded.length)
            add_run(&runs, &strings, commit, sink_contents(&folded));
        folded.length = 0;
        snprintf(commit, sizeof commit, "%.*s", SLICE_ARGS(slice_trim(slice_of(line + 1))));
        if (!*commit) {
            print_changes(&runs);
            runs.count = 0;
            string_list_deinit(&strings);
        }
    }
    return 0;
}
