// The header's account of what was recorded, where and when.
#pragma once

#include "fireside/profile/header.h"
#include "fireside/recorder.h"

/** It may run git, so call it before any child is started or traced. */
void describe_target(struct profile *profile, const struct recording_options *options);
void describe_start(struct profile *profile, const struct recording_options *options,
                    enum recording_engine engine);
/** The figures so far, which a file that is cut short keeps. */
void describe_progress(struct profile *profile, const struct recording_status *status);
/** How the program ended, if it has. */
void describe_exit(struct profile *profile, const struct recording_status *status);

/** The commit checked out in the repository that holds `folder`, to free; or null. */
char *git_commit_of(const char *folder);
/** When it was committed, in Unix seconds; 0 if git cannot say. */
int64_t git_commit_time(const char *folder, const char *commit);
