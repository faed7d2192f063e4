#include "session/session.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "session/channel.h"
#include "session/cpu_share.h"
#include "session/describe.h"
#include "session/own_proc.h"
#include "session/process_set.h"
#include "session/target.h"
#include "session/writer_thread.h"

#define CHECK_INTERVAL_NS (20 * NS_PER_MS)
#define SCAN_INTERVAL_NS (100 * NS_PER_MS)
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
    struct process_set processes;
    VEC(struct target) targets; // The command, or the processes that were named.
    struct writer_thread writer;
    int64_t start_ns, next_scan_ns, scan_cpu_ns;
    bool ran_out_of_descriptors;
    bool was_interrupted;
    int signal_to_forward;
    int64_t forward_at_ns;
};

static struct error *prepare_command(struct session *session, const struct signal_state *signals)
{
    struct capture_plan *plan = &session->sources.plan;
    TRY(launch_prepare(session->options, &plan->environment, signals, &session->launch));
    vec_push(&session->targets, target_watch(session->launch.pid, true));
    vec_push(&plan->pids, session->launch.pid);
    plan->named_count = 1;
    process_log_add_command(plan->processes, session->launch.pid, session->options->command);
    return own_proc_ensure(); // The command keeps the /proc that it would have had.
}

static struct error *prepare_attachment(struct session *session)
{
    struct capture_plan *plan = &session->sources.plan;
    TRY(process_set_find(&session->processes, plan));
    for (size_t i = 0; i < plan->named_count; i++)
        vec_push(&session->targets, target_watch(plan->pids.at[i], false));
    struct task_name name = procfs_task_name(plan->pids.at[0]);
    struct observation first = { OBSERVED_THREAD,
                                 .task = { plan->pids.at[0], plan->pids.at[0], name, name } };
    observer_report_bytes(&session->observer, &first, NULL, 0);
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
        return error_new(ERROR_SYSTEM,
                         "recording needs an x86-64 or aarch64 CPU; record there, or open a "
                         "profile made by perf");
    if (!options->command)
        TRY(own_proc_ensure());
    TRY(sources_prepare(&session->sources, options, &session->observer));
    writer_thread_init(&session->writer, &session->sources, session->channel);
    if (!options->window_ns)
        describe_target(session->writer.rows.builder->profile, options);
    if (options->command)
        TRY(prepare_command(session, signals));
    claim_resources();
    if (!options->command)
        TRY(prepare_attachment(session));
    TRY(sources_start(&session->sources));
    status->engine = session->sources.plan.clock;
    if (session->sources.plan.notice)
        channel_send_text(session->channel, MESSAGE_NOTICE, 0, session->sources.plan.notice);
    if (!options->command)
        process_log_begin(&session->sources.processes);
    session->start_ns = clock_now_ns();
    session->next_scan_ns = session->start_ns + SCAN_INTERVAL_NS;
    if (options->command)
        TRY(launch_release(&session->launch, &status->exit_status));
    return writer_thread_start(&session->writer, session->start_ns);
}

/** False once nothing is left to record. */
static bool scan_when_due(struct session *session)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns < session->next_scan_ns)
        return true;
    AUTO(close) int spare = fcntl(session->channel, F_DUPFD_CLOEXEC, 0);
    session->ran_out_of_descriptors |= spare < 0;
    process_log_poll(&session->sources.processes, false);
    bool has_any = process_set_update(&session->processes, &session->sources);
    // With thousands of processes, a scan takes a while.
    session->next_scan_ns =
        now_ns +
        MAX(SCAN_INTERVAL_NS, 50 * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - session->scan_cpu_ns));
    session->scan_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    return has_any;
}

static const struct target *find_living_target(const struct session *session)
{
    vec_each (target, &session->targets)
        if (!target_has_ended(target))
            return target;
    return NULL;
}

