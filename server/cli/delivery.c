#include "cli/delivery.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/load.h"
#include "cli/terminal.h"
#include "codec/output.h"
#include "export/redact.h"
#include "fireside/base/units.h"
#include "fireside/profile/writer.h"
#include "http/links.h"
#include "store/naming.h"
#include "store/summary.h"

const struct flag naming_flags[] = {
    { "name", 0, "NAME", "what to call it; by default the file's name, or a recording's program" },
    { "label", 0, "KEY=VALUE", "a label to find it by; may be repeated" },
    { 0 },
};

/** What became of the files of one path. */
struct receipts {
    string_list ids, links;
};

static void receipts_deinit(struct receipts *receipts)
{
    string_list_deinit(&receipts->ids);
    string_list_deinit(&receipts->links);
}
DEFINE_AUTO_IN_PLACE(struct receipts, receipts_deinit)

void delivery_say_retry(const struct error *error, int64_t pause_ns)
{
    terminal_say("%s; trying again in %s", error->message, format_duration((double)pause_ns).text);
}

static bool show_import(void *path, int64_t done, int64_t size)
{
    if (size)
        terminal_progress("importing %s: %" PRId64 "%% of %s", (const char *)path,
                          100 * done / size, format_bytes((double)size).text);
    return true;
}

static bool show_upload(void *path, int64_t sent, int64_t size)
{
    if (sent < size)
        terminal_progress("uploading %s: %" PRId64 "%% of %s", (const char *)path,
                          100 * sent / size, format_bytes((double)size).text);
    else if (size)
        terminal_progress("the server is importing %s", (const char *)path);
    return true;
}

/** Null where the path says nothing of the profile, which is then named after its program. */
static char *name_of_file(const char *path, bool is_run)
{
    const char *name = path_basename(path);
    if (strcmp(path, "-") == 0 || slice_starts_with(slice_of(path), "/dev/") ||
        (!is_run && slice_starts_with(slice_of(name), "fireside.json")))
        return NULL;
    // Runs are numbered, so their folder is part of the name.
    const char *start = name;
    while (is_run && start > path && start[-1] == '/')
        start--;
    const char *folder_end = start;
    while (is_run && start > path && start[-1] != '/')
        start--;
    AUTO(free) char *whole = mem_format("%.*s%s%s", (int)(folder_end - start), start,
                                        start < folder_end ? "/" : "", name);
    return utf8_mend(slice_head(slice_of(whole), MAX_NAME_BYTES / 2));
}

static struct error *open_redacted(const struct arguments *arguments, const char *path, int *fd)
{
    AUTO(profile_release) struct profile *profile = NULL;
    AUTO(profile_release) struct profile *redacted = NULL;
    TRY(load_profile(arguments, path, &profile));
    TRY(profile_redact(profile, &redacted));
    if ((*fd = memfd_create("redacted", MFD_CLOEXEC)) < 0)
        return error_from_errno("cannot make a redacted copy of %s", path);
    AUTO(output_destroy) struct output *output = output_to_fd(*fd, path, COMPRESSION_NONE);
    TRY(profile_write_json(redacted, output_sink(output)));
    TRY(output_finish(output));
    lseek(*fd, 0, SEEK_SET);
    return NULL;
}

static void show_warnings(const char *path, const json_t *summary)
{
    size_t index;
    json_t *warning;
    json_array_foreach (json_object_get(summary, "warnings"), index, warning)
        if (json_is_string(warning))
            terminal_warn("%s: %s", path, json_string_value(warning));
}

static struct error *to_store(struct store *store, int fd, struct arrival *arrival,
                              struct receipts *receipts)
{
    AUTO(entry_deinit) struct entry entry = { 0 };
    arrival->watcher.progress = show_import;
    TRY(store_add_file(store, fd, arrival, &entry));
    show_warnings(arrival->watcher.context, entry.summary);
    vec_push(&receipts->ids, mem_strdup(entry.id));
    vec_push(&receipts->links, link_to_entry(&entry));
    return NULL;
}

static struct error *to_server(const struct client *client, int fd, struct arrival *arrival,
                               struct receipts *receipts)
{
    AUTO(json_decref) json_t *entry = NULL;
    arrival->watcher.progress = show_upload;
    TRY(client_upload(client, fd, arrival, &entry));
    show_warnings(arrival->watcher.context, entry);
    vec_push(&receipts->ids, mem_strdup(summary_text(entry, "id")));
    vec_push(&receipts->links, mem_strdup(summary_text(entry, "url")));
    return NULL;
}

