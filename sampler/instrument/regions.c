// The source of the regions that a program marks with fireside.h, and of --only-regions.
#include "capture/source.h"
#include "fireside/base/units.h"
#include "instrument/region_reader.h"

struct regions {
    struct region_reader *reader; // Or null.
    struct row_builder *rows;
    bool is_filter, is_attached;
    int64_t dropped_ticks; // Of running threads, while another was in a region.
};

static void add_region(void *state, const struct region *region)
{
    struct row_builder *rows = ((struct regions *)state)->rows;
    int64_t end_ns = rows->end_ns;
    if (end_ns && region->start_ns >= end_ns)
        return;
    vec_push(&rows->regions,
             (struct pending_region){ region->pid, region->tid, region->start_ns, region->end_ns,
                                      builder_string(rows->builder, region->name) });
}

static struct error *prepare(void *state, struct capture_plan *plan)
{
    struct regions *regions = state;
    regions->is_filter = plan->options->only_regions;
    regions->is_attached = !plan->is_launched;
    if (regions->is_attached)
        return NULL;
    struct error *error = region_reader_create(add_region, regions, &regions->reader);
    if (error && regions->is_filter)
        return error;
    error_free(error); // Most programs mark no regions, and can be recorded all the same.
    if (regions->reader)
        region_reader_environment(regions->reader, &plan->environment);
    return NULL;
}

static struct error *start(void *state, struct capture_plan *plan)
{
    struct regions *regions = state;
    return plan->is_launched
               ? NULL
               : region_reader_attach(add_region, regions, plan->processes, &regions->reader);
}

static bool is_in_region(void *state, const struct observation *seen)
{
    struct regions *regions = state;
    if (region_reader_covers(regions->reader, seen->task.tid, seen->time_ns))
        return true;
    bool is_work =
        seen->kind == OBSERVED_KERNEL_TICKS || (seen->kind == OBSERVED_TICKS && !seen->waiting);
    if (is_work && region_reader_covers_any(regions->reader, seen->time_ns))
        regions->dropped_ticks += seen->count;
    return false;
}

static void report_filter(const struct regions *regions, struct row_builder *rows)
{
    struct profile *profile = rows->builder->profile;
    int64_t dropped_ns = regions->dropped_ticks * rows->interval_ns;
    header_set_integer(profile, "dropped_in_regions_ns", dropped_ns);
    if (!region_reader_saw_any(regions->reader) && regions->is_attached)
        header_warn(profile, "no region began during the recording, so --only-regions kept "
                             "nothing; a program that is attached to must be built with this "
                             "version's fireside.h, and be one that ptrace may attach to");
    else if (!region_reader_saw_any(regions->reader))
        header_warn(profile, "the program marked no region, so --only-regions kept nothing; mark "
                             "one with fireside_region_begin from fireside.h");
    else if (regions->dropped_ticks > MAX(rows->status->samples / 20, 4))
        header_warn(profile,
                    "--only-regions left out %s that other threads ran while a region was open, "
                    "since a region belongs to the thread that began it; mark their work too, or "
                    "leave out --only-regions",
                    format_duration((double)dropped_ns).text);
}

static void drain(void *state, struct row_builder *rows, int64_t end_ns)
{
    struct regions *regions = state;
    if (!regions->reader)
        return;
    regions->rows = rows;
    if (regions->is_filter) {
        rows->filter = is_in_region;
        rows->filter_context = regions;
    }
    region_reader_drain(regions->reader);
    if (end_ns)
        region_reader_finish(regions->reader, end_ns, rows->builder->profile);
    if (end_ns && regions->is_filter)
        report_filter(regions, rows);
}

static void stop(void *state)
{
    struct regions *regions = state;
    if (regions->reader)
        region_reader_detach(regions->reader);
}

static void deinit(void *state)
{
    region_reader_destroy_auto(&((struct regions *)state)->reader);
}

const struct capture_source regions_source = {
    .state_bytes = sizeof(struct regions),
    .prepare = prepare,
    .start = start,
    .drain = drain,
    .stop = stop,
    .deinit = deinit,
};
