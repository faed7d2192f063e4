// Files that appear whole or not at all. Everything here is private to the user who runs it.
#pragma once

#include <sys/stat.h>

#include "fireside/base/error.h"
#include "fireside/base/slice.h"
#include "fireside/base/vec.h"

/** Like error_from_errno, but a missing or forbidden file is the store's fault, not a caller's. */
#define store_error(...) error_as_system(error_from_errno(__VA_ARGS__))
MUST_USE struct error *error_as_system(struct error *error);

/** Whether a file was written to between two looks at it. */
bool file_changed(const struct stat *before, const struct stat *after);

/** Creates the folder and any missing parents, durably. */
MUST_USE struct error *folder_create(const char *path);
/** Makes the latest change to the name `path` durable. */
MUST_USE struct error *folder_sync_parent(const char *path);
/** Appends the paths of the folder's entries. A folder that does not exist has none. */
MUST_USE struct error *folder_list(const char *path, string_list *paths);

/** For sorting and searching a string_list. */
int compare_strings(const void *a, const void *b);

/** A file being written. It is locked meanwhile, which tells it from one that a crash left. */
struct temp_file {
    int fd;
    char *path; // Null before temp_file_create and after temp_file_rename.
};
#define TEMP_FILE_NONE ((struct temp_file){ .fd = -1 })

MUST_USE struct error *temp_file_create(const char *root, struct temp_file *out);
/** `file` is a temp_file, so that this can take the pieces of a stream. */
MUST_USE struct error *temp_file_append(void *file, struct slice bytes);
MUST_USE struct error *temp_file_sync(const struct temp_file *file);
/** Opens it for reading, without its lock. */
MUST_USE struct error *temp_file_open(const struct temp_file *file, int *fd);
/** Gives it its name, in place of any file that had it. The folder must be below the same root. */
MUST_USE struct error *temp_file_rename(struct temp_file *file, const char *path);
/** Removes a temporary file that was not renamed. */
void temp_file_deinit(struct temp_file *file);
DEFINE_AUTO_IN_PLACE(struct temp_file, temp_file_deinit)
/** Removes the temporary files of processes that have ended. */
MUST_USE struct error *temp_files_clean_up(const char *root);

/** Locks a file, as flock does, against threads and processes alike. Closing `*fd` unlocks it. */
MUST_USE struct error *file_lock(const char *root, const char *name, int operation, int *fd);
