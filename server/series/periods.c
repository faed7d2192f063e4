#include "series/periods.h"

#include "codec/json_writer.h"
#include "series/levels.h"

struct error *periods_write(const struct range *range, int64_t step, struct slice blocks,
                            struct sink *out)
{
    int64_t origin = round_down(range->from, step);
    size_t step_count = (size_t)((range->until - origin) / step + 1);
    AUTO(free) bool *has_samples = NEW_ARRAY(bool, step_count);
    AUTO(scan_deinit) struct scan scan = { range, blocks, .with_rows = false };
    int64_t last_length = step; // A step may be shorter than the window that starts in it.
    while (scan_next(&scan)) {
        bool is_cut = range->cuts_windows && json_object_get(scan.kind, "timed");
        if (scan.record.windows && !is_cut)
            last_length = MAX(step, scan.record.duration_ms / scan.record.windows / 1000);
        if (scan.matches && scan.record.totals[scan.metric])
            has_samples[(scan_time(&scan) - origin) / step] = true;
    }
    TRY(TAKE(scan.error));
    AUTO(vec_deinit) VEC(int64_t) starts = { 0 };
    for (size_t i = 0; i < step_count; i++)
        if (has_samples[i])
            vec_push(&starts, origin + (int64_t)i * step);
    size_t count = MIN(starts.count, (size_t)PERIOD_COUNT);
    struct json_writer json = { .sink = out };
    json_put_column (&json, NULL, period, count) {
        int64_t until = period + 1 < count ? starts.at[(period + 1) * starts.count / count]
                                           : MIN(vec_last(&starts) + last_length, range->until);
        json_open_object(&json, NULL);
        json_put_int(&json, "from", MAX(starts.at[period * starts.count / count], range->from));
        json_put_int(&json, "until", until);
        json_close_object(&json);
    }
    return NULL;
}
