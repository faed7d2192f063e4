// The flags that every recording command shares, and finding the process to attach to.
#include <limits.h>
#include <unistd.h>

#include "cli/recording/record.h"
#include "cli/terminal.h"
#include "fireside/base/units.h"

enum { WAIT_INTERVAL_US = 10000 };

const struct flag recording_flags[] = {
    { "duration", 0, "SECONDS", "stop after this long; a command that is still running is ended" },
    { "mode", 0, "cpu|wall", "sample threads that are running (the default), or all of them" },
    { "heap", 0, "[=exact]",
      "also record who allocates, what is live at the peak and who leaks; exact takes every "
      "stack" },
    { "locks", 0, NULL, "also record who waits for locks and who holds them; implies --mode wall" },
    { "syscalls", 0, NULL, "also record every system call, with its duration, error and stack" },
    { "calls", 0, "[=FUNC,...]",
      "count the calls of these functions, or of all in a program built with "
      "-finstrument-functions" },
    { "event", 'e', "EVENT,...", "also record stacks for these events; 'list' shows what works" },
    { "branches", 0, NULL, "also record the branches that are taken, on a CPU with LBR or BRBE" },
    { "only-regions", 0, NULL, "keep only the samples inside regions marked with fireside.h" },
    { "rate", 0, "HZ", "samples a second for each thread (default 997)" },
    { "engine", 0, "auto|perf|ptrace",
      "how to sample; auto prefers perf, but ptrace for Python, --syscalls or --mode wall" },
    { "label", 0, "KEY=VALUE", "a label to keep in the profile; may be repeated" },
    { "native-only", 0, NULL, "do not read Python's own frames, or ask Node for names" },
    { "no-source", 0, NULL, "leave source code and assembly out of the profile" },
    { "debuginfod", 0, NULL, "fetch missing debug files from the servers in DEBUGINFOD_URLS" },
    FLAGS_UNDER("What to record"),
};

const struct flag target_flags[] = {
    { "pid", 'p', "PID,...", "attach to running processes; may be repeated" },
    { "name", 0, "NAME", "attach to the process with this name" },
    { "wait", 0, NULL, "with --name, wait for the process to start" },
    { "children", 0, NULL, "with --pid or --name, also the descendants that are running already" },
    { "cgroup", 0, "PATH",
      "attach to all in a cgroup: its path, a systemd unit or a container's id" },
    { "all", 0, NULL, "attach to every process that you may record" },
    FLAGS_UNDER("Attaching"),
};

static void add_once(string_list *items, struct slice item)
{
    vec_each (earlier, items)
        if (slice_is(item, *earlier))
            return;
    if (item.length)
        vec_push(items, mem_strndup(item.at, item.length));
}

/** Splits at commas, but not at those in a C++ name's brackets. */
static void split_list(const char *text, string_list *items)
{
    int depth = 0;
    for (const char *start = text, *at = text;; at++) {
        depth += (*at == '(' || *at == '<') - (depth > 0 && (*at == ')' || *at == '>'));
        if (*at && (*at != ',' || depth > 0))
            continue;
        add_once(items, slice_trim(slice_between(start, at)));
        if (!*at)
            return;
        start = at + 1;
    }
}

static struct error *read_lists(const struct arguments *arguments, struct recording_options *out)
{
    vec_each (given, &arguments->flags) {
        struct slice name = slice_of(given->flag->name);
        if (slice_is(name, "event"))
            split_list(given->value, &out->events);
        if (slice_is(name, "calls")) {
            split_list(given->value, &out->counted_functions);
            out->counts_all_calls |= !*given->value;
        }
    }
    if (arguments_has(arguments, "event") && !out->events.count)
        return error_new(ERROR_USAGE, "--event needs a name; '--event list' shows them");
    if (out->counts_all_calls && out->counted_functions.count)
        return error_new(ERROR_USAGE, "give either --calls or --calls=FUNC, not both");
    arguments_all(arguments, "label", &out->labels);
    vec_each (label, &out->labels)
        if (!strchr(*label, '=') || **label == '=')
            return error_new(ERROR_USAGE, "--label takes KEY=VALUE, not '%s'", *label);
    return NULL;
}

