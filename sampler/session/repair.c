// Closes a recording that a full disk cut off in the middle of a line.
#include <sys/stat.h>
#include <unistd.h>

#include "fireside/base/escape.h"
#include "fireside/recorder.h"

/** Where the last line that ends before `limit` ends, or 0. */
static off_t last_line_end(int fd, off_t limit)
{
    char block[4096];
    for (off_t end = limit; end > 0; end -= (off_t)sizeof block) {
        off_t start = MAX(end - (off_t)sizeof block, 0);
        if (pread(fd, block, (size_t)(end - start), start) != end - start)
            return 0;
        const char *newline = memrchr(block, '\n', (size_t)(end - start));
        if (newline)
            return start + (newline - block) + 1;
    }
    return 0;
}

void recorder_repair_file(int fd, const char *reason)
{
    AUTO(free) char *warning = mem_format("the recording ended early: %s", reason);
    AUTO(sink_deinit) struct sink ending = { 0 };
    sink_text(&ending, ",{\"header\":{\"warnings\":[");
    escape_json(&ending, warning);
    sink_text(&ending, "]}}\n]}\n");
    struct slice text = sink_contents(&ending);

    struct stat file;
    off_t end = fstat(fd, &file) == 0 ? last_line_end(fd, file.st_size - (off_t)text.length) : 0;
    char last;
    if (end < 2 || pread(fd, &last, 1, end - 2) != 1 || last != '}') // No chunk is whole.
        return;
    if (ftruncate(fd, end + (off_t)text.length) == 0 && lseek(fd, end, SEEK_SET) == end)
        fd_write_all(fd, text.at, text.length);
}
