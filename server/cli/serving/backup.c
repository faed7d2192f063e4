// fireside backup: a consistent copy of a store that is in use.
#include <signal.h>
#include <stdio.h>

#include "cli/serving/serving.h"
#include "cli/terminal.h"
#include "fireside/base/units.h"
#include "store/maintenance.h"

static const struct flag backup_flags[] = {
    { "output", 'o', "DIR", "another way to name the destination" },
    { 0 },
};

static void show_progress(size_t done, size_t count)
{
    terminal_progress("backing up file %zu of %zu", done + 1, count);
}

static void show_problem(const char *sentence)
{
    terminal_say("not copied: %s", sentence);
}

static struct error *run_backup(const struct arguments *arguments,
                                __attribute__((unused)) int *status)
{
    if (arguments->operands.count + arguments_has(arguments, "output") != 1)
        return error_new(ERROR_USAGE, "backup takes one destination, as in "
                                      "'fireside backup --dir STORE DESTINATION'");
    const char *destination = arguments_text(arguments, "output", arguments->operands.at[0]);
    TRY(serving_require_one_store(arguments));
    AUTO(store_location_deinit) struct store_location location = { 0 };
    TRY(serving_store_location(arguments, &location));
    signal(SIGXFSZ, SIG_IGN);
    struct maintenance_counts counts = { 0 };
    TRY(store_back_up(&location, destination,
                      (struct maintenance_watcher){ show_progress, show_problem }, &counts));
    terminal_progress_end();
    if (counts.damaged_files)
        return error_new(ERROR_SYSTEM,
                         "the backup has all but %s of %s files; see 'fireside check'",
                         format_count(counts.damaged_files).text, format_count(counts.files).text);
    AUTO(free) char *contents = maintenance_describe_contents(&counts);
    printf("Backed up %s; %s of %s files needed copying.\n", contents,
           format_count(counts.copied_files).text, format_count(counts.files).text);
    return NULL;
}

const struct command backup_command = {
    .name = "backup",
    .summary = "copy a store of profiles, even while it is served",
    .operands = "DESTINATION",
    .description =
        "Makes the destination a store of its own, as this one was at one moment, with every link, "
        "label and note. To restore it, serve it with --dir, or copy it to a database and a bucket "
        "with 'fireside migrate'.\n\n"
        "The destination must be new, empty or an earlier backup. An earlier one is brought up to "
        "date: it gains the files that it lacks, and loses the profiles that were deleted.",
    .examples = "fireside backup /mnt/backups/fireside\n"
                "fireside backup --dir /var/lib/fireside /mnt/backups/fireside-monday\n",
    .flags = { store_flags, shared_store_flags, backup_flags },
    .run = run_backup,
};
