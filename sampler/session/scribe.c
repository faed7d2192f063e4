#include "session/scribe.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "capture/urgent_thread.h"
#include "fireside/base/units.h"
#include "session/describe.h"
#include "session/link.h"

enum { STEP_MS = 20 };
#define PROGRESS_INTERVAL_NS (250 * NS_PER_MS)
// The first chunks come sooner, so that a recording that is cut off early has something in it.
#define FIRST_CHUNK_INTERVAL_NS (50 * NS_PER_MS)
#define CHUNK_INTERVAL_NS NS_PER_SECOND

void scribe_init(struct scribe *scribe, const struct recording_options *options,
                 const struct capture_plan *plan, int link)
{
    *scribe = (struct scribe){ .options = options,
                               .link = link,
                               .observer = plan->observer,
                               .sink = link_sink(link),
                               .writer.sink = &scribe->sink,
                               .wake_fd = eventfd(0, EFD_CLOEXEC) };
    assembler_init(&scribe->assembler, options, plan, &scribe->status);
}

void scribe_deinit(struct scribe *scribe)
{
    if (!scribe->options)
        return;
    if (scribe->regions)
        region_reader_destroy(scribe->regions);
    if (scribe->call_counter)
        call_counter_destroy(scribe->call_counter);
    profile_writer_deinit(&scribe->writer);
    sink_deinit(&scribe->sink);
    batch_deinit(&scribe->batch);
    assembler_deinit(&scribe->assembler);
    close_auto(&scribe->wake_fd);
}

static struct profile *profile_of(const struct scribe *scribe)
{
    return scribe->assembler.builder->profile;
}

struct error *scribe_prepare_command(struct scribe *scribe, string_list *settings)
{
    struct error *error =
        region_reader_create(assembler_add_region, &scribe->assembler, &scribe->regions);
    if (error && scribe->options->only_regions)
        return error;
    error_free(error); // Most programs mark no regions, and can be recorded all the same.
    if (scribe->regions)
        region_reader_environment(scribe->regions, settings);
    if (scribe->options->only_regions)
        scribe->assembler.filter = scribe->regions;
    if (scribe->options->counts_all_calls) {
        TRY(call_counter_create(&scribe->call_counter));
        call_counter_environment(scribe->call_counter, settings);
    }
    return NULL;
}

static void write_chunk(struct scribe *scribe, bool is_last)
{
    assembler_settle(&scribe->assembler, is_last);
    describe_progress(profile_of(scribe), &scribe->status);
    error_free(profile_writer_drain(&scribe->writer, profile_of(scribe))); // A link cannot fail.
}

static void report_when_due(struct scribe *scribe)
{
    int64_t now_ns = clock_now_ns(), end_ns = scribe->end_ns;
    struct recording_status *status = &scribe->status;
    status->elapsed_ns = (end_ns ? end_ns : now_ns) - scribe->assembler.start_ns;
    status->lost_samples = scribe->observer->lost_samples;
    if (now_ns >= scribe->next_progress_ns) {
        scribe->next_progress_ns = now_ns + PROGRESS_INTERVAL_NS;
        link_send_status(scribe->link, MESSAGE_PROGRESS, status);
    }
    if (now_ns >= scribe->next_chunk_ns) {
        scribe->next_chunk_ns =
            now_ns + MIN(MAX(status->elapsed_ns, FIRST_CHUNK_INTERVAL_NS), CHUNK_INTERVAL_NS);
        write_chunk(scribe, false);
    }
}

/** Works for one step at most, and says whether it has caught up with the engines. */
static bool take_step(struct scribe *scribe)
{
    if (scribe->regions)
        region_reader_drain(scribe->regions);
    int64_t deadline_ns = clock_now_ns() + STEP_MS * NS_PER_MS;
    bool has_taken = false, has_caught_up = false;
    while (!has_caught_up && clock_now_ns() < deadline_ns) {
        const struct observation *seen = batch_next(&scribe->batch);
        has_caught_up = !seen && has_taken;
        if (seen) {
            assembler_add(&scribe->assembler, seen);
        } else if (!has_taken) {
            queue_take(&scribe->observer->queue, &scribe->batch);
            has_taken = true;
        }
    }
    report_when_due(scribe);
    return has_caught_up;
}

static void *run_scribe(void *argument)
{
    struct scribe *scribe = argument;
    while (!scribe->end_ns)
        if (take_step(scribe))
            poll(&(struct pollfd){ .fd = scribe->wake_fd, .events = POLLIN }, 1, STEP_MS);
    return NULL;
}

struct error *scribe_start(struct scribe *scribe, int64_t start_ns)
{
    scribe->assembler.start_ns = start_ns;
    scribe->next_progress_ns = start_ns + PROGRESS_INTERVAL_NS;
    describe_start(profile_of(scribe), scribe->options, scribe->status.engine);
    scribe->status.started = true;
    link_send_status(scribe->link, MESSAGE_STARTED, &scribe->status);
    report_when_due(scribe);
    return thread_start(&scribe->thread, "scribe", run_scribe, scribe);
}

void scribe_stop(struct scribe *scribe, int64_t end_ns)
{
    scribe->end_ns = end_ns;
    eventfd_write(scribe->wake_fd, 1);
    pthread_join(scribe->thread, NULL);
}

static void collect_from_command(struct scribe *scribe)
{
    struct assembler *assembler = &scribe->assembler;
    struct profile *profile = profile_of(scribe);
    if (scribe->regions)
        region_reader_finish(scribe->regions, scribe->end_ns, profile);
    if (assembler->filter && !region_reader_saw_any(scribe->regions))
        header_warn(profile, "the program marked no region, so --only-regions kept nothing; mark "
                             "one with fireside_region_begin from fireside.h");
    if (!scribe->call_counter)
        return;
    AUTO(error_free) struct error *error =
        call_counter_collect(scribe->call_counter, assembler->symbolizer, assembler->builder);
    if (error)
        header_warn(profile, "%s", error->message);
    for (uint32_t row = 0; row < profile->tallies.count; row++)
        scribe->status.calls += profile->tallies.calls[row];
}

struct error *scribe_finish(struct scribe *scribe)
{
    struct profile *profile = profile_of(scribe);
    describe_exit(profile, &scribe->status);
    link_send_status(scribe->link, MESSAGE_PROGRESS, &scribe->status);
    while (!take_step(scribe))
        continue;
    collect_from_command(scribe);
    write_chunk(scribe,
                true); // Source may be slow to find, and the samples should not wait for it.
    if (!scribe->options->omits_source)
        symbolizer_annotate(scribe->assembler.symbolizer);
    TRY(profile_writer_finish(&scribe->writer, profile));
    for (size_t i = 0; header_warning(profile, i); i++)
        link_send_text(scribe->link, MESSAGE_WARNING, 0, header_warning(profile, i));
    return builder_check(scribe->assembler.builder);
}
