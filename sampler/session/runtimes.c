// The source that gets languages' runtimes to show their functions. It takes no samples itself: it
// chooses the engine for Python, asks Node for names, and says what would have helped.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "capture/permissions.h"
#include "capture/source.h"
#include "fireside/profile/names.h"
#include "runtime/program.h"

// Plain --perf-basic-prof would also leave a log in the working folder.
#define NODE_FLAGS "--perf-basic-prof-only-functions --interpreted-frames-native-stack"

struct runtimes {
    const struct capture_plan *plan;
    bool is_python, asked_node;
    char *no_tracer; // Why Python's threads cannot be stopped, or null.
};

static bool mentions(char *const *command, const char *flag)
{
    for (; *command; command++)
        if (slice_starts_with(slice_of(*command), flag))
            return true;
    return strstr(getenv("NODE_OPTIONS") ?: "", flag);
}

/** Null if the target's threads can be stopped. */
static struct error *check_tracer(const struct capture_plan *plan)
{
    TRY(permissions_check_ptrace());
    if (plan->is_launched)
        return NULL;
    // To open this takes the same permission as to attach.
    AUTO(free) char *path = mem_format("/proc/%d/mem", plan->options->pid);
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct restrictions restrictions = restrictions_read(plan->options->pid);
    return fd < 0 || restrictions.tracer ? explain_ptrace_refusal(&restrictions, EPERM) : NULL;
}

static struct error *prepare(void *state, struct capture_plan *plan)
{
    struct runtimes *runtimes = state;
    const struct recording_options *options = plan->options;
    runtimes->plan = plan;
    if (options->native_only)
        return NULL;
    enum runtime runtime =
        options->command ? runtime_of_command(options->command) : runtime_of_process(options->pid);
    plan->observer->wants_python = options->engine != ENGINE_PERF;
    runtimes->is_python = runtime == RUNTIME_PYTHON && plan->observer->wants_python;
    if (runtimes->is_python && plan->clock == ENGINE_PERF) {
        AUTO(error_free) struct error *refusal = check_tracer(plan);
        runtimes->no_tracer = refusal ? TAKE(refusal->message) : NULL;
        plan->clock = refusal ? ENGINE_PERF : ENGINE_PTRACE;
    }
    // Whoever asks for a map themselves wants to keep it.
    runtimes->asked_node = runtime == RUNTIME_NODE && options->command &&
                           !mentions(options->command, "--perf-basic-prof") &&
                           !mentions(options->command, "--jitless");
    if (runtimes->asked_node) {
        const char *own = getenv("NODE_OPTIONS") ?: "";
        vec_push(&plan->environment,
                 mem_format("NODE_OPTIONS=%s%s" NODE_FLAGS, own, *own ? " " : ""));
    }
    return NULL;
}

static struct error *start(void *state, struct capture_plan *plan)
{
    if (((struct runtimes *)state)->is_python && plan->clock == ENGINE_PTRACE) {
        free(plan->notice);
        plan->notice = mem_strdup("Python: each sample stops the thread briefly to read its "
                                  "frames; --native-only leaves them out");
    }
    return NULL;
}

/** Other runtimes among the command's children write such files too, but not at our request. */
static bool is_from_v8(int folder, const char *name)
{
    AUTO(close) int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    char head[1024];
    ssize_t length = read(fd, head, sizeof head);
    struct slice text = { head, (size_t)MAX(length, 0) }, line = slice_take_until(&text, '\n'),
                 file;
    slice_take_word(&line);
    slice_take_word(&line);
    line = slice_trim(line);
    return length == 0 || name_split_jit(&line, &file, &(uint32_t){ 0 });
}

static void remove_perf_maps(const struct runtimes *runtimes, const struct row_builder *rows)
{
    DIR *folder = opendir("/tmp");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct slice name = slice_of(entry->d_name);
        uint64_t pid;
        if (slice_take_prefix(&name, "perf-") && slice_take_decimal(&name, &pid) &&
            slice_is(name, ".map") && pid <= INT32_MAX &&
            ((pid_t)pid == runtimes->plan->pid || row_builder_has_seen(rows, (pid_t)pid)) &&
            is_from_v8(dirfd(folder), entry->d_name))
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    if (folder)
        closedir(folder);
}

static void advise(const struct runtimes *runtimes, struct profile *profile)
{
    const struct capture_plan *plan = runtimes->plan;
    bool has_python = false, has_node = false, has_java = false, lacks_jit_names = false;
    for (module_id module = 1; module < profile->modules.count; module++) {
        const char *path = profile_text(profile, profile->modules.path[module]);
        has_python |= runtime_of_name(path) == RUNTIME_PYTHON;
        has_node |= runtime_of_name(path) == RUNTIME_NODE;
        has_java |= strcmp(path_basename(path), "libjvm.so") == 0;
    }
    for (function_id function = 1; function < profile->functions.count; function++)
        lacks_jit_names |= profile->functions.flags[function] == (FUNCTION_JIT | FUNCTION_UNKNOWN);

    if (runtimes->no_tracer)
        header_warn(profile, "Python's own frames were not recorded, since they need ptrace: %s.",
                    runtimes->no_tracer);
    else if (has_python && plan->observer->wants_python && plan->clock == ENGINE_PERF)
        header_warn(
            profile,
            "Python ran, and its own frames were not recorded; add --engine ptrace to see them.");
    if (has_java && lacks_jit_names)
        header_warn(profile, "Some Java methods have no names, and show as [jit]. Start the JVM "
                             "with -XX:+PreserveFramePointer, let it warm up, run 'jcmd PID "
                             "Compiler.perfmap', and then record with --pid PID.");
    if (has_node && lacks_jit_names && !runtimes->asked_node && !plan->options->native_only)
        header_warn(profile, "Some JavaScript functions have no names, and show as [jit]. Have "
                             "Fireside start node itself, or set NODE_OPTIONS='" NODE_FLAGS "'.");
}

static void drain(void *state, struct row_builder *rows, int64_t end_ns)
{
    const struct runtimes *runtimes = state;
    if (!end_ns)
        return;
    advise(runtimes, rows->builder->profile);
    if (runtimes->asked_node)
        remove_perf_maps(runtimes, rows);
}

static void deinit(void *state)
{
    free(((struct runtimes *)state)->no_tracer);
}

const struct capture_source runtimes_source = {
    .state_bytes = sizeof(struct runtimes),
    .prepare = prepare,
    .start = start,
    .drain = drain,
    .deinit = deinit,
};
