// fireside symbolize: a profile that was recorded without names gets them.
#include "fireside/symbolize.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/load.h"
#include "cli/terminal.h"
#include "codec/output.h"
#include "fireside/profile/header.h"
#include "fireside/profile/writer.h"

static const struct flag symbolize_flags[] = {
    { "symbols", 0, "PATH",
      "an ELF file, a Breakpad .sym file or a folder of them; may be repeated" },
    { "debuginfod", 0, NULL, "also ask the servers in DEBUGINFOD_URLS" },
    { "output", 'o', "FILE", "where to write (default: FILE itself, which is kept as FILE.old)" },
    { "no-source", 0, NULL, "add no source code or assembly" },
    { 0 },
};

static struct error *check_operands(const struct arguments *arguments)
{
    if (!arguments->operands.count)
        return error_new(ERROR_USAGE, "symbolize needs a profile");
    if (arguments->operands.count > 1)
        return error_new(ERROR_USAGE,
                         "symbolize names one profile; if %s has symbols, put --symbols before it",
                         arguments->operands.at[1]);
    const char *input = arguments->operands.at[0];
    struct stat status;
    bool is_file = strcmp(input, "-") != 0 && !strstr(input, "://") &&
                   (stat(input, &status) != 0 || S_ISREG(status.st_mode));
    if (!is_file && !arguments_has(arguments, "output"))
        return error_new(ERROR_USAGE, "%s is not a file that can be replaced; add -o FILE", input);
    return NULL;
}

/** An existing PATH.old stays: it may be all that is left of a perf.data. The caller frees it. */
static char *unused_old_name(const char *path)
{
    char *name = mem_format("%s.old", path);
    struct stat status;
    for (int number = 2; lstat(name, &status) == 0; number++) {
        free(name);
        name = mem_format("%s.%d.old", path, number);
    }
    return name;
}

/**
 * Unless `kept_as` is null, the original is kept under the name that this gets, for the caller to
 * free. The new file is whole on disk before the original gives up its own.
 */
static struct error *write_profile(const struct profile *profile, const char *path, char **kept_as)
{
    AUTO(output_destroy) struct output *output = NULL;
    TRY(output_open(path, &output));
    TRY(profile_write_json(profile, output_sink(output)));
    AUTO(free) char *real = kept_as ? realpath(path, NULL) : NULL;
    const char *old = real ? (*kept_as = unused_old_name(real)) : NULL;
    if (old && rename(real, old) != 0)
        return error_from_errno("cannot keep the original as %s", old);
    struct error *error = output_finish(output);
    if (error && old)
        rename(old, real);
    return error;
}

static void say_named(const string_list *named, const char *path, const char *kept_as)
{
    enum { MAX_LISTED = 5 };
    AUTO(sink_deinit) struct sink line = { 0 };
    for (size_t i = 0; i < MIN(named->count, MAX_LISTED); i++)
        sink_printf(&line, "%s%s", i ? ", " : "", named->at[i]);
    if (named->count > MAX_LISTED)
        sink_printf(&line, " and %zu more", named->count - MAX_LISTED);
    sink_printf(&line, "; wrote %s", strcmp(path, "-") == 0 ? "standard output" : path);
    if (kept_as)
        sink_printf(&line, ", and kept the original as %s", kept_as);
    terminal_say("named %.*s", SLICE_ARGS(sink_contents(&line)));
}

static size_t say_advice(const struct profile *profile, const char *path)
{
    AUTO(string_list_deinit) string_list advice = { 0 };
    profile_naming_advice(profile, path, &advice);
    vec_each (line, &advice)
        terminal_say("%s", *line);
    return advice.count;
}

static struct error *symbolize(const struct arguments *arguments,
                               const struct symbolize_options *options)
{
    const char *input = arguments->operands.at[0],
               *path = arguments_text(arguments, "output", input);
    bool in_place = !arguments_has(arguments, "output");
    AUTO(profile_release) struct profile *profile = NULL;
    TRY(load_profile(arguments, input, &profile));
    AUTO(symbolize_result_deinit) struct symbolize_result result = { 0 };
    terminal_progress("naming %s", input);
    TRY(profile_symbolize(profile, options, &result));
    vec_each (problem, &result.problems)
        terminal_warn("%s", *problem);
    if (!result.profile) {
        if (say_advice(profile, input) || result.problems.count)
            return error_new(ERROR_NOT_FOUND, "found no names for %s, and wrote nothing", input);
        terminal_say("found nothing to add to %s", input);
        return in_place ? NULL : write_profile(profile, path, NULL);
    }
    for (size_t i = json_array_size(json_object_get(profile->header, "warnings"));
         header_warning(result.profile, i); i++)
        terminal_warn("%s", header_warning(result.profile, i));
    AUTO(free) char *kept_as = NULL;
    TRY(write_profile(result.profile, path, in_place ? &kept_as : NULL));
    say_named(&result.named, path, kept_as);
    say_advice(result.profile, path);
    return NULL;
}

static struct error *run_symbolize(const struct arguments *arguments,
                                   __attribute__((unused)) int *status)
{
    TRY(check_operands(arguments));
    struct symbolize_options options = { .debuginfod = arguments_has(arguments, "debuginfod"),
                                         .omits_source = arguments_has(arguments, "no-source") };
    arguments_all(arguments, "symbols", &options.paths);
    struct error *error = symbolize(arguments, &options);
    string_list_deinit(&options.paths);
    return error;
}

const struct command symbolize_command = {
    .name = "symbolize",
    .summary = "add names, lines and source to a profile of stripped code",
    .operands = "FILE",
    .description =
        "Finds each module's debug file by its build id: among those given with --symbols, under "
        "/usr/lib/debug, beside the binary, or with --debuginfod. A file of another build is never "
        "used. It adds what recording would have: names, inlined functions, lines, source and "
        "assembly.\n\n"
        "FILE may also be an import that has addresses and build ids, such as pprof's, samply's or "
        "that of macOS's sample. What is written is always a Fireside profile.",
    .examples = "fireside symbolize fireside.json\n"
                "fireside symbolize fireside.json --symbols build/app.debug\n"
                "fireside symbolize sample.txt --symbols App.sym -o named.json\n",
    .flags = { symbolize_flags, import_flags },
    .run = run_symbolize,
};
