// Finds functions by what people type. Case counts only if the text has a capital. Each function
// sets `marks`, a byte for each subject, and gives ERROR_USAGE for a text that finds nothing as it
// stands and is no regular expression. web/model/search.js follows the same rule in exported pages,
// and tests/fixtures/search.json holds the two to each other.
#pragma once

#include "analysis/subject.h"

/**
 * The first of these that finds anything: the text as it stands in names, then in the paths of
 * files and modules, then a regular expression in names, then in paths. Text with a '.', '/' or '['
 * is looked for in names and paths at once, since functions with no name are called by their
 * module.
 */
MUST_USE struct error *search_functions(const struct subjects *subjects, const char *text,
                                        uint8_t *marks);

/** By the paths of files and modules alone: as it stands, as a shell's pattern, then as a regex. */
MUST_USE struct error *search_paths(const struct subjects *subjects, const char *text,
                                    uint8_t *marks);
