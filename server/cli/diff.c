// The diff command: reads both sides' runs, compares them, and prints or draws the result.
#include "cli/diff.h"

#include <math.h>
#include <unistd.h>

#include "cli/convert_flags.h"
#include "cli/load.h"
#include "cli/open.h"
#include "cli/query_flags.h"
#include "cli/terminal.h"
#include "codec/output.h"
#include "export/diff_picture.h"
#include "fireside/base/escape.h"
#include "fireside/profile/header.h"

const struct flag diff_flags[] = {
    { "cost", 0, "self|total",
      "compare each function's own cost, or with its callees (default: self)" },
    { "scale", 0, "absolute|share",
      "'share' compares recordings of different lengths (default: absolute)" },
    { "weights", 0, "samples|exact",
      "take the numbers as sample counts, or as exact counts with no sampling noise (default: as "
      "the format says; folded stacks are samples)" },
    { "min-effect", 0, "PERCENT", "count a smaller change in a function as noise (default: 2%)" },
    { "fail-above", 0, "PERCENT",
      "exit with 1 if a function or the whole run is slower by more than this share of the base's "
      "total" },
    { "format", 0, "text|markdown|csv|json", "how to print the result (default: text)" },
    { "limit", 'n', "N", "list at most this many functions (default: 20; all in CSV and JSON)" },
    { "all", 0, NULL, "list every function, those within noise too" },
    { "open", 0, NULL, "then open the diff in a browser" },
    { 0 },
};

static struct error *read_percent(const struct arguments *arguments, const char *name,
                                  double *fraction)
{
    double percent = 100 * *fraction;
    bool has_sign;
    TRY(arguments_threshold(arguments, name, &percent, &has_sign));
    *fraction = percent / 100;
    return NULL;
}

struct error *diff_options_read(const struct arguments *arguments, struct diff_options *out)
{
    *out = (struct diff_options){
        .request.by_share = arguments_is(arguments, "scale", "share"),
        .request.weights = arguments_is(arguments, "weights", "exact")     ? WEIGHTS_EXACT
                           : arguments_is(arguments, "weights", "samples") ? WEIGHTS_SAMPLES
                                                                           : WEIGHTS_AS_DECLARED,
        .request.min_effect = DEFAULT_MIN_EFFECT,
        .view.kind = arguments_is(arguments, "cost", "total") ? COST_TOTAL : COST_SELF,
        .view.format = text_format_named(arguments_text(arguments, "format", "text")),
        .view.lists_noise = arguments_has(arguments, "all"),
        .fail_above = NAN,

    };
    TRY(read_percent(arguments, "min-effect", &out->request.min_effect));
    TRY(read_percent(arguments, "fail-above", &out->fail_above));
    TRY(arguments_integer(arguments, "limit", 1, INT32_MAX, &out->view.limit));
    return query_from_arguments(arguments, &out->query);
}

void diff_options_deinit(struct diff_options *options)
{
    query_deinit(&options->query);
}

typedef VEC(struct profile *) profile_list;

static void profile_list_deinit(profile_list *profiles)
{
    vec_each (profile, profiles)
        profile_release(*profile);
    vec_deinit(profiles);
}
DEFINE_AUTO_IN_PLACE(profile_list, profile_list_deinit)

static struct error *load_side(const struct arguments *arguments, const char *path,
                               profile_list *runs)
{
    AUTO(string_list_deinit) string_list files = { 0 };
    TRY(load_list_runs(path, &files));
    vec_each (file, &files) {
        struct profile *profile = NULL;
        TRY(load_profile(arguments, *file, &profile));
        vec_push(runs, profile);
    }
    return NULL;
}

