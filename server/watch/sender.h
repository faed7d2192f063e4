// Takes the windows in a spool to a server, oldest first, and keeps trying while it is away.
#pragma once

#include "http/client.h"

struct sender {
    const struct client *client;
    const char *spool;
    int wake_fd; // A byte says that there is a new window, and its end that there will be no more.

    /** The first failure since the last success, or one of another kind. */
    void (*on_away)(const struct error *error);
    void (*on_back)(int64_t windows_sent);
    /** The window that began then, in Unix seconds, will never be taken, and has been removed. */
    void (*on_refused)(int64_t start, const struct error *error);
};

/** Returns once `wake_fd` has ended, and what is left has been tried once more. */
void sender_run(const struct sender *sender);
