#include "session/session.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "session/channel.h"
#include "session/cpu_share.h"
#include "session/describe.h"
#include "session/target.h"
#include "session/writer_thread.h"

#define CHECK_INTERVAL_NS (20 * NS_PER_MS)
// A signal sent to the whole process group has reached the command already, and will usually have
// ended it by then. Many programs take a second one as an order to skip their clean-up.
#define FORWARDING_DELAY_NS (200 * NS_PER_MS)

enum ending {
    ENDING_NONE,
    ENDING_TARGET,    // It ended by itself.
    ENDING_REQUESTED, // The duration passed, or the user asked.
    ENDING_FAILED,    // A source cannot do what was asked.
    ENDING_DETACH,    // The profile cannot be written.
    ENDING_ABANDONED, // The caller's process has gone.
};

struct session {
    const struct recording_options *options;
    int channel;
    struct observer observer;
    struct sources sources;
    struct launch launch;
    struct target target;
    struct writer_thread writer;
    int64_t start_ns;
    bool was_interrupted;
    int signal_to_forward;
    int64_t forward_at_ns;
};

static struct error *prepare_command(struct session *session, const struct signal_state *signals)
{
    TRY(launch_prepare(session->options, &session->sources.plan.environment, signals,
                       &session->launch));
    session->target = target_watch(session->launch.pid, true);
    return NULL;
}

static struct error *prepare_attachment(struct session *session)
{
    pid_t pid;
    TRY(target_find(session->options->pid, &pid));
    session->target = target_watch(pid, false);
    return NULL;
}

/** Once the command has been forked, this process may change what the command would inherit. */
static void claim_resources(void)
{
    cpu_share_claim();
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
}

static struct error *start(struct session *session, const struct signal_state *signals)
{
    const struct recording_options *options = session->options;
    struct recording_status *status = &session->writer.status;
    if (!cpu.can_record)
        return error_new(ERROR_SYSTEM, "recording needs an x86-64 CPU; record there, or open a "
                                       "profile made by perf");
    TRY(sources_prepare(&session->sources, options, &session->observer));
    writer_thread_init(&session->writer, &session->sources, session->channel);
    describe_target(session->writer.rows.builder->profile, options);
    TRY(options->command ? prepare_command(session, signals) : prepare_attachment(session));
    claim_resources();
    TRY(sources_start(&session->sources, session->target.pid));
    status->engine = session->sources.plan.clock;
    if (session->sources.plan.notice)
        channel_send_text(session->channel, MESSAGE_NOTICE, 0, session->sources.plan.notice);
    session->start_ns = clock_now_ns();
    if (options->command)
        TRY(launch_release(&session->launch, &status->exit_status));
    return writer_thread_start(&session->writer, session->start_ns);
}

/** Waits a moment at most, and not past `deadline_ns`, for a request or the target's end. */
static enum ending poll_once(struct session *session, int64_t deadline_ns)
{
    struct pollfd watched[] = { { session->channel, POLLIN, 0 },
                                { session->target.fd, POLLIN, 0 } };
    int64_t wait_ns = MIN(deadline_ns - clock_now_ns(), CHECK_INTERVAL_NS);
    ppoll(watched, COUNT_OF(watched), &(struct timespec){ .tv_nsec = MAX(wait_ns, 0) }, NULL);
    if (target_has_ended(&session->target))
        return ENDING_TARGET;
    if (session->signal_to_forward && clock_now_ns() >= session->forward_at_ns) {
        kill(session->target.pid, session->signal_to_forward);
        session->signal_to_forward = 0;
    }
    if (!watched[0].revents)
        return clock_now_ns() >= deadline_ns ? ENDING_REQUESTED : ENDING_NONE;
    unsigned char request;
    if (read(session->channel, &request, 1) != 1)
        return ENDING_ABANDONED;
    if (request == REQUEST_END)
        return ENDING_REQUESTED;
    if (request == REQUEST_DETACH)
        return ENDING_DETACH;
    session->was_interrupted = true;
    if (request == REQUEST_NOTE_SIGNAL)
        return ENDING_NONE;
    session->signal_to_forward = request;
    session->forward_at_ns = clock_now_ns() + FORWARDING_DELAY_NS;
    return ENDING_NONE;
}

static enum ending await_ending(struct session *session, int64_t duration_ns)
{
    int64_t deadline_ns = duration_ns ? session->start_ns + duration_ns : INT64_MAX;
    enum ending ending = ENDING_NONE;
    while (!ending && !session->observer.failure)
        ending = poll_once(session, deadline_ns);
    return ending ? ending : ENDING_FAILED;
}

static void note_exit(struct target *target, struct recording_status *status)
{
    target_collect_status(target);
    status->target_ended = true;
    status->has_exit_status = target->has_status;
    if (!target->has_status)
        return;
    const struct rusage *usage = &target->usage;
    if (target->is_child) {
        status->cpu_ns = (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * NS_PER_SECOND +
                         (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * NS_PER_US;
        status->peak_rss_bytes = usage->ru_maxrss * 1024;
    }
    status->signal = WIFSIGNALED(target->wait_status) ? WTERMSIG(target->wait_status) : 0;
    status->exit_status = status->signal ? 128 + status->signal : WEXITSTATUS(target->wait_status);
}

static void stop_sources(struct session *session)
{
    sources_stop(&session->sources);
    session->target.has_status = session->observer.has_wait_status;
    session->target.wait_status = session->observer.wait_status;
    session->target.usage = session->observer.usage;
}

static struct error *run(struct session *session, const struct signal_state *signals)
{
    struct error *error = start(session, signals);
    if (error) {
        launch_deinit(&session->launch);
        stop_sources(session);
        return error;
    }
    struct target *target = &session->target;
    enum ending ending = await_ending(session, session->options->duration_ns);
    int64_t end_ns = clock_now_ns();
    stop_sources(session);
    bool wants_profile = ending != ENDING_DETACH && ending != ENDING_ABANDONED;
    if (ending == ENDING_DETACH && target->is_child)
        ending = await_ending(session, session->options->duration_ns);
    if (target->is_child && (ending == ENDING_REQUESTED || ending == ENDING_FAILED))
        target_terminate_command();
    writer_thread_stop(&session->writer, end_ns);
    if (!wants_profile)
        return NULL;
    if (ending == ENDING_TARGET && !session->observer.failure)
        note_exit(target, &session->writer.status);
    session->writer.status.ran_to_end = target->is_child && session->writer.status.target_ended &&
                                        !session->writer.status.signal && !session->was_interrupted;
    TRY(writer_thread_finish(&session->writer));
    return atomic_exchange(&session->observer.failure, NULL);
}

void session_run(const struct recording_options *options, const struct signal_state *signals,
                 int channel)
{
    sigset_t children; // A tracer takes this signal itself, so no thread may have it unblocked.
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    signal(SIGCHLD, SIG_DFL);

    struct session session = { .options = options, .channel = channel };
    observer_init(&session.observer);
    AUTO(error_free) struct error *error = run(&session, signals);
    launch_deinit(&session.launch);

    if (session.target.is_child && !session.writer.status.started)
        target_collect_status(&session.target);
    if (error)
        channel_send_text(channel, MESSAGE_ERROR, (int)error->kind, error->message);
    channel_send_status(channel, MESSAGE_DONE, &session.writer.status);
    writer_thread_deinit(&session.writer);
    sources_deinit(&session.sources);
    target_deinit(&session.target);
    observer_deinit(&session.observer);
}
