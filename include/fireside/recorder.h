// Records a program as a profile, written to the caller's sink while it runs. The work is done in a
// forked process, so call it while the caller has one thread. It prints nothing.
#pragma once

#include <sys/types.h>

#include "fireside/base/sink.h"
#include "fireside/base/vec.h"

enum { RECORDING_DEFAULT_RATE_HZ = 997, RECORDING_MAX_RATE_HZ = 20000 };

enum recording_mode { MODE_CPU, MODE_WALL };
enum recording_engine { ENGINE_AUTO, ENGINE_PERF, ENGINE_PTRACE };
enum recording_heap { HEAP_OFF, HEAP_SAMPLED, HEAP_EXACT };

struct recording_options {
    char *const *command;  // Null-terminated; or null, to attach to what is running:
    pid_t pid;             // A process...
    VEC(pid_t) other_pids; // ...and any more,
    bool children;         // with the descendants that they have already;
    const char *cgroup;    // or a control group, by its path, its unit or its container's id;
    bool all_processes;    // or all that this user may record.
    int64_t interval_ns;
    int64_t duration_ns; // 0 for no limit. A command that outlasts it is ended.
    int64_t window_ns;   // If set, the sink gets a whole profile for each stretch of this length.
    enum recording_mode mode;
    enum recording_engine engine;
    enum recording_heap heap;
    string_list events;            // As perf names them.
    string_list counted_functions; // Counted by hardware breakpoints.
    string_list labels;            // "KEY=VALUE".
    bool counts_all_calls;         // Of a program built with -finstrument-functions.
    bool locks;                    // Who waits for them, and who holds them. It needs MODE_WALL.
    bool syscalls, branches, only_regions, omits_source, debuginfod;
    const char *output_name;    // For the commands that a notice suggests; may be null.
    bool native_only;           // Python's frames are not read, and Node is not asked for names.
    bool detaches_streams;      // The command's standard input and output are /dev/null.
    bool output_goes_to_errors; // The command's standard output is the caller's standard error.
};

void recording_options_deinit(struct recording_options *options);
DEFINE_AUTO_IN_PLACE(struct recording_options, recording_options_deinit)

struct heavy_function {
    char name[160];  // As people see it; empty if there is none.
    int64_t samples; // Of its own code.
};

struct heap_totals {
    bool is_known;
    int64_t calls, bytes, peak_bytes, leak_bytes;
};

/** Of a recording in windows: the one being filled, or the one before if that has only just begun.
 */
struct recent_activity {
    int64_t duration_ns, samples;
    struct heavy_function heaviest[12];
};

struct recorded_window {
    int64_t from_unix_ms, until_unix_ms;
    char build_id[65]; // Of the program that has used the most CPU time; it may be empty.
};

/** How a recording is going, or how it went. Samples are ticks of the clock. */
struct recording_status {
    int64_t elapsed_ns;
    int64_t cpu_ns, peak_rss_bytes; // As the kernel counts them. Known only at the end.
    int64_t samples;
    int64_t kernel_samples;   // Those of them that have no stack but "[kernel]".
    int64_t cut_samples;      // Those whose stack is incomplete...
    int64_t too_deep_samples; // ...because it is deeper than perf copies.
    int64_t unsampled_ticks;  // CPU time that no sample covers. Known only at the end.
    int64_t lost_samples, samples_outside_regions;
    int64_t syscalls, calls;
    int64_t lock_wait_ns, deadlocks;
    int64_t processes, denied_processes;
    struct heavy_function heaviest[3];
    struct recent_activity recent;
    struct heap_totals heap;      // Known only at the end.
    bool has_unrecorded_children; // That were busy; a warning says so.
    bool lingers; // A process of the recorder stays on, until a call that it must see through ends.
    enum recording_engine engine; // The one that took the samples.
    bool started;                 // The program ran, and the sink has been written to.
    bool target_ended;            // By itself, before the recording did.
    bool ran_to_end;              // A command exited, with no signal to it or to the recorder.
    bool has_exit_status;         // A process that is no child of ours may keep it to itself.
    int signal;                   // What killed the program, or 0.
    int exit_status;              // As a shell gives it: 128 + signal, or 126 or 127 for no start.
    int interruption;             // The signal that asked the recorder to stop, or 0.
};

/** Each may be null. They are called in the caller's own process and thread. */
struct recording_listener {
    void *context;
    /** The program is running, and the first bytes are about to be written. */
    struct error *(*started)(void *context);
    void (*progress)(void *context, const struct recording_status *status);
    /** Something to know now, as that another engine is being used. */
    void (*notice)(void *context, const char *text);
    /** Each of the profile's warnings, at the end. */
    void (*warning)(void *context, const char *text);
    /** What the sink has been given since the last call is this window's profile. */
    void (*window)(void *context, const struct recorded_window *window);
};

/**
 * Returns when the program has ended or the duration has passed. Meanwhile SIGINT, SIGTERM, SIGHUP
 * and SIGQUIT end an attachment, and are passed on to a command. `*status` is set on failure too.
 */
MUST_USE struct error *recorder_run(const struct recording_options *options, struct sink *sink,
                                    const struct recording_listener *listener,
                                    struct recording_status *status);

/**
 * Makes a whole document again of an uncompressed recording whose writing failed, by ending it at
 * an earlier chunk with a warning that gives the reason. It needs no new space. `fd` must be open
 * for reading and writing. If it fails the file is still one that was cut short.
 */
void recorder_repair_file(int fd, const char *reason);

struct process_search {
    const char *name;
    bool accepts_part;   // If no name is equal, one that contains it will do.
    bool accepts_first;  // Of several, take the one that started first.
    bool accepts_family; // Of several, take the one from which all the others descend.
};

/** ERROR_NOT_FOUND if no process has that name; ERROR_USAGE, listing them, if several have. */
MUST_USE struct error *recorder_find_process(struct process_search search, pid_t *pid);

/** One thing that this user can or cannot record on this machine. */
struct check_result {
    const char *name;
    bool works;
    const char *detail; // What it gives, or why it does not work and the cure.
};

typedef void check_listener(void *context, const struct check_result *result);

/** Tries each engine and mode, and says whether any recording is possible. */
bool recorder_check_machine(check_listener *listener, void *context);
/** Tries each event that has a name. */
void recorder_check_events(check_listener *listener, void *context);
