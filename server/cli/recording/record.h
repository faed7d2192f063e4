// Recording to a file, for `record` and for the commands that record on the way to something else.
#pragma once

#include "cli/command.h"
#include "fireside/recorder.h"

/** The flags that say how to record, but not what or where to: --rate, --mode, --event and so on.
 */
extern const struct flag recording_flags[];

/** The flags that say what to attach to: --pid, --name, --children, --cgroup and so on. */
extern const struct flag target_flags[];

/** The options that `recording_flags` give. The caller then sets the target. */
MUST_USE struct error *recording_options_from(const struct arguments *arguments,
                                              struct recording_options *out);

/** Sets the target from `target_flags`, or to the command that the operands are. */
MUST_USE struct error *record_choose_target(const struct arguments *arguments,
                                            struct recording_options *options);

/**
 * Records to `path`, and prints no summary. A notice or warning is printed only the first time that
 * this process meets it. `activity` starts the progress line; null shows none. What was at `path`
 * is kept as PATH.old. A command that fails is no error: see the status's `exit_status`, and stop a
 * series of runs if `interruption` is set.
 */
MUST_USE struct error *record_to_file(const struct recording_options *options, const char *path,
                                      const char *activity, struct recording_status *status);

/** Makes a folder for runs. Those of an earlier series move to its hidden subfolder .old. */
MUST_USE struct error *record_prepare_folder(const char *folder);
/** Where in it the run numbered from 1 goes. */
ALLOCATES char *record_run_path(const char *folder, int64_t run);

/** The process with a name. If `waits`, it need not have started yet. */
MUST_USE struct error *record_find_target(struct process_search search, bool waits, pid_t *pid);
/** Callbacks that write to the terminal, as record_to_file's do. The context is `activity`. */
struct recording_listener record_listener(const char **activity);
/** Says how many samples were taken, lost and cut, and explains whatever looks wrong. */
void record_print_summary(const struct recording_options *options, const char *path,
                          const struct recording_status *status);
/** Gives the command to type next, for a file or for a folder of runs. */
void record_suggest_next(const struct recording_options *options, const char *path, bool is_folder);
/** The last lines of the summary. */
void record_print_heaviest(const struct recording_status *status, bool is_last_run);
