// Gets a link to the user's browser, on this machine or through ssh.
#pragma once

#include <stdbool.h>

/** Whether there is a display, or BROWSER names a command. */
bool browser_is_at_hand(void);
/** Does not wait for it. If it cannot start, the user is told. */
void browser_start(const char *link);
/** Prints the `ssh -L` line that reaches a link on loopback. */
void browser_suggest_tunnel(const char *link);
