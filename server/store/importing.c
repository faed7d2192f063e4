#include "store/importing.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "fireside/base/old_glibc.h"
#include "fireside/base/sink.h"
#include "fireside/base/units.h"
#include "fireside/profile/header.h"

enum { TICK_MS = 100 };

void import_pool_init(struct import_pool *pool, const struct import_limits *limits)
{
    pool->limits = limits;
    sem_init(&pool->free_slots, 0, (unsigned)limits->max_children);
}

/** Returns 0 or an errno. */
static int spawn_child(char **argv, int input, int reports, struct import_job *job)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    // Opened afresh, because a duplicate would share the temporary file's lock.
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, job->index.path, O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, reports, STDERR_FILENO);
    // They go by way of numbers above them all, so that none overwrites one that has yet to move.
    int count = (int)job->files.count, spare = IMPORT_FIRST_FILE + count;
    vec_each (fd, &job->files)
        spare = MAX(spare, *fd + 1);
    int result = 0;
    for (int i = 0; !result && i < count; i++)
        result = posix_spawn_file_actions_adddup2(&files, job->files.at[i], spare + i);
    for (int i = 0; i < count; i++) {
        posix_spawn_file_actions_adddup2(&files, spare + i, IMPORT_FIRST_FILE + i);
        posix_spawn_file_actions_addclose(&files, spare + i);
    }
    posix_spawn_file_actions_addclosefrom_np(&files, IMPORT_FIRST_FILE + count);

    // The child keeps the server's blocked SIGINT and SIGTERM, and so finishes while it drains.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &broken_pipe);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

    // This path leads to the running binary even after an upgrade has replaced its file.
    if (!result)
        result = posix_spawn(&job->pid, "/proc/self/exe", &files, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return result;
}

struct error *import_watcher_notify(struct import_watcher watcher, int64_t done, int64_t size)
{
    if (watcher.progress && !watcher.progress(watcher.context, done, size))
        return error_new(ERROR_USAGE, "the import was abandoned");
    return NULL;
}

static struct error *wait_for_slot(struct import_pool *pool, struct import_watcher watcher)
{
    for (;;) {
        int64_t until_ns = clock_read_ns(CLOCK_REALTIME) + TICK_MS * NS_PER_MS;
        struct timespec until = { until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND };
        if (sem_timedwait(&pool->free_slots, &until) == 0)
            return NULL;
        TRY(import_watcher_notify(watcher, -1, 0));
    }
}

struct error *import_job_start(struct import_pool *pool, const char *root, int input,
                               const char *format, struct import_watcher watcher,
                               struct import_job *job)
{
    AUTO(free) char *from = mem_format("--from=%s", format);
    AUTO(vec_deinit) VEC(char *) argv = { 0 };
    vec_push(&argv, "fireside");
    vec_push(&argv, "index");
    vec_each (flag, &pool->limits->flags)
        vec_push(&argv, *flag);
    if (*format)
        vec_push(&argv, from);
    if (job->is_stored)
        vec_push(&argv, "--stored");
    if (job->task)
        vec_push(&argv, (char *)job->task);
    vec_push(&argv, NULL);

    TRY(wait_for_slot(pool, watcher));
    job->pool = pool;
    job->deadline_ns = clock_now_ns() + pool->limits->timeout_ns;
    TRY(temp_file_create(root, &job->index));
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return store_error("cannot start an import");
    job->reports = ends[0];
    AUTO(close) int child_end = ends[1];
    errno = spawn_child(argv.at, input, child_end, job);
    return errno ? store_error("cannot start an import") : NULL;
}

/** What the child has said so far. */
struct import_report {
    struct sink unread;
    uint64_t done, size;
    json_t *summary;
    char *message;
};

static void report_deinit(struct import_report *report)
{
    sink_deinit(&report->unread);
    json_decref(report->summary);
    free(report->message);
}
DEFINE_AUTO_IN_PLACE(struct import_report, report_deinit)

static void report_take_line(struct import_report *report, struct slice line)
{
    if (slice_take_prefix(&line, REPORT_PROGRESS)) {
        slice_take_decimal(&line, &report->done);
        line = slice_trim(line);
        slice_take_decimal(&line, &report->size);
    } else if (slice_take_prefix(&line, REPORT_SUMMARY) && !report->summary) {
        report->summary = json_loadb(line.at, line.length, 0, NULL);
    } else if (slice_take_prefix(&line, "fireside: ")) {
        free(report->message);
        report->message = utf8_mend(line);
    }
}

/** False once the child has closed its end. */
static bool report_read(struct import_report *report, int fd)
{
    char bytes[4096];
    ssize_t length = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof bytes));
    for (ssize_t i = 0; i < length; i++) {
        if (bytes[i] != '\n') {
            sink_char(&report->unread, bytes[i]);
            continue;
        }
        AUTO(free) char *line = sink_take_string(&report->unread);
        report_take_line(report, slice_of(line));
    }
    return length > 0;
}

static struct error *follow(const struct import_job *job, struct import_watcher watcher,
                            struct import_report *report)
{
    for (;;) {
        struct pollfd reports = { .fd = job->reports, .events = POLLIN };
        if (poll(&reports, 1, TICK_MS) > 0 && !report_read(report, job->reports))
            return NULL;
        if (!report->summary && clock_now_ns() > job->deadline_ns)
            return error_new(ERROR_LIMIT,
                             "the import took more than the limit of %s; raise it with "
                             "--import-timeout",
                             format_duration((double)job->pool->limits->timeout_ns).text);
        TRY(import_watcher_notify(watcher, (int64_t)report->done, (int64_t)report->size));
    }
}

/** Reaps the child and frees its slot. Returns its wait status. */
static int reap(struct import_job *job)
{
    int status = 0;
    if (job->pid > 0)
        (void)TEMP_FAILURE_RETRY(waitpid(job->pid, &status, 0));
    job->pid = 0;
    if (job->pool)
        sem_post(&TAKE(job->pool)->free_slots);
    return status;
}

static struct error *explain_failure(int status, const char *message)
{
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return error_new(ERROR_SYSTEM, "the import was killed, probably for want of memory");
    if (WIFSIGNALED(status))
        return error_new(ERROR_BAD_INPUT,
                         "the importer crashed on this file (%s); please report it",
                         sigdescr_np(WTERMSIG(status)));
    int kind = WEXITSTATUS(status) - IMPORT_EXIT_BASE;
    return error_new(kind >= 0 && kind <= ERROR_NO_SPACE ? (enum error_kind)kind : ERROR_SYSTEM,
                     "%s", message ? message : "the importer ended without an answer");
}

struct error *import_job_wait(struct import_job *job, struct import_watcher watcher)
{
    AUTO(report_deinit) struct import_report report = { 0 };
    TRY(follow(job, watcher, &report));
    int status = reap(job);
    if (status || !report.summary)
        return explain_failure(status, report.message);
    job->summary = TAKE(report.summary);
    return NULL;
}

void import_job_deinit(struct import_job *job)
{
    if (job->pid > 0)
        kill(job->pid, SIGKILL);
    reap(job);
    close_auto(&job->reports);
    temp_file_deinit(&job->index);
    json_decref(job->summary);
    *job = IMPORT_JOB_NONE;
}
