#include "session/window_writer.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>

#include "binary/elf_image.h"
#include "fireside/base/units.h"
#include "fireside/profile/writer.h"
#include "session/channel.h"
#include "session/cpu_account.h"
#include "session/describe.h"

// How long a window stays open for samples that are still on their way. Later ones go to the next.
// It counts from when the processes' clocks were read: CPU time whose samples have not arrived by
// then would be taken for unsampled, and so be counted twice.
#define GRACE_NS (450 * NS_PER_MS)
#define SUMMARY_INTERVAL_NS NS_PER_SECOND
enum { CLOCK_STEP_MS = 500 };

static void begin_window(struct window_writer *windows, int64_t start_ns)
{
    struct recorded_window *window = &windows->current;
    int64_t unix_ms = (clock_read_ns(CLOCK_REALTIME) - clock_now_ns() + start_ns) / NS_PER_MS;
    // It starts where the last one ended, unless the clock was set or the machine slept.
    bool follows = llabs(unix_ms - window->until_unix_ms) < CLOCK_STEP_MS;
    window->from_unix_ms = follows ? window->until_unix_ms : unix_ms;
    int64_t length_ms = windows->plan->options->window_ns / NS_PER_MS;
    window->until_unix_ms = (window->from_unix_ms / length_ms + 1) * length_ms;
    windows->start_ns = start_ns;
    windows->end_ns = start_ns + MAX(window->until_unix_ms - unix_ms, 1) * NS_PER_MS;
    windows->before = *windows->rows->status;
    windows->usage_taken_ns = 0;
    windows->usage.count = 0;
    windows->next_summary_ns = start_ns + SUMMARY_INTERVAL_NS;
}

void window_writer_init(struct window_writer *windows, const struct capture_plan *plan,
                        struct row_builder *rows, int channel)
{
    *windows = (struct window_writer){ .plan = plan, .rows = rows, .channel = channel };
    queue_init(&windows->later, SIZE_MAX);
    begin_window(windows, rows->start_ns);
}

void window_writer_deinit(struct window_writer *windows)
{
    if (windows->plan)
        queue_deinit(&windows->later);
    vec_deinit(&windows->usage);
}

void window_writer_add(struct window_writer *windows, const struct observation *seen)
{
    bool is_sample = seen->kind == OBSERVED_TICKS || seen->kind == OBSERVED_KERNEL_TICKS ||
                     seen->kind == OBSERVED_UNSAMPLED;
    if (!is_sample || seen->time_ns < windows->end_ns) {
        row_builder_add(windows->rows, seen);
        return;
    }
    size_t bytes = sizeof *seen + seen->frame_count * sizeof *seen->payload;
    memcpy(queue_reserve(&windows->later, bytes, false), seen, bytes);
    queue_commit(&windows->later);
}

/** It keeps what it had if the program has ended. */
static void note_build_id(struct window_writer *windows)
{
    if (windows->plan->options->all_processes)
        return;
    AUTO(free) char *path =
        mem_format("/proc/%d/exe", process_log_busiest(windows->plan->processes));
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO(elf_image_close) struct elf_image *image = fd < 0 ? NULL : elf_image_open(fd);
    AUTO(free) char *build_id = image ? elf_image_build_id(image) : NULL;
    if (image)
        snprintf(windows->current.build_id, sizeof windows->current.build_id, "%s", build_id ?: "");
}

static void summarise(struct window_writer *windows, int64_t until_ns)
{
    struct recording_status *status = windows->rows->status;
    struct recent_activity *recent = &status->recent;
    recent->duration_ns = until_ns - windows->start_ns;
    recent->samples = status->samples - windows->before.samples;
    row_builder_find_heaviest(windows->rows, recent->heaviest, COUNT_OF(recent->heaviest));
    windows->next_summary_ns = until_ns + SUMMARY_INTERVAL_NS;
    if (!*windows->current.build_id)
        note_build_id(windows);
}

static void take_usage(struct window_writer *windows)
{
    if (windows->usage_taken_ns)
        return;
    note_build_id(windows);
    process_log_take_usage(windows->plan->processes, &windows->usage);
    windows->usage_taken_ns = clock_now_ns();
}

/** The status as if the window were a whole recording. */
static struct recording_status window_status(const struct window_writer *windows)
{
    struct recording_status status = *windows->rows->status;
    status.elapsed_ns = windows->end_ns - windows->start_ns;
    status.samples -= windows->before.samples;
    status.kernel_samples -= windows->before.kernel_samples;
    status.cut_samples -= windows->before.cut_samples;
    status.lost_samples -= windows->before.lost_samples;
    status.unsampled_ticks -= windows->before.unsampled_ticks;
    return status;
}

static void send_window(struct window_writer *windows)
{
    struct row_builder *rows = windows->rows;
    struct profile *profile = rows->builder->profile;
    take_usage(windows);
    struct recording_status status = window_status(windows);
    cpu_account_settle_window(windows->plan, &windows->usage, rows, windows->end_ns, &status);
    describe_start(profile, windows->plan->options, status.engine);
    describe_progress(profile, &status);
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        int64_t *time = &profile->samples.time[i];
        *time = MAX(MIN(*time + rows->start_ns, windows->end_ns - 1) - windows->start_ns, 0);
    }
    AUTO(sink_deinit) struct sink sink = channel_sink(windows->channel);
    error_free(profile_write_json(profile, &sink)); // A channel cannot fail.
    channel_send_window(windows->channel, &windows->current);
    for (size_t i = 0; header_warning(profile, i); i++)
        channel_send_text(windows->channel, MESSAGE_WARNING, 0, header_warning(profile, i));
}

static void turn_window(struct window_writer *windows)
{
    summarise(windows, windows->end_ns);
    send_window(windows);
    row_builder_restart(windows->rows);
    begin_window(windows, windows->end_ns);
    AUTO(batch_deinit) struct batch batch = { 0 };
    queue_take(&windows->later, &batch);
    for (const struct observation *seen; (seen = batch_next(&batch));)
        window_writer_add(windows, seen);
}

void window_writer_advance(struct window_writer *windows, int64_t added_until_ns)
{
    int64_t now_ns = clock_now_ns(), stop_ns = windows->rows->end_ns;
    if (stop_ns && stop_ns <= windows->end_ns)
        return;
    if (now_ns >= windows->end_ns)
        take_usage(windows);
    else if (now_ns >= windows->next_summary_ns)
        summarise(windows, now_ns);
    if (windows->usage_taken_ns && added_until_ns >= windows->usage_taken_ns + GRACE_NS)
        turn_window(windows);
}

void window_writer_finish(struct window_writer *windows)
{
    int64_t stop_ns = windows->rows->end_ns;
    while (windows->end_ns < stop_ns)
        turn_window(windows);
    int64_t length_ms = MAX((stop_ns - windows->start_ns) / NS_PER_MS, 1);
    windows->current.until_unix_ms = windows->current.from_unix_ms + length_ms;
    windows->end_ns = MAX(stop_ns, windows->start_ns + 1);
    send_window(windows);
}
