// fireside migrate: a local store is copied to PostgreSQL and a bucket.
#include <stdio.h>

#include "cli/serving/serving.h"
#include "cli/terminal.h"
#include "fireside/base/units.h"
#include "store/maintenance.h"

static void show_progress(size_t done, size_t count)
{
    terminal_progress("copying file %zu of %zu", done + 1, count);
}

static void show_problem(const char *sentence)
{
    terminal_say("not copied: %s", sentence);
}

static struct error *run_migrate(const struct arguments *arguments,
                                 __attribute__((unused)) int *status)
{
    AUTO(store_location_deinit) struct store_location location = { 0 };
    TRY(serving_store_location(arguments, &location));
    if (arguments->operands.count || !location.database)
        return error_new(ERROR_USAGE, "name both stores, as in 'fireside migrate --dir DIR "
                                      "--database postgresql://... --bucket s3://...'");
    struct maintenance_counts counts = { 0 };
    struct error *error = store_migrate(
        &location, (struct maintenance_watcher){ show_progress, show_problem }, &counts);
    terminal_progress_end();
    const int64_t *outcomes = counts.outcomes;
    if (error && counts.files)
        return error_wrap(error, "stopped after copying %s profiles; run it again to go on",
                          format_count(outcomes[COPY_DONE]).text);
    TRY(error);
    printf("Copied %s profile%s; %s %s there already.\n", format_count(outcomes[COPY_DONE]).text,
           outcomes[COPY_DONE] == 1 ? "" : "s", format_count(outcomes[COPY_WAS_THERE]).text,
           outcomes[COPY_WAS_THERE] == 1 ? "was" : "were");
    if (counts.services && !counts.windows_left && !counts.damaged_files)
        printf("The shared store has every window of %s service%s.\n",
               format_count(counts.services).text, counts.services == 1 ? "" : "s");
    if (outcomes[COPY_WAS_DELETED])
        terminal_say("deleted from the shared store since an earlier run, and not brought back: %s",
                     format_count(outcomes[COPY_WAS_DELETED]).text);
    if (counts.damaged_files)
        return error_new(ERROR_SYSTEM,
                         "%s of %s files are missing or damaged; see 'fireside check'",
                         format_count(counts.damaged_files).text, format_count(counts.files).text);
    if (counts.windows_left)
        return error_new(ERROR_SYSTEM, "%s windows are only in the local store",
                         format_count(counts.windows_left).text);
    if (outcomes[COPY_CONFLICTS])
        return error_new(ERROR_SYSTEM, "changes to %s profiles must be made again by hand",
                         format_count(outcomes[COPY_CONFLICTS]).text);
    return NULL;
}

const struct command migrate_command = {
    .name = "migrate",
    .summary = "copy a local store to PostgreSQL and S3",
    .operands = "",
    .description =
        "Copies the store in --dir, or a backup, to the database and the bucket, with every link, "
        "label, note and named token, and the trash. The local store stays as it is, and servers "
        "may be running on either.\n\n"
        "Run again, after an interruption or not, it copies only what is new or has changed. It "
        "deletes nothing, and does not bring back what was deleted from the shared store.",
    .examples = "fireside migrate --dir /var/lib/fireside --database "
                "postgresql://fireside@db.example.com/fireside --bucket s3://profiles/fireside\n",
    .flags = { store_flags, shared_store_flags },
    .run = run_migrate,
};
