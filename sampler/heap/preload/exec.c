// Keeps this library first in LD_PRELOAD where a command sets that itself, as in
// `env LD_PRELOAD=libjemalloc.so.2 ./server`. A child of vfork runs this, so it uses only the
// stack.
#include <alloca.h>

#include "heap/preload/next.h"

#define PRELOAD "LD_PRELOAD="

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/** The bytes that a mended copy needs, or 0 if the environment is to be left alone. */
static size_t room_to_mend(char *const *settings)
{
    ensure_set_up();
    const char *preload = NULL;
    bool is_recorded = false;
    size_t count = 0;
    for (; settings && settings[count]; count++) {
        is_recorded |= starts_with(settings[count], HEAP_VARIABLE "=");
        preload = starts_with(settings[count], PRELOAD) ? settings[count] : preload;
    }
    // Where the library is named already, another recorder may have put its own in front.
    if (!is_recorded || !preload || !shared || process->has_given_up ||
        strstr(preload, library_path))
        return 0;
    return (count + 1) * sizeof *settings + strlen(preload) + strlen(library_path) + 2;
}

static char *const *mend(char *const *settings, char **copy)
{
    size_t count = 0, preload = 0;
    for (; (copy[count] = settings[count]); count++)
        preload = starts_with(settings[count], PRELOAD) ? count : preload;
    copy[preload] = (char *)(copy + count + 1);
    char *end = stpcpy(stpcpy(stpcpy(copy[preload], PRELOAD), library_path), ":");
    stpcpy(end, settings[preload] + strlen(PRELOAD));
    return copy;
}

#define MENDED(settings)                                                                           \
    ({                                                                                             \
        size_t room = room_to_mend(settings);                                                      \
        room ? mend(settings, alloca(room)) : (settings);                                          \
    })

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    char *const *settings = MENDED(envp);
    return next.execve(path, argv, settings);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
    char *const *settings = MENDED(envp);
    return next.execvpe(file, argv, settings);
}

EXPORTED int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    char *const *settings = MENDED(envp);
    return next.posix_spawn(pid, path, actions, attrp, argv, settings);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    char *const *settings = MENDED(envp);
    return next.posix_spawnp(pid, file, actions, attrp, argv, settings);
}
