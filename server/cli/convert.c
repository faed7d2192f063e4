// fireside convert: any profile that we read, in any format that we write.
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/amount.h"
#include "analysis/scope.h"
#include "analysis/views/call_diagram.h"
#include "analysis/views/path_tree.h"
#include "cli/convert_flags.h"
#include "cli/flame_flags.h"
#include "cli/load.h"
#include "cli/merge.h"
#include "cli/query_flags.h"
#include "cli/terminal.h"
#include "codec/output.h"
#include "export/redact.h"
#include "export/rewrite.h"
#include "fireside/base/units.h"
#include "fireside/profile/header.h"

#define FORMATS "json|folded|svg|html|pprof|speedscope|callgrind|sample|dot"

static const struct flag convert_flags[] = {
    { "to", 0, FORMATS, "the format to write (default: what the name given to -o suggests)" },
    { "output", 'o', "FILE", "where to write (default: standard output); .gz and .zst compress" },
    { "top", 0, "N", "keep only the N heaviest stacks" },
    { "nodes", 0, "N", "how many functions a dot call graph has at most (default 40)" },
    { "by-thread", 0, NULL,
      "start each stack with its thread's name, as the stackcollapse scripts do" },
    { "redact", 0, NULL, "strip source, assembly, arguments, host and user names and home paths" },
    { 0 },
};

static struct error *choose_exporter(const struct arguments *arguments, const char *path,
                                     const struct exporter **out)
{
    const char *name = arguments_text(arguments, "to", NULL);
    *out = name ? exporter_find(name) : exporter_for_path(path);
    bool to_stdout = strcmp(path, "-") == 0;
    if (!*out && to_stdout)
        return error_new(ERROR_USAGE, "convert needs a format: add --to " FORMATS);
    if (!*out)
        return error_new(ERROR_USAGE, "the name %s suggests no format: add --to " FORMATS, path);
    if ((*out)->is_binary && to_stdout && isatty(STDOUT_FILENO))
        return error_new(ERROR_USAGE, "%s is not text; add -o FILE, or pipe it", (*out)->name);
    return NULL;
}

static struct error *check_operands(const struct arguments *arguments)
{
    if (!arguments->operands.count)
        return error_new(ERROR_USAGE, "convert needs a file, or - for standard input");
    if (arguments_has(arguments, "merge"))
        return NULL;
    const char *first = arguments->operands.at[0], *second = arguments->operands.at[1];
    if (arguments->operands.count == 2 && !arguments_has(arguments, "output") &&
        access(second, F_OK) != 0)
        return error_new(ERROR_USAGE, "convert reads one file; to write to %s, put -o before it",
                         second);
    if (arguments->operands.count == 2 && !arguments_has(arguments, "output"))
        return error_new(ERROR_USAGE,
                         "convert was given 2 files; add --merge to sum them into one profile, or "
                         "to write over the second, put -o before it");
    if (arguments->operands.count > 1)
        return error_new(ERROR_USAGE,
                         "convert was given %zu files; add --merge to sum them into one profile",
                         arguments->operands.count);
    struct stat status;
    if (stat(first, &status) == 0 && S_ISDIR(status.st_mode) && !strstr(first, ".trace"))
        return error_new(ERROR_USAGE,
                         "%s is a folder; add --merge to sum its runs into one profile", first);
    return NULL;
}

/** Replaces the selection with all of `profile`, in the same metric. */
static struct error *select_instead(const struct profile *profile, struct selection **selection)
{
    AUTO(selection_release) struct selection *old = TAKE(*selection);
    AUTO(query_deinit) struct query query = { 0 };
    TRY(query_set(&query, "metric", profile_metric_name(old->profile, old->metric)));
    query_add_transform(&query, TRANSFORM_SHOW_INTERPRETER, ""); // It is folded already, if at all.
    return selection_create(profile, &query, selection);
}

static struct error *keep_heaviest(size_t count, struct selection **selection)
{
    AUTO(profile_release) struct profile *heaviest = NULL;
    TRY(profile_of_heaviest_stacks(*selection, count, &heaviest));
    return select_instead(heaviest, selection);
}

/** This follows the query, whose flags name things as the original does. */
static struct error *rewrite(struct error *(*copy)(const struct profile *, struct profile **),
                             struct selection **selection)
{
    AUTO(profile_release) struct profile *selected = NULL;
    AUTO(profile_release) struct profile *rewritten = NULL;
    metric_id metric;
    TRY(export_materialise(*selection, &selected, &metric));
    TRY(copy(selected, &rewritten));
    return select_instead(rewritten, selection);
}

/** To free; null if there are none. A filter may name what --redact is to hide. */
static char *describe_filters(const struct arguments *arguments, const struct selection *selection,
                              int64_t top)
{
    const char *filters = selection->filters;
    if (filters && arguments_has(arguments, "redact"))
        filters = "redacted";
    if (!top)
        return filters ? mem_strdup(filters) : NULL;
    return mem_format("%s%sthe %s heaviest stack%s", filters ?: "", filters ? "; " : "",
                      format_count(top).text, top == 1 ? "" : "s");
}

