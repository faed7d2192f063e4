#include "watch/spool.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "codec/compress.h"
#include "fireside/base/units.h"
#include "store/files.h"

// A file is the request's path on one line, then its body.
#define SUFFIX ".window"
enum { MAX_REQUEST_BYTES = 64 << 10, COMPRESSION_LEVEL = 1 };

void spool_losses_add(struct spool_losses *losses, int64_t start)
{
    losses->first = losses->count++ ? MIN(losses->first, start) : start;
    losses->last = MAX(losses->last, start);
}

struct error *spool_prepare(const char *folder)
{
    TRY(folder_create(folder));
    if (access(folder, W_OK) != 0)
        return error_from_errno("cannot write to %s", folder);
    return temp_files_clean_up(folder);
}

struct error *spool_add(const char *folder, int64_t start, const char *request, struct slice body)
{
    AUTO(sink_deinit) struct sink bytes = { 0 };
    sink_printf(&bytes, "%s\n", request);
    AUTO(compressor_destroy) struct compressor *compressor =
        compressor_create(COMPRESSION_ZSTD, COMPRESSION_LEVEL);
    TRY(compressor_write(compressor, body, COMPRESSOR_END, &bytes));
    AUTO(temp_file_deinit) struct temp_file file = TEMP_FILE_NONE;
    TRY(temp_file_create(folder, &file));
    if (!fd_write_all(file.fd, bytes.buffer, bytes.length))
        return error_from_errno("cannot write to %s", folder);
    AUTO(free) char *path =
        mem_format("%s/%012" PRId64 "-%d-%" PRId64 SUFFIX, folder, start, getpid(), clock_now_ns());
    return temp_file_rename(&file, path);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

struct error *spool_list(const char *folder, string_list *files)
{
    AUTO(string_list_deinit) string_list all = { 0 };
    TRY(folder_list(folder, &all));
    vec_each (path, &all)
        if (slice_ends_with(slice_of(*path), SUFFIX))
            vec_push(files, TAKE(*path));
    vec_sort(files, by_name);
    return NULL;
}

int64_t spool_file_start(const char *file)
{
    struct slice name = slice_of(path_basename(file));
    uint64_t start = 0;
    slice_take_decimal(&name, &start);
    return (int64_t)start;
}

void spool_trim(const char *folder, int64_t max_bytes, struct spool_losses *losses)
{
    AUTO(string_list_deinit) string_list files = { 0 };
    error_free(spool_list(folder, &files)); // The sender reports a folder that cannot be read.
    int64_t bytes = 0;
    for (size_t i = files.count; i-- > 0;) {
        struct stat status;
        bytes += stat(files.at[i], &status) == 0 ? status.st_blocks * 512 : 0;
        bool is_newest = i + 1 == files.count;
        if (bytes > max_bytes && !is_newest && unlink(files.at[i]) == 0)
            spool_losses_add(losses, spool_file_start(files.at[i]));
    }
}

struct error *spool_open(const char *file, char **request, int *fd)
{
    *fd = open(file, O_RDONLY | O_CLOEXEC);
    AUTO(free) char *head = mem_zalloc(MAX_REQUEST_BYTES + 1, 1);
    if (*fd < 0 || read(*fd, head, MAX_REQUEST_BYTES) < 0)
        return error_from_errno("cannot read %s", file);
    size_t length = strcspn(head, "\n");
    if (head[0] != '/' || head[length] != '\n')
        return error_new(ERROR_BAD_INPUT, "%s is damaged", file);
    lseek(*fd, (off_t)length + 1, SEEK_SET);
    *request = mem_strndup(head, length);
    return NULL;
}
