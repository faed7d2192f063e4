// Finds the separate files that hold a binary's debug information. Each function gives a descriptor
// of a file whose build id matches, or -1.
#pragma once

#include "binary/elf_image.h"
#include "symbols/symbol_files.h"

struct debug_search {
    const char *path; // The binary's.
    pid_t pid;        // A process whose root folder is searched too, or 0.
    bool debuginfod;
    symbol_files *given; // Looked at first; may be null.
    bool is_confined;    // Only those are opened, and never a path that some file names.
};

/** Looks by build id, then by .gnu_debuglink, then asks debuginfod. */
int debug_file_open(const struct elf_image *image, struct debug_search search);
/** The same where the binary itself is not at hand. */
int debug_file_open_by_id(const char *build_id, struct debug_search search);
/** The file that dwz shares among several. `link` may be relative to the file `debug_fd`. */
int debug_file_open_shared(const char *build_id, const char *link, int debug_fd,
                           struct debug_search search);
/** The binary itself, for its code. */
int debug_file_open_binary(const char *build_id, struct debug_search search);
/** The symbols that Fedora and RHEL leave in a stripped binary, compressed, as .gnu_debugdata. */
int debug_file_open_embedded(const struct elf_image *image);

/** Null if debuginfod can be asked, and otherwise a sentence that says why not. */
const char *debuginfod_obstacle(void);