struct error *recording_options_from(const struct arguments *arguments,
                                     struct recording_options *out)
{
    int64_t rate_hz = RECORDING_DEFAULT_RATE_HZ;
    TRY(arguments_integer(arguments, "rate", 1, RECORDING_MAX_RATE_HZ, &rate_hz));
    *out = (struct recording_options){
        .interval_ns = NS_PER_SECOND / rate_hz,
        .mode = arguments_is(arguments, "mode", "wall") ? MODE_WALL : MODE_CPU,
        .engine = arguments_is(arguments, "engine", "perf")     ? ENGINE_PERF
                  : arguments_is(arguments, "engine", "ptrace") ? ENGINE_PTRACE
                                                                : ENGINE_AUTO,
        .branches = arguments_has(arguments, "branches"),
        .syscalls = arguments_has(arguments, "syscalls"),
        .locks = arguments_has(arguments, "locks"),
        .only_regions = arguments_has(arguments, "only-regions"),
        .omits_source = arguments_has(arguments, "no-source"),
        .native_only = arguments_has(arguments, "native-only"),
        .debuginfod = arguments_has(arguments, "debuginfod"),
    };
    if (out->locks && (arguments_is(arguments, "mode", "cpu") || out->engine == ENGINE_PERF))
        return error_new(ERROR_USAGE,
                         "--locks samples waiting threads too, with ptrace; leave out %s",
                         out->engine == ENGINE_PERF ? "--engine perf" : "--mode cpu");
    out->mode = out->locks ? MODE_WALL : out->mode;
    const char *heap = arguments_text(arguments, "heap", NULL);
    if (heap && *heap && strcmp(heap, "exact") != 0)
        return error_new(ERROR_USAGE, "give --heap or --heap=exact, not --heap=%s", heap);
    out->heap = !heap ? HEAP_OFF : *heap ? HEAP_EXACT : HEAP_SAMPLED;
    TRY(arguments_duration(arguments, "duration", &out->duration_ns));
    if (arguments_has(arguments, "duration") && !out->duration_ns)
        return error_new(ERROR_USAGE, "--duration must be more than 0");
    return read_lists(arguments, out);
}

struct error *record_find_target(struct process_search search, bool waits, pid_t *pid)
{
    search.accepts_part &= !waits;
    struct error *error = recorder_find_process(search, pid);
    if (waits && error && error->kind == ERROR_NOT_FOUND)
        terminal_say("waiting for a process named '%s' to start", search.name);
    search.accepts_first = true; // By the time that it is seen, it may have forked.
    while (waits && error && error->kind == ERROR_NOT_FOUND) {
        error_free(error);
        usleep(WAIT_INTERVAL_US);
        error = recorder_find_process(search, pid);
    }
    return error;
}

static struct error *check_target_flags(const struct arguments *arguments,
                                        const struct recording_options *options)
{
    bool has_command = arguments->operands.count, has_name = arguments_has(arguments, "name");
    int targets = has_command + has_name + arguments_has(arguments, "pid") +
                  arguments_has(arguments, "cgroup") + arguments_has(arguments, "all");
    if (targets == 0)
        return error_new(ERROR_USAGE, "record needs a command, --pid or --name, as in 'fireside "
                                      "record -- ./my-program'; or --cgroup or --all");
    if (targets > 1)
        return error_new(ERROR_USAGE,
                         "give only one of a command, --pid, --name, --cgroup and --all");
    if (arguments_has(arguments, "wait") && !has_name)
        return error_new(ERROR_USAGE, "--wait needs --name");
    if (!has_command && options->counts_all_calls)
        return error_new(
            ERROR_USAGE,
            "--calls must start the program itself; for one that is running, use --calls=FUNC");
    return NULL;
}

/** Commas or white space part them, as pgrep and pidof print them. */
static struct error *read_pids(const char *text, struct recording_options *options)
{
    AUTO(free) char *copy = mem_strdup(text);
    bool has_any = false;
    for (char *rest = copy, *word; (word = strsep(&rest, ", \t\n"));) {
        int64_t pid;
        if (!*word && (rest || has_any))
            continue;
        if (!parse_integer(slice_of(word), 1, INT_MAX, &pid))
            return error_new(
                ERROR_USAGE, "--pid takes process ids, as in --pid 4242,4243, not '%s'%s", word,
                *word && !char_is_digit(*word) && *word != '-' ? "; for a name, use --name" : "");
        if (options->pid)
            vec_push(&options->other_pids, (pid_t)pid);
        else
            options->pid = (pid_t)pid;
        has_any = true;
    }
    return NULL;
}

struct error *record_choose_target(const struct arguments *arguments,
                                   struct recording_options *options)
{
    TRY(check_target_flags(arguments, options));
    options->command = arguments->operands.count ? arguments->operands.at : NULL;
    options->children = arguments_has(arguments, "children");
    options->cgroup = arguments_text(arguments, "cgroup", NULL);
    options->all_processes = arguments_has(arguments, "all");
    AUTO(string_list_deinit) string_list lists = { 0 };
    arguments_all(arguments, "pid", &lists);
    vec_each (list, &lists)
        TRY(read_pids(*list, options));
    struct process_search search = { arguments_text(arguments, "name", NULL),
                                     .accepts_family = options->children };
    return search.name ? record_find_target(search, arguments_has(arguments, "wait"), &options->pid)
                       : NULL;
}
