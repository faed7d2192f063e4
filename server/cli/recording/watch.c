// fireside watch: a service is recorded without end, and each window goes to a server.
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/open.h"
#include "cli/recording/delivery.h"
#include "cli/recording/live_table.h"
#include "cli/recording/record.h"
#include "cli/serving/serving.h"
#include "cli/terminal.h"
#include "fireside/base/escape.h"
#include "fireside/base/units.h"
#include "series/window.h"

enum { DEFAULT_RATE_HZ = 99, DEFAULT_WINDOW_SECONDS = 10, MAX_WINDOW_SECONDS = 600 };
#define LOOK_AGAIN_NS (200 * NS_PER_MS)

static const struct flag watch_flags[] = {
    { "service", 0, "NAME", "the name to keep it under; by default the target's" },
    { "label", 0, "KEY=VALUE", "a label for every window, as version=1.4; may be repeated" },
    { "window", 0, "SECONDS", "how much each window covers (default 10)" },
    { "rate", 0, "HZ", "samples a second for each thread (default 99)" },
    { "duration", 0, "SECONDS", "stop after this long; a command that is still running is ended" },
    { "mode", 0, "cpu|wall", "sample threads that are running (the default), or all of them" },
    { "engine", 0, "auto|perf|ptrace", "how to sample, as for record" },
    { "native-only", 0, NULL, "do not read Python's own frames, or ask Node for names" },
    { "debuginfod", 0, NULL, "fetch missing debug files from the servers in DEBUGINFOD_URLS" },
    { 0 },
};

struct watch {
    const char *activity; // Null. It comes first, since record_listener's context points at it.
    struct recording_options options;
    char *service;
    struct sink window;
    struct delivery delivery;
    struct live_table table;
};

static void watch_deinit(struct watch *watch)
{
    live_table_erase(&watch->table);
    delivery_deinit(&watch->delivery);
    recording_options_deinit(&watch->options);
    sink_deinit(&watch->window);
    free(watch->service);
}
DEFINE_AUTO_IN_PLACE(struct watch, watch_deinit)

DEFINE_AUTO(FILE, fclose)

static char *default_service(const struct arguments *arguments,
                             const struct recording_options *options)
{
    if (options->command)
        return mem_strdup(path_basename(options->command[0]));
    if (options->all_processes)
        return mem_strdup("all-processes");
    if (options->cgroup) {
        struct slice path = slice_of(options->cgroup);
        slice_take_suffix(&path, "/");
        slice_take_suffix(&path, ".service");
        const char *slash = slice_find_last(path, "/");
        path = slash ? slice_between(slash + 1, slice_end(path)) : path;
        return path.length ? mem_strndup(path.at, path.length) : mem_strdup("all-processes");
    }
    if (arguments_has(arguments, "name"))
        return mem_strdup(arguments_text(arguments, "name", NULL));
    AUTO(free) char *path = mem_format("/proc/%d/comm", options->pid);
    AUTO(fclose) FILE *file = fopen(path, "re");
    char name[64];
    return file && fgets(name, sizeof name, file) ? mem_strndup(name, strcspn(name, "\n"))
                                                  : mem_format("pid-%d", options->pid);
}

static void write_label(struct sink *request, const char *pair)
{
    sink_text(request, "&label=");
    escape_url(request, pair);
}

static void write_default_label(struct sink *request, const string_list *given, const char *key,
                                const char *value)
{
    AUTO(free) char *pair = mem_format("%s=%s", key, value);
    vec_each (label, given)
        if (strncmp(*label, pair, strlen(key) + 1) == 0)
            return;
    if (*value)
        write_label(request, pair);
}

static void take_window(void *context, const struct recorded_window *window)
{
    struct watch *watch = context;
    AUTO(sink_deinit) struct sink request = { 0 };
    sink_printf(&request, "/ingest?format=fireside&from=%" PRId64 "&until=%" PRId64 "&name=",
                window->from_unix_ms, window->until_unix_ms);
    escape_url(&request, watch->service);
    struct utsname system = { 0 };
    uname(&system);
    write_default_label(&request, &watch->options.labels, "host", system.nodename);
    write_default_label(&request, &watch->options.labels, "build_id", window->build_id);
    vec_each (label, &watch->options.labels)
        write_label(&request, *label);
    AUTO(free) char *path = sink_take_string(&request);
    delivery_add(&watch->delivery, window->from_unix_ms / 1000, path,
                 sink_contents(&watch->window));
    watch->window.length = 0;
}

static void show_table(void *context, const struct recording_status *status)
{
    struct watch *watch = context;
    live_table_draw(&watch->table, watch->service, &watch->options, &status->recent);
}

static struct error *record_windows(struct watch *watch, struct recording_status *status)
{
    struct recording_listener listener = record_listener(&watch->activity);
    listener.progress = show_table;
    listener.window = take_window;
    watch->window.length = 0;
    struct error *error = recorder_run(&watch->options, &watch->window, &listener, status);
    live_table_erase(&watch->table);
    return error;
}

