// How `watch` gets its windows to a server: through a spool, and a process that sends them. With no
// --server there is a second process, which serves the local store.
#pragma once

#include "cli/command.h"
#include "watch/spool.h"

/** --server, --spool and the like. They go with `open_flags` and `token_flags`. */
extern const struct flag delivery_flags[];

struct delivery {
    char *url, *spool;
    int64_t max_spool_bytes;
    pid_t sender, server;
    int wake_fd, sender_end_fd;
    struct spool_losses losses; // Those that have yet to be reported.
    char *loss_cause;
    int64_t next_report_ns;
};
#define DELIVERY_NONE ((struct delivery){ .wake_fd = -1, .sender_end_fd = -1 })

/** Prints the link to `page`, a path on the server. It forks, so call it with one thread. */
MUST_USE struct error *delivery_start(const struct arguments *arguments, const char *page,
                                      struct delivery *out);
/** It never waits for the server. `start` is in Unix seconds, and `request` is the path to post to.
 */
void delivery_add(struct delivery *delivery, int64_t start, const char *request, struct slice body);
/** Gives the windows that are left a few seconds, and says what was not sent. If `lingers`, a
 * server of our own then runs until Ctrl-C. */
void delivery_finish(struct delivery *delivery, bool lingers);
void delivery_deinit(struct delivery *delivery);
DEFINE_AUTO_IN_PLACE(struct delivery, delivery_deinit)
