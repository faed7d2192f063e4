// The heap dumps of gperftools and jemalloc. A site has "BLOCKS: BYTES [BLOCKS: BYTES]", for what
// is live and for all that was allocated, and return addresses, leaf first. /proc/PID/maps follows.
//   heap profile: 1: 8 [2: 16] @ heapprofile        heap_v2/524288
//   1: 8 [2: 16] @ 0x401100 0x401200                @ 0x401100 0x401200
//                                                     t*: 1: 8 [2: 16]
// Go writes gperftools' layout, with "# ADDRESS NAME+OFFSET FILE:LINE" under each site.
#include <math.h>

#include "import/heap/dump_names.h"
#include "import/heap/heap.h"
#include "import/text.h"

enum { DEFAULT_PERIOD_BYTES = 128 << 10 };

struct blocks {
    int64_t count, bytes;
};

struct site {
    struct blocks live, allocated;
    size_t first_address, address_count;
    size_t first_frame, frame_count; // Those that Go named.
};

struct dump {
    struct import *import;
    enum { IN_TITLE, IN_SYMBOLS, IN_SITES, IN_MAPPINGS } part;
    unsigned figures;
    int64_t period_bytes; // The mean distance between samples, or 0 if every block is counted.
    VEC(struct site) sites;
    VEC(uint64_t) addresses;
    frame_list frames;
    struct dump_names names;
};

static void dump_deinit(struct dump *dump)
{
    vec_deinit(&dump->sites);
    vec_deinit(&dump->addresses);
    vec_deinit(&dump->frames);
    dump_names_deinit(&dump->names);
}
DEFINE_AUTO_IN_PLACE(struct dump, dump_deinit)

static bool take_blocks(struct slice *line, char end, struct blocks *blocks)
{
    return text_to_count(slice_trim(slice_take_until(line, ':')), &blocks->count) &&
           slice_find(*line, end == '[' ? "[" : "]") &&
           text_to_count(slice_trim(slice_take_until(line, end)), &blocks->bytes);
}

static bool take_figures(struct slice *line, struct site *site)
{
    return take_blocks(line, '[', &site->live) && take_blocks(line, ']', &site->allocated);
}

static bool read_jemalloc_heading(struct dump *dump, struct slice line)
{
    return slice_take_prefix(&line, "heap_v2/") && text_to_count(line, &dump->period_bytes);
}

static bool read_gperftools_heading(struct dump *dump, struct slice line)
{
    struct site total;
    if (!slice_take_prefix(&line, "heap profile:") || !take_figures(&line, &total))
        return false;
    slice_take_until(&line, '@');
    struct slice kind = slice_trim(slice_take_until(&line, '/'));
    int64_t period = 0;
    text_to_count(line, &period);
    if (slice_starts_with(kind, "growth")) {
        dump->figures = HEAP_ALLOCATIONS;
    } else if (slice_ends_with(kind, "_v2")) {
        dump->period_bytes = period ?: DEFAULT_PERIOD_BYTES;
        // tcmalloc samples only what is live, and fills both columns with it.
        if (memcmp(&total.live, &total.allocated, sizeof total.live) == 0)
            dump->figures = 1U << HEAP_LEAK_BYTES;
    } else if (slice_is(kind, "heap")) { // Go gives twice its period.
        dump->period_bytes = line.length ? period / 2 : DEFAULT_PERIOD_BYTES;
    }
    return true;
}

static bool has_heading(struct slice head, bool (*read_heading)(struct dump *, struct slice))
{
    for (struct slice line; text_take_line(&head, &line);)
        if (read_heading(&(struct dump){ 0 }, slice_trim_start(line)))
            return true;
    return false;
}

static enum confidence gperftools_sniff(struct slice head)
{
    return text_has_line(head, "heap profile:") && has_heading(head, read_gperftools_heading)
               ? CONFIDENCE_CERTAIN
               : CONFIDENCE_NONE;
}