static struct error *load_comparison(const struct arguments *arguments,
                                     const struct diff_options *options,
                                     const char *const paths[SIDE_COUNT], struct comparison **out)
{
    AUTO(profile_list_deinit) profile_list runs = { 0 };
    struct comparison_request request = options->request;
    TRY(load_side(arguments, paths[SIDE_BASE], &runs));
    request.run_counts[SIDE_BASE] = runs.count;
    if (paths[SIDE_NEW])
        TRY(load_side(arguments, paths[SIDE_NEW], &runs));
    else if (runs.count == 1 && header_flag(runs.at[0], "two_sided"))
        vec_push(&runs, profile_retain(runs.at[0]));
    else
        return error_new(ERROR_USAGE,
                         "%s is one side only; name a second file or folder to compare it with",
                         paths[SIDE_BASE]);
    request.run_counts[SIDE_NEW] = runs.count - request.run_counts[SIDE_BASE];
    request.runs = runs.at;
    request.query = &options->query;
    TRY(comparison_create(&request, out));
    return (*out)->notices.count ? error_new(ERROR_USAGE, "%s", (*out)->notices.at[0]) : NULL;
}

static bool has_extension(const char *path, const char *extension)
{
    const char *found = path ? strrchr(path, '.') : NULL;
    return found && strcasecmp(found, extension) == 0;
}

static struct error *write_picture(const struct arguments *arguments,
                                   const struct comparison *comparison,
                                   const struct diff_options *options)
{
    struct export_options layout;
    TRY(picture_options(arguments, &layout));
    AUTO(output_destroy) struct output *output = NULL;
    TRY(output_open(options->output, &output));
    TRY(has_extension(options->output, ".svg")
            ? diff_write_svg(comparison, &options->view, layout, output_sink(output))
            : diff_write_html(comparison, &options->view, output_sink(output)));
    return output_finish(output);
}

static struct error *write_results(const struct arguments *arguments,
                                   const struct comparison *comparison,
                                   const struct diff_options *options)
{
    const char *path = options->output;
    if (has_extension(path, ".svg") || has_extension(path, ".html") ||
        has_extension(path, ".htm")) {
        TRY(write_picture(arguments, comparison, options));
        path = NULL;
    }
    AUTO(output_destroy) struct output *output = NULL;
    TRY(output_open(path, &output));
    struct diff_view view = options->view;
    if (view.format == FORMAT_TEXT && !path) {
        view.width = terminal_width(STDOUT_FILENO);
        view.has_colour = terminal_has_colour(STDOUT_FILENO);
    }
    AUTO(string_list_deinit) string_list asides = { 0 };
    diff_write_report(comparison, &view, output_sink(output), &asides);
    vec_each (aside, &asides)
        terminal_say("%s", *aside);
    return output_finish(output);
}

/** Says what is slower by more than --fail-above allows, if anything is. */
static bool exceeds_limit(const struct comparison *comparison, const struct diff_options *options)
{
    if (isnan(options->fail_above))
        return false;
    if (!design_knows_noise(&comparison->model.design))
        terminal_warn("--fail-above cannot fail while the noise is unknown; give several runs");
    subject_id worst = 0;
    double worst_amount = 0, base = comparison->whole.base;
    for (subject_id s = 0; s < comparison_subjects(comparison)->count; s++) {
        enum cost_kind kind = s ? options->view.kind : COST_TOTAL;
        double amount = change_amount(&comparison->functions[s].cost[kind]);
        // A function is named in preference to the whole run.
        if (comparison_net_verdict(comparison, s, kind) == VERDICT_SLOWER &&
            amount > options->fail_above * base && (!worst || amount > worst_amount)) {
            worst = s;
            worst_amount = amount;
        }
    }
    if (worst_amount > 0)
        terminal_say("%s is slower by %s, which is more than %g%% of the base's total of %s",
                     worst ? comparison_subjects(comparison)->at[worst].name : "the whole run",
                     diff_metric_format(&comparison->metric, worst_amount, false).text,
                     100 * options->fail_above,
                     diff_metric_format(&comparison->metric, base, false).text);
    return worst_amount > 0;
}

static void add_parameter(struct sink *link, const char *key, const char *value)
{
    sink_printf(link, "%c%s=", link->length ? '&' : '?', key);
    escape_url(link, value);
}

