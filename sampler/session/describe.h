// The header's account of what was recorded, where and when.
#pragma once

#include "fireside/profile/header.h"
#include "fireside/recorder.h"

/** Before the recording starts, since it reads files. */
void describe_target(struct profile *profile, const struct recording_options *options);
void describe_start(struct profile *profile, const struct recording_options *options,
                    enum recording_engine engine);
/** The figures so far, which a file that is cut short keeps. */
void describe_progress(struct profile *profile, const struct recording_status *status);
/** How the program ended, if it has. */
void describe_exit(struct profile *profile, const struct recording_status *status);
