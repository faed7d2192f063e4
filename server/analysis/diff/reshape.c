#include "analysis/diff/reshape.h"

#include "fireside/base/sink.h"
#include "fireside/profile/names.h"

/** A target for a run that lacks the function: a focus then keeps nothing, as it should. */
#define ABSENT "[not in this run]"

void query_for_run(const struct comparison *comparison, const struct query *query,
                   const struct profile *profile, size_t run, struct query *out)
{
    *out = (struct query){
        .metric = mem_strdup(profile_metric_name(profile, comparison->metric.runs[run].metric)),
        .has_range = query->has_range,
        .range_start_ns = query->range_start_ns,
        .range_end_ns = query->range_end_ns,
        .region = query->region ? mem_strdup(query->region) : NULL,
        .state = query->state,
    };
    // A run's default metric goes unnamed, so that it shares a selection with the run's own page.
    if (comparison->metric.runs[run].metric == profile->default_metric)
        free(TAKE(out->metric));
    vec_each (thread, &query->threads)
        vec_push(&out->threads, mem_strdup(*thread));
    if (query_hides_idle(query))
        query_add_transform(out, TRANSFORM_HIDE_IDLE, "");
}

static void add_reference(struct sink *references, const struct subjects *subjects, subject_id id)
{
    AUTO(free) char *reference = subject_reference(subjects, id);
    sink_printf(references, "%s%s", references->length ? "\n" : "", reference);
}

/**
 * Where a compiler split a function, `f` calls `f.part.0`, and the other build may have just `f`.
 * Such a part is merged into its caller, if that is the only way in which it is reached.
 */
static void merge_parts(const struct source *source, uint32_t matched_count, struct query *query)
{
    enum { REACHED_FROM_ITSELF = 1, REACHED_OTHERWISE = 2 };
    const struct subjects *own = &source->selection->subjects;
    AUTO(free) uint8_t *is_seen = NEW_ARRAY(uint8_t, matched_count);
    bool has_clones = false;
    for (subject_id s = 1; s < own->count; s++) {
        has_clones |= is_seen[source->subject_of[s]];
        is_seen[source->subject_of[s]] = true;
    }
    if (!has_clones)
        return;

    const struct call_tree *tree = &source->selection->tree;
    AUTO(free) uint8_t *reached = NEW_ARRAY(uint8_t, own->count);
    for (node_id n = 1; n < tree->count; n++)
        if (tree->function[n] != tree->function[tree->parent[n]])
            reached[tree->function[n]] |=
                source_subject(source, n) == source_subject(source, tree->parent[n])
                    ? REACHED_FROM_ITSELF
                    : REACHED_OTHERWISE;
    AUTO(sink_deinit) struct sink parts = { 0 };
    for (subject_id s = 1; s < own->count; s++)
        if (reached[s] == REACHED_FROM_ITSELF && name_is_fragment(slice_of(own->at[s].name)))
            add_reference(&parts, own, s);
    AUTO(free) char *target = sink_take_string(&parts);
    if (*target)
        query_add_transform(query, TRANSFORM_MERGE, target);
}

/** The caller frees it. */
static char *run_references(const struct source *source, const uint8_t *marks)
{
    const struct subjects *own = &source->selection->subjects;
    struct sink references = { 0 };
    for (subject_id s = 1; s < own->count; s++)
        if (marks[source->subject_of[s]])
            add_reference(&references, own, s);
    sink_text(&references, references.length ? "" : ABSENT);
    return sink_take_string(&references);
}

/** The run's path of a library, in whatever version; or null. */
static const char *run_library(const struct profile *profile, const char *name)
{
    for (module_id m = 1; m < profile->modules.count; m++) {
        const char *path = profile_text(profile, profile->modules.path[m]);
        if (slice_equals(module_stem(path), module_stem(name)))
            return path;
    }
    return NULL;
}

static void translate_library(struct comparison *comparison, const char *name,
                              struct query *queries)
{
    bool found = false;
    for (size_t run = 0; run < comparison->run_count; run++) {
        const char *path = run_library(comparison->sources[run].selection->profile, name);
        if (path)
            query_add_transform(&queries[run], TRANSFORM_COLLAPSE_LIBRARY, path);
        found |= path != NULL;
    }
    if (!found)
        vec_push(&comparison->notices, mem_format("neither side has a module '%s'", name));
}

static void translate(struct comparison *comparison, const struct transform *transform,
                      bool lenient, struct query *queries)
{
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, comparison_subjects(comparison)->count);
    if (*transform->target) {
        AUTO(error_free) struct error *missing =
            matching_resolve(comparison_subjects(comparison), transform->target, lenient, marks);
        if (missing)
            vec_push(&comparison->notices,
                     mem_format("neither side has a%s", strstr(missing->message, " function")));
    }
    for (subject_id s = 1; s < comparison_subjects(comparison)->count; s++)
        marks[s] |=
            comparison->functions[s].renamed_from && marks[comparison->functions[s].renamed_from];
    for (size_t run = 0; run < comparison->run_count; run++) {
        AUTO(free) char *target =
            *transform->target ? run_references(&comparison->sources[run], marks) : NULL;
        query_add_transform(&queries[run], transform->kind, target ? target : "");
    }
}

struct error *comparison_reshape(struct comparison *comparison, const struct query *query)
{
    AUTO(free) struct query *queries = NEW_ARRAY(struct query, comparison->run_count);
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct source *source = &comparison->sources[run];
        query_for_run(comparison, query, source->selection->profile, run, &queries[run]);
        merge_parts(source, comparison_subjects(comparison)->count, &queries[run]);
    }
    vec_each (transform, &query->transforms)
        if (transform->kind == TRANSFORM_COLLAPSE_LIBRARY)
            translate_library(comparison, transform->target, queries);
        else if (transform->kind != TRANSFORM_HIDE_IDLE)
            translate(comparison, transform, query->lenient_names, queries);

    struct error *error = NULL;
    for (size_t run = 0; run < comparison->run_count; run++) {
        struct source *source = &comparison->sources[run];
        struct selection *reshaped = NULL;
        if (!error)
            error = selection_get(source->selection->profile, &queries[run], &reshaped);
        if (reshaped) {
            selection_release((struct selection *)source->selection);
            source->selection = reshaped;
        }
        query_deinit(&queries[run]);
    }
    return error;
}
