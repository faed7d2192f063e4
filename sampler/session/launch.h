// Starts a command in two steps, so that the sources can take hold of it before it runs.
#pragma once

#include <signal.h>

#include "fireside/recorder.h"

/** What a program inherits of signals, saved before the recorder changed it. */
struct signal_state {
    sigset_t blocked, ignored;
};

void signal_state_save(struct signal_state *state);

struct launch {
    pid_t pid;
    const char *program;
    int socket; // The child waits for a byte on it, and answers with errno if exec fails.
};

/**
 * Forks a child that waits. `settings` are "NAME=value" for its environment. Call it while this
 * process has one thread.
 */
MUST_USE struct error *launch_prepare(const struct recording_options *options,
                                      const string_list *settings,
                                      const struct signal_state *signals, struct launch *out);
/** Lets it run, and waits for the exec. On failure `*exit_status` is 126 or 127, as in a shell. */
MUST_USE struct error *launch_release(struct launch *launch, int *exit_status);
/** A child that was not released ends without running the command. */
void launch_deinit(struct launch *launch);