/** Waits a moment at most, and not past `deadline_ns`, for a request or the targets' end. */
static enum ending poll_once(struct session *session, int64_t deadline_ns)
{
    const struct target *target = find_living_target(session);
    if (session->targets.count && !target)
        return ENDING_TARGET;
    struct pollfd watched[] = { { session->channel, POLLIN, 0 },
                                { target ? target->fd : -1, POLLIN, 0 } };
    int64_t wait_ns = MIN(deadline_ns - clock_now_ns(),
                          session->options->window_ns ? SCAN_INTERVAL_NS : CHECK_INTERVAL_NS);
    ppoll(watched, COUNT_OF(watched), &(struct timespec){ .tv_nsec = MAX(wait_ns, 0) }, NULL);
    if (watched[1].revents && !watched[0].revents)
        return ENDING_NONE;
    if (!scan_when_due(session))
        return ENDING_TARGET;
    if (session->signal_to_forward && clock_now_ns() >= session->forward_at_ns) {
        kill(session->launch.pid, session->signal_to_forward);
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
    status->has_exit_status = target->has_status;
    if (!target->has_status)
        return;
    status->signal = WIFSIGNALED(target->wait_status) ? WTERMSIG(target->wait_status) : 0;
    status->exit_status = status->signal ? 128 + status->signal : WEXITSTATUS(target->wait_status);
}

static void stop_sources(struct session *session)
{
    sources_stop(&session->sources);
    session->next_scan_ns = INT64_MAX;
    struct target *target = session->targets.at;
    if (target && session->observer.has_wait_status) {
        target->has_status = true;
        target->wait_status = session->observer.wait_status;
        target->usage = session->observer.usage;
    }
}

static struct error *finish(struct session *session, enum ending ending)
{
    struct recording_status *status = &session->writer.status;
    struct target *target = session->targets.count == 1 ? session->targets.at : NULL;
    status->elapsed_ns = session->writer.rows.end_ns - session->start_ns;
    status->target_ended = ending == ENDING_TARGET && !session->observer.failure;
    if (status->target_ended && target)
        note_exit(target, status);
    bool was_reaped = target && target->is_child && status->has_exit_status;
    status->ran_to_end = was_reaped && !status->signal && !session->was_interrupted;
    status->processes =
        (int64_t)session->sources.processes.all.count - session->sources.processes.refused;
    process_set_report(&session->processes, status);
    if (session->ran_out_of_descriptors)
        observer_warn(&session->observer,
                      "the recorder ran out of file descriptors, so some stacks may be cut or have "
                      "no names (to allow more: ulimit -n)");
    TRY(writer_thread_finish(&session->writer, was_reaped ? &target->usage : NULL));
    return atomic_exchange(&session->observer.failure, NULL);
}

static struct error *run(struct session *session, const struct signal_state *signals)
{
    struct error *error = start(session, signals);
    if (error) {
        launch_deinit(&session->launch);
        stop_sources(session);
        return error;
    }
    bool is_command = session->options->command;
    enum ending ending = await_ending(session, session->options->duration_ns);
    int64_t end_ns = clock_now_ns();
    session->writer.rows.end_ns = end_ns;
    process_log_poll(&session->sources.processes, true);
    session->observer.target_will_be_ended =
        is_command && (ending == ENDING_REQUESTED || ending == ENDING_FAILED);
    stop_sources(session);
    process_log_finish(&session->sources.processes, end_ns);
    bool wants_profile = ending != ENDING_DETACH && ending != ENDING_ABANDONED;
    if (ending == ENDING_DETACH && is_command)
        ending = await_ending(session, session->options->duration_ns);
    if (is_command && (ending == ENDING_REQUESTED || ending == ENDING_FAILED))
        target_terminate_command();
    writer_thread_stop(&session->writer);
    return wants_profile ? finish(session, ending) : NULL;
}

/** Whoever waits for the end of fireside's output should not have to wait for this process. */
static void begin_lingering(struct session *session, const pid_list *inherited)
{
    AUTO(free) char *text =
        mem_format("a thread is in the middle of a system call that detaching would change, so "
                   "process %d stays attached until that returns",
                   getpid());
    channel_send_text(session->channel, MESSAGE_NOTICE, 0, text);
    session->writer.status.lingers = true;
    AUTO(close) int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    vec_each (fd, inherited)
        if (*fd != session->channel)
            dup2(null, *fd);
}

void session_run(const struct recording_options *options, const struct signal_state *signals,
                 int channel)
{
    sigset_t children; // A tracer takes this signal itself, so no thread may have it unblocked.
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    signal(SIGCHLD, SIG_DFL);
    AUTO(vec_deinit) pid_list inherited = { 0 };
    procfs_list_descriptors(&inherited);

    struct session session = { .options = options, .channel = channel };
    observer_init(&session.observer);
    AUTO(error_free) struct error *error = run(&session, signals);
    launch_deinit(&session.launch);
    if (options->command && session.targets.count && !session.writer.status.started)
        target_collect_status(session.targets.at);
    if (error)
        channel_send_text(channel, MESSAGE_ERROR, (int)error->kind, error->message);
    if (session.observer.lingers)
        begin_lingering(&session, &inherited);
    channel_send_status(channel, MESSAGE_DONE, &session.writer.status);
    writer_thread_deinit(&session.writer);
    sources_deinit(&session.sources);
    process_set_deinit(&session.processes);
    vec_each (target, &session.targets)
        target_deinit(target);
    vec_deinit(&session.targets);
    observer_deinit(&session.observer);
}