static enum confidence jemalloc_sniff(struct slice head)
{
    if (text_has_line(head, "heap_v2/") && has_heading(head, read_jemalloc_heading))
        return CONFIDENCE_CERTAIN;
    // The symbols may fill the head.
    return text_has_line(head, "--- symbol") && text_has_line(head, "binary=") &&
                   !text_has_line(head, "heap profile:")
               ? CONFIDENCE_CERTAIN
               : CONFIDENCE_NONE;
}

/** A site whose addresses cannot all be read is kept with none, so that its figures still count. */
static bool add_site(struct dump *dump, struct site site, struct slice addresses)
{
    site.first_address = dump->addresses.count;
    site.first_frame = dump->frames.count;
    bool is_read = true;
    while (is_read && addresses.length) {
        struct slice word = slice_take_word(&addresses);
        uint64_t address = 0;
        is_read = slice_take_hex(&word, &address) && !word.length;
        vec_push(&dump->addresses, address);
    }
    site.address_count = is_read ? dump->addresses.count - site.first_address : 0;
    vec_push(&dump->sites, site);
    return is_read;
}

/** Other comments are the runtime's statistics. */
static void read_go_frame(struct dump *dump, struct slice line)
{
    struct frame_text frame = { 0 };
    line = slice_trim_start(line);
    if (!dump->sites.count || !slice_starts_with(line, "0x") ||
        !slice_take_hex(&line, &frame.address))
        return;
    frame.name = slice_take_word(&line);
    frame_take_offset(&frame.name, "+", &frame.offset);
    frame_read_source(&frame, slice_trim(line));
    vec_push(&dump->frames, frame_text_intern(dump->import->builder, frame));
    vec_last(&dump->sites).frame_count++;
}

static bool read_site_line(struct dump *dump, struct slice line)
{
    struct site site = { 0 };
    if (slice_take_prefix(&line, "#")) {
        read_go_frame(dump, line);
        return true;
    }
    if (slice_take_prefix(&line, "@"))
        return add_site(dump, site, line);
    if (slice_take_prefix(&line, "t")) {
        // Each thread's row follows that for all. Scaled one by one, they would not add up to it.
        bool is_sum = slice_is(slice_take_until(&line, ':'), "*");
        if (!take_figures(&line, &site))
            return false;
        if (is_sum && dump->sites.count) {
            vec_last(&dump->sites).live = site.live;
            vec_last(&dump->sites).allocated = site.allocated;
        }
        return true;
    }
    if (slice_starts_with(line,
                          "f:")) // The age and size of one block, for measuring fragmentation.
        return true;
    return take_figures(&line, &site) && slice_is(slice_take_word(&line), "@") &&
           add_site(dump, site, line);
}

static struct error *read_line(struct dump *dump, struct slice line)
{
    struct import *import = dump->import;
    if (dump->part == IN_MAPPINGS) {
        if (!dump_names_read_mapping(&dump->names, line) && !slice_starts_with(line, "build="))
            import_skip_line(import, "expected a line of /proc/PID/maps");
    } else if (dump->part == IN_SITES) {
        if (slice_is(line, "MAPPED_LIBRARIES:") || slice_starts_with(line, "--- Memory map:"))
            dump->part = IN_MAPPINGS;
        else if (!read_site_line(dump, line))
            import_skip_line(import, "expected 'BLOCKS: BYTES [BLOCKS: BYTES]' or '@ ADDRESS...'");
    } else if (read_jemalloc_heading(dump, line) || read_gperftools_heading(dump, line)) {
        dump->part = IN_SITES;
    } else if (slice_is(line, "--- symbol")) {
        dump->part = IN_SYMBOLS;
    } else if (dump->part == IN_TITLE) {
        import_skip_title(import);
    } else if (slice_is(line, "--- profile")) {
        return error_new(ERROR_BAD_INPUT,
                         "this is the output of 'pprof --raw', which has one figure "
                         "and no unit; use the profile that it was made from");
    } else if (!slice_starts_with(line, "---") && !slice_starts_with(line, "binary=") &&
               !dump_names_read_symbol(&dump->names, line)) {
        import_skip_line(import, "expected 'ADDRESS NAME'");
    }
    return NULL;
}

