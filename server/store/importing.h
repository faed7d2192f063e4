// Imports run in child processes, bounded in number, time and memory, so that no file can take the
// server down. The child is this binary's hidden command, `index`: it reads a profile on standard
// input, writes its index to standard output, and reports on standard error, a line at a time.
#pragma once

#include <semaphore.h>
#include <sys/types.h>

#include "fireside/base/vec.h"
#include "fireside/profile/profile.h"
#include "store/files.h"

#define REPORT_PROGRESS "progress " // Then the bytes read and the file's size.
#define REPORT_SUMMARY "summary "   // Then JSON; see summary.h.
/** The child fails with this status plus the error's kind, after printing its message. */
enum { IMPORT_EXIT_BASE = 64 };
/** The child finds a job's `files` at this descriptor and those after it. */
enum { IMPORT_FIRST_FILE = 3 };

typedef VEC(int) descriptor_list;

struct import_limits {
    int64_t max_children, timeout_ns;
    string_list flags; // For the child: --max-memory and the like.
};

/** Any thread may use it. */
struct import_pool {
    const struct import_limits *limits; // Borrowed.
    sem_t free_slots;
};

void import_pool_init(struct import_pool *pool, const struct import_limits *limits);

/** Who follows an import. A zeroed one does not. */
struct import_watcher {
    /**
     * Called several times a second, with a `done` of -1 while nothing is being read. Returning
     * false abandons the import.
     */
    bool (*progress)(void *context, int64_t done, int64_t size);
    void *context;
};

/** Fails if the watcher has lost interest. */
MUST_USE struct error *import_watcher_notify(struct import_watcher watcher, int64_t done,
                                             int64_t size);

/** The thread that starts it must outlive it, for the child dies with that thread. */
struct import_job {
    struct import_pool *pool; // Set while the job holds a slot.
    bool is_stored; // Set it first for bytes that were once accepted, and must not be refused now.
    const char *task;      // Set it first to a flag of the child's, for work other than importing,
    descriptor_list files; // and this to the files that the work needs. Both are borrowed.
    pid_t pid;
    int reports;
    int64_t deadline_ns;
    struct temp_file index;
    json_t *summary; // Set once the import has succeeded, and the index is complete.
};
#define IMPORT_JOB_NONE ((struct import_job){ .reports = -1, .index.fd = -1 })

/** Waits for a slot, and starts to import `input`. `format` may be "". */
MUST_USE struct error *import_job_start(struct import_pool *pool, const char *root, int input,
                                        const char *format, struct import_watcher watcher,
                                        struct import_job *job);
MUST_USE struct error *import_job_wait(struct import_job *job, struct import_watcher watcher);
/** Ends the child if it still runs, and discards an index that was not published. */
void import_job_deinit(struct import_job *job);
DEFINE_AUTO_IN_PLACE(struct import_job, import_job_deinit)
