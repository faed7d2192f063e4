#include "cli/uploader.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/link.h"
#include "cli/load.h"
#include "cli/merge.h"
#include "cli/serving/serving.h"
#include "cli/terminal.h"
#include "codec/output.h"
#include "export/redact.h"
#include "fireside/base/units.h"
#include "fireside/profile/writer.h"
#include "fireside/symbolize.h"
#include "http/links.h"
#include "store/naming.h"
#include "store/summary.h"

const struct flag naming_flags[] = {
    { "name", 0, "NAME", "what to call it; by default the file's name, or a recording's program" },
    { "label", 0, "KEY=VALUE", "a label to find it by; may be repeated" },
    { 0 },
};

/** What became of the files of one path. */
struct uploaded {
    string_list ids, links;
};

static void uploaded_deinit(struct uploaded *uploaded)
{
    string_list_deinit(&uploaded->ids);
    string_list_deinit(&uploaded->links);
}
DEFINE_AUTO_IN_PLACE(struct uploaded, uploaded_deinit)

void uploader_say_retry(const struct error *error, int64_t pause_ns)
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
    struct slice name = slice_of(path_basename(path));
    if (is_run) { // The runs in a folder are one benchmark, so they share its name.
        struct slice folder = slice_between(path, name.at);
        while (slice_ends_with(folder, "/"))
            folder.length--;
        const char *slash = slice_find_last(folder, "/");
        name = slash ? slice_between(slash + 1, slice_end(folder)) : folder;
    }
    bool is_default =
        is_run ? slice_is(name, "fireside-runs") : slice_starts_with(name, "fireside.json");
    if (is_default || !name.length || slice_is(name, ".") || slice_is(name, "..") ||
        strcmp(path, "-") == 0 || slice_starts_with(slice_of(path), "/dev/") || link_is_url(path))
        return NULL;
    AUTO(free) char *text = utf8_mend(name);
    return utf8_mend(utf8_trim_cut(slice_head(slice_of(text), MAX_NAME_BYTES / 2)));
}

/** A file in memory with the sum of the operands, or with the profile at `path`, redacted or named
 * from this machine's programs. It takes the place of `*fd`, which may be open on that path. */
