#include "session/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fireside/base/slice.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

void signal_state_save(struct signal_state *state)
{
    sigprocmask(SIG_BLOCK, NULL, &state->blocked);
    sigemptyset(&state->ignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&state->ignored, number);
    }
}

static void signal_state_restore(const struct signal_state *state)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&state->ignored, number) ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &state->blocked, NULL);
}

static void detach_streams(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
}

static _Noreturn void run_child(char *const *command, const struct signal_state *signals,
                                int socket)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(socket, &go, 1)) == 1) {
        signal_state_restore(signals);
        execvp(command[0], command);
        int failure = errno;
        send(socket, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(EXIT_NOT_FOUND);
}

struct error *launch_prepare(const struct recording_options *options, const string_list *settings,
                             const struct signal_state *signals, struct launch *out)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_from_errno("cannot start %s", options->command[0]);
    AUTO(close) int child_end = sockets[1];
    pid_t pid = fork();
    if (pid <= 0)
        close(sockets[0]);
    if (pid < 0)
        return error_from_errno("cannot start %s", options->command[0]);
    if (pid == 0) {
        vec_each (setting, settings)
            putenv(*setting);
        if (options->detaches_streams)
            detach_streams();
        else if (options->output_goes_to_errors)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        run_child(options->command, signals, child_end);
    }
    *out = (struct launch){ pid, options->command[0], sockets[0] };
    return NULL;
}

static bool is_on_path(const char *program)
{
    for (struct slice rest = slice_of(getenv("PATH") ?: "/bin:/usr/bin"); rest.length;) {
        struct slice folder = slice_take_until(&rest, ':');
        AUTO(free) char *path =
            mem_format("%.*s%s%s", SLICE_ARGS(folder), folder.length ? "/" : "", program);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static struct error *explain_failure(const char *program, int failure)
{
    bool has_folder = strchr(program, '/'), exists = access(program, F_OK) == 0;
    if (failure == ENOENT && !has_folder && exists)
        return error_new(ERROR_NOT_FOUND,
                         "cannot run %s: not found on the PATH; did you mean ./%s?", program,
                         program);
    if (failure == ENOENT && !has_folder)
        return error_new(ERROR_NOT_FOUND, "cannot run %s: command not found%s", program,
                         strchr(program, ' ') ? "; for a shell command, use sh -c '...'" : "");
    if (failure == ENOENT && exists)
        return error_new(ERROR_NOT_FOUND, "cannot run %s: its interpreter or loader is missing",
                         program);
    errno = failure;
    return error_from_errno("cannot run %s", program);
}

struct error *launch_release(struct launch *launch, int *exit_status)
{
    int failure = 0;
    send(launch->socket, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(launch->socket, &failure, sizeof failure)) != sizeof failure)
        return NULL; // The exec closed the other end.
    // execvp also says this when it found nothing, if a folder on the PATH could not be searched.
    if (failure == EACCES && !strchr(launch->program, '/') && !is_on_path(launch->program))
        failure = ENOENT;
    *exit_status = failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return explain_failure(launch->program, failure);
}

void launch_deinit(struct launch *launch)
{
    if (launch->pid)
        close(launch->socket);
    launch->pid = 0;
}
