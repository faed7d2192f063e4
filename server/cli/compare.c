// The compare command: records two commands in turns, then diffs their runs.
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/compare_run.h"
#include "cli/diff.h"
#include "cli/load.h"
#include "cli/open.h"
#include "cli/query_flags.h"
#include "cli/terminal.h"
#include "fireside/base/map.h"

enum { DEFAULT_RUNS = 10, DEFAULT_WARM_UPS = 1, MAX_RUNS = 1000 };
#define DEFAULT_FOLDER "fireside-compare"

static const char *const side_names[SIDE_COUNT] = { "base", "new" };

struct session {
    const struct arguments *arguments;
    const char *folder, *commands[SIDE_COUNT];
    int64_t runs, warm_ups, kept, started, began_ns;
};

static struct error *make_folders(const char *path)
{
    AUTO(free) char *copy = mem_strdup(path);
    for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(copy, 0777); // A failure that matters shows below.
        *slash = '/';
    }
    return mkdir(path, 0777) == 0 || errno == EEXIST ? NULL
                                                     : error_from_errno("cannot create %s", path);
}

static bool is_run_file(const char *path)
{
    struct slice name = slice_of(path_basename(path));
    uint64_t number;
    return slice_take_prefix(&name, "run-") && slice_take_decimal(&name, &number) &&
           slice_is(name, ".json");
}

/** The files of a folder; none if it is missing or empty. */
static void list_files(const char *folder, string_list *files)
{
    if (access(folder, F_OK) == 0)
        error_free(load_list_runs(folder, files));
}

/** Earlier runs must not mix with these, so they move to FOLDER.old, in place of those before. */
static struct error *set_aside(const char *folder)
{
    AUTO(string_list_deinit) string_list earlier = { 0 };
    AUTO(string_list_deinit) string_list oldest = { 0 };
    AUTO(free) char *old = mem_format("%s.old", folder);
    list_files(folder, &earlier);
    vec_each (file, &earlier)
        if (!is_run_file(*file))
            return error_new(ERROR_USAGE, "%s is in the way; name another folder with -o", *file);
    if (!earlier.count)
        return NULL;
    list_files(old, &oldest);
    vec_each (file, &oldest)
        if (is_run_file(*file))
            unlink(*file);
    return rename(folder, old) == 0 ? NULL : error_from_errno("cannot move %s to %s", folder, old);
}

static void show_progress(const struct session *session, const char *what, enum side side)
{
    int64_t left = SIDE_COUNT * (session->runs + session->warm_ups) - session->started;
    double spent_ns = (double)(clock_now_ns() - session->began_ns);
    if (session->started < SIDE_COUNT)
        terminal_progress("%s: %s", what, session->commands[side]);
    else
        terminal_progress("%s, about %.0f s left: %s", what,
                          spent_ns * (double)left / (double)session->started / NS_PER_SECOND + 0.5,
                          session->commands[side]);
}

/** Run 0 is a warm-up. Only a run that succeeded enters its side's folder. */
static struct error *run_once(struct session *session, enum side side, int64_t number)
{
    AUTO(free)
    char *what =
        number ? mem_format("%s run %d of %d", side_names[side], (int)number, (int)session->runs)
               : mem_format("the %s side's warm-up", side_names[side]);
    AUTO(free) char *current = mem_format("%s/unfinished.json", session->folder);
    show_progress(session, what, side);
    session->started++;
    unlink(current);
    AUTO(error_free)
    struct error *failure = compare_record(session->arguments, session->commands[side], current);
    if (failure && session->kept)
        return error_new(failure->kind, "%s, '%s', %s; the %d finished runs are kept in %s", what,
                         session->commands[side], failure->message, (int)session->kept,
                         session->folder);
    if (failure)
        return error_new(failure->kind, "%s, '%s', %s", what, session->commands[side],
                         failure->message);

