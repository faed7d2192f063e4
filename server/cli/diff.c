// The diff command: reads both sides' runs, compares them, and prints or draws the result.
#include "cli/diff.h"

#include <math.h>
#include <unistd.h>

#include "analysis/diff/ranges.h"
#include "cli/convert_flags.h"
#include "cli/link.h"
#include "cli/load.h"
#include "cli/open.h"
#include "cli/push.h"
#include "cli/query_flags.h"
#include "cli/serving/serving.h"
#include "cli/terminal.h"
#include "codec/output.h"
#include "export/diff_picture.h"
#include "fireside/base/escape.h"
#include "fireside/profile/header.h"
#include "fireside/profile/rewrite.h"

const struct flag diff_flags[] = {
    { "cost", 0, "self|total",
      "compare each function's own cost, or with its callees (default: self)" },
    { "scale", 0, "absolute|share",
      "'share' compares recordings of different lengths (default: absolute, but share for a "
      "service's ranges)" },
    { "weights", 0, "samples|exact",
      "take the numbers as sample counts, or as exact counts with no sampling noise (default: as "
      "the format says; folded stacks are samples)" },
    { "min-effect", 0, "PERCENT", "count a smaller change in a function as noise (default: 2%)" },
    { "fail-above", 0, "PERCENT",
      "exit with 1 if a measure grew by more than this share of its base, or a function by more "
      "than this share of the base's total" },
    { "fail-on", 0, "LIST",
      "what can fail, of elapsed, cpu, memory and functions, joined by commas (default: "
      "elapsed,cpu,functions); alone, it means --fail-above 0" },
    { "format", 0, "text|markdown|csv|json", "how to print the result (default: text)" },
    { "top", 0, "N", "list at most N functions (default: 20; all in CSV and JSON); 0 lists all" },
    { "limit", 'n', "N", "the same as --top" },
    { "all", 0, NULL, "list every function, those within noise too" },
    { "open", 0, NULL, "then open the diff in a browser" },
    { "push", 0, NULL,
      "upload the runs as 'fireside push --diff' does, and put the link in the result" },
    { 0 },
};

struct error *diff_read_percent(const struct arguments *arguments, const char *name,
                                double *fraction)
{
    double percent = 100 * *fraction;
    bool has_sign;
    TRY(arguments_threshold(arguments, name, &percent, &has_sign));
    *fraction = percent / 100;
    return NULL;
}

static struct error *read_gate(const struct arguments *arguments, struct gate *gate)
{
    const char *list = arguments_text(arguments, "fail-on", NULL);
    gate->is_chosen = list;
    gate->parts = list ? 0 : GATE_DEFAULT;
    gate->limit = list ? 0 : NAN;
    for (struct slice rest = slice_of(list ?: ""); list && (rest.length || !gate->parts);) {
        struct slice name = slice_trim(slice_take_until(&rest, ','));
        size_t bit = 0;
        while (bit < GATE_PART_COUNT && !slice_is(name, gate_part_names[bit]))
            bit++;
        if (bit == GATE_PART_COUNT)
            return error_new(
                ERROR_USAGE,
                "--fail-on takes elapsed, cpu, memory or functions, joined by commas, not '%.*s'",
                SLICE_ARGS(name));
        gate->parts |= 1U << bit;
    }
    return diff_read_percent(arguments, "fail-above", &gate->limit);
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
    };
    TRY(diff_read_percent(arguments, "min-effect", &out->request.min_effect));
    out->gate.kind = out->view.kind;
    TRY(read_gate(arguments, &out->gate));
    if (arguments_has(arguments, "push"))
        TRY(push_check_flags(arguments));
    const char *top = arguments_has(arguments, "top") ? "top" : "limit";
    TRY(arguments_integer(arguments, top, 0, INT32_MAX, &out->view.limit));
    if (arguments_has(arguments, top) && !out->view.limit)
        out->view.limit = INT32_MAX;
    return query_from_arguments(arguments, &out->query);
}

void diff_options_deinit(struct diff_options *options)
{
    query_deinit(&options->query);
    free(options->note);
}

typedef VEC(struct profile *) profile_list;

static void profile_list_deinit(profile_list *profiles)
{
    vec_each (profile, profiles)
        profile_release(*profile);
    vec_deinit(profiles);
}
DEFINE_AUTO_IN_PLACE(profile_list, profile_list_deinit)

static bool has_extension(const char *path, const char *extension)
{
    const char *found = path ? strrchr(path, '.') : NULL;
    return found && strcasecmp(found, extension) == 0;
}

static bool is_html(const char *path)
{
    return has_extension(path, ".html") || has_extension(path, ".htm");
}

static struct error *load_side(const struct arguments *arguments,
                               const struct diff_options *options, const char *path,
                               profile_list *runs)
{
    AUTO(string_list_deinit) string_list files = { 0 };
    TRY(load_list_side(path, &files));
    vec_each (file, &files) {
        struct profile *profile = NULL;
        TRY(options->were_warnings_shown ? load_without_warnings(arguments, *file, &profile)
                                         : load_profile(arguments, *file, &profile));
        // Source and assembly are most of a short run, and only the page shows them.
        TRY(files.count > 1 && !is_html(options->output) ? profile_drop_code(&profile) : NULL);
        vec_push(runs, profile);
    }
    return NULL;
}

