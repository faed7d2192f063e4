#include "analysis/diff/caveats.h"

#include "analysis/diff/measures.h"
#include "analysis/diff/ranges.h"
#include "fireside/base/sink.h"
#include "fireside/profile/header.h"

enum { ENOUGH_RUNS = 5, LONGEST_QUOTE = 100 };

static char *host_of(const struct profile *profile)
{
    return mem_strdup(header_text(profile, "host"));
}

/** Two of the runs' texts that differ, to free; or two nulls. A run that has none agrees with all.
 */
static void find_difference(struct profile *const *runs, size_t count,
                            char *(*text_of)(const struct profile *), char *found[2])
{
    found[0] = found[1] = NULL;
    for (size_t run = 0; run < count && !found[1]; run++) {
        AUTO(free) char *text = text_of(runs[run]);
        if (*text && (!found[0] || strcmp(text, found[0]) != 0))
            found[found[0] != NULL] = TAKE(text);
    }
    if (!found[1])
        free(TAKE(found[0]));
}

static bool say_difference(struct profile *const *runs, size_t count,
                           char *(*text_of)(const struct profile *), const char *before,
                           const char *after, string_list *caveats)
{
    char *found[2];
    find_difference(runs, count, text_of, found);
    bool differs = found[0];
    struct sink text = { 0 };
    for (int i = 0; differs && i < 2; i++) {
        struct slice quote = utf8_trim_cut(slice_head(slice_of(found[i]), LONGEST_QUOTE));
        sink_printf(&text, "%s '%.*s%s'", i ? " and" : before, SLICE_ARGS(quote),
                    quote.length < strlen(found[i]) ? "…" : "");
        free(found[i]);
    }
    if (differs) {
        sink_printf(&text, "%s.", after);
        vec_push(caveats, sink_take_string(&text));
    }
    return differs;
}

static void say_differences(const struct design *design, struct profile *const *runs,
                            string_list *caveats)
{
    size_t base = design->runs[SIDE_BASE], count = design_run_count(design);
    static const char mixed[] = ", so their spread is not noise";
    bool is_mixed = say_difference(runs, base, header_command_line,
                                   "The base's runs are of different commands,", mixed, caveats);
    is_mixed |= say_difference(runs + base, count - base, header_command_line,
                               "The new runs are of different commands,", mixed, caveats);
    if (!is_mixed && !design->is_paired) // Two commands are what `compare` is given.
        say_difference(runs, count, header_command_line, "The sides ran different commands:", "",
                       caveats);
    say_difference(runs, count, host_of, "The runs are from different hosts,",
                   ", so a change may be the machine's and not the code's", caveats);
}

static void say_count(size_t count, const char *one, const char *many, string_list *caveats)
{
    if (count)
        vec_push(caveats, mem_format("%zu of the runs %s.", count, count == 1 ? one : many ?: one));
}

static bool is_empty(const struct profile *profile)
{
    for (metric_id metric = 0; metric < profile->metric_count; metric++)
        if (profile_metric_total(profile, metric))
            return false;
    return true;
}

void caveats_of_runs(const struct design *design, struct profile *const *runs, string_list *caveats)
{
    size_t fewest = MIN(design->runs[SIDE_BASE], design->runs[SIDE_NEW]);
    if (design_is_repeated(design) && fewest < ENOUGH_RUNS && design->noise != NOISE_EXACT)
        vec_push(caveats,
                 mem_format("With %zu base and %zu new runs there are too few to know the noise "
                            "well, so only a large change can be found. Use %d or more a side.",
                            design->runs[SIDE_BASE], design->runs[SIDE_NEW], ENOUGH_RUNS));
    say_differences(design, runs, caveats);
    caveats_of_ranges(design, runs, caveats);

    size_t empty = 0, estimated = 0, lossy = 0, failed = 0, unended = 0, dropping = 0;
    for (struct profile *const *run = runs; run < runs + design_run_count(design); run++) {
        empty += is_empty(*run);
        estimated += header_flag(*run, "estimated");
        lossy += header_integer(*run, "lost_samples") > 0;
        failed += header_integer(*run, "exit_status") && !header_integer(*run, "signal");
        unended += *header_text(*run, "engine") && !profile_elapsed_ns(*run);
        dropping += header_integer(*run, "dropped_in_regions_ns") > 0;
    }
    say_count(empty, "has no samples", "have no samples", caveats);
    say_count(lossy, "lost samples", NULL, caveats);
    say_count(failed, "ended with a failure status", NULL, caveats);
    say_count(
        unended,
        "did not follow a command from its start to its own end, so elapsed time is not judged",
        NULL, caveats);
    say_count(dropping,
              "dropped the work of other threads during a region, because of --only-regions", NULL,
              caveats);
    if (estimated)
        vec_push(caveats, mem_strdup("Stacks are estimated from a call graph; each function's own "
                                     "cost is as recorded."));
}
