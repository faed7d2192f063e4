// The threads and processes that the tracer holds, and the stack that each was last seen with. Only
// the tracer's thread may use any of it.
#pragma once

#include "capture/source.h"
#include "capture/stack_reader.h"
#include "fireside/base/map.h"
#include "ptrace/restart.h"
#include "symbols/lookup.h"

struct traced_process {
    pid_t pid, parent;
    struct task_name name;
    size_t thread_count;
    uint64_t executable_id;   // Tells whether it called exec while it was not seized.
    address_list breakpoints; // Those that each of its threads should have.
    bool awaits_entry;        // Its one breakpoint is at the program's entry point.

    pid_t forking_tid; // For child_exit.c: the thread whose child ended last.

    // For sigtrap.c.
    bool knows_trap_handler;
    uint64_t trap_handler, syscall_return_addr;

    // For ticks.c, to tell whether any dormant thread has run.
    int64_t clock_ns, polled_runtime_ns, unpolled_runtime_ns;
    bool has_unpolled_time;
};

/** /proc/PID/task/TID/schedstat. On a CPU, a thread's runtime lags; its timeslices do not. */
struct schedule {
    int64_t runtime_ns, queued_ns, timeslices;
};

enum thread_state {
    THREAD_UNKNOWN, // It may be anywhere.
    THREAD_STOPPED, // It has its last stack until it gets a CPU.
    THREAD_ASLEEP,  // The same, and it is waiting.
    THREAD_ZOMBIE,  // A main thread that has ended before the others.
};

/** The last sleep that a thread was seen in. */
struct sleep {
    uint64_t sp, pc;
    uint64_t stack_key; // Of the part of its stack that could be read with no frame pointer.
    int64_t since_ns;   // When it was first seen.
    bool start_is_known, was_considered_for_stop;
    struct schedule schedule;
};

/** ticks.c's part of a tracee. */
struct tick_state {
    enum thread_state state;
    struct schedule schedule; // When it was seen there.
    struct sleep sleep;
    struct map frame_pointers; // Those that it had in earlier sleeps, by their `stack_key`.
    bool resumes_sleep;
    bool stack_is_of_wait; // It was ready to run when its stack was read, but in a call that waits.
    bool awaits_sample, was_interrupted_asleep, was_stuck,
        may_have_been_woken; // While a stop is on its way.
    int64_t polled_at_ns, credited_at_ns, credit_interval_ns;
    int64_t sampled_runtime_ns, stop_timeslices, call_stop_timeslices;
    int64_t pending_running, pending_waiting; // Ticks that await a stack.
};

/** What is known of a thread that stops at each system call. */
struct call_state {
    bool is_watched;       // It was resumed with PTRACE_SYSCALL.
    bool is_inside;        // It has been seen to enter a call, and not to leave it.
    bool has_left;         // The last stop for a call was at its exit.
    bool may_be_disturbed; // An interrupt of ours may have been pending while the call ran.
    bool was_stopped;      // By job control, which breaks a call without a tracer too.
    bool has_stack;        // The tracee's stack is that of this call.
    int credit;            // How many more calls to watch, if nothing else asks for that.
    int64_t entered_ns;
    struct registers registers;    // At the entry.
    struct syscall_registers last; // As it was at the last entry or exit.
    bool awaits_sigreturn;         // It is watched until a signal handler has returned.
};

/** syscall_log.c's part. */
struct logged_call {
    enum { CALL_NONE, CALL_ENTERED, CALL_SUSPENDED, CALL_FOUND_WAITING } phase;
    int64_t number, start_ns;
};

enum task_file { FILE_SCHEDULE, FILE_SYSCALL, TASK_FILE_COUNT };

struct tracee {
    struct task_identity task;
    pid_t inner_tid; // Its id in its own namespace, once locks.c has needed it.
    struct traced_process *process;
    bool is_seized;      // Otherwise it is only looked at, until it wakes; see attach.h.
    bool wants_stop;     // It should be interrupted as soon as that is safe.
    bool is_interrupted; // A stop has been asked for, and has not come.
    bool is_listening;   // Job control has stopped it.
    bool has_breakpoints, needs_breakpoints;
    bool blocks_trap, enters_handler; // For sigtrap.c.
    pid_list earlier_children;        // Of one that is not seized.
    int64_t started_ns, named_at_ns;
    int files[TASK_FILE_COUNT]; // -1 if there was no descriptor to spare.

    frame_list frames;
    enum stack_end end;
    struct {
        int64_t count, time_ns;
        bool waiting;
    } row; // Ticks on that stack that have yet to be reported.

    struct tick_state ticks;
    struct call_state call;
    struct logged_call logged;
    struct restart restart;
};

struct tracee_table {
    const struct capture_plan *plan;
    bool has_program;  // False until a launched target has called exec.
    bool is_detaching; // The recording is over, and nothing more is reported.
    struct stack_reader stacks;
    struct lock_watch *locks; // Null without --locks.
    VEC(struct tracee *) all;
    struct map by_tid;
    VEC(struct traced_process *) processes;
    pid_list woken;      // Threads that are not seized, and have run.
    int64_t spare_files; // How many more descriptors may be kept open.
};

void tracee_table_init(struct tracee_table *table, const struct capture_plan *plan);
void tracee_table_deinit(struct tracee_table *table);

/** For how long ticks on one stack may share a row, which is longer when there are many threads. */
int64_t tracee_table_row_ns(const struct tracee_table *table);

struct tracee *tracee_find(const struct tracee_table *table, pid_t tid);
struct traced_process *tracee_find_process(const struct tracee_table *table, pid_t pid);
/** Adds it, as seized, if it is new. A new process starts with its parent's breakpoints. */
struct tracee *tracee_adopt(struct tracee_table *table, pid_t tid);
void tracee_remove(struct tracee_table *table, struct tracee *tracee);
/** The thread that had `former_tid` has called exec, and is now the main thread of `pid`. */
struct tracee *tracee_note_exec(struct tracee_table *table, pid_t pid, pid_t former_tid);

/** What one of its files in /proc says now; empty if it has gone. */
struct slice tracee_read_file(const struct tracee *tracee, enum task_file file, char *buffer,
                              size_t size);
/** Asks for a stop, unless one is on its way. */
void tracee_interrupt(struct tracee *tracee);
/** Has it stop at its next few calls, so that it is known when it is inside one. */
void tracee_watch_calls(struct tracee *tracee);
/** Replaces its stack. It must be stopped, asleep, or inside a call that it was seen to enter. */
void tracee_read_stack(struct tracee_table *table, struct tracee *tracee,
                       const struct registers *registers);
/** Reads the stack of the call that it is inside, unless it has that already. */
void tracee_read_call_stack(struct tracee_table *table, struct tracee *tracee);
/** Nothing announces a new name. Unless `is_urgent`, it is read less often as the thread ages. */
void tracee_refresh_name(struct tracee_table *table, struct tracee *tracee, bool is_urgent);
/** Reports something that happened on its stack; the identity is filled in. */
void tracee_report(struct tracee_table *table, struct tracee *tracee, struct observation *seen);
/** Reports the ticks in its row. */
void tracee_flush_row(struct tracee_table *table, struct tracee *tracee);
