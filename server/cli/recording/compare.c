// The compare command: records two commands in turns, then diffs their runs.
#include <stdio.h>
#include <unistd.h>

#include "analysis/diff/detection.h"
#include "cli/diff.h"
#include "cli/load.h"
#include "cli/open.h"
#include "cli/push.h"
#include "cli/query_flags.h"
#include "cli/recording/record.h"
#include "cli/serving/serving.h"
#include "cli/terminal.h"
#include "fireside/base/map.h"
#include "fireside/profile/heap.h"
#include "http/links.h"

enum { DEFAULT_RUNS = 10, DEFAULT_WARM_UPS = 1, MOST_ROUNDS = 1000 };
enum { FIRST_RUNS_TO_DETECT = 6, DEFAULT_DETECT_SECONDS = 300 };
#define DEFAULT_FOLDER "fireside-compare"

static const char *const side_names[SIDE_COUNT] = { "base", "new" };

struct session {
    struct recording_options recording;
    const char *folder, *commands[SIDE_COUNT];
    string_list side_folders;
    int64_t runs, warm_ups, kept, started, began_ns;
    int64_t max_time_ns; // 0 for no limit.
    int64_t most_rounds;
    struct detection detection; // With a change of 0, `runs` is fixed.
};

static void session_deinit(struct session *session)
{
    recording_options_deinit(&session->recording);
    string_list_deinit(&session->side_folders);
    detection_deinit(&session->detection);
}
DEFINE_AUTO_IN_PLACE(struct session, session_deinit)

static bool is_program(struct slice name)
{
    if (slice_find(name, "/"))
        return true;
    for (struct slice folders = slice_of(getenv("PATH") ?: ""); folders.length;) {
        struct slice folder = slice_take_until(&folders, ':');
        AUTO(free) char *path = mem_format("%.*s/%.*s", SLICE_ARGS(folder), SLICE_ARGS(name));
        if (access(path, X_OK) == 0)
            return true;
    }
    return false;
}

/** A command that is only words runs without a shell, whose start-up would be profiled too. */
static void split_command(const char *command, string_list *argv)
{
    struct slice rest = slice_of(command), after_first = rest;
    struct slice first = slice_take_word(&after_first);
    if (strpbrk(command, "|&;<>()$`\\\"'*?[]{}#~!\n") || slice_find(first, "=") ||
        !is_program(first)) {
        const char *const shell[] = { "/bin/sh", "-c", command };
        for (size_t i = 0; i < COUNT_OF(shell); i++)
            vec_push(argv, mem_strdup(shell[i]));
    } else {
        for (struct slice word; (word = slice_take_word(&rest)).length;)
            vec_push(argv, mem_strndup(word.at, word.length));
    }
    vec_push(argv, NULL);
}

/** Every file in a side's folder counts as a run, so there may be no others. */
static struct error *prepare_side(const char *folder)
{
    TRY(record_prepare_folder(folder));
    AUTO(string_list_deinit) string_list others = { 0 };
    error_free(load_list_runs(folder, &others)); // It objects to an empty folder.
    if (others.count)
        return error_new(ERROR_USAGE, "%s is in the way; name another folder with -o", *others.at);
    return NULL;
}

/** The caller frees it. */
static char *with_time_left(const struct session *session, const char *what)
{
    if (session->started < SIDE_COUNT)
        return mem_strdup(what);
    int64_t left = SIDE_COUNT * (session->runs + session->warm_ups) - session->started;
    int64_t each_ns = (clock_now_ns() - session->began_ns) / session->started;
    int64_t left_ns = each_ns * left;
    if (session->max_time_ns)
        left_ns = MIN(left_ns, MAX(session->began_ns + session->max_time_ns - clock_now_ns(), 0));
    return mem_format("%s (about %d s left)", what, (int)(left_ns / NS_PER_SECOND + 1));
}

static struct error *record_side(struct session *session, enum side side, const char *what,
                                 const char *path, struct recording_status *status)
{
    AUTO(string_list_deinit) string_list argv = { 0 };
    split_command(session->commands[side], &argv);
    struct recording_options options = session->recording;
    options.command = argv.at;
    options.detaches_streams = true;
    options.output_name = "EACH-RUN"; // `path` is gone by the time that anyone reads a notice.
    AUTO(free) char *activity = with_time_left(session, what);
    session->started++;
    TRY(record_to_file(&options, path, activity, status));
    if (status->interruption)
        return error_new(ERROR_SYSTEM, "interrupted");
    if (status->exit_status)
        return error_new(ERROR_SYSTEM, "failed with status %d", status->exit_status);
    return NULL;
}

