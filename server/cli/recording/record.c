// fireside record: a command or a running process becomes a profile.
#include "cli/recording/record.h"

#include <inttypes.h>

#include "cli/open.h"
#include "cli/recording/doctor.h"
#include "cli/terminal.h"

enum { MAX_RUNS = 10000 };

static const struct flag record_flags[] = {
    { "output", 'o', "FILE",
      "where to write (default fireside.json); .gz and .zst are compressed; a folder with --runs" },
    { "runs", 0, "N", "record N times, into a folder (default fireside-runs) that diff can read" },
    { "open", 0, NULL, "show the profile in a browser afterwards" },
    { 0 },
};

static void add_run(struct recording_status *total, const struct recording_status *run)
{
    struct recording_status sum = *run;
    sum.elapsed_ns += total->elapsed_ns;
    sum.samples += total->samples;
    sum.cpu_ns += total->cpu_ns;
    sum.unsampled_ticks += total->unsampled_ticks;
    sum.kernel_samples += total->kernel_samples;
    sum.cut_samples += total->cut_samples;
    sum.too_deep_samples += total->too_deep_samples;
    sum.lost_samples += total->lost_samples;
    sum.samples_outside_regions += total->samples_outside_regions;
    sum.syscalls += total->syscalls;
    sum.lock_wait_ns += total->lock_wait_ns;
    sum.calls += total->calls;
    *total = sum;
}

static struct error *record_runs(const struct recording_options *options, const char *folder,
                                 int64_t count, struct recording_status *total,
                                 struct recording_status *last)
{
    TRY(record_prepare_folder(folder));
    for (int64_t run = 1; run <= count; run++) {
        AUTO(free) char *path = record_run_path(folder, run);
        AUTO(free) char *activity = mem_format("Run %" PRId64 " of %" PRId64, run, count);
        struct recording_status status;
        struct error *error = record_to_file(options, path, activity, &status);
        add_run(total, &status);
        *last = status;
        if (error)
            return error;
        bool has_failed = options->command ? status.exit_status : status.target_ended;
        if (has_failed || status.interruption) {
            terminal_say("stopped at run %" PRId64 " of %" PRId64 ", %s: %s", run, count, path,
                         status.interruption ? "interrupted"
                         : options->command  ? "the command failed"
                                             : "the process ended");
            break;
        }
    }
    return NULL;
}

static struct error *run_record(const struct arguments *arguments, int *exit_status)
{
    if (arguments_is(arguments, "event", "list"))
        return doctor_list_events();
    AUTO(recording_options_deinit) struct recording_options options = { 0 };
    TRY(recording_options_from(arguments, &options));
    int64_t runs = 0;
    TRY(arguments_integer(arguments, "runs", 1, MAX_RUNS, &runs));
    const char *path =
        arguments_text(arguments, "output", runs ? "fireside-runs" : "fireside.json");
    bool is_piped = strcmp(path, "-") == 0;
    if (is_piped && (runs || arguments_has(arguments, "open")))
        return error_new(ERROR_USAGE, "--runs and --open need -o to name a place on disk");
    if (runs && !arguments->operands.count && !options.duration_ns)
        return error_new(ERROR_USAGE, "--runs needs --duration for a process that is running");
    TRY(record_choose_target(arguments, &options));
    options.output_goes_to_errors = is_piped;

    struct recording_status status = { 0 }, last = { 0 };
    const char *activity = options.command ? "Recording" : "Recording (Ctrl-C stops)";
    struct error *error = runs ? record_runs(&options, path, runs, &status, &last)
                               : record_to_file(&options, path, activity, &status);
    if (options.command && !(error && status.started))
        *exit_status = status.exit_status;
    if (error)
        return error;
    record_print_summary(&options, path, &status);
    bool opens = arguments_has(arguments, "open");
    if (!is_piped && !opens)
        record_suggest_next(&options, path, runs);
    record_print_heaviest(runs ? &last : &status, runs);
    return opens ? open_paths(arguments, &path, 1) : NULL;
}

const struct command record_command = {
    .name = "record",
    .summary = "sample a command or a running process, and write a profile",
    .operands = "-- COMMAND [ARG...] | --pid PID,... | --name NAME | --cgroup PATH | --all",
    .description =
        "Samples the stacks of every thread and child process. It needs no root, frame pointers or "
        "rebuild; with debug information it also finds lines and inlined functions. The file is "
        "written as the program runs, and the previous one is kept as FILE.old.\n\n"
        "The command keeps its standard streams, and its exit status is passed on; 125 to 127 mean "
        "that it could not be recorded or run. Ctrl-C reaches the command as usual and leaves a "
        "whole profile; a second one ends a command that ignored the first. A process that was "
        "attached to runs on.",
    .examples = "fireside record -- ./my-program input.txt\n"
                "fireside record --name my-server --duration 10 --open\n"
                "fireside record --name nginx --children --duration 10\n"
                "fireside record --cgroup postgresql.service --duration 10\n"
                "fireside record --mode wall --pid 4242 -o hang.json\n"
                "fireside record --locks --name my-server --duration 10\n"
                "fireside record --heap --open -- ./my-program\n"
                "fireside record --runs 5 -o before -- ./benchmark\n"
                "fireside record --syscalls --event page-faults --calls=malloc -- ./my-program",
    .flags = { record_flags, recording_flags, target_flags, open_flags },
    .runs_a_program = true,
    .run = run_record,
};
