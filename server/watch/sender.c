#include "watch/sender.h"

#include <poll.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "watch/spool.h"

#define FIRST_PAUSE_NS NS_PER_SECOND
#define LONGEST_PAUSE_NS (30 * NS_PER_SECOND)

/** Stops at the first window that may be taken later. */
static struct error *send_waiting(const struct sender *sender, int64_t *sent, int64_t *wait_ns)
{
    AUTO(string_list_deinit) string_list files = { 0 };
    TRY(spool_list(sender->spool, &files));
    vec_each (file, &files) {
        AUTO(free) char *request = NULL;
        AUTO(close) int fd = -1;
        AUTO(error_free) struct error *error = spool_open(*file, &request, &fd);
        if (error && error->kind == ERROR_NOT_FOUND)
            continue;
        error = error ?: client_send_window(sender->client, request, fd, wait_ns);
        if (error && error->kind != ERROR_BAD_INPUT)
            return TAKE(error);
        if (error)
            sender->on_refused(spool_file_start(*file), error);
        *sent += !error;
        unlink(*file);
    }
    return NULL;
}

/** Waits for a new window, or if there is a pause, to its end. False once there will be no more. */
static bool await_turn(int wake_fd, int64_t pause_ns)
{
    int64_t deadline_ns = clock_now_ns() + pause_ns;
    do {
        int64_t left_ms = pause_ns ? MAX((deadline_ns - clock_now_ns()) / NS_PER_MS + 1, 0) : -1;
        char bytes[256];
        if (poll(&(struct pollfd){ .fd = wake_fd, .events = POLLIN }, 1, (int)left_ms) > 0 &&
            read(wake_fd, bytes, sizeof bytes) <= 0)
            return false;
    } while (clock_now_ns() < deadline_ns);
    return true;
}

void sender_run(const struct sender *sender)
{
    AUTO(error_free) struct error *outage = NULL;
    int64_t backoff_ns = 0, sent = 0;
    for (bool has_more = true;;) {
        int64_t asked_ns = 0;
        AUTO(error_free) struct error *error = send_waiting(sender, &sent, &asked_ns);
        if (error && (!outage || outage->kind != error->kind))
            sender->on_away(error);
        if (outage && !error)
            sender->on_back(sent);
        sent = error ? sent : 0;
        backoff_ns = error ? MIN(MAX(2 * backoff_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS) : 0;
        error_free(outage);
        outage = TAKE(error);
        if (!has_more)
            return;
        // The jitter keeps a fleet of agents from coming back to a server all at once.
        int64_t jitter_ns = backoff_ns ? clock_now_ns() % (backoff_ns / 2) : 0;
        has_more = await_turn(sender->wake_fd, MAX(backoff_ns - jitter_ns, asked_ns));
    }
}
