// Where a recording goes. The file is written in place, so that it survives the recorder, but it
// takes its name only once the program has started.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/recording/record.h"
#include "codec/output.h"

struct record_file {
    const char *activity; // First, as the terminal's callbacks take a pointer to it.
    char *path;
    char *pending_path; // Its name until the program starts; null if it was opened in place.
    int fd;
    bool is_movable; // It is a file that this process made, and can read back.
};

static void record_file_deinit(struct record_file *file)
{
    if (file->pending_path)
        unlink(file->pending_path);
    free(file->pending_path);
    free(file->path);
    close_auto(&file->fd);
}
DEFINE_AUTO_IN_PLACE(struct record_file, record_file_deinit)

static struct error *open_file(const char *path, struct record_file *file)
{
    if (strcmp(path, "-") == 0) {
        file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        return file->fd < 0 ? error_from_errno("cannot write to standard output") : NULL;
    }
    file->path = realpath(path, NULL) ?: mem_strdup(path); // A symbolic link should stay one.
    file->fd = open(path, O_WRONLY | O_CLOEXEC);
    if (file->fd < 0 && (errno != ENOENT || !*path))
        return error_from_errno("cannot write %s", path);
    struct stat existing;
    if (file->fd >= 0 && fstat(file->fd, &existing) == 0 && !S_ISREG(existing.st_mode))
        return NULL;

    const char *name = path_basename(file->path);
    AUTO(free) char *pending =
        mem_format("%.*s.fireside-%d", SLICE_ARGS(slice_between(file->path, name)), getpid());
    int fd = open(pending, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) // A writable file in a folder that is not can still be overwritten.
        return file->fd >= 0 ? NULL : error_from_errno("cannot write %s", path);
    close_auto(&file->fd);
    file->fd = fd;
    file->pending_path = TAKE(pending);
    file->is_movable = true;
    return NULL;
}

/** Makes each folder that a slash in the path ends. */
static struct error *make_folders(const char *path)
{
    AUTO(free) char *copy = mem_strdup(path);
    for (char *slash = copy; *copy && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(copy, 0777) != 0 && errno != EEXIST)
            return error_from_errno("cannot make the folder %s", copy);
        *slash = '/';
    }
    return NULL;
}

static struct error *keep_previous(const char *path)
{
    AUTO(free) char *old = mem_format("%s.old", path);
    struct stat existing;
    if (stat(path, &existing) == 0 && existing.st_size > 0 && rename(path, old) != 0 &&
        errno != ENOENT)
        return error_from_errno("cannot keep the previous %s as %s", path, old);
    return NULL;
}

static struct error *rename_into_place(void *context)
{
    struct record_file *file = context;
    if (!file->pending_path) {
        bool failed = file->path && ftruncate(file->fd, 0) != 0 && errno != EINVAL;
        return failed ? error_from_errno("cannot write %s", file->path) : NULL;
    }
    TRY(keep_previous(file->path));
    // The command may have removed the folder already; see restore_if_removed.
    if (rename(file->pending_path, file->path) != 0 && errno != ENOENT)
        return error_from_errno("cannot write %s", file->path);
    free(TAKE(file->pending_path));
    return NULL;
}

/** A build may clean the folder that its profile is in. What was written can still be read. */
static struct error *restore_if_removed(const struct record_file *file)
{
    struct stat written, there;
    if (!file->is_movable || fstat(file->fd, &written) != 0 ||
        (stat(file->path, &there) == 0 && there.st_dev == written.st_dev &&
         there.st_ino == written.st_ino))
        return NULL;
    TRY(make_folders(file->path));
    TRY(keep_previous(file->path));
    AUTO(close) int fd = open(file->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    for (off_t done = 0; done < written.st_size;)
        if (fd < 0 || sendfile(fd, file->fd, &done, (size_t)(written.st_size - done)) <= 0)
            return error_from_errno(
                "%s was removed during the recording, and cannot be written again", file->path);
    return NULL;
}

struct error *record_to_file(const struct recording_options *options, const char *path,
                             const char *activity, struct recording_status *status)
{
    *status = (struct recording_status){ 0 };
    AUTO(record_file_deinit) struct record_file file = { .activity = activity, .fd = -1 };
    TRY(open_file(path, &file));
    AUTO(output_destroy) struct output *output =
        output_to_fd(file.fd, path, compression_for_path(path));
    struct recording_listener listener = record_listener(&file.activity);
    listener.started = rename_into_place;
    struct recording_options named = *options;
    named.output_name = options->output_name ?: file.path ? path : NULL;
    struct error *error = recorder_run(&named, output_sink(output), &listener, status);
    if (!status->started)
        return error;
    struct error *unfinished = output_finish(output);
    if (unfinished && file.path && compression_for_path(path) == COMPRESSION_NONE)
        recorder_repair_file(file.fd, unfinished->message);
    if (!unfinished)
        unfinished = restore_if_removed(&file);
    if (!error)
        return unfinished;
    error_free(unfinished);
    return error;
}

char *record_run_path(const char *folder, int64_t run)
{
    const char *slash = slice_ends_with(slice_of(folder), "/") ? "" : "/";
    return mem_format("%s%srun-%03" PRId64 ".json", folder, slash, run);
}

static int is_run(const struct dirent *entry)
{
    return fnmatch("run-[0-9][0-9][0-9]*.json", entry->d_name, 0) == 0;
}

static void list_runs(const char *folder, string_list *names)
{
    AUTO(free) struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_run, alphasort);
    for (int i = 0; i < count; i++) {
        vec_push(names, mem_strdup(entries[i]->d_name));
        free(entries[i]);
    }
}

static struct error *move_old_runs(const char *folder, int folder_fd)
{
    AUTO(string_list_deinit) string_list runs = { 0 };
    list_runs(folder, &runs);
    if (!runs.count)
        return NULL;
    AUTO(free) char *old = mem_format("%s/.old", folder);
    AUTO(string_list_deinit) string_list older_runs = { 0 };
    list_runs(old, &older_runs);
    if (mkdir(old, 0777) != 0 && errno != EEXIST)
        return error_from_errno("cannot move the earlier runs to %s", old);
    AUTO(close) int old_fd = open(old, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    vec_each (name, &older_runs)
        unlinkat(old_fd, *name, 0);
    vec_each (name, &runs)
        if (old_fd < 0 || renameat(folder_fd, *name, old_fd, *name) != 0)
            return error_from_errno("cannot move the earlier runs to %s", old);
    return NULL;
}

struct error *record_prepare_folder(const char *folder)
{
    AUTO(free) char *path = mem_format("%s/", folder);
    TRY(make_folders(*folder ? path : ""));
    AUTO(close) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno("cannot keep runs in %s", folder);
    return move_old_runs(folder, fd);
}
