// What a recording says on the terminal, while it runs and afterwards.
#include <sys/stat.h>
#include <unistd.h>

#include "cli/recording/record.h"
#include "cli/terminal.h"
#include "fireside/base/escape.h"
#include "fireside/base/map.h"
#include "fireside/base/units.h"

// Roughly what stopping for each system call, and counting each call, costs the target.
#define SYSCALL_COST_NS (20 * NS_PER_US)
#define TRAPPED_CALL_COST_NS (8 * NS_PER_US)
#define HOOKED_CALL_COST_NS 8
// What code and libraries may take without being worth a remark.
enum { USUAL_RESIDENT_BYTES = 32 << 20 };

static void write_count(struct sink *line, const char *before, int64_t count, const char *noun)
{
    sink_printf(line, "%s%s %s%s", before, format_count(count).text, noun, count == 1 ? "" : "s");
}

static bool is_first_time(const char *text)
{
    static struct map said;
    uint64_t hash = 0;
    for (; *text; text++) // A series of runs gives the same warning with other figures.
        hash =
            char_is_digit(*text) || strchr(".,", *text) ? hash : hash_combine(hash, (uint8_t)*text);
    return (*map_slot(&said, hash))++ == 0;
}

static void show_notice(void *context, const char *text)
{
    (void)context;
    if (is_first_time(text))
        terminal_say("%s", text);
}

static void show_warning(void *context, const char *text)
{
    (void)context;
    if (is_first_time(text))
        terminal_warn("%s", text);
}

static void show_progress(void *context, const struct recording_status *status)
{
    const char *activity = *(const char **)context;
    if (status->deadlocks && !status->target_ended)
        show_notice(NULL, "threads are deadlocked; their cycle is named when the recording ends");
    if (!activity || !terminal_is_ours())
        return;
    AUTO(sink_deinit) struct sink line = { 0 };
    sink_printf(&line, "%s: %s", activity, format_duration((double)status->elapsed_ns).text);
    write_count(&line, ", ", status->samples, "sample");
    if (status->syscalls)
        write_count(&line, ", ", status->syscalls, "system call");
    if (status->calls)
        write_count(&line, ", ", status->calls, "call");
    if (status->lost_samples)
        sink_printf(&line, ", %s lost", format_count(status->lost_samples).text);
    terminal_progress("%.*s%s ", SLICE_ARGS(sink_contents(&line)),
                      status->target_ended ? "; finishing" : "");
}

struct recording_listener record_listener(const char **activity)
{
    return (struct recording_listener){ .context = activity,
                                        .progress = show_progress,
                                        .notice = show_notice,
                                        .warning = show_warning };
}

static void explain_emptiness(const struct recording_options *options,
                              const struct recording_status *status)
{
    struct formatted interval = format_duration((double)options->interval_ns);
    bool on_cpu = options->mode == MODE_CPU;
    if (status->samples_outside_regions)
        terminal_say("no sample fell inside a region; mark more of the work, or raise --rate");
    else if (status->has_unrecorded_children)
        terminal_say(
            "no samples with a stack: the work is done by children that were not recorded");
    else if (on_cpu && status->cpu_ns >= 5 * options->interval_ns)
        terminal_say("no samples with a stack, in %s of CPU time",
                     format_duration((double)status->cpu_ns).text);
    else if (status->elapsed_ns < 50 * options->interval_ns && status->ran_to_end &&
             status->exit_status)
        terminal_say("no samples with a stack: the program exited with status %d after %s",
                     status->exit_status, format_duration((double)status->elapsed_ns).text);
    else if (status->elapsed_ns < 50 * options->interval_ns)
        terminal_say("no samples with a stack: the program ran for %s%s, too short a time for one "
                     "every %s; give it more work, or raise --rate",
                     format_duration((double)(on_cpu ? status->cpu_ns : status->elapsed_ns)).text,
                     on_cpu ? " on a CPU" : "", interval.text);
    else if (on_cpu)
        terminal_say(
            "no samples with a stack: the program used almost no CPU time (%s), and one is "
            "taken every %s of it; --mode wall shows where it waits",
            format_duration((double)status->cpu_ns).text, interval.text);
}

/** A gap of more than 5% has had a warning. */
static void explain_gaps(const struct recording_options *options,
                         const struct recording_status *status)
{
    if (status->samples == status->kernel_samples)
        explain_emptiness(options, status);
    if (status->too_deep_samples * 200 > status->samples &&
        status->cut_samples * 20 <= status->samples)
        terminal_say("%s stacks were deeper than perf copies; --engine ptrace gets them whole",
                     format_count(status->too_deep_samples).text);
}

