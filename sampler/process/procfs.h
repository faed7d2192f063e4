// Small facts from /proc. A task can end at any moment, so each has an answer for that too.
#pragma once

#include <sys/types.h>

#include "fireside/base/slice.h"
#include "fireside/base/vec.h"

typedef VEC(pid_t) pid_list;

bool pid_list_has(const pid_list *pids, pid_t pid);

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
/** A value that the kernel gave the program when it started, by its AT_ number; or 0. */
uint64_t procfs_auxiliary_value(pid_t pid, uint64_t type);
/** A number that changes when the process calls exec. */
uint64_t procfs_executable_id(pid_t pid);
/** How far this process's CLOCK_MONOTONIC is ahead of the kernel's own, in a time namespace. */
int64_t procfs_clock_offset_ns(pid_t pid);
/** The CPU time of all of its threads, living or not; 0 once it has been reaped. */
int64_t process_cpu_ns(pid_t pid);
/** 0 once it has ended. */
int64_t procfs_resident_bytes(pid_t pid);
/** How many more files this process can open, keeping some back for binaries and symbols. */
int64_t descriptors_to_spare(void);

/** Each has the signal_bit of its members. Those that are blocked are not among the pending. */
struct signal_sets {
    uint64_t pending, ignored, caught, blocked;
};

static inline uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

struct signal_sets procfs_signals(pid_t tid);

/** Empty if the thread has gone. */
struct task_name procfs_task_name(pid_t tid);
/** These replace the list's contents. */
void procfs_list_processes(pid_list *pids);
void procfs_list_threads(pid_t pid, pid_list *tids);
void procfs_list_children(pid_t pid, pid_t tid, pid_list *children);
void procfs_list_descriptors(pid_list *fds);
/** Appends the process's arguments. */
void procfs_command(pid_t pid, string_list *arguments);

struct task_stat {
    char state; // 'R', 'S', 'Z' and so on; 0 if the task has gone.
    int64_t thread_count, start_time;
    int wait_status; // Of a zombie.
    pid_t parent;
    bool is_kernel_thread;
    int64_t children_cpu_ns; // Of those that it has waited for.
};

struct task_stat procfs_stat(pid_t tid);
/** Whether all of its threads have ended, even if its parent has yet to notice. */
bool procfs_has_ended(pid_t pid);