/** The page opens on the same comparison that was printed. */
static struct error *open_page(const struct arguments *arguments,
                               const struct diff_options *options,
                               const char *const paths[SIDE_COUNT])
{
    static const char *const shared[] = { "cost", "scale", "weights" };
    struct sink link = { 0 };
    vec_each (given, &arguments->flags) {
        bool is_shared = query_has_key(given->flag->name);
        for (size_t i = 0; i < COUNT_OF(shared); i++)
            is_shared |= strcmp(given->flag->name, shared[i]) == 0;
        if (is_shared)
            add_parameter(&link, given->flag->name, given->value);
    }
    AUTO(free) char *effect = mem_format("%g", 100 * options->request.min_effect);
    if (arguments_has(arguments, "min-effect"))
        add_parameter(&link, "effect", effect);
    vec_each (transform, &options->query.transforms) {
        AUTO(free) char *step = mem_format("%s%s%s", transform_names[transform->kind],
                                           *transform->target ? ":" : "", transform->target);
        add_parameter(&link, "t", step);
    }
    AUTO(free) char *query = sink_take_string(&link);
    return open_diff(arguments, paths[SIDE_BASE], paths[SIDE_NEW] ?: paths[SIDE_BASE], query);
}

struct error *diff_paths(const struct arguments *arguments, const struct diff_options *options,
                         const char *const paths[SIDE_COUNT], int *status)
{
    AUTO(comparison_release) struct comparison *comparison = NULL;
    TRY(load_comparison(arguments, options, paths, &comparison));
    TRY(write_results(arguments, comparison, options));
    bool fails = exceeds_limit(comparison, options);
    comparison_release(TAKE(comparison));
    if (arguments_has(arguments, "open"))
        TRY(open_page(arguments, options, paths));
    *status = fails ? EXIT_REGRESSION : 0;
    return NULL;
}

static enum text_format format_for_path(const char *path)
{
    return has_extension(path, ".md")     ? FORMAT_MARKDOWN
           : has_extension(path, ".csv")  ? FORMAT_CSV
           : has_extension(path, ".json") ? FORMAT_JSON
                                          : FORMAT_TEXT;
}

static struct error *run_diff(const struct arguments *arguments, int *status)
{
    size_t count = arguments->operands.count;
    if (count < 1 || count > 2)
        return error_new(ERROR_USAGE, "diff takes BASE and NEW, each a file or a folder of runs%s",
                         count ? "; put each side's runs in a folder" : "");
    const char *paths[] = { arguments->operands.at[0], arguments->operands.at[1] };
    size_t piped = (strcmp(paths[0], "-") == 0) + (paths[1] && strcmp(paths[1], "-") == 0);
    if (piped == 2 || (piped && arguments_has(arguments, "open")))
        return error_new(ERROR_USAGE, "standard input can be read only once; save it to a file");

    AUTO(diff_options_deinit) struct diff_options options = { 0 };
    TRY(diff_options_read(arguments, &options));
    options.output = arguments_text(arguments, "output", NULL);
    if (!arguments_has(arguments, "format"))
        options.view.format = format_for_path(options.output);
    for (int side = 0; side < SIDE_COUNT; side++)
        options.view.names[side] = count == 1 ? (side ? "the second column" : "the first column")
                                   : strcmp(paths[side], "-") == 0 ? "standard input"
                                                                   : paths[side];
    return diff_paths(arguments, &options, paths, status);
}

static const struct flag output_flags[] = {
    { "output", 'o', "FILE",
      "write the differential flame graph to FILE.svg or FILE.html, or the result to any other "
      "file" },
    { 0 },
};

const struct command diff_command = {
    .name = "diff",
    .summary = "tell what changed between two profiles, and what is only noise",
    .operands = "BASE NEW",
    .description =
        "BASE and NEW are each a profile in any supported format, or a folder of runs. Each "
        "function gets the verdict slower, faster or noise, and so does the whole run. Several "
        "runs a side show how much the numbers move by themselves, so far smaller changes can be "
        "found; 'fireside compare' and 'fireside record --runs' make them. A two-column file from "
        "difffolded.pl is both sides by itself.\n"
        "The exit status is 0, or 1 if --fail-above is exceeded, or 2 for an error.",
    .examples = "fireside diff before.json after.json\n"
                "fireside diff runs/main runs/branch --format markdown --fail-above 1%\n"
                "fireside diff short.folded long.folded --scale share -o diff.svg",
    .flags = { diff_flags, output_flags, query_flags, picture_flags, open_flags, import_flags },
    .run = run_diff,
};
