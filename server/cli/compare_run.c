#include "cli/compare_run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "fireside/base/slice.h"

enum { SHOWN_BYTES = 2000, SIGNALLED = 128 };

const struct flag compare_record_flags[] = {
    { "rate", 0, "HZ", "samples a second, as in 'record'" },
    { "mode", 0, "cpu|wall", "count time on the CPU, or waiting too (default: cpu)" },
    { "engine", 0, "auto|perf|ptrace", "how to take the samples (default: auto)" },
    { "event", 0, "EVENT,...", "sample these events too; compare one with --metric" },
    { "label", 0, "KEY=VALUE", "label every run; may be repeated" },
    { "no-source", 0, NULL, "leave source lines and assembly out of the runs" },
    { 0 },
};

static bool is_program(struct slice name)
{
    if (slice_find(name, "/"))
        return true;
    for (struct slice folders = slice_of(getenv("PATH") ?: ""); folders.length;) {
        struct slice folder = slice_take_until(&folders, ':');
        AUTO(free) char *path = mem_format("%.*s/%.*s", SLICE_ARGS(folder), SLICE_ARGS(name));
        if (access(path, X_OK) == 0)
            return true;
    }
    return false;
}

/** A command that is only words runs without a shell, whose start-up would be profiled too. */
static void add_command(string_list *argv, const char *command)
{
    struct slice rest = slice_of(command), after_first = rest;
    struct slice first = slice_take_word(&after_first);
    if (strpbrk(command, "|&;<>()$`\\\"'*?[]{}#~!\n") || slice_find(first, "=") ||
        !is_program(first)) {
        const char *const shell[] = { "/bin/sh", "-c", command };
        for (size_t i = 0; i < COUNT_OF(shell); i++)
            vec_push(argv, mem_strdup(shell[i]));
        return;
    }
    for (struct slice word; (word = slice_take_word(&rest)).length;)
        vec_push(argv, mem_strndup(word.at, word.length));
}

static void build_argv(const struct arguments *arguments, const char *command, const char *path,
                       string_list *argv)
{
    vec_push(argv, mem_strdup("fireside"));
    vec_push(argv, mem_strdup("record"));
    vec_push(argv, mem_format("--output=%s", path));
    vec_each (given, &arguments->flags)
        for (const struct flag *own = compare_record_flags; own->name; own++)
            if (given->flag == own)
                vec_push(argv,
                         mem_format("--%s%s%s", own->name, own->value ? "=" : "", given->value));
    vec_push(argv, mem_strdup("--"));
    add_command(argv, command);
    vec_push(argv, NULL);
}

static struct error *start_recorder(char *const *argv, int messages, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    int failure = posix_spawn(child, "/proc/self/exe", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure ? error_from_errno("cannot start the recorder") : NULL;
}

static volatile sig_atomic_t interruption;

static void note_signal(int number)
{
    interruption = number;
}

/** The terminal sends Ctrl-C to the recorder too, and SIGTERM is passed on, so it always ends. */
static int wait_for(pid_t child)
{
    static const int signals[] = { SIGINT, SIGTERM };
    struct sigaction noting = { .sa_handler = note_signal }, before[COUNT_OF(signals)];
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &noting, &before[i]);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        kill(child, SIGTERM);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &before[i], NULL);
    return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

static void show_last_lines(int messages)
{
    char bytes[SHOWN_BYTES];
    off_t start = MAX(0, lseek(messages, 0, SEEK_END) - SHOWN_BYTES);
    ssize_t count = pread(messages, bytes, sizeof bytes, start);
    struct slice rest = { bytes, (size_t)MAX(count, 0) };
    if (start && slice_find(slice_trim(rest), "\n"))
        slice_take_until(&rest, '\n');
    while (rest.length) {
        struct slice line = slice_take_until(&rest, '\n');
        terminal_line("  %.*s", SLICE_ARGS(line));
    }
}

struct error *compare_record(const struct arguments *arguments, const char *command,
                             const char *path)
{
    AUTO(close) int messages = memfd_create("messages", MFD_CLOEXEC);
    if (messages < 0)
        return error_from_errno("cannot keep the command's messages");
    AUTO(string_list_deinit) string_list argv = { 0 };
    build_argv(arguments, command, path, &argv);
    pid_t child;
    TRY(start_recorder(argv.at, messages, &child));
    int status = wait_for(child);
    if (interruption)
        return error_new(ERROR_SYSTEM, "was interrupted");
    if (!status)
        return NULL;
    show_last_lines(messages);
    if (status > SIGNALLED && sigabbrev_np(status - SIGNALLED))
        return error_new(ERROR_SYSTEM, "failed with status %d (SIG%s)", status,
                         sigabbrev_np(status - SIGNALLED));
    return error_new(ERROR_SYSTEM, "failed with status %d", status);
}
