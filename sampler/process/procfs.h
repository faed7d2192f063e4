// Small facts from /proc. A task can end at any moment, so each has an answer for that too.
#pragma once

#include <sys/types.h>

#include "fireside/base/slice.h"
#include "fireside/base/vec.h"

typedef VEC(pid_t) pid_list;

struct task_name {
    char text[16];
};

struct task_name task_name_of(struct slice text);

/** The whole of a file, to free; or null. `*length` may be null. */
PRINTF_LIKE(2) char *procfs_read(size_t *length, const char *path_format, ...);
/** Where the link /proc/PID/NAME leads, to free; or null. */
char *procfs_link(pid_t pid, const char *name);
/** The number in /proc/sys/kernel/NAME. */
int procfs_kernel_setting(const char *name, int fallback);
/** The value in the first line of `text` that reads "KEY: value"; empty if there is none. */
struct slice procfs_field(const char *text, const char *key);
/** The first number of a field of /proc/TID/status. */
int64_t procfs_status_number(pid_t tid, const char *key, int64_t fallback);
bool procfs_signal_is_pending(pid_t tid, int signal);

/** Empty if the thread has gone. */
struct task_name procfs_task_name(pid_t tid);
/** These replace the list's contents. */
void procfs_list_processes(pid_list *pids);
void procfs_list_threads(pid_t pid, pid_list *tids);
/** Appends the process's arguments. */
void procfs_command(pid_t pid, string_list *arguments);

struct task_stat {
    char state; // 'R', 'S', 'Z' and so on; 0 if the task has gone.
    int64_t thread_count, start_time;
    int wait_status; // Of a zombie.
};

struct task_stat procfs_stat(pid_t tid);
/** Whether all of its threads have ended, even if its parent has yet to notice. */
bool procfs_has_ended(pid_t pid);
