// Reads the current commit from a repository's own files. Running git would take longer than many
// recordings, and it refuses a repository that belongs to another user.
#include "process/procfs.h"
#include "session/git.h"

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

static char *resolve_reference(const char *shared, const char *reference)
{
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

/** From the line "committer NAME <ADDRESS> TIME ZONE". */
static int64_t time_of(const char *shared, const char *commit)
{
    AUTO(free) char *text = git_read_object(shared, commit);
    const char *line = text ? strstr(text, "\ncommitter ") : NULL;
    const char *address_end = line ? strstr(line, "> ") : NULL;
    return address_end ? MAX(strtoll(address_end + 1, NULL, 10), 0) : 0;
}

char *git_commit_of(const char *folder, int64_t *time)
{
    AUTO(free) char *directory = mem_strdup(folder);
    for (char *end = directory + strlen(directory); end; end = strrchr(directory, '/')) {
        *end = '\0';
        AUTO(free) char *git_folder = git_folder_in(directory);
        AUTO(free) char *head = read_line(git_folder, "HEAD");
        if (!head)
            continue;
        AUTO(free) char *common = read_line(git_folder, "commondir");
        AUTO(free) char *shared = path_from(git_folder, common ? common : ".");
        struct slice reference = slice_of(head);
        AUTO(free) char *commit = slice_take_prefix(&reference, "ref: ")
                                      ? resolve_reference(shared, reference.at)
                                      : mem_strdup(head);
        if (!commit || !is_commit_id(commit))
            return NULL;
        *time = time_of(shared, commit);
        return TAKE(commit);
    }
    return NULL;
}
