// The current commit is read from a repository's own files, since git may be missing, and refuses
// a repository that belongs to another user. Only the commit's time is left to git.
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/procfs.h"
#include "session/describe.h"

static char *read_line(const char *folder, const char *name)
{
    AUTO(free) char *text = procfs_read(NULL, "%s/%s", folder, name);
    struct slice rest = slice_of(text ? text : "");
    struct slice line = slice_trim(slice_take_until(&rest, '\n'));
    return line.length ? mem_strndup(line.at, line.length) : NULL;
}

static char *path_from(const char *folder, const char *path)
{
    return path[0] == '/' ? mem_strdup(path) : mem_format("%s/%s", folder, path);
}

/** In a linked work tree or a submodule, .git is a file that names the folder. */
static char *git_folder_in(const char *folder)
{
    AUTO(free) char *pointer = read_line(folder, ".git");
    struct slice path = slice_of(pointer ? pointer : "");
    return path_from(folder, slice_take_prefix(&path, "gitdir: ") ? path.at : ".git");
}

static char *resolve_reference(const char *git_folder, const char *reference)
{
    AUTO(free) char *common = read_line(git_folder, "commondir");
    AUTO(free) char *shared = path_from(git_folder, common ? common : ".");
    char *loose = read_line(shared, reference);
    if (loose)
        return loose;
    AUTO(free) char *packed = procfs_read(NULL, "%s/packed-refs", shared);
    for (struct slice rest = slice_of(packed ? packed : ""); rest.length;) {
        struct slice line = slice_take_until(&rest, '\n'), commit = slice_take_until(&line, ' ');
        if (slice_is(line, reference))
            return mem_strndup(commit.at, commit.length);
    }
    return NULL;
}

static bool is_commit_id(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    return !text[digits] && (digits == 40 || digits == 64);
}

char *git_commit_of(const char *folder)
{
    AUTO(free) char *directory = mem_strdup(folder);
    for (char *end = directory + strlen(directory); end; end = strrchr(directory, '/')) {
        *end = '\0';
        AUTO(free) char *git_folder = git_folder_in(directory);
        AUTO(free) char *head = read_line(git_folder, "HEAD");
        if (!head)
            continue;
        struct slice reference = slice_of(head);
        AUTO(free) char *commit = slice_take_prefix(&reference, "ref: ")
                                      ? resolve_reference(git_folder, reference.at)
                                      : mem_strdup(head);
        return commit && is_commit_id(commit) ? TAKE(commit) : NULL;
    }
    return NULL;
}

int64_t git_commit_time(const char *folder, const char *commit)
{
    AUTO(close) int output = memfd_create("commit", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const char *command[] = { "git", "-C", folder, "cat-file", "commit", commit, NULL };
    pid_t git;
    if (output >= 0 && posix_spawnp(&git, "git", &actions, NULL, (char **)command, environ) == 0)
        waitpid(git, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);

    AUTO(free) char *text = procfs_read(NULL, "/proc/self/fd/%d", output);
    const char *line = text ? strstr(text, "\ncommitter ") : NULL; // NAME <ADDRESS> TIME ZONE
    const char *address_end = line ? strstr(line, "> ") : NULL;
    return address_end ? MAX(strtoll(address_end + 1, NULL, 10), 0) : 0;
}
