// Names a profile after it was recorded, from debug files that are found by build id. It opens
// files and parses them, so a server calls it only in its importing child.
#pragma once

#include "fireside/base/vec.h"
#include "fireside/profile/profile.h"

struct symbolize_options {
    string_list paths; // ELF files, Breakpad .sym files, and folders that hold them.
    bool debuginfod;
    bool omits_source;
    // Nothing but `paths` is opened: no path that the profile or those files name.
    bool is_confined;
};

struct symbolize_result {
    struct profile *profile; // Null if nothing could be added.
    string_list named;       // The modules that gained names, lines or inlined functions.
    string_list problems;    // Sentences about files that were given and were of no use.
};

void symbolize_result_deinit(struct symbolize_result *result);
DEFINE_AUTO_IN_PLACE(struct symbolize_result, symbolize_result_deinit)

MUST_USE struct error *profile_symbolize(const struct profile *profile,
                                         const struct symbolize_options *options,
                                         struct symbolize_result *out);

/** One build's id is spelled in several ways, so its files and profiles meet by keys. */
struct symbol_file_identity {
    char *build_id;
    string_list keys;
    string_list shared_keys; // Of the file to which dwz has moved part of this one.
};

void symbol_file_identity_deinit(struct symbol_file_identity *identity);
DEFINE_AUTO_IN_PLACE(struct symbol_file_identity, symbol_file_identity_deinit)

/** Fails unless the file has names to give. */
MUST_USE struct error *symbol_file_check(const char *path, struct symbol_file_identity *out);
/** Appends the path itself, or for a folder those of the files under it that have names to give. */
MUST_USE struct error *symbol_files_list(const char *path, string_list *paths);

// These two open nothing.

/** Appends the keys of the profile's modules, or only of those with a function that has no name. */
void profile_symbol_keys(const struct profile *profile, bool only_unnamed, string_list *keys);
/**
 * If much of the profile has no names, appends a line for each module that lacks them, with the
 * way to name it. `file` is what to call the profile in a command, or null if it is on a server.
 */
void profile_naming_advice(const struct profile *profile, const char *file, string_list *lines);
