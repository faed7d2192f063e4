#include "session/session.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "fireside/profile/writer.h"
#include "instrument/calls.h"
#include "session/assembler.h"
#include "session/describe.h"
#include "session/engines.h"
#include "session/link.h"

#define STEP_NS (20 * NS_PER_MS)
#define PROGRESS_INTERVAL_NS (250 * NS_PER_MS)
#define CHUNK_INTERVAL_NS NS_PER_SECOND
// A signal sent to the whole process group has reached the command already, and will usually have
// ended it by then. Many programs take a second one as an order to skip their clean-up.
#define FORWARDING_DELAY_NS (200 * NS_PER_MS)

enum ending {
    ENDING_NONE,
    ENDING_TARGET,    // It ended by itself.
    ENDING_REQUESTED, // The duration passed, or the user asked.
    ENDING_FAILED,    // An engine cannot do what was asked.
    ENDING_LET_GO,    // The profile cannot be written.
    ENDING_ABANDONED, // The caller's process has gone.
};

struct session {
    const struct recording_options *options;
    int link;
    struct recording_status status;
    struct observer observer;
    struct engines engines;
    struct launch launch;
    struct target target;
    struct region_reader *regions;
    struct call_counter *call_counter;
    struct assembler assembler;
    struct batch batch;
    struct sink sink;
    struct profile_writer writer;
    int signal_to_forward;
    int64_t forward_at_ns, next_progress_ns, next_chunk_ns;
};

static struct profile *profile_of(const struct session *session)
{
    return session->assembler.builder->profile;
}

static void send_status(const struct session *session, enum message_kind kind)
{
    link_send(session->link, (struct message){ kind, 0, sizeof session->status }, &session->status);
}