static struct error *deliver_file(const struct delivery *delivery, struct arrival arrival,
                                  const char *path, bool is_run, struct receipts *receipts)
{
    AUTO(close) int fd = -1;
    TRY(delivery->redacts ? open_redacted(delivery->arguments, path, &fd) : load_open(path, &fd));
    AUTO(free) char *file_name = name_of_file(path, is_run);
    const char *shown = strcmp(path, "-") == 0 ? "standard input" : path;
    arrival.name = arrival.name ? arrival.name : file_name;
    arrival.watcher.context = (void *)shown;
    return error_wrap(delivery->store ? to_store(delivery->store, fd, &arrival, receipts)
                                      : to_server(delivery->client, fd, &arrival, receipts),
                      "%s", shown);
}

static struct error *deliver_path(const struct delivery *delivery, const struct arrival *arrival,
                                  const char *path, struct receipts *receipts)
{
    AUTO(string_list_deinit) string_list files = { 0 };
    TRY(load_list_runs(path, &files));
    if (delivery->as_diff && files.count > MAX_RUNS)
        return error_new(ERROR_USAGE, "%s has %zu runs, and a link can hold at most %d on a side",
                         path, files.count, MAX_RUNS);
    vec_each (file, &files) {
        TRY(deliver_file(delivery, *arrival, *file, strcmp(*file, path) != 0, receipts));
        if (!delivery->as_diff)
            TRY(delivery->on_link(delivery->context, vec_last(&receipts->links)));
    }
    return NULL;
}

static struct error *deliver_diff(const struct delivery *delivery, const struct arrival *arrival,
                                  const char *const *paths)
{
    AUTO(receipts_deinit) struct receipts base = { 0 };
    AUTO(receipts_deinit) struct receipts new = { 0 };
    TRY(deliver_path(delivery, arrival, paths[0], &base));
    TRY(deliver_path(delivery, arrival, paths[1], &new));
    if (delivery->side_links && base.links.count == 1 && new.links.count == 1) {
        vec_push(delivery->side_links, mem_strdup(base.links.at[0]));
        vec_push(delivery->side_links, mem_strdup(new.links.at[0]));
    }
    // The server knows its public address, so the diff's link begins as the profiles' links do.
    const char *first = base.links.at[0], *id = strstr(first, base.ids.at[0]);
    struct slice site = slice_between(first, id ? id : first);
    if (!slice_take_suffix(&site, "/p/"))
        slice_take_suffix(&site, "/diff/");
    AUTO(free) char *path = link_to_diff(&base.ids, &new.ids);
    AUTO(free) char *link = mem_format("%.*s%s", SLICE_ARGS(site), path);
    return delivery->on_link(delivery->context, link);
}

static struct error *read_arrival(const struct delivery *delivery, struct arrival *arrival)
{
    const struct arguments *arguments = delivery->arguments;
    arrival->format = delivery->redacts ? NULL : arguments_text(arguments, "from", NULL);
    if (delivery->reads_naming_flags) {
        AUTO(string_list_deinit) string_list pairs = { 0 };
        arguments_all(arguments, "label", &pairs);
        vec_each (pair, &pairs)
            TRY(labels_add(arrival->labels, *pair));
        arrival->name = arguments_text(arguments, "name", NULL);
    }
    return arrival_check(arrival);
}

struct error *delivery_run(const struct delivery *delivery, const char *const *paths, size_t count)
{
    AUTO(json_decref) json_t *labels = json_object();
    struct arrival arrival = { .labels = labels };
    TRY(read_arrival(delivery, &arrival));
    if (delivery->as_diff)
        return deliver_diff(delivery, &arrival, paths);
    struct error *last = NULL;
    // A server that is away or refuses the token would fail every file in the same way.
    for (size_t i = 0; i < count && !(last && last->kind == ERROR_SYSTEM); i++) {
        AUTO(receipts_deinit) struct receipts receipts = { 0 };
        struct error *error = deliver_path(delivery, &arrival, paths[i], &receipts);
        if (error && last)
            terminal_say("%s", last->message);
        if (error) {
            error_free(last);
            last = error;
        }
    }
    return last;
}
