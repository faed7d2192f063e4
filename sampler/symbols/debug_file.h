// Finds the separate file that holds a binary's debug information.
#pragma once

#include "binary/elf_image.h"

struct debug_search {
    const char *path; // The binary's.
    pid_t pid;        // A process whose root folder is searched too, or 0.
    bool debuginfod;
};

/** Looks by build id, then by .gnu_debuglink, then asks debuginfod. A descriptor, or -1. */
int debug_file_open(const struct elf_image *image, struct debug_search search);

/** Null if debuginfod can be asked, and otherwise a sentence that says why not. */
const char *debuginfod_obstacle(void);
