// fireside sample: macOS's `sample`, with the same arguments and the same text.
#include <limits.h>

#include "cli/recording/record.h"
#include "cli/terminal.h"
#include "codec/output.h"
#include "export/export.h"
#include "fireside/base/units.h"
#include "import/import.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_SECOND)
enum { MAX_INTERVAL_MS = 60000 };

static const struct flag sample_flags[] = {
    { "file", 'f', "FILE", "where to write the text (default: standard output)" },
    { "wait", 0, NULL, "wait for a process with that name to start" },
    { "mayDie", 0, NULL, "accepted, and always so: symbols are read while the process runs" },
    { "fullPaths", 0, NULL, "name source files by their whole path" },
    { 0 },
};

static struct error *read_timing(const struct arguments *arguments,
                                 struct recording_options *options)
{
    char *const *operands = arguments->operands.at;
    size_t count = arguments->operands.count;
    if (count < 1 || count > 3)
        return error_new(ERROR_USAGE,
                         "sample takes a pid or a name, then optionally seconds and an "
                         "interval in milliseconds, as in 'fireside sample my-server 5'");
    options->duration_ns = DEFAULT_DURATION_NS;
    if (count > 1 &&
        !(parse_duration(slice_of(operands[1]), &options->duration_ns) && options->duration_ns))
        return error_new(ERROR_USAGE, "the duration must be a number of seconds above 0, not '%s'",
                         operands[1]);
    int64_t interval_ms = 1;
    if (count > 2 && !parse_integer(slice_of(operands[2]), 1, MAX_INTERVAL_MS, &interval_ms))
        return error_new(ERROR_USAGE, "the interval must be from 1 to %d milliseconds, not '%s'",
                         MAX_INTERVAL_MS, operands[2]);
    options->interval_ns = interval_ms * NS_PER_MS;
    return NULL;
}

static struct error *find_process(const struct arguments *arguments, pid_t *pid)
{
    const char *name = arguments->operands.at[0];
    int64_t number;
    if (!parse_integer(slice_of(name), 1, INT_MAX, &number))
        return record_find_target((struct process_search){ .name = name, .accepts_part = true },
                                  arguments_has(arguments, "wait"), pid);
    *pid = (pid_t)number;
    return NULL;
}

static struct error *take_samples(const struct recording_options *options, struct profile **out)
{
    terminal_say("sampling process %d for %s, every %s", options->pid,
                 format_duration((double)options->duration_ns).text,
                 format_duration((double)options->interval_ns).text);
    const char *activity = "Sampling (Ctrl-C stops)";
    struct recording_listener listener = record_listener(&activity);
    struct recording_status status;
    AUTO(sink_deinit) struct sink json = { 0 };
    TRY(recorder_run(options, &json, &listener, &status));
    terminal_progress_end();
    if (status.target_ended)
        terminal_say("the process ended after %s", format_duration((double)status.elapsed_ns).text);
    struct import_options limits = import_defaults();
    return import_memory(sink_contents(&json), &limits, out);
}

static struct error *write_text(const struct profile *profile, bool full_paths, struct sink *sink)
{
    const struct exporter *exporter = exporter_find("sample");
    AUTO(query_deinit) struct query query = { 0 };
    TRY(query_set(&query, "metric", exporter_metric(exporter, profile)));
    AUTO(selection_release) struct selection *selection = NULL;
    TRY(selection_create(profile, &query, &selection));
    struct export_options options = export_defaults();
    options.full_paths = full_paths;
    return exporter->write(selection, &options, sink);
}

static struct error *run_sample(const struct arguments *arguments, int *status)
{
    (void)status;
    struct recording_options options = { .mode = MODE_WALL,
                                         .engine = ENGINE_PTRACE,
                                         .omits_source = true };
    TRY(read_timing(arguments, &options));
    const char *path = arguments_text(arguments, "file", NULL);
    AUTO(output_destroy) struct output *output = NULL;
    TRY(output_open(path, &output));
    TRY(find_process(arguments, &options.pid));
    AUTO(profile_release) struct profile *profile = NULL;
    TRY(take_samples(&options, &profile));
    TRY(write_text(profile, arguments_has(arguments, "fullPaths"), output_sink(output)));
    TRY(output_finish(output));
    if (path && strcmp(path, "-") != 0) {
        terminal_say("wrote %s", path);
        record_suggest_next(&options, path, false);
    }
    return NULL;
}

const struct command sample_command = {
    .name = "sample",
    .summary = "print the call graph of a running process, as macOS's sample does",
    .operands = "PID|NAME [SECONDS [INTERVAL_MS]]",
    .description = "Samples every thread of a process, running or waiting, for 10 seconds at "
                   "intervals of 1 ms unless told otherwise. Part of a name is enough if only one "
                   "process has it. Flags may take one dash, as on macOS.\n\n"
                   "Every other command reads the text. 'fireside record --mode wall' keeps more: "
                   "times, source lines and assembly.",
    .examples = "fireside sample my-server\n"
                "fireside sample my-program -wait -f sample.output\n"
                "fireside sample 4242 5 10",
    .flags = { sample_flags },
    .single_dash_flags = true,
    .run = run_sample,
};
