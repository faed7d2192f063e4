// One recording, from start to finish, in a process of its own. That process is the command's
// parent, which Yama asks of a tracer, and it leaves the terminal's session so that the scheduler
// does not count it among the target's threads.
#pragma once

#include "session/launch.h"

/** Sends everything, its failure included, over `channel`. It stops if the other end is closed. */
void session_run(const struct recording_options *options, const struct signal_state *signals,
                 int channel);
