#include "cli/load.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/link.h"
#include "cli/terminal.h"
#include "fireside/base/units.h"
#include "import/detect.h"
#include "import/foreign.h"

enum { COPY_BYTES = 64 << 10 };
#define DEFAULT_MAX_MEMORY (INT64_C(4) << 30)
#define PROGRESS_EVERY_NS (100 * NS_PER_MS)

const struct flag import_flags[] = {
    { "from", 0, "FORMAT", "read the input as this format (default: judged by its content)" },
    { "max-memory", 0, "SIZE", "the most memory that an import may use (default: 4G)" },
    { "max-size", 0, "SIZE", "the largest input, once decompressed (default: 16G)" },
    { "max-line", 0, "SIZE", "the longest line of a text format (default: 64M)" },
    { "max-depth", 0, "N", "the most frames in a stack (default: 100000)" },
    { "max-name", 0, "SIZE", "the longest name (default: 64K)" },
    FLAGS_UNDER("Reading the input"),
};

struct error *load_options(const struct arguments *arguments, struct import_options *out,
                           int64_t *max_memory)
{
    *out = import_defaults();
    *max_memory = DEFAULT_MAX_MEMORY;
    out->format = arguments_text(arguments, "from", NULL);
    const struct importer *importer;
    if (out->format)
        TRY(detect_by_name(out->format, &importer));
    int64_t depth = out->max_depth, name_bytes = out->max_name_bytes;
    TRY(arguments_bytes(arguments, "max-memory", max_memory));
    TRY(arguments_bytes(arguments, "max-size", &out->limits.max_bytes));
    TRY(arguments_bytes(arguments, "max-line", &out->limits.max_line_bytes));
    TRY(arguments_integer(arguments, "max-depth", 1, INT32_MAX, &depth));
    TRY(arguments_bytes(arguments, "max-name", &name_bytes));
    out->max_depth = (uint32_t)depth;
    out->max_name_bytes = (uint32_t)MIN(name_bytes, INT32_MAX);
    return NULL;
}

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

static const char *display_name(const char *path)
{
    return is_standard_input(path) ? "standard input" : path;
}

static bool is_instruments_trace(const char *folder)
{
    AUTO(free) char *template = mem_format("%s/form.template", folder);
    struct slice name = slice_of(folder);
    slice_take_suffix(&name, "/");
    return slice_ends_with(name, ".trace") || access(template, F_OK) == 0;
}

