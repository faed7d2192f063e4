// The files that a user has given to name a profile with, listed by build id.
#pragma once

#include "fireside/base/error.h"
#include "fireside/base/vec.h"

enum symbol_file_content {
    FILE_HAS_CODE = 1,
    FILE_HAS_SYMBOLS = 2,
    FILE_HAS_DWARF = 4,
    FILE_IS_BREAKPAD = 8
};

struct symbol_file {
    char *path, *build_id;
    char *module_name; // Of the binary that it seems to be for.
    unsigned contents;
    bool was_named; // By the user, and not found in a folder.
    bool was_used;
};

typedef VEC(struct symbol_file) symbol_files;

/** Adds a file, which must be ELF or Breakpad's and have an id, or all such files under a folder.
 */
MUST_USE struct error *symbol_files_add(symbol_files *files, const char *path);
/** The same for a file alone. The error does not give its path. */
MUST_USE struct error *symbol_files_add_file(symbol_files *files, const char *path);
void symbol_files_deinit(symbol_files *files);
DEFINE_AUTO_IN_PLACE(symbol_files, symbol_files_deinit)

/** Opens one of that build that has any of those contents, or gives -1. Accepts null. */
int symbol_files_open(symbol_files *files, const char *build_id, unsigned contents);
