#include "session/writer_thread.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "capture/thread.h"
#include "fireside/base/units.h"
#include "session/channel.h"
#include "session/cpu_account.h"
#include "session/describe.h"

enum { STEP_MS = 20, WINDOWED_REST_MS = 250 };
#define PROGRESS_INTERVAL_NS (250 * NS_PER_MS)
// The first chunks come sooner, so that a recording that is cut off early has something in it.
#define FIRST_CHUNK_INTERVAL_NS (50 * NS_PER_MS)
#define CHUNK_INTERVAL_NS NS_PER_SECOND

void writer_thread_init(struct writer_thread *writer, struct sources *sources, int channel)
{
    *writer = (struct writer_thread){ .options = sources->plan.options,
                                      .channel = channel,
                                      .sources = sources,
                                      .sink = channel_sink(channel),
                                      .json.sink = &writer->sink,
                                      .wake_fd = eventfd(0, EFD_CLOEXEC) };
    row_builder_init(&writer->rows, writer->options, &writer->status);
    sources_declare_metrics(sources, &writer->rows);
}

void writer_thread_deinit(struct writer_thread *writer)
{
    if (!writer->options)
        return;
    profile_writer_deinit(&writer->json);
    window_writer_deinit(&writer->windows);
    sink_deinit(&writer->sink);
    batch_deinit(&writer->batch);
    row_builder_deinit(&writer->rows);
    close_auto(&writer->wake_fd);
}

static struct profile *profile_of(const struct writer_thread *writer)
{
    return writer->rows.builder->profile;
}

static void write_chunk(struct writer_thread *writer, bool is_last)
{
    row_builder_flush(&writer->rows, is_last);
    describe_progress(profile_of(writer), &writer->status);
    error_free(profile_writer_drain(&writer->json, profile_of(writer))); // A channel cannot fail.
}

static void report_when_due(struct writer_thread *writer)
{
    int64_t now_ns = clock_now_ns(), end_ns = writer->rows.end_ns;
    struct recording_status *status = &writer->status;
    status->elapsed_ns = (end_ns ? end_ns : now_ns) - writer->rows.start_ns;
    status->lost_samples = writer->sources->plan.observer->lost_samples;
    if (now_ns >= writer->next_progress_ns) {
        writer->next_progress_ns = now_ns + PROGRESS_INTERVAL_NS;
        channel_send_status(writer->channel, MESSAGE_PROGRESS, status);
    }
    if (writer->options->window_ns)
        return;
    bool is_overdue = now_ns - writer->next_chunk_ns > FIRST_CHUNK_INTERVAL_NS;
    if (now_ns >= writer->next_chunk_ns &&
        (is_overdue || !row_builder_awaits_name(&writer->rows, now_ns))) {
        writer->next_chunk_ns =
            now_ns + MIN(MAX(status->elapsed_ns, FIRST_CHUNK_INTERVAL_NS), CHUNK_INTERVAL_NS);
        write_chunk(writer, false);
    }
}

static void add_observation(struct writer_thread *writer, const struct observation *seen)
{
    // A thread's samples can drift ahead of its time over its whole life. Each window has been
    // settled with that lead, so taking it back at the thread's end would fake a gap there.
    bool takes_back_drift = writer->options->window_ns && seen->kind == OBSERVED_UNSAMPLED &&
                            seen->duration_ns < -writer->options->interval_ns;
    if (takes_back_drift || !row_builder_admit(&writer->rows, seen))
        return;
    if (writer->options->window_ns)
        window_writer_add(&writer->windows, seen);
    else
        row_builder_add(&writer->rows, seen);
}

/** Works for one step at most, and says whether it has caught up with the sources. */
static bool take_step(struct writer_thread *writer)
{
    sources_drain(writer->sources, &writer->rows, 0);
    int64_t deadline_ns = clock_now_ns() + STEP_MS * NS_PER_MS;
    bool has_taken = false, has_caught_up = false;
    while (!has_caught_up && clock_now_ns() < deadline_ns) {
        const struct observation *seen = batch_next(&writer->batch);
        has_caught_up = !seen && has_taken;
        if (seen) {
            add_observation(writer, seen);
            continue;
        }
        writer->added_until_ns = writer->batch_until_ns;
        if (!has_taken) {
            writer->batch_until_ns = clock_now_ns();
            queue_take(&writer->sources->plan.observer->queue, &writer->batch);
            has_taken = true;
        }
    }
    report_when_due(writer);
    if (writer->options->window_ns)
        window_writer_advance(&writer->windows, writer->added_until_ns);
    return has_caught_up;
}

static void *run_writer(void *argument)
{
    struct writer_thread *writer = argument;
    int rest_ms = writer->options->window_ns ? WINDOWED_REST_MS : STEP_MS;
    while (!writer->should_stop)
        if (take_step(writer))
            poll(&(struct pollfd){ .fd = writer->wake_fd, .events = POLLIN }, 1, rest_ms);
    return NULL;
}

struct error *writer_thread_start(struct writer_thread *writer, int64_t start_ns)
{
    writer->rows.start_ns = start_ns;
    writer->next_progress_ns = start_ns + PROGRESS_INTERVAL_NS;
    if (writer->options->window_ns)
        window_writer_init(&writer->windows, &writer->sources->plan, &writer->rows,
                           writer->channel);
    else
        describe_start(profile_of(writer), writer->options, writer->status.engine);
    writer->status.started = true;
    channel_send_status(writer->channel, MESSAGE_STARTED, &writer->status);
    report_when_due(writer);
    return thread_start(&writer->thread, "writer", run_writer, writer);
}

void writer_thread_stop(struct writer_thread *writer)
{
    writer->should_stop = true;
    eventfd_write(writer->wake_fd, 1);
    pthread_join(writer->thread, NULL);
}

struct error *writer_thread_finish(struct writer_thread *writer, const struct rusage *usage)
{
    channel_send_status(writer->channel, MESSAGE_PROGRESS, &writer->status);
    while (!take_step(writer))
        continue;
    sources_drain(writer->sources, &writer->rows, writer->rows.end_ns);
    if (writer->options->window_ns) {
        window_writer_finish(&writer->windows);
        return NULL;
    }
    struct profile *profile = profile_of(writer);
    cpu_account_settle(&writer->sources->plan, usage, &writer->rows);
    row_builder_find_heaviest(&writer->rows, writer->status.heaviest,
                              COUNT_OF(writer->status.heaviest));
    describe_exit(profile, &writer->status);
    // Source may be slow to find, and the samples should not wait for it.
    write_chunk(writer, true);
    if (!writer->options->omits_source)
        symbolizer_annotate(writer->rows.symbolizer);
    AUTO(string_list_deinit) string_list advice = { 0 };
    symbolizer_advise(writer->rows.symbolizer, writer->options->output_name ?: "FILE", &advice);
    TRY(profile_writer_finish(&writer->json, profile));
    vec_each (line, &advice)
        channel_send_text(writer->channel, MESSAGE_NOTICE, 0, *line);
    for (size_t i = 0; header_warning(profile, i); i++)
        channel_send_text(writer->channel, MESSAGE_WARNING, 0, header_warning(profile, i));
    return builder_check(writer->rows.builder);
}
