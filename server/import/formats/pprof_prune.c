#include "import/formats/pprof_prune.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <stdlib.h>

#include "fireside/profile/header.h"

enum {
    MAX_STEPS = 100000
}; // For one name. RE2, for which the patterns are written, needs no limit.

DEFINE_AUTO(pcre2_code, pcre2_code_free)
DEFINE_AUTO(pcre2_match_data, pcre2_match_data_free)
DEFINE_AUTO(pcre2_match_context, pcre2_match_context_free)

static pcre2_code *compile(struct slice pattern)
{
    return pcre2_compile((PCRE2_SPTR)pattern.at, pattern.length, PCRE2_ANCHORED | PCRE2_ENDANCHORED,
                         &(int){ 0 }, &(PCRE2_SIZE){ 0 }, NULL);
}

/** The patterns are for names without their parameters. */
static struct slice without_parameters(struct slice name)
{
    slice_take_prefix(&name, ".");
    for (struct slice rest = name; rest.length;) {
        if (slice_take_prefix(&rest, "(anonymous namespace)") ||
            slice_take_prefix(&rest, "operator()"))
            continue;
        if (*rest.at == '(')
            return slice_between(name.at, rest.at);
        rest = slice_skip(rest, 1);
    }
    return name;
}

/** By function, to free. Null if a pattern is not valid. */
static bool *find_dropped(const struct profile *profile, struct slice drop, struct slice keep)
{
    AUTO(pcre2_code_free) pcre2_code *dropped = compile(drop);
    AUTO(pcre2_code_free) pcre2_code *kept = compile(keep.length ? keep : SLICE("(*FAIL)"));
    AUTO(pcre2_match_data_free) pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    AUTO(pcre2_match_context_free) pcre2_match_context *limits = pcre2_match_context_create(NULL);
    if (!dropped || !kept || !match || !limits)
        return NULL;
    pcre2_set_match_limit(limits, MAX_STEPS);
    bool *is_dropped = NEW_ARRAY(bool, profile->functions.count);
    for (function_id function = 1; function < profile->functions.count; function++) {
        struct slice name =
            without_parameters(profile_slice(profile, profile->functions.name[function]));
        int found = pcre2_match(dropped, (PCRE2_SPTR)name.at, name.length, 0, 0, match, limits);
        int spared = found < 0
                         ? PCRE2_ERROR_NOMATCH
                         : pcre2_match(kept, (PCRE2_SPTR)name.at, name.length, 0, 0, match, limits);
        if (MIN(found, spared) < PCRE2_ERROR_NOMATCH) {
            free(is_dropped);
            return NULL;
        }
        is_dropped[function] = found >= 0 && spared < 0;
    }
    return is_dropped;
}

void pprof_prune(struct profile *profile, struct slice drop, struct slice keep)
{
    if (!drop.length)
        return;
    AUTO(free) bool *is_dropped = find_dropped(profile, drop, keep);
    if (!is_dropped) {
        header_warn(profile,
                    "the file's pattern of frames to drop cannot be used, so all are kept");
        return;
    }
    // Matches at the root stay, so that no stack is left empty.
    const struct stack_table *stacks = &profile->stacks;
    AUTO(free) stack_id *pruned = NEW_ARRAY(stack_id, stacks->count);
    AUTO(free) bool *has_other = NEW_ARRAY(bool, stacks->count);
    for (stack_id stack = 1; stack < stacks->count; stack++) {
        stack_id parent = stacks->parent[stack];
        bool matches = is_dropped[profile->frames.function[stacks->frame[stack]]];
        has_other[stack] = has_other[parent] || !matches;
        pruned[stack] =
            pruned[parent] != parent || (matches && has_other[parent]) ? pruned[parent] : stack;
    }
    for (uint32_t row = 0; row < profile->samples.count; row++)
        profile->samples.stack[row] = pruned[profile->samples.stack[row]];
}
