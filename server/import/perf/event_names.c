#include "import/perf/event_names.h"

#include "fireside/base/sink.h"

/** The word at that place, or an empty slice. */
static struct slice word_at(const char *words, uint64_t index)
{
    struct slice rest = slice_of(words), word = slice_take_word(&rest);
    while (index-- && word.length)
        word = slice_take_word(&rest);
    return word;
}

static void write_base_name(struct sink *name, const struct perf_event_attr *attributes)
{
    uint64_t config = attributes->config;
    if (attributes->type == PERF_TYPE_HARDWARE)
        sink_slice(name, word_at("cycles instructions cache-references cache-misses branches "
                                 "branch-misses bus-cycles "
                                 "stalled-cycles-frontend stalled-cycles-backend ref-cycles",
                                 (uint32_t)config));
    if (attributes->type == PERF_TYPE_SOFTWARE)
        sink_slice(
            name,
            word_at("cpu-clock task-clock page-faults context-switches cpu-migrations minor-faults "
                    "major-faults alignment-faults emulation-faults dummy",
                    config));
    struct slice cache = word_at("L1-dcache L1-icache LLC dTLB iTLB branch node", (uint8_t)config);
    struct slice access =
        word_at((uint8_t)(config >> 16) ? "load-misses store-misses prefetch-misses"
                                        : "loads stores prefetches",
                (uint8_t)(config >> 8));
    if (attributes->type == PERF_TYPE_HW_CACHE && cache.length && access.length)
        sink_printf(name, "%.*s-%.*s", SLICE_ARGS(cache), SLICE_ARGS(access));
    if (!name->length && attributes->type == PERF_TYPE_RAW)
        sink_printf(name, "raw 0x%llx", attributes->config);
    else if (!name->length)
        sink_printf(name, "event %u:0x%llx", attributes->type, attributes->config);
}

char *perf_event_name(const struct perf_event_attr *attributes)
{
    struct sink name = { 0 };
    write_base_name(&name, attributes);
    size_t plain = name.length;
    sink_char(&name, ':');
    bool is_limited =
        attributes->exclude_kernel || attributes->exclude_user || attributes->exclude_hv;
    if (is_limited)
        sink_printf(&name, "%s%s%s", attributes->exclude_kernel ? "" : "k",
                    attributes->exclude_user ? "" : "u", attributes->exclude_hv ? "" : "h");
    sink_repeat(&name, 'p', attributes->precise_ip);
    // Guests are left out unless asked for, or unless other limits were given.
    if (attributes->exclude_host ||
        attributes->exclude_guest == (is_limited || attributes->precise_ip))
        sink_printf(&name, "%s%s", attributes->exclude_host ? "" : "H",
                    attributes->exclude_guest ? "" : "G");
    name.length -= name.length == plain + 1;
    return sink_take_string(&name);
}