static struct error *prepare_command(struct session *session, const struct signal_state *signals)
{
    const struct recording_options *options = session->options;
    AUTO(string_list_deinit) string_list settings = { 0 };
    struct error *error =
        region_reader_create(assembler_add_region, &session->assembler, &session->regions);
    if (error && options->only_regions)
        return error;
    error_free(error); // Most programs mark no regions, and can be recorded all the same.
    if (session->regions)
        region_reader_environment(session->regions, &settings);
    if (options->counts_all_calls) {
        TRY(call_counter_create(&session->call_counter));
        call_counter_environment(session->call_counter, &settings);
    }
    TRY(launch_prepare(options, &settings, signals, &session->launch));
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
static void stand_apart(void)
{
    setsid();
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
}

static struct error *start(struct session *session, const struct signal_state *signals)
{
    const struct recording_options *options = session->options;
    if (!cpu.can_record)
        return error_new(ERROR_SYSTEM, "recording needs an x86-64 CPU; record there, or open a "
                                       "profile made by perf");
    TRY(engines_plan(&session->engines, options, &session->observer));
    TRY(options->command ? prepare_command(session, signals) : prepare_attachment(session));
    stand_apart();
    assembler_init(&session->assembler, options, &session->engines.plan, &session->status);
    session->assembler.filter = options->only_regions ? session->regions : NULL;
    session->assembler.start_ns = clock_now_ns();
    TRY(engines_start(&session->engines, session->target.pid));
    session->status.engine = session->engines.plan.clock;
    if (session->engines.notice)
        link_send_text(session->link, MESSAGE_NOTICE, 0, session->engines.notice);
    if (options->command) {
        session->assembler.start_ns = clock_now_ns();
        TRY(launch_release(&session->launch, &session->status.exit_status));
    }
    describe_start(profile_of(session), options, session->status.engine);
    session->status.started = true;
    link_send(session->link, (struct message){ .kind = MESSAGE_STARTED }, NULL);
    return NULL;
}

/** Waits for a request or the target's end, for at most `wait_ns`. */
static enum ending await_news(struct session *session, int64_t wait_ns)
{
    struct pollfd watched[] = { { session->link, POLLIN, 0 }, { session->target.fd, POLLIN, 0 } };
    ppoll(watched, COUNT_OF(watched), &(struct timespec){ .tv_nsec = MAX(wait_ns, 0) }, NULL);
    if (target_has_ended(&session->target))
        return ENDING_TARGET;
    if (session->signal_to_forward && clock_now_ns() >= session->forward_at_ns) {
        kill(session->target.pid, session->signal_to_forward);
        session->signal_to_forward = 0;
    }
    if (!watched[0].revents)
        return ENDING_NONE;
    unsigned char request;
    if (read(session->link, &request, 1) != 1)
        return ENDING_ABANDONED;
    if (request == REQUEST_END)
        return ENDING_REQUESTED;
    if (request == REQUEST_LET_GO)
        return ENDING_LET_GO;
    session->signal_to_forward = request;
    session->forward_at_ns = clock_now_ns() + FORWARDING_DELAY_NS;
    return ENDING_NONE;
}

static void write_chunk(struct session *session)
{
    assembler_settle(&session->assembler, false);
    describe_progress(profile_of(session), &session->status);
    error_free(profile_writer_drain(&session->writer, profile_of(session))); // A link cannot fail.
}

static void report_when_due(struct session *session)
{
    int64_t now_ns = clock_now_ns();
    session->status.elapsed_ns = now_ns - session->assembler.start_ns;
    if (now_ns >= session->next_progress_ns) {
        session->next_progress_ns = now_ns + PROGRESS_INTERVAL_NS;
        send_status(session, MESSAGE_PROGRESS);
    }
    if (now_ns >= session->next_chunk_ns) {
        session->next_chunk_ns = now_ns + CHUNK_INTERVAL_NS;
        write_chunk(session);
    }
}

/** Says whether it caught up before the deadline. */
static bool assemble_until(struct session *session, int64_t deadline_ns)
{
    if (session->regions)
        region_reader_drain(session->regions);
    session->status.lost_samples = session->observer.lost_samples;
    for (bool has_taken = false; clock_now_ns() < deadline_ns;) {
        const struct observation *seen = batch_next(&session->batch);
        if (seen) {
            assembler_add(&session->assembler, seen);
        } else if (has_taken) {
            return true;
        } else {
            queue_take(&session->observer.queue, &session->batch);
            has_taken = true;
        }
    }
    return false;
}

static enum ending record(struct session *session)
{
    int64_t start_ns = session->assembler.start_ns, duration_ns = session->options->duration_ns;
    int64_t end_ns = duration_ns ? start_ns + duration_ns : INT64_MAX;
    session->next_progress_ns = start_ns + PROGRESS_INTERVAL_NS;
    for (;;) {
        report_when_due(session);
        bool has_caught_up = assemble_until(session, MIN(clock_now_ns() + STEP_NS, end_ns));
        enum ending ending =
            await_news(session, has_caught_up ? MIN(STEP_NS, end_ns - clock_now_ns()) : 0);
        if (session->observer.failure)
            return ENDING_FAILED;
        if (ending)
            return ending;
        if (clock_now_ns() >= end_ns)
            return ENDING_REQUESTED;
    }
}

static void note_exit(struct session *session)
{
    target_collect_status(&session->target);
    struct recording_status *status = &session->status;
    int wait_status = session->target.wait_status;
    status->target_ended = true;
    if (!session->target.has_status)
        return;
    status->signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    status->exit_status = status->signal ? 128 + status->signal : WEXITSTATUS(wait_status);
    describe_exit(profile_of(session), status);
}

static void add_closing_warnings(struct session *session)
{
    struct profile *profile = profile_of(session);
    const struct recording_status *status = &session->status;
    if (session->options->only_regions && !region_reader_saw_any(session->regions))
        header_warn(profile, "the program marked no region, so --only-regions kept nothing; mark "
                             "one with fireside_region_begin from fireside.h");
    if (status->signal && status->signal != SIGINT && status->signal != SIGTERM)
        header_warn(profile, "the program was killed by signal %d (SIG%s); the profile is whole",
                    status->signal, sigabbrev_np(status->signal) ?: "RT");
}

static struct error *finish_profile(struct session *session, int64_t end_ns)
{
    struct assembler *assembler = &session->assembler;
    struct profile *profile = profile_of(session);
    session->status.elapsed_ns = end_ns - assembler->start_ns;
    while (!assemble_until(session, clock_now_ns() + PROGRESS_INTERVAL_NS))
        send_status(session, MESSAGE_PROGRESS);
    if (session->regions)
        region_reader_finish(session->regions, end_ns, profile);
    if (session->call_counter) {
        AUTO(error_free)
        struct error *error =
            call_counter_collect(session->call_counter, assembler->symbolizer, assembler->builder);
        if (error)
            header_warn(profile, "%s", error->message);
    }
    add_closing_warnings(session);
    assembler_settle(assembler, true);
    write_chunk(session); // Source may be slow to find, and the samples should not wait for it.
    if (!session->options->omits_source)
        symbolizer_annotate(assembler->symbolizer);
    TRY(profile_writer_finish(&session->writer, profile));
    for (size_t i = 0; header_warning(profile, i); i++)
        link_send_text(session->link, MESSAGE_WARNING, 0, header_warning(profile, i));
    return builder_check(assembler->builder);
}

static struct error *run(struct session *session, const struct signal_state *signals)
{
    TRY(start(session, signals));
    enum ending ending = record(session);
    int64_t end_ns = clock_now_ns();
    engines_stop(&session->engines, &session->target);
    while (ending == ENDING_LET_GO && session->target.is_child) {
        enum ending news = await_news(session, STEP_NS);
        if (news == ENDING_REQUESTED)
            target_terminate(&session->target);
        if (news)
            return NULL;
    }
    if (ending == ENDING_ABANDONED || ending == ENDING_LET_GO)
        return NULL;
    if (ending == ENDING_TARGET)
        note_exit(session);
    else if (session->target.is_child)
        target_terminate(&session->target);
    send_status(session, MESSAGE_PROGRESS);
    TRY(finish_profile(session, end_ns));
    return atomic_exchange(&session->observer.failure, NULL);
}

static void session_deinit(struct session *session)
{
    engines_deinit(&session->engines);
    target_deinit(&session->target);
    if (session->regions)
        region_reader_destroy(session->regions);
    if (session->call_counter)
        call_counter_destroy(session->call_counter);
    profile_writer_deinit(&session->writer);
    sink_deinit(&session->sink);
    batch_deinit(&session->batch);
    assembler_deinit(&session->assembler);
    observer_deinit(&session->observer);
}

void session_run(const struct recording_options *options, const struct signal_state *signals,
                 int link)
{
    sigset_t children; // A tracer takes this signal itself, so no thread may have it unblocked.
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    signal(SIGCHLD, SIG_DFL);

    struct session session = { .options = options, .link = link, .sink = link_sink(link) };
    session.writer.sink = &session.sink;
    observer_init(&session.observer);
    AUTO(error_free) struct error *error = run(&session, signals);
    launch_deinit(&session.launch);
    engines_stop(&session.engines, &session.target);
    if (session.target.is_child && !session.status.started)
        target_collect_status(&session.target);
    if (error)
        link_send_text(link, MESSAGE_ERROR, (int)error->kind, error->message);
    send_status(&session, MESSAGE_DONE);
    session_deinit(&session);
}
