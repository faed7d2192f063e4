// The caller's side of a recording: it forks the session, writes what that sends, and takes the
// terminal's signals.
#include "fireside/recorder.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "session/channel.h"
#include "session/session.h"

// A second Ctrl-C this soon after the first ends a command that takes no notice of them. One that
// comes sooner still is the same signal, sent to both the process and its group.
#define SECOND_SIGNAL_NS (3 * NS_PER_SECOND)
#define DUPLICATE_SIGNAL_NS (50 * NS_PER_MS)

struct relay {
    const struct recording_options *options;
    const struct recording_listener *listener;
    struct sink *sink;
    struct recording_status *status;
    int channel;
    struct error *error;
    int interruption;
    int64_t interrupted_at_ns;
    bool is_done;
};

void recording_options_deinit(struct recording_options *options)
{
    vec_deinit(&options->other_pids);
    string_list_deinit(&options->events);
    string_list_deinit(&options->counted_functions);
    string_list_deinit(&options->labels);
}

static void request(const struct relay *relay, unsigned char what)
{
    send(relay->channel, &what, 1, MSG_NOSIGNAL);
}

static void notify(const struct relay *relay, void (*callback)(void *, const char *),
                   const char *text)
{
    if (callback)
        callback(relay->listener->context, text);
}

/** The profile can no longer be written, which is no reason to harm the command. */
static void stop_writing(struct relay *relay, struct error *error)
{
    if (!error)
        return;
    relay->error = error;
    request(relay, REQUEST_DETACH);
    if (relay->options->command && !relay->status->target_ended) {
        AUTO(free) char *text = mem_format("%s; waiting for the command to end", error->message);
        notify(relay, relay->listener->notice, text);
    }
}

static void take_message(struct relay *relay, const struct message *message, const void *payload)
{
    const struct recording_listener *listener = relay->listener;
    switch (message->kind) {
    case MESSAGE_STARTED:
        *relay->status = *(const struct recording_status *)payload;
        if (listener->started)
            stop_writing(relay, listener->started(listener->context));
        break;
    case MESSAGE_BYTES:
    case MESSAGE_FLUSH:
        if (!relay->error)
            sink_write(relay->sink, payload, message->length);
        if (!relay->error && message->kind == MESSAGE_FLUSH)
            stop_writing(relay, sink_flush(relay->sink));
        break;
    case MESSAGE_PROGRESS:
    case MESSAGE_DONE:
        *relay->status = *(const struct recording_status *)payload;
        relay->is_done = message->kind == MESSAGE_DONE;
        if (!relay->is_done && listener->progress)
            listener->progress(listener->context, relay->status);
        break;
    case MESSAGE_NOTICE:
        notify(relay, listener->notice, payload);
        break;
    case MESSAGE_WARNING:
        notify(relay, listener->warning, payload);
        break;
    case MESSAGE_WINDOW:
        listener->window(listener->context, payload);
        break;
    case MESSAGE_ERROR:
        if (!relay->error)
            relay->error = error_new((enum error_kind)message->detail, "%s", (const char *)payload);
        break;
    }
}

static void take_signal(struct relay *relay, int signal_fd)
{
    struct signalfd_siginfo info;
    if (read(signal_fd, &info, sizeof info) != sizeof info)
        return;
    int64_t since_last_ns =
        relay->interruption ? clock_now_ns() - relay->interrupted_at_ns : INT64_MAX;
    if (since_last_ns < DUPLICATE_SIGNAL_NS)
        return;
    relay->interruption = (int)info.ssi_signo;
    relay->interrupted_at_ns = clock_now_ns();
    bool command_had_it_too = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP;
    if (!relay->options->command || since_last_ns < SECOND_SIGNAL_NS)
        request(relay, REQUEST_END);
    else
        request(relay, command_had_it_too ? REQUEST_NOTE_SIGNAL : (unsigned char)info.ssi_signo);
}

static void relay_until_done(struct relay *relay, int signal_fd)
{
    while (!relay->is_done) {
        struct pollfd watched[] = { { relay->channel, POLLIN, 0 }, { signal_fd, POLLIN, 0 } };
        poll(watched, COUNT_OF(watched), -1);
        if (watched[1].revents)
            take_signal(relay, signal_fd);
        if (!watched[0].revents)
            continue;
        struct message message;
        AUTO(free) void *payload = NULL;
        if (!channel_receive(relay->channel, &message, &payload))
            return;
        take_message(relay, &message, payload);
    }
    take_signal(relay, signal_fd);
}

static struct error *fork_session(struct relay *relay, const struct signal_state *signals,
                                  int signal_fd)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno("cannot start the recorder");
    pid_t session = fork();
    if (session == 0) {
        close(ends[0]);
        close(signal_fd);
        session_run(relay->options, signals, ends[1]);
        _exit(0);
    }
    AUTO(close) int channel = relay->channel = ends[0];
    close(ends[1]);
    if (session < 0)
        return error_from_errno("cannot start the recorder");
    relay_until_done(relay, signal_fd);
    relay->status->interruption = relay->interruption;
    int status = 0;
    if (!relay->status->lingers)
        waitpid(session, &status, 0);
    if (relay->is_done || relay->error)
        return relay->error;
    return error_new(ERROR_SYSTEM, "the recorder's own process died (%s); the program runs on",
                     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
}

struct error *recorder_run(const struct recording_options *options, struct sink *sink,
                           const struct recording_listener *listener,
                           struct recording_status *status)
{
    *status = (struct recording_status){ 0 };
    struct signal_state signals;
    signal_state_save(&signals);
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGINT);
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGQUIT);
    if (!sigismember(&signals.ignored, SIGHUP)) // Under nohup the recording should go on.
        sigaddset(&taken, SIGHUP);
    AUTO(close) int signal_fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signal_fd < 0)
        return error_from_errno("cannot start the recorder");

    // A write that fails should be an error, not the end of this process.
    sighandler_t on_pipe = signal(SIGPIPE, SIG_IGN), on_file_size = signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_BLOCK, &taken, NULL);
    struct relay relay = { .options = options, .listener = listener, .sink = sink };
    relay.status = status;
    struct error *error = fork_session(&relay, &signals, signal_fd);
    sigprocmask(SIG_SETMASK, &signals.blocked, NULL);
    signal(SIGPIPE, on_pipe);
    signal(SIGXFSZ, on_file_size);
    return error;
}