/** Run 0 is a warm-up. A run enters its side's folder only once it has succeeded. */
static struct error *run_once(struct session *session, enum side side, int64_t number)
{
    AUTO(free) char *what =
        number ? mem_format("%s run %d of %d", side_names[side], (int)number, (int)session->runs)
               : mem_format("%s warm-up", side_names[side]);
    AUTO(free) char *current = mem_format("%s/unfinished.json", session->folder);
    unlink(current);
    string_list *labels = &session->recording.labels;
    vec_push(labels, mem_format(ROUND_LABEL "=%d-%04x", (int)number,
                                (uint16_t)hash_u64((uint64_t)session->began_ns)));
    struct recording_status status;
    AUTO(error_free) struct error *failure = record_side(session, side, what, current, &status);
    free(vec_pop(labels));
    if (failure) {
        AUTO(free) char *kept =
            mem_format("; what finished, %d run%s, is kept in %s", (int)session->kept,
                       session->kept == 1 ? "" : "s", session->folder);
        return error_new(failure->kind, "%s, '%s': %s%s", what, session->commands[side],
                         failure->message, session->kept ? kept : "");
    }
    AUTO(free) char *path = record_run_path(session->side_folders.at[side], number);
    if (number ? rename(current, path) != 0 : unlink(current) != 0)
        return error_from_errno("cannot move %s", current);
    session->kept += number > 0;
    if (number)
        detection_add_run(&session->detection, side, status.ran_to_end ? status.elapsed_ns : 0,
                          status.cpu_ns);
    return NULL;
}

static bool has_time_for_round(const struct session *session)
{
    int64_t spent_ns = clock_now_ns() - session->began_ns;
    return !session->max_time_ns || !session->kept ||
           spent_ns + SIDE_COUNT * spent_ns / session->started <= session->max_time_ns;
}

/**
 * Each round runs both sides, so that a slow spell of the machine falls on both alike. Of every two
 * rounds, one starts with each side, in an order left to chance.
 */
static struct error *run_all(struct session *session)
{
    session->began_ns = clock_now_ns();
    int64_t least_rounds = session->runs;
    for (int64_t i = 0; i < SIDE_COUNT * session->warm_ups; i++)
        TRY(run_once(session, (enum side)(i % SIDE_COUNT), 0));
    for (int64_t round = 0; round < session->runs && has_time_for_round(session); round++) {
        uint64_t chance = hash_combine((uint64_t)session->began_ns, (uint64_t)round / 2);
        enum side first = (chance + (uint64_t)round) % 2 ? SIDE_NEW : SIDE_BASE;
        TRY(run_once(session, first, round + 1));
        TRY(run_once(session, first == SIDE_BASE ? SIDE_NEW : SIDE_BASE, round + 1));
        // Only the runs' spread decides when to stop, and never their difference.
        if (session->detection.change > 0 && round + 1 >= least_rounds)
            session->runs =
                MIN((int64_t)detection_runs_needed(&session->detection), session->most_rounds);
    }
    terminal_progress_end();
    return NULL;
}

static struct error *read_plan(const struct arguments *arguments, struct session *session,
                               struct diff_options *options)
{
    struct detection *detection = &session->detection;
    TRY(diff_read_percent(arguments, "detect", &detection->change));
    if (arguments_has(arguments, "detect")) {
        if (detection->change <= 0)
            return error_new(ERROR_USAGE, "--detect takes a change above 0, such as 3%%");
        double *min_effect = &options->request.min_effect;
        if (!arguments_has(arguments, "min-effect"))
            *min_effect = MIN(*min_effect, detection->change / 2);
        if (*min_effect >= detection->change)
            return error_new(
                ERROR_USAGE,
                "--detect must be above --min-effect, under which a change counts as noise");
        session->runs = FIRST_RUNS_TO_DETECT;
        session->max_time_ns = DEFAULT_DETECT_SECONDS * NS_PER_SECOND;
    }
    unsigned times = options->gate.parts & (GATE_ELAPSED | GATE_CPU);
    detection->watches[MEASURE_ELAPSED] = times != GATE_CPU;
    detection->watches[MEASURE_CPU] = times != GATE_ELAPSED;
    bool needs_link = arguments_has(arguments, "open") || arguments_has(arguments, "push");
    session->most_rounds = needs_link ? MAX_RUNS : MOST_ROUNDS;
    TRY(arguments_duration(arguments, "max-time", &session->max_time_ns));
    TRY(arguments_integer(arguments, "runs", 1, MOST_ROUNDS, &session->runs));
    if (detection->change > 0)
        session->runs = MAX(session->runs, FIRST_RUNS_TO_DETECT);
    return arguments_integer(arguments, "warmup", 0, MOST_ROUNDS, &session->warm_ups);
}

