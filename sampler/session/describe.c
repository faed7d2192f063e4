#include "session/describe.h"

#include <pwd.h>
#include <signal.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "fireside/base/old_glibc.h"
#include "fireside/base/units.h"
#include "process/procfs.h"
#include "session/git.h"

void describe_target(struct profile *profile, const struct recording_options *options)
{
    AUTO(string_list_deinit) string_list words = { 0 };
    for (char *const *word = options->command; word && *word; word++)
        vec_push(&words, mem_strdup(*word));
    if (options->cgroup || options->all_processes) {
        AUTO(free) char *title = options->cgroup ? mem_format("cgroup %s", options->cgroup)
                                                 : mem_strdup("all processes");
        header_set_text(profile, "title", slice_of(title));
        return;
    }
    if (!options->command)
        procfs_command(options->pid, &words);
    json_t *command = json_array();
    vec_each (word, &words)
        json_array_append_new(command, json_text(slice_of(*word)));
    json_object_set_new(profile->header, "command", command);

    AUTO(free) char *folder = options->command ? getcwd(NULL, 0) : procfs_link(options->pid, "cwd");
    int64_t commit_time = 0;
    AUTO(free) char *commit = folder ? git_commit_of(folder, &commit_time) : NULL;
    if (folder)
        header_set_text(profile, "cwd", slice_of(folder));
    if (commit)
        header_set_text(profile, "commit", slice_of(commit));

    if (commit_time)
        header_set_integer(profile, "commit_time", commit_time);
}

static void describe_machine(struct profile *profile)
{
    struct utsname system;
    if (uname(&system) == 0) {
        AUTO(free) char *os =
            mem_format("%s %s %s", system.sysname, system.release, system.machine);
        header_set_text(profile, "host", slice_of(system.nodename));
        header_set_text(profile, "os", slice_of(os));
    }
    const struct passwd *user = getpwuid(getuid());
    if (user)
        header_set_text(profile, "user", slice_of(user->pw_name));
    AUTO(free) char *processors = procfs_read(NULL, "/proc/cpuinfo");
    struct slice model = procfs_field(processors, "model name");
    if (model.length)
        header_set_text(profile, "cpu", model);
}

void describe_start(struct profile *profile, const struct recording_options *options,
                    enum recording_engine engine)
{

    describe_machine(profile);
    char start[sizeof "2000-01-01T00:00:00Z"];
    time_t now = time(NULL);
    struct tm calendar;
    if (strftime(start, sizeof start, "%FT%TZ", gmtime_r(&now, &calendar)))
        header_set_text(profile, "start", slice_of(start));
    int64_t interval_ns = options->interval_ns;
    header_set_integer(profile, "rate_hz", MAX((NS_PER_SECOND + interval_ns / 2) / interval_ns, 1));
    header_set_integer(profile, "interval_ns", interval_ns);
    header_set_text(profile, "engine", slice_of(engine == ENGINE_PERF ? "perf" : "ptrace"));
    header_set_text(profile, "mode", slice_of(options->mode == MODE_WALL ? "wall" : "cpu"));
    vec_each (label, &options->labels) {
        struct slice value = slice_of(*label), key = slice_take_until(&value, '=');
        header_set_label(profile, key, value);
    }
    if (options->only_regions)
        header_set_flag(profile, "only_regions");
    if (options->omits_source)
        header_set_flag(profile, "source_omitted");
}

void describe_progress(struct profile *profile, const struct recording_status *status)
{
    header_set_integer(profile, "duration_ns", status->elapsed_ns);
    header_set_integer(profile, "lost_samples", status->lost_samples);
    header_set_integer(profile, "cut_samples", status->cut_samples);
}

void describe_exit(struct profile *profile, const struct recording_status *status)
{
    if (status->ran_to_end)
        header_set_integer(profile, "elapsed_ns", status->elapsed_ns);
    else
        header_set_flag(profile, "stopped");
    header_set_integer(profile, "cpu_ns", status->cpu_ns);
    if (status->denied_processes)
        header_set_integer(profile, "denied_processes", status->denied_processes);
    if (status->peak_rss_bytes)
        header_set_integer(profile, "peak_rss_bytes", status->peak_rss_bytes);
    if (status->has_exit_status)
        header_set_integer(profile, "exit_status", status->exit_status);
    if (!status->signal)
        return;
    header_set_integer(profile, "signal", status->signal);
    if (status->signal != SIGINT && status->signal != SIGTERM) // Those are how people end a run.
        header_warn(profile, "the program was killed by signal %d (SIG%s); the profile is whole",
                    status->signal, sigabbrev_np(status->signal) ?: "RT");
}
