// The source of the regions that a program marks with fireside.h, and of --only-regions.
#include "capture/source.h"
#include "instrument/region_reader.h"

struct regions {
    struct region_reader *reader; // Or null.
    struct row_builder *rows;
    bool is_filter;
};

static void add_region(void *state, const struct region *region)
{
    struct row_builder *rows = ((struct regions *)state)->rows;
    vec_push(&rows->regions,
             (struct pending_region){ region->pid, region->tid, region->start_ns, region->end_ns,
                                      builder_string(rows->builder, region->name) });
}

static struct error *prepare(void *state, struct capture_plan *plan)
{
    struct regions *regions = state;
    if (!plan->is_launched)
        return NULL;
    regions->is_filter = plan->options->only_regions;
    struct error *error = region_reader_create(add_region, regions, &regions->reader);
    if (error && regions->is_filter)
        return error;
    error_free(error); // Most programs mark no regions, and can be recorded all the same.
    if (regions->reader)
        region_reader_environment(regions->reader, &plan->environment);
    return NULL;
}

static bool is_in_region(void *reader, pid_t tid, int64_t time_ns)
{
    return region_reader_covers(reader, tid, time_ns);
}

static void drain(void *state, struct row_builder *rows, int64_t end_ns)
{
    struct regions *regions = state;
    if (!regions->reader)
        return;
    regions->rows = rows;
    if (regions->is_filter) {
        rows->filter = is_in_region;
        rows->filter_context = regions->reader;
    }
    region_reader_drain(regions->reader);
    if (end_ns)
        region_reader_finish(regions->reader, end_ns, rows->builder->profile);
    if (end_ns && regions->is_filter && !region_reader_saw_any(regions->reader))
        header_warn(rows->builder->profile,
                    "the program marked no region, so --only-regions kept nothing; mark one with "
                    "fireside_region_begin from fireside.h");
}

static void deinit(void *state)
{
    region_reader_destroy_auto(&((struct regions *)state)->reader);
}

const struct capture_source regions_source = {
    .state_bytes = sizeof(struct regions),
    .prepare = prepare,
    .drain = drain,
    .deinit = deinit,
};
