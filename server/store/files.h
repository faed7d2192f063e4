// Files that appear whole or not at all. Everything here is private to the user who runs it.
#pragma once

#include <sys/stat.h>

#include "fireside/base/error.h"
#include "fireside/base/vec.h"

/** Like error_from_errno, but a missing or forbidden file is the store's fault, not a caller's. */
#define store_error(...) store_blame(error_from_errno(__VA_ARGS__))
MUST_USE struct error *store_blame(struct error *error);

/** Whether a file was written to between two looks at it. */
bool file_changed(const struct stat *before, const struct stat *after);

/** Creates the folder and any missing parents, durably. */
MUST_USE struct error *folder_create(const char *path);
/** Makes the latest change to the name `path` durable. */
MUST_USE struct error *folder_sync_parent(const char *path);
/** Appends the paths of the folder's entries. A folder that does not exist has none. */
MUST_USE struct error *folder_list(const char *path, string_list *paths);

/** A file being written. It is locked meanwhile, which tells it from one that a crash left. */
struct draft {
    int fd;
    char *path; // Null before draft_create and after draft_publish.
};
#define DRAFT_NONE ((struct draft){ .fd = -1 })

MUST_USE struct error *draft_create(const char *root, struct draft *out);
/** Gives it its name, in place of any file that had it. The folder must be below the same root. */
MUST_USE struct error *draft_publish(struct draft *draft, const char *path);
/** Removes a draft that was not published. */
void draft_deinit(struct draft *draft);
DEFINE_AUTO_IN_PLACE(struct draft, draft_deinit)
/** Removes the drafts of processes that have ended. */
MUST_USE struct error *drafts_sweep(const char *root);

/** Locks a file, as flock does, against threads and processes alike. Closing `*fd` unlocks it. */
MUST_USE struct error *file_lock(const char *root, const char *name, int operation, int *fd);
