// fireside report: a profile as tables, for a terminal, a spreadsheet or a script.
#include "report/report.h"

#include <unistd.h>

#include "analysis/amount.h"
#include "cli/convert_flags.h"
#include "cli/load.h"
#include "cli/query_flags.h"
#include "cli/terminal.h"
#include "codec/output.h"

#define TERMINAL_MIN_SHARE 0.5

static const struct view {
    const char *name;
    struct error *(*write)(struct report *report);
    const char *flags; // Those of `view_flags` that it takes.
    bool sums_runs;    // It has no column for each file.
} views[] = {
    { "flat", report_flat, "sort group cost", false },
    { "tree", report_tree, "invert depth min-share group cost", false },
    { "callers", report_callers, "function cost", false },
    { "lines", report_lines, "function", true },
    { "stacks", report_stacks, "", true },
    { "syscalls", report_syscalls, "", true },
    { "regions", report_regions, "", true },
    { "locks", report_locks, "", true },
    { "processes", report_processes, "", true },
    { "threads", report_threads, "", true },
    { "branches", report_branches, "function", true },
};

static const struct flag report_flags[] = {
    { "view", 0, "flat|tree|callers|lines|stacks|syscalls|regions|locks|processes|threads|branches",
      "what to show (default flat)" },
    { "format", 0, "text|csv|json|markdown", "how to write it (default text)" },
    { "output", 'o', "FILE", "where to write (default: standard output)" },
    { "top", 0, "N", "show only the first N rows; 0 shows all, even on a terminal" },
    { "merge", 0, NULL, "sum several files, instead of giving each a column" },
    { 0 },
};

static const struct flag view_flags[] = {
    { "function", 0, "NAME",
      "callers, lines, branches: the function, by name or regular expression" },
    { "invert", 0, NULL, "tree: start at the functions that samples end in, callers below" },
    { "depth", 0, "N", "tree: show at most N levels" },
    { "min-share", 0, "PERCENT", "tree: hide smaller branches (default 0.5 on a terminal)" },
    { "sort", 0, "self|total|calls|name", "flat: the order of the rows (default self)" },
    { "group", 0, "function|file|module", "flat, tree: what a row stands for (default function)" },
    { "cost", 0, "self|total", "with several files: what their columns hold" },
    FLAGS_UNDER("For some views"),
};

static bool takes_flag(const struct view *view, const char *name)
{
    for (struct slice rest = slice_of(view->flags); rest.length;)
        if (slice_is(slice_take_word(&rest), name))
            return true;
    return false;
}

/** A flag that was given and that the view has no use for, or null. */
static const char *stray_flag(const struct view *view, const struct arguments *arguments)
{
    for (const struct flag *flag = view_flags; flag->name; flag++)
        if (arguments_has(arguments, flag->name) && !takes_flag(view, flag->name))
            return flag->name;
    return NULL;
}

/** Without --view, the first that takes the flags given: --invert alone means the tree. */
static struct error *choose_view(const struct arguments *arguments, const struct view **out)
{
    const char *name = arguments_text(arguments, "view", NULL);
    *out = views;
    for (const struct view *view = views; view < views + COUNT_OF(views); view++)
        if (name ? strcmp(view->name, name) == 0 : !stray_flag(view, arguments)) {
            *out = view;
            break;
        }
    const char *stray = stray_flag(*out, arguments);
    if (!stray)
        return NULL;
    const struct view *other = views;
    while (!takes_flag(other, stray))
        other++;
    return error_new(ERROR_USAGE, "the %s view has no use for --%s; try --view %s", (*out)->name,
                     stray, other->name);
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
    vec_each (operand, &arguments->operands)
        TRY(load_list_runs(*operand, &runs->paths));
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
        return error_new(
            ERROR_NOT_FOUND,
            "every file lacks something that the filters name; see the warnings above");
    return NULL;
}