static void explain_distortion(const struct recording_options *options,
                               const struct recording_status *status)
{
    if (status->syscalls * SYSCALL_COST_NS > status->elapsed_ns / 10)
        terminal_say("stopping for %s system calls slowed the program, which distorts its times; "
                     "the counts are exact",
                     format_count(status->syscalls).text);
    int64_t call_cost_ns = options->counts_all_calls ? HOOKED_CALL_COST_NS : TRAPPED_CALL_COST_NS;
    if (status->calls * call_cost_ns > status->elapsed_ns / 10)
        terminal_say("counting %s calls slowed the program, which distorts its times; the counts "
                     "are exact",
                     format_count(status->calls).text);
    if (options->interval_ns < 200 * NS_PER_US)
        terminal_say("sampling at this rate slows the program by a tenth or more, which distorts "
                     "its times");
}

static void describe_heap(const struct recording_status *status)
{
    const struct heap_totals *heap = &status->heap;
    if (!heap->is_known)
        return;
    terminal_say("heap: %s allocation%s of %s; %s live at the peak, %s at the end",
                 format_count(heap->calls).text, heap->calls == 1 ? "" : "s",
                 format_bytes((double)heap->bytes).text,
                 format_bytes((double)heap->peak_bytes).text,
                 format_bytes((double)heap->leak_bytes).text);
    if (status->peak_rss_bytes > 2 * heap->peak_bytes + USUAL_RESIDENT_BYTES)
        terminal_say("resident memory reached %s, far above the heap; code, stacks, mmap, private "
                     "allocators and the allocator's own overhead are not part of the heap",
                     format_bytes((double)status->peak_rss_bytes).text);
}

void record_print_summary(const struct recording_options *options, const char *path,
                          const struct recording_status *status)
{
    if (!status->heap.is_known) // Otherwise a short run has plenty to show.
        explain_gaps(options, status);
    explain_distortion(options, status);
    AUTO(sink_deinit) struct sink line = { 0 };
    struct stat file;
    sink_printf(&line, "wrote %s", strcmp(path, "-") == 0 ? "standard output" : path);
    if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
        sink_printf(&line, " (%s)", format_bytes((double)file.st_size).text);
    write_count(&line, ": ", status->samples, "sample");
    if (status->processes > 1 && !options->command)
        sink_printf(&line, " of %s processes", format_count(status->processes).text);
    sink_printf(&line, " in %s, %s lost, %s cut", format_duration((double)status->elapsed_ns).text,
                format_count(status->lost_samples).text, format_count(status->cut_samples).text);
    if (status->unsampled_ticks * 100 > status->samples && status->unsampled_ticks >= 5)
        sink_printf(&line, "; %s unsampled",
                    format_duration((double)(status->unsampled_ticks * options->interval_ns)).text);
    if (options->syscalls)
        write_count(&line, "; ", status->syscalls, "system call");
    if (options->counted_functions.count || status->calls)
        write_count(&line, "; ", status->calls, "counted call");
    if (options->locks)
        sink_printf(&line, "; %s of waiting for locks",
                    format_duration((double)status->lock_wait_ns).text);
    if (options->only_regions)
        sink_printf(&line, "; %s outside regions left out",
                    format_count(status->samples_outside_regions).text);
    terminal_say("%.*s", SLICE_ARGS(sink_contents(&line)));
    describe_heap(status);
}

void record_suggest_next(const struct recording_options *options, const char *path, bool is_folder)
{
    AUTO(sink_deinit) struct sink word = { 0 };
    escape_shell(&word, path);
    terminal_say("next: fireside open %.*s    (or: fireside %s %.*s%s)",
                 SLICE_ARGS(sink_contents(&word)), is_folder ? "diff" : "report",
                 SLICE_ARGS(sink_contents(&word)),
                 is_folder        ? " OTHER-RUNS"
                 : options->locks ? " --view locks"
                                  : "");
}

void record_print_heaviest(const struct recording_status *status, bool is_last_run)
{
    if (status->heap.is_known) // Time is not what was asked about.
        return;
    if (status->heaviest[0].samples)
        terminal_say("heaviest functions%s, by their own time:",
                     is_last_run ? " of the last run" : "");
    for (size_t i = 0; i < COUNT_OF(status->heaviest) && status->heaviest[i].samples; i++)
        terminal_line("  %5.1f%%  %s",
                      100.0 * (double)status->heaviest[i].samples /
                          (double)(status->samples + status->unsampled_ticks),
                      status->heaviest[i].name);
}
