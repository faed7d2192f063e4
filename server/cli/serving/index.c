// The child in which a server imports a profile; store/importing.h describes what they exchange.
#include "fireside/profile/index.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/load.h"
#include "fireside/base/units.h"
#include "fireside/profile/header.h"
#include "fireside/profile/writer.h"
#include "fireside/symbolize.h"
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

static struct error *report_summary(json_t *summary)
{
    AUTO(sink_deinit) struct sink reports = sink_to_fd(STDERR_FILENO);
    sink_text(&reports, REPORT_SUMMARY);
    sink_json(&reports, summary, false);
    sink_char(&reports, '\n');
    return sink_flush(&reports);
}

static struct error *write_index(const struct profile *profile)
{
    AUTO(sink_deinit) struct sink index = sink_to_fd(STDOUT_FILENO);
    AUTO(json_decref) json_t *summary = NULL;
    TRY(index_write(profile, &index));
    TRY(sink_flush(&index));
    TRY(summary_of_profile(profile, &summary));
    return report_summary(summary);
}

/**
 * libelf and libdw allocate without asking the budget, and a compressed section may be of any size.
 * This limit also counts pages that are never touched, so it is set well above the budget.
 */
static void limit_libraries(int64_t max_memory)
{
    rlim_t bytes = 2 * (rlim_t)max_memory + (16 << 20);
    if (max_memory)
        setrlimit(RLIMIT_DATA, &(struct rlimit){ bytes, bytes });
}

static struct error *check_symbols(void)
{
    AUTO(symbol_file_identity_deinit) struct symbol_file_identity file = { 0 };
    TRY(error_wrap(symbol_file_check("/proc/self/fd/0", &file), "not a usable debug file"));
    json_t *keys = json_array();
    vec_each (key, &file.keys)
        json_array_append_new(keys, json_string(*key));
    AUTO(json_decref) json_t *summary =
        json_pack("{ss so ss}", "build_id", file.build_id, "keys", keys, "shared_key",
                  file.shared_keys.count ? file.shared_keys.at[0] : "");
    return report_summary(summary);
}

static struct error *name_index(const struct arguments *arguments)
{
    int64_t file_count = 0;
    AUTO(profile_release) struct profile *profile = NULL;
    TRY(arguments_integer(arguments, "symbol-files", 0, INT32_MAX, &file_count));
    TRY(index_reopen(STDIN_FILENO, &profile));
    AUTO(string_list_deinit) string_list paths = { 0 };
    for (int64_t i = 0; i < file_count; i++)
        vec_push(&paths, mem_format("/proc/self/fd/%" PRId64, IMPORT_FIRST_FILE + i));
    AUTO(symbolize_result_deinit) struct symbolize_result result = { 0 };
    if (file_count)
        TRY(profile_symbolize(profile, &(struct symbolize_options){ paths, .is_confined = true },
                              &result));
    struct profile *named = result.profile ?: profile;
    if (arguments_has(arguments, "warn"))
        header_warn(named, "%s", arguments_text(arguments, "warn", ""));
    vec_each (problem, &result.problems)
        header_warn(named, "%s", *problem);
    return write_index(named);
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

    bool names = arguments_has(arguments, "symbol-files") || arguments_has(arguments, "warn");
    if (names || arguments_has(arguments, "check-symbols")) {
        limit_libraries(max_memory);
        return names ? name_index(arguments) : check_symbols();
    }
    AUTO(profile_release) struct profile *profile = NULL;
    TRY(import_fd(STDIN_FILENO, &options, &profile));
    return write_index(profile);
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
    { "check-symbols", 0, NULL, "the input is a debug file; report its build id" },
    { "symbol-files", 0, "N", "the input is an index; name it from the files at N descriptors" },
    { "warn", 0, "TEXT", "the input is an index; add a warning to it" },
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