/** How the number of runs came about, to free; or null if it is the one that was asked for. */
static char *describe_plan(const struct session *session)
{
    int64_t rounds = session->kept / SIDE_COUNT;
    AUTO(free) char *limit =
        rounds < session->runs
            ? mem_format("--max-time %s", format_duration((double)session->max_time_ns).text)
            : mem_format("the limit of %d runs", (int)session->most_rounds);
    if (session->detection.change > 0)
        return detection_describe(&session->detection, limit);
    return rounds < session->runs ? mem_format("Only %d of the %d runs a side fitted in %s.",
                                               (int)rounds, (int)session->runs, limit)
                                  : NULL;
}

static struct error *run_compare(const struct arguments *arguments, int *status)
{
    char *const *operands = arguments->operands.at;
    if (arguments->operands.count != SIDE_COUNT || !*operands[0] || !*operands[1])
        return error_new(ERROR_USAGE, "compare takes two commands, each in quotes, as in: fireside "
                                      "compare './old input' './new input'");
    AUTO(session_deinit) struct session session = { .folder = arguments_text(arguments, "output",
                                                                             DEFAULT_FOLDER),
                                                    .commands = { operands[0], operands[1] },
                                                    .runs = DEFAULT_RUNS,
                                                    .warm_ups = DEFAULT_WARM_UPS };
    AUTO(diff_options_deinit) struct diff_options options = { 0 };
    TRY(diff_options_read(arguments, &options));
    TRY(recording_options_from(arguments, &session.recording));
    TRY(read_plan(arguments, &session, &options));
    // A gate on allocations must not pass on time, should a heap be out of sight.
    if (session.recording.heap && !options.query.metric)
        TRY(query_set(&options.query, "metric", heap_metric_names[HEAP_ALLOC_BYTES]));
    if (!*session.folder)
        return error_new(ERROR_USAGE, "-o needs the name of a folder");

    string_list *folders = &session.side_folders;
    for (int side = 0; side < SIDE_COUNT; side++) {
        vec_push(folders, mem_format("%s/%s", session.folder, side_names[side]));
        TRY(prepare_side(vec_last(folders)));
        options.view.names[side] = operands[side];
    }
    TRY(run_all(&session));
    options.note = describe_plan(&session);
    options.were_warnings_shown = true;
    terminal_say("the runs are in %s and %s", folders->at[SIDE_BASE], folders->at[SIDE_NEW]);
    return diff_paths(arguments, &options, (const char *const *)folders->at, status);
}

static const struct flag compare_flags[] = {
    { "runs", 0, "N", "how many times to record each command (default: 10)" },
    { "detect", 0, "PERCENT",
      "take as many runs as it needs to find this change in elapsed and CPU time, nine times in "
      "ten; --runs is then the least" },
    { "max-time", 0, "SECONDS",
      "start no round that would end later than this (default: 300 with --detect, else none)" },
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
        "standard output is dropped. The runs are kept, for 'fireside diff' and 'fireside open'; "
        "those of "
        "the comparison before move to a subfolder, .old.\n"
        "If a run fails, the comparison stops there with status 2, and the finished runs stay.",
    .examples = "fireside compare './old big.log' './new big.log'\n"
                "fireside compare --runs 20 --open 'gzip -6 <big' 'gzip -9 <big'\n"
                "fireside compare --detect 3% --max-time 120 main/bench branch/bench\n"
                "fireside compare --format markdown --fail-above 1% main/bench branch/bench",
    .flags = { compare_flags, diff_flags, recording_flags, query_flags, open_flags, server_flags,
               token_flags, import_flags },
    .run = run_compare,
};
