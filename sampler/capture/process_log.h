// The processes of a recording: how each began and ended, and the CPU time that the kernel counts
// for it. The engine that takes the ticks tells it of forks, execs and exits. Each program that a
// process ran becomes a row of the profile's lifetimes. Any thread may call it.
#pragma once

#include "capture/observer.h"
#include "fireside/base/map.h"

struct logged_process {
    pid_t pid;
    size_t parent; // An index plus one, or 0.
    struct task_name name, parent_name;
    char *command;
    bool has_own_program; // Otherwise it is a fork that has yet to call exec.
    bool has_children, lacks_command, is_refused;
    bool is_polled_at_end;
    int64_t start_ns, exec_ns;
    int64_t end_ns;              // 0 while it lives.
    int64_t alive_ns;            // The last time at which it is known to have existed.
    int64_t vanished_ns;         // When it was found to have gone, if no source has said so.
    int64_t baseline_ns, cpu_ns; // Its CPU clock at first, and what that has gained.
    int64_t taken_ns;            // How much of that process_log_take_usage has given.
    int64_t children_cpu_ns, peak_rss_bytes; // At the end of the recording.
};

/** The fields may be read once process_log_finish has returned. */
struct process_log {
    struct observer *observer;
    pthread_mutex_t lock;
    VEC(struct logged_process) all; // In the order in which they were found.
    struct map living;              // From a pid to an index plus one.
    bool omits_lifetimes;
    int64_t refused;
    int refusal; // The first one's errno.
};

void process_log_init(struct process_log *log, struct observer *observer);
void process_log_deinit(struct process_log *log);

// For the session.

void process_log_add_command(struct process_log *log, pid_t pid, char *const *command);
void process_log_add_running(struct process_log *log, pid_t pid);
/** The CPU time of the running processes counts from now. */
void process_log_begin(struct process_log *log);
bool process_log_has(struct process_log *log, pid_t pid);
/** A process that is running, and when it last called exec; 0 if that was before the recording. */
struct running_program {
    pid_t pid;
    int64_t exec_ns;
};

typedef VEC(struct running_program) running_program_list;

void process_log_list_running(struct process_log *log, running_program_list *out);
/** Reads the CPU clocks, and any arguments that are missing. */
void process_log_poll(struct process_log *log, bool is_end);
/** Once the sources have stopped: ends the lifetimes of those that are left. */
void process_log_finish(struct process_log *log, int64_t end_ns);

struct process_usage {
    pid_t pid;
    struct task_name name;
    int64_t cpu_ns;
    bool has_ended;
};
typedef VEC(struct process_usage) process_usage_list;

/** For a recording with no end: appends the CPU time of each process since the last call, and
 * forgets those that have ended. */
void process_log_take_usage(struct process_log *log, process_usage_list *out);
/** The living process that has used the most CPU time, or 0. */
pid_t process_log_busiest(struct process_log *log);

// For the sources.

/** It does nothing for a process that is known. */
void process_log_fork(struct process_log *log, pid_t pid, pid_t parent, struct task_name name,
                      int64_t time_ns);
/** False if its arguments could not be read yet. */
bool process_log_exec(struct process_log *log, pid_t pid, struct task_name name, int64_t time_ns);
/** Tries them again, and says whether that worked. */
bool process_log_read_command(struct process_log *log, pid_t pid);
void process_log_end(struct process_log *log, pid_t pid, int64_t time_ns);
/** A source could not take hold of it, so it is no part of the recording. */
void process_log_refuse(struct process_log *log, pid_t pid, int failure);