static struct error *read_view_flags(const struct arguments *arguments, struct report *report)
{
    report->function = arguments_text(arguments, "function", NULL);
    report->group = arguments_text(arguments, "group", "function");
    report->order = report->compares_total ? ROWS_BY_TOTAL : ROWS_BY_SELF;
    for (enum row_order order = 0; order < ROW_ORDER_COUNT; order++)
        if (arguments_is(arguments, "sort", row_order_names[order]))
            report->order = order;
    int64_t depth = 0;
    TRY(arguments_integer(arguments, "top", 0, INT32_MAX, &report->top));
    TRY(arguments_integer(arguments, "depth", 1, INT32_MAX, &depth));
    double min_share = report->width && report->top < 0 ? TERMINAL_MIN_SHARE : 0;
    bool is_percent;
    TRY(arguments_threshold(arguments, "min-share", &min_share, &is_percent));
    report->tree = (struct graph_request){
        .inverted = arguments_has(arguments, "invert"),
        .min_width = min_share / 100,
        .max_depth = (uint32_t)depth,
        .max_boxes = report->top > 0 ? (uint32_t)report->top + 1 : 0, // The root is no row.
    };
    return NULL;
}

static void report_deinit(struct report *report)
{
    runs_deinit(&report->runs);
    query_deinit(&report->query);
}
DEFINE_AUTO_IN_PLACE(struct report, report_deinit)

static struct error *run_report(const struct arguments *arguments, int *status)
{
    (void)status;
    if (!arguments->operands.count)
        return error_new(ERROR_USAGE, "report needs a file, as in 'fireside report fireside.json'");
    const struct view *view;
    TRY(choose_view(arguments, &view));
    AUTO(report_deinit) struct report report = {
        .format = text_format_named(arguments_text(arguments, "format", "text")),
        .top = -1,
        .compares_total = arguments_is(arguments, "cost", "total") ||
                          (view->write != report_flat && !arguments_has(arguments, "cost")),
    };
    const char *path = arguments_text(arguments, "output", "-");
    if (report.format == FORMAT_TEXT && strcmp(path, "-") == 0) {
        report.width = terminal_width(STDOUT_FILENO);
        report.has_colour = terminal_has_colour(STDOUT_FILENO);
    }
    TRY(read_view_flags(arguments, &report));
    TRY(query_from_arguments(arguments, &report.query));
    AUTO(output_destroy) struct output *output = NULL;
    TRY(output_open(path, &output));
    report.out = output_sink(output);

    TRY(load_each(&report.runs, arguments, &report.query));
    TRY(runs_finish(&report.runs, &report.query,
                    view->sums_runs || arguments_has(arguments, "merge")));
    if (arguments_is(arguments, "group", "file"))
        runs_group(&report.runs, GROUP_BY_FILE);
    if (arguments_is(arguments, "group", "module"))
        runs_group(&report.runs, GROUP_BY_MODULE);
    TRY(view->write(&report));
    report_end(&report);
    return output_finish(output);
}

const struct command report_command = {
    .name = "report",
    .summary = "print where the time went, as a table",
    .operands = "FILE...",
    .description =
        "Reads profiles in any supported format. The flat view lists functions by their own cost, "
        "tree shows who calls what, and callers shows both sides of one function. Lines shows cost "
        "beside source and assembly, and stacks shows the most common whole stacks. Syscalls and "
        "regions give the count and duration of each. Locks ranks locks, with who held them and "
        "who waited. Processes and threads say who ran, and what "
        "each cost. Branches ranks the jumps, calls and returns that were taken.\n\n"
        "Several files, or a folder of runs, give a column for each, with their mean and spread. "
        "Text fits the terminal, and is never cut in a pipe.",
    .examples = "fireside report fireside.json\n"
                "fireside report fireside.json --view tree --invert --no-idle\n"
                "fireside report fireside.json --view callers --function malloc\n"
                "fireside report fireside.json --view lines --function parse_line\n"
                "fireside report callgrind.out.* --format csv > runs.csv",
    .flags = { report_flags, view_flags, query_flags, import_flags },
    .run = run_report,
};
