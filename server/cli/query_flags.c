#include "cli/query_flags.h"

#include "analysis/amount.h"
#include "cli/terminal.h"

const struct flag query_flags[] = {
    { "metric", 0, "NAME", "the metric to use (default: the profile's own)" },
    { "thread", 0, "WHO", "keep a thread or process, by name or id; may be repeated" },
    { "range", 0, "START:END", "keep a time range, as 1.5:2 (seconds) or 200ms:" },
    { "region", 0, "NAME", "keep the samples inside a marked region" },
    { "state", 0, "running|waiting|any", "keep the samples of threads in that state" },
    { "focus", 0, "FUNCTION",
      "keep the stacks through a function, and make it the root; a FUNCTION is an exact name, "
      "or else a regular expression" },
    { "hide", 0, "FUNCTION", "merge a function into its callers" },
    { "drop", 0, "FUNCTION", "leave out the samples that pass through a function" },
    { "collapse", 0, "FUNCTION", "count all that a function calls as its own cost" },
    { "collapse-library", 0, "MODULE", "show a module's frames as one" },
    { "hide-file", 0, "PATH",
      "merge the functions of matching files or modules into their callers; a PATH is part of a "
      "path, a shell's pattern or a regular expression" },
    { "only-file", 0, "PATH", "merge all other functions into their callers; may be repeated" },
    { "only-my-code", 0, NULL, "merge libraries, system headers and runtimes into their callers" },
    { "fold-recursion", 0, "[=FUNCTION]", "fold recursive calls into the outermost one" },
    { "hide-inlined", 0, NULL, "merge inlined functions into their callers" },
    { "no-idle", 0, NULL, "leave out the samples that wait, unless for a lock, and say how many" },
    { "show-interpreter", 0, NULL, "show the native frames of Python's interpreter too" },
    FLAGS_UNDER("Filters"),
};

/** The transform that a flag stands for, or null. */
static const char *transform_of_flag(const char *name)
{
    if (strcmp(name, "hide") == 0)
        return transform_names[TRANSFORM_MERGE];
    if (strcmp(name, "no-idle") == 0)
        return transform_names[TRANSFORM_HIDE_IDLE];
    return query_has_key(name) ? NULL : name;
}

struct error *query_from_arguments(const struct arguments *arguments, struct query *query)
{
    query->lenient_names = true;
    vec_each (given, &arguments->flags) {
        const struct flag *own = query_flags;
        while (own->name && own != given->flag)
            own++;
        if (!own->name)
            continue;
        const char *kind = transform_of_flag(own->name);
        AUTO(free) char *transform = kind ? mem_format("%s:%s", kind, given->value) : NULL;
        TRY(error_wrap(query_set(query, kind ? "t" : own->name, kind ? transform : given->value),
                       "--%s", own->name));
    }
    return NULL;
}

struct error *select_for_command(const struct profile *profile, const struct query *query,
                                 struct selection **out)
{
    AUTO(selection_release) struct selection *selection = NULL;
    TRY(selection_create(profile, query, &selection));
    if (selection->notices.count)
        return error_new(ERROR_USAGE, "%s", selection->notices.at[0]);
    if (query_hides_idle(query)) {
        double hidden = (double)selection->idle_hidden;
        const char *unit = profile_metric_unit(profile, selection->metric);
        terminal_say("--no-idle hid %s%s of waiting, %s of the profile",
                     amount_format(profile, selection->metric, hidden).text,
                     strcmp(unit, UNIT_SAMPLES) == 0 ? " samples" : "",
                     format_share(hidden, (double)selection->unfiltered_total).text);
    }
    *out = TAKE(selection);
    return NULL;
}
