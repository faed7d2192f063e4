// A question put to a profile: which metric, which samples, and how their stacks are reshaped. The
// command line's flags and the page's parameters both become one through query_set.
#pragma once

#include "fireside/base/error.h"
#include "fireside/base/vec.h"

enum transform_kind {
    TRANSFORM_FOCUS,            // Keep the samples that pass through it, and make it the root.
    TRANSFORM_MERGE,            // Remove its frames; its own cost goes to its callers.
    TRANSFORM_DROP,             // Remove the samples that pass through it.
    TRANSFORM_COLLAPSE,         // Remove what it calls; that cost becomes its own.
    TRANSFORM_COLLAPSE_LIBRARY, // Each run of a module's frames becomes one frame.
    TRANSFORM_HIDE_FILE,        // Merge the functions of the files or modules that match.
    TRANSFORM_ONLY_FILE,        // Merge all others.
    TRANSFORM_FOLD_RECURSION,   // A call back into it, or with no target into anything, rejoins it.
    TRANSFORM_HIDE_INLINED,     // Merge every inlined frame into its caller.
    TRANSFORM_HIDE_IDLE,        // Remove the samples that wait.
    TRANSFORM_ONLY_MY_CODE,     // Merge all that is not the user's own code (classify.h).
    TRANSFORM_SHOW_INTERPRETER, // Leave Python's interpreter as it is; by default it is folded
                                // away.
    TRANSFORM_KIND_COUNT,
};

/** "focus", "collapse-library" and so on. */
extern const char *const transform_names[TRANSFORM_KIND_COUNT];

struct transform {
    enum transform_kind kind;
    char *target; // A function reference (see subject.h), a module, a path's pattern, or "".
};

enum thread_state { STATE_ANY, STATE_RUNNING, STATE_WAITING };

/** A zeroed query asks for everything, in the default metric. */
struct query {
    char *metric;
    string_list threads; // Each a thread's or a process's name or id, or "#ROW". Any may match.
    bool has_range;
    int64_t range_start_ns, range_end_ns; // Samples that start at or after one, before the other.
    char *region;
    enum thread_state state;
    VEC(struct transform) transforms; // Applied in order.
    bool lenient_names; // A function that has no exact match is tried as a regular expression.
};

void query_deinit(struct query *query);
DEFINE_AUTO_IN_PLACE(struct query, query_deinit)

/** Whether query_set knows the key. */
bool query_has_key(const char *key);
/**
 * metric=NAME, thread=WHO (repeatable), range=START:END (durations; either may be left out),
 * region=NAME, state=running|waiting, and t=KIND[:TARGET] (repeatable).
 */
MUST_USE struct error *query_set(struct query *query, const char *key, const char *value);
void query_add_transform(struct query *query, enum transform_kind kind, const char *target);
/** Whether it asks for no change to any sample or stack. */
bool query_is_plain(const struct query *query);
/** Whether it may leave samples out before the tree is reshaped. */
bool query_filters_samples(const struct query *query);
bool query_hides_idle(const struct query *query);
bool query_shows_interpreter(const struct query *query);
/** A string that equal queries share. The caller frees it. */
ALLOCATES char *query_key(const struct query *query);
