#include "cli/perf_script.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "import/detect.h"

static bool perf_is_installed(void)
{
    for (struct slice folders = slice_of(getenv("PATH") ?: ""); folders.length;) {
        struct slice folder = slice_take_until(&folders, ':');
        AUTO(free) char *program = mem_format("%.*s/perf", SLICE_ARGS(folder));
        if (access(program, X_OK) == 0)
            return true;
    }
    return false;
}

bool perf_script_applies(int fd)
{
    char magic[8];
    return pread(fd, magic, sizeof magic, 0) == sizeof magic &&
           detect_is_perf_data((struct slice){ magic, sizeof magic }) && perf_is_installed();
}

struct error *perf_script_start(const char *path, int output_fd, pid_t *child)
{
    // To perf, "-" means its pipe format, which a redirected file is not in.
    const char *file = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
    const char *argv[] = { "perf", "script", "--header", "-F", "+pid", "-i", file, NULL };
    terminal_say("running 'perf script' on %s", file);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    // If we stop reading, it must stop writing.
    posix_spawnattr_t attributes;
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawnp(child, argv[0], &actions, &attributes, (char **)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure ? error_from_errno("cannot run perf") : NULL;
}

struct error *perf_script_wait(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFEXITED(status) ? WEXITSTATUS(status) == 0 : WTERMSIG(status) == SIGPIPE)
        return NULL;
    return error_new(ERROR_BAD_INPUT, "perf could not read it; where it was recorded, run "
                                      "'perf script -i perf.data > profile.txt' and use that");
}