/** Records the named process or the cgroup each time that it comes back. */
static void follow(struct watch *watch, const char *name, int64_t deadline_ns,
                   struct recording_status *status)
{
    struct recording_options *options = &watch->options;
    AUTO(free) char *last_problem = NULL;
    while (!status->interruption) {
        if (status->started)
            terminal_say("%s ended; waiting for it to start again", name ?: options->cgroup);
        *status = (struct recording_status){ .interruption = serving_ends_within(LOOK_AGAIN_NS) };
        options->duration_ns = deadline_ns ? deadline_ns - clock_now_ns() : 0;
        if (status->interruption || (deadline_ns && options->duration_ns <= 0))
            return;
        struct process_search search = { name, .accepts_first = true };
        AUTO(error_free) struct error *error =
            name ? recorder_find_process(search, &options->pid) : NULL;
        if (name && !error && !last_problem)
            terminal_say("watching %s again, as process %d", name, options->pid);
        error = error ?: record_windows(watch, status);
        bool is_problem = error && error->kind != ERROR_NOT_FOUND;
        if (is_problem && (!last_problem || strcmp(last_problem, error->message) != 0))
            terminal_warn("%s; trying again", error->message);
        free(last_problem);
        last_problem = is_problem ? mem_strdup(error->message) : NULL;
        if (!error && !status->target_ended)
            return;
    }
}

static struct error *read_options(const struct arguments *arguments, struct watch *watch)
{
    struct recording_options *options = &watch->options;
    TRY(recording_options_from(arguments, options));
    if (!arguments_has(arguments, "rate"))
        options->interval_ns = NS_PER_SECOND / DEFAULT_RATE_HZ;
    options->window_ns = DEFAULT_WINDOW_SECONDS * NS_PER_SECOND;
    TRY(arguments_duration(arguments, "window", &options->window_ns));
    if (!options->window_ns || options->window_ns % NS_PER_SECOND ||
        options->window_ns > MAX_WINDOW_SECONDS * NS_PER_SECOND)
        return error_new(ERROR_USAGE, "--window takes a whole number of seconds, from 1 to %d",
                         MAX_WINDOW_SECONDS);
    options->omits_source = true;
    TRY(record_choose_target(arguments, options));
    const char *service = arguments_text(arguments, "service", NULL);
    watch->service = service ? mem_strdup(service) : default_service(arguments, options);
    if (strchr(watch->service, '{'))
        return error_new(ERROR_USAGE,
                         "a service's name cannot have a '{', as '%s' does; name it with "
                         "--service, and give labels with --label",
                         watch->service);
    return error_wrap(window_check_service(watch->service), "--service");
}

static struct error *run_watch(const struct arguments *arguments, int *exit_status)
{
    AUTO(watch_deinit) struct watch watch = { .delivery = DELIVERY_NONE };
    const struct recording_options *options = &watch.options;
    TRY(read_options(arguments, &watch));
    AUTO(sink_deinit) struct sink path = { 0 };
    sink_text(&path, "/s/");
    escape_url(&path, watch.service);
    AUTO(free) char *page = sink_take_string(&path);
    TRY(delivery_start(arguments, page, &watch.delivery));

    int64_t deadline_ns = options->duration_ns ? clock_now_ns() + options->duration_ns : 0;
    struct recording_status status;
    struct error *error = record_windows(&watch, &status);
    if (options->command && !(error && status.started))
        *exit_status = status.exit_status;
    if (!status.started)
        return error;
    const char *name = arguments_text(arguments, "name", NULL);
    if (!error && status.target_ended && (name || options->cgroup))
        follow(&watch, name, deadline_ns, &status);
    else if (status.target_ended)
        terminal_say("%s ended after %s", watch.service,
                     format_duration((double)status.elapsed_ns).text);
    delivery_finish(&watch.delivery, !error && !status.interruption && isatty(STDERR_FILENO));
    return error;
}

const struct command watch_command = {
    .name = "watch",
    .summary = "record a service without end, and look back at any moment of it",
    .operands = "-- COMMAND [ARG...] | --pid PID,... | --name NAME | --cgroup PATH | --all",
    .description =
        "Records in windows with no gap between them, and prints the link to a page that shows "
        "them as they arrive. A terminal shows the heaviest functions of the last few seconds.\n\n"
        "Windows go to --server, with the token in FIRESIDE_TOKEN or --token-file, and wait on "
        "disk while it is away. With no server they go to your own store. Each has the labels "
        "host and build_id. A target given by --name or --cgroup is followed across restarts.",
    .examples = "fireside watch -- ./my-server\n"
                "fireside watch --name redis-server\n"
                "fireside watch --cgroup api.service --label version=1.4 --server "
                "https://example.com/fireside",
    .flags = { watch_flags, target_flags, delivery_flags, token_flags, open_flags },
    .runs_a_program = true,
    .run = run_watch,
};
