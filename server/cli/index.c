// The child in which a server imports a profile; store/importing.h describes what they exchange.
#include "fireside/profile/index.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/load.h"
#include "fireside/base/units.h"
#include "fireside/profile/header.h"
#include "fireside/profile/writer.h"
#include "store/importing.h"
#include "store/summary.h"

static const int64_t REPORT_EVERY_NS = 100 * NS_PER_MS;

static void report_progress(void *context, uint64_t done, uint64_t size)
{
    int64_t *next_ns = context, now_ns = clock_now_ns();
    if (now_ns < *next_ns)
        return;
    *next_ns = now_ns + REPORT_EVERY_NS;
    fprintf(stderr, REPORT_PROGRESS "%" PRIu64 " %" PRIu64 "\n", done, size);
}

static struct error *report_summary(const struct profile *profile)
{
    AUTO(json_decref) json_t *summary = NULL;
    TRY(summary_of_profile(profile, &summary));
    AUTO(sink_deinit) struct sink reports = sink_to_fd(STDERR_FILENO);
    sink_text(&reports, REPORT_SUMMARY);
    sink_json(&reports, summary, false);
    sink_char(&reports, '\n');
    return sink_flush(&reports);
}

static struct error *make_index(const struct arguments *arguments)
{
    struct import_options options;
    int64_t max_memory, next_report_ns = 0;
    TRY(load_options(arguments, &options, &max_memory));
    memory_set_budget((uint64_t)max_memory, IMPORT_EXIT_BASE + ERROR_LIMIT);
    options.is_stored = arguments_has(arguments, "stored");
    options.progress = report_progress;
    options.progress_context = &next_report_ns;
    // If the server died before it could be followed, this raises SIGPIPE.
    report_progress(&next_report_ns, 0, 0);

    AUTO(profile_release) struct profile *profile = NULL;
    TRY(import_fd(STDIN_FILENO, &options, &profile));
    AUTO(sink_deinit) struct sink index = sink_to_fd(STDOUT_FILENO);
    TRY(index_write(profile, &index));
    TRY(sink_flush(&index));
    return report_summary(profile);
}

static struct error *run_index(const struct arguments *arguments, int *status)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "fireside index");
    signal(SIGXFSZ, SIG_IGN);
    struct error *error = make_index(arguments);
    if (error)
        *status = IMPORT_EXIT_BASE + (int)error->kind;
    return error;
}

static const struct flag index_flags[] = {
    { "stored", 0, NULL,
      "the input was once accepted, so read it even if it would now be refused" },
    { 0 },
};

const struct command index_command = {
    .name = "index",
    .operands = "",
    .description = "Imports standard input and writes its index. Servers run it; people need not.",
    .examples = "fireside index <cpu.folded >cpu.index\n",
    .flags = { index_flags, import_flags },
    .run = run_index,
};