    AUTO(free)
    char *path = mem_format("%s/%s/run-%02d.json", session->folder, side_names[side], (int)number);
    if (number ? rename(current, path) != 0 : unlink(current) != 0)
        return error_from_errno("cannot move %s", current);
    session->kept += number > 0;
    return NULL;
}

/**
 * Each round runs both sides, so that a slow spell of the machine falls on both alike. Of every two
 * rounds, one starts with each side, in an order left to chance.
 */
static struct error *run_all(struct session *session)
{
    session->began_ns = clock_now_ns();
    for (int64_t i = 0; i < SIDE_COUNT * session->warm_ups; i++)
        TRY(run_once(session, (enum side)(i % SIDE_COUNT), 0));
    for (int64_t round = 0; round < session->runs; round++) {
        uint64_t chance = hash_combine((uint64_t)session->began_ns, (uint64_t)round / 2);
        enum side first = (chance + (uint64_t)round) % 2 ? SIDE_NEW : SIDE_BASE;
        TRY(run_once(session, first, round + 1));
        TRY(run_once(session, first == SIDE_BASE ? SIDE_NEW : SIDE_BASE, round + 1));
    }
    terminal_progress_end();
    return NULL;
}

static struct error *run_compare(const struct arguments *arguments, int *status)
{
    char *const *operands = arguments->operands.at;
    if (arguments->operands.count != SIDE_COUNT || !*operands[0] || !*operands[1])
        return error_new(ERROR_USAGE, "compare takes two commands, each in quotes, as in: fireside "
                                      "compare './old input' './new input'");
    struct session session = { arguments,
                               arguments_text(arguments, "output", DEFAULT_FOLDER),
                               { operands[0], operands[1] },
                               .runs = DEFAULT_RUNS,
                               .warm_ups = DEFAULT_WARM_UPS };
    AUTO(diff_options_deinit) struct diff_options options = { 0 };
    TRY(diff_options_read(arguments, &options));
    TRY(arguments_integer(arguments, "runs", 1, MAX_RUNS, &session.runs));
    TRY(arguments_integer(arguments, "warmup", 0, MAX_RUNS, &session.warm_ups));

    AUTO(string_list_deinit) string_list folders = { 0 };
    for (int side = 0; side < SIDE_COUNT; side++) {
        vec_push(&folders, mem_format("%s/%s", session.folder, side_names[side]));
        TRY(set_aside(vec_last(&folders)));
        TRY(make_folders(vec_last(&folders)));
        options.names[side] = operands[side];
    }
    TRY(run_all(&session));
    terminal_say("the runs are in %s and %s", folders.at[SIDE_BASE], folders.at[SIDE_NEW]);
    return diff_paths(arguments, &options, (const char *const *)folders.at, status);
}

static const struct flag compare_flags[] = {
    { "runs", 0, "N", "how many times to record each command (default: 10)" },
    { "warmup", 0, "N", "how many times to run each first, uncounted (default: 1)" },
    { "output", 'o', "DIR", "keep the runs in DIR/base and DIR/new (default: " DEFAULT_FOLDER ")" },
    { 0 },
};

const struct command compare_command = {
    .name = "compare",
    .summary = "record two commands several times each, and tell what changed",
    .operands = "'COMMAND A' 'COMMAND B'",
    .description =
        "Runs both shell commands after a warm-up, taking turns in a shuffled order, and prints "
        "the diff of their profiles, with A as the base. The commands read nothing, and their "
        "output is dropped. The runs are kept, for 'fireside diff' and 'fireside open'; those of "
        "the comparison before move to DIR/base.old and DIR/new.old.\n"
        "If a run fails, the comparison stops there with status 2, and the finished runs stay.",
    .examples = "fireside compare './old big.log' './new big.log'\n"
                "fireside compare --runs 20 --open 'gzip -6 <big' 'gzip -9 <big'\n"
                "fireside compare --format markdown --fail-above 1% main/bench branch/bench",
    .flags = { compare_flags, diff_flags, compare_record_flags, query_flags, open_flags,
               import_flags },
    .run = run_compare,
};