static bool is_perf_folder(const char *folder)
{
    AUTO(free) char *index = mem_format("%s/data", folder);
    AUTO(free) char *part = mem_format("%s/data.0", folder);
    AUTO(close) int fd =
        access(part, F_OK) == 0 ? open(index, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    return fd >= 0 && import_needs_programs(fd);
}

static struct error *refuse_folder(const char *path)
{
    if (is_instruments_trace(path))
        return error_new(ERROR_BAD_INPUT, "%s: %s", path, FOREIGN_INSTRUMENTS_TRACE);
    if (is_perf_folder(path))
        return error_new(ERROR_BAD_INPUT, "%s: " FOREIGN_PERF_FOLDER, path);
    return error_new(ERROR_BAD_INPUT, "%s: this is a folder; name the files in it", path);
}

static struct error *open_input(const char *path, int *fd)
{
    *fd = is_standard_input(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (*fd < 0 || fstat(*fd, &status) != 0)
        return error_from_errno("cannot open %s", display_name(path));
    if (isatty(*fd))
        terminal_say("reading a profile from the terminal; paste it, then press Ctrl-D");
    return S_ISDIR(status.st_mode) ? refuse_folder(path) : NULL;
}

static struct error *open_temporary(int *fd)
{
    *fd = open(getenv("TMPDIR") ?: "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (*fd < 0 && (*fd = memfd_create("profile", MFD_CLOEXEC)) < 0)
        return error_from_errno("cannot make a temporary file");
    return NULL;
}

static struct error *open_link(const char *link, const char *metric, bool wants_names,
                               int64_t max_bytes, int *fd, char **format)
{
    TRY(open_temporary(fd));
    return error_wrap(link_download(link, metric, wants_names, max_bytes, *fd, format), "%s", link);
}

struct progress {
    const char *name;
    int64_t shown_ns;
};

static void show_progress(void *context, uint64_t done, uint64_t size)
{
    struct progress *progress = context;
    int64_t now = clock_now_ns();
    if (now - progress->shown_ns < PROGRESS_EVERY_NS)
        return;
    progress->shown_ns = now;
    if (size >= done && size)
        terminal_progress("reading %s: %.0f%% of %s", progress->name,
                          100.0 * (double)done / (double)size, format_bytes((double)size).text);
    else
        terminal_progress("reading %s: %s", progress->name, format_bytes((double)done).text);
}

static struct error *import_opened(const struct arguments *arguments, const char *path, int fd,
                                   const char *format, struct profile **out)
{
    struct import_options options;
    int64_t max_memory;
    TRY(load_options(arguments, &options, &max_memory));
    options.format = options.format ?: format;
    options.opens_programs = true;
    struct progress progress = { display_name(path), clock_now_ns() };
    options.progress = show_progress;
    options.progress_context = &progress;

    memory_set_budget((uint64_t)max_memory, EXIT_ERROR);
    struct error *error = import_fd(fd, &options, out);
    memory_set_budget(0, EXIT_ERROR);
    terminal_progress_end();
    return error_wrap(error, "%s", progress.name);
}

struct error *load_opened(const struct arguments *arguments, const char *path, int fd,
                          const char *format, struct profile **out)
{
    TRY(import_opened(arguments, path, fd, format, out));
    for (size_t i = 0; header_warning(*out, i); i++)
        terminal_warn("%s: %s", display_name(path), header_warning(*out, i));
    return NULL;
}

struct error *load_without_warnings(const struct arguments *arguments, const char *path,
                                    struct profile **out)
{
    AUTO(close) int fd = -1;
    TRY(open_input(path, &fd));
    return import_opened(arguments, path, fd, NULL, out);
}

struct error *load_profile(const struct arguments *arguments, const char *path,
                           struct profile **out)
{
    struct import_options options;
    TRY(load_options(arguments, &options, &(int64_t){ 0 }));
    AUTO(close) int fd = -1;
    AUTO(free) char *stored_as = NULL;
    TRY(link_is_url(path) ? open_link(path, arguments_text(arguments, "metric", NULL),
                                      !options.format, options.limits.max_bytes, &fd, &stored_as)
                          : open_input(path, &fd));
    return load_opened(arguments, path, fd, stored_as, out);
}

/** A recording keeps the one that it replaces as NAME.old, which is no run of this batch. */
static int is_a_run(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && !slice_ends_with(slice_of(entry->d_name), ".old");
}

struct error *load_list_runs(const char *path, string_list *paths)
{
    if (link_is_url(path))
        return link_list_runs(path, paths);
    struct stat status;
    if (is_standard_input(path) || stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        vec_push(paths, mem_strdup(path));
        return NULL;
    }
    AUTO(free) struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_a_run, versionsort);
    if (count < 0)
        return error_from_errno("cannot open %s", path);
    size_t before = paths->count;
    const char *separator = slice_ends_with(slice_of(path), "/") ? "" : "/";
    for (int i = 0; i < count; i++) {
        AUTO(free) char *file = mem_format("%s%s%s", path, separator, entries[i]->d_name);
        if (stat(file, &status) == 0 && S_ISREG(status.st_mode))
            vec_push(paths, TAKE(file));
        free(entries[i]);
    }
    if (is_instruments_trace(path) || is_perf_folder(path))
        return refuse_folder(path);
    if (paths->count == before)
        return error_new(ERROR_BAD_INPUT,
                         "%s: this folder holds no files; 'fireside record --runs N -o FOLDER' "
                         "fills one",
                         path);
    return NULL;
}

struct error *load_list_side(const char *path, string_list *paths)
{
    return link_is_url(path) ? link_list_side(path, paths) : load_list_runs(path, paths);
}

static struct error *copy_all(int from, int to)
{
    AUTO(free) char *bytes = mem_alloc(COPY_BYTES, 1);
    for (ssize_t count; (count = TEMP_FAILURE_RETRY(read(from, bytes, COPY_BYTES)));)
        if (count < 0 || !fd_write_all(to, bytes, (size_t)count))
            return error_from_errno("cannot copy it");
    return NULL;
}

struct error *load_open(const char *path, int *fd)
{
    AUTO(free) char *stored_as = NULL;
    if (link_is_url(path))
        return open_link(path, NULL, false, import_defaults().limits.max_bytes, fd, &stored_as);
    AUTO(close) int file = -1;
    TRY(open_input(path, &file));
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && lseek(file, 0, SEEK_CUR) == 0) {
        *fd = file;
        file = -1;
        return NULL;
    }
    AUTO(close) int copy = -1;
    TRY(open_temporary(&copy));
    TRY(error_wrap(copy_all(file, copy), "%s", display_name(path)));
    lseek(copy, 0, SEEK_SET);
    *fd = copy;
    copy = -1;
    return NULL;
}
