#include "support/unit.h"

#include "fireside/base/sink.h"
#include "fireside/profile/builder.h"

struct profile *profile_of_text(const char *folded)
{
    AUTO(builder_destroy) struct builder *builder = builder_create();
    metric_id metric = builder_metric(builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED);
    for (struct slice rest = slice_of(folded); rest.length;) {
        struct slice line = slice_take_until(&rest, '\n');
        const char *space = slice_find_last(line, " ");
        struct sample_row row = { 0 };
        for (struct slice names = slice_between(line.at, space); names.length;)
            row.stack = builder_stack(builder, row.stack,
                                      builder_plain_frame(builder, slice_take_until(&names, ';')));
        builder_weighted_sample(builder, row, metric, strtoll(space, NULL, 10));
    }
    struct profile *profile = NULL;
    assert_ok(builder_finish(builder, &profile));
    return profile;
}

struct line {
    char *stack;
    int64_t weight;
};

static int by_stack(const void *a, const void *b)
{
    return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

static char *stack_text(const struct profile *profile, stack_id stack)
{
    AUTO(vec_deinit) VEC(function_id) path = { 0 };
    for (; stack; stack = profile->stacks.parent[stack])
        vec_push(&path, profile->frames.function[profile->stacks.frame[stack]]);
    struct sink text = { 0 };
    while (path.count) {
        sink_text(&text, profile_function_name(profile, vec_pop(&path)));
        sink_text(&text, path.count ? ";" : "");
    }
    return sink_take_string(&text);
}

char *text_of_profile(const struct profile *profile, metric_id metric)
{
    AUTO(vec_deinit) VEC(struct line) lines = { 0 };
    for (uint32_t i = 0; i < profile->samples.count; i++)
        vec_push(&lines, (struct line){ stack_text(profile, profile->samples.stack[i]),
                                        profile->samples.weight[metric][i] });
    vec_sort(&lines, by_stack);
    struct sink text = { 0 };
    for (size_t i = 0; i < lines.count; i++) {
        if (i + 1 < lines.count && by_stack(&lines.at[i], &lines.at[i + 1]) == 0)
            lines.at[i + 1].weight += lines.at[i].weight;
        else if (lines.at[i].weight)
            sink_printf(&text, "%s %lld\n", lines.at[i].stack, (long long)lines.at[i].weight);
        free(lines.at[i].stack);
    }
    return sink_take_string(&text);
}
