// The names and lines of a process's code objects, read once and checked at every sample, since the
// interpreter frees them and uses their addresses again. All that is read is untrusted.
#pragma once

#include <sys/types.h>

#include "fireside/base/map.h"
#include "runtime/python_layout.h"
#include "runtime/python_lines.h"

/** A string's characters, as they lie in the process. */
struct python_string {
    uint64_t address, bytes, hash;
    char *text; // In UTF-8.
};

struct python_code {
    uint64_t digest; // Of the fields of the object that never change.
    struct python_string name, file;
    uint32_t first_line;
    python_lines lines;
    uint64_t identity; // A hash of its name, file and first line, the same in every process.
    uint64_t checked_at;
};

/** A zeroed one is empty. */
struct python_codes {
    struct map by_address; // With the process's id; to a struct python_code.
    uint64_t bytes_held, check_count;
};

void python_codes_deinit(struct python_codes *codes);

/**
 * Sets `out[i]` to the code object at `addresses[i]`, or to null if there is none. They are valid
 * until the next call. The thread `tid` must be stopped, and running them.
 */
void python_codes_find(struct python_codes *codes, const struct python_process *process, pid_t tid,
                       const uint64_t *addresses, size_t count, const struct python_code **out);

/** The line of the instruction that is so many bytes in. */
uint32_t python_code_line(const struct python_code *code, int64_t offset);