static struct error *load_comparison(const struct arguments *arguments,
                                     const struct diff_options *options,
                                     const char *const paths[SIDE_COUNT], struct comparison **out,
                                     struct gate_result *gated)
{
    AUTO(profile_list_deinit) profile_list runs = { 0 };
    struct comparison_request request = options->request;
    TRY(load_side(arguments, options, paths[SIDE_BASE], &runs));
    request.run_counts[SIDE_BASE] = runs.count;
    if (paths[SIDE_NEW])
        TRY(load_side(arguments, options, paths[SIDE_NEW], &runs));
    else if (runs.count == 1 && header_flag(runs.at[0], "two_sided"))
        vec_push(&runs, profile_retain(runs.at[0]));
    else
        return error_new(ERROR_USAGE,
                         "%s is one side only; name a second file or folder to compare it with",
                         paths[SIDE_BASE]);
    request.run_counts[SIDE_NEW] = runs.count - request.run_counts[SIDE_BASE];
    request.runs = runs.at;
    request.by_share |=
        !arguments_has(arguments, "scale") && ranges_need_scaling(runs.at, runs.count);
    request.query = &options->query;
    TRY(comparison_create(&request, out));
    if ((*out)->notices.count)
        return error_new(ERROR_USAGE, "%s", (*out)->notices.at[0]);
    if (options->note)
        vec_push(&(*out)->caveats, mem_strdup(options->note));
    return isnan(options->gate.limit) ? NULL : gate_check(&options->gate, *out, &request, gated);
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
            : diff_write_html(comparison, &options->view, &layout, output_sink(output)));
    return output_finish(output);
}

static struct error *write_results(const struct arguments *arguments,
                                   const struct comparison *comparison,
                                   const struct diff_options *options)
{
    const char *path = options->output;
    if (has_extension(path, ".svg") || is_html(path)) {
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

static void add_parameter(struct sink *link, const char *key, const char *value)
{
    sink_printf(link, "%c%s=", link->length ? '&' : '?', key);
    escape_url(link, value);
}

/** What opens the page on the same comparison that was printed. The caller frees it. */
static char *page_query(const struct arguments *arguments, const struct diff_options *options,
                        bool by_share)
{
    static const char *const shared[] = { "cost", "weights" };
    struct sink link = { 0 };
    vec_each (given, &arguments->flags) {
        bool is_shared = query_has_key(given->flag->name);
        for (size_t i = 0; i < COUNT_OF(shared); i++)
            is_shared |= strcmp(given->flag->name, shared[i]) == 0;
        if (is_shared)
            add_parameter(&link, given->flag->name, given->value);
    }
    if (by_share)
        add_parameter(&link, "scale", "share");
    AUTO(free) char *effect = mem_format("%g", 100 * options->request.min_effect);
    if (options->request.min_effect != DEFAULT_MIN_EFFECT)
        add_parameter(&link, "effect", effect);
    vec_each (transform, &options->query.transforms) {
        AUTO(free) char *step = mem_format("%s%s%s", transform_names[transform->kind],
                                           *transform->target ? ":" : "", transform->target);
        add_parameter(&link, "t", step);
    }
    return sink_take_string(&link);
}

struct error *diff_paths(const struct arguments *arguments, const struct diff_options *options,
                         const char *const paths[SIDE_COUNT], int *status)
{
    AUTO(comparison_release) struct comparison *comparison = NULL;
    AUTO(gate_result_deinit) struct gate_result gated = { 0 };
    TRY(load_comparison(arguments, options, paths, &comparison, &gated));
    const char *both[] = { paths[SIDE_BASE], paths[SIDE_NEW] ?: paths[SIDE_BASE] };
    AUTO(free) char *query = page_query(arguments, options, comparison->model.design.by_share);
    AUTO(free) char *pushed = NULL;
    // A server that is away must not cost the result.
    AUTO(error_free) struct error *unpushed =
        arguments_has(arguments, "push") ? push_diff(arguments, both, &pushed) : NULL;
    AUTO(free) char *link = pushed ? mem_format("%s%s", pushed, query) : NULL;
    struct diff_options shown = *options;
    shown.view.link = link;
    shown.view.failures = gated.failures;
    TRY(write_results(arguments, comparison, &shown));
    comparison_release(TAKE(comparison));
    vec_each (warning, &gated.warnings)
        terminal_warn("%s", *warning);
    vec_each (failure, &gated.failures)
        terminal_say("%s", *failure);
    if (arguments_has(arguments, "open"))
        TRY(open_diff(arguments, both[SIDE_BASE], both[SIDE_NEW], query));
    *status = gated.failures.count ? EXIT_REGRESSION : 0;
    return TAKE(unpushed);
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
    AUTO(string_list_deinit) string_list sides = { 0 };
    char *const *operands = arguments->operands.at;
    if (count == 1 && link_split_diff(operands[0], &sides)) {
        operands = sides.at;
        count = sides.count;
    }
    const char *paths[] = { operands[0], operands[1] };
    size_t piped = (strcmp(paths[0], "-") == 0) + (paths[1] && strcmp(paths[1], "-") == 0);
    if (piped == 2 ||
        (piped && (arguments_has(arguments, "open") || arguments_has(arguments, "push"))))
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
        "function gets the verdict slower, faster or noise, and so do elapsed time, CPU time, peak "
        "memory and regions, where the runs have them. Several "
        "runs a side show how much the numbers move by themselves, so far smaller changes can be "
        "found; 'fireside compare' and 'fireside record --runs' make them. A two-column file from "
        "difffolded.pl is both sides by itself.\n"
        "The exit status is 0, or 1 if --fail-above is exceeded, or 2 for an error.",
    .examples = "fireside diff before.json after.json\n"
                "fireside diff runs/main runs/branch --format markdown --fail-above 1%\n"
                "fireside diff short.folded long.folded --scale share -o diff.svg",
    .flags = { output_flags, diff_flags, query_flags, picture_flags, open_flags, server_flags,
               token_flags, import_flags },
    .run = run_diff,
};
