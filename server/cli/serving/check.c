// fireside check: whether a store is sound.
#include <stdio.h>

#include "cli/serving/serving.h"
#include "cli/terminal.h"
#include "fireside/base/units.h"
#include "store/maintenance.h"

static void show_progress(size_t done, size_t count)
{
    terminal_progress("checking file %zu of %zu", done + 1, count);
}

static void show_problem(const char *sentence)
{
    terminal_say("%s", sentence);
}

static struct error *run_check(const struct arguments *arguments,
                               __attribute__((unused)) int *status)
{
    if (arguments->operands.count >
        (arguments_has(arguments, "dir") || arguments_has(arguments, "database") ? 0 : 1))
        return error_new(ERROR_USAGE, "check takes one store");
    TRY(serving_require_one_store(arguments));
    AUTO(store_location_deinit) struct store_location location = { 0 };
    if (arguments->operands.count)
        location.root = mem_strdup(arguments->operands.at[0]);
    else
        TRY(serving_store_location(arguments, &location));
    struct maintenance_counts counts = { 0 };
    TRY(store_verify(&location, (struct maintenance_watcher){ show_progress, show_problem },
                     &counts));
    terminal_progress_end();
    if (counts.unused.pending)
        terminal_say("files that a server is writing, or will remove when it next cleans up: %s",
                     format_count(counts.unused.pending).text);
    if (counts.unused.orphans)
        terminal_say("files in %s that no profile uses, which do no harm: %s",
                     location.bucket ?: "blobs/", format_count(counts.unused.orphans).text);
    if (counts.damaged_files)
        return error_new(ERROR_SYSTEM, "%s: %s of %s stored files are missing or damaged; %s",
                         location.bucket ?: location.root, format_count(counts.damaged_files).text,
                         format_count(counts.files).text,
                         location.bucket
                             ? "upload the same files again, as from a backup's blobs/"
                             : "copy them from a backup's blobs/, or upload the same files again");
    AUTO(free) char *contents = maintenance_describe_contents(&counts);
    printf("The store is sound: %s.\n", contents);
    return NULL;
}

const struct command check_command = {
    .name = "check",
    .summary = "verify a store of profiles, or a backup",
    .operands = "[DIR]",
    .description =
        "Checks the catalogue, and reads every stored file to compare it with its SHA-256. "
        "It names each profile that is damaged, and then exits with status 2. It changes "
        "nothing, and a server may be running meanwhile.",
    .examples = "fireside check\n"
                "fireside check /mnt/backups/fireside\n",
    .flags = { store_flags, shared_store_flags },
    .run = run_check,
};