static struct error *open_rewritten(const struct uploader *uploader, const char *path, int *fd)
{
    AUTO(profile_release) struct profile *profile = NULL;
    AUTO(profile_release) struct profile *redacted = NULL;
    TRY(uploader->merges ? merge_operands(uploader->arguments, &profile)
        : *fd >= 0       ? load_opened(uploader->arguments, path, *fd, NULL, &profile)
                         : load_profile(uploader->arguments, path, &profile));
    if (uploader->redacts)
        TRY(profile_redact(profile, &redacted));
    close_auto(fd);
    if ((*fd = memfd_create("profile", MFD_CLOEXEC)) < 0)
        return error_from_errno("cannot make a copy of %s", path);
    AUTO(output_destroy) struct output *output = output_to_fd(*fd, path, COMPRESSION_NONE);
    TRY(profile_write_json(redacted ?: profile, output_sink(output)));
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

static struct error *to_store(struct store *store, int fd, struct entry_options *options,
                              struct uploaded *uploaded)
{
    AUTO(entry_deinit) struct entry entry = { 0 };
    options->watcher.progress = show_import;
    TRY(store_add_file(store, fd, options, &entry));
    show_warnings(options->watcher.context, entry.summary);
    vec_push(&uploaded->ids, mem_strdup(entry.id));
    vec_push(&uploaded->links, link_to_entry(&entry));
    return NULL;
}

static struct error *to_server(const struct client *client, int fd, struct entry_options *options,
                               struct uploaded *uploaded)
{
    AUTO(json_decref) json_t *entry = NULL;
    options->watcher.progress = show_upload;
    TRY(client_upload(client, fd, options, &entry));
    show_warnings(options->watcher.context, entry);
    vec_push(&uploaded->ids, mem_strdup(summary_text(entry, "id")));
    vec_push(&uploaded->links, mem_strdup(summary_text(entry, "url")));
    return NULL;
}

static struct error *upload_file(const struct uploader *uploader, struct entry_options options,
                                 const char *path, bool is_run, struct uploaded *uploaded)
{
    AUTO(close) int fd = -1;
    if (!uploader->redacts && !uploader->merges)
        TRY(load_open(path, &fd));
    if (fd < 0 || import_needs_programs(fd)) {
        TRY(open_rewritten(uploader, path, &fd));
        options.format = NULL;
    }
    AUTO(free) char *file_name = name_of_file(path, is_run);
    const char *shown = strcmp(path, "-") == 0 ? "standard input" : path;
    options.name = options.name ? options.name : file_name;
    options.watcher.context = (void *)shown;
    return error_wrap(uploader->store ? to_store(uploader->store, fd, &options, uploaded)
                                      : to_server(uploader->client, fd, &options, uploaded),
                      "%s", shown);
}

static struct error *upload_operand(const struct uploader *uploader,
                                    const struct entry_options *options, const char *path,
                                    struct uploaded *uploaded)
{
    AUTO(string_list_deinit) string_list files = { 0 };
    if (uploader->merges)
        vec_push(&files, mem_strdup(path));
    else
        TRY((uploader->as_diff ? load_list_side : load_list_runs)(path, &files));
    if (uploader->as_diff && files.count > MAX_RUNS)
        return error_new(ERROR_USAGE, "%s has %zu runs, and a link can hold at most %d on a side",
                         path, files.count, MAX_RUNS);
    vec_each (file, &files) {
        TRY(upload_file(uploader, *options, *file, strcmp(*file, path) != 0, uploaded));
        if (!uploader->as_diff)
            TRY(uploader->on_link(uploader->context, vec_last(&uploaded->links)));
    }
    return NULL;
}

/** Prints each file's build id and path. */
static struct error *upload_symbols(const struct client *client, const char *path)
{
    AUTO(string_list_deinit) string_list files = { 0 };
    TRY(symbol_files_list(path, &files));
    if (!files.count)
        return error_new(ERROR_NOT_FOUND, "%s holds no debug file that has a build id", path);
    vec_each (file, &files) {
        AUTO(close) int fd = -1;
        AUTO(free) char *build_id = NULL;
        struct import_watcher watcher = { show_upload, *file };
        TRY(load_open(*file, &fd));
        TRY(error_wrap(client_upload_symbols(client, fd, watcher, &build_id), "%s", *file));
        AUTO(free) char *line = mem_format("%s  %s", build_id, *file);
        TRY(serving_print_link(line, ""));
    }
    return NULL;
}

static struct error *upload_diff(const struct uploader *uploader,
                                 const struct entry_options *options, const char *const *paths)
{
    AUTO(uploaded_deinit) struct uploaded base = { 0 };
    AUTO(uploaded_deinit) struct uploaded new = { 0 };
    TRY(upload_operand(uploader, options, paths[0], &base));
    TRY(upload_operand(uploader, options, paths[1], &new));
    if (uploader->side_links && base.links.count == 1 && new.links.count == 1) {
        vec_push(uploader->side_links, mem_strdup(base.links.at[0]));
        vec_push(uploader->side_links, mem_strdup(new.links.at[0]));
    }
    // The server knows its public address, so the diff's link begins as the profiles' links do.
    const char *first = base.links.at[0], *id = strstr(first, base.ids.at[0]);
    struct slice site = slice_between(first, id ? id : first);
    if (!slice_take_suffix(&site, "/p/"))
        slice_take_suffix(&site, "/diff/");
    AUTO(free) char *path = link_to_diff(&base.ids, &new.ids);
    AUTO(free) char *link = mem_format("%.*s%s", SLICE_ARGS(site), path);
    return uploader->on_link(uploader->context, link);
}

static struct error *read_entry_options(const struct uploader *uploader,
                                        struct entry_options *options)
{
    const struct arguments *arguments = uploader->arguments;
    options->format = arguments_text(arguments, "from", NULL);
    if (uploader->reads_naming_flags) {
        AUTO(string_list_deinit) string_list pairs = { 0 };
        arguments_all(arguments, "label", &pairs);
        vec_each (pair, &pairs)
            TRY(labels_add(options->labels, *pair));
        options->name = arguments_text(arguments, "name", NULL);
    }
    return entry_options_check(options);
}

struct error *uploader_run(const struct uploader *uploader, const char *const *paths, size_t count)
{
    AUTO(json_decref) json_t *labels = json_object();
    struct entry_options options = { .labels = labels };
    TRY(read_entry_options(uploader, &options));
    if (uploader->as_diff)
        return upload_diff(uploader, &options, paths);
    struct error *last = NULL;
    // A server that is away or refuses the token would fail every file in the same way.
    for (size_t i = 0; i < count && !(last && last->kind == ERROR_SYSTEM); i++) {
        AUTO(uploaded_deinit) struct uploaded uploaded = { 0 };
        struct error *error = uploader->sends_symbols
                                  ? upload_symbols(uploader->client, paths[i])
                                  : upload_operand(uploader, &options, paths[i], &uploaded);
        if (error && last)
            terminal_say("%s", last->message);
        if (error) {
            error_free(last);
            last = error;
        }
    }
    return last;
}
