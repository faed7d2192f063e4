#include "import/sample_times.h"

#include <time.h>

void header_set_start(struct profile *profile, int64_t epoch_ns)
{
    enum { YEAR_2000 = 946684800 }; // Anything earlier is the time since a machine started.
    time_t seconds = epoch_ns / NS_PER_SECOND;
    struct tm parts;
    char text[32];
    if (seconds >= YEAR_2000 && gmtime_r(&seconds, &parts) &&
        strftime(text, sizeof text, "%FT%TZ", &parts))
        header_set_text(profile, "start", slice_of(text));
}

struct sampled_metrics sampled_metrics_add(struct builder *builder, struct slice time_name)
{
    struct sampled_metrics metrics;
    metrics.samples = builder_metric(builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED);
    metrics.time = builder_metric(builder, time_name, UNIT_NANOSECONDS, BASIS_SCALED);
    builder->profile->metrics[metrics.time].counts = metrics.samples;
    return metrics;
}

static int compare_times(const void *left, const void *right)
{
    const struct timed_sample *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->stack, b->stack);
}

static int compare_gaps(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/** The median of gaps picked evenly from the whole run. */
static int64_t usual_gap(const timed_samples *samples)
{
    int64_t gaps[255];
    size_t count = MIN(COUNT_OF(gaps), samples->count - 1);
    for (size_t i = 0; i < count; i++) {
        const struct timed_sample *sample = &samples->at[i * (samples->count - 1) / count];
        gaps[i] = sample[1].time - sample[0].time;
    }
    qsort(gaps, count, sizeof *gaps, compare_gaps);
    return count ? gaps[count / 2] : 0;
}

void timed_samples_add(timed_samples *samples, struct builder *builder, thread_id thread,
                       struct sampled_metrics metrics, int64_t end)
{
    if (!samples->count)
        return;
    bool is_sorted = true;
    for (size_t i = 1; i < samples->count; i++)
        is_sorted &= samples->at[i - 1].time <= samples->at[i].time;
    if (!is_sorted)
        vec_sort(samples, compare_times);

    struct profile *profile = builder->profile;
    int64_t gap = usual_gap(samples), last = vec_last(samples).time;
    if (gap && !header_integer(profile, "interval_ns"))
        header_set_integer(profile, "interval_ns", gap);
    if (end <= last || end > time_add(last, gap))
        end = time_add(last, gap);
    profile->has_times = true;
    vec_each (sample, samples) {
        struct sample_row row = { sample->stack, thread, sample->time, sample->waiting };
        uint32_t id = builder_weighted_sample(builder, row, metrics.samples, sample->count);
        int64_t next = sample == &vec_last(samples) ? end : sample[1].time;
        profile->samples.weight[metrics.time][id] = next - sample->time;
    }
}
