#include "import/heap/heap.h"

#include "fireside/profile/names.h"
#include "import/text.h"

struct heap_metrics heap_metrics_declare(struct builder *builder, unsigned figures,
                                         enum metric_basis basis)
{
    struct heap_metrics metrics;
    for (enum heap_metric figure = 0; figure < HEAP_METRIC_COUNT; figure++)
        metrics.of[figure] =
            figures & 1U << figure ? builder_heap_metric(builder, figure, basis) : METRIC_NONE;
    return metrics;
}

void heap_add_site(struct builder *builder, const struct heap_metrics *metrics, stack_id stack,
                   const int64_t figures[HEAP_METRIC_COUNT])
{
    uint32_t row = UINT32_MAX;
    for (enum heap_metric figure = 0; figure < HEAP_METRIC_COUNT; figure++) {
        if (metrics->of[figure] == METRIC_NONE || !figures[figure])
            continue;
        if (row == UINT32_MAX)
            row = builder_sample(builder, (struct sample_row){ .stack = stack });
        builder->profile->samples.weight[metrics->of[figure]][row] = figures[figure];
    }
}

/** An allocator that is linked into the program is known by its entry points. */
static bool is_allocator(const struct profile *profile, function_id function)
{
    const char *path =
        profile_text(profile, profile->modules.path[profile->functions.module[function]]);
    struct slice file = slice_of(path_basename(path));
    struct slice name = profile_slice(profile, profile->functions.name[function]);
    if (slice_starts_with(file, "libjemalloc") || slice_starts_with(file, "libtcmalloc") ||
        slice_starts_with(name, "tcmalloc::"))
        return true;
    name = name_without_parameters(name);
    if (slice_is(name, "operator new") || slice_is(name, "operator new[]"))
        return true;
    slice_take_prefix(&name, "_rjem_");
    if ((slice_take_prefix(&name, "je_") || slice_take_prefix(&name, "tc_")) &&
        text_is_one_of(name, "new newarray new_nothrow newarray_nothrow"))
        return true;
    return text_is_one_of(name,
                          "malloc calloc realloc memalign posix_memalign aligned_alloc valloc "
                          "pvalloc mallocx rallocx xallocx malloc_default");
}

void heap_drop_allocator_frames(struct builder *builder)
{
    struct profile *profile = builder->profile;
    AUTO(free) bool *allocates = NEW_ARRAY(bool, profile->functions.count);
    for (function_id function = 1; function < profile->functions.count; function++)
        allocates[function] = is_allocator(profile, function);
    AUTO(free) stack_id *kept = NEW_ARRAY(stack_id, profile->stacks.count);
    for (stack_id stack = 1; stack < profile->stacks.count; stack++) {
        stack_id parent = profile->stacks.parent[stack];
        frame_id frame = profile->stacks.frame[stack];
        // An inlined method may well be called realloc. A stack keeps at least its root.
        bool is_entry =
            parent && allocates[profile->frames.function[frame]] && !profile->frames.inlined[frame];
        kept[stack] = is_entry || kept[parent] != parent ? kept[parent] : stack;
    }
    for (uint32_t row = 0; row < profile->samples.count; row++)
        profile->samples.stack[row] = kept[profile->samples.stack[row]];
}

frame_id valgrind_frame(struct builder *builder, struct slice text)
{
    struct frame_text frame = { 0 };
    if (!slice_take_hex(&text, &frame.address) || !slice_take_prefix(&text, ": "))
        return 0;
    struct slice place;
    if (frame_take_brackets(&text, &place) && text.length) {
        // Rust's dhat crate adds a column: "src/main.rs:12:5".
        struct slice without_column = place, file;
        uint64_t number;
        if (frame_take_offset(&without_column, ":", &number) &&
            (file = without_column, frame_take_offset(&file, ":", &number)))
            place = without_column;
        if (slice_take_prefix(&place, "in "))
            frame.module = place;
        else
            frame_read_source(&frame, place);
    } else if (!text.length) {
        text = SLICE("(below main)");
    }
    frame.name = slice_is(text, "???") ? SLICE("") : text;
    return frame_text_intern(builder, frame);
}