static struct error *select_samples(const struct arguments *arguments,
                                    const struct exporter *exporter, struct selection **out,
                                    char **scope)
{
    int64_t top = 0;
    TRY(arguments_integer(arguments, "top", 0, INT32_MAX, &top));
    AUTO(query_deinit) struct query query = { 0 };
    TRY(query_from_arguments(arguments, &query));
    AUTO(profile_release) struct profile *profile = NULL;
    TRY(arguments_has(arguments, "merge")
            ? merge_operands(arguments, &profile)
            : load_profile(arguments, arguments->operands.at[0], &profile));
    if (!query.metric && exporter_metric(exporter, profile))
        TRY(query_set(&query, "metric", exporter_metric(exporter, profile)));
    if (exporter == exporter_find("json")) // Whoever opens it can choose.
        query_add_transform(&query, TRANSFORM_SHOW_INTERPRETER, "");
    TRY(select_for_command(profile, &query, out));
    if (!selection_total(*out, 0) && (*out)->unfiltered_total)
        terminal_warn("the filters leave no samples");
    if (header_flag(profile, "estimated") && !exporter->knows_estimates)
        terminal_warn(
            "the file has a call graph and no stacks, so the stacks written are estimates");
    int64_t whole = (*out)->unfiltered_total;
    AUTO(free) char *filters = describe_filters(arguments, *out, top);
    if (top)
        TRY(keep_heaviest((size_t)top, out));
    *scope =
        scope_sentence(filters, (*out)->profile, (*out)->metric, selection_total(*out, 0), whole);
    if (arguments_has(arguments, "redact")) // First, since a thread's name may be private.
        TRY(rewrite(profile_redact, out));
    if (arguments_has(arguments, "by-thread") && selection_total(*out, 0))
        TRY(error_wrap(rewrite(profile_rooted_in_threads, out), "--by-thread"));
    return NULL;
}

static struct error *write_selection(const struct arguments *arguments,
                                     const struct exporter *exporter,
                                     const struct selection *selection,
                                     const struct export_options *options, struct sink *sink)
{
    struct profile *profile = selection->profile;
    if (options->negate && exporter == exporter_find("svg") && header_flag(profile, "two_sided"))
        return flame_write_two_sided(arguments, profile, *options, sink);
    if (options->negate)
        terminal_warn("--negate changes only the SVG of a file with two counts on each line");
    double actual =
        amount_value(&profile->metrics[selection->metric], (double)selection_total(selection, 0));
    if (options->total > 0 && options->total < actual)
        terminal_warn("--total is less than the profile's %s, so it is not used",
                      format_number(actual).text);
    if (options->is_chart && header_flag(profile, "estimated"))
        return error_new(
            ERROR_USAGE,
            "--flamechart needs samples in order, and this file has only a call graph");
    return exporter->write(selection, options, sink);
}

static struct error *run_convert(const struct arguments *arguments, int *status)
{
    (void)status;
    TRY(check_operands(arguments));
    const char *input = arguments->operands.at[0], *path = arguments_text(arguments, "output", "-");
    const struct exporter *exporter;
    TRY(choose_exporter(arguments, path, &exporter));
    struct export_options options;
    TRY(picture_options(arguments, &options));
    AUTO(free) char *links = NULL;
    TRY(flame_options(arguments, exporter, &options, &links));
    int64_t nodes = options.nodes;
    TRY(arguments_integer(arguments, "nodes", DIAGRAM_LEAST_NODES, DIAGRAM_MAX_NODES, &nodes));
    options.nodes = (int)nodes;
    options.name =
        strcmp(input, "-") == 0 || arguments_has(arguments, "merge") ? NULL : path_basename(input);
    options.sink_is_compressed = compression_for_path(path) != COMPRESSION_NONE;

    AUTO(output_destroy) struct output *output = NULL;
    TRY(output_open(path, &output));
    AUTO(selection_release) struct selection *selection = NULL;
    AUTO(free) char *scope = NULL;
    TRY(select_samples(arguments, exporter, &selection, &scope));
    options.scope = scope;
    if (arguments_has(arguments, "output"))
        terminal_progress("writing %s", path);
    TRY(write_selection(arguments, exporter, selection, &options, output_sink(output)));
    return output_finish(output);
}

const struct command convert_command = {
    .name = "convert",
    .summary = "write a profile as an SVG or HTML flame graph, or in another tool's format",
    .operands = "FILE | --merge FILE|FOLDER...",
    .description =
        "Reads a profile in any supported format, or standard input for -, and writes it in "
        "another. The filters apply first, so what is written is what a report with the same flags "
        "shows.\n\n"
        "An SVG is an interactive flame graph, and an HTML file a whole report; neither needs a "
        "server. dot is the call graph, for Graphviz. Folded stacks "
        "and macOS's sample text count samples where the profile has them; --metric chooses "
        "otherwise.",
    .examples = "fireside convert fireside.json -o flame.svg\n"
                "cat sample.output | fireside convert - --to svg > sample.svg\n"
                "fireside convert fireside.json --to folded --focus main --no-idle\n"
                "fireside convert --merge fireside-runs -o runs.svg\n"
                "fireside convert fireside.json --redact -o bug-report.html",
    .flags = { convert_flags, merge_flags, query_flags, picture_flags, flame_flags, import_flags },
    .run = run_convert,
};
