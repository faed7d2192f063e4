#include "import/perf/unused.h"

#include "fireside/base/sink.h"

#define TYPE(name) (UINT64_C(1) << PERF_RECORD_##name)

// These are newer than the headers of Linux 5.10, where their names would begin with PERF_.
enum {
    SAMPLE_DATA_PAGE_SIZE = 1 << 22,
    SAMPLE_CODE_PAGE_SIZE = 1 << 23,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
    RECORD_AUX_OUTPUT_HW_ID = 21,
};

void perf_unused_note(struct perf_unused *unused, const struct perf_event_attr *attributes,
                      const struct perf_record *record)
{
    unused->record_types |= UINT64_C(1) << record->type % 64;
    if (record->type == PERF_RECORD_SAMPLE)
        unused->sample_fields |=
            attributes->sample_type & ~(uint64_t)(
                                          // perf asks for these with every copy of the stack,
                                          // whether or not the event has them.
                                          (record->sample.address ? 0 : PERF_SAMPLE_ADDR) |
                                          (attributes->sample_type & PERF_SAMPLE_STACK_USER
                                               ? PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC
                                               : 0));
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        unused->lacks_mappings |= (record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT) != 0;
}

void perf_unused_warn(const struct perf_unused *unused, struct profile *profile)
{
    static const struct {
        uint64_t fields, types;
        const char *name;
    } parts[] = {
        { PERF_SAMPLE_RAW, 0, "the fields of tracepoints and other raw data" },
        { PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR, 0, "data addresses" },
        { PERF_SAMPLE_DATA_SRC, 0, "the sources of memory accesses" },
        { PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT, 0, "latencies" },
        { SAMPLE_DATA_PAGE_SIZE | SAMPLE_CODE_PAGE_SIZE, 0, "page sizes" },
        { PERF_SAMPLE_TRANSACTION, 0, "transaction flags" },
        { PERF_SAMPLE_REGS_INTR, 0, "registers" },
        { PERF_SAMPLE_AUX, 0, "samples of a hardware trace" },
        { PERF_SAMPLE_CGROUP, TYPE(CGROUP), "cgroups" },
        { 0, TYPE(NAMESPACES), "namespaces" },
        { 0, TYPE(READ), "each thread's counts" },
        { 0, TYPE(TEXT_POKE), "changes to the kernel's code" },
        { 0, (UINT64_C(1) << RECORD_AUX_OUTPUT_HW_ID) << 1,
          "deferred call chains, so stacks lack the user's frames" },
        { 0, -((UINT64_C(1) << RECORD_AUX_OUTPUT_HW_ID) << 2), "records from a newer kernel" },
    };
    AUTO(sink_deinit) struct sink names = { 0 };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (unused->sample_fields & parts[i].fields || unused->record_types & parts[i].types)
            sink_printf(&names, "%s%s", names.length ? "; " : "", parts[i].name);
    if (names.length)
        header_warn(profile, "these are in the file and are not used: %.*s",
                    SLICE_ARGS(sink_contents(&names)));
    if (unused->record_types & TYPE(THROTTLE))
        header_warn(profile,
                    "the kernel throttled sampling, so some stretches have too few samples");
    if (unused->lacks_mappings)
        header_warn(profile, "perf gave up listing a process's mappings, so some of its code is "
                             "unknown; raise perf's --proc-map-timeout");
}