/** Samples are a Poisson process over bytes, so a block is taken with probability 1 -
 * e^(-size/period). */
static double scale_of(const struct dump *dump, struct blocks blocks)
{
    if (dump->period_bytes <= 1 || !blocks.count || !blocks.bytes)
        return 1;
    return -1 / expm1(-(double)blocks.bytes / (double)blocks.count / (double)dump->period_bytes);
}

/** Fractions are carried to the next site, so that the total is the one that pprof prints. */
static int64_t scaled(int64_t figure, double scale, double *carry)
{
    if (scale == 1)
        return figure;
    double exact = MIN((double)figure * scale + *carry, (double)PROFILE_MAX_VALUE);
    *carry = exact - floor(exact);
    return (int64_t)exact;
}

static struct error *add_samples(struct dump *dump)
{
    struct builder *builder = dump->import->builder;
    bool has_allocated = false; // jemalloc counts them only with prof_accum.
    vec_each (site, &dump->sites)
        has_allocated |= site->allocated.count > 0;
    struct heap_metrics metrics =
        heap_metrics_declare(builder, has_allocated ? dump->figures : 1U << HEAP_LEAK_BYTES,
                             dump->period_bytes > 1 ? BASIS_SCALED : BASIS_EXACT);
    double carries[HEAP_METRIC_COUNT] = { 0 };
    vec_each (site, &dump->sites) {
        double scale = scale_of(dump, site->allocated);
        int64_t figures[HEAP_METRIC_COUNT] = { 0 };
        figures[HEAP_ALLOC_BYTES] =
            scaled(site->allocated.bytes, scale, &carries[HEAP_ALLOC_BYTES]);
        figures[HEAP_ALLOC_COUNT] =
            scaled(site->allocated.count, scale, &carries[HEAP_ALLOC_COUNT]);
        figures[HEAP_LEAK_BYTES] =
            scaled(site->live.bytes, scale_of(dump, site->live), &carries[HEAP_LEAK_BYTES]);
        TRY(import_check_depth(dump->import, MAX(site->address_count, site->frame_count)));
        stack_id stack = 0;
        for (size_t i = site->frame_count; i--;)
            stack = builder_stack(builder, stack, dump->frames.at[site->first_frame + i]);
        if (!stack && site->address_count)
            stack = dump_names_stack(&dump->names, dump->addresses.at + site->first_address,
                                     site->address_count);
        heap_add_site(builder, &metrics, stack, figures);
    }
    return NULL;
}

static struct error *dump_read(struct import *import)
{
    AUTO(dump_deinit) struct dump dump = { import,
                                           .figures = HEAP_ALLOCATIONS | 1U << HEAP_LEAK_BYTES,
                                           .names.import = import };
    for (struct slice line; import_line(import, &line);)
        TRY(read_line(&dump, slice_trim_start(line)));
    if (dump.part == IN_SYMBOLS)
        import_cut_short(import);
    TRY(add_samples(&dump));
    heap_drop_allocator_frames(import->builder);
    if (dump.frames.count)
        functions_adopt_files(import->builder->profile);
    else
        dump_names_finish(&dump.names);
    return NULL;
}

const struct importer jemalloc_importer = {
    .name = "jemalloc",
    .summary = "a heap dump of jemalloc's profiler",
    .sniff = jemalloc_sniff,
    .read = dump_read,
    .needs_programs = true,
};

const struct importer gperftools_importer = {
    .name = "gperftools",
    .summary = "the heap text of gperftools' tcmalloc, or of Go",
    .sniff = gperftools_sniff,
    .read = dump_read,
    .needs_programs = true,
};
